"""Opening and closing attribution intervals (table `claim`).

An interval is a range of journal entries that a turn may have caused. The edit hooks load this
module, so its records are plain classes.
"""

import json
import os
import time
lazy from collections.abc import Iterable, Sequence

from stet.storage.encoding import encode_column
from stet.storage.journal import FileVersion, get_last_entry_id
lazy from stet.storage.database import Transaction


class CallInterval:
    """An unfinished interval of a tool call. `path` is None if it covers the whole tree."""

    __slots__ = ("expected_hash", "id", "path", "since_entry_id", "turn_number")

    def __init__(
        self,
        interval_id: int,
        turn_number: int,
        path: str | None,
        expected_hash: str | None,
        since_entry_id: int,
    ) -> None:
        self.id = interval_id
        self.turn_number = turn_number
        self.path = path
        self.expected_hash = expected_hash
        self.since_entry_id = since_entry_id


def open_interval(
    transaction: Transaction,
    turn_number: int,
    call_id: str | None = None,
    path: str | None = None,
    expected_hash: str | None = None,
    source_paths: Sequence[str] = (),
    transcript: tuple[str, str] | None = None,
) -> None:
    """Without `call_id` the interval lasts the whole turn. Without `path` it covers all files."""
    transaction.connection.execute(
        "INSERT INTO claim (turn, call, path, expected, opened, since, sources, transcript)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            turn_number,
            None if call_id is None else encode_column(call_id),
            None if path is None else os.fsencode(path),
            expected_hash,
            time.time(),
            get_last_entry_id(transaction),
            json.dumps(source_paths) if source_paths else None,
            json.dumps(transcript) if transcript else None,
        ),
    )


def list_call_intervals(
    transaction: Transaction, conversation_id: bytes, call_id: str
) -> list[CallInterval]:
    """Return the intervals of the latest call with `call_id`, unless it has finished.

    An interval over all files that is already closed stays closed, and is not returned: the result
    of a background command may arrive after any number of changes by the user.
    """
    rows = transaction.connection.execute(
        "SELECT path, id, turn, expected, since, finished OR (path IS NULL AND until IS NOT NULL)"
        " FROM claim WHERE call = ? AND turn IN"
        " (SELECT number FROM turn WHERE session = ? ORDER BY number DESC LIMIT 2) ORDER BY id",
        (encode_column(call_id), conversation_id),
    )
    latest_rows = {row[0]: row for row in rows}.values()
    return [
        CallInterval(interval_id, turn, path and os.fsdecode(path), expected_hash, since)
        for path, interval_id, turn, expected_hash, since, is_over in latest_rows
        if not is_over
    ]


def get_interval_start(transaction: Transaction, interval_id: int) -> tuple[float, list[str]]:
    """Return the time at which the interval opened, and its `source_paths`."""
    query = "SELECT opened, coalesce(sources, '[]') FROM claim WHERE id = ?"
    opened_at, sources = transaction.connection.execute(query, (interval_id,)).fetchone()
    return opened_at, json.loads(sources)


def list_interruptible_calls(transaction: Transaction) -> list[tuple[CallInterval, list[str]]]:
    """Return each open interval that covers an entry and has a `transcript`, with that value."""
    rows = transaction.connection.execute(
        "SELECT id, turn, since, transcript FROM claim"
        " WHERE until IS NULL AND transcript IS NOT NULL AND since < ?",
        (get_last_entry_id(transaction),),
    )
    return [
        (CallInterval(interval_id, turn, None, None, since), json.loads(transcript))
        for interval_id, turn, since, transcript in rows
    ]


def add_interrupted_intervals(
    transaction: Transaction, turn_number: int, entry_ids: Iterable[int], interrupted_at: float
) -> None:
    """Attribute `entry_ids` to a turn's command that was interrupted after it made them."""
    transaction.connection.executemany(
        "INSERT INTO claim (turn, call, path, opened, since, until, closed)"
        " SELECT ?1, x'', path, ?2, id - 1, id, ?2 FROM change WHERE id = ?3",
        ((turn_number, interrupted_at, entry_id) for entry_id in entry_ids),
    )


def close_intervals(
    transaction: Transaction, intervals: Iterable[CallInterval], *, is_finished: bool
) -> None:
    last_entry_id = get_last_entry_id(transaction)
    transaction.connection.executemany(
        "UPDATE claim SET until = ?, finished = ?, closed = ? WHERE id = ?",
        [(last_entry_id, is_finished, time.time(), interval.id) for interval in intervals],
    )


def abandon_call_intervals(transaction: Transaction, turn_number: int, call_id: str) -> None:
    """Close the open intervals of `call_id` without marking them as finished."""
    transaction.connection.execute(
        "UPDATE claim SET until = ? WHERE turn = ? AND call = ? AND until IS NULL",
        (get_last_entry_id(transaction), turn_number, encode_column(call_id)),
    )


def delete_call_intervals(transaction: Transaction, conversation_id: bytes, call_id: str) -> None:
    """Delete the unfinished intervals of `call_id`."""
    transaction.connection.execute(
        "DELETE FROM claim WHERE call = ? AND NOT finished"
        " AND turn IN (SELECT number FROM turn WHERE session = ?)",
        (encode_column(call_id), conversation_id),
    )


def get_new_versions(transaction: Transaction, interval_id: int) -> list[FileVersion]:
    """Return the result of each journal entry for the interval's path since it opened."""
    rows = transaction.connection.execute(
        "SELECT new_hash, new_mode FROM claim JOIN change USING (path)"
        " WHERE claim.id = ? AND change.id > since",
        (interval_id,),
    )
    return [FileVersion(*row) for row in rows]


def list_overlapping_requests(
    transaction: Transaction, interval: CallInterval
) -> list[tuple[str | None, str | None]]:
    """Return the (old, expected) hashes of the turn's calls on the path that overlap `interval`."""
    return transaction.connection.execute(
        "SELECT (SELECT old_hash FROM change WHERE path = claim.path AND id > claim.since"
        "  ORDER BY id LIMIT 1), expected FROM claim"
        " WHERE turn = :turn AND path = :path AND id != :id AND call != x''"
        " AND (until IS NULL OR closed >= (SELECT opened FROM claim WHERE id = :id))",
        {"turn": interval.turn_number, "path": os.fsencode(interval.path or ""), "id": interval.id},
    ).fetchall()


def narrow_interval(transaction: Transaction, interval_id: int, entry_id: int) -> None:
    """Make the interval cover only the journal entry `entry_id`."""
    query = "UPDATE claim SET since = ?, until = ? WHERE id = ?"
    transaction.connection.execute(query, (entry_id - 1, entry_id, interval_id))


def set_expected_hash(transaction: Transaction, interval_id: int, blob_hash: str | None) -> None:
    query = "UPDATE claim SET expected = ? WHERE id = ?"
    transaction.connection.execute(query, (blob_hash, interval_id))


def clear_interval(transaction: Transaction, interval_id: int) -> None:
    """Make the interval cover no journal entry."""
    transaction.connection.execute("UPDATE claim SET since = until WHERE id = ?", (interval_id,))


def add_entry_interval(
    transaction: Transaction, turn_number: int, entry_id: int, *, is_certain: bool = True
) -> None:
    """Attribute the entry `entry_id` to a turn: as a file tool's write, or else as ambiguous."""
    transaction.connection.execute(
        "INSERT INTO claim (turn, call, path, opened, since, until, finished)"
        " SELECT ?, x'', path, seen_at, id - 1, id, ? FROM change WHERE id = ?",
        (turn_number, is_certain, entry_id),
    )


def add_reported_interval(
    transaction: Transaction, turn_number: int, first_entry_id: int | None
) -> None:
    """Attribute the entries from `first_entry_id` on, if any, to a command with an unknown start.

    The interval opens at the end of the turn's previous one of this kind.
    """
    transaction.connection.execute(
        "INSERT INTO claim (turn, call, opened, since, until, finished, closed)"
        " SELECT number, x'', coalesce("
        "  (SELECT max(closed) FROM claim WHERE turn = number AND call = x'' AND finished), began),"
        " coalesce(?2 - 1, ?3), ?3, 1, ?4 FROM turn WHERE number = ?1",
        (turn_number, first_entry_id, get_last_entry_id(transaction), time.time()),
    )


def list_follow_up_changes(
    transaction: Transaction, since_entry_id: int
) -> list[tuple[int, int, str, str, str, float]]:
    """Return the unexplained changes after `since_entry_id` that follow one by a running turn.

    Each is the entry id, the turn, the path, both hashes, and the time of the turn's change.
    """
    rows = transaction.connection.execute(
        "SELECT new.id, max(turn), new.path, new.old_hash, new.new_hash, old.seen_at"
        " FROM change new CROSS JOIN change old ON old.id ="
        "  (SELECT max(id) FROM change WHERE path = new.path AND id < new.id)"
        " CROSS JOIN turn ON ended IS NULL AND began > strftime('%s', 'now') - 24 * 3600"
        " CROSS JOIN claim ON turn = number"
        " WHERE new.id > ? AND new.cause IS NULL AND old.cause IS NULL"
        " AND new.old_hash != new.new_hash AND finished AND claim.since < old.id"
        " AND old.id <= until AND (claim.path IS NULL OR claim.path = new.path)"
        " GROUP BY new.id HAVING min(turn) = max(turn)",
        (since_entry_id,),
    )
    return [(row[0], row[1], os.fsdecode(row[2]), row[3], row[4], row[5]) for row in rows]


def has_open_tree_interval(transaction: Transaction) -> bool:
    """Return whether any open interval covers all files."""
    query = "SELECT 1 FROM claim WHERE until IS NULL AND path IS NULL"
    return transaction.connection.execute(query).fetchone() is not None


def has_open_turn_interval(transaction: Transaction) -> bool:
    """Return whether any open interval lasts for a whole turn."""
    query = "SELECT 1 FROM claim WHERE until IS NULL AND call IS NULL"
    return transaction.connection.execute(query).fetchone() is not None


def has_open_interval(transaction: Transaction, turn_number: int) -> bool:
    query = "SELECT 1 FROM claim WHERE turn = ? AND until IS NULL"
    return transaction.connection.execute(query, (turn_number,)).fetchone() is not None


def get_active_turn_number(transaction: Transaction) -> int | None:
    """Return the turn of the newest open interval that covers all files."""
    query = "SELECT turn, max(id) FROM claim WHERE until IS NULL AND path IS NULL"
    turn_number: int | None = transaction.connection.execute(query).fetchone()[0]
    return turn_number
