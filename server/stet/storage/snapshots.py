"""The last snapshot, and the queries over all observed files that a snapshot needs."""

import json
import os
lazy from collections.abc import Iterable

from stet.git.head_moves import RepositoryState
from stet.storage.database import Transaction
from stet.storage.journal import FileVersion


class SnapshotRecord:
    """`taken_at_ns` is 0 before the first snapshot. `repositories` is keyed by relative path."""

    def __init__(
        self,
        taken_at_ns: int,
        last_entry_id: int,
        untracked_directories: list[str],
        repositories: dict[str, RepositoryState],
    ) -> None:
        self.taken_at_ns = taken_at_ns
        self.last_entry_id = last_entry_id
        self.untracked_directories = untracked_directories
        self.repositories = repositories


def get_last_snapshot(transaction: Transaction) -> SnapshotRecord:
    query = "SELECT taken_ns, last_change, folders, repositories FROM snapshot"
    row = transaction.connection.execute(query).fetchone()
    if row is None:
        return SnapshotRecord(0, 0, [], {})
    repositories = {
        path: RepositoryState(
            git_directory=state["folder"],
            signature=state["stamp"],
            head=state["head"],
            merge_head=state["merging"],
            reflog=state["reflog"],
            sparse_signature=state.get("sparse"),
        )
        for path, state in json.loads(row[3]).items()
    }
    return SnapshotRecord(row[0], row[1], json.loads(row[2]), repositories)


def save_snapshot(transaction: Transaction, snapshot: SnapshotRecord) -> None:
    repositories = {
        path: {
            "folder": state.git_directory,
            "stamp": state.signature,
            "head": state.head,
            "merging": state.merge_head,
            "reflog": state.reflog,
            "sparse": state.sparse_signature,
        }
        for path, state in snapshot.repositories.items()
    }
    transaction.connection.execute(
        "INSERT OR REPLACE INTO snapshot VALUES (1, ?, ?, ?, ?)",
        (
            snapshot.taken_at_ns,
            snapshot.last_entry_id,
            json.dumps(snapshot.untracked_directories),
            json.dumps(repositories),
        ),
    )


def get_stat_signatures(transaction: Transaction) -> dict[str, int]:
    """Map each observed path to its stat signature."""
    # One row with two lists loads several times faster than a row for each file. No path
    # contains the separator.
    paths, signatures = transaction.connection.execute(
        "SELECT CAST(group_concat(path, '//') AS BLOB), json_group_array(stamp) FROM seen"
    ).fetchone()
    if paths is None:
        return {}
    return dict(zip(os.fsdecode(paths).split("//"), json.loads(signatures), strict=True))


def get_blob_hashes(transaction: Transaction) -> dict[str, str]:
    """Map each observed path that has saved content to its blob hash."""
    rows = transaction.connection.execute("SELECT path, hash FROM seen WHERE hash IS NOT NULL")
    return {os.fsdecode(path): blob_hash for path, blob_hash in rows}


def get_unprotected_modes(transaction: Transaction) -> dict[str, int]:
    """Map each path that is not ignored and could not be saved to its negative mode."""
    rows = transaction.connection.execute(
        "SELECT path, mode FROM seen WHERE mode < 0 AND NOT ignored"
    )
    return {os.fsdecode(path): mode for path, mode in rows}


def get_versions_at_entry(transaction: Transaction, entry_id: int) -> dict[str, FileVersion]:
    """Map each path that changed after `entry_id` to the version that it had then."""
    query = "SELECT path, old_hash, old_mode FROM change WHERE id > ? ORDER BY id DESC"
    rows = transaction.connection.execute(query, (entry_id,))
    return {os.fsdecode(path): FileVersion(blob_hash, mode) for path, blob_hash, mode in rows}


def get_deleted_files(transaction: Transaction, since_entry_id: int) -> dict[str, str | None]:
    """Map each path that was deleted after `since_entry_id` to its last blob hash."""
    query = "SELECT path, old_hash FROM change WHERE id > ? AND new_mode = 0"
    rows = transaction.connection.execute(query, (since_entry_id,))
    return {os.fsdecode(path): blob_hash for path, blob_hash in rows}


def list_active_interval_paths(transaction: Transaction) -> list[str]:
    """Return the paths named by an open interval, or by any interval of a running turn."""
    rows = transaction.connection.execute(
        "SELECT path FROM claim WHERE until IS NULL"
        " UNION SELECT path FROM claim JOIN turn ON turn = number WHERE ended IS NULL"
    )
    return [os.fsdecode(path) for (path,) in rows if path is not None]


def delete_observations(transaction: Transaction, paths: Iterable[str]) -> None:
    query = "DELETE FROM seen WHERE path = ?"
    transaction.connection.executemany(query, ((os.fsencode(path),) for path in paths))


def get_ignored_paths(transaction: Transaction) -> set[str]:
    """Return the observed files that were ignored at the last snapshot."""
    rows = transaction.connection.execute("SELECT path FROM seen WHERE ignored")
    return {os.fsdecode(path) for (path,) in rows}


def set_ignored_flags(transaction: Transaction, paths: Iterable[str], *, is_ignored: bool) -> None:
    query = "UPDATE seen SET ignored = ? WHERE path = ?"
    transaction.connection.executemany(query, ((is_ignored, os.fsencode(path)) for path in paths))


def mark_ignored_entries(transaction: Transaction, since_entry_id: int) -> None:
    """Copy the `ignored` flag of the observed files to their entries after `since_entry_id`."""
    transaction.connection.execute(
        "UPDATE change SET ignored = 1 WHERE id > ?"
        " AND (SELECT ignored FROM seen WHERE path = change.path)",
        (since_entry_id,),
    )


def get_last_unignored_entry_id(transaction: Transaction) -> int:
    query = "SELECT id FROM change WHERE NOT ignored ORDER BY id DESC LIMIT 1"
    row = transaction.connection.execute(query).fetchone()
    return int(row[0]) if row else 0


def has_pending_rewind(transaction: Transaction) -> bool:
    return (
        transaction.connection.execute("SELECT 1 FROM rewind WHERE pending").fetchone() is not None
    )
