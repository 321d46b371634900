"""Copilot CLI's events, in its own format and in the one for Claude Code's hooks."""

import itertools
import json

import pytest

from stet.cli.hook import handle_event
from tests.hooks.agents import prefix_lines
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, build_function

PATCH = f"*** Begin Patch\n*** Add File: app.py\n{prefix_lines('+', DAMAGED)}*** End Patch"
EDIT = {"path": "app.py", "old_str": build_function("merge"), "new_str": PLACEHOLDER}


@pytest.fixture
def send_event(project):
    """Returns the lines that the hook prints."""
    timestamps = itertools.count()

    def send_fields(**fields):
        event = {"sessionId": "one", "cwd": str(project.root), "timestamp": next(timestamps)}
        output = handle_event("copilot", json.dumps(event | fields).encode())
        return [json.loads(line) for line in output.split("\n")]

    return send_fields


@pytest.mark.parametrize(
    ("tool_name", "arguments"),
    [
        ("edit", EDIT),
        ("edit", json.dumps(EDIT)),
        ("str_replace_editor", {"command": "str_replace", **EDIT}),
        ("create", {"path": "app.py", "file_text": DAMAGED}),
        ("apply_patch", PATCH),
    ],
)
def test_damaging_call_is_denied_and_retry_is_shown_as_progress(send_event, tool_name, arguments):
    (response,) = send_event(toolName=tool_name, toolArgs=arguments)
    assert response["permissionDecision"] == "deny"
    (progress,) = send_event(toolName=tool_name, toolArgs=arguments)
    assert progress["type"] == "progress" and "repeated" in progress["message"]


def test_event_that_also_reaches_claude_hook_is_no_retry(send_event, project):
    send_event(toolName="edit", toolArgs=EDIT, timestamp=1799350719131)
    event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(project.root)}
    event |= {"timestamp": "2027-01-07T19:38:39.131Z", "tool_name": "Edit", "tool_input": EDIT}
    response = json.loads(handle_event("claude", json.dumps(event).encode()))
    assert response["permissionDecision"] == "deny"


def test_call_of_nested_subagent_belongs_to_user_turn(send_event, project):
    send_event(prompt="tidy up")
    for agent_id, parent_id in (("child", "one"), ("grandchild", "child")):
        identity = {"sessionId": agent_id, "agentId": agent_id, "parentAgentId": parent_id}
        send_event(prompt="a task", **identity)
    call = {"toolName": "create", "toolArgs": {"path": "new.py", "file_text": ORIGINAL}, **identity}
    send_event(**call)
    project.write("new.py", ORIGINAL)
    send_event(**call, toolResult={})
    send_event(stopReason="end_turn")
    (turn,) = json.loads(project.run_stet("turn", "list", "--json").stdout)["turns"]
    assert turn["prompt"] == "tidy up"
    assert json.loads(project.run_stet("rewind", "--json").stdout)["deleted"] == ["new.py"]
