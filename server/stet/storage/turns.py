"""The queries on turns that the edit hooks need. `turn_queries` has the others.

A conversation id is the encoded session id under which turns are stored. It differs from the
reported session id when that is an alias.
"""

import time
from enum import IntFlag

from stet.storage.encoding import encode_column
from stet.storage.journal import get_last_entry_id
lazy from stet.storage.database import Transaction


class Reporter(IntFlag):
    """The source that reports a turn. The values are stored.

    Only an AGENT, through its hooks or a plugin, waits for stet around each tool call. A PROXY
    may report the same message as the agent behind it. A PROMPT_HOOK is an agent that has reported
    the message, but may not report its calls: Gemini CLI runs no tool hooks over ACP.
    """

    PLAIN = 0
    PROXY = 1
    AGENT = 2
    PROMPT_HOOK = 4


class LatestTurn:
    """The last turn of a conversation."""

    __slots__ = ("accepts_calls", "is_running", "number", "reporters")

    def __init__(
        self, number: int, reporters: Reporter, accepts_calls: bool = True, is_running: bool = True
    ) -> None:
        self.number = number
        self.reporters = reporters
        self.accepts_calls = accepts_calls
        self.is_running = is_running


def resolve_conversation_id(transaction: Transaction, session_id: str) -> bytes:
    encoded_id = encode_column(session_id)
    query = "SELECT session FROM session_alias WHERE alias = ?"
    row = transaction.connection.execute(query, (encoded_id,)).fetchone()
    return bytes(row[0]) if row else encoded_id


def insert_turn(
    transaction: Transaction,
    conversation_id: bytes,
    prompt: str,
    reporter: Reporter,
    began_at: float | None = None,
) -> int:
    """Insert a running turn and return its number. `began_at` defaults to now."""
    last_entry_id = get_last_entry_id(transaction)
    cursor = transaction.connection.execute(
        "INSERT INTO turn (session, prompt, reporters, began, since) VALUES (?, ?, ?, ?, ?)",
        (conversation_id, encode_column(prompt), reporter, began_at or time.time(), last_entry_id),
    )
    return cursor.lastrowid or 0


def add_reporter(transaction: Transaction, turn_number: int, reporter: Reporter) -> None:
    """Once the agent itself reports, only changes during its calls are attributed to the turn."""
    connection = transaction.connection
    query = "UPDATE turn SET reporters = reporters | ? WHERE number = ?"
    connection.execute(query, (reporter, turn_number))
    if reporter == Reporter.AGENT:
        connection.execute(
            "DELETE FROM claim WHERE turn = ? AND path IS NULL"
            " AND (coalesce(call, x'') = x'' OR until IS NULL)",
            (turn_number,),
        )


def limit_turn_to_calls(transaction: Transaction, turn_number: int) -> bool:
    """Make the changes between a turn's calls ambiguous. Return False if it owns none."""
    cursor = transaction.connection.execute(
        "UPDATE claim SET call = x'' WHERE turn = ? AND until IS NULL"
        " AND coalesce(call, x'') = x''",
        (turn_number,),
    )
    return cursor.rowcount > 0


def get_latest_turn(transaction: Transaction, conversation_id: bytes) -> LatestTurn | None:
    """Return the last turn of a conversation.

    An agent's turn accepts calls even after it has ended: background subagents keep running, and
    a stop event can be overridden.
    """
    row = transaction.connection.execute(
        "SELECT number, reporters, rewound_by IS NULL AND (ended IS NULL OR reporters & ?),"
        " ended IS NULL FROM turn WHERE session = ? ORDER BY number DESC LIMIT 1",
        (Reporter.AGENT, conversation_id),
    ).fetchone()
    return None if row is None else LatestTurn(row[0], Reporter(row[1]), bool(row[2]), bool(row[3]))
