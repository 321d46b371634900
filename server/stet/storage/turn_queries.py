"""Listing, ending and merging turns. A `conversation_id` of None selects all conversations."""

import json
import time

from stet.storage.database import Transaction
from stet.storage.encoding import decode_column, encode_column
from stet.storage.journal import get_last_entry_id
from stet.storage.turns import Reporter, resolve_conversation_id

_MAX_TURN_NUMBER = 1 << 62  # A larger parameter could overflow SQLite's 64-bit integers.


class TurnRecord:
    """A stored turn.

    `since_entry_id` is the last journal entry before it. `rewind_id` is the rewind that reverted
    it. `unprotected_files` maps each path that could not be saved to a message.
    """

    def __init__(
        self,
        *,
        number: int,
        conversation_id: bytes,
        prompt: str,
        reporters: Reporter,
        began_at: float,
        ended_at: float | None,
        since_entry_id: int,
        unprotected_files: dict[str, str],
        rewind_id: int | None,
    ) -> None:
        self.number = number
        self.conversation_id = conversation_id
        self.prompt = prompt
        self.reporters = reporters
        self.began_at = began_at
        self.ended_at = ended_at
        self.since_entry_id = since_entry_id
        self.unprotected_files = unprotected_files
        self.rewind_id = rewind_id


def _select_turns(transaction: Transaction, clause: str, *parameters: object) -> list[TurnRecord]:
    rows = transaction.connection.execute(
        "SELECT number, session, prompt, reporters, began, ended, since, unprotected, rewound_by"
        f" FROM turn {clause}",
        parameters,
    )
    return [
        TurnRecord(
            number=row[0],
            conversation_id=row[1],
            prompt=decode_column(row[2]),
            reporters=Reporter(row[3]),
            began_at=row[4],
            ended_at=row[5],
            since_entry_id=row[6],
            unprotected_files=json.loads(row[7]),
            rewind_id=row[8],
        )
        for row in rows
    ]


def resolve_conversation_filter(transaction: Transaction, session_id: str | None) -> bytes | None:
    return None if session_id is None else resolve_conversation_id(transaction, session_id)


def list_turn_records(transaction: Transaction, conversation_id: bytes | None) -> list[TurnRecord]:
    """Return the turns, oldest first."""
    clause = "WHERE session = coalesce(?, session) ORDER BY number"
    return _select_turns(transaction, clause, conversation_id)


def get_turn_record(
    transaction: Transaction, turn_number: int | None = None, conversation_id: bytes | None = None
) -> TurnRecord | None:
    """Return turn `turn_number`, by default the last turn."""
    turns = _select_turns(
        transaction,
        "WHERE session = coalesce(?, session) AND number = coalesce(?, number)"
        " ORDER BY number DESC LIMIT 1",
        conversation_id,
        None if turn_number is None else max(0, min(turn_number, _MAX_TURN_NUMBER)),
    )
    return turns[0] if turns else None


def list_turns_without_calls(
    transaction: Transaction, began_after: float, preferred_conversation_id: bytes
) -> list[TurnRecord]:
    """Return the running turns with no tool call yet, those of the preferred conversation first."""
    return _select_turns(
        transaction,
        "WHERE ended IS NULL AND began > ?"
        " AND NOT EXISTS (SELECT 1 FROM claim WHERE turn = number AND length(call))"
        " ORDER BY session = ? DESC, number",
        began_after,
        preferred_conversation_id,
    )


def list_open_turn_numbers(transaction: Transaction, conversation_id: bytes | None) -> list[int]:
    """Return the turns that are running or have an open interval, oldest first."""
    rows = transaction.connection.execute(
        "SELECT number FROM turn WHERE session = coalesce(?, session)"
        " AND (ended IS NULL OR number IN (SELECT turn FROM claim WHERE until IS NULL))",
        (conversation_id,),
    )
    return sorted(number for (number,) in rows)


def get_running_turn_number(transaction: Transaction, session_id: str) -> int | None:
    query = "SELECT max(number) FROM turn WHERE session = ? AND ended IS NULL"
    conversation_id = resolve_conversation_id(transaction, session_id)
    number: int | None = transaction.connection.execute(query, (conversation_id,)).fetchone()[0]
    return number


def get_turn_start_before(transaction: Transaction, unix_time: float) -> float:
    """Return when the last turn before `unix_time` began, or 0 if there is none."""
    query = "SELECT coalesce(max(began), 0) FROM turn WHERE began <= ?"
    return float(transaction.connection.execute(query, (unix_time,)).fetchone()[0])


def get_last_call_times(transaction: Transaction) -> dict[int, float]:
    """Map each turn that has an interval to the time at which its last one was opened."""
    query = "SELECT turn, max(opened) FROM claim WHERE call != x'' GROUP BY turn"
    return dict(transaction.connection.execute(query))


def get_history_counters(transaction: Transaction) -> tuple[object, ...]:
    """Return aggregates that change with the turn history, or () if there is no turn."""
    row = transaction.connection.execute(
        "SELECT count(*), max(number), count(ended), total(rewound_by),"
        " (SELECT max(id) FROM change), (SELECT total(finished) FROM claim) FROM turn"
    ).fetchone()
    return tuple(row) if row[0] else ()


def close_turn(transaction: Transaction, turn_number: int) -> None:
    """Call this right after a snapshot. A tool call that is still open stays unfinished."""
    transaction.connection.execute(
        "UPDATE claim SET until = ?, finished = call IS NULL WHERE turn = ? AND until IS NULL",
        (get_last_entry_id(transaction), turn_number),
    )
    transaction.connection.execute(
        "UPDATE turn SET ended = ? WHERE number = ? AND ended IS NULL", (time.time(), turn_number)
    )


def set_prompt_if_empty(transaction: Transaction, turn_number: int, prompt: str) -> None:
    query = "UPDATE turn SET prompt = ? WHERE number = ? AND length(prompt) = 0"
    transaction.connection.execute(query, (encode_column(prompt), turn_number))


def add_unprotected_files(
    transaction: Transaction, turn_number: int, messages_by_path: dict[str, str]
) -> None:
    if turn := get_turn_record(transaction, turn_number):
        transaction.connection.execute(
            "UPDATE turn SET unprotected = ? WHERE number = ?",
            (json.dumps(turn.unprotected_files | messages_by_path), turn_number),
        )


def add_conversation_alias(transaction: Transaction, alias: bytes, conversation_id: bytes) -> None:
    """Make `alias` resolve to `conversation_id`, and move its turns, rewinds and aliases there."""
    connection = transaction.connection
    for table in ("turn", "rewind", "session_alias"):
        query = f"UPDATE {table} SET session = ? WHERE session = ?"
        connection.execute(query, (conversation_id, alias))
    query = "INSERT OR REPLACE INTO session_alias VALUES (?, ?)"
    connection.execute(query, (alias, conversation_id))
