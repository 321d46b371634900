"""Listing and loading the versions of a file.

`stet history PATH` loads this module, so its records are plain classes.
"""

import os
from stat import S_ISREG

from stet.errors import UsageError
from stet.paths import list_ancestors, resolve_parent_directory
from stet.storage.blobs import compute_hash, load_blob
from stet.storage.database import Database
from stet.storage.versions import VersionRow, list_version_rows
from stet.text import format_timestamp
lazy from stet.executable import get_stet_shell_command
lazy from stet.shell.quoting import quote_argument
lazy from stet.workspace import Workspace

_ID_DIGITS = 10


class Version:
    """One version of a file. `source` is a `VersionSource` value."""

    __slots__ = ("blob_hash", "database", "mode", "size", "source", "time_ns", "turn_number")

    def __init__(self, database: Database, row: VersionRow) -> None:
        self.database = database
        self.blob_hash, self.mode, self.source, self.turn_number, self.time_ns, self.size = row

    @property
    def id(self) -> str:
        """Derived from the content and the time, so that it is unique across stores."""
        number = int(self.blob_hash[:_ID_DIGITS], 16) ^ self.time_ns
        return f"{number:0{_ID_DIGITS}x}"[-_ID_DIGITS:]

    def load_content(self) -> bytes:
        """Return the file's bytes, or a symlink's target. Raises StoreError if they are damaged."""
        with self.database.open_transaction() as transaction:
            return load_blob(transaction, self.blob_hash)

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "time": format_timestamp(self.time_ns // 10**9),
            "source": self.source,
            "turn": self.turn_number,
            "size": self.size,
        }


def get_store_key(root: str, absolute_path: str) -> str:
    """Return the name of `absolute_path` in the store of `root`. It is "" for `root` itself."""
    prefix = os.path.join(root, "")
    if not os.path.join(absolute_path, "").startswith(prefix):
        return absolute_path
    return absolute_path[len(prefix) :].replace(os.sep, "/")


def list_stores(workspace: Workspace, absolute_path: str) -> list[Database]:
    """Return the stores that may hold `absolute_path`: that of `workspace`, and its ancestors'.

    An ancestor may be an outer repository, or a worktree that has been removed.
    """
    roots = list_ancestors(absolute_path)
    databases = [workspace.database, *(Database(root) for root in roots if root != workspace.root)]
    return [database for database in databases if database.is_created]


def list_versions(workspace: Workspace, path: str) -> list[Version]:
    """Return the versions of `path`, which is absolute or relative to the root, newest first."""
    absolute_path = resolve_parent_directory(workspace.root, path)
    histories = []
    for database in list_stores(workspace, absolute_path):
        with database.open_transaction() as transaction:
            if rows := list_version_rows(transaction, get_store_key(database.root, absolute_path)):
                histories.append([Version(database, row) for row in rows])
    if len(histories) == 1:
        return histories[0]
    versions: list[Version] = []
    for version in sorted([*history for history in histories], key=lambda item: item.time_ns):
        if not versions or versions[-1].blob_hash != version.blob_hash:
            versions.append(version)
    return versions[::-1]


def find_history(workspace: Workspace, absolute_path: str) -> tuple[str, list[Version]]:
    """Return the path that a user means by `absolute_path`, and its versions.

    A symlink stands for its target, unless it has replaced a regular file. Raises UsageError if
    the path is a directory, or neither exists nor has a history.
    """
    versions = list_versions(workspace, absolute_path)
    if os.path.islink(absolute_path) and os.path.isfile(absolute_path):
        if not any(S_ISREG(version.mode) for version in versions):
            return find_history(workspace, os.path.realpath(absolute_path))
    elif not versions and not os.path.isfile(absolute_path):
        name = get_store_key(workspace.root, absolute_path) or "."
        if os.path.isdir(absolute_path):
            raise UsageError(f"{name} is a directory; name one of its files")
        raise UsageError(f"{name}: no such file, and stet has seen no version of it")
    return absolute_path, versions


def find_version(workspace: Workspace, absolute_path: str, version_id: str) -> tuple[str, Version]:
    """Like `find_history`, for one version. Raises UsageError if `version_id` is unknown."""
    absolute_path, versions = find_history(workspace, absolute_path)
    for version in versions:
        if version.id == version_id:
            return absolute_path, version
    name = get_store_key(workspace.root, absolute_path)
    raise UsageError(
        f"{name} has no version {version_id[:80]!r}; `stet history` with that path lists them"
    )


def find_version_id(workspace: Workspace, path: str, content: bytes) -> str | None:
    """Return the id of the newest version of `path` that has `content`."""
    blob_hash = compute_hash(content)
    versions = list_versions(workspace, path)
    return next((version.id for version in versions if version.blob_hash == blob_hash), None)


def load_last_content(workspace: Workspace, path: str) -> bytes | None:
    """Return the content that `path` last had as a regular file, even if it is deleted."""
    versions = (version for version in list_versions(workspace, path) if S_ISREG(version.mode))
    return next((version.load_content() for version in versions), None)


def format_restore_command(path: str, version_id: str | None = None) -> str:
    """Return the shell command that restores the deleted `path`, or one of its versions."""
    argument = quote_argument(f"./{path}" if path.startswith("-") else path)
    option = f" --version {version_id}" if version_id else ""
    return f"{get_stet_shell_command()} restore {argument}{option}"
