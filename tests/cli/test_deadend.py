import hashlib
import json
import os
import subprocess
import sys

import pytest

from tests.ledger.cli_runner import (
    BLOCKED,
    CLEAR,
    DECLINED,
    ERROR,
    LEDGER,
    SUSPECT,
    USAGE,
    check_command,
    record_entry,
    run_deadend,
    run_deadend_json,
)

LOG = "npm error notarget No matching version found for sharp@^99.\n"


def test_entry_blocks_until_anchor_changes(repo):
    def run_in_subprocess(*arguments, stdin=""):
        return repo.run_stet("deadend", *arguments, stdin=stdin)

    repo.write("package.json", "{}")
    assert run_in_subprocess("check", "--cmd", "npm i sharp").returncode == CLEAR
    options = ("-t", "no sharp", "--cmd", "npm i sharp", "--retry", "--force", "--log", "-")
    assert run_in_subprocess("record", *options, stdin=LOG).returncode == DECLINED
    process = run_in_subprocess("record", *options, "--anchor", "package.json", "--json", stdin=LOG)
    entry_id = json.loads(process.stdout)["id"]

    blocked = run_in_subprocess("check", "--cmd", "sudo  npm i sharp")
    assert blocked.returncode == BLOCKED
    assert "try instead: --force" in blocked.stdout
    assert run_in_subprocess("check", "--log", "-", stdin=LOG).returncode == BLOCKED

    repo.write("package.json", "{ }")
    suspect = run_in_subprocess("check", "--cmd", "npm i sharp", "-q")
    assert (suspect.returncode, suspect.stdout) == (SUSPECT, "")
    assert run_in_subprocess("verify", entry_id[:7], "--still-fails").returncode == CLEAR
    assert check_command(repo, "npm i sharp") == BLOCKED
    assert run_in_subprocess("verify", entry_id, "--now-works").returncode == CLEAR
    assert check_command(repo, "npm i sharp") == CLEAR


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "forget",
        "check",
        "check --log absent.log",
        "check --cmd x --shell fish",
        "check --bogus",
        "record --anchor package.json",
        "record -t x --unanchored --exit one",
        "verify dd_",
        "verify dd_ --still-fails --now-works",
        "verify dd_ --now-works",
        "show dd_zz",
        "list --status stale",
        "merge",
        "merge absent.jsonl",
    ],
)
def test_invalid_usage_exits_with_usage_error_and_keeps_ledger(repo, arguments):
    record_entry(repo, "make one")
    record_entry(repo, "make two")
    original_ledger = repo.read(LEDGER)
    process = run_deadend(repo, *arguments.split())
    assert (process.returncode, process.stderr[:5]) == (USAGE, "stet:")
    assert repo.read(LEDGER) == original_ledger


def test_check_with_directory_as_ledger_exits_with_error(repo):
    (repo.root / LEDGER).mkdir(parents=True)
    assert check_command(repo, "make") == ERROR


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("", "no-anchors"),
        ("--anchor absent", "missing-anchors"),
        ("--anchor ..", "missing-anchors"),
        (f"--anchor {LEDGER}", "missing-anchors"),
        ("--anchor build", "empty-anchors"),
        ("--anchor package.json --unanchored", "conflicting-anchors"),
        ("--anchor package.json", "duplicate"),
    ],
)
def test_record_with_invalid_anchors_or_duplicate_is_declined(repo, options, reason):
    repo.write(".gitignore", "build\n")
    repo.write("build/out.o", "")
    record_entry(repo, "make")
    arguments = ("record", "-t", "It Fails ", "--cmd", "make", *options.split())
    assert run_deadend(repo, *arguments).returncode == DECLINED
    assert run_deadend_json(repo, *arguments)["reason"] == reason


def test_record_with_force_or_retired_entry_replaces_it(repo):
    entry_id = record_entry(repo, "make")["id"]
    assert record_entry(repo, "make", "--force", "--why", "new")["id"] == entry_id
    run_deadend(repo, "verify", entry_id, "--now-works")
    history = record_entry(repo, "make")["history"]
    assert [step["event"] for step in history] == ["re-record", "now-works", "re-record"]
    assert check_command(repo, "make") == BLOCKED


def test_record_without_anchor_suggests_paths_from_command_and_log(repo):
    for name in ("web/package.json", "package-lock.json", "web/src/a.ts", "Cargo.toml"):
        repo.write(name, "")
    repo.write("web/node_modules/x/y.js", "")
    log = "src/a.ts(1,2): error TS2304: Cannot find name 'a'.\nError in node_modules/x/y.js"
    options = ("-t", "x", "--cmd", "npm run build", "--symptom", log)
    suggestions = run_deadend_json(repo, "record", *options, cwd="web")["suggestions"]
    assert suggestions == ["package.json", "../package-lock.json", "src/a.ts"]


def test_entry_id_is_hash_of_key_and_depends_on_directory(repo):
    entry = record_entry(repo, "time  npm test", "--symptom", LOG, title=" No Tests ")
    key = f"no tests|npm test|{entry['fingerprint']}|package.json"
    assert entry["id"] == "dd_" + hashlib.sha256(key.encode()).hexdigest()[:12]
    anchor = repo.root / "package.json"
    repo.write("web/x", "")
    other = record_entry(
        repo, "npm test", "--symptom", LOG, title="no tests", anchor=anchor, cwd="web"
    )
    assert other["anchors"] == entry["anchors"]
    assert other["id"] != entry["id"]


def test_check_with_similar_command_or_title_reports_only_related(repo):
    record_entry(repo, "npm install sharp", title="sharp needs libvips")
    for query in (("--cmd", "npm install jimp"), ("--title", "Sharp needs something")):
        result = run_deadend_json(repo, "check", *query)
        assert (result["verdict"], result["matches"], len(result["related"])) == ("clear", [], 1)
    assert run_deadend_json(repo, "check", "--cmd", "npm test")["related"] == []


def test_check_with_one_active_match_is_blocked(repo):
    record_entry(repo, "make", anchor="a")
    record_entry(repo, "make", anchor="b")
    repo.write("a", "changed")
    assert check_command(repo, "make") == BLOCKED
    repo.write("b", "changed")
    assert check_command(repo, "make") == SUSPECT


def test_list_status_and_gc_reflect_entry_states(repo):
    ids_by_title = {
        name: record_entry(repo, name, anchor=name, title=name)["id"] for name in "abcd"
    }
    run_deadend(repo, "record", "-t", "e", "--unanchored")
    repo.write("b", "changed")
    (repo.root / "c").unlink()
    run_deadend(repo, "verify", ids_by_title["d"], "--now-works")

    def list_titles(*options):
        return "".join(sorted(row["title"] for row in run_deadend_json(repo, "list", *options)))

    assert (list_titles(), list_titles("--all"), list_titles("--status", "suspect")) == (
        "abce",
        "abcde",
        "bc",
    )
    status = run_deadend_json(repo, "status")
    assert [status[key] for key in ("active", "suspect", "retired", "undecayable")] == [2, 2, 1, 1]
    assert {item["title"] for item in status["attention"]} == set("bce")
    assert ids_by_title["b"] in run_deadend(repo, "status").stdout

    original_ledger = repo.read(LEDGER)
    assert run_deadend_json(repo, "gc", "--dry-run", "--drop-retired")["dropped"] == 1
    assert repo.read(LEDGER) == original_ledger
    run_deadend(repo, "gc", "--drop-retired", "--drop-undecayable")
    assert list_titles("--all") == "abc"


def test_control_characters_in_ledger_are_not_printed(repo):
    control_text = "\x1b]0;title\x07\x1b[2J\rclear\n\u202e"
    entry_id = record_entry(
        repo, "make", "--why", control_text, "--tag", control_text, title=f"x{control_text}"
    )["id"]
    for arguments in (["check", "make"], ["list"], ["show", entry_id]):
        output = run_deadend(repo, *arguments).stdout
        assert "[2J" in output
        assert output.replace("\n", "").isprintable()


def test_read_only_actions_create_no_files(repo):
    for arguments in (["check", "make"], ["list"], ["status"], ["gc"], ["show", "dd_1"]):
        run_deadend(repo, *arguments)
    assert os.listdir(repo.root) == [".git"]


def test_check_of_simple_command_imports_no_slow_module(repo):
    record_entry(repo, "npm i 'sharp'")
    code = (
        "import sys; before = set(sys.modules); from stet.cli.deadend import run_command;"
        "assert run_command(['check', '-q', '--cmd', 'npm i sharp']) == 3;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    module_names = set(subprocess.check_output([sys.executable, "-c", code], cwd=repo.root).split())
    assert {name.decode() for name in module_names} - sys.stdlib_module_names == {"stet"}
    assert module_names.isdisjoint({b"typing", b"subprocess", b"pathlib", b"dataclasses"})
