"""Recording observations: each file's last one (table `seen`), the change journal (table `change`)
and the file history (table `version`).

The edit hooks load this module, so its records are plain classes.
"""

import os
import time
from stat import S_IFREG, S_ISREG
lazy from collections.abc import Mapping

lazy from stet.storage.database import Transaction


class VersionSource:
    """How stet saw a version. The values are stored. An enum would take too long to create."""

    SNAPSHOT = "snapshot"
    TOOL = "tool"
    COMMAND = "command"
    EDITOR = "editor"
    GUARD = "guard"
    BACKUP = "backup"
    RESTORE = "restore"
    REWIND = "rewind"


class FileVersion:
    """The blob hash and st_mode of a file.

    `mode` is 0 for an absent file. A negative `mode` encodes why the content could not be saved.
    A directory has a mode and no hash.
    """

    __slots__ = ("blob_hash", "mode")

    def __init__(self, blob_hash: str | None, mode: int) -> None:
        self.blob_hash = blob_hash
        self.mode = mode

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FileVersion)
            and self.blob_hash == other.blob_hash
            and self.mode == other.mode
        )

    @property
    def is_absent(self) -> bool:
        return self.mode == 0

    @property
    def is_unprotected(self) -> bool:
        return self.mode < 0

    @property
    def is_regular_file(self) -> bool:
        return self.mode > 0 and S_ISREG(self.mode)


ABSENT = FileVersion(None, 0)
TOO_LARGE = FileVersion(None, -1)
UNREADABLE = FileVersion(None, -2)
NOT_SNAPSHOTTED = FileVersion(None, -3)  # The file existed, but no snapshot included it.
IGNORED_TOO_LARGE = FileVersion(None, -4)
UNSAVED_ENTRIES = FileVersion(None, -5)  # A directory with ignored entries past the limits.


class FileObservation:
    """A file's version, and the stat signature that stays the same while that version is current.

    `stat_signature` is 0 if the lstat result cannot guarantee that. For an absent file it holds
    the number of missing parent directories instead.
    """

    __slots__ = ("stat_signature", "version")

    def __init__(self, version: FileVersion, stat_signature: int = 0) -> None:
        self.version = version
        self.stat_signature = stat_signature

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FileObservation)
            and self.version == other.version
            and self.stat_signature == other.stat_signature
        )

    @property
    def missing_directory_count(self) -> int:
        return self.stat_signature if self.version.is_absent else 0


def get_observation(transaction: Transaction, path: str) -> FileObservation | None:
    query = "SELECT hash, mode, stamp FROM seen WHERE path = ?"
    row = transaction.connection.execute(query, (os.fsencode(path),)).fetchone()
    return None if row is None else FileObservation(FileVersion(row[0], row[1]), row[2])


def save_observations(
    transaction: Transaction, observations: Mapping[str, FileObservation]
) -> None:
    """An absent file gets a row too, until a snapshot finds that no turn needs it."""
    transaction.connection.executemany(
        "INSERT INTO seen VALUES (?1, ?2, ?3, ?4, 0)"
        " ON CONFLICT DO UPDATE SET stamp = ?2, hash = ?3, mode = ?4",
        (
            (os.fsencode(path), item.stat_signature, item.version.blob_hash, item.version.mode)
            for path, item in observations.items()
        ),
    )


def append_versions(
    transaction: Transaction,
    versions: Mapping[str, FileVersion],
    source: str,
    turn_number: int | None = None,
) -> None:
    """Add each saved version to the history of its path, unless it is already the newest there.

    The language server's guard may record a call's result first. The call then becomes its source.
    """
    is_call = source in (VersionSource.TOOL, VersionSource.COMMAND)
    is_claimed = f"source = '{VersionSource.GUARD}'" if is_call else "FALSE"
    now_ns = time.time_ns()
    transaction.connection.executemany(
        "INSERT INTO version VALUES ("
        " (SELECT iif(hash = ?2, id, NULL) FROM version WHERE path = ?1 ORDER BY id DESC LIMIT 1),"
        " ?1, ?2, ?3, ?4, ?5, ?6, ?6, NULL)"
        f" ON CONFLICT DO UPDATE SET mode = iif(?3 = {S_IFREG}, mode, ?3), seen_ns = ?6,"
        f" source = iif({is_claimed}, ?4, source), turn = iif({is_claimed}, ?5, turn)",
        (
            (os.fsencode(path), version.blob_hash, version.mode, source, turn_number, now_ns)
            for path, version in versions.items()
            if version.blob_hash
        ),
    )


def append_entry(
    transaction: Transaction,
    path: str,
    old_version: FileVersion,
    new_version: FileVersion,
    new_directory_count: int = 0,
    cause: str | None = None,
) -> None:
    """Append a change to the journal. `cause` is a `ChangeCause`, or None if it is unknown."""
    if old_version.blob_hash:  # The file still had this version at the last snapshot.
        transaction.connection.execute(
            "UPDATE version"
            " SET seen_ns = max(seen_ns, coalesce((SELECT taken_ns FROM snapshot), 0))"
            " WHERE id = (SELECT max(id) FROM version WHERE path = ? AND hash = ?)",
            (os.fsencode(path), old_version.blob_hash),
        )
    transaction.connection.execute(
        "INSERT INTO change VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 0, NULL)",
        (
            time.time(),
            os.fsencode(path),
            old_version.blob_hash,
            old_version.mode,
            new_version.blob_hash,
            new_version.mode,
            new_directory_count,
            cause,
        ),
    )


def set_entry_new_hash(transaction: Transaction, entry_id: int, blob_hash: str) -> None:
    query = "UPDATE change SET new_hash = ? WHERE id = ?"
    transaction.connection.execute(query, (blob_hash, entry_id))


def get_last_entry_id(transaction: Transaction) -> int:
    """Return the highest entry id ever assigned, even if that entry was deleted, or 0."""
    query = "SELECT seq FROM sqlite_sequence WHERE name = 'change'"
    row = transaction.connection.execute(query).fetchone()
    return int(row[0]) if row else 0
