"""`stet turn`, `stet rewind` and `stet purge`, from a terminal."""

import json
import shutil
import stat
import subprocess

from stet.diff import unified
from stet.installer.config_files import replace_config
from tests.support import STET
from tests.turns.agent import Agent, read_tree


def test_cli_lists_diffs_rewinds_and_restores_turn(plain_project):
    plain_project.write("kept.txt", "one\n")
    plain_project.write("deleted.txt", "no newline")
    old_tree = read_tree(plain_project.root)
    plain_project.run_stet("turn", "begin", "--session", "s", "--prompt", "tidy \x1b[2J up")
    plain_project.write("kept.txt", "one\r\ntwo\n")
    plain_project.write("new/é x.txt", "new\n")
    (plain_project.root / "deleted.txt").unlink()
    assert plain_project.run_stet("turn", "end").stdout == "Turn 1 ended.\n"
    new_tree = read_tree(plain_project.root)

    (turn,) = json.loads(plain_project.run_stet("turn", "list", "--json").stdout)["turns"]
    assert (turn["number"], turn["session"], turn["prompt"]) == (1, "s", "tidy \x1b[2J up")
    assert {file["path"]: file["change"] for file in turn["files"]} == {
        "deleted.txt": "deleted",
        "kept.txt": "modified",
        "new/é x.txt": "added",
    }
    list_output = plain_project.run_stet("turn", "list").stdout
    assert "kept.txt" in list_output and "\x1b" not in list_output
    assert (
        "-no newline\n\\ No newline at end of file\n"
        in plain_project.run_stet("turn", "diff", 1).stdout
    )

    expected = {"restored": ["deleted.txt", "kept.txt"], "deleted": ["new/é x.txt"], "skipped": []}
    assert json.loads(plain_project.run_stet("rewind", "--dry-run", "--json").stdout) == expected
    assert read_tree(plain_project.root) == new_tree
    result = plain_project.run_stet("rewind", "--json")
    assert (result.returncode, json.loads(result.stdout)) == (0, expected)
    assert read_tree(plain_project.root) == old_tree
    assert plain_project.run_stet("rewind", "--undo").returncode == 0
    assert read_tree(plain_project.root) == new_tree


def test_turn_diff_output_is_reversible_by_git(repo, agent):
    repo.write("a b.txt", b"caf\xe9\r\nend")
    repo.write("old.txt", "old\n")
    repo.write("long.txt", "".join(f"{n}\n" for n in range(40)))
    old_tree = read_tree(repo.root)
    with agent.record_turn():
        repo.write("a b.txt", b"caf\xe9\r\nmore\r\nend")
        repo.write("empty", "")
        repo.write("long.txt", "".join(f"{n}\n" * (n % 15) for n in range(40) if n % 15 < 3))
        (repo.root / "old.txt").unlink()
    patch = subprocess.check_output([STET, "turn", "diff"], cwd=repo.root)
    subprocess.run(["git", "apply", "-R"], input=patch, cwd=repo.root, check=True)
    assert read_tree(repo.root) == old_tree


def test_unified_diff_past_comparison_limit_replaces_whole_file(monkeypatch):
    monkeypatch.setattr(unified, "_MAX_COMPARISONS", 4)
    assert unified.format_unified_diff("a", b"1\n2\n3\n", b"1\n2\n4\n").endswith(" 1\n 2\n-3\n+4\n")
    assert unified.format_unified_diff("a", b"1\n2\n3\n", b"3\n2\n1\n").endswith(
        "-2\n-3\n+3\n+2\n+1\n"
    )


def test_rewind_exit_status_distinguishes_skip_from_failure(repo, agent):
    assert repo.run_stet("rewind").returncode == 2
    with agent.record_turn():
        repo.write("a.txt", "agent\n")
    repo.write("a.txt", "person\n")
    skip_result = repo.run_stet("rewind")
    assert skip_result.returncode == 1
    assert "a.txt: it has changed since" in skip_result.stdout
    for arguments in (["7"], ["9" * 30], ["--undo"], ["--undo", "1"], ["1", "--session", "other"]):
        result = repo.run_stet("rewind", *arguments)
        assert (result.returncode, result.stderr[:5]) == (2, "stet:")


def test_restore_with_code_only_in_snapshot_recovers_it(repo, agent):
    def build_source(*names):
        return "".join(
            f"def {n}(x):\n    y = x + len('{n}')\n    return y * 2\n\n\n" for n in names
        )

    repo.write("a.py", build_source("first", "last"))
    repo.commit_all()
    repo.write("a.py", build_source("first", "never_committed", "last"))
    with agent.record_turn():
        repo.write(
            "a.py", f"{build_source('first')}# ... existing code ...\n\n\n{build_source('last')}"
        )
    assert repo.run_stet("restore").returncode == 0
    assert repo.read("a.py") == build_source("first", "never_committed", "last")


def test_turn_begin_in_home_directory_is_rejected(plain_project, monkeypatch, stet_home):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(plain_project.root))
    result = plain_project.run_stet("turn", "begin")
    assert result.returncode == 2
    assert "home directory" in result.stderr
    assert not list(stet_home.iterdir())


def test_store_is_private_and_survives_project_deletion(repo, agent, stet_home):
    repo.write("src/a.txt", "work\n")
    with agent.record_turn():
        shutil.rmtree(repo.root)
    assert {stat.S_IMODE(path.stat().st_mode) for path in stet_home.rglob("*")} == {0o700, 0o600}
    repo.root.mkdir()
    assert repo.run_stet("rewind").returncode == 0
    assert repo.read("src/a.txt") == "work\n"


def test_purge_deletes_one_workspace_or_all(plain_project, stet_home):
    def read_stored_bytes():
        return b"".join(path.read_bytes() for path in stet_home.rglob("*") if path.is_file())

    other_project = type(plain_project)(plain_project.root.with_name("other"))
    other_project.write("b.txt", "second-secret")
    plain_project.write("a.txt", "first-secret")
    Agent(plain_project).begin_turn("a-private-prompt")
    Agent(other_project).begin_turn()
    (stet_home / "stet.toml").write_text("# mine\n")
    replace_config(str(other_project.write("settings.json", "an-agents-key")), "{}")
    plain_project.run_stet("purge")
    assert b"second-secret" in read_stored_bytes()
    assert (
        b"first-secret" not in read_stored_bytes()
        and b"a-private-prompt" not in read_stored_bytes()
    )
    plain_project.run_stet("purge", "--all")
    assert read_stored_bytes() == b"# mine\n"
