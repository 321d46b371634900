"""Deleting old turns and old or intermediate versions."""

import json
lazy from collections.abc import Iterable

from stet.storage.blobs import build_reference_query
from stet.storage.database import Transaction
from stet.storage.journal import VersionSource


def list_inactive_turns(
    transaction: Transaction, abandoned_before: float
) -> list[tuple[int, float]]:
    """Return the number and start of the turns that have ended or are abandoned, oldest first."""
    query = "SELECT number, began FROM turn WHERE ended IS NOT NULL OR began < ? ORDER BY number"
    return transaction.connection.execute(query, (abandoned_before,)).fetchall()


def list_version_times(transaction: Transaction, before: float) -> list[float]:
    """Return the distinct times before `before` at which a version was last seen."""
    query = "SELECT DISTINCT seen_ns / 1e9 FROM version WHERE seen_ns / 1e9 < ?"
    return [seen_at for (seen_at,) in transaction.connection.execute(query, (before,))]


def delete_old_versions(transaction: Transaction, until: float) -> None:
    """Delete the versions last seen by `until` that no present file and no turn needs."""
    connection = transaction.connection
    connection.execute(
        "DELETE FROM change WHERE seen_at <= ?"
        " AND id <= coalesce((SELECT min(since) FROM turn), id)",
        (until,),
    )
    connection.execute(
        "DELETE FROM version WHERE seen_ns / 1e9 <= ? AND hash NOT IN"
        f" ({build_reference_query(transaction, ('version', 'claim'))})",
        (until,),
    )
    connection.execute(
        "DELETE FROM directory WHERE stamp IS NULL AND NOT EXISTS (SELECT 1 FROM version"
        " WHERE path > directory.path AND path < CAST(directory.path || '0' AS BLOB))"
    )


def get_evictable_sizes(transaction: Transaction, blob_hashes: Iterable[str]) -> dict[str, int]:
    """Map those `blob_hashes` to their size that only a turn's changes refer to."""
    rows = transaction.connection.execute(
        "SELECT hash, length(data) FROM blob WHERE hash IN (SELECT value FROM json_each(?))"
        f" AND hash NOT IN ({build_reference_query(transaction, ('change', 'version', 'claim'))})"
        " AND hash NOT IN (SELECT hash FROM version WHERE source IN (?, ?))",
        (json.dumps(list(blob_hashes)), VersionSource.EDITOR, VersionSource.BACKUP),
    )
    return dict(rows)


def evict_blobs(transaction: Transaction, blob_hashes: list[str]) -> None:
    """Delete contents and their versions. Journal entries keep the hashes, for comparisons."""
    for table in ("version", "blob"):
        query = f"DELETE FROM {table} WHERE hash IN (SELECT value FROM json_each(?))"
        transaction.connection.execute(query, (json.dumps(blob_hashes),))


def delete_turns(transaction: Transaction, turn_numbers: list[int]) -> None:
    """Delete the sorted `turn_numbers`, and the history before the next turn.

    If `turn_numbers` is empty, delete all history that no turn needs. The last rewind that can be
    undone is always kept.
    """
    connection = transaction.connection
    connection.executemany(
        "DELETE FROM turn WHERE number = ?", ((number,) for number in turn_numbers)
    )
    parameters = {"last_deleted": turn_numbers[-1] if turn_numbers else 1 << 62}
    connection.execute(
        "DELETE FROM change"
        " WHERE id <= coalesce((SELECT min(since) FROM turn WHERE number > :last_deleted), id)"
        " AND id NOT IN (SELECT change.id FROM claim JOIN turn ON turn = number JOIN change"
        "  ON change.id > claim.since AND change.id <= coalesce(until, 1 << 62))",
        parameters,
    )
    # A deleted turn's interval stays while it makes the attribution of a retained entry ambiguous.
    connection.execute(
        "DELETE FROM claim WHERE turn NOT IN (SELECT number FROM turn) AND (until IS NULL"
        " OR NOT EXISTS (SELECT 1 FROM change WHERE id > claim.since AND id <= until))"
    )
    connection.execute(
        "DELETE FROM rewind WHERE json_extract(turns, '$[0]') <= :last_deleted AND id IS NOT"
        " (SELECT max(id) FROM rewind JOIN rewind_step ON rewind = id WHERE undoes IS NULL)",
        parameters,
    )
    connection.execute("DELETE FROM rewind_step WHERE rewind NOT IN (SELECT id FROM rewind)")
    connection.execute("DELETE FROM session_alias WHERE session NOT IN (SELECT session FROM turn)")
