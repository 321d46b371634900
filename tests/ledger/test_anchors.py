import hashlib
import os

import pytest

from stet.ledger.anchors import get_current_system
from tests.ledger.cli_runner import (
    BLOCKED,
    DECLINED,
    LEDGER,
    SUSPECT,
    check_command,
    record_entry,
    run_deadend,
)


@pytest.fixture(params=["repo", "plain_project"])
def project(request):
    return request.getfixturevalue(request.param)


def test_directory_anchor_with_ignored_files_hashes_only_the_others(project):
    project.write(".gitignore", "*.o\n")
    project.write("src/a.c", "a")
    entry = record_entry(project, "make", anchor=".")
    assert entry["anchors"][0]["files"] == 2
    record_entry(project, "another entry", anchor="src")
    project.write("src/a.o", "built")
    assert check_command(project, "make") == BLOCKED
    project.write("src/untracked.c", "b")
    assert check_command(project, "make") == SUSPECT


def test_directory_anchor_hash_follows_ledger_format(repo):
    def hash_text(text):
        return hashlib.sha256(text.encode()).hexdigest()

    names = ["src/a", "src/a b", "src/b/c", "src/😀", "src/ｚ"]
    for name in names:
        repo.write(name, name)
    manifest = "\n".join(f"{name} {hash_text(name)}" for name in names)
    assert (
        record_entry(repo, "make", anchor="src/")["anchors"][0]["hash"]
        == f"sha256:{hash_text(manifest)}"
    )


def test_directory_anchor_with_many_files_includes_the_last(repo):
    for index in range(5010):
        repo.write(f"src/{index:04}", "")
    record_entry(repo, "make", anchor="src")
    repo.write("src/5009", "changed")
    assert check_command(repo, "make") == SUSPECT


def test_anchor_with_restored_content_is_unchanged(repo):
    record_entry(repo, "make")
    repo.write("package.json", "[]")
    assert check_command(repo, "make") == SUSPECT
    os.utime(repo.write("package.json", "{}"), (0, 0))
    assert check_command(repo, "make") == BLOCKED


def test_nested_ledger_stores_paths_relative_to_its_root(repo):
    repo.write(".gitignore", "*.o\n")
    repo.write("web/src/a.c", "a")
    (repo.root / "web/.deadend").mkdir()
    assert record_entry(repo, "make", anchor=".", cwd="web/src")["anchors"][0]["path"] == "src"
    repo.write("web/src/a.o", "built")
    assert check_command(repo, "make", cwd="web/src") == BLOCKED
    assert not (repo.root / LEDGER).exists()


def test_absent_anchor_when_recreated_makes_entry_suspect(repo):
    repo.write("lock", "")
    entry_id = record_entry(repo, "make", "--anchor", "lock")["id"]
    (repo.root / "lock").unlink()
    assert check_command(repo, "make") == SUSPECT
    run_deadend(repo, "verify", entry_id, "--still-fails")
    assert check_command(repo, "make") == BLOCKED
    repo.write("lock", "")
    assert check_command(repo, "make") == SUSPECT
    (repo.root / "lock").unlink()
    (repo.root / "package.json").unlink()
    assert run_deadend(repo, "verify", entry_id, "--still-fails").returncode == DECLINED


def test_entry_from_another_system_is_suspect_until_verified(repo):
    entry_id = record_entry(repo, "make")["id"]
    repo.write(LEDGER, repo.read(LEDGER).replace(get_current_system(), "plan9-mips"))
    assert check_command(repo, "make") == SUSPECT
    run_deadend(repo, "verify", entry_id, "--still-fails")
    assert check_command(repo, "make") == BLOCKED
    assert "plan9-mips" in run_deadend(repo, "show", entry_id).stdout


@pytest.mark.skipif(os.name == "nt", reason="needs FIFOs and symbolic links")
class TestUnusualFiles:
    @pytest.mark.parametrize(
        "path", ["../outside", "link", "fifo", "loop", "a\\u0000b", "ABSOLUTE"]
    )
    def test_stored_anchor_with_unsafe_path_is_not_read(self, repo, path):
        outside_file = repo.write("../outside", "{}")
        (repo.root / "link").symlink_to(outside_file)
        (repo.root / "loop").symlink_to("loop")
        os.mkfifo(repo.root / "fifo")
        record_entry(repo, "make")
        path = path.replace("ABSOLUTE", str(outside_file))
        repo.write(LEDGER, repo.read(LEDGER).replace("package.json", path))
        assert check_command(repo, "make") == SUSPECT

    def test_directory_anchor_with_external_symlink_does_not_follow_it(self, project):
        project.write("src/a", "")
        (project.root / "src/link").symlink_to(project.write("../outside", "one"))
        os.mkfifo(project.root / "src/fifo")
        record_entry(project, "make", anchor="src")
        project.write("../outside", "two")
        assert check_command(project, "make") == BLOCKED

    def test_symlink_anchor_when_retargeted_makes_entry_suspect(self, repo):
        link = repo.root / "config"
        link.symlink_to(repo.write("one", "1"))
        record_entry(repo, "make", anchor="config")
        link.unlink()
        link.symlink_to(repo.write("two", "2"))
        assert check_command(repo, "make") == SUSPECT

    @pytest.mark.parametrize("name", ["ledger.jsonl", "ledger.lock", ".gitignore"])
    def test_record_with_symlinked_ledger_file_is_refused(self, repo, name):
        outside_file = repo.write("../outside", "kept")
        (repo.root / ".deadend").mkdir()
        (repo.root / ".deadend" / name).symlink_to(outside_file)
        result = run_deadend(repo, "record", "-t", "x", "--unanchored")
        assert "symbolic link" in result.stderr
        assert outside_file.read_text() == "kept"
