"""The dead-end ledger: the time of a check, and how well fingerprints distinguish failures.

The failures need pip, npm, gcc, make, cargo, tsc and javac on PATH.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from itertools import combinations

from bench.failures import CASES
from bench.harness import BARE_PYTHON, STET, Row, measure_medians, measure_milliseconds, run
from stet.ledger.fingerprint import fingerprint_text
from stet.ledger.service import check_attempt, record_dead_end
from stet.shell.commands import split_words
from stet.shell.spellings import canonicalize_words

# The second run of each failure uses the terminal settings of another user.
OTHER_ENVIRONMENT = {
    "COLUMNS": "132",
    "FORCE_COLOR": "1",
    "CARGO_TERM_COLOR": "always",
    "LC_ALL": "C",
}


def run_benchmarks(inputs):
    yield from measure_checks(inputs)
    yield from measure_hooks(inputs)
    yield from measure_masking(inputs)
    yield from measure_fingerprints(inputs)


def measure_checks(inputs):
    small_root, large_root = create_ledger(inputs, 1000), create_ledger(inputs, 10_000)

    def build_check_action(root, line, exit_code=3):
        return lambda: run([STET, "deadend", "check", "--cmd", line], root, allowed=(exit_code,))

    baseline_time, blocked_time, clear_time, chain_time, subshell_time, large_time = (
        measure_medians(
            lambda: run(BARE_PYTHON),
            build_check_action(small_root, "npm install package-500"),
            build_check_action(small_root, "cargo build", 0),
            build_check_action(small_root, 'cd "." && npm install package-500 2>&1 | tail'),
            build_check_action(small_root, '(cd "." && npm install package-500) > /tmp/log'),
            build_check_action(large_root, "npm install package-500"),
        )
    )
    baseline_name = 'python -c "import json"'
    yield Row(
        "deadend check, 1,000 entries, blocked", blocked_time, baseline_time, baseline_name, 2.5
    )
    yield Row("deadend check, 1,000 entries, clear", clear_time, baseline_time, baseline_name, 2.5)
    yield Row(
        "deadend check, 1,000 entries, a chain of commands",
        chain_time,
        baseline_time,
        baseline_name,
        2.5,
    )
    yield Row(
        "deadend check, 1,000 entries, a subshell", subshell_time, baseline_time, baseline_name, 2.5
    )
    yield Row("deadend check, 10,000 entries", large_time, blocked_time, "1,000 entries", 10)

    log = small_root / "build.log"
    with log.open("w") as file:
        while file.tell() < 100 << 20:
            file.write(
                f"[{file.tell()}] compiled src/module_{file.tell() % 9973}.c into an object\n"
            )
    command = [STET, "deadend", "check", "--log", log]
    yield Row("deadend check, a 100 MB log", measure_milliseconds(lambda: run(command, small_root)))

    root = inputs.create_checkout()
    run([STET, "deadend", "record", "-t", "build", "--cmd", "make", "--anchor", "."], root)
    hash_command = (
        "git ls-files -sz | grep -z ^100 | cut -zf2 | xargs -0 git hash-object --no-filters"
    )
    stet_time, git_time = measure_medians(
        build_check_action(root, "make"), lambda: run(["sh", "-c", hash_command], root), rounds=5
    )
    yield Row(
        "deadend check, the large project as an anchor", stet_time, git_time, "git hash-object"
    )


def measure_hooks(inputs):
    def build_edit_action(root, name):
        tool_input = {"file_path": str(root / name), "content": "{}"}
        event = {"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": str(root)}
        event |= {"tool_name": "Write", "tool_input": tool_input}
        return lambda: run([STET, "hook", "claude"], root, json.dumps(event).encode())

    empty_root, root = create_ledger(inputs, 0), create_ledger(inputs, 1000)
    shutil.rmtree(empty_root / ".deadend")
    baseline_time, other_time, anchor_time = measure_medians(
        build_edit_action(empty_root, "other.json"),
        build_edit_action(root, "other.json"),
        build_edit_action(root, "package.json"),
    )
    yield Row("A clean edit, 1,000 entries", other_time, baseline_time, "no ledger", 1.15)
    yield Row("A later edit of their anchor", anchor_time, baseline_time, "no ledger", 1.15)


def measure_masking(inputs):
    """Record 200 one-line commands from the projects' CI workflows, which hold no secret."""
    commands_by_words = {}
    for project in inputs.histories:
        search = ["git", "grep", "-h", "run: ", "HEAD", "--", ".github/workflows"]
        text = run(search, project, allowed=(0, 1)).decode(errors="replace")
        for command in re.findall(r"(?m)^[ -]*run: ([\w.][^\n|;&>]*)$", text):
            commands_by_words[tuple(canonicalize_words(split_words(command)))] = command
    commands = random.Random(0).sample(
        list(commands_by_words.values()), min(200, len(commands_by_words))
    )
    root = str(inputs.create_directory())
    entries = [
        record_dead_end(root, title="it fails", command=command, unanchored=True)["entry"]
        for command in commands
    ]
    confused_count = sum(
        [match["id"] for match in check_attempt(root, command=command)["matches"]] != [entry["id"]]
        for command, entry in zip(commands, entries, strict=True)
    )
    masked_count = sum("***" in entry["command"] for entry in entries)
    label = f"of {len(commands)} real commands"
    yield Row(f"{label}, matching another or not itself", confused_count, target=0, unit="commands")
    yield Row(f"{label}, with any masked token", masked_count, unit="commands")


def create_ledger(inputs, entry_count):
    """Create a workspace whose entries are all of one family, the worst case for a check."""
    root = inputs.create_directory()
    run(["git", "init", "-q"], root)
    (root / "package.json").write_text("{}")
    options = {
        "--title": "package-NUMBER does not install",
        "--cmd": "npm install package-NUMBER",
        "--symptom": "npm error notarget No matching version found for package-NUMBER@^2.0.0.",
        "--why": "The release that we need was withdrawn from the registry.",
        "--retry": "Pin the previous major version.",
        "--anchor": "package.json",
    }
    run([STET, "deadend", "record", *(f"{key}={value}" for key, value in options.items())], root)
    ledger = root / ".deadend/ledger.jsonl"
    line = ledger.read_text()
    entry_id = json.loads(line)["entry"]["id"]
    lines = (
        line.replace("NUMBER", str(index)).replace(entry_id, f"dd_{index:012x}")
        for index in range(entry_count)
    )
    ledger.write_text("".join(lines))
    return root


def measure_fingerprints(inputs):
    pairs = [
        [fingerprint_text(log).digest for log in logs] for logs in collect_failure_logs(inputs)
    ]
    unmatched_count = sum(first is None or first != second for first, second in pairs)
    collision_count = sum(
        bool({*first} & {*second} - {None}) for first, second in combinations(pairs, 2)
    )
    label = f"of {len(pairs)} real failures"
    yield Row(
        f"{label}, unmatched in another directory",
        100 * unmatched_count / len(pairs),
        target=5,
        unit="%",
    )
    yield Row(f"{label}, confused with another", collision_count, target=0, unit="pairs")


def collect_failure_logs(inputs):
    """Yield the output of each case from two different environments."""
    for command, files in CASES:
        program = command.split()[0].strip('"')
        if shutil.which(program) is None:
            print(f"skipped, because {program} is not installed: {command}", file=sys.stderr)
            continue
        yield [
            run_failing_command(command, files, inputs.create_directory() / "work", {}),
            run_failing_command(
                command, files, inputs.create_directory() / "home/src/checkout-2", OTHER_ENVIRONMENT
            ),
        ]


def run_failing_command(command, files, directory, environment):
    directory.mkdir(parents=True)
    for name, text in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    case_environment = {"PWD": str(directory), "npm_config_cache": str(directory.parent / "cache")}
    result = subprocess.run(
        f"{command} 2>&1",
        shell=True,
        cwd=directory,
        env=os.environ | case_environment | environment,
        stdout=subprocess.PIPE,
        text=True,
    )
    if result.returncode == 0:
        raise RuntimeError(f"{command} did not fail")
    return result.stdout
