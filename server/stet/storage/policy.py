"""The policy's state between events, shared by all processes. Keys are hashes.

The stored names differ from those in the code: `gate_answer` holds decisions, `gate_passage`
approvals and `gate_memo` cached values. The column `door` is the interceptor.
Every hook process loads this module, so it defines no record classes.
"""

import time
lazy from collections.abc import Iterable

from stet.storage.encoding import decode_column, encode_column
lazy from stet.storage.database import Transaction

_RETENTION_SECONDS = 7 * 24 * 3600
_TABLE_NAMES = ("gate_answer", "gate_passage", "gate_memo", "seen_file")


def list_decisions(transaction: Transaction, call_key: str) -> list[tuple[str, str]]:
    """Return the attempt key and decision kind of each attempt at a call, oldest first."""
    query = "SELECT attempt, kind FROM gate_answer WHERE call = ? ORDER BY rowid"
    return transaction.connection.execute(query, (call_key,)).fetchall()


def add_decision(transaction: Transaction, call_key: str, attempt_key: str, kind: str) -> None:
    query = "INSERT INTO gate_answer VALUES (?, ?, ?, ?)"
    transaction.connection.execute(query, (call_key, attempt_key, kind, time.time()))


def get_approvals(
    transaction: Transaction, effect_key: str, max_age_seconds: float
) -> dict[str, str]:
    """Map each interceptor that approved `effect_key` to the session key of that approval."""
    query = "SELECT door, session FROM gate_passage WHERE effect = ? AND at > ?"
    return dict(transaction.connection.execute(query, (effect_key, time.time() - max_age_seconds)))


def add_approvals(
    transaction: Transaction, effect_keys: Iterable[str], interceptor: str, session_key: str
) -> None:
    transaction.connection.executemany(
        "INSERT OR REPLACE INTO gate_passage VALUES (?, ?, ?, ?)",
        [(effect_key, interceptor, session_key, time.time()) for effect_key in effect_keys],
    )


def delete_effect_approvals(transaction: Transaction, effect_keys: Iterable[str]) -> None:
    transaction.connection.executemany(
        "DELETE FROM gate_passage WHERE effect = ?", [(effect_key,) for effect_key in effect_keys]
    )


def delete_session_approvals(
    transaction: Transaction, session_key: str, interceptor: str | None = None
) -> None:
    """Delete a session's approvals by `interceptor`, or by all interceptors if it is None."""
    query = "DELETE FROM gate_passage WHERE session = ? AND door = coalesce(?, door)"
    transaction.connection.execute(query, (session_key, interceptor))


def get_cache_entry(transaction: Transaction, key: str) -> str | None:
    query = "SELECT memo FROM gate_memo WHERE key = ?"
    row = transaction.connection.execute(query, (key,)).fetchone()
    return decode_column(row[0]) if row else None


def set_cache_entry(transaction: Transaction, key: str, value: str) -> None:
    query = "INSERT OR REPLACE INTO gate_memo VALUES (?, ?, ?)"
    transaction.connection.execute(query, (key, encode_column(value), time.time()))


def delete_expired_rows(transaction: Transaction) -> None:
    cutoff_time = time.time() - _RETENTION_SECONDS
    for table_name in _TABLE_NAMES:
        transaction.connection.execute(f"DELETE FROM {table_name} WHERE at < ?", (cutoff_time,))
