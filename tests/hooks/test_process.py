"""`stet hook` as a process: it always exits with 0, and prints one JSON object."""

import json
import subprocess
import sys

import pytest

from tests.samples import DAMAGED, ORIGINAL
from tests.support import STET


def run_hook(project, *arguments, stdin):
    process = project.run_stet("hook", *arguments, stdin=stdin)
    assert (process.returncode, process.stderr) == (0, "")
    return json.loads(process.stdout)


def test_retry_in_separate_process_passes(agent, project):
    first, second = (
        json.dumps(agent.build_before_event(agent.build_write("app.py", DAMAGED))) for _ in range(2)
    )
    response = run_hook(project, agent.name, stdin=f"\ufeff{first}\r\n")
    if agent.name == "gemini":
        assert response == {"decision": "deny", "reason": response["reason"]}
    else:
        hook_output = response.pop("hookSpecificOutput")
        assert "existing code" in hook_output.pop("permissionDecisionReason")
        assert hook_output | response == {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
        }
    assert list(run_hook(project, agent.name, stdin=second)) == ["systemMessage"]


@pytest.mark.parametrize("arguments", [(), ("cursor",), ("claude",), ("claude", "--newer-option")])
def test_invalid_usage_exits_with_zero(project, arguments):
    assert run_hook(project, *arguments, stdin="{")["systemMessage"].startswith("stet failed: ")


def test_concurrent_retries_pass_exactly_once(claude, project):
    def start_hook(event):
        process = subprocess.Popen([STET, "hook", "claude"], stdin=-1, stdout=-1, text=True)
        process.stdin.write(json.dumps(event))
        process.stdin.close()
        return process

    call = claude.build_write("app.py", DAMAGED)
    claude.send_before(call)
    responses = []
    for process in [start_hook(claude.build_before_event(call)) for _ in range(2)]:
        with process:
            responses.append(process.stdout.read())
    assert sorted("deny" in response for response in responses) == [False, True]
    assert "failed" not in "".join(responses)


def test_clean_edit_and_read_only_command_import_no_slow_module(claude, project):
    project.write("stet.toml", 'ignore = ["drafts/"]')
    claude.send_prompt()
    calls = (
        claude.build_write("app.py", f"# Rows, by kind.\n{ORIGINAL}"),
        claude.build_shell("ls | head"),
    )
    script = (
        "import sys; known = set(sys.modules); from stet.cli.hook import handle_event\n"
        "for event in sys.argv[1:]: assert handle_event('claude', event.encode()) == '{}'\n"
        "print(*set(sys.modules) - known)"
    )
    events = [json.dumps(claude.build_before_event(call)) for call in calls]
    module_names = subprocess.check_output(
        [sys.executable, "-c", script, *events], text=True
    ).split()
    slow_modules = (
        "typing dataclasses pathlib subprocess tempfile logging tree_sitter rapidfuzz regex psutil"
    )
    assert not set(slow_modules.split()) & set(module_names)
