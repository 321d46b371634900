import subprocess

import pytest

from stet.git.provenance import find_paths_written_by_git
from tests.samples import DAMAGED, ORIGINAL, SHRUNK, build_module
from tests.support import wait_for_clock_tick


@pytest.fixture
def project(repo):
    """On main, with a branch `topic` that has damaged the file."""
    repo.write("app.py", ORIGINAL)
    repo.write("empty.py", "")
    repo.commit_all()
    repo.run_git("switch", "-qc", "topic")
    repo.write("app.py", DAMAGED)
    repo.commit_all()
    repo.run_git("switch", "-q", "main")
    repo.write("app.py", build_module(ORIGINAL, "export"))
    repo.commit_all()
    wait_for_clock_tick()
    return repo


def is_app_written_by_git(project):
    return find_paths_written_by_git(str(project.root), ["app.py", "missing.py"]) == {"app.py"}


@pytest.mark.parametrize(
    "command",
    [
        "switch topic",
        "reset --hard topic",
        "merge --no-edit topic",
        "merge --squash topic",
        "rebase topic",
        "cherry-pick topic",
        "pull --no-rebase --no-edit . topic",
        "checkout topic -- app.py",
    ],
)
def test_provenance_after_git_command_is_git(project, command):
    project.run_git(*command.split())
    assert is_app_written_by_git(project)


def test_provenance_after_stash_and_pop_is_git(project):
    project.write("app.py", SHRUNK)
    project.run_git("stash")
    assert is_app_written_by_git(project)
    project.run_git("stash", "pop")
    assert is_app_written_by_git(project)


def test_provenance_after_merge_conflict_is_git(project):
    project.write("app.py", SHRUNK)
    project.commit_all()
    with pytest.raises(subprocess.CalledProcessError):
        project.run_git("merge", "topic")
    assert is_app_written_by_git(project)


@pytest.mark.parametrize("text", [SHRUNK, ""], ids=["new", "empty"])
@pytest.mark.parametrize("git_command", ["status", "add app.py", "commit -qam damage"])
def test_provenance_of_external_write_is_not_git(project, text, git_command):
    project.write("app.py", text)
    project.run_git(*git_command.split())
    assert not is_app_written_by_git(project)


def test_provenance_after_autocrlf_checkout_is_git(project):
    project.run_git("config", "core.autocrlf", "true")
    project.run_git("switch", "-q", "topic")
    assert "\r\n" in project.read("app.py")
    assert is_app_written_by_git(project)
