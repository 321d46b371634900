"""Saving files before a command destroys them, in or outside the workspace."""

import os
from stat import S_IFREG, S_ISLNK, S_ISREG
lazy from collections.abc import Iterable, Iterator, Mapping

from stet.history.versions import get_store_key
from stet.paths import resolve_parent_directory
from stet.storage.blobs import save_blob
from stet.storage.journal import TOO_LARGE, UNREADABLE, FileVersion, VersionSource, append_versions
from stet.turns.file_versions import MAX_SAVED_FILE_BYTES, UNPROTECTED_MESSAGES, save_file
lazy from stet.workspace import Workspace

_MAX_FILE_COUNT = 10_000
_MAX_TOTAL_BYTES = 256 << 20
_OVERSIZED_MESSAGE = f"more than {_MAX_FILE_COUNT:,} files or {_MAX_TOTAL_BYTES >> 20} MB in all"


def find_unsavable_paths(absolute_paths: Iterable[str]) -> dict[str, str]:
    """Map each path that `save_files` would leave out to the reason."""
    return _select_files(absolute_paths)[1]


def save_files(workspace: Workspace, absolute_paths: Iterable[str]) -> dict[str, str]:
    """Durably add files, symlinks and whole directories, without `.git`, to the history.

    Returns the reason for each path that could not be saved.
    """
    file_paths, unsaved_paths = _select_files(absolute_paths)
    if not file_paths:
        return unsaved_paths
    with workspace.database.open_transaction(write=True, durable=True) as transaction:
        versions = {}
        for absolute_path in file_paths:
            key = get_store_key(workspace.root, absolute_path)
            versions[key] = version = save_file(transaction, key).version
            if version.is_unprotected:
                unsaved_paths[absolute_path] = UNPROTECTED_MESSAGES[version.mode]
        append_versions(transaction, versions, VersionSource.BACKUP)
    return unsaved_paths


def save_contents(workspace: Workspace, contents_by_path: Mapping[str, bytes]) -> None:
    """Durably add contents that are not on disk, such as a stash's, to their paths' history."""
    with workspace.database.open_transaction(write=True, durable=True) as transaction:
        versions = {
            get_store_key(workspace.root, absolute_path): FileVersion(
                save_blob(transaction, content), S_IFREG
            )
            for absolute_path, content in contents_by_path.items()
        }
        append_versions(transaction, versions, VersionSource.BACKUP)


def _select_files(absolute_paths: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """Return the files within the limits, and the reason for each other path."""
    file_paths: list[str] = []
    unsaved_paths: dict[str, str] = {}
    total_bytes = 0
    for top_path in absolute_paths:
        for path, status in _walk_files(resolve_parent_directory(os.sep, top_path)):
            if status is None or not (S_ISLNK(status.st_mode) or os.access(path, os.R_OK)):
                unsaved_paths[path] = UNPROTECTED_MESSAGES[UNREADABLE.mode]
            elif status.st_size > MAX_SAVED_FILE_BYTES:
                unsaved_paths[path] = UNPROTECTED_MESSAGES[TOO_LARGE.mode]
            elif (
                len(file_paths) >= _MAX_FILE_COUNT
                or total_bytes + status.st_size > _MAX_TOTAL_BYTES
            ):
                unsaved_paths[top_path] = _OVERSIZED_MESSAGE
                break
            else:
                file_paths.append(path)
                total_bytes += status.st_size
    return file_paths, unsaved_paths


def _walk_files(top_path: str) -> Iterator[tuple[str, os.stat_result | None]]:
    """Yield each regular file and symlink with its lstat result, or None if it is unreadable."""
    pending_paths = [top_path]
    while pending_paths:
        path = pending_paths.pop()
        try:
            status = os.lstat(path)
            if S_ISREG(status.st_mode) or S_ISLNK(status.st_mode):
                yield path, status
            else:
                names = (name for name in os.listdir(path) if name != ".git")
                pending_paths += (os.path.join(path, name) for name in names)
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError:
            yield path, None
