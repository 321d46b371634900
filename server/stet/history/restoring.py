"""Planning the restore of a version, or of a deleted file or directory."""

import os
from stat import S_ISLNK

from stet.errors import StetError, UsageError
from stet.history.versions import (
    Version,
    find_version,
    get_store_key,
    list_stores,
    list_versions,
)
from stet.storage.turn_queries import get_turn_start_before
from stet.storage.versions import get_deletion_times, get_last_version_rows
from stet.turns.file_versions import UNPROTECTED_MESSAGES, observe_file
from stet.turns.models import RecordedChange
lazy from stet.storage.database import Database
lazy from stet.workspace import Workspace

_SAME_DELETION_SECONDS = 5


def is_deleted(absolute_path: str) -> bool:
    """Return whether the path is absent, or a directory that holds no file."""
    if os.path.islink(absolute_path) or os.path.isfile(absolute_path):
        return False
    return not any(names for _, _, names in os.walk(absolute_path))


def plan_version(workspace: Workspace, absolute_path: str, version_id: str) -> RecordedChange:
    """Return the change from the present file to one of its versions."""
    absolute_path, version = find_version(workspace, absolute_path, version_id)
    return _plan_change(workspace, absolute_path, version)


def plan_deleted_path(workspace: Workspace, absolute_path: str) -> list[RecordedChange]:
    """Return the changes that bring back a deleted file or directory.

    Raises UsageError if the path is absent and has no history.
    """
    if not os.path.isdir(absolute_path) and (versions := list_versions(workspace, absolute_path)):
        return [_plan_change(workspace, absolute_path, versions[0])]
    last_versions: dict[str, Version] = {}
    for database in list_stores(workspace, absolute_path):
        for path, version in _find_last_files(database, absolute_path).items():
            if path not in last_versions or last_versions[path].time_ns < version.time_ns:
                last_versions[path] = version
    if not last_versions and not os.path.isdir(absolute_path):
        name = get_store_key(workspace.root, absolute_path)
        raise UsageError(f"{name}: no such file or directory, and stet has seen no version of it")
    return [_plan_change(workspace, *item) for item in sorted(last_versions.items())]


def _find_last_files(database: Database, directory: str) -> dict[str, Version]:
    """Map the absolute path of each file that `directory` last held to its last version.

    Files that were deleted in an earlier turn than the last one are left out.
    """
    key = get_store_key(database.root, directory)
    with database.open_transaction() as transaction:
        rows = get_last_version_rows(transaction, key and os.path.join(key, "").replace("\\", "/"))
        rows = {path: row for path, row in rows.items() if key or not os.path.isabs(path)}
        deletion_times = get_deletion_times(transaction, rows)
        # A file without a deletion time was deleted after the last snapshot.
        is_observed = bool(rows) and len(deletion_times) == len(rows)
        last_time = max(deletion_times.values()) if is_observed else float("inf")
        start_time = min(
            last_time - _SAME_DELETION_SECONDS, get_turn_start_before(transaction, last_time)
        )
    return {
        os.path.join(database.root, path): Version(database, row)
        for path, row in rows.items()
        if deletion_times.get(path, start_time) >= start_time
    }


def _plan_change(workspace: Workspace, absolute_path: str, version: Version) -> RecordedChange:
    path = get_store_key(workspace.root, absolute_path)
    contents: list[bytes] = []

    def keep_content(content: bytes) -> str:
        contents.append(content)
        return ""

    current = observe_file(absolute_path, keep_content).version
    if current.is_unprotected:
        reason = UNPROTECTED_MESSAGES[current.mode]
        raise StetError(f"{path} is not replaced, because it cannot be saved first: it is {reason}")
    keeps_mode = current.is_regular_file and not S_ISLNK(version.mode)
    return RecordedChange(
        path=path,
        old_content=contents[0] if contents else None,
        new_content=version.load_content(),
        old_mode=current.mode,
        new_mode=current.mode if keeps_mode else version.mode,
    )
