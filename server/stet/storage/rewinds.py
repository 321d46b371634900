"""Rewinds (table `rewind`) and their file operations (table `rewind_step`)."""

import json
import os
from dataclasses import dataclass
lazy from collections.abc import Collection, Iterable

from stet.storage.database import Transaction
from stet.storage.journal import FileVersion


@dataclass(frozen=True)
class RewindRecord:
    """A rewind, or the undo of rewind `undone_rewind_id`.

    `is_undone` means that an undo was attempted, which may have skipped files. `has_operations`
    means that some of its operations are not undone. Its parts in other worktrees have the same
    `batch`, which is greater for a later rewind. A partial rewind selected only some paths.
    """

    id: int
    turn_numbers: list[int]
    undone_rewind_id: int | None
    is_undone: bool
    has_operations: bool
    conversation_id: bytes
    batch: int
    is_partial: bool


@dataclass
class FileOperation:
    """Change a file from `old_version` to `new_version`, which reverts the entries `entry_ids`.

    A deletion also removes the innermost `new_directory_count` parent directories, if empty.
    """

    path: str
    old_version: FileVersion
    new_version: FileVersion
    new_directory_count: int
    entry_ids: list[int]

    @property
    def is_deletion(self) -> bool:
        return self.new_version.is_absent

    @property
    def is_directory(self) -> bool:
        return self.path.endswith("/")


def insert_rewind(
    transaction: Transaction,
    operations: Iterable[FileOperation],
    turn_numbers: list[int],
    undone_rewind_id: int | None,
    batch: int,
    *,
    is_partial: bool,
) -> int:
    """Insert a pending rewind and return its id."""
    cursor = transaction.connection.execute(
        "INSERT INTO rewind (session, turns, undoes, batch, partial)"
        " VALUES ((SELECT session FROM turn WHERE number = ?), ?, ?, ?, ?)",
        (turn_numbers[0], json.dumps(turn_numbers), undone_rewind_id, batch, is_partial),
    )
    rewind_id = cursor.lastrowid or 0
    transaction.connection.executemany(
        "INSERT INTO rewind_step VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (
                rewind_id,
                os.fsencode(operation.path),
                operation.old_version.blob_hash,
                operation.old_version.mode,
                operation.new_version.blob_hash,
                operation.new_version.mode,
                operation.new_directory_count,
                json.dumps(operation.entry_ids),
            )
            for operation in operations
        ),
    )
    return rewind_id


def _select_rewinds(
    transaction: Transaction, clause: str, *parameters: object
) -> list[RewindRecord]:
    rows = transaction.connection.execute(
        "SELECT id, turns, undoes, undone, id IN (SELECT rewind FROM rewind_step),"
        f" session, batch, partial FROM rewind {clause}",
        parameters,
    )
    return [
        RewindRecord(
            row[0],
            json.loads(row[1]),
            row[2],
            bool(row[3]),
            bool(row[4]),
            row[5],
            row[6],
            bool(row[7]),
        )
        for row in rows
    ]


def list_pending_rewinds(transaction: Transaction) -> list[RewindRecord]:
    return _select_rewinds(transaction, "WHERE pending")


def list_rewinds_after(transaction: Transaction, rewind_id: int) -> list[RewindRecord]:
    """Return the rewinds and undos after `rewind_id`, oldest first."""
    return _select_rewinds(transaction, "WHERE id > ? ORDER BY id", rewind_id)


def list_undo_candidates(
    transaction: Transaction, conversation_ids: Collection[bytes] | None
) -> list[RewindRecord]:
    """Return the rewinds, without undos, of some or all conversations, newest first."""
    return [
        rewind
        for rewind in _select_rewinds(transaction, "WHERE undoes IS NULL ORDER BY id DESC")
        if conversation_ids is None or rewind.conversation_id in conversation_ids
    ]


def list_unreported_rewinds(transaction: Transaction, conversation_id: bytes) -> list[RewindRecord]:
    """Return the completed rewinds and undos that the conversation's model does not know of."""
    clause = "WHERE NOT reported AND NOT pending AND session = ? ORDER BY id"
    return _select_rewinds(transaction, clause, conversation_id)


def mark_rewinds_reported(transaction: Transaction, conversation_id: bytes) -> None:
    query = "UPDATE rewind SET reported = 1 WHERE NOT reported AND NOT pending AND session = ?"
    transaction.connection.execute(query, (conversation_id,))


def get_last_rewind_id(transaction: Transaction) -> int:
    """Return the id of the last rewind or undo, or 0 if there is none."""
    query = "SELECT coalesce(max(id), 0) FROM rewind"
    return int(transaction.connection.execute(query).fetchone()[0])


def list_file_operations(transaction: Transaction, rewind_id: int) -> list[FileOperation]:
    rows = transaction.connection.execute(
        "SELECT path, old_hash, old_mode, new_hash, new_mode, new_folders, changes"
        " FROM rewind_step WHERE rewind = ? ORDER BY path",
        (rewind_id,),
    )
    return [
        FileOperation(
            path=os.fsdecode(row[0]),
            old_version=FileVersion(row[1], row[2]),
            new_version=FileVersion(row[3], row[4]),
            new_directory_count=row[5],
            entry_ids=json.loads(row[6]),
        )
        for row in rows
    ]


def is_last_rewind_output(transaction: Transaction, path: str, blob_hash: str) -> bool:
    """Return whether the last rewind or undo wrote the content `blob_hash` to `path`."""
    rows = transaction.connection.execute(
        "SELECT 1 FROM rewind_step WHERE rewind = (SELECT max(id) FROM rewind)"
        " AND path = ? AND new_hash = ?",
        (os.fsencode(path), blob_hash),
    )
    return rows.fetchone() is not None


def delete_file_operations(transaction: Transaction, rewind_id: int, paths: Iterable[str]) -> None:
    transaction.connection.executemany(
        "DELETE FROM rewind_step WHERE rewind = ? AND path = ?",
        ((rewind_id, os.fsencode(path)) for path in paths),
    )


def set_reverting_rewind(
    transaction: Transaction, entry_ids: Iterable[int], rewind_id: int | None
) -> None:
    """Mark journal entries as reverted by `rewind_id`, or with None as not reverted."""
    transaction.connection.executemany(
        "UPDATE change SET undone_by = ? WHERE id = ?",
        ((rewind_id, entry_id) for entry_id in entry_ids),
    )


def clear_pending_flag(transaction: Transaction, rewind_id: int) -> None:
    transaction.connection.execute("UPDATE rewind SET pending = 0 WHERE id = ?", (rewind_id,))


def mark_rewind_undone(transaction: Transaction, rewind_id: int) -> None:
    connection = transaction.connection
    connection.execute("UPDATE rewind SET undone = 1 WHERE id = ?", (rewind_id,))
    connection.execute("UPDATE turn SET rewound_by = NULL WHERE rewound_by = ?", (rewind_id,))


def mark_turns_rewound(transaction: Transaction, rewind: RewindRecord) -> None:
    transaction.connection.executemany(
        "UPDATE turn SET rewound_by = coalesce(rewound_by, ?) WHERE number = ?",
        ((rewind.id, number) for number in rewind.turn_numbers),
    )
