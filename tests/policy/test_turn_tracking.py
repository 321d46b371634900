"""Each message opens a turn that can be rewound."""

import json

import pytest

from stet.turns.rewind.service import rewind_conversation
from stet.workspace import Workspace
from tests.samples import DAMAGED, ORIGINAL


def rewind_project(project, **options):
    with Workspace(str(project.root)) as workspace:
        return rewind_conversation(workspace, **options)


def list_prompts(project):
    return [
        turn["prompt"]
        for turn in json.loads(project.run_stet("turn", "list", "--json").stdout)["turns"]
    ]


def test_rewind_after_agent_turn_keeps_user_changes(agent, project):
    assert agent.send_prompt("first").body == {}
    agent.save_file("app.py", f"import os\n{ORIGINAL}")
    agent.send_prompt("second")
    agent.save_file("app.py", f"import sys\n{ORIGINAL}")
    project.write("mine.txt", "written meanwhile")
    agent.run_command("echo built > out.txt")
    assert agent.send_stop().body == {}
    report = json.loads(project.run_stet("rewind", "--json").stdout)
    assert report == {"restored": ["app.py"], "deleted": ["out.txt"], "skipped": []}
    assert project.read("app.py") == f"import os\n{ORIGINAL}"


def test_rewind_after_denied_write_keeps_user_save(claude, project):
    claude.send_prompt()
    claude.send_before(claude.build_write("app.py", DAMAGED))
    project.write("app.py", DAMAGED)
    claude.send_stop()
    project.run_stet("rewind")
    assert project.read("app.py") == DAMAGED


def test_rewind_after_failed_edit_keeps_concurrent_user_save(claude, gemini, project):
    for agent, failure in (
        (claude, {"hook_event_name": "PostToolUseFailure", "error": "File has been modified"}),
        (gemini, {"hook_event_name": "AfterTool", "tool_response": {"error": {"type": "edit"}}}),
    ):
        agent.send_prompt()
        event = agent.build_before_event(agent.build_write("app.py", f"import os\n{ORIGINAL}"))
        agent.send_event(event)
        project.write("app.py", user_text := f"{ORIGINAL}{agent.name} = 1\n")
        agent.send_event(event | failure)
        assert rewind_project(project).operations == []
        assert project.read("app.py") == user_text


def test_rewind_after_edit_on_concurrent_user_save_requires_merge(agent, project):
    old, new = "def rank(rows):", "def rank(rows=()):"
    user_text = ORIGINAL.replace("sorted(load_found)", "load_found")
    agent.send_prompt()
    agent.perform_call(
        agent.build_edit("app.py", old, new),
        lambda: project.write("app.py", user_text.replace(old, new)),
    )
    assert list(rewind_project(project).skipped_files) == ["app.py"]
    assert rewind_project(project, merge=True).restored_paths == ["app.py"]
    assert project.read("app.py") == user_text


def test_rewind_after_observed_concurrent_save_restores_that_save(claude, project):
    def save_snapshot_and_edit():
        project.write("app.py", f"import os\n{ORIGINAL}")
        rewind_project(project, dry_run=True)
        project.write("app.py", project.read("app.py").replace("def rank(", "def rank(x, "))

    claude.send_prompt()
    claude.perform_call(
        claude.build_edit("app.py", "def rank(", "def rank(x, "), save_snapshot_and_edit
    )
    rewind_project(project)
    assert project.read("app.py") == f"import os\n{ORIGINAL}"


def test_rewind_after_tool_normalized_edit_restores_original_bytes(claude, project):
    original = project.write("a.txt", b"caf\xe9\r\none\ntwo").read_bytes()
    claude.send_prompt()
    edit = claude.build_edit("a.txt", "one", "'1'  ")
    claude.perform_call(edit, lambda: project.write("a.txt", "caf\ufffd\n‘1’\ntwo\n"))
    rewind_project(project)
    assert (project.root / "a.txt").read_bytes() == original


@pytest.mark.parametrize("order", ["aAbB", "abAB", "abBA", "baAB"])
def test_rewind_after_parallel_edits_restores_original(claude, project, order):
    """In `order`, a lowercase letter applies an edit, and uppercase sends its after event."""
    claude.send_prompt()
    old_texts = {"a": "def load(", "b": "def save("}
    events = {
        key: claude.build_before_event(claude.build_edit("app.py", old, f"{old}x, "))
        for key, old in old_texts.items()
    }
    for event in events.values():
        claude.send_event(event)
    for step in order:
        if old := old_texts.get(step):
            project.write("app.py", project.read("app.py").replace(old, f"{old}x, "))
        else:
            claude.send_event(events[step.lower()] | {"hook_event_name": "PostToolUse"})
    rewind_project(project)
    assert project.read("app.py") == ORIGINAL


def test_prompt_without_new_user_message_begins_no_turn(claude, codex, project, monkeypatch):
    monkeypatch.setattr("stet.turns.lifecycle._DUPLICATE_EVENT_SECONDS", 60)
    claude.send_prompt("the only one")
    claude.send_prompt("the only one")
    claude.send_prompt("<task-notification>done</task-notification>")
    codex.send_event(
        codex.build_event("UserPromptSubmit", prompt="look around", agent_id="explorer")
    )
    assert list_prompts(project) == ["the only one"]


def test_hooks_in_home_directory_check_writes_and_warn_once(claude, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root))
    assert "cannot rewind here" in claude.send_prompt().user_message
    assert claude.run_command("touch a").body == claude.before_response.body == {}
    assert claude.send_before(claude.build_write("app.py", DAMAGED)).decision == "deny"
