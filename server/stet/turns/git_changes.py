"""Marking the changes that git made in a switch, a pull or a checkout, which belong to no turn."""

import os
import posixpath

from stet.git.errors import GitError
from stet.git.head_moves import (
    RepositoryState,
    find_paths_changed_by_git,
    read_repository_state,
    read_sparse_flags,
)
from stet.storage.database import Transaction
from stet.storage.snapshots import SnapshotRecord, get_versions_at_entry
lazy from stet.storage.attribution import list_entries, mark_git_changes


def record_git_changes(
    transaction: Transaction, repositories: list[str], snapshot: SnapshotRecord
) -> dict[str, RepositoryState]:
    """Mark git's changes since `snapshot`, and return the current state of each repository."""
    states = {}
    for repository in repositories:
        old_state = snapshot.repositories.get(repository)
        if old_state and old_state.is_current():
            states[repository] = old_state
            continue
        try:
            new_state = read_repository_state(os.path.join(transaction.root, repository))
        except GitError:
            continue
        states[repository] = new_state.truncate_reflog()
        if snapshot.taken_at_ns:
            # A new repository, such as a clone or a submodule, started without any commit.
            old_state = old_state or new_state.build_earlier_state("", [])
            _mark_changes(transaction, repository, old_state, new_state, snapshot.last_entry_id)
    return states


def _mark_changes(
    transaction: Transaction,
    repository: str,
    old_state: RepositoryState,
    new_state: RepositoryState,
    since_entry_id: int,
) -> None:
    worktree, prefix = os.path.join(transaction.root, repository), posixpath.join(repository, "")
    try:
        inner_objects = find_paths_changed_by_git(worktree, old_state, new_state)
        objects_by_path = {prefix + path: objects for path, objects in inner_objects.items()}
        if old_state.sparse_signature not in (None, new_state.sparse_signature):
            is_excluded = {
                prefix + path: flag for path, flag in read_sparse_flags(worktree).items()
            }
            for entry in list_entries(transaction, since_entry_id):
                if entry.path in is_excluded:
                    version = entry.new_version if is_excluded[entry.path] else entry.old_version
                    if version.is_absent:
                        objects_by_path.setdefault(entry.path, ())
    except GitError:
        # HEAD has moved and git cannot compute the diff, so git may have made any change.
        changed_paths = get_versions_at_entry(transaction, since_entry_id)
        objects_by_path = {path: () for path in changed_paths if path.startswith(prefix)}
    mark_git_changes(transaction, objects_by_path, since_entry_id)
