"""Deciding whether a file that the last snapshot lacks was created after it.

The file may instead have existed already, ignored or outside the workspace. No rewind may delete
such a file.
"""

import os
import time
from contextlib import suppress
from functools import cached_property
lazy from collections.abc import Collection

from stet.filetree.regenerable import is_regenerable
from stet.paths import get_relative_path, list_parent_directories
from stet.storage.database import Transaction
from stet.storage.directories import is_directory_saved
from stet.storage.journal import ABSENT, NOT_SNAPSHOTTED, FileVersion, append_entry, get_observation
from stet.storage.snapshots import (
    SnapshotRecord,
    get_blob_hashes,
    get_deleted_files,
    get_versions_at_entry,
)
from stet.turns.file_versions import is_one_tick_before, is_unmodified_since, load_content
lazy from stet.filetree.creation_time import read_creation_time_ns
lazy from stet.filetree.gitignore import IgnoreRules, find_ignored_paths
lazy from stet.storage.turn_queries import TurnRecord, get_turn_record


def record_new_files(
    transaction: Transaction,
    snapshot: SnapshotRecord,
    known_paths: Collection[str],
    new_versions: dict[str, FileVersion],
) -> None:
    """Append journal entries for the files in `new_versions`, which the last `snapshot` lacks.

    The changes to `known_paths` must already be in the journal.
    """
    if not snapshot.taken_at_ns or not new_versions:
        return
    root = transaction.root
    previous_tree = _PreviousTree(transaction, snapshot, known_paths)
    # `git add --force` makes an ignored file appear in the listing.
    force_added_paths = (
        find_ignored_paths(root, new_versions, include_tracked=True)
        if snapshot.repositories
        else set()
    )
    for path, version in new_versions.items():
        try:
            status = os.lstat(f"{root}/{path}")
        except OSError:
            continue
        if version.is_absent:
            continue
        if path not in previous_tree.deleted_files and (
            path in force_added_paths or previous_tree.is_ignored(path)
        ):
            if not is_unmodified_since(status, snapshot.taken_at_ns):
                append_entry(transaction, path, NOT_SNAPSHOTTED, version)
        elif previous_tree.is_preexisting_file(path, status, version):
            append_entry(transaction, path, NOT_SNAPSHOTTED, version)
        else:
            new_directory_count = previous_tree.count_new_directories(path)
            append_entry(transaction, path, ABSENT, version, new_directory_count)


def select_unsaved_sources(
    transaction: Transaction, turn_number: int, absolute_paths: Collection[str]
) -> list[str]:
    """Return the paths that are older than the turn and in no snapshot.

    If a command that names one of them removes it, a file that it creates may be the only copy.
    """
    source_paths = []
    for absolute_path in absolute_paths:
        path = get_relative_path(transaction.root, absolute_path)
        if path is not None and (
            get_observation(transaction, path)
            or is_directory_saved(transaction, "" if path == "." else path)
            or _is_build_output(path, is_directory=os.path.isdir(absolute_path))
        ):
            continue
        turn = get_turn_record(transaction, turn_number)
        with suppress(OSError):
            if turn and os.lstat(absolute_path).st_mtime < turn.began_at:
                source_paths.append(absolute_path)
    return source_paths


def _is_build_output(path: str, *, is_directory: bool) -> bool:
    """A file counts only by its own name, because users also keep files in `build/` or `out/`."""
    return is_regenerable(
        path if is_directory else os.path.basename(path), is_directory=is_directory
    )


class _PreviousTree:
    """The tree at the last snapshot, reconstructed on demand from the journal."""

    def __init__(
        self, transaction: Transaction, snapshot: SnapshotRecord, known_paths: Collection[str]
    ) -> None:
        self._transaction = transaction
        self._snapshot = snapshot
        self._known_paths = known_paths

    def is_ignored(self, path: str) -> bool:
        """Return whether .gitignore files that have changed since the snapshot ignored `path`."""
        return self._ignore_rules is not None and self._ignore_rules.is_ignored(path)

    def count_new_directories(self, path: str) -> int:
        return len(set(list_parent_directories(path)) - self._directories)

    def is_preexisting_file(self, path: str, status: os.stat_result, version: FileVersion) -> bool:
        """Return whether the file existed before the turn, where no snapshot included it."""
        # A file that was moved within the workspace is recognized by its content.
        if version.blob_hash in self._removed_hashes:
            return False
        if is_unmodified_since(status, self._snapshot.taken_at_ns):
            return True
        turn_began_at = self._last_turn.began_at if self._last_turn else time.time()
        start_ns = min(self._snapshot.taken_at_ns, int(turn_began_at * 10**9))
        created_at_ns = read_creation_time_ns(f"{self._transaction.root}/{path}", status)
        if not is_one_tick_before(created_at_ns, start_ns):
            return False
        # A file that was both moved and edited may be any of the deleted files.
        may_be_moved = self.deleted_files and not is_one_tick_before(status.st_mtime_ns, start_ns)
        has_duplicate = status.st_nlink > 1 or version.blob_hash in self._known_hashes
        return not may_be_moved and not has_duplicate

    @cached_property
    def deleted_files(self) -> dict[str, str | None]:
        """The blob hash of each file deleted since the snapshot or the start of the last turn."""
        since_entry_id = self._snapshot.last_entry_id
        if self._last_turn:
            since_entry_id = min(since_entry_id, self._last_turn.since_entry_id)
        return get_deleted_files(self._transaction, since_entry_id)

    @cached_property
    def _last_turn(self) -> TurnRecord | None:
        return get_turn_record(self._transaction)

    @cached_property
    def _replaced_versions(self) -> dict[str, FileVersion]:
        """The snapshot's version of each file that has changed since."""
        return get_versions_at_entry(self._transaction, self._snapshot.last_entry_id)

    @cached_property
    def _removed_hashes(self) -> set[str]:
        replaced_hashes = (version.blob_hash for version in self._replaced_versions.values())
        return set(filter(None, (*self.deleted_files.values(), *replaced_hashes)))

    @cached_property
    def _known_hashes(self) -> set[str]:
        blob_hashes = get_blob_hashes(self._transaction)
        return {blob_hash for path, blob_hash in blob_hashes.items() if path in self._known_paths}

    @cached_property
    def _ignore_rules(self) -> IgnoreRules | None:
        """The snapshot's .gitignore files, or None if none has changed."""
        if any(path.rpartition("/")[2] == ".gitignore" for path in self._replaced_versions):
            return IgnoreRules(self._read_file)
        return None

    def _read_file(self, path: str) -> bytes | None:
        version = self._replaced_versions.get(path)
        if version is None and path in self._known_paths:
            observation = get_observation(self._transaction, path)
            version = observation.version if observation else None
        if version is None or not version.is_regular_file:
            return None
        return load_content(self._transaction, version)

    @cached_property
    def _directories(self) -> set[str]:
        created_paths = {
            path for path, version in self._replaced_versions.items() if version.is_absent
        }
        directories = {
            path.rpartition("/")[0] for path in self._known_paths if path not in created_paths
        }
        directories.update(self._snapshot.untracked_directories)
        return directories.union(*map(list_parent_directories, directories))
