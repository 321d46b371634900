"""The events that VS Code's agent sends to the hooks of Claude Code and Copilot CLI."""

import json

import pytest

from tests.hooks.agents import FakeAgent, build_tool_call, prefix_lines
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, build_function

EDIT = {"filePath": "app.py", "oldString": build_function("merge"), "newString": PLACEHOLDER}
CLEAN_EDIT = {"filePath": "other.py", "oldString": "x = 1", "newString": "x = 2"}
PATCH = f"*** Begin Patch\n*** Add File: app.py\n{prefix_lines('+', DAMAGED)}*** End Patch"


@pytest.fixture(params=["claude", "copilot"])
def vscode(request, project):
    project.write("other.py", "x = 1\n")
    agent = FakeAgent(project)
    agent.name = request.param
    agent.common_fields["timestamp"] = "2027-01-07T10:30:00.000Z"
    return agent


@pytest.mark.parametrize(
    "call",
    [
        build_tool_call("create_file", filePath="app.py", content=DAMAGED),
        build_tool_call("replace_string_in_file", **EDIT),
        build_tool_call("multi_replace_string_in_file", replacements=[CLEAN_EDIT, EDIT]),
        build_tool_call("apply_patch", input=PATCH),
    ],
    ids=lambda call: call["tool_name"],
)
def test_damaging_edit_is_denied_until_repeated(vscode, call):
    assert [vscode.send_before(call).decision for _ in range(2)] == ["deny", None]


def test_edit_for_merging_model_is_checked_by_its_result(vscode, project):
    call = build_tool_call("insert_edit_into_file", filePath="app.py", code=DAMAGED)
    merged_text = f"{ORIGINAL}x = 1\n"
    assert vscode.perform_call(call, lambda: project.write("app.py", merged_text)).body == {}
    response = vscode.perform_call(call, lambda: project.write("app.py", DAMAGED))
    assert "stet restore app.py" in response.model_message


def test_only_message_with_tool_call_becomes_turn(vscode, project):
    call = build_tool_call("replace_string_in_file", **CLEAN_EDIT)
    for prompt in ("explain", "change x", "thanks"):
        vscode.send_prompt(prompt)
        vscode.send_before(build_tool_call("list_dir", path="."))
        if prompt == "change x":
            vscode.perform_call(call, lambda: project.write("other.py", "x = 2\n"))
        vscode.send_stop()
    turns = json.loads(project.run_stet("turn", "list", "--json").stdout)["turns"]
    assert [turn["prompt"] for turn in turns] == ["change x"]
    project.run_stet("rewind")
    assert project.read("other.py") == "x = 1\n"
