"""The undo log of `stet restore` (table `restore_step`). A run is one invocation."""

import os
from dataclasses import dataclass
from stat import S_IFREG
lazy from collections.abc import Iterable

from stet.storage.journal import FileVersion
lazy from stet.storage.database import Transaction

_MAX_RUNS = 20


@dataclass(frozen=True)
class RestoreStep:
    """A file that a run replaces. `is_undo_attempted` is true once an undo has skipped it."""

    path: str
    old_version: FileVersion
    new_version: FileVersion
    is_undo_attempted: bool = False


def insert_restore_run(transaction: Transaction, steps: Iterable[RestoreStep]) -> int:
    """Record `steps`, and return the new run's number."""
    connection = transaction.connection
    query = "SELECT coalesce(max(run), 0) + 1 FROM restore_step"
    run_number: int = connection.execute(query).fetchone()[0]
    connection.execute("DELETE FROM restore_step WHERE run <= ?", (run_number - _MAX_RUNS,))
    connection.executemany(
        "INSERT INTO restore_step VALUES (?, ?, ?, ?, ?, ?, 0, 0)",
        (
            (
                run_number,
                os.fsencode(step.path),
                step.old_version.blob_hash,
                step.old_version.mode,
                step.new_version.blob_hash,
                step.new_version.mode,
            )
            for step in steps
        ),
    )
    return run_number


def get_undoable_runs(transaction: Transaction) -> dict[int, list[RestoreStep]]:
    """Map each run's number, newest first, to its steps that are not undone."""
    runs: dict[int, list[RestoreStep]] = {}
    for row in transaction.connection.execute(
        "SELECT run, path, old_hash, old_mode, new_hash, new_mode, tried FROM restore_step"
        " WHERE NOT undone ORDER BY run DESC, path"
    ):
        versions = FileVersion(row[2], row[3]), FileVersion(row[4], row[5])
        step = RestoreStep(os.fsdecode(row[1]), *versions, is_undo_attempted=bool(row[6]))
        runs.setdefault(row[0], []).append(step)
    return runs


def is_last_restored_version(transaction: Transaction, path: str, blob_hash: str) -> bool:
    """Return whether the last run wrote this version. A repair has no permission bits."""
    rows = transaction.connection.execute(
        "SELECT 1 FROM restore_step WHERE run = (SELECT max(run) FROM restore_step)"
        " AND path = ? AND new_hash = ? AND new_mode != ? AND NOT undone",
        (os.fsencode(path), blob_hash, S_IFREG),
    )
    return rows.fetchone() is not None


def mark_undo_attempted(transaction: Transaction, run_number: int) -> None:
    transaction.connection.execute("UPDATE restore_step SET tried = 1 WHERE run = ?", (run_number,))


def mark_paths_undone(transaction: Transaction, run_number: int, paths: Iterable[str]) -> None:
    """Exclude `paths` of a run from later undos. Their contents stay stored."""
    transaction.connection.executemany(
        "UPDATE restore_step SET undone = 1 WHERE run = ? AND path = ?",
        [(run_number, os.fsencode(path)) for path in paths],
    )
