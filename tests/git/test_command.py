"""git runs offline, and never starts a program that the repository names."""

import json
import os

import pytest

from tests.hooks.agents import ClaudeAgent
from tests.samples import DAMAGED, ORIGINAL
from tests.support import Project

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the test programs need sh")

ROT13 = "tr a-zA-Z n-za-mN-ZA-M"
PROGRAM_KEYS = (
    "filter.a=b.clean filter.a=b.smudge filter.other.process diff.mine.textconv diff.mine.command"
    " diff.external merge.mine.driver core.fsmonitor gpg.program core.pager"
).split()


@pytest.fixture
def marker_path(tmp_path):
    return tmp_path / "ran"


@pytest.fixture
def program(repo, marker_path):
    """A program that creates `marker_path`."""
    file = repo.write("../program", f"#!/bin/sh\necho \"$0\" >>'{marker_path}'\nexec cat\n")
    file.chmod(0o755)
    return file


def list_lost_lines(project, *arguments):
    report = json.loads(project.run_stet("check", "--format", "json", *arguments).stdout)
    return {finding["path"]: finding["lostLines"] for finding in report["findings"]}


def configure_programs(project, program, *options):
    project.write(".git/info/attributes", "*.py filter=a=b diff=mine merge=mine\n*.md filter=other")
    for key in PROGRAM_KEYS:
        project.run_git("config", *options, key, str(program))
    project.run_git("config", *options, "filter.a=b.required", "true")


@pytest.mark.parametrize("is_included", [False, True], ids=["config", "included file"])
def test_repository_programs_never_run(repo, program, marker_path, start_server, is_included):
    for path in ("app.py", "touched.py", "touched.md"):
        repo.write(path, ORIGINAL)
    repo.commit_all()
    repo.run_git("config", "include.path", "included")
    configure_programs(repo, program, *(["--file", ".git/included"] if is_included else []))
    (repo.root / ".git/hooks/post-index-change").symlink_to(program)
    # git filters a file whose size is unchanged and whose mtime is not.
    for path in ("touched.py", "touched.md"):
        os.utime(repo.root / path, (1e9, 1e9))

    agent = ClaudeAgent(repo)
    agent.send_prompt()
    agent.perform_call(agent.build_shell("make"), lambda: repo.write("app.py", DAMAGED))
    agent.send_before(agent.build_shell("git reset --hard"))
    agent.send_stop()
    assert list_lost_lines(repo) == list_lost_lines(repo, "--since", "HEAD") == {"app.py": 10}
    start_server(repo.root).stop()
    assert repo.run_stet("restore", "app.py").returncode == 0
    assert repo.read("app.py") == ORIGINAL
    assert not marker_path.exists()


def test_submodule_is_checked_without_its_programs(repo, program, marker_path):
    submodule = Project(repo.root / "library")
    for path in ("app.py", "touched.py"):
        submodule.write(path, ORIGINAL)
    submodule.run_git("init", "-q")
    submodule.commit_all()
    repo.commit_all()
    configure_programs(submodule, program)
    os.utime(submodule.root / "touched.py", (1e9, 1e9))
    submodule.write("app.py", DAMAGED)
    assert list_lost_lines(repo) == {"library/app.py": 10}
    repo.run_stet("check", "--since", "HEAD")
    assert not marker_path.exists()


def test_git_in_working_directory_is_not_started(repo, program, marker_path, monkeypatch):
    repo.write("app.py", DAMAGED)
    (repo.root / "git").symlink_to(program)
    # A relative entry does on any system what Windows does by default.
    monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")
    assert list(list_lost_lines(repo, "app.py")) == ["app.py"]
    assert not marker_path.exists()


@pytest.mark.parametrize(("scope", "lost_line_count"), [("--global", 10), ("--local", 0)])
def test_stored_form_of_filtered_file_is_no_baseline(repo, monkeypatch, scope, lost_line_count):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(repo.root.parent / "gitconfig"))
    for direction in ("clean", "smudge"):
        repo.run_git("config", scope, f"filter.cipher.{direction}", ROT13)
    repo.write(".gitattributes", "*.py filter=cipher\n")
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    repo.write("app.py", DAMAGED)
    assert list_lost_lines(repo) == {"app.py": lost_line_count}
    repo.run_stet("restore", "app.py")
    assert repo.read("app.py") == (ORIGINAL if lost_line_count else DAMAGED)


def test_partial_clone_fetches_nothing(repo):
    for index in range(4):
        repo.write("app.py", f"{ORIGINAL}version = {index}\n")
        repo.commit_all()
    repo.run_git("config", "uploadpack.allowFilter", "true")
    repo.run_git("clone", "-q", "--filter=blob:none", repo.root.as_uri(), "../clone")
    clone = Project(repo.root.with_name("clone"))
    clone.write("app.py", DAMAGED)
    clone.commit_all()
    objects = set(clone.root.glob(".git/objects/**/*"))
    assert clone.run_stet("restore", "app.py").returncode == 0
    assert "def parse" in clone.read("app.py")
    result = clone.run_stet("check", "--since", "HEAD~3")
    assert result.returncode == 1 and "partial clone" in result.stdout + result.stderr
    assert set(clone.root.glob(".git/objects/**/*")) == objects
