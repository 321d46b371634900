"""Creating a store, and upgrading one of version 1."""

import os
import sqlite3
import time
from stat import S_IFREG
lazy from collections.abc import Callable

_NEW_COLUMNS = """
ALTER TABLE seen ADD COLUMN ignored INTEGER NOT NULL DEFAULT 0;
ALTER TABLE change ADD COLUMN ignored INTEGER NOT NULL DEFAULT 0;
ALTER TABLE change ADD COLUMN git_objects TEXT;
ALTER TABLE claim ADD COLUMN closed REAL;
ALTER TABLE claim ADD COLUMN sources TEXT;
ALTER TABLE claim ADD COLUMN transcript TEXT;
ALTER TABLE rewind ADD COLUMN batch INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rewind ADD COLUMN partial INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rewind ADD COLUMN reported INTEGER NOT NULL DEFAULT 0;
UPDATE rewind SET batch = id, reported = 1;
CREATE INDEX turn_by_since ON turn (since);
CREATE INDEX claim_by_since ON claim (since);
"""
_MAX_CALL_CHANGES = 200  # Bounds the search for a change's turn. Past it, the turn is unknown.
# Every content that version 1 held, with the time in nanoseconds at which the file last had it.
# A change's old content was last observed at the file's previous change, or when the last turn
# before the change began. `restored` has no times, so its contents sort first.
_STORED_CONTENTS = f"""
SELECT path, before, {S_IFREG}, 'restore', NULL, 0 AS seen_ns, run * 2 AS sequence FROM restored
UNION ALL SELECT path, after, {S_IFREG}, 'restore', NULL, 0, run * 2 + 1 FROM restored
UNION ALL SELECT path, old_hash, old_mode, 'snapshot', NULL, CAST(1e9 * max(
    coalesce(lag(seen_at) OVER (PARTITION BY path ORDER BY id), 0),
    coalesce(
        (SELECT began FROM turn WHERE since < id ORDER BY since DESC, number DESC LIMIT 1), 0
    )
) AS INTEGER), id * 2 FROM change
UNION ALL SELECT path, new_hash, new_mode, iif(cause IS 'rewind', cause, 'snapshot'), (
    SELECT max(turn) FROM claim
    WHERE since BETWEEN change.id - {_MAX_CALL_CHANGES} AND change.id - 1
    AND change.id <= until AND (claim.path IS NULL OR claim.path = change.path)
    AND cause IS NOT 'rewind'
), CAST(1e9 * seen_at AS INTEGER), id * 2 + 1 FROM change
UNION ALL SELECT path, hash, mode, 'snapshot', NULL, max(
    coalesce((SELECT taken_ns FROM snapshot), 0),
    coalesce((SELECT CAST(1e9 * max(seen_at) AS INTEGER) FROM change WHERE path = seen.path), 0)
), 1 << 62 FROM seen
UNION ALL SELECT path, compute_hash(data), {S_IFREG}, 'guard', NULL, saved_ns, 0 FROM last_good
ORDER BY path, seen_ns, sequence
"""
_MOVE_TABLES = f"""
INSERT OR REPLACE INTO blob SELECT compute_hash(data), data FROM last_good;
INSERT INTO restore_step
    SELECT run, path, before, {S_IFREG}, after, {S_IFREG}, undone, tried FROM restored;
INSERT INTO accepted_finding SELECT NULL, path, (1 + strftime('%s')) * 1000000000, rule, NULL,
    CAST('Accepted with an earlier version of stet.' AS BLOB), wording, above, below, lost, lost
    FROM acceptance;
DROP TABLE acceptance;
DROP TABLE last_good;
DROP TABLE restored;
DROP TABLE IF EXISTS gate_failure;
DROP INDEX turn_by_since;
DROP INDEX claim_by_since;
"""


def upgrade_schema(
    connection: sqlite3.Connection, target_version: int, compute_hash: Callable[[bytes], str]
) -> None:
    """Bring the store to `target_version` in one transaction, which a kill rolls back."""
    connection.autocommit = True  # Otherwise `executescript` commits the open transaction.
    if _get_version(connection) == 0:
        connection.executescript("PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL")
    connection.execute("BEGIN IMMEDIATE")
    version = _get_version(connection)  # Another process may have upgraded it in the meantime.
    if version == 0:
        connection.executescript(_read_schema())
    elif version == 1:
        connection.create_function("compute_hash", 1, compute_hash, deterministic=True)
        connection.executescript(_NEW_COLUMNS + _read_schema())
        _insert_versions(connection)
        connection.executescript(_MOVE_TABLES)
    connection.execute(f"PRAGMA user_version = {max(version, target_version)}")
    connection.execute("COMMIT")
    connection.autocommit = sqlite3.LEGACY_TRANSACTION_CONTROL


def _get_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _insert_versions(connection: sqlite3.Connection) -> None:
    """Fill table `version`. Successive observations of the same content become one row."""
    query = "SELECT CAST(1e9 * min(began) AS INTEGER) FROM turn"
    earliest_ns = connection.execute(query).fetchone()[0] or time.time_ns()
    previous_content, version_id = None, None
    for path, blob_hash, mode, source, turn, seen_ns, _ in connection.execute(
        _STORED_CONTENTS
    ).fetchall():
        if blob_hash is None:
            continue
        if (path, blob_hash) != previous_content:
            previous_content = path, blob_hash
            version_id = connection.execute(
                "INSERT INTO version VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, NULL)",
                (path, blob_hash, mode, source, turn, seen_ns or earliest_ns),
            ).lastrowid
        connection.execute(
            "UPDATE version SET seen_ns = :seen_ns, mode = iif(:mode = :unknown, mode, :mode),"
            " baseline_ns = iif(:source = 'guard', :seen_ns, baseline_ns) WHERE id = :id",
            {
                "seen_ns": seen_ns,
                "mode": mode,
                "unknown": S_IFREG,
                "source": source,
                "id": version_id,
            },
        )


def _read_schema() -> str:
    schema_directory = os.path.join(os.path.dirname(__file__), "schema")
    scripts = []
    for name in sorted(os.listdir(schema_directory)):
        with open(os.path.join(schema_directory, name), encoding="utf-8") as file:
            scripts.append(file.read())
    return "\n".join(scripts)
