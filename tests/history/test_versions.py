"""Listing and restoring versions through the command line."""

import os
import shlex
import stat
import subprocess
import sys

import pytest

from stet.check.baseline import list_saved_versions, save_baseline
from stet.history.recording import find_unsavable_paths, save_contents, save_files
from stet.workspace import Workspace
from tests.samples import ORIGINAL
from tests.turns.agent import read_tree
from tests.turns.hooked_agent import map_version_ids, run_cli, run_json, run_shell


def test_history_lists_versions_newest_first_with_source_and_turn(project, claude):
    claude.send_prompt()
    claude.save_file("app.py", "A = 1\n" + ORIGINAL)
    project.write("app.py", "USER = 1\n" + ORIGINAL)
    claude.perform_call(claude.build_shell("make"), lambda: project.write("app.py", ORIGINAL))
    versions = run_json(project, "history", "app.py")["versions"]
    assert [(item["source"], item["turn"], item["size"] - len(ORIGINAL)) for item in versions] == [
        ("command", 1, 0),
        ("snapshot", None, 9),
        ("tool", 1, 6),
        ("snapshot", None, 0),
    ]
    assert versions[0].keys() == {"id", "time", "source", "turn", "size"}
    assert len({version["id"] for version in versions}) == 4
    assert versions[1]["id"] in run_cli(project, "history", "app.py").text
    assert (
        "\n-USER = 1\n" in run_cli(project, "history", "app.py", "--diff", versions[1]["id"]).text
    )


@pytest.mark.parametrize(
    "content", [b"", b"\xef\xbb\xbfa\r\nb", "é".encode("utf-16"), bytes(range(256))]
)
def test_restore_version_writes_exact_bytes_and_undo_reverts(project, claude, content):
    project.write("sub/data", content).chmod(0o640)
    claude.run_turn("echo replaced > sub/data")
    version_id = map_version_ids(project, "sub/data")[content]
    assert run_cli(project, "restore", "data", "--version", version_id, cwd="sub").exit_code == 0
    assert read_tree(project.root)["sub/data"] == (stat.S_IFREG | 0o640, content)
    assert run_cli(project, "restore", "--undo").exit_code == 0
    assert project.read("sub/data") == "replaced\n"


def test_restore_version_saves_unobserved_content_and_diff_writes_nothing(project, claude):
    claude.run_turn("true")
    project.write("app.py", "unobserved\n")
    arguments = (
        "restore",
        "app.py",
        "--version",
        map_version_ids(project, "app.py")[ORIGINAL.encode()],
    )
    assert "\n-unobserved\n" in run_cli(project, *arguments, "--diff").text
    assert project.read("app.py") == "unobserved\n"
    run_cli(project, *arguments)
    assert list(map_version_ids(project, "app.py")) == [ORIGINAL.encode(), b"unobserved\n"]


def test_restore_version_over_symlink_keeps_its_target(project, claude):
    project.write("target", "target")
    claude.run_turn("ln -sf target app.py")
    version_id = map_version_ids(project, "app.py")[ORIGINAL.encode()]
    run_cli(project, "restore", "app.py", "--version", version_id)
    assert (project.read("app.py"), project.read("target")) == (ORIGINAL, "target")
    run_cli(project, "restore", "--undo")
    assert os.readlink(project.root / "app.py") == "target"


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_restore_deleted_directory_returns_last_files_and_modes(project, claude, is_interrupted):
    run_shell(
        project, "mkdir -m 700 d; mkdir d/e; echo 1 > d/old; echo 2 > d/e/run; ln -s e d/link"
    )
    (project.root / "d/e/run").chmod(0o755)
    claude.run_turn("rm d/old")
    expected_tree = read_tree(project.root)
    with Workspace(str(project.root)).database.open_transaction(write=True) as transaction:
        transaction.connection.execute("UPDATE change SET seen_at = seen_at - 60")
    claude.send_prompt()
    event = claude.begin_call(claude.build_shell("make clean"))
    run_shell(project, "rm -r d")
    if not is_interrupted:
        claude.end_call(event)
    assert run_cli(project, "restore", "d/").exit_code == 0
    assert read_tree(project.root) == expected_tree
    assert stat.S_IMODE((project.root / "d").stat().st_mode) == 0o700
    run_cli(project, "restore", "--undo")
    assert not (project.root / "d/e/run").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "history unknown",
        "history .",
        "history app.py --show 1",
        "history app.py --diff ''",
        "restore unknown",
        "restore app.py --version 99999999999999999999",
        "restore --version 1",
        "restore --undo --version 1",
        "rewind --path unknown",
        "rewind 1 --path .gitignore",
        "rewind --undo --force",
    ],
)
def test_unknown_path_or_id_is_an_error_and_changes_nothing(project, claude, arguments):
    claude.run_turn("echo 1 >> app.py")
    old_tree = read_tree(project.root)
    result = run_cli(project, *shlex.split(arguments))
    assert (result.exit_code, result.stderr[:6]) == (2, "stet: ")
    assert read_tree(project.root) == old_tree


def test_history_without_path_lists_losses_with_working_commands(project, claude):
    for path in ("drafts/a", "drafts/b", "-it's\nodd", "moved"):
        project.write(path, f"only copy of {path}\n")
    project.write("app.py", ORIGINAL + "USER_WORK = 1\n")
    expected_tree = read_tree(project.root)
    claude.run_turn("rm -r drafts ./-it*; git checkout -- app.py; mv moved kept")
    losses = run_json(project, "history")["losses"]
    assert {(loss["path"], loss["kind"]) for loss in losses} == {
        ("drafts", "deleted"),
        ("-it's\nodd", "deleted"),
        ("app.py", "discarded"),
    }
    assert all(loss["command"] in run_cli(project, "history").text for loss in losses)
    run_shell(project, ";".join([*(loss["command"] for loss in losses), "mv kept moved"]))
    assert read_tree(project.root) == expected_tree
    assert run_json(project, "history") == {"losses": []}


def test_history_lists_text_discarded_by_switch_but_not_committed_text(project, claude):
    run_shell(project, "git switch -qc feat; echo 1 > new; echo FEAT >> app.py; git add .")
    project.commit_all()
    claude.run_turn("git switch -q main", "git switch -q feat")
    claude.run_turn("git switch -q main")
    assert run_json(project, "history") == {"losses": []}
    project.write("app.py", ORIGINAL + "USER_WORK = 1\n")
    claude.run_turn("git checkout -qf feat")
    (loss,) = run_json(project, "history")["losses"]
    assert run_cli(project, "history", "app.py", "--show", loss["version"]).text.endswith(
        "WORK = 1\n"
    )


def test_history_lists_no_revision_of_agent_line(project, claude):
    claude.run_turn("echo 'LIMIT = 1' >> app.py", "sed -i 's/LIMIT = 1/LIMIT = 2/' app.py")
    assert run_json(project, "history") == {"losses": []}


@pytest.mark.parametrize(
    "commands",
    [
        ["sed -i 's/=/ = /' draft.py"],
        ["echo 'LIMIT = 1' >> app.py", "sed -i 's/T = 1/T = 2/' app.py", "git commit -qam limit"],
        ["seq 30 > new", "sed -i '1,9s/$/x/' new", "git add new; git commit -qm numbers"],
        ["sed -i 2d app.py", "sed -i 2,4d app.py", "git commit -qam shorten"],
    ],
)
def test_history_lists_no_formatting_and_no_edit_before_commit(project, claude, commands):
    project.write("draft.py", "a=1\nb=2\n")
    claude.run_turn(*commands)
    assert run_json(project, "history") == {"losses": []}


@pytest.mark.parametrize("command", ["git add .", "git stash -q; git stash pop -q"])
def test_history_lists_text_that_git_has_only_as_unreachable_blob(project, claude, command):
    project.write("app.py", ORIGINAL + "USER_WORK = 1\n")
    claude.run_turn(command, "git reset -q --hard")
    (loss,) = run_json(project, "history")["losses"]
    assert (loss["path"], loss["kind"]) == ("app.py", "discarded")


@pytest.mark.parametrize("source", ["tool", "command"])
def test_version_that_language_server_saw_first_belongs_to_call(project, claude, source):
    text = ORIGINAL + "A = 1\n"

    def write_file_and_save_baseline():
        project.write("app.py", text)
        with Workspace(str(project.root)) as workspace:
            save_baseline(workspace, "app.py", text)

    claude.send_prompt()
    call = claude.build_write("app.py", text) if source == "tool" else claude.build_shell("make")
    claude.perform_call(call, write_file_and_save_baseline)
    newest, _ = run_json(project, "history", "app.py")["versions"]
    assert (newest["source"], newest["turn"]) == (source, 1)


def test_saved_stash_content_is_restorable_but_no_baseline(project, claude):
    claude.run_turn("true")
    with Workspace(str(project.root)) as workspace:
        save_contents(workspace, {str(project.root / "app.py"): b"stashed\n"})
        assert [version.text for version in list_saved_versions(workspace, "app.py")] == [ORIGINAL]
    assert b"stashed\n" in map_version_ids(project, "app.py")


def test_files_outside_workspace_are_saved_and_restored(project, claude):
    thesis = project.write("../thesis/draft.md", "only copy").parent
    project.write("../profile", "mine")
    os.truncate(huge_file := project.write("../huge", "").resolve(), 33 << 20)
    paths = [str(thesis), str(huge_file)]
    with Workspace(str(project.root)) as workspace:
        expected_reasons = {str(huge_file): "larger than 32 MB"}
        assert save_files(workspace, paths) == find_unsavable_paths(paths) == expected_reasons
    claude.save_file("../profile", "overwritten")
    run_shell(project, "rm -r ../thesis")
    assert run_cli(project, "restore", "../thesis").exit_code == 0
    assert project.read("../thesis/draft.md") == "only copy"
    assert list(map_version_ids(project, "../profile")) == [b"overwritten", b"mine"]


@pytest.mark.skipif(os.name == "nt", reason="the temporary file is beside the target")
@pytest.mark.parametrize("function_name", ["fsync", "replace"])
def test_restore_killed_leaves_no_temporary_file(project, claude, function_name):
    claude.run_turn("echo 1 > app.py")
    arguments = ["app.py", "--version", map_version_ids(project, "app.py")[ORIGINAL.encode()]]
    old_tree = read_tree(project.root)
    script = (
        f"import os, sys; os.{function_name} = lambda *_: os.kill(os.getpid(), 9)\n"
        "from stet.cli.restore import run_command; run_command(sys.argv[1:])"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, *arguments], cwd=project.root).returncode
        == -9
    )
    assert read_tree(project.root) == old_tree
    assert run_cli(project, "restore", *arguments).exit_code == 0
    assert project.read("app.py") == ORIGINAL


def test_history_of_path_imports_no_slow_module(project, claude):
    claude.run_turn("true")
    script = (
        "import sys; from stet.cli.history import run_command\n"
        "run_command(['app.py']); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=project.root, text=True)
    assert not {"subprocess", "dataclasses", "typing", "shutil", "stet.turns"} & set(output.split())
