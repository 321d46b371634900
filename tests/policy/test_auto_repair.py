"""`mode = "repair"`, through each agent's hook events."""

import pytest

from stet.policy.codex_patch import parse_patch
from tests.hooks.agents import AGENT_CLASSES, ClaudeAgent, CodexAgent, build_tool_call, prefix_lines
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, SHRUNK, build_function, build_module

HEADER = "LIMIT = 1\n\n\n"
PAYMENT = "def pay(order):\n    total = add_up(order)\n    bank.charge(order.card, total)\n"
SECRET = "sk-live-4f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c"


@pytest.fixture
def project(plain_project, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    plain_project.write("stet.toml", 'mode = "repair"\n')
    plain_project.write("app.py", ORIGINAL)
    return plain_project


@pytest.fixture(params=AGENT_CLASSES, ids=lambda agent_class: agent_class.name)
def agent(request, project):
    return request.param(project)


def get_repaired_input(response):
    output = response.body["hookSpecificOutput"]
    return output.get("updatedInput") or output["tool_input"]


def execute_input(project, tool_input):
    if "command" in tool_input:
        for section in parse_patch(tool_input["command"]):
            project.write(section.path, section.apply_to_text(project.read(section.path)))
    elif "content" in tool_input:
        project.write("app.py", tool_input["content"])
    else:
        for edit in tool_input.get("edits", [tool_input]):
            text = project.read("app.py")
            assert text.count(edit["old_string"]) == 1
            project.write("app.py", text.replace(edit["old_string"], edit["new_string"]))


def perform_repaired_call(agent, call):
    """Run `call` with its repaired input, and return the responses to both of its events."""
    event = agent.build_before_event(call)
    before_response = agent.send_event(event)
    assert before_response.decision == ("allow" if agent.name == "codex" else None)
    event |= {"hook_event_name": agent.event_names[2]}
    event["tool_input"] = get_repaired_input(before_response)
    execute_input(agent.project, event["tool_input"])
    return before_response, agent.send_event(event)


def test_write_with_verified_repair_lands_repaired_and_is_reported(agent, project):
    agent.send_prompt()
    before, after = perform_repaired_call(agent, agent.build_write("app.py", HEADER + DAMAGED))
    assert project.read("app.py") == HEADER + ORIGINAL
    assert "parse, clean" in before.user_message and not before.model_message
    assert "parse, clean" in after.model_message
    assert not agent.save_file("app.py", ORIGINAL).model_message


def test_edit_with_verified_repair_lands_repaired(agent, project):
    header = "def parse(rows, limit):\n"
    call = agent.build_edit("app.py", build_function("parse"), f"{header}    {PLACEHOLDER}")
    perform_repaired_call(agent, call)
    assert project.read("app.py") == ORIGINAL.replace("def parse(rows):\n", header)


@pytest.mark.parametrize("edit_count", [1, 2])
def test_multi_edit_with_verified_repair_lands_repaired(project, edit_count):
    header, new_header = "def parse(rows):\n", "def parse(rows, limit):\n"
    edits = [
        {"old_string": build_function("parse"), "new_string": f"{new_header}    {PLACEHOLDER}"},
        {"old_string": "def clean(rows):", "new_string": "def clean(rows, strict):"},
    ][:edit_count]
    call = build_tool_call("MultiEdit", file_path="app.py", edits=edits)
    perform_repaired_call(ClaudeAgent(project), call)
    expected_text = ORIGINAL.replace(header, new_header)
    for edit in edits[1:]:
        expected_text = expected_text.replace(edit["old_string"], edit["new_string"])
    assert project.read("app.py") == expected_text


def test_patch_with_several_files_changes_only_the_damaged_one(project):
    agent = CodexAgent(project)
    project.write("version.py", "VERSION = 1\n")
    body = (
        f"*** Add File: app.py\n{prefix_lines('+', HEADER + DAMAGED)}"
        "*** Update File: version.py\n@@\n-VERSION = 1\n+VERSION = 2\n"
    )
    perform_repaired_call(agent, agent.build_patch(body))
    assert project.read("app.py") == HEADER + ORIGINAL
    assert project.read("version.py") == "VERSION = 2\n"


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [
        pytest.param(
            PAYMENT, f"def pay(order):\n    {PLACEHOLDER}    send(order)\n", id="proposal"
        ),
        pytest.param(ORIGINAL, SHRUNK, id="revert"),
        pytest.param(None, build_module("load", PLACEHOLDER), id="new file"),
        pytest.param(
            ORIGINAL,
            DAMAGED.replace(PLACEHOLDER, "# ... same as before, but call the new helper ...\n"),
            id="instruction",
        ),
        pytest.param(f'API_KEY = "{SECRET}"\n', 'API_KEY = "[REDACTED]"\n', id="secret"),
        pytest.param(ORIGINAL.replace("'parse'", "'é'").encode("latin-1"), DAMAGED, id="latin-1"),
    ],
)
def test_write_without_automatic_repair_is_denied(agent, project, old_text, new_text):
    path = "app.py" if old_text else "new.py"
    if old_text:
        project.write(path, old_text)
    response = agent.send_before(agent.build_write(path, new_text))
    assert response.decision == "deny"
    assert SECRET not in str(response.body)


def test_patch_through_shell_is_denied(project):
    agent = CodexAgent(project)
    patch = agent.build_write("app.py", HEADER + DAMAGED)["tool_input"]["command"]
    call = build_tool_call("Bash", command=f"apply_patch <<'EOF'\n{patch}EOF")
    assert agent.send_before(call).decision == "deny"


def test_failed_repaired_call_is_not_reported_to_the_model(project):
    agent = ClaudeAgent(project)
    event = agent.build_before_event(agent.build_write("app.py", HEADER + DAMAGED))
    event["tool_input"] = get_repaired_input(agent.send_event(event))
    response = agent.send_event(event | {"hook_event_name": "PostToolUseFailure", "error": "EIO"})
    assert "repaired" not in response.model_message


def test_default_mode_denies_write_with_verified_repair(agent, project):
    project.write("stet.toml", "")
    assert agent.send_before(agent.build_write("app.py", HEADER + DAMAGED)).decision == "deny"
