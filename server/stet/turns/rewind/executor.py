"""Executing a rewind so that neither a kill nor a full disk can leave a partially written file.

The caller commits the operations first. Then each new content is written to a temporary file, and
only then are the temporary files renamed. `finalize_pending_rewinds` records what was applied,
directly afterwards or after a crash.
"""

import errno
import os
from contextlib import suppress
from stat import S_IMODE, S_ISLNK
lazy from collections.abc import Collection

from stet.errors import StetError
from stet.files import copy_owner
from stet.paths import list_parent_directories
from stet.storage.database import Transaction
from stet.storage.rewinds import FileOperation
from stet.turns.file_versions import (
    create_parent_directories,
    is_behind_symlink,
    load_content,
    read_file_version,
)
from stet.turns.rewind.report import SkippedFile, SkipReason
from stet.turns.rewind_finalization import list_temporary_paths, remove_temporary_files

_NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def find_path_conflict(root: str, path: str, deleted_paths: Collection[str]) -> SkippedFile | None:
    """Return why no file can be written at `path`, even after `deleted_paths` are deleted."""
    for parent in list_parent_directories(path):
        absolute_parent = f"{root}/{parent}"
        if parent in deleted_paths or not os.path.lexists(absolute_parent):
            return None
        if os.path.islink(absolute_parent):
            return SkippedFile(SkipReason.PARENT_IS_SYMLINK, parent)
        if not os.path.isdir(absolute_parent):
            return SkippedFile(SkipReason.PARENT_IS_FILE, parent)
    absolute_path = f"{root}/{path}"
    if os.path.isdir(absolute_path) and not os.path.islink(absolute_path):
        for directory, subdirectories, names in os.walk(absolute_path):
            names += [name for name in subdirectories if os.path.islink(f"{directory}/{name}")]
            relative_directory = directory[len(root) + 1 :].replace(os.sep, "/")
            if any(f"{relative_directory}/{name}" not in deleted_paths for name in names):
                return SkippedFile(SkipReason.PATH_IS_DIRECTORY)
    return None


def execute_operations(
    transaction: Transaction, rewind_id: int, operations: list[FileOperation]
) -> dict[str, SkippedFile]:
    """Apply `operations` to the files, and return the failures by path."""
    root = transaction.root
    failures: dict[str, SkippedFile] = {}
    temporary_paths: dict[str, str] = {}
    os.makedirs(root, exist_ok=True)
    for operation in operations:
        if operation.is_directory and (failure := _apply_operation(transaction, operation, None)):
            failures[operation.path] = failure
    operations = [operation for operation in operations if not operation.is_directory]
    try:
        for operation in operations:
            if operation.is_deletion:
                continue
            path = operation.path
            temporary_paths[path] = list_temporary_paths(root, rewind_id, path)[-1]
            try:
                _write_temporary_file(transaction, operation, temporary_paths[path])
            except OSError as error:
                if error.errno in _NO_SPACE_ERRNOS:
                    message = f"cannot write {path}: {error.strerror}; no file was changed"
                    raise StetError(message) from error
                failures[path] = SkippedFile(SkipReason.WRITE_FAILED, str(error.strerror))
        # Deletions run first, since a file may replace a directory or the reverse.
        for operation in sorted(operations, key=lambda operation: not operation.is_deletion):
            path = operation.path
            if path not in failures and (
                failure := _apply_operation(transaction, operation, temporary_paths.get(path))
            ):
                failures[path] = failure
    finally:
        remove_temporary_files(temporary_paths.values())
    _remove_new_directories(
        root, [operation for operation in operations if operation.path not in failures]
    )
    return failures


def _write_temporary_file(
    transaction: Transaction, operation: FileOperation, temporary_path: str
) -> None:
    content = load_content(transaction, operation.new_version) or b""
    mode = operation.new_version.mode
    if S_ISLNK(mode):
        os.symlink(os.fsdecode(content), temporary_path)
        return
    with open(temporary_path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(content)
    copy_owner(f"{transaction.root}/{operation.path}", temporary_path)
    os.chmod(temporary_path, S_IMODE(mode))


def _apply_operation(
    transaction: Transaction, operation: FileOperation, temporary_path: str | None
) -> SkippedFile | None:
    """Rename `temporary_path` to the operation's path, or delete it, or set its mode."""
    root = transaction.root
    absolute_path = f"{root}/{operation.path}"
    if temporary_path is not None and (conflict := find_path_conflict(root, operation.path, ())):
        return conflict
    if read_file_version(root, operation.path) != operation.old_version:
        return SkippedFile(SkipReason.MODIFIED_AFTER_TURN)
    try:
        if operation.is_directory:
            os.chmod(absolute_path, S_IMODE(operation.new_version.mode))
            return None
        if temporary_path is None:
            os.unlink(absolute_path)
            return None
        if operation.old_version.is_absent:
            for empty_directory, _, _ in os.walk(absolute_path, topdown=False):
                os.rmdir(empty_directory)
            create_parent_directories(transaction, operation.path)
        os.replace(temporary_path, absolute_path)
    except OSError as error:
        return SkippedFile(SkipReason.WRITE_FAILED, str(error.strerror))
    return None


def _remove_new_directories(root: str, operations: list[FileOperation]) -> None:
    """Remove the directories that were created with the deleted files, if they are empty."""
    directories = {
        parent
        for operation in operations
        if operation.is_deletion
        for parent in list_parent_directories(operation.path)[::-1][: operation.new_directory_count]
    }
    for directory in sorted(directories, reverse=True):
        if not is_behind_symlink(root, directory):
            with suppress(OSError):
                os.rmdir(f"{root}/{directory}")
