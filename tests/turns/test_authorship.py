"""Whose work a revised line or a concurrently created file is, as the command check reports it."""

import pytest

from tests.samples import ORIGINAL
from tests.support import Project, wait_for_clock_tick
from tests.turns.hooked_agent import HookedAgent, run_shell

_SPLIT_CALL = r"sed -i 's/connect(host,port)/connect(\n    host,\n    port,\n)/' app.py"


def get_decision(claude, command):
    return claude.send_before(claude.build_shell(command)).decision


@pytest.mark.parametrize(
    ("user_line", "own_commands", "command"),
    [
        ("NAME='mine'", ["""sed -i "s/='mine'/ = \\"mine\\"/" app.py"""], "git checkout app.py"),
        ("connect(host,port)", [_SPLIT_CALL], "git reset --hard"),
        ("LIMIT = 30", ["sed -i s/=.30/=60/ app.py", "sed -i s/=60/=90/ app.py"], "git restore ."),
        ("# 制限、確認 済み", ["sed -i 's/^# 制限/#: 制限/' app.py"], "git checkout ."),
        ("connect(host,port)", [_SPLIT_CALL, "git stash", "git stash pop"], "git checkout ."),
        ("connect(host,port)", [_SPLIT_CALL, "git stash"], "git stash drop"),
    ],
)
def test_revised_user_line_stays_protected(project, claude, user_line, own_commands, command):
    project.write("app.py", f"{ORIGINAL}{user_line}\n")
    claude.run_turn(*own_commands)
    claude.send_prompt()
    assert get_decision(claude, command) == "deny"


def test_reformatted_and_moved_user_file_stays_protected(project, claude):
    project.write("draft.py", "a=1\nb=2\n")
    claude.run_turn("sed -i 's/=/ = /' draft.py", "mv draft.py other.py")
    claude.send_prompt()
    assert get_decision(claude, "rm other.py") == "deny"


@pytest.mark.parametrize(
    "own_commands",
    [
        ["git commit -qam user", "sed -i s/=.30/=60/ app.py"],
        ["sed -i s/=.30/=60/ app.py", "git commit -qam both", "sed -i s/=60/=90/ app.py"],
        [
            *("sed -i s/=.30/=60/ app.py", "sed -i s/=60/=90/ app.py", "git commit -qam both"),
            "sed -i s/=90/=60/ app.py",
        ],
        ["sed -i 's/LIMIT = 30/print(unrelated, words)/' app.py"],
    ],
)
def test_own_line_is_unprotected_if_user_line_is_committed_or_replaced(
    project, claude, own_commands
):
    run_shell(project, "echo 'LIMIT = 30' >> app.py")
    claude.run_turn(*own_commands)
    claude.send_prompt()
    assert get_decision(claude, "git checkout app.py") != "deny"


@pytest.mark.parametrize("path", ["../linked", "worktrees/linked"])
def test_file_that_other_agent_creates_during_own_call_stays_protected(project, claude, path):
    project.run_git("worktree", "add", "-q", path)
    other_agent = HookedAgent(Project((project.root / path).resolve()), "other")
    claude.send_prompt()
    event = claude.begin_call(claude.build_shell("make"))
    wait_for_clock_tick()
    other_agent.run_turn("echo unfinished > draft.md")
    claude.end_call(event)
    assert get_decision(claude, f"git worktree remove --force {path}") == "deny"
