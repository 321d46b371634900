"""The directories that snapshots have observed (table `directory`)."""

import os
lazy from collections.abc import Mapping

from stet.storage.encoding import decode_paths
lazy from stet.storage.database import Transaction

# The stat signature (0 if it proves nothing), the st_mode, the number of ignored entries that are
# not saved, and whether the directory is too large to be entered.
type DirectoryState = tuple[int, int, int, bool]


def get_directory_states(transaction: Transaction) -> dict[str, DirectoryState]:
    """Map each directory that existed at the last snapshot to its state. The root is ""."""
    rows = transaction.connection.execute(
        "SELECT path, stamp, mode, unsaved, oversized FROM directory WHERE stamp IS NOT NULL"
    ).fetchall()
    paths = decode_paths([row[0] for row in rows])
    return dict(zip(paths, [row[1:] for row in rows], strict=True))


def save_directory_states(
    transaction: Transaction, states: Mapping[str, DirectoryState | None]
) -> None:
    """A state of None means that the directory is deleted. Its last mode stays stored."""
    transaction.connection.executemany(
        "INSERT OR REPLACE INTO directory VALUES (?, ?, ?, ?, ?)",
        ((os.fsencode(path), *state) for path, state in states.items() if state),
    )
    transaction.connection.executemany(
        "UPDATE directory SET stamp = NULL WHERE path = ?",
        ((os.fsencode(path),) for path, state in states.items() if state is None),
    )


def get_directory_mode(transaction: Transaction, path: str) -> int | None:
    """Return the last st_mode of the directory `path`, which may be deleted."""
    query = "SELECT mode FROM directory WHERE path = ?"
    row = transaction.connection.execute(query, (os.fsencode(path),)).fetchone()
    return None if row is None else int(row[0])


def set_directory_mode(transaction: Transaction, path: str, mode: int) -> None:
    query = "UPDATE directory SET mode = ? WHERE path = ?"
    transaction.connection.execute(query, (mode, os.fsencode(path)))


def is_directory_saved(transaction: Transaction, path: str) -> bool:
    """Return whether the last snapshot entered the directory `path`."""
    query = "SELECT 1 FROM directory WHERE path = ? AND stamp IS NOT NULL AND NOT oversized"
    return transaction.connection.execute(query, (os.fsencode(path),)).fetchone() is not None
