"""Queries on the file history (table `version`). `journal.append_versions` adds to it."""

import os
import time
from stat import S_IFREG
lazy from collections.abc import Collection, Iterable

from stet.storage.journal import FileVersion, VersionSource
lazy from stet.storage.database import Transaction

# The blob hash, st_mode, source, turn number, time in nanoseconds, and size of a version.
type VersionRow = tuple[str, int, str, int | None, int, int]

_MAX_PATH = b"\xff" * 8  # Sorts after the rest of any path.


def list_version_rows(transaction: Transaction, path: str) -> list[VersionRow]:
    """Return the versions of `path`, newest first."""
    return transaction.connection.execute(
        "SELECT hash, mode, source, turn, recorded_ns, length(data)"
        " FROM version JOIN blob USING (hash) WHERE path = ? ORDER BY id DESC",
        (os.fsencode(path),),
    ).fetchall()


def get_last_version_rows(transaction: Transaction, prefix: str) -> dict[str, VersionRow]:
    """Map each path that starts with `prefix` to its newest version."""
    encoded_prefix = os.fsencode(prefix)
    rows = transaction.connection.execute(
        "SELECT path, hash, mode, source, turn, recorded_ns, length(data)"
        " FROM version JOIN blob USING (hash) WHERE id IN"
        " (SELECT max(id) FROM version WHERE path >= ? AND path < ? GROUP BY path)",
        (encoded_prefix, encoded_prefix + _MAX_PATH),
    )
    return {os.fsdecode(row[0]): row[1:] for row in rows}


def get_unobserved_paths(transaction: Transaction, since_ns: int) -> dict[str, int]:
    """Map the paths that had a version after `since_ns`, but are in no snapshot, to that time."""
    rows = transaction.connection.execute(
        "SELECT path, max(seen_ns) FROM version WHERE seen_ns > ?"
        " AND path NOT IN (SELECT path FROM seen WHERE mode != 0) GROUP BY path",
        (since_ns,),
    )
    return {os.fsdecode(path): seen_ns for path, seen_ns in rows}


def get_deletion_times(transaction: Transaction, paths: Iterable[str]) -> dict[str, float]:
    """Map those `paths` whose last journal entry is a deletion to the time of that entry."""
    query = "SELECT seen_at, new_mode FROM change WHERE path = ? ORDER BY id DESC LIMIT 1"
    return {
        path: row[0]
        for path in paths
        if (row := transaction.connection.execute(query, (os.fsencode(path),)).fetchone())
        and row[1] == 0
    }


def get_first_paths(transaction: Transaction, blob_hashes: Collection[str]) -> dict[str, str]:
    """Map each of `blob_hashes` to the path that had this content first."""
    rows = transaction.connection.execute(
        "SELECT hash, path, min(id) FROM version"
        " WHERE hash IN (SELECT value FROM json_each(?)) GROUP BY hash",
        ("[" + ",".join(f'"{blob_hash}"' for blob_hash in blob_hashes) + "]",),
    )
    return {blob_hash: os.fsdecode(path) for blob_hash, path, _ in rows}


def set_version_source(
    transaction: Transaction, path: str, version: FileVersion, source: str
) -> None:
    """Correct the source of the newest row with `version`, which then belongs to no turn."""
    transaction.connection.execute(
        "UPDATE version SET source = ?, turn = NULL"
        " WHERE id = (SELECT max(id) FROM version WHERE path = ? AND hash = ?)",
        (source, os.fsencode(path), version.blob_hash),
    )


def mark_baseline(transaction: Transaction, path: str, blob_hash: str) -> None:
    """Make the content `blob_hash` the baseline of `path`, adding it to the history if needed."""
    parameters = {"path": os.fsencode(path), "hash": blob_hash, "now": time.time_ns()}
    cursor = transaction.connection.execute(
        "UPDATE version SET seen_ns = :now, baseline_ns = :now"
        " WHERE id = (SELECT max(id) FROM version WHERE path = :path AND hash = :hash)",
        parameters,
    )
    if not cursor.rowcount:
        transaction.connection.execute(
            "INSERT INTO version"
            " VALUES (NULL, :path, :hash, :mode, :source, NULL, :now, :now, :now)",
            parameters | {"mode": S_IFREG, "source": VersionSource.GUARD},
        )


def get_baseline_hash(transaction: Transaction, path: str) -> str | None:
    """Return the content last passed to `mark_baseline`."""
    row = transaction.connection.execute(
        "SELECT hash FROM version WHERE path = ? AND baseline_ns ORDER BY baseline_ns DESC LIMIT 1",
        (os.fsencode(path),),
    ).fetchone()
    return None if row is None else str(row[0])


def list_baseline_candidates(
    transaction: Transaction, path: str, max_count: int
) -> list[tuple[int, str]]:
    """Return the last time seen and the hash of the regular-file versions of `path`, newest first.

    If git or a rewind deleted the file, its earlier versions belong to another file. A backup
    without permissions was not read from the file, but for example from a stash.
    """
    return transaction.connection.execute(
        "SELECT max(seen_ns, coalesce((SELECT taken_ns FROM seen, snapshot"
        "  WHERE path = :path AND seen.hash = version.hash), 0)) AS last_ns, hash"
        " FROM version WHERE path = :path AND mode & 0xF000 = :regular AND last_ns >= coalesce("
        "  (SELECT 1e9 * max(seen_at) FROM change WHERE path = :path AND new_mode = 0"
        "   AND cause IN ('git', 'rewind')), 0)"
        " AND (source != 'backup' OR mode != :regular OR baseline_ns)"
        " ORDER BY last_ns DESC, id DESC LIMIT :count",
        {"path": os.fsencode(path), "regular": S_IFREG, "count": max_count},
    ).fetchall()


def has_version_since(transaction: Transaction, since_ns: int) -> bool:
    query = "SELECT 1 FROM version WHERE seen_ns > ?"
    return transaction.connection.execute(query, (since_ns,)).fetchone() is not None
