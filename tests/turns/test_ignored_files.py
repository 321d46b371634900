"""Ignored files in snapshots and rewinds."""

import os

import pytest

from stet.filetree.regenerable import is_regenerable
from stet.turns import directories
from tests.samples import DAMAGED, ORIGINAL
from tests.turns.agent import read_tree
from tests.turns.hooked_agent import run_cli, run_json, run_shell


@pytest.mark.parametrize(
    "commands",
    [
        ["git clean -fdx"],
        ["echo KEY= > .env; echo > local/deep/notes.md"],
        ["mv .env env.bak; mv local kept"],
        ["rm .env", "echo KEY= > .env"],
        ["echo more >> app.log", "rm app.log dev.db", "echo > dev.db"],
    ],
)
def test_rewind_restores_deleted_or_overwritten_ignored_files(project, claude, commands):
    files = {
        ".env": "KEY=1",
        "local/deep/notes.md": "notes",
        "dev.db": "\0rows",
        "app.log": "log\n",
    }
    for path, text in files.items():
        project.write(path, text)
    old_tree = read_tree(project.root)
    claude.run_turn(*commands)
    assert run_cli(project, "rewind").exit_code == 0
    new_tree = read_tree(project.root)
    assert new_tree.pop("app.log")[1].startswith(old_tree.pop("app.log")[1])
    assert new_tree == old_tree


def test_rewind_keeps_created_ignored_files_and_changed_program_data(project, claude):
    for path in ("app.log", "dev.db", "local/logs/server.txt"):
        project.write(path, "old")
    project.write("local/index.bin", b"\0old")
    claude.run_turn("echo 1 > new.txt")
    claude.run_turn(
        "for f in app.log dev.db local/logs/* local/*.bin .env local/new; do echo 1 > $f; done"
    )
    new_tree = read_tree(project.root)
    assert run_json(project, "rewind") == {"restored": [], "deleted": ["new.txt"], "skipped": []}
    assert read_tree(project.root) | {"new.txt": new_tree["new.txt"]} == new_tree


def test_ignored_file_created_after_first_snapshot_is_saved(project, claude):
    claude.run_turn("true")
    project.write("local/a/b.txt", "later")
    claude.run_turn("rm -r local")
    assert run_json(project, "rewind")["restored"] == ["local/a/b.txt"]


def test_regenerable_files_are_neither_saved_nor_reported(project, claude):
    project.write("node_modules/a/index.js", "code")
    project.write("local/__pycache__/a.pyc", "code")
    claude.run_turn("git clean -fdx")
    assert run_cli(project, "rewind").exit_code == 0
    assert run_cli(project, "history", "node_modules/a/index.js").exit_code == 2


@pytest.mark.parametrize("command", ["git clean -fdx", "rm dev.db local/1"])
def test_rewind_names_destroyed_files_past_limits(project, claude, monkeypatch, command):
    monkeypatch.setattr(directories, "_MAX_DIRECTORY_ENTRIES", 5)
    run_shell(project, "mkdir local; touch local/{1..6}")
    os.truncate(project.write("dev.db", ""), 5 << 20)
    claude.run_turn(command)
    result = run_cli(project, "rewind", "--force")
    assert result.exit_code == 1
    assert "skipped  dev.db" in result.text and "skipped  local/" in result.text


def test_environment_file_is_saved_past_file_count_limit(project, claude, monkeypatch):
    monkeypatch.setattr(directories, "_MAX_DIRECTORY_ENTRIES", 2)
    run_shell(project, "touch {1..5}.log; echo KEY=1 > .env")
    claude.run_turn("rm .env")
    assert run_json(project, "rewind") == {"restored": [".env"], "deleted": [], "skipped": []}


def test_content_of_ignored_file_reaches_no_message(project, claude):
    project.write("local/secret.py", ORIGINAL)
    project.write("damaged", DAMAGED)
    claude.send_prompt()
    messages = [claude.run_command("cp damaged local/secret.py").body, claude.send_stop().body]
    messages += [run_cli(project, *arguments).text for arguments in (["turn", "diff"], ["rewind"])]
    messages.append(claude.send_prompt("next").body)
    assert "local/secret.py" in str(messages[-1])
    assert not any(word in str(messages) for word in ("merge", "rows", "existing code"))


@pytest.mark.parametrize("mode", ["deny", "ask", "repair"])
def test_file_tool_on_ignored_file_reveals_no_content(project, claude, mode):
    project.write("stet.toml", f'mode = "{mode}"\n')
    project.write("local/secret.py", ORIGINAL)
    claude.send_prompt()
    response = claude.send_before(claude.build_write("local/secret.py", DAMAGED))
    assert response.decision in ("deny", "ask")
    edit = claude.build_edit("local/secret.py", "def load(", "def read(")
    messages = [
        response.body,
        claude.perform_call(edit, lambda: project.write("local/secret.py", DAMAGED)).body,
        run_cli(project, "turn", "diff").text,
    ]
    assert all("local/secret.py" in str(message) for message in messages)
    assert not any(word in str(messages) for word in ("merge", "rows"))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("web/node_modules/a/b.js", True),
        (".mypy_cache/3.15/a.json", True),
        ("a.egg-info/PKG-INFO", True),
        ("src/a.o", True),
        (".env", False),
        ("build", False),
        ("notes/rebuild/plan.md", False),
    ],
)
def test_is_regenerable_matches_whole_names(path, expected):
    assert is_regenerable(path) == expected


def test_rewind_leaves_what_running_programs_changed(project, claude):
    permissions_path = "local/settings.local.json"
    project.write(permissions_path, '{"allow": ["ls"]}')
    run_shell(project, "cd local; touch dev.db dev.db-wal .notes.swp; echo 1 > .env")
    claude.send_prompt()
    event = claude.begin_call(claude.build_shell("make"))
    project.write(permissions_path, '{"allow": ["ls", "make"]}')
    run_shell(project, "cd local; rm dev.db-wal .notes.swp; echo 2 >> .env")
    claude.end_call(event)
    assert run_json(project, "rewind")["restored"] == ["local/.env"]
    claude.run_turn(f"touch local/dev.db-wal; echo {{}} > {permissions_path}")
    claude.run_turn("rm local/dev.db*")
    assert run_json(project, "rewind")["restored"] == ["local/dev.db", "local/dev.db-wal"]
    assert run_json(project, "rewind")["restored"] == [permissions_path]
