"""The content of each file as an agent last read or wrote it."""

import os
import time

from stet.storage.blobs import load_blob, save_blob
lazy from stet.storage.database import Transaction


def set_seen_content(
    transaction: Transaction, reader_key: str, path: str, content: bytes | None
) -> None:
    """If `content` is None, the reader's version of `path` becomes unknown."""
    connection, key = transaction.connection, (reader_key, os.fsencode(path))
    if content is None:
        connection.execute("DELETE FROM seen_file WHERE reader = ? AND path = ?", key)
    else:
        values = *key, save_blob(transaction, content), time.time()
        connection.execute("INSERT OR REPLACE INTO seen_file VALUES (?, ?, ?, ?)", values)


def get_seen_content(transaction: Transaction, reader_key: str, path: str) -> bytes | None:
    query = "SELECT hash FROM seen_file WHERE reader = ? AND path = ?"
    row = transaction.connection.execute(query, (reader_key, os.fsencode(path))).fetchone()
    return load_blob(transaction, row[0]) if row else None


def delete_seen_contents(transaction: Transaction, reader_key: str) -> None:
    transaction.connection.execute("DELETE FROM seen_file WHERE reader = ?", (reader_key,))
