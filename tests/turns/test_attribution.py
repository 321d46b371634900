"""Attributing a change to the agent, the user, or another conversation."""

import subprocess
import sys

import pytest

from stet.storage.turns import Reporter
from stet.turns import attribution, tool_calls
from stet.turns.history import list_turns
from stet.turns.lifecycle import begin_turn
from tests.turns.agent import Agent, get_skip_messages

CONCURRENT_MESSAGE = "another conversation was at work then, so the change may be its own"
UNFINISHED_MESSAGE = "it changed after a call that never finished, so the change may be yours"


def test_rewind_user_edits_between_calls_and_after_interrupt_are_kept(repo, agent):
    agent.begin_turn()
    agent.write("tool.txt", "agent")
    repo.write("between.txt", "person")
    with agent.record_shell_call():
        repo.write("shell.txt", "agent")
    repo.write("after.txt", "person")
    turn_number = agent.begin_turn()
    report = agent.run_rewind(turn_number - 1)
    assert (report.deleted_paths, report.skipped_files) == (["shell.txt", "tool.txt"], {})


def test_turn_not_ended_lasts_until_next_turn(repo, agent):
    for name in ("one", "two"):
        begin_turn(agent.workspace, agent.session_id)
        repo.write(name, name)
    assert [agent.run_rewind().deleted_paths for _ in range(3)] == [["two"], ["one"], []]


def test_end_shell_call_returns_its_changes_with_both_contents(repo, agent):
    repo.write("a.txt", "old")
    repo.write("b.txt", "old")
    with agent.record_shell_call() as changes:
        repo.write("a.txt", "new")
        (repo.root / "b.txt").unlink()
        agent.write("parallel.txt", "already analyzed")
        with agent.record_shell_call() as inner_changes:
            repo.write("c.txt", "new")
    assert [(change.path, change.old_content, change.new_content) for change in changes] == [
        ("a.txt", b"old", b"new"),
        ("b.txt", b"old", None),
        ("c.txt", None, b"new"),
    ]
    assert [change.path for change in inner_changes] == ["c.txt"]
    assert not agent.run_rewind().skipped_files


def test_rewind_file_created_by_shell_and_edited_by_tool_is_deleted(repo, agent):
    with agent.record_turn():
        repo.write("a.txt", "shell")
        call_arguments = (agent.workspace, agent.session_id, "call")
        tool_calls.begin_write_call(*call_arguments, {"a.txt": b"tool"}, Reporter.PROXY)
        repo.write("a.txt", "tool")
        tool_calls.end_write_call(*call_arguments)
    assert agent.run_rewind().deleted_paths == ["a.txt"]


def test_rewind_change_after_unfinished_shell_call_is_skipped(repo, agent):
    agent.begin_turn()
    tool_calls.begin_shell_call(agent.workspace, agent.session_id, "interrupted")
    repo.write("unknown.txt", "either")
    agent.write("tool.txt", "agent")
    report = agent.run_rewind()
    assert (report.deleted_paths, get_skip_messages(report)) == (
        ["tool.txt"],
        {"unknown.txt": UNFINISHED_MESSAGE},
    )


@pytest.mark.parametrize(
    ("content", "expected_deleted"), [("expected", ["a.txt"]), ("the user's", [])]
)
def test_write_call_without_end_is_identified_by_content(repo, agent, content, expected_deleted):
    tool_calls.begin_write_call(agent.workspace, agent.session_id, "call", {"a.txt": b"expected"})
    repo.write("a.txt", content)
    assert agent.run_rewind().deleted_paths == expected_deleted


def test_cancel_call_attributes_nothing_to_turn(repo, agent):
    tool_calls.begin_shell_call(agent.workspace, agent.session_id, "declined")
    tool_calls.cancel_call(agent.workspace, agent.session_id, "declined")
    repo.write("a.txt", "person")
    assert agent.run_rewind().to_json() == {"restored": [], "deleted": [], "skipped": []}


def test_event_delivered_twice_counts_once(repo, agent, monkeypatch):
    monkeypatch.setattr("stet.turns.lifecycle._DUPLICATE_EVENT_SECONDS", 60)
    assert agent.begin_turn("same") == agent.begin_turn("same")
    for _ in range(2):
        tool_calls.begin_shell_call(agent.workspace, agent.session_id, "call")
    repo.write("a.txt", "agent")
    assert len(tool_calls.end_shell_call(agent.workspace, agent.session_id, "call")) == 1
    repo.write("b.txt", "person")
    assert tool_calls.end_shell_call(agent.workspace, agent.session_id, "call") == []
    assert agent.run_rewind().deleted_paths == ["a.txt"]


def test_rewind_concurrent_conversations_reverts_only_selected_one(repo, agent):
    other_agent = Agent(repo, "two")
    first_turn = agent.begin_turn()
    other_agent.begin_turn()
    agent.write("one.txt", "one")
    with agent.record_shell_call():
        other_agent.write("two.txt", "two")
        with other_agent.record_shell_call():
            repo.write("ambiguous.txt", "either")
    agent.begin_turn()
    agent.write("later.txt", "one")
    report = agent.run_rewind(first_turn)
    assert (report.deleted_paths, get_skip_messages(report)) == (
        ["later.txt", "one.txt"],
        {"ambiguous.txt": CONCURRENT_MESSAGE},
    )
    assert other_agent.run_rewind().deleted_paths == ["two.txt"]


def test_attribution_two_expired_turns_stays_ambiguous(repo, agent, monkeypatch):
    monkeypatch.setattr(attribution, "_INTERVAL_EXPIRY_SECONDS", 0)
    for plain_agent in (agent, Agent(repo, "two")):
        plain_agent.begin_turn(reporter=Reporter.PLAIN)
    repo.write("ambiguous.txt", "either")
    assert get_skip_messages(agent.run_rewind()) == {"ambiguous.txt": CONCURRENT_MESSAGE}


def test_rewind_overlapping_plain_turns_reverts_only_unambiguous_changes(repo, agent):
    with agent.record_turn():
        repo.write("alone.txt", "one")
        with Agent(repo, "two").record_turn():
            repo.write("ambiguous.txt", "either")
    report = agent.run_rewind()
    assert (report.deleted_paths, get_skip_messages(report)) == (
        ["alone.txt"],
        {"ambiguous.txt": CONCURRENT_MESSAGE},
    )


@pytest.mark.parametrize("inner_session", ["editor", "agent"])
def test_begin_turn_reported_by_proxy_and_agent_creates_one_turn(repo, inner_session):
    proxy, inner_agent = Agent(repo, "editor"), Agent(repo, inner_session)
    for prompt, forwarded_prompt in (
        ("fix it", "A note.\n\nfix it"),
        ("/review", "Review the code"),
    ):
        assert proxy.begin_turn(prompt, Reporter.PROXY) == inner_agent.begin_turn(forwarded_prompt)
        inner_agent.write("a.txt", prompt)
        repo.write("person.txt", prompt)
        inner_agent.end_turn()
        assert proxy.end_turn() is None
    assert [turn.prompt for turn in list_turns(proxy.workspace)] == ["fix it", "/review"]
    assert proxy.run_rewind(1).deleted_paths == ["a.txt"]


def test_begin_turn_with_unrelated_message_does_not_join_proxy_turn(repo):
    assert Agent(repo, "editor").begin_turn("say yes to it", Reporter.PROXY) != Agent(
        repo
    ).begin_turn("yes", Reporter.AGENT)


def test_write_call_outside_workspace_or_in_git_directory_is_not_recorded(repo, agent):
    agent.begin_turn()
    for path in ("../outside.txt", ".git/description"):
        agent.write(path, "agent")
    assert agent.run_rewind().operations == []


def test_write_call_imports_no_slow_module(repo, agent):
    agent.begin_turn()
    script = (
        "import sys; from stet.turns import tool_calls; from stet.workspace import Workspace;"
        "workspace = Workspace(sys.argv[1]);"
        "tool_calls.begin_write_call(workspace, 'one', 'call', {'a': b''});"
        "tool_calls.end_write_call(workspace, 'one', 'call');"
        "print(*sys.modules)"
    )
    module_names = subprocess.check_output(
        [sys.executable, "-c", script, repo.root], text=True
    ).split()
    assert not {"subprocess", "dataclasses", "typing", "stet.filetree.listing"} & set(module_names)
