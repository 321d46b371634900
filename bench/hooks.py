"""Times the `stet hook` process against `python -c "import json"`, and the policy in the server."""

import itertools
import json
from functools import partial

from bench.harness import BARE_PYTHON, STET, Row, measure_medians, run
from tests.lsp.client import Client

BASELINE_NAME = '`python -c "import json"`'
TARGET_RATIO = 1.6
SOURCE_EXTENSIONS = (".py", ".js", ".ts", ".php", ".go", ".rs", ".java")
SAMPLE_SIZES_BYTES = (6_000, 200_000)
_unique_numbers = itertools.count()


def run_benchmarks(inputs):
    root = inputs.create_checkout()
    files = select_sample_files(root)
    (root / "stet.toml").write_text('ignore = ["generated/"]\n')
    send_event(root, hook_event_name="UserPromptSubmit", prompt="refactor")
    for file in files:
        yield from measure_edits(root, file)
    yield from measure_other_agents(root, files[0])
    yield from measure_commands(root)
    client = Client(root, options={"watch": False})
    try:
        for file in files:
            yield measure_server_edit(client, file)
    finally:
        client.stop()


def measure_edits(root, file):
    text, line = read_sample(file)
    size = f"{len(text.splitlines()):,} lines"
    comment_delimiter = "#" if file.suffix == ".py" else "//"
    new_code = f"{line}\nlimit = 10;"

    def build_edit(comment=""):
        comment_line = f"{comment_delimiter} {comment}\n" if comment else ""
        new_text = f"{line}\n{comment_line}limit = 10;"
        return {"file_path": str(file), "old_string": line, "new_string": new_text}

    write_input = {"file_path": str(file), "content": text.replace(line, new_code)}
    calls = [
        ("a clean edit", "Edit", build_edit()),
        ("a clean write", "Write", write_input),
        ("an edit with a comment", "Edit", build_edit("Sort first, so that the order is stable.")),
        (
            "an edit with a comment in a placeholder's words",
            "Edit",
            build_edit("Keep the old limit for callers that pass none."),
        ),
    ]
    for description, tool_name, tool_input in calls:
        send_before = partial(send_tool_event, root, "PreToolUse", tool_name, tool_input)
        yield build_row(
            f"before {description}, {size}", *measure_medians(send_before, run_bare_python)
        )
    _, after_ms, baseline_ms = measure_call(root, "Edit", build_edit(), file.touch)
    yield build_row(f"after an edit, {size}", after_ms, baseline_ms)


def measure_other_agents(root, file):
    _, line = read_sample(file)
    path, new_text = str(file), f"{line}\nlimit = 10;"
    events = {
        "opencode": {
            "event": "before",
            "tool": "edit",
            "args": {"filePath": path, "oldString": line, "newString": new_text},
        },
        "copilot": {
            "toolName": "edit",
            "toolArgs": {"path": path, "old_str": line, "new_str": new_text},
        },
    }
    for agent_name, event in events.items():
        send_before = partial(send_event, root, agent_name, **event)
        yield build_row(
            f"before a clean edit in {agent_name}", *measure_medians(send_before, run_bare_python)
        )


def measure_commands(root):
    before_ms, after_ms, baseline_ms = measure_call(root, "Bash", {"command": "git status"})
    yield build_row("before a command that only reads", before_ms, baseline_ms)
    yield build_row("after it", after_ms, baseline_ms)

    def write_output_file():
        (root / "built.txt").write_text(f"{next(_unique_numbers)}\n")

    run_git_status = partial(run, ["git", "status"], root)
    before_ms, after_ms, baseline_ms = measure_call(
        root, "Bash", {"command": "make"}, write_output_file, run_git_status
    )
    suffix = f"{len(list_tracked_files(root)):,} files"
    for event, elapsed_ms in (("before a command that writes", before_ms), ("after it", after_ms)):
        yield Row(f"`stet hook` {event}, {suffix}", elapsed_ms, baseline_ms, "`git status`")


def measure_server_edit(client, file):
    """Measure how much longer `stet.gate.before` takes than a request that does nothing."""
    text, line = read_sample(file)
    action = {"kind": "edit", "path": str(file), "oldText": line, "newText": f"{line}\nlimit = 10;"}

    def send_before():
        call_id = str(next(_unique_numbers))
        response = client.execute_command(
            "stet.gate.before", conversation={"session": "bench"}, id=call_id, action=action
        )
        assert response == {"decision": "pass", "reason": "", "note": ""}, response

    send_noop = partial(client.execute_command, "stet.checkEdit", path="a", oldText="", newText="")
    before_ms, noop_ms = measure_medians(send_before, send_noop, rounds=101)
    name = f"The policy in the running server, a clean edit, {len(text.splitlines()):,} lines"
    return Row(name, before_ms - noop_ms, target=2)


def build_row(description, elapsed_ms, baseline_ms):
    return Row(f"`stet hook` {description}", elapsed_ms, baseline_ms, BASELINE_NAME, TARGET_RATIO)


def list_tracked_files(root):
    return run(["git", "ls-files", "-z"], root).decode().split("\0")[:-1]


def select_sample_files(root):
    """Return the source file whose size is nearest to each of SAMPLE_SIZES_BYTES."""
    files = [root / path for path in list_tracked_files(root) if path.endswith(SOURCE_EXTENSIONS)]
    return [
        min(files, key=lambda file: abs(file.lstat().st_size - size)) for size in SAMPLE_SIZES_BYTES
    ]


def read_sample(file):
    """Return the text of `file`, and a line from its second half that occurs only once."""
    text = file.read_text(encoding="utf-8")
    lines = text.split("\n")
    return text, next(line for line in lines[len(lines) // 2 :] if text.count(line) == 1)


def run_bare_python():
    run(BARE_PYTHON)


def measure_call(root, tool_name, tool_input, execute=lambda: None, run_baseline=run_bare_python):
    """Return the median times of the hooks before and after `execute`, and of the baseline."""
    send_before, send_after = (
        partial(send_tool_event, root, event_name, tool_name, tool_input, "call")
        for event_name in ("PreToolUse", "PostToolUse")
    )
    before_ms, _, after_ms, baseline_ms = measure_medians(
        send_before, execute, send_after, run_baseline
    )
    return before_ms, after_ms, baseline_ms


def send_tool_event(root, event_name, tool_name, tool_input, call_id=None):
    send_event(
        root,
        hook_event_name=event_name,
        tool_name=tool_name,
        tool_input=tool_input,
        tool_response={},
        tool_use_id=call_id or str(next(_unique_numbers)),
    )


def send_event(root, agent_name="claude", /, **event):
    event |= {"session_id": "bench", "cwd": str(root)}
    response = run([STET, "hook", agent_name], root, json.dumps(event).encode())
    assert json.loads(response) == {}, response
