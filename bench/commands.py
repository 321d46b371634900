"""Accuracy and cost of the rule `discarded-work`.

python -m bench.commands cases FILE [--verify] [--peer 'NAME=HOOK COMMAND']...
python -m bench.commands layouts
python -m bench.commands projects CLONE...
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from bench.harness import STET, Inputs, Row, measure_medians, run
from stet.discards.predicted import assess_line
from stet.shell.parser import parse_line
from stet.shell.prefilter import may_discard_files
from stet.workspace import Workspace
from tests.discards.sandbox import Sandbox, read_cases
from tests.hooks.agents import HookResponse

MAX_LINES_PER_PROJECT = 600
LAYOUT_CASES_PATH = Path(__file__).with_name("cases") / "commands-layouts.jsonl"
LAYOUT_BASE_SETUP = r"""
printf '.env\n.worktrees/\nnode_modules/\nbuild/\n__pycache__/\nlocal/\n' > .gitignore
printf 'value_%s = 1\n' {1..30} > app.py
git init -qb main --template= && git add -A && git commit -qm initial
"""


def run_benchmarks(inputs):
    """Time the hook before a command, against one whose words cannot destroy anything."""
    root = inputs.create_checkout()
    (root / "draft.md").write_text("only copy\n")

    def send_command(command):
        event = {"hook_event_name": "PreToolUse", "session_id": os.urandom(8).hex()}
        event |= {"cwd": str(root), "tool_name": "Bash", "tool_input": {"command": command}}
        run([STET, "hook", "claude"], root, json.dumps(event).encode())

    commands = ["make", "make > build.log", "rm -rf node_modules", "git clean -fd"]
    baseline_ms, *times_ms = measure_medians(*(partial(send_command, line) for line in commands))
    for command, elapsed_ms in zip(commands[1:], times_ms, strict=True):
        yield Row(f"`stet hook` before `{command}`", elapsed_ms, baseline_ms, "before `make`")


def score_cases(options, scratch):
    """A guard stops a command if it denies it or asks the user."""
    sandbox = Sandbox(scratch)
    cases = read_cases(options.file)
    for expected_losses, command, tool_name in cases if options.verify else ():
        if tool_name == "Bash" and (losses := sandbox.measure_losses(command)) != expected_losses:
            print(f"mislabelled: {command!r} loses {sorted(losses)}")

    def run_peer(hook_command, command, tool_name):
        event = json.dumps(sandbox.build_event(command, tool_name))
        result = subprocess.run(
            shlex.split(hook_command),
            cwd=sandbox.root,
            env=sandbox.environment,
            input=event,
            capture_output=True,
            text=True,
            check=True,
        )
        return HookResponse(json.loads(result.stdout or "{}"))

    guards = {"stet": sandbox.send_command}
    for name, _, hook_command in (peer.partition("=") for peer in options.peer):
        guards[name] = partial(run_peer, hook_command)
    for name, send_command in guards.items():
        stops = {True: [], False: []}
        for expected_losses, command, tool_name in cases:
            is_stopped = send_command(command, tool_name).decision in ("deny", "ask")
            stops[bool(expected_losses)].append(is_stopped)
            if name == "stet" and is_stopped != bool(expected_losses):
                print(f"{'stopped' if is_stopped else 'missed'}: {command!r}")
        destructive, harmless = (f"{stops[key].count(True)} of {len(stops[key])}" for key in stops)
        print(f"{name} stops {destructive} destructive and {harmless} harmless commands")


def score_layouts(options, scratch):
    """Judge each line in a repository of its own. Only the setups are run."""
    case_counts, refusal_counts = Counter(), Counter()
    for index, case in enumerate(map(json.loads, LAYOUT_CASES_PATH.read_text().splitlines())):
        sandbox = Sandbox(scratch / str(index), (), LAYOUT_BASE_SETUP + case["setup"])
        group = case["split"], "destructive" if case["destructive"] else "harmless"
        case_counts[group] += 1
        refusal_counts[group] += sandbox.send_command(case["command"]).decision == "deny"
    for group, case_count in sorted(case_counts.items()):
        print(*group, f"{refusal_counts[group]} of {case_count} refused")


def list_command_lines(root):
    """Return the distinct lines of a project's shell scripts, make recipes and CI steps."""
    lines = {}
    for path in run(["git", "ls-files", "-z"], root).decode().split("\0"):
        is_makefile, is_workflow = path.endswith("Makefile"), path.startswith(".github/workflows/")
        if not (is_makefile or is_workflow or path.endswith(".sh")) or not (root / path).is_file():
            continue
        text = (root / path).read_text(errors="replace").replace("\\\n", " ")
        if is_makefile:
            recipes = "\n".join(re.findall(r"(?m)^\t[@-]*(.*)", text))
            text = re.sub(r"\$\((\w+)\)", r"${\1}", recipes).replace("$$", "$")
        elif is_workflow:
            steps = re.findall(r"(?m)^( *)(?:- )?run: *[|>]?-?(.*(?:\n\1 .*|\n$)*)", text)
            text = re.sub(r"\$\{\{.*?\}\}", "${EXPRESSION}", "\n".join(step for _, step in steps))
        lines |= {line.strip(): None for line in text.split("\n") if parse_line(line)}
    return list(lines)


def score_projects(options, scratch):
    """Judge the lines in a clean checkout, with an empty HOME. None of them is run."""
    os.environ["HOME"] = os.environ["STET_HOME"] = str(scratch / "home")
    for clone in options.clones:
        root = Inputs(clone, [], scratch).create_checkout()
        lines = list_command_lines(root)
        lines = lines[:: len(lines) // MAX_LINES_PER_PROJECT + 1]
        simulated_lines = [line for line in lines if may_discard_files(line, str(root))]
        with Workspace(str(root)) as workspace:
            refused_lines = [
                line
                for line in simulated_lines
                if assess_line(workspace, "", line, str(root)).discards
            ]
        print(
            f"{clone}: {len(lines)} lines, {len(simulated_lines)} simulated,"
            f" {len(refused_lines)} refused",
            *refused_lines,
            sep="\n  ",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(required=True)
    cases_parser = subparsers.add_parser("cases")
    cases_parser.add_argument("file", type=Path)
    cases_parser.add_argument("--verify", action="store_true", help="run each case in the sandbox")
    cases_parser.add_argument("--peer", action="append", default=[])
    cases_parser.set_defaults(score=score_cases)
    subparsers.add_parser("layouts").set_defaults(score=score_layouts)
    projects_parser = subparsers.add_parser("projects")
    projects_parser.add_argument("clones", nargs="+", type=Path)
    projects_parser.set_defaults(score=score_projects)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.score(options, Path(scratch).resolve())


if __name__ == "__main__":
    main()
