"""Replacing files for `stet restore`, and undoing that. Both contents are saved first."""

import errno
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from stat import S_IFMT, S_IMODE, S_ISLNK
lazy from collections.abc import Collection, Sequence

from stet.errors import StetError
from stet.files import write_file_atomically
from stet.storage.blobs import compute_hash, save_blob
from stet.storage.journal import ABSENT, FileVersion, VersionSource, append_versions
from stet.storage.restores import (
    RestoreStep,
    get_undoable_runs,
    insert_restore_run,
    mark_paths_undone,
    mark_undo_attempted,
)
from stet.turns.file_versions import create_parent_directories, load_content, observe_file
from stet.turns.models import serialize_reasons
lazy from stet.storage.database import Transaction
lazy from stet.turns.models import RecordedChange
lazy from stet.workspace import Workspace

_UNSAVED_MESSAGE = "it has unsaved changes in the editor"


@dataclass
class ReplacementResult:
    """`skipped_files` maps each path that was left unchanged to the reason."""

    replaced_paths: list[str] = field(default_factory=list)
    skipped_files: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, object]:
        return {"restored": self.replaced_paths, "skipped": serialize_reasons(self.skipped_files)}


def replace_files(
    workspace: Workspace, changes: Sequence[RecordedChange], unsaved_paths: Collection[str] = ()
) -> ReplacementResult:
    """Apply `changes` as one run that can be undone. A file without its old content is skipped.

    Raises StoreError before any file is written if the contents cannot be stored.
    """
    changes = [
        item
        for item in changes
        if (item.old_content, item.old_mode) != (item.new_content, item.new_mode)
    ]
    if not changes:
        return ReplacementResult()
    with workspace.database.open_transaction(write=True, durable=True) as transaction:
        steps = [
            RestoreStep(
                change.path,
                _save_content(transaction, change.old_content, change.old_mode),
                _save_content(transaction, change.new_content, change.new_mode),
            )
            for change in changes
        ]
        run_number = insert_restore_run(transaction, steps)
        old_versions = {step.path: step.old_version for step in steps}
        append_versions(transaction, old_versions, VersionSource.BACKUP)
    with workspace.database.open_transaction(write=True) as transaction:
        result = _apply_steps(workspace, transaction, steps, unsaved_paths)
        mark_paths_undone(transaction, run_number, result.skipped_files)
    return result


def undo_last_restore(
    workspace: Workspace, unsaved_paths: Collection[str] = ()
) -> ReplacementResult:
    """Revert the newest run. A file that an undo skipped qualifies again once it is unmodified."""
    if workspace.database.is_created:
        with workspace.database.open_transaction(write=True) as transaction:
            for run_number, steps in get_undoable_runs(transaction).items():
                if not any(_can_undo(workspace.root, step) for step in steps):
                    continue
                inverse_steps = [
                    RestoreStep(step.path, step.new_version, step.old_version) for step in steps
                ]
                result = _apply_steps(workspace, transaction, inverse_steps, unsaved_paths)
                mark_undo_attempted(transaction, run_number)
                mark_paths_undone(transaction, run_number, result.replaced_paths)
                return result
    raise StetError("there is no restore to undo in this workspace")


def _can_undo(root: str, step: RestoreStep) -> bool:
    return not step.is_undo_attempted or _has_content(root, step.path, step.new_version)


def _save_content(transaction: Transaction, content: bytes | None, mode: int) -> FileVersion:
    return ABSENT if content is None else FileVersion(save_blob(transaction, content), mode)


def _has_content(root: str, path: str, version: FileVersion) -> bool:
    """Return whether `path` has the content and the file type of `version`."""
    current = observe_file(os.path.join(root, path), compute_hash).version
    return (
        not current.is_unprotected
        and current.blob_hash == version.blob_hash
        and S_IFMT(current.mode) == S_IFMT(version.mode)
    )


def _apply_steps(
    workspace: Workspace,
    transaction: Transaction,
    steps: list[RestoreStep],
    unsaved_paths: Collection[str],
) -> ReplacementResult:
    result, written_versions = ReplacementResult(), {}
    for step in steps:
        reason = (
            _UNSAVED_MESSAGE
            if step.path in unsaved_paths
            else _apply_step(workspace, transaction, step)
        )
        if reason:
            result.skipped_files[step.path] = reason
        else:
            result.replaced_paths.append(step.path)
            written_versions[step.path] = step.new_version
    append_versions(transaction, written_versions, VersionSource.RESTORE)
    return result


def _apply_step(workspace: Workspace, transaction: Transaction, step: RestoreStep) -> str | None:
    """Return the reason if the file is left unchanged without having its new content."""
    absolute_path = os.path.normpath(os.path.join(workspace.root, step.path))
    directory = os.path.dirname(absolute_path)
    if os.path.realpath(directory) != directory:
        return "a directory above it is now a link"
    temporary_name = f".stet-{compute_hash(os.fsencode(absolute_path))[:12]}.tmp"
    # A temporary file in the store's directory leaves nothing in the workspace after a kill. On
    # Windows it would keep that directory's access rights.
    directories = (
        [directory] if sys.platform == "win32" else [workspace.database.directory, directory]
    )
    temporary_paths = [os.path.join(parent, temporary_name) for parent in directories]
    for temporary_path in temporary_paths:
        with suppress(OSError):
            os.unlink(temporary_path)
    if not _has_content(workspace.root, step.path, step.old_version):
        if _has_content(workspace.root, step.path, step.new_version):
            return None
        return "it was modified in the meantime, and is not overwritten"
    try:
        if (content := load_content(transaction, step.new_version)) is None:
            os.unlink(absolute_path)
            return None
        create_parent_directories(transaction, step.path)
        try:
            _write_content(absolute_path, content, step, temporary_paths[0])
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            _write_content(absolute_path, content, step, temporary_paths[-1])
    except OSError as error:
        return f"it cannot be written: {error.strerror}"
    return None


def _write_content(path: str, content: bytes, step: RestoreStep, temporary_path: str) -> None:
    if S_ISLNK(step.new_version.mode):
        os.symlink(os.fsdecode(content), temporary_path)
        try:
            os.replace(temporary_path, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(temporary_path)
        return
    if os.path.islink(path):
        os.unlink(path)  # Otherwise its target would be written.
    # A regular file keeps its permissions.
    mode = None if step.old_version.is_regular_file else S_IMODE(step.new_version.mode) or None
    write_file_atomically(path, content, mode, temporary_path)
