"""The `stet.gate.*` commands of `stet serve`. These tests pin their public JSON keys."""

import json

import pytest

from tests.lsp.client import ResponseError
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, build_function

EMPTY_PASS = {"decision": "pass", "reason": "", "note": ""}
DAMAGING_WRITE = {"kind": "write", "path": "app.py", "content": DAMAGED}
CLEAN_WRITE = {"kind": "write", "path": "app.py", "content": f"import os\n{ORIGINAL}"}


@pytest.fixture
def client(start_server, project):
    return start_server(project.root, options={"watch": False})


def send_event(client, event_name, conversation=(), **arguments):
    conversation = {"session": "s", **dict(conversation)}
    return client.execute_command(f"stet.gate.{event_name}", conversation=conversation, **arguments)


def test_before_with_placeholder_in_any_file_action_denies(client, project):
    cell = {"id": "a1", "cell_type": "code", "source": ORIGINAL}
    project.write("work.ipynb", json.dumps({"cells": [cell]}))
    replacement = {"oldText": build_function("merge"), "newText": PLACEHOLDER, "replaceAll": False}
    cell_options = {"cellId": "a1", "mode": "replace", "cellType": "code"}
    actions = [
        DAMAGING_WRITE,
        {"kind": "edit", "path": "app.py", **replacement},
        {"kind": "insert", "path": "app.py", "afterLine": 5, "text": PLACEHOLDER},
        {"kind": "patch", "text": f"*** Add File: new.py\n+x = 1\n+{PLACEHOLDER}"},
        {"kind": "cell", "path": "work.ipynb", "source": DAMAGED, **cell_options},
    ]
    decisions = [send_event(client, "before", action=action)["decision"] for action in actions]
    assert decisions == ["deny"] * len(actions)


def test_before_applies_settings_only_to_their_conversation(client, project):
    conversation = {
        "folder": str(project.root),
        "door": "dsh",
        "agent": "explorer",
        "canAsk": True,
        "settings": {"mode": "ask"},
    }
    assert send_event(client, "before", conversation, action=DAMAGING_WRITE)["decision"] == "ask"
    response = send_event(client, "before", {"canAsk": True}, action=DAMAGING_WRITE)
    assert response["decision"] == "deny"


@pytest.mark.parametrize(
    "action", [{"kind": "shell", "command": "./generate", "powershell": False}, {"kind": "other"}]
)
def test_after_damaging_command_reports_file_and_rewind_restores_it(client, project, action):
    assert send_event(client, "prompt", text="refactor") == EMPTY_PASS
    call = {"id": "1", "cwd": str(project.root), "action": action}
    assert send_event(client, "before", **call) == EMPTY_PASS
    project.write("app.py", DAMAGED)
    assert "stet restore" in send_event(client, "after", exitCode=0, output="", **call)["reason"]
    assert "Still damaged: app.py:7" in send_event(client, "stop")["note"]
    client.execute_command("stet.rewind")
    assert project.read("app.py") == ORIGINAL


@pytest.mark.parametrize("outcome", [{"declined": True}, {"exitCode": 1}])
def test_after_declined_or_failed_write_attributes_nothing_to_turn(client, project, outcome):
    send_event(client, "prompt", text="refactor")
    send_event(client, "before", id="1", action=CLEAN_WRITE)
    project.write("app.py", user_text := f"import sys\n{ORIGINAL}")
    assert send_event(client, "after", id="1", action=CLEAN_WRITE, **outcome) == EMPTY_PASS
    send_event(client, "stop")
    project.run_stet("rewind")
    assert project.read("app.py") == user_text


def test_before_with_invalid_arguments_raises_invalid_params(client):
    for conversation, action in (
        ({}, {"kind": "unknown"}),
        ({}, {"kind": "write", "path": 1, "content": ""}),
        ({"folder": "relative"}, CLEAN_WRITE),
    ):
        with pytest.raises(ResponseError) as raised:
            send_event(client, "before", conversation, action=action)
        assert raised.value.code == -32602
