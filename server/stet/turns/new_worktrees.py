"""Attributing what a command changed in a worktree that it created.

No snapshot precedes those changes, so one is reconstructed from the commit that git checked out.
"""

import os
lazy from tempfile import TemporaryDirectory

from stet.filetree.worktrees import is_worktree_created_after, list_other_worktrees
from stet.storage.database import Transaction
from stet.storage.intervals import get_interval_start, list_call_intervals, open_interval
from stet.storage.journal import FileObservation, VersionSource, append_versions, save_observations
from stet.storage.snapshots import (
    SnapshotRecord,
    delete_observations,
    get_last_snapshot,
    save_snapshot,
)
from stet.storage.turns import Reporter, resolve_conversation_id
from stet.storage.versions import has_version_since
from stet.turns.file_versions import save_file
from stet.turns.snapshot import take_snapshot
from stet.turns.tool_calls import prepare_turn
from stet.turns.worktrees import list_linked_workspaces
from stet.workspace import Workspace
lazy from stet.git.checkout import export_replaced_files
lazy from stet.git.head_moves import read_repository_state


def extend_call_to_new_worktrees(
    workspace: Workspace, session_id: str, call_id: str, reporter: Reporter
) -> None:
    """Open the running call's interval in each worktree that was created since the call began.

    A worktree in which stet has already seen another session or an editor is left out.
    """
    if not (call_start := _find_call_start(workspace, session_id, call_id)):
        return
    opened_at, source_paths = call_start
    for root in list_other_worktrees(workspace.root):
        if is_worktree_created_after(root, opened_at):
            with (
                Workspace(root) as worktree,
                worktree.database.open_transaction(write=True) as transaction,
            ):
                if not has_version_since(transaction, int(opened_at * 10**9)):
                    _reconstruct_snapshot(transaction, opened_at)
                    turn = prepare_turn(transaction, session_id, call_id, reporter)
                    open_interval(transaction, turn.number, call_id, source_paths=source_paths)


def _find_call_start(
    workspace: Workspace, session_id: str, call_id: str
) -> tuple[float, list[str]] | None:
    for candidate in (workspace, *list_linked_workspaces(workspace)):
        with candidate.database.open_transaction() as transaction:
            conversation_id = resolve_conversation_id(transaction, session_id)
            if intervals := list_call_intervals(transaction, conversation_id, call_id):
                return get_interval_start(transaction, intervals[0].id)
    return None


def _reconstruct_snapshot(transaction: Transaction, taken_at: float) -> None:
    """Take a snapshot, then reset the files that differ from the first checkout to that state."""
    state = read_repository_state(transaction.root)
    if not state.head or not os.path.exists(os.path.join(state.git_directory, "index")):
        take_snapshot(transaction)  # Nothing was checked out.
        return
    first_reflog = state.reflog[-1:]
    commit_id = first_reflog[0].split()[0] if first_reflog else state.head
    with TemporaryDirectory() as output_directory:
        exported_files = export_replaced_files(transaction.root, commit_id, output_directory)
        old_versions = {
            path: save_file(transaction, file).version
            for path, file in exported_files.items()
            if file
        }
    append_versions(transaction, old_versions, VersionSource.SNAPSHOT)
    take_snapshot(transaction)
    delete_observations(transaction, exported_files)
    save_observations(
        transaction, {path: FileObservation(old_versions[path]) for path in old_versions}
    )
    snapshot = get_last_snapshot(transaction)
    first_state = state.build_earlier_state(commit_id, first_reflog)
    repositories = snapshot.repositories | {"": first_state}
    save_snapshot(
        transaction,
        SnapshotRecord(int(taken_at * 10**9), snapshot.last_entry_id, [], repositories),
    )
