"""The turn summary as data, through `stet.turn.summary`."""

import pytest

from tests.hooks.agents import ClaudeAgent
from tests.samples import ORIGINAL


@pytest.fixture
def agent(repo, attach_project):
    """`attach_project` selects the shared server's store, before the agent writes to it."""
    repo.write("app.py", ORIGINAL)
    repo.write("clean.sh", "git clean -qfd\n")
    repo.commit_all()
    return ClaudeAgent(repo)


def test_server_returns_summary_as_data(agent, attach_project):
    agent.project.write("notes.md", "one\ntwo\n")
    agent.send_prompt()
    agent.run_command("sh clean.sh; sed -i '3,$d' app.py")
    text = agent.send_stop().user_message
    summary = attach_project(agent.project).execute_command("stet.turn.summary")
    assert (summary["turn"], summary["text"], summary["command"]) == (1, text, "stet rewind 1")
    assert [(item["name"], item["lines"]) for item in summary["discarded"]] == [("notes.md", 2)]
    assert [item["path"] for item in summary["findings"]] == ["app.py"]


def test_summary_of_old_turn_has_its_own_remaining_damage_only(agent, attach_project):
    for command in (
        "echo 'LIMIT = 1' >> app.py",
        "sed -i '3,$c # ... rest of the code unchanged ...' app.py",
        "sed -i '1i import sys' app.py",
    ):
        agent.send_prompt()
        agent.run_command(command)
        agent.send_stop()
    server = attach_project(agent.project)
    summaries = [server.execute_command("stet.turn.summary", turn=turn) for turn in (1, 2, 3)]
    assert [[item["line"] for item in summary["findings"]] for summary in summaries] == [
        [],
        [4],
        [],
    ]


def test_declined_discard_stays_out_of_summary_after_later_loss(agent, attach_project):
    agent.project.write("stet.toml", 'mode = "ask"\n')
    agent.project.write("notes.md", "user\n")
    agent.send_prompt()
    assert agent.send_before(agent.build_shell("rm notes.md")).decision == "ask"
    agent.send_stop()
    (agent.project.root / "notes.md").unlink()
    assert attach_project(agent.project).execute_command("stet.turn.summary")["text"] == ""
