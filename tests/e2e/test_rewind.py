"""Rewinding after Esc and a worktree in real Claude Code, and a background command in Codex."""

import json
import os
import re

import pytest

from tests.e2e.agents import Claude, Codex
from tests.e2e.scripted_model import build_tool_call
from tests.e2e.terminals import ClaudeTerminal
from tests.samples import ORIGINAL
from tests.support import wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the scripted commands need bash")


@pytest.fixture
def start_agent(repo, tmp_path, request):
    def start(agent_class):
        (home := tmp_path / "home").mkdir()
        repo.write("app.py", ORIGINAL)
        repo.commit_all()
        model = agent_class.model_class().__enter__()
        request.addfinalizer(model.__exit__)
        agent = agent_class(model, home, repo)
        agent.install_stet()
        return agent

    return start


def list_turns(agent):
    return json.loads(agent.run_stet("turn", "list", "--json").stdout)["turns"]


def test_claude_interrupted_command_and_worktree_are_recovered(start_agent, repo, request):
    agent = start_agent(Claude)
    repo.write("notes.md", "only copy\n")
    repo.write("../clean.sh", "rm notes.md; sleep 200\n")
    terminal = ClaudeTerminal(agent)
    request.addfinalizer(terminal.close)
    terminal.wait_for_text("accept edits")

    agent.model.add_steps(
        agent.build_write("new.py", "A = 1\n"), agent.build_shell("sh ../clean.sh")
    )
    terminal.send_prompt("tidy the project")
    wait_until(lambda: not (repo.root / "notes.md").exists())
    terminal.interrupt_turn()
    assert "restore notes.md" in agent.run_stet("history").stdout
    assert agent.run_stet("rewind").returncode == 0
    assert (repo.read("notes.md"), (repo.root / "new.py").exists()) == ("only copy\n", False)

    worktree = ".claude/worktrees/feat"
    agent.model.add_steps(
        build_tool_call("EnterWorktree", name="feat"),
        agent.build_write(f"{worktree}/feature.py", "FEATURE = 1\n"),
        agent.build_shell("echo 'A = 1' >> app.py"),
        "the feature is ready",
    )
    terminal.send_prompt("add the feature")
    terminal.wait_for_text("the feature is ready")
    assert "rewound your changes" in agent.model.get_received_text()
    wait_until(lambda: all(turn["ended"] for turn in list_turns(agent)))
    report = json.loads(agent.run_stet("rewind", "--json").stdout)
    assert (report["restored"], report["deleted"]) == (
        [f"{worktree}/app.py"],
        [f"{worktree}/feature.py"],
    )
    assert repo.run_git("-C", worktree, "status", "--porcelain") == ""


def test_codex_late_result_of_background_command_claims_no_user_edit(start_agent, repo):
    """`codex exec` has one prompt, so `stet turn end` closes the turn before the result arrives."""
    agent = start_agent(Codex)

    def end_turn_and_edit_as_user():
        (turn,) = list_turns(agent)
        agent.run_stet("turn", "end", "--session", turn["session"])
        repo.write("user.py", "USER = 1\n")
        repo.write("app.py", "USER = 1\n" + ORIGINAL)
        process_id = re.search(r"session ID (\d+)", agent.model.get_received_text())[1]
        return build_tool_call(
            "write_stdin", session_id=int(process_id), chars="\n", yield_time_ms=30_000
        )

    agent.run_conversation(
        "start the server",
        agent.build_write("server.py", "PORT = 1\n"),
        build_tool_call(
            "exec_command", cmd="sh -c 'read line'; make -v", tty=True, yield_time_ms=300
        ),
        end_turn_and_edit_as_user,
    )
    assert "Process exited" in agent.model.get_received_text()
    report = json.loads(agent.run_stet("rewind", "1", "--json").stdout)
    assert report == {"restored": [], "deleted": ["server.py"], "skipped": []}
