"""Diagnostics for files that are not open in the editor."""

import os
import shutil
import subprocess

import pytest

from tests.lsp.samples import (
    DAMAGED,
    LONG,
    ORIGINAL,
    PLACEHOLDER_LINE,
    SHORT,
    apply_preferred_fix,
    build_function,
    build_module,
    find_action,
)
from tests.support import STET


def list_reported_files(client):
    """Return the names of the files that have had a diagnostic."""
    published = (m["params"] for m in client.received if "diagnostics" in m.get("params", ()))
    names = {params["uri"].rpartition("/")[2] for params in published if params["diagnostics"]}
    return {name for name in names if "canary" not in name}


@pytest.mark.parametrize("kind", ["repo", "plain_project"])
def test_repair_after_two_overwrites_restores_uncommitted_work(request, attach_project, kind):
    project = request.getfixturevalue(kind)
    project.write("src/a.py", ORIGINAL)
    editor = attach_project(project)
    editor.wait_for_watcher()
    project.write("src/a.py", DAMAGED + build_function("fresh") + build_function("end"))
    editor.wait_for_diagnostics("src/a.py", "placeholder")
    twice = build_module("first", ..., "last", ..., "end")
    project.write("src/a.py", twice)
    editor.wait_for_diagnostics("src/a.py", "placeholder", "placeholder")
    preview = editor.execute_command("stet.previewRepair", uri=editor.get_uri("src/a.py"))
    assert preview["repairedText"] == ORIGINAL + build_function("fresh") + build_function("end")
    (project.root / "src/a.py").unlink()
    editor.wait_for_diagnostics("src/a.py")


def test_watcher_covers_new_directories_and_skips_ignored_files(repo, attach_project):
    repo.write(".gitignore", "build/\n*.tmp.py\n")
    editor = attach_project(repo)
    editor.wait_for_watcher()
    (repo.root / "new/deep/er").mkdir(parents=True)
    os.symlink("loop", repo.root / "loop")
    os.symlink(".", repo.root / "again")
    os.mkfifo(repo.root / "pipe.py")
    for path in ("build/out.py", "x.tmp.py", "yarn.lock", "node_modules/y.py"):
        repo.write(path, DAMAGED)
    repo.write("binary.py", b"\0" + DAMAGED.encode())
    editor.wait_for_watcher()
    repo.write("new/deep/er/b.py", DAMAGED)
    editor.wait_for_diagnostics("new/deep/er/b.py", "placeholder")
    shutil.rmtree(repo.root / "new")
    (repo.root / "new/deep/er").mkdir(parents=True)
    editor.wait_for_watcher()
    repo.write("new/deep/er/c.py", DAMAGED)
    editor.wait_for_diagnostics("new/deep/er/c.py", "placeholder")
    assert list_reported_files(editor) == {"b.py", "c.py"}
    for path in ("pipe.py", "loop"):
        editor.open_document(path, DAMAGED)
        editor.wait_for_diagnostics(path, "placeholder")


@pytest.mark.usefixtures("long_delay_server")
def test_slow_write_is_analyzed_once_complete(repo, attach_project):
    repo.write("long.py", LONG)
    repo.commit_all()
    editor = attach_project(repo)
    editor.wait_for_watcher()
    for part in ("", SHORT, LONG + build_function("more")):
        repo.write("long.py", part)
        assert editor.get_diagnostic_codes("long.py") == []
    repo.write_settled("long.py", SHORT)
    editor.wait_for_diagnostics("long.py", "shrink")
    assert "def more" in apply_preferred_fix(editor, "long.py", SHORT, 0)


def test_git_operations_produce_no_diagnostics(repo, attach_project):
    def write_files(a, long):
        repo.write("a.py", a), repo.write("open.py", a), repo.write("long.py", long)

    write_files(ORIGINAL, LONG)
    repo.commit_all()
    repo.run_git("switch", "-qc", "other")
    write_files(DAMAGED, SHORT)
    repo.commit_all()
    repo.run_git("switch", "-q", "main")
    write_files(build_module("first", ..., "third"), build_module("tiny"))
    repo.run_git("stash", "-q")
    editor = attach_project(repo)
    editor.open_document("open.py")
    editor.wait_for_watcher()
    for command in ("switch other", "switch main", "stash pop", "reset --hard", "rebase other"):
        repo.run_git(*command.split())
        editor.change_document("open.py", repo.read("open.py"))
        editor.wait_for_watcher()
    assert (
        editor.get_diagnostic_codes("open.py")
        == editor.get_diagnostic_codes("long.py")
        == editor.get_diagnostic_codes("a.py")
        == []
    )
    assert list_reported_files(editor) == set()


def test_uncommitted_result_of_large_merge_becomes_baseline(repo, attach_project):
    paths = [f"{number}.py" for number in range(12)]
    for text in ("pass\n", ORIGINAL):
        repo.commit_all()
        for path in paths:
            repo.write(path, text)
    repo.run_git("stash", "-q")
    editor = attach_project(repo)
    editor.wait_for_watcher()
    repo.run_git("stash", "pop")
    editor.wait_for_watcher()
    for path in paths:
        repo.write(path, DAMAGED)
    assert {editor.wait_for_diagnostics(path, "placeholder")[0]["severity"] for path in paths} == {
        1
    }


def test_rewind_produces_no_diagnostics(repo, attach_project):
    repo.write("long.py", SHORT)
    repo.commit_all()
    editor = attach_project(repo)
    editor.execute_command("stet.turn.begin")
    repo.write("long.py", LONG)
    editor.execute_command("stet.turn.end")
    editor.get_diagnostic_codes("long.py")
    assert editor.execute_command("stet.rewind")["restored"] == ["long.py"]
    editor.wait_for_watcher()
    assert editor.execute_command("stet.previewRepair", uri=editor.get_uri("long.py")) is None


def test_findings_acceptances_and_baselines_survive_restart(repo, start_server):
    for path in ("a.py", "kept.py", "long.py", "trimmed.py"):
        repo.write(path, LONG if path == "trimmed.py" else build_module("first", "last"))
    repo.commit_all()
    repo.write("a.py", ORIGINAL), repo.write("kept.py", ORIGINAL), repo.write("long.py", LONG)
    editor = start_server(repo.root)
    editor.wait_for_watcher()
    editor.open_document("trimmed.py")
    editor.change_document("trimmed.py", "", (18, 0), (1000, 0))
    editor.save_document("trimmed.py", SHORT)
    assert editor.get_diagnostic_codes("trimmed.py") == []
    repo.write("a.py", DAMAGED), repo.write("kept.py", DAMAGED), repo.write("long.py", SHORT)
    editor.wait_for_diagnostics("a.py", "placeholder")
    editor.wait_for_diagnostics("long.py", "shrink")
    editor.run_code_action(
        find_action(editor.list_code_actions("kept.py", PLACEHOLDER_LINE), "Accept")
    )
    editor.wait_for_diagnostics("kept.py")
    editor.process.kill()

    editor = start_server(repo.root)
    editor.wait_for_diagnostics("a.py", "placeholder")
    editor.wait_for_diagnostics("long.py", "shrink")
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == ORIGINAL
    assert editor.get_diagnostic_codes("kept.py") == editor.get_diagnostic_codes("trimmed.py") == []
    assert repo.run_stet("check", "kept.py").returncode == 0


def test_unwritable_state_directory_falls_back_to_memory(repo, start_server, tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # unlike permissions, this stops root too
    monkeypatch.setenv("STET_HOME", str(tmp_path / "file/home"))
    repo.write("a.py", ORIGINAL)
    editor = start_server(repo.root)
    editor.wait_for_notice("until the server stops")
    repo.write("a.py", DAMAGED)
    editor.wait_for_diagnostics("a.py", "placeholder")
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == ORIGINAL
    with pytest.raises(Exception, match="stet's store"):
        editor.execute_command("stet.accept", uri=editor.get_uri("a.py"))


def test_watcher_without_inotify_watches_falls_back_to_polling(repo, start_server):
    # A user namespace has a limit of its own, which touches no other process.
    limited = ["unshare", "-Ur", "sh", "-c", 'echo 0 >/proc/sys/user/max_inotify_watches && "$@"']
    if not shutil.which("unshare") or subprocess.run([*limited, "sh", "true"]).returncode:
        pytest.skip("needs Linux user namespaces")
    repo.write("src/a.py", ORIGINAL)
    repo.commit_all()
    editor = start_server(repo.root, command=[*limited, "sh", STET, "serve"])
    editor.wait_for_notice("polling")
    repo.write("src/a.py", DAMAGED)
    editor.wait_for_diagnostics("src/a.py", "placeholder")


def test_damage_is_found_after_rename_or_immediate_commit(repo, attach_project):
    repo.write("a.py", ORIGINAL), repo.write("b.py", ORIGINAL + build_function("extra"))
    repo.commit_all()
    editor = attach_project(repo)
    editor.wait_for_watcher()
    repo.write("b.py", DAMAGED + build_function("extra"))
    repo.commit_all()
    editor.wait_for_diagnostics("b.py", "placeholder")
    (repo.root / "a.py").unlink()
    repo.write("moved.py", DAMAGED)
    editor.wait_for_diagnostics("moved.py", "placeholder")
    assert apply_preferred_fix(editor, "moved.py", DAMAGED) == ORIGINAL


def test_definition_moved_to_sibling_is_not_dropped(repo, attach_project):
    step = "func step(a int) int {\n\tb := a * 2\n\treturn b + 1\n}\n\n"
    repo.write("a.go", f"package p\n\n{step}func main() {{ step(1) }}\n")
    repo.commit_all()
    editor = attach_project(repo)
    editor.wait_for_watcher()
    repo.write("a.go", repo.read("a.go").replace(step, ""))
    editor.wait_for_diagnostics("a.go", "dropped-definition")
    repo.write("b.go", f"package p\n\n{step}")
    editor.wait_for_diagnostics("a.go")


def test_file_removed_from_ignore_is_analyzed(repo, attach_project):
    repo.write("stet.toml", 'ignore = ["a.py"]')
    repo.write("a.py", DAMAGED)
    editor = attach_project(repo)
    editor.wait_for_watcher()
    repo.write("stet.toml", "")
    editor.wait_for_diagnostics("a.py", "placeholder")


def test_file_overwritten_while_opening_is_reported(repo, attach_project):
    repo.write("a.py", ORIGINAL)
    repo.commit_all()
    editor = attach_project(repo)
    repo.write("a.py", DAMAGED)
    editor.open_document("a.py", ORIGINAL)
    assert "Changed on disk" in editor.wait_for_diagnostics("a.py", "placeholder")[0]["message"]


def test_fifo_as_gitignore_does_not_block(repo, attach_project):
    os.mkfifo(repo.root / ".gitignore")
    attach_project(repo).wait_for_watcher()
    refusal = repo.run_stet("check")
    assert refusal.returncode == 2 and "FIFO" in refusal.stderr
