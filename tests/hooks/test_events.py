"""What is particular to each agent's events, and events that are broken."""

import json
import random
import subprocess
import sys

import pytest

from stet.cli.hook import handle_event
from tests.hooks.agents import build_tool_call, prefix_lines
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, build_function
from tests.support import STET

ARBITRARY_VALUES = [
    None,
    True,
    7,
    -1.5,
    "",
    "\0",
    "\ud800",
    "~",
    "a/" * 3000,
    [],
    [None],
    {},
    {"a": 1},
]


def test_unknown_event_or_tool_gets_empty_response(agent):
    assert agent.send_event({}).body == {}
    assert agent.send_event(agent.build_event("SomethingNew")).body == {}
    assert (
        agent.send_before(build_tool_call("Teleport", file_path="app.py", content=DAMAGED)).body
        == {}
    )


@pytest.mark.parametrize("payload", [b"", b"[]", b"{", b"\xff\xfe{\0}\0", b"[" * 100_000])
def test_invalid_payload_is_reported_to_user(payload):
    assert json.loads(handle_event("claude", payload))["systemMessage"].startswith(
        "stet failed: the event"
    )


def test_missing_field_is_named_in_error(claude):
    assert (
        "content" in claude.send_before(build_tool_call("Write", file_path="app.py")).user_message
    )


def test_exception_in_check_is_reported_and_call_passes(claude, monkeypatch):
    monkeypatch.setattr("stet.policy.file_checks.check_file", lambda *_, **__: 1 / 0)
    response = claude.send_before(claude.build_write("app.py", DAMAGED))
    assert response.decision is None and "ZeroDivisionError" in response.user_message


def test_invalid_setting_is_reported_once_and_checks_still_run(claude, project):
    project.write("stet.toml", "mode = 3")
    first = claude.send_before(claude.build_write("app.py", DAMAGED))
    assert first.decision == "deny" and "mode must be" in first.user_message
    assert claude.send_before(claude.build_write("app.py", ORIGINAL)).body == {}


def test_event_with_arbitrary_field_values_raises_no_unexpected_error(agent, project, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("HOME", str(project.root.parent))
    rng = random.Random(agent.name)
    for _ in range(40):
        edit = agent.build_edit("app.py", "def rank(rows):", "def rank():")
        event = agent.build_before_event(
            rng.choice([agent.build_write("app.py", ORIGINAL), edit, agent.build_shell("ls")])
        )
        event["hook_event_name"] = rng.choice(agent.event_names[1:3])
        event |= agent.build_result_fields(event, rng.randrange(2), "text")
        parts = [event, *(part for part in event.values() if isinstance(part, dict))]
        part = rng.choice(parts)
        part[rng.choice(list(part))] = rng.choice(ARBITRARY_VALUES)
        response = agent.send_event(event)
        assert response.decision != "allow"
        assert "Error:" not in response.user_message, event
    assert project.read("app.py") == ORIGINAL


def test_arbitrary_patch_text_raises_no_error(codex):
    pieces = [
        *(f"*** {verb}: {path}" for verb in ("Add File", "Update File", "Delete File", "Move to")
          for path in ("app.py", "new.py", "")),
        *("*** End of File", "*** End Patch", "*** Begin Patch", "@@", "@@ def rank(rows):"),
        *("", " ", "-", "+", "+x = 1", "-def load(rows):", " def load(rows):", "\r", "+\ud800"),
    ]  # fmt: skip
    rng = random.Random(1)
    for _ in range(60):
        body = "".join(f"{line}\n" for line in rng.choices(pieces, k=rng.randrange(10)))
        assert "failed" not in codex.send_before(codex.build_patch(body)).user_message, body


def test_claude_workspace_after_cd_is_project_directory(claude, project, monkeypatch):
    link = project.root.with_name("link")
    link.symlink_to(project.root)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(link))
    claude.send_prompt()
    claude.common_fields["cwd"] = str(project.write("src/a.txt", "").parent)
    assert "that call damaged" in claude.run_command("sed -i '3,$d' ../app.py").model_message


@pytest.mark.parametrize("start", ["apply_patch <<'EOF'", "cd 'sub dir' && apply_patch <<EOF"])
def test_codex_apply_patch_command_is_checked_as_patch(codex, project, start):
    project.write("sub dir/app.py", ORIGINAL)
    hunk = (
        f"*** Update File: app.py\n@@\n{prefix_lines('-', build_function('merge'))}+{PLACEHOLDER}"
    )
    command = f"{start}\n*** Begin Patch\n{hunk}*** End Patch\nEOF\n"
    assert codex.send_before(codex.build_shell(command)).decision == "deny"


def test_gemini_in_non_interactive_mode_denies_instead_of_asking(gemini, project):
    project.write("stet.toml", 'mode = "ask"')
    parent = project.write("../gemini", "import subprocess, sys; subprocess.run(sys.argv[-3:])")
    event = json.dumps(gemini.build_before_event(gemini.build_write("app.py", DAMAGED)))
    command = [sys.executable, parent, "-p", STET, "hook", "gemini"]
    assert json.loads(subprocess.check_output(command, input=event.encode()))["decision"] == "deny"
