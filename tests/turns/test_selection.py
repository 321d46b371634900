"""Which turn and which files a rewind selects, and what it reports."""

import stat

import pytest

from tests.samples import ORIGINAL
from tests.turns.agent import read_tree
from tests.turns.hooked_agent import HookedAgent, run_cli, run_json, run_shell


def test_rewind_from_inside_agent_passes_over_turns_without_changes(project, claude):
    claude.run_turn("echo 1 > good.txt")
    claude.run_turn("echo 1 > bad.txt", prompt="break it")
    claude.run_turn("echo 1 > temporary", "rm temporary")
    claude.send_prompt("undo that")
    HookedAgent(project, "two").run_turn("echo 1 > other.txt")
    event = claude.begin_call(claude.build_shell("stet rewind"))
    output = run_cli(project, "rewind").text
    assert claude.end_call(event).body == {}
    assert "deleted  bad.txt" in output and "Message: break it\nSession: one" in output
    assert {"good.txt", "other.txt"} <= read_tree(project.root).keys()


def test_rewind_does_not_pass_to_another_conversation(project, claude):
    claude.run_turn("echo 1 > kept.txt")
    HookedAgent(project, "two").run_turn("true")
    assert "stet rewind N" in run_cli(project, "rewind").text
    assert project.read("kept.txt") == "1\n"


@pytest.mark.parametrize("option", ["--merge", "--force"])
@pytest.mark.parametrize("extra_command", ["true", "echo 1 > extra.txt"])
def test_rewind_with_option_after_skip_stays_on_turn(project, claude, option, extra_command):
    run_shell(project, "git switch -qc feat; echo '# feat' >> app.py; git commit -qam feat")
    claude.run_turn("echo 1 > good.txt")
    claude.run_turn("git switch -q main", extra_command)
    assert run_cli(project, "rewind").exit_code == 1
    claude.send_prompt("try again")
    run_cli(project, "rewind", option)
    assert project.read("good.txt") == "1\n"
    assert (project.read("app.py") == ORIGINAL) == (option == "--merge")


def test_rewind_of_paths_leaves_rest_of_turn_for_later(project, claude):
    claude.run_turn("mkdir d; touch d/a d/b dd one two")
    claude.run_turn("touch later")
    report = run_json(project, "rewind", "--path", ".", "--path", "../one", cwd="d")
    assert report["deleted"] == ["d/a", "d/b", "one"]
    turn = run_json(project, "turn", "list")["turns"][0]
    reverted_paths = [file["path"] for file in turn["files"] if file.get("rewound")]
    assert (turn["rewound"], reverted_paths) == (False, report["deleted"])
    assert [run_json(project, "rewind")["deleted"] for _ in range(2)] == [["later"], ["dd", "two"]]


def test_force_reverts_skipped_files_and_undo_returns_them(project, claude):
    claude.run_turn("echo 1 >> app.py; echo 1 > new.txt")
    claude.send_prompt()
    claude.begin_call(claude.build_shell("make"))
    run_shell(project, "echo 2 >> app.py; echo 2 >> new.txt; echo 2 > interrupted.txt")
    new_tree = read_tree(project.root)
    assert "--force" in run_cli(project, "rewind", "1").text
    assert read_tree(project.root) == new_tree
    assert run_cli(project, "rewind", "1", "--force").exit_code == 0
    assert project.run_git("status", "--porcelain") == ""
    run_cli(project, "rewind", "--undo")
    assert read_tree(project.root) == new_tree


@pytest.mark.parametrize(
    "commands",
    [
        ["mv '../my report.txt' report.txt && sed -i s/only/sole/ report.txt"],
        ["cd .. && mv ./my* project/report.txt && sed -i s/only/sole/ project/report.txt"],
        ["cp ../my*.txt report.txt", "rm ../my*.txt"],
    ],
)
def test_rewind_keeps_only_copy_of_moved_in_file(project, claude, commands):
    project.write("../my report.txt", "only copy")
    claude.run_turn(*commands)
    assert "only copy of" in run_cli(project, "rewind", "--force").text
    assert project.read("report.txt").endswith("copy")


def test_rewind_keeps_only_copy_of_file_moved_from_unsaved_directory(project, claude):
    project.write("node_modules/notes.txt", "only copy")
    claude.run_turn("mv node_modules/notes.txt . && sed -i s/only/sole/ notes.txt")
    assert "only copy of" in run_cli(project, "rewind").text
    assert project.read("notes.txt") == "sole copy"


def test_rewind_with_empty_path_changes_nothing(project, claude):
    claude.run_turn("echo 1 > new.txt")
    assert run_cli(project, "rewind", "--path", "").exit_code == 2
    assert project.read("new.txt") == "1\n"


def test_rewind_deletes_copy_of_outside_file_that_still_exists(project, claude):
    project.write("../template.txt", "template")
    claude.run_turn("cp ../template.txt copy.txt", "echo 1 > ../draft", "mv ../draft new.txt")
    assert run_json(project, "rewind")["deleted"] == ["copy.txt", "new.txt"]


@pytest.mark.parametrize("command", ["rm -r keys", "chmod -R 777 keys"])
def test_rewind_restores_directory_modes(project, claude, command):
    run_shell(project, "mkdir -m 700 keys; mkdir -m 750 keys/old; echo 1 > keys/old/a")
    claude.run_turn(command)
    assert run_cli(project, "rewind").exit_code == 0
    modes = [stat.S_IMODE((project.root / path).stat().st_mode) for path in ("keys", "keys/old")]
    assert modes == [0o700, 0o750]


def test_rewind_names_only_reverted_changes_that_stay_staged(project, claude):
    project.write("deleted.txt", "1")
    project.commit_all()
    run_shell(project, "echo user > user.txt; git add user.txt")
    claude.run_turn(
        "echo 1 | tee -a app.py new.txt user.txt; git add app.py new.txt; git rm deleted.txt"
    )
    assert run_json(project, "rewind", "--dry-run")["staged"] == [
        "app.py",
        "deleted.txt",
        "new.txt",
    ]
    assert "still staged" in run_cli(project, "rewind").text


def test_model_is_told_once_of_rewind_and_undo_of_its_own_turn(project, claude):
    claude.run_turn("echo 1 > bad.txt")
    run_cli(project, "rewind")
    assert HookedAgent(project, "two").send_prompt().body == {}
    assert '"bad.txt" (deleted)' in claude.send_prompt("one").model_message
    assert claude.send_prompt("two").body == {}
    run_cli(project, "rewind", "--undo")
    assert "undid a rewind" in claude.send_prompt("three").model_message


def test_rewind_keeps_moved_file_whose_old_path_is_not_restored(project, claude):
    project.write("notes.txt", "only copy\n")
    claude.run_turn("mv notes.txt moved.txt", "echo 1 >> moved.txt")
    assert "only copy of notes.txt" in run_cli(project, "rewind", "--path", "moved.txt").text
    project.write("notes.txt", "another file\n")
    assert run_json(project, "rewind")["deleted"] == []
    assert run_json(project, "rewind", "--force")["deleted"] == ["moved.txt"]
    assert project.read("notes.txt") == "only copy\n"
