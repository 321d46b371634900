import os
import shutil

import pytest

from stet.filetree.gitignore import find_ignored_paths
from stet.filetree.listing import TreeTooLargeError, list_files
from tests.support import Project

KEPT = [
    ".gitignore",
    ":odd",
    "a/.gitignore",
    "a/b/c.txt",
    "a/keep.log",
    "nest/.gitignore",
    "nest/x.log",
]
IGNORED = ["top.log", "a/b/drop.log", "a/local", "build/keep.log", "nest/own", "build/repo/file"]


@pytest.fixture(params=["git", "no git", "broken git"])
def project(request, plain_project):
    for path in KEPT + IGNORED:
        plain_project.write(path, "")
    plain_project.write(".gitignore", "\ufeff*.log\r\nbuild/\r\n!build/keep.log\r\nbad\\")
    plain_project.write("a/.gitignore", "!keep.log\n/local")
    plain_project.write("nest/.gitignore", "own\n")
    for nested in ("nest", "build/repo"):
        Project(plain_project.root / nested).run_git("init", "-q")
    if request.param == "git":
        plain_project.run_git("init", "-q")
    elif request.param == "broken git":
        (plain_project.root / ".git").mkdir()
    return plain_project


def test_listing_is_identical_with_and_without_git(project):
    root = str(project.root)
    assert list_files(root) == KEPT
    paths = [*KEPT, *IGNORED, "absent.log", "absent", ".git/HEAD"]
    assert find_ignored_paths(root, paths) == {*IGNORED, "absent.log", ".git/HEAD"}


@pytest.mark.parametrize(
    "subpath", ["a", "a/b", "a/b/c.txt", "nest", "nest/x.log", "build", "absent"]
)
def test_list_files_subpath_returns_only_files_below_it(project, subpath):
    expected = [path for path in KEPT if f"{path}/".startswith(f"{subpath}/")]
    assert list_files(str(project.root), subpath) == expected


def test_list_files_includes_symlinks_without_following_and_omits_fifos(project):
    (project.root / "loop").symlink_to("loop")
    (project.root / "a/up").symlink_to("..")
    os.mkfifo(project.root / "pipe")
    root = str(project.root)
    assert list_files(root) == sorted([*KEPT, "loop", "a/up"])
    assert list_files(root, "a/up/a") == []
    assert find_ignored_paths(root, ["a/up/:odd", "a/up"]) == {"a/up/:odd"}


def test_list_files_past_limit_raises(project):
    with pytest.raises(TreeTooLargeError, match="more than 4 files"):
        list_files(str(project.root), max_file_count=4)


def test_list_files_handles_submodules_and_replaced_tracked_files(repo):
    module = Project(repo.root / "module")
    module.write("inner", "")
    module.run_git("init", "-q")
    module.commit_all()
    for path in ("tracked.log", "deleted", "now-directory", "now-link/file", "target/file"):
        repo.write(path, "")
    repo.commit_all()
    repo.write(".git/info/exclude", "*.log")
    (repo.root / "deleted").unlink()
    (repo.root / "now-directory").unlink()
    repo.write("now-directory/file", "")
    shutil.rmtree(repo.root / "now-link")
    (repo.root / "now-link").symlink_to("target")
    expected = ["module/inner", "now-directory/file", "now-link", "target/file", "tracked.log"]
    assert list_files(str(repo.root)) == expected
    assert find_ignored_paths(str(repo.root), [*expected, "other.log"]) == {"other.log"}
