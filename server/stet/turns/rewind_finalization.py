"""Recording which operations of a rewind were applied, directly after it or after a crash.

Every snapshot starts with this, so it is outside the `rewind` package, which takes snapshots.
"""

import os
from contextlib import suppress
lazy from collections.abc import Collection, Iterable

from stet.paths import list_parent_directories
from stet.storage.blobs import compute_hash
from stet.storage.database import Transaction
from stet.storage.directories import set_directory_mode
from stet.storage.journal import (
    FileObservation,
    VersionSource,
    append_entry,
    append_versions,
    save_observations,
)
from stet.storage.rewinds import (
    FileOperation,
    clear_pending_flag,
    delete_file_operations,
    list_file_operations,
    list_pending_rewinds,
    mark_rewind_undone,
    mark_turns_rewound,
    set_reverting_rewind,
)
from stet.turns.file_versions import read_file_version
lazy from stet.storage.attribution import ChangeCause


def finalize_pending_rewinds(
    transaction: Transaction, failed_paths: Collection[str] | None = None
) -> None:
    """Record the applied operations of each pending rewind.

    If `failed_paths` is None, the rewind was interrupted, and the files show what was applied.
    """
    for rewind in list_pending_rewinds(transaction):
        operations = list_file_operations(transaction, rewind.id)
        unapplied_paths = failed_paths
        if unapplied_paths is None:
            unapplied_paths = _recover_unapplied_paths(transaction.root, rewind.id, operations)
        applied_operations = [
            operation for operation in operations if operation.path not in unapplied_paths
        ]
        for operation in applied_operations:
            _record_operation(
                transaction, operation, None if rewind.undone_rewind_id else rewind.id
            )
        # A rewind keeps its applied operations until they are undone.
        delete_file_operations(transaction, rewind.id, unapplied_paths)
        clear_pending_flag(transaction, rewind.id)
        if rewind.undone_rewind_id:
            undone_paths = [operation.path for operation in applied_operations]
            delete_file_operations(transaction, rewind.undone_rewind_id, undone_paths)
            if applied_operations or failed_paths is not None:
                mark_rewind_undone(transaction, rewind.undone_rewind_id)
        elif (applied_operations or not operations) and not rewind.is_partial:
            mark_turns_rewound(transaction, rewind)


def list_temporary_paths(root: str, rewind_id: int, path: str) -> list[str]:
    """Return the possible temporary files for `path`: one in each real parent, innermost last."""
    name = f".stet-{rewind_id}-{compute_hash(os.fsencode(path))[:12]}.tmp"
    temporary_paths = [f"{root}/{name}"]
    for parent in list_parent_directories(path):
        if os.path.islink(f"{root}/{parent}") or not os.path.isdir(f"{root}/{parent}"):
            break
        temporary_paths.append(f"{root}/{parent}/{name}")
    return temporary_paths


def remove_temporary_files(temporary_paths: Iterable[str]) -> None:
    for temporary_path in temporary_paths:
        with suppress(OSError):
            os.unlink(temporary_path)


def _record_operation(
    transaction: Transaction, operation: FileOperation, reverting_rewind_id: int | None
) -> None:
    path, new_version = operation.path, operation.new_version
    append_entry(transaction, path, operation.old_version, new_version, cause=ChangeCause.REWIND)
    if operation.is_directory:
        set_directory_mode(transaction, path.removeprefix("./").removesuffix("/"), new_version.mode)
    else:
        save_observations(transaction, {path: FileObservation(new_version)})
        append_versions(transaction, {path: new_version}, VersionSource.REWIND)
    set_reverting_rewind(transaction, operation.entry_ids, reverting_rewind_id)


def _recover_unapplied_paths(
    root: str, rewind_id: int, operations: list[FileOperation]
) -> set[str]:
    """Remove an interrupted rewind's temporary files, and return the paths it did not change."""
    for operation in operations:
        remove_temporary_files(list_temporary_paths(root, rewind_id, operation.path))
    return {
        operation.path
        for operation in operations
        if read_file_version(root, operation.path) != operation.new_version
    }
