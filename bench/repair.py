"""Times the in-process analysis and repair of a file against parsing both of its versions."""

import ast
import json
import statistics
import sysconfig
from functools import partial
from itertools import count
from pathlib import Path

from bench.harness import STET, Row, measure_medians, run
from stet.analysis.analyzer import analyze_change
from stet.analysis.source import TextChange
from stet.settings import Settings
from stet.syntax.tree_sitter_backend import load_grammar
from stet.text import decode_text, encode_text

ADDED_LINE = "import sys\n"
RUN_NUMBERS = count()
FILE_COUNT = 5
SCALE_FACTOR = 10  # Also the target ratio, since the time should grow linearly.


def run_benchmarks(inputs):
    texts = load_stdlib_modules(line_count=2000)
    times = []
    for old_text in texts:
        new_text = elide_function_bodies(old_text, 3)
        baseline = partial(parse_texts, old_text, new_text)
        times.append(measure_medians(partial(run_repair, old_text, new_text), baseline, rounds=9))
    repair_time, parse_time = map(statistics.mean, zip(*times, strict=True))
    yield Row(
        "Analyze and repair 2,000 lines", repair_time, parse_time, "to parse both versions", 3
    )

    small_text = texts[0]
    large_text = "\n".join(wrap_in_class(small_text, index) for index in range(SCALE_FACTOR))
    repair_small = partial(run_repair, small_text, elide_function_bodies(small_text, 3))
    for name, body_count in (("the lines", 3), ("the lines and placeholders", 3 * SCALE_FACTOR)):
        repair_large = partial(
            run_repair, large_text, elide_function_bodies(large_text, body_count)
        )
        large_time, small_time = measure_medians(repair_large, repair_small, rounds=5)
        yield Row(f"Repair ten times {name}", large_time, small_time, "unscaled", SCALE_FACTOR)
    yield measure_repair_mode(inputs.create_checkout(), small_text)


def measure_repair_mode(root, old_text):
    """Compare a hook that repairs a write with one that refuses it."""
    file = root / "repair_sample.py"
    file.write_bytes(encode_text(old_text))
    content = ADDED_LINE + elide_function_bodies(old_text, 3)

    def send_write(mode, expected_key):
        (root / "stet.toml").write_text(f'mode = "{mode}"\n')
        event = {
            "hook_event_name": "PreToolUse",
            "session_id": str(next(RUN_NUMBERS)),
            "cwd": str(root),
            "tool_name": "Write",
            "tool_input": {"file_path": str(file), "content": content},
        }
        response = json.loads(run([STET, "hook", "claude"], root, json.dumps(event).encode()))
        assert expected_key in response["hookSpecificOutput"], response

    repair_time, denial_time = measure_medians(
        partial(send_write, "repair", "updatedInput"),
        partial(send_write, "deny", "permissionDecision"),
        rounds=9,
    )
    return Row(
        "`stet hook` repairs a write of 2,000 lines", repair_time, denial_time, "to refuse it"
    )


def parse_texts(*texts):
    parser, _ = load_grammar("python")
    return [parser.parse(encode_text(text)) for text in texts]


def run_repair(old_text, new_text):
    suffix = f"# run {next(RUN_NUMBERS)}\n"  # Unique, so that the parse cache misses.
    old_text, new_text = old_text + suffix, new_text + suffix
    result = analyze_change(TextChange("a.py", old_text, ADDED_LINE + new_text), Settings())
    if result.build_repair().text != ADDED_LINE + old_text:
        raise RuntimeError("the repaired text differs from the expected text")


def load_stdlib_modules(line_count):
    """Return the texts of the standard library modules whose size is closest to `line_count`."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    texts = [decode_text(path.read_bytes()) for path in paths]
    texts = [text for text in texts if text.count("def ") > 30]
    return sorted(texts, key=lambda text: abs(text.count("\n") - line_count))[:FILE_COUNT]


def wrap_in_class(text, index):
    return f"class Copy{index}:\n" + "".join(f"    {line}" for line in text.splitlines(True))


def elide_function_bodies(text, body_count):
    """Replace `body_count` evenly distributed function bodies with placeholders."""
    functions = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
    bodies = sorted(
        (node.body[0].lineno - 1, node.end_lineno, node.body[0].col_offset)
        for node in functions
        if len(node.body) > 2
    )
    lines, next_start = text.split("\n"), len(text)
    for start, stop, column in reversed(bodies[:: max(len(bodies) // body_count, 1)][:body_count]):
        if stop < next_start:
            lines[start:stop] = [" " * column + "# ... existing code ..."]
            next_start = start
    return "\n".join(lines)
