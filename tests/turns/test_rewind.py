"""Rewinding files that were modified later, and rewinding with missing data."""

import os
import shutil

import pytest

from stet.storage.blobs import compute_hash
from stet.storage.database import StoreError
from stet.storage.turns import Reporter
from stet.turns.history import list_turns
from tests.ledger.cli_runner import LEDGER, record_entry
from tests.turns.agent import get_skip_messages, read_tree

CONFLICT_MESSAGE = "it has changed since, and the turn's lines cannot be reverted cleanly"
LINES = "".join(f"line {number}\r\n" for number in range(10))


def test_rewind_with_merge_reverts_only_turn_lines(repo, agent):
    for name in ("clean", "conflict"):
        repo.write(name, LINES)
    with agent.record_turn():
        repo.write("earlier", "stays")
    with agent.record_turn():
        for name in ("clean", "conflict", "new", "plain"):
            repo.write(name, LINES.replace("line 1", "agent"))
    for name in ("clean", "new"):
        repo.write(name, repo.read(name).replace("line 8", "person"))
    repo.write("conflict", repo.read("conflict").replace("agent", "person"))
    assert sorted(agent.run_rewind().skipped_files) == ["clean", "conflict", "new"]
    old_tree = read_tree(repo.root)
    report = agent.run_rewind(merge=True)
    assert (report.restored_paths, get_skip_messages(report)) == (
        ["clean"],
        {"conflict": CONFLICT_MESSAGE, "new": CONFLICT_MESSAGE},
    )
    assert repo.read("clean") == LINES.replace("line 8", "person")
    agent.run_rewind(undo=True)
    assert read_tree(repo.root) == old_tree


def test_rewind_two_turns_with_merge_keeps_user_edit_between_them(repo, agent):
    repo.write("a", LINES)
    with agent.record_turn(Reporter.AGENT) as first_turn:
        agent.write("a", repo.read("a").replace("line 1", "first"))
    repo.write("a", repo.read("a").replace("line 5", "person"))
    with agent.record_turn(Reporter.AGENT):
        agent.write("a", repo.read("a").replace("line 9", "second"))
    assert get_skip_messages(agent.run_rewind(first_turn)) == {
        "a": "something else changed it between the agent's edits"
    }
    assert agent.run_rewind(first_turn, merge=True).restored_paths == ["a"]
    assert repo.read("a") == LINES.replace("line 5", "person")


def test_rewind_and_undo_repeated_step_through_turns(repo, agent):
    for text in "123":
        with agent.record_turn():
            repo.write("a", text)
    states = []
    for undo in (False, False, True, True):
        agent.run_rewind(undo=undo)
        states.append(
            (repo.read("a"), [turn.is_rewound for turn in list_turns(agent.workspace)].count(True))
        )
    assert states == [("2", 1), ("1", 2), ("2", 1), ("3", 0)]


def test_undo_skips_file_modified_after_rewind(repo, agent):
    with agent.record_turn():
        repo.write("a", "agent")
        repo.write("b", "agent")
    agent.run_rewind()
    repo.write("a", "person")
    report = agent.run_rewind(undo=True)
    assert (report.restored_paths, list(report.skipped_files), repo.read("a")) == (
        ["b"],
        ["a"],
        "person",
    )


def test_rewind_unsaved_file_is_reverted_on_retry(repo, agent):
    for names in ("x", "ab"):
        with agent.record_turn():
            for name in names:
                repo.write(name, "agent")
    assert get_skip_messages(agent.run_rewind(unsaved_paths={"a"})) == {
        "a": "it has unsaved changes in the editor"
    }
    assert agent.run_rewind().deleted_paths == ["a"]


def test_rewind_keeps_ledger_appends_and_restores_truncated_ledger(repo, agent):
    with agent.record_turn():
        record_entry(repo, "make")
    assert agent.run_rewind().deleted_paths == ["package.json"]
    ledger_text = repo.read(LEDGER)
    with agent.record_turn():
        repo.write(LEDGER, "")
    assert (agent.run_rewind().restored_paths, repo.read(LEDGER)) == ([LEDGER], ledger_text)


def test_rewind_dry_run_leaves_turn_running(repo, agent):
    agent.begin_turn(reporter=Reporter.PLAIN)
    repo.write("a", "agent")
    assert agent.run_rewind(dry_run=True).deleted_paths == ["a"]
    repo.write("b", "agent")
    assert agent.run_rewind().deleted_paths == ["a", "b"]


@pytest.mark.parametrize("during_turn", [True, False])
def test_rewind_directory_replaced_by_symlink_writes_nothing_outside(repo, agent, during_turn):
    outside_directory = repo.root.with_name("outside")
    for name in ("changed", "deleted"):
        repo.write(f"d/{name}", "old")
    repo.commit_all()
    old_tree = read_tree(repo.root)
    agent.begin_turn(reporter=Reporter.PLAIN)
    repo.write("d/changed", "new")
    repo.write("d/added", "new")
    (repo.root / "d/deleted").unlink()
    if not during_turn:
        agent.end_turn()
    shutil.move(repo.root / "d", outside_directory)
    (repo.root / "d").symlink_to(outside_directory)
    outside_tree = read_tree(outside_directory)
    report = agent.run_rewind()
    assert read_tree(outside_directory) == outside_tree
    if during_turn:
        assert read_tree(repo.root) == old_tree
    else:
        assert sorted(report.skipped_files) == ["d/changed", "d/deleted"]


@pytest.mark.parametrize("corrupting_query", ["DELETE FROM blob", "UPDATE blob SET data = x'00'"])
def test_rewind_with_corrupt_blob_fails_and_changes_nothing(repo, agent, corrupting_query):
    repo.write("z", "old")
    with agent.record_turn():
        repo.write("a", "added")
        repo.write("z", "new")
    with agent.workspace.database.open_transaction(write=True) as transaction:
        transaction.connection.execute(
            f"{corrupting_query} WHERE hash = ?", (compute_hash(b"old"),)
        )
    old_tree = read_tree(repo.root)
    with pytest.raises(StoreError, match="cannot restore z"):
        agent.run_rewind()
    assert read_tree(repo.root) == old_tree


def test_rewind_saves_file_again_before_deleting_it(repo, agent):
    with agent.record_turn():
        repo.write("a", "added")
    with agent.workspace.database.open_transaction(write=True) as transaction:
        transaction.connection.execute("UPDATE blob SET data = x'00'")
    agent.run_rewind()
    agent.run_rewind(undo=True)
    assert repo.read("a") == "added"


def test_store_budget_deletes_oldest_turns_and_keeps_last_undo(repo, agent):
    repo.write("stet.toml", "storeBudgetMb = 2\n")
    with agent.record_turn():
        original_content = repo.write("original", os.urandom(200_000)).read_bytes()
    agent.run_rewind()
    for _ in range(12):
        with agent.record_turn() as last_turn:
            repo.write("data", os.urandom(300_000))
    turn_numbers = [turn.number for turn in list_turns(agent.workspace)]
    assert 2 <= len(turn_numbers) <= 5 and turn_numbers == list(
        range(turn_numbers[0], last_turn + 1)
    )
    assert os.path.getsize(agent.workspace.database.path) < 2.5 * 2**20
    agent.run_rewind(undo=True)
    assert (repo.root / "original").read_bytes() == original_content
    assert agent.run_rewind(turn_numbers[0]).restored_paths == ["data"]


def test_snapshot_identical_content_is_stored_once(repo, agent):
    content = os.urandom(1 << 20)
    for name in "abc":
        with agent.record_turn():
            repo.write(name, content)
    with agent.workspace.database.open_transaction() as transaction:
        assert transaction.get_used_bytes() < 1.5 * len(content)
