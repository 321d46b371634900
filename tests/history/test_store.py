"""The store's budget, locks and clean-up."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from stet.check.baseline import save_baseline
from stet.policy import context
from stet.storage import database
from stet.storage.database import Database
from stet.workspace import Workspace
from tests.samples import DAMAGED
from tests.turns.hooked_agent import HookedAgent, map_version_ids, run_cli, run_shell


def get_used_bytes(project):
    with Database(str(project.root)).open_transaction() as transaction:
        return transaction.get_used_bytes()


def test_budget_holds_within_turn_and_keeps_user_versions(project, claude):
    project.write("stet.toml", "storeBudgetMb = 6\n")
    project.write("notes.txt", "only copy")
    original_content = project.write("data", os.urandom(1 << 20)).read_bytes()
    claude.run_turn("rm notes.txt")
    claude.send_prompt()
    for index in range(10):
        if index == 3:
            user_content = project.write("data", os.urandom(1 << 20)).read_bytes()
        claude.run_command(f"head -c {1 << 20} /dev/urandom > data")
        assert get_used_bytes(project) <= 6 << 20
    assert {original_content, user_content} <= map_version_ids(project, "data").keys()
    assert run_cli(project, "rewind", "1", "--force").exit_code == 0
    assert (project.root / "data").read_bytes() == original_content
    assert project.read("notes.txt") == "only copy"


def test_budget_holds_without_turns(project):
    project.write("stet.toml", "storeBudgetMb = 1\n")
    with Workspace(str(project.root)) as workspace:
        for _ in range(15):
            save_baseline(workspace, "app.py", text := os.urandom(50_000).hex())
    assert get_used_bytes(project) <= 1 << 20
    version_contents = list(map_version_ids(project, "app.py"))
    assert version_contents[0] == text.encode() and len(version_contents) > 3


def test_locked_store_uses_one_timeout_per_event_and_still_denies(project, claude, monkeypatch):
    project.write("notes.md", "only copy\n")
    claude.send_prompt()
    monkeypatch.setattr(context, "_LOCK_TIMEOUT_SECONDS", 0.05)
    deadlines, set_lock_deadline = [], database._set_lock_deadline

    def record_deadline(connection, deadline):
        deadlines.append(deadline - database.time.monotonic())
        set_lock_deadline(connection, deadline)

    monkeypatch.setattr(database, "_set_lock_deadline", record_deadline)
    with closing(sqlite3.connect(Database(str(project.root)).path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert "locked" in claude.send_prompt("next").user_message
        assert deadlines[-1] <= 0 < max(deadlines) <= 0.05
        assert claude.send_before(claude.build_write("app.py", DAMAGED)).decision == "deny"
        for command in ("rm notes.md", "git clean -fd", "rm notes.md"):
            assert claude.send_before(claude.build_shell(command)).decision == "deny"


def test_updated_binary_file_is_not_split_into_lines(project, claude, monkeypatch):
    project.write("data", b"\0" + os.urandom(5000))
    monkeypatch.setattr("stet.discards.observed.split_significant_lines", None)
    monkeypatch.setattr("stet.turns.authorship.split_significant_lines", None)
    claude.send_prompt()
    assert claude.run_command("truncate -s +1 data").body == {}


def test_only_old_store_of_removed_worktree_is_deleted(project, claude):
    names = ["old", "recent", "present", "clone"]
    run_shell(project, "for n in old recent present; do git worktree add -q ../$n; done")
    project.run_git("clone", "-q", ".", "../clone")
    directories = {}
    for name in names:
        agent = HookedAgent(project, name)
        agent.enter_directory(f"../{name}")
        agent.send_prompt()
        directories[name] = Path(Database(str(project.root.with_name(name))).directory)
    run_shell(project, "rm -rf ../old ../recent ../clone")
    for name in ("old", "present", "clone"):
        for path in directories[name].iterdir():
            os.utime(path, (1e9, 1e9))
    claude.send_prompt()
    assert [name for name in names if directories[name].exists()] == names[1:]
    store_lines = [
        line for line in run_cli(project, "doctor").text.split("\n") if line.startswith("store")
    ]
    assert "4 workspaces" in store_lines[0]
    assert {Path(line.split()[1]).name for line in store_lines[1:]} == {"recent", "clone"}
