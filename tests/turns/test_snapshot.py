"""What a snapshot includes, tested by what a rewind restores."""

import json
import os
import shutil
import subprocess
import time

import pytest

from stet.filetree.errors import TreeTooLargeError
from stet.storage.turns import Reporter
from stet.turns import file_versions, snapshot
from stet.turns.history import list_turns
from tests.support import Project, find_program
from tests.turns.agent import Agent, get_skip_messages, read_tree

GIT_MESSAGE = "git changed it, by switching branch or pulling"


def wait_until_files_are_old():
    """Wait until the files' timestamps are a full clock tick in the past."""
    time.sleep(0.07)


@pytest.mark.parametrize("with_git", [True, False])
def test_rewind_restores_bytes_modes_symlinks_and_unusual_names(plain_project, with_git):
    if with_git:
        plain_project.run_git("init", "-q")
        plain_project.run_git("config", "core.autocrlf", "true")
        plain_project.write(".gitattributes", "* text eol=lf ident\n")
    names = ["crlf", "-dash", "new\nline", os.fsdecode(b"caf\xe9"), "d/[a]*/:b", "swap", "dir/f"]
    for name in names:
        plain_project.write(name, b"\xef\xbb\xbf$Id$\r\n\0\xff" + os.fsencode(name))
    plain_project.write("run.sh", "x").chmod(0o755)
    plain_project.write("key", "x").chmod(0o600)
    (plain_project.root / "link").symlink_to("nowhere")
    (plain_project.root / "empty").mkdir()
    old_tree = read_tree(plain_project.root)
    wait_until_files_are_old()
    agent = Agent(plain_project)
    with agent.record_turn():
        for name in names[:4]:
            plain_project.write(name, "changed")
        (plain_project.root / "d").rename(plain_project.root / "moved")
        (plain_project.root / "run.sh").chmod(0o644)
        for name in ("key", "link", "swap"):
            (plain_project.root / name).unlink()
        shutil.rmtree(plain_project.root / "dir")
        for name in ("link", "swap/inner/file", "dir", "empty/file"):
            plain_project.write(name, "new")
        (plain_project.root / "key").symlink_to("crlf")
    new_tree = read_tree(plain_project.root)
    assert not agent.run_rewind().skipped_files
    assert read_tree(plain_project.root) == old_tree
    assert (plain_project.root / "empty").is_dir() and not (plain_project.root / "moved").exists()
    assert not agent.run_rewind(undo=True).skipped_files
    assert read_tree(plain_project.root) == new_tree


def test_snapshot_covers_worktrees_and_nested_repositories_without_git_writes(repo):
    repo.write("a.txt", "a")
    repo.commit_all()
    repo.run_git("worktree", "add", "-q", "../linked")
    linked = Project(repo.root.with_name("linked"))
    nested = Project(linked.root / "vendor/lib")
    nested.write("b.txt", "b")
    nested.run_git("init", "-q")
    nested.commit_all()
    git_directory_trees = [read_tree(project.root / ".git") for project in (repo, nested)]
    agent = Agent(linked)
    with agent.record_turn():
        linked.write("a.txt", "x")
        nested.write("b.txt", "x")
    assert agent.run_rewind().restored_paths == ["a.txt", "vendor/lib/b.txt"]
    assert [read_tree(project.root / ".git") for project in (repo, nested)] == git_directory_trees


@pytest.mark.skipif(os.name == "nt" or os.getuid(), reason="only root can change a file's owner")
def test_rewind_as_root_keeps_file_owner(repo, agent):
    file = repo.write("a", "old")
    os.chown(file, 1234, 1234)
    with agent.record_turn():
        repo.write("a", "new")
    assert (agent.run_rewind().restored_paths, file.stat().st_uid) == (["a"], 1234)


def test_snapshot_detects_rewrite_within_one_clock_tick(repo, agent, monkeypatch):
    for module in (file_versions, snapshot):
        monkeypatch.setattr(module, "compute_stat_signature", lambda status: status.st_size)
    monkeypatch.setattr(file_versions.time, "time_ns", lambda: file.stat().st_mtime_ns)
    file = repo.write("a.txt", "one")
    with agent.record_turn():
        repo.write("a.txt", "two")
    assert agent.run_rewind().restored_paths == ["a.txt"]


def test_snapshot_detects_rewrite_with_same_size_and_mtime(repo, agent):
    status = repo.write("a.txt", "one").stat()
    wait_until_files_are_old()
    with agent.record_turn():
        os.utime(repo.write("a.txt", "two"), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert agent.run_rewind().restored_paths == ["a.txt"]


def test_rewind_restores_ignored_file_and_keeps_created_ones(repo, agent):
    repo.write(".gitignore", "*.env\nbuild/\n")
    repo.write("a.env", "secret")
    with agent.record_turn():
        agent.write("a.env", "gone")
        agent.write("new/b.env", "new")
        repo.write("build/out", "built")
    report = agent.run_rewind()
    assert report.to_json() == {
        "restored": ["a.env"],
        "deleted": [],
        "skipped": [],
        "kept": ["new/b.env"],
    }
    assert (repo.read("a.env"), repo.read("build/out")) == ("secret", "built")
    assert repo.read("new/b.env") == "new"


@pytest.mark.parametrize("ignore_file", [".gitignore", ".git/info/exclude"])
def test_rewind_keeps_file_that_is_no_longer_ignored(repo, agent, ignore_file):
    repo.write(ignore_file, "*.env\n")
    repo.write("a.env", "secret")
    wait_until_files_are_old()
    with agent.record_turn():
        repo.write(ignore_file, "")
    assert agent.run_rewind().deleted_paths == []
    assert repo.read("a.env") == "secret"


def test_rewind_restores_edited_file_that_is_no_longer_ignored(repo, agent):
    repo.write(".gitignore", "*.env\n")
    repo.write("a.env", "secret")
    with agent.record_turn():
        (repo.root / ".gitignore").unlink()
        repo.write("a.env", "secret, and more")
    assert agent.run_rewind().restored_paths == [".gitignore", "a.env"]
    assert repo.read("a.env") == "secret"


@pytest.mark.parametrize(
    ("script", "kept_path"),
    [
        ("mv build/a a.txt", "a.txt"),
        ("mv build/a a.txt; echo more >> a.txt", "a.txt"),
        ("mv ../outside a.txt; rm known", "a.txt"),
        ("cat build/a build/a > draft; mv draft build/a; git add --force build/a", "build/a"),
        (": > .git/info/exclude; echo more >> build/a", "build/a"),
    ],
)
def test_rewind_keeps_preexisting_file_that_no_snapshot_included(repo, agent, script, kept_path):
    for path, text in {
        ".git/info/exclude": "build",
        "build/a": "mine",
        "../outside": "mine",
    }.items():
        repo.write(path, text)
    repo.write("known", "known")
    wait_until_files_are_old()
    with agent.record_turn():
        subprocess.run([find_program("sh"), "-c", script], cwd=repo.root, check=True)
    assert list(agent.run_rewind().skipped_files) == [kept_path]
    assert repo.read(kept_path).startswith("mine")


@pytest.mark.parametrize(
    "script",
    [
        "mv known moved",
        "mv known moved; echo more >> moved",
        "mv known ../away\nmv ../away back",
        "echo new > ../draft; sleep 0.07\nmv ../draft new",
        "cp -p known copy; ln known link",
    ],
)
def test_rewind_deletes_new_file_with_old_timestamps(repo, agent, script):
    repo.write("known", "known")
    old_tree = read_tree(repo.root)
    wait_until_files_are_old()
    with agent.record_turn(Reporter.AGENT):
        for line in script.splitlines():
            with agent.record_shell_call():
                subprocess.run([find_program("sh"), "-c", line], cwd=repo.root, check=True)
    assert (agent.run_rewind().skipped_files, read_tree(repo.root)) == ({}, old_tree)


def test_snapshot_newly_ignored_file_is_not_recorded_as_deleted(repo, agent):
    repo.write("a.log", "kept")
    with agent.record_turn():
        repo.write(".gitignore", "*.log\n")
    assert [file.path for file in list_turns(agent.workspace)[0].files] == [".gitignore"]


def test_snapshot_newly_ignored_file_is_tracked_until_turn_ends(repo, agent):
    for name in ("a.log", "b.log"):
        repo.write(name, "kept")
    with agent.record_turn(Reporter.AGENT) as first:
        agent.write(".gitignore", "*.log\n")
        with agent.record_shell_call():
            (repo.root / "a.log").unlink()
    with agent.record_turn():
        repo.write("b.log", "later")
    assert agent.run_rewind(first).restored_paths == ["a.log"]


def test_snapshot_large_file_is_unprotected_and_never_deleted(repo, agent):
    def make_large(path):
        os.truncate(repo.write(path, ""), file_versions.MAX_SAVED_FILE_BYTES + 1)

    make_large("old.bin")
    make_large("idle.bin")
    with agent.record_turn():
        make_large("new.bin")
        repo.write("old.bin", "small now")
    unprotected = list_turns(agent.workspace)[0].unprotected_files
    assert sorted(unprotected) == ["idle.bin", "new.bin", "old.bin"]
    report = agent.run_rewind()
    assert (sorted(report.skipped_files), report.operations) == (["new.bin", "old.bin"], [])


def test_snapshot_file_replaced_by_fifo_is_not_read(repo, agent):
    file = repo.write("a", "text")
    with agent.record_turn():
        file.unlink()
        os.mkfifo(file)
    assert get_skip_messages(agent.run_rewind()) == {"a": "it is unprotected: unreadable"}


def test_write_call_in_oversized_tree_is_recorded(repo, agent, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_SNAPSHOT_BYTES", 10)
    repo.write("big", "more than ten bytes")
    for text in ("one", "two"):
        with pytest.raises(TreeTooLargeError, match=r"\.gitignore"):
            agent.begin_turn(reporter=Reporter.AGENT)
        agent.write("a.txt", text)
    assert agent.run_rewind().restored_paths == ["a.txt"]
    assert repo.read("a.txt") == "one"


def test_snapshot_excludes_store_inside_workspace(repo, agent, monkeypatch):
    monkeypatch.setenv("STET_HOME", str(repo.root / "state"))
    with agent.record_turn():
        repo.write("a.txt", "a")
    assert [file.path for file in list_turns(agent.workspace)[0].files] == ["a.txt"]


def test_workspace_revision_changes_only_with_content(repo, agent):
    repo.write("a.txt", "one")
    first = snapshot.get_workspace_revision(agent.workspace)
    repo.write("a.txt", "one")
    assert snapshot.get_workspace_revision(agent.workspace) == first
    repo.write("a.txt", "two")
    assert snapshot.get_workspace_revision(agent.workspace) != first


def test_snapshot_stores_repository_state_with_released_keys(repo, agent):
    repo.commit_all()
    agent.begin_turn()
    with agent.workspace.database.open_transaction() as transaction:
        (row,) = transaction.connection.execute("SELECT repositories FROM snapshot")
    state = json.loads(row[0])[""]
    assert state.keys() >= {"folder", "stamp", "head", "merging", "reflog"}
    assert state["folder"] == str(repo.root / ".git")
    assert (state["head"], state["merging"]) == (repo.run_git("rev-parse", "HEAD").strip(), "")


@pytest.fixture
def branched_repo(repo):
    """`main` is checked out; `other` changes a.txt and adds b.txt."""
    repo.write("a.txt", "main\n")
    repo.write("own.txt", "old\n")
    repo.commit_all()
    repo.run_git("switch", "-qc", "other")
    repo.write("a.txt", "other\n")
    repo.write("b.txt", "other\n")
    repo.commit_all()
    repo.run_git("switch", "-q", "main")
    return repo


@pytest.mark.parametrize("has_reflog", [True, False])
@pytest.mark.parametrize("command", ["switch -q other", "pull -q . other"])
def test_rewind_skips_files_changed_by_switch_or_pull(branched_repo, agent, command, has_reflog):
    if not has_reflog:
        branched_repo.run_git("config", "core.logAllRefUpdates", "false")
        shutil.rmtree(branched_repo.root / ".git/logs")
    with agent.record_turn():
        branched_repo.write("own.txt", "new\n")
        branched_repo.run_git(*command.split())
    report = agent.run_rewind()
    assert (report.restored_paths, get_skip_messages(report)) == (
        ["own.txt"],
        {"a.txt": GIT_MESSAGE, "b.txt": GIT_MESSAGE},
    )


def test_rewind_skips_files_changed_by_conflicted_merge(branched_repo, agent):
    branched_repo.write("a.txt", "diverged\n")
    branched_repo.commit_all()
    with agent.record_turn(), pytest.raises(Exception, match="exit status 1"):
        branched_repo.run_git("merge", "other")
    assert sorted(agent.run_rewind().skipped_files) == ["a.txt", "b.txt"]


def test_rewind_reverts_files_of_agent_commits(branched_repo, agent):
    with agent.record_turn():
        branched_repo.run_git("switch", "-q", "other")
        branched_repo.run_git("switch", "-qc", "feature", "main")
        branched_repo.write("a.txt", "agent\n")
        branched_repo.commit_all()
    branched_repo.run_git("gc", "-q", "--prune=now")
    assert agent.run_rewind().to_json() == {"restored": ["a.txt"], "deleted": [], "skipped": []}


def test_rewind_restores_work_lost_in_hard_reset(branched_repo, agent):
    branched_repo.write("a.txt", "never committed\n")
    with agent.record_turn():
        branched_repo.run_git("reset", "-q", "--hard")
    agent.run_rewind()
    assert branched_repo.read("a.txt") == "never committed\n"


def test_rewind_edit_after_switch_restores_version_of_new_branch(branched_repo, agent):
    with agent.record_turn(Reporter.AGENT):
        with agent.record_shell_call() as changes:
            branched_repo.run_git("switch", "-q", "other")
        agent.write("a.txt", "agent\n")
    assert changes == []
    agent.run_rewind()
    assert branched_repo.read("a.txt") == "other\n"
