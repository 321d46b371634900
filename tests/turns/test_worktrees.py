"""Turns that enter other worktrees, and checkouts that git makes."""

import pytest

from tests.samples import ORIGINAL
from tests.turns.hooked_agent import HookedAgent, run_cli, run_json, run_shell

WORKTREES = [".worktrees/feat", ".claude/worktrees/feat", "../feat"]


def list_turns(project, cwd="."):
    turns = run_json(project, "turn", "list", cwd=cwd)["turns"]
    return [(turn["prompt"], bool(turn["ended"])) for turn in turns]


@pytest.mark.parametrize(
    ("worktree", "is_rewound_inside"), list(zip(WORKTREES, [False, True, False], strict=True))
)
def test_turn_that_enters_worktree_rewinds_from_either_directory(
    project, claude, worktree, is_rewound_inside
):
    claude.send_prompt("work")
    claude.save_file("main.txt", "agent")
    claude.run_command(f"git worktree add -q {worktree} -b feat")
    claude.enter_directory(worktree)
    claude.run_command("echo 'A = 1' >> app.py")
    claude.save_file(f"{worktree}/new.txt", "agent")
    claude.send_stop()
    assert list_turns(project) == list_turns(project, worktree) == [("work", True)]
    cwd = worktree if is_rewound_inside else "."
    assert run_cli(project, "rewind", cwd=cwd).exit_code == 0
    assert project.run_git("-C", worktree, "status", "--porcelain") == ""
    assert not (project.root / "main.txt").exists()
    notice = claude.send_prompt("next").model_message
    assert "main.txt" in notice and "new.txt" in notice
    assert (
        run_cli(project, "rewind", "--undo", cwd="." if is_rewound_inside else worktree).exit_code
        == 0
    )
    assert (project.read("main.txt"), project.read(f"{worktree}/new.txt")) == ("agent", "agent")


@pytest.mark.parametrize("worktree", WORKTREES[::2])
def test_worktree_used_from_main_directory_is_guarded_and_rewound(project, claude, worktree):
    project.run_git("worktree", "add", "-q", worktree)
    claude.send_prompt()
    claude.save_file(f"{worktree}/new.txt", "agent")
    response = claude.run_command(f"cd {worktree} && sed -i '3,$d' app.py")
    assert "feat/app.py" in response.model_message
    claude.send_stop()
    run_cli(project, "rewind")
    assert project.run_git("-C", worktree, "status", "--porcelain") == ""


def test_later_turn_inside_worktree_is_reverted_first(project, claude):
    claude.run_turn("git worktree add -q ../feat; echo 1 > first.txt")
    claude.enter_directory("../feat")
    claude.run_turn("echo 2 > second.txt")
    deleted_paths = [run_json(project, "rewind")["deleted"] for _ in range(2)]
    assert deleted_paths == [[str(project.root.with_name("feat") / "second.txt")], ["first.txt"]]


@pytest.mark.parametrize("worktree", WORKTREES[1:])
def test_rewind_and_undo_leave_other_session_in_worktree(project, claude, worktree):
    project.run_git("worktree", "add", "-q", worktree)
    other_agent = HookedAgent(project, "two")
    other_agent.enter_directory(worktree)
    claude.send_prompt()
    event = claude.begin_call(claude.build_shell("make"))
    other_agent.run_turn("echo 1 > kept.txt")
    other_agent.run_turn("echo 1 > rewound.txt")
    run_cli(project, "rewind", cwd=worktree)
    project.write("own.txt", "agent")
    claude.end_call(event)
    assert run_cli(project, "rewind", "--undo").exit_code == 2
    assert [run_json(project, "rewind")["deleted"] for _ in range(2)] == [["own.txt"], []]
    assert project.read(f"{worktree}/kept.txt") == "1\n"


def test_removed_worktree_is_restored_from_its_store(project, claude):
    project.run_git("worktree", "add", "-q", ".worktrees/feat")
    project.write(".worktrees/feat/new.py", "only copy")
    claude.run_turn("git worktree remove --force .worktrees/feat")
    assert run_cli(project, "restore", ".worktrees/feat/new.py").exit_code == 0
    assert project.read(".worktrees/feat/new.py") == "only copy"


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("git sparse-checkout set other", "git sparse-checkout add library"),
        ("git sparse-checkout set other", "git sparse-checkout disable"),
        ("true", "git sparse-checkout set other"),
        ("true", "git clone -q . library/clone"),
        (
            "git clone -q . ../origin; "
            " git -c protocol.file.allow=always submodule add ../origin sub;"
            " git commit -qm sub; git submodule deinit -f sub",
            "git -c protocol.file.allow=always submodule update --init",
        ),
    ],
)
def test_rewind_keeps_checkout_that_git_made(project, claude, setup, command):
    project.write("library/util.py", ORIGINAL)
    project.commit_all()
    run_shell(project, setup)
    claude.run_turn(f"{command}; echo 1 > own.txt")
    report = run_json(project, "rewind")
    assert (report["restored"], report["deleted"]) == ([], ["own.txt"])


@pytest.mark.parametrize(
    "commands",
    [
        ["git reset -q --hard", "git switch -q main", "git switch -q feat"],
        ["git checkout -qf main", "git switch -q feat"],
        ["git checkout -qf main && git switch -q feat"],
        [
            "git stash -q",
            "git switch -q main",
            "echo 1 >> app.py",
            "git commit -qam x",
            "git switch -q feat",
        ],
    ],
)
def test_rewind_after_branch_round_trip_returns_uncommitted_lines(project, claude, commands):
    run_shell(project, "git switch -qc feat; echo '# feat' >> app.py; git commit -qam feat")
    expected_text = project.read("app.py") + "USER_WORK = 1\n"
    project.write("app.py", expected_text)
    claude.run_turn(*commands)
    assert run_cli(project, "rewind").exit_code == 0
    assert project.read("app.py") == expected_text


def test_rewind_after_user_reverses_switch_returns_uncommitted_lines(project, claude):
    run_shell(project, "git switch -qc feat; echo '# feat' >> app.py; git commit -qam feat")
    project.write("app.py", "USER_WORK = 1\n")
    claude.run_turn("git reset -q --hard", "git switch -q main")
    project.run_git("switch", "-q", "feat")
    run_cli(project, "rewind")
    assert project.read("app.py") == "USER_WORK = 1\n"


@pytest.mark.parametrize("worktree", WORKTREES[::2])
def test_changes_by_command_that_creates_worktree_are_guarded_and_rewound(
    project, claude, worktree
):
    project.write(".gitattributes", "*.txt eol=crlf\n")
    project.write("lines.txt", "one\r\n")
    project.write("run.sh", "true\n").chmod(0o755)
    project.commit_all()
    claude.send_prompt()
    response = claude.run_command(
        f"sleep 0.02; git worktree add -q {worktree}; cd {worktree}; sed -i '3,$d' app.py;"
        " echo 2 >> lines.txt; git commit -qm x lines.txt; rm run.sh; mkdir new; echo 1 > new/a"
    )
    assert "feat/app.py" in response.model_message
    claude.send_stop()
    assert run_cli(project, "rewind").exit_code == 0
    assert project.run_git("-C", worktree, "diff", "main") == ""
    assert project.read(f"{worktree}/lines.txt") == "one\r\n"
    assert not (project.root / worktree / "new").exists()


@pytest.mark.parametrize(
    "command",
    [
        "git worktree move ../old ../feat",
        "git worktree add -q ../feat; mv ../notes.txt ../feat; echo 2 >> ../feat/notes.txt",
        "git worktree add -q --no-checkout ../feat",
        "git worktree add -q --detach ../feat HEAD; git -C ../feat merge -q other",
    ],
)
def test_rewind_keeps_files_of_new_worktree_that_command_did_not_write(project, claude, command):
    run_shell(
        project,
        "git switch -qc other; echo 1 >> app.py; git commit -qam x; git switch -q main;"
        " git worktree add -q ../old; echo 1 > ../old/notes.txt; echo 1 > ../notes.txt; sleep 0.02",
    )
    claude.run_turn(f"sleep 0.02; {command}")
    report = run_json(project, "rewind")
    assert (report["restored"], report["deleted"]) == ([], [])


def test_worktree_that_other_session_enters_during_command_is_not_rewound(project, claude):
    claude.send_prompt()
    event = claude.begin_call(claude.build_shell("make worktree-tests"))
    run_shell(project, "sleep 0.02; git worktree add -q ../feat")
    other_agent = HookedAgent(project, "two")
    other_agent.enter_directory("../feat")
    other_agent.run_turn("echo 1 > kept.txt")
    claude.end_call(event)
    assert run_json(project, "rewind")["deleted"] == []
