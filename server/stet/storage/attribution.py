"""Reading the journal entries and the attribution intervals that cover them."""

import json
import os
from dataclasses import dataclass
from enum import StrEnum
lazy from collections.abc import Mapping

from stet.storage.database import Transaction
from stet.storage.journal import FileVersion


class ChangeCause(StrEnum):
    """The stored cause of a change that no turn made."""

    GIT = "git"
    REWIND = "rewind"
    USER = "user"


@dataclass(frozen=True)
class JournalEntry:
    """One observed change. `new_directory_count` parent directories were created with the file.

    `git_objects` are the committed blobs before and after a change by git, if they are known.
    """

    id: int
    observed_at: float
    path: str
    old_version: FileVersion
    new_version: FileVersion
    new_directory_count: int
    cause: ChangeCause | None
    is_reverted: bool
    is_ignored: bool
    git_objects: tuple[str, ...]

    @property
    def is_directory(self) -> bool:
        return self.path.endswith("/")


@dataclass(frozen=True)
class AttributionInterval:
    """The entries with since_entry_id < id <= until_entry_id, which a turn may have caused.

    `path` is None if the interval covers all files. `expected_hash` is the content that a file
    tool was about to write, if that was known.
    """

    turn_number: int
    path: str | None
    since_entry_id: int
    until_entry_id: int
    expected_hash: str | None
    opened_at: float
    is_whole_turn: bool
    is_between_calls: bool
    is_finished: bool
    is_interrupted: bool


def list_entries(transaction: Transaction, since_entry_id: int) -> list[JournalEntry]:
    """Return the entries after `since_entry_id` in order, except those that a rewind caused."""
    clause = "WHERE id > ? AND cause IS NOT ? ORDER BY id"
    return _select_entries(transaction, clause, since_entry_id, ChangeCause.REWIND)


def list_path_entries(
    transaction: Transaction, path: str, since_entry_id: int
) -> list[JournalEntry]:
    """Return all entries of `path` after `since_entry_id`, in order."""
    clause = "WHERE path = ? AND id > ? ORDER BY id"
    return _select_entries(transaction, clause, os.fsencode(path), since_entry_id)


def get_last_path_entry(transaction: Transaction, path: str) -> JournalEntry | None:
    clause = "WHERE path = ? ORDER BY id DESC LIMIT 1"
    return next(iter(_select_entries(transaction, clause, os.fsencode(path))), None)


def list_recent_entries(transaction: Transaction, since_time: float) -> list[JournalEntry]:
    """Return all entries observed after `since_time`, in order."""
    return _select_entries(transaction, "WHERE seen_at > ? ORDER BY id", since_time)


def _select_entries(
    transaction: Transaction, clause: str, *parameters: object
) -> list[JournalEntry]:
    rows = transaction.connection.execute(
        "SELECT id, seen_at, path, old_hash, old_mode, new_hash, new_mode, new_folders, cause,"
        f" undone_by, ignored, git_objects FROM change {clause}",
        parameters,
    )
    return [
        JournalEntry(
            id=row[0],
            observed_at=row[1],
            path=os.fsdecode(row[2]),
            old_version=FileVersion(row[3], row[4]),
            new_version=FileVersion(row[5], row[6]),
            new_directory_count=row[7],
            cause=None if row[8] is None else ChangeCause(row[8]),
            is_reverted=row[9] is not None,
            is_ignored=bool(row[10]),
            git_objects=tuple((row[11] or "").split()),
        )
        for row in rows
    ]


def list_intervals(transaction: Transaction, since_entry_id: int) -> list[AttributionInterval]:
    """Return the intervals that are open or cover an entry after `since_entry_id`."""
    rows = transaction.connection.execute(
        "SELECT turn, path, since, coalesce(until, 1 << 62), expected, opened, call, finished,"
        " closed FROM claim WHERE until IS NULL OR until > max(since, ?)",
        (since_entry_id,),
    )
    return [
        AttributionInterval(
            turn_number=row[0],
            path=None if row[1] is None else os.fsdecode(row[1]),
            since_entry_id=row[2],
            until_entry_id=row[3],
            expected_hash=row[4],
            opened_at=row[5],
            is_whole_turn=row[6] is None,
            is_between_calls=row[6] == b"",
            is_finished=bool(row[7]),
            is_interrupted=row[6] == b"" and row[8] is not None,
        )
        for row in rows
    ]


def get_entry_id_before_turn(transaction: Transaction, turn_number: int) -> int:
    """Return the id of the last entry that precedes turn `turn_number` and all later turns."""
    query = "SELECT coalesce(min(since), 1 << 62) FROM turn WHERE number >= ?"
    return int(transaction.connection.execute(query, (turn_number,)).fetchone()[0])


def list_call_times(transaction: Transaction, conversation_id: bytes) -> list[tuple[float, float]]:
    """Return the start and the end of each finished tool call of a conversation."""
    return transaction.connection.execute(
        "SELECT opened, closed FROM claim JOIN turn ON turn = number"
        " WHERE session = ? AND finished AND call IS NOT NULL AND closed IS NOT NULL",
        (conversation_id,),
    ).fetchall()


def list_call_sources(transaction: Transaction, entry_id: int) -> list[str]:
    """Return the unsaved files that the commands which cover `entry_id` named."""
    rows = transaction.connection.execute(
        "SELECT sources FROM claim"
        " WHERE sources IS NOT NULL AND since < ?1 AND ?1 <= coalesce(until, ?1)",
        (entry_id,),
    )
    return [*json.loads(sources) for (sources,) in rows]


def mark_user_change(transaction: Transaction, entry_id: int) -> None:
    query = "UPDATE change SET cause = ? WHERE id = ? AND cause IS NULL"
    transaction.connection.execute(query, (ChangeCause.USER, entry_id))


def mark_git_changes(
    transaction: Transaction, objects_by_path: Mapping[str, tuple[str, ...]], since_entry_id: int
) -> None:
    """Set git as the cause of these paths' entries after `since_entry_id` that have none."""
    transaction.connection.executemany(
        "UPDATE change SET cause = ?, git_objects = ? WHERE path = ? AND id > ? AND cause IS NULL",
        (
            (ChangeCause.GIT, " ".join(objects), os.fsencode(path), since_entry_id)
            for path, objects in objects_by_path.items()
        ),
    )
