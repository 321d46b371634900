"""The private part of the dead-end ledger: hashes of masked text, and observed failures."""

import json
import os
import time
lazy from collections.abc import Iterable
lazy from typing import Any

from stet.storage.encoding import decode_column, encode_column
lazy from stet.storage.database import Transaction


def list_private_hashes(transaction: Transaction) -> list[tuple[str, str]]:
    rows = transaction.connection.execute("SELECT name, value FROM private_hash")
    return [(decode_column(name), decode_column(value)) for name, value in rows]


def add_private_hash(transaction: Transaction, name: str, value: str) -> None:
    query = "INSERT OR IGNORE INTO private_hash VALUES (?, ?)"
    transaction.connection.execute(query, (encode_column(name), encode_column(value)))


def has_observed_failures(transaction: Transaction) -> bool:
    query = "SELECT 1 FROM observed_failure WHERE expires_at > ? LIMIT 1"
    return transaction.connection.execute(query, (time.time(),)).fetchone() is not None


def get_observed_failure(transaction: Transaction, command_key: str) -> dict[str, Any] | None:
    query = "SELECT record FROM observed_failure WHERE command_key = ? AND expires_at > ?"
    row = transaction.connection.execute(query, (command_key, time.time())).fetchone()
    return json.loads(row[0]) if row else None


def list_observed_failures(transaction: Transaction) -> list[dict[str, Any]]:
    query = "SELECT record FROM observed_failure WHERE expires_at > ?"
    return [json.loads(row[0]) for row in transaction.connection.execute(query, (time.time(),))]


def set_observed_failure(
    transaction: Transaction, command_key: str, record: dict[str, Any], lifetime_seconds: float
) -> None:
    """Store `record`, and delete the rows that have expired."""
    connection, now = transaction.connection, time.time()
    connection.execute("DELETE FROM observed_failure WHERE expires_at <= ?", (now,))
    connection.execute(
        "INSERT OR REPLACE INTO observed_failure VALUES (?, ?, ?)",
        (command_key, json.dumps(record), now + lifetime_seconds),
    )


def delete_observed_failures(transaction: Transaction, command_keys: Iterable[str]) -> None:
    query = "DELETE FROM observed_failure WHERE command_key = ?"
    transaction.connection.executemany(query, [(key,) for key in command_keys])


def list_paths_changed_since(transaction: Transaction, revision: int) -> list[str]:
    """Return the paths of the journal entries after the id `revision`, most recent first."""
    query = "SELECT path FROM change WHERE id > ? GROUP BY path ORDER BY max(id) DESC"
    return [os.fsdecode(path) for (path,) in transaction.connection.execute(query, (revision,))]
