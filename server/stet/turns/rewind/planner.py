"""Deciding what a rewind or an undo does to each file."""

import os
from dataclasses import dataclass, replace
from itertools import dropwhile
lazy from collections.abc import Collection

from stet.errors import UsageError
from stet.filetree.gitignore import find_ignored_paths
from stet.paths import get_relative_path
from stet.storage.attribution import JournalEntry, list_call_sources
from stet.storage.blobs import compute_hash, load_blob, save_blob
from stet.storage.database import StoreError, Transaction
from stet.storage.journal import FileVersion, VersionSource, append_versions
from stet.storage.rewinds import (
    FileOperation,
    RewindRecord,
    list_file_operations,
    list_undo_candidates,
)
from stet.turns.attribution import AttributedEntry, attribute_entries
from stet.turns.file_changes import coalesce_entries, group_file_changes
from stet.turns.file_versions import (
    UNPROTECTED_MESSAGES,
    count_missing_directories,
    load_content,
    read_file_version,
    save_file,
)
from stet.turns.models import AttributionIssue
from stet.turns.rewind.executor import find_path_conflict
from stet.turns.rewind.report import RewindReport, SkippedFile, SkipReason
from stet.turns.rewind.staging import find_staged_paths
lazy from stet.git.merge import merge_contents

NO_REWIND_MESSAGE = "there is no rewind to undo"
_EMPTY_HASH = compute_hash(b"")


@dataclass(frozen=True)
class RewindOptions:
    """The paths are absolute. No `paths` means all files.

    `unsaved_paths` have unsaved changes in the editor, and are skipped even with `force`.
    """

    merge: bool = False
    force: bool = False
    paths: Collection[str] = ()
    unsaved_paths: Collection[str] = ()

    def is_selected(self, root: str, path: str) -> bool:
        return not self.paths or any(is_inside(root, path, parent) for parent in self.paths)


def is_inside(root: str, path: str, absolute_path: str) -> bool:
    """Return whether the root-relative `path` is `absolute_path` or lies below it."""
    candidate = os.path.normpath(os.path.join(root, path))
    return os.path.join(candidate, "").startswith(os.path.join(absolute_path, ""))


def list_pending_changes(
    transaction: Transaction, attributed_entries: list[AttributedEntry]
) -> dict[str, list[AttributedEntry]]:
    """Map each path to those of its `attributed_entries` that a rewind has yet to revert."""
    entries = (pair for pair in attributed_entries if not pair[0].is_reverted)
    return {
        path: pairs
        for path, pairs in group_file_changes(transaction, entries).items()
        if not _is_ledger_append(
            transaction, path, pairs[0][0].old_version, pairs[-1][0].new_version
        )
    }


def plan_turns(
    transaction: Transaction, turn_numbers: list[int], options: RewindOptions
) -> RewindReport:
    entries_by_turn = attribute_entries(transaction, turn_numbers)
    changes = list_pending_changes(transaction, [*entries for entries in entries_by_turn.values()])
    report = RewindReport(turn_numbers)
    for path, entries in changes.items():
        if not options.is_selected(transaction.root, path):
            report.is_partial = True
            continue
        match _plan_file(transaction, path, entries, options):
            case SkippedFile() as skipped_file:
                report.skipped_files[path] = skipped_file
            case FileOperation() as operation:
                report.operations.append(operation)
    _keep_ignored_files(transaction.root, report)
    _validate_operations(transaction, report, options.unsaved_paths)
    _keep_moved_files(transaction.root, report, changes)
    report.staged_paths = find_staged_paths(transaction.root, report.operations, changes)
    return report


def _plan_file(
    transaction: Transaction, path: str, entries: list[AttributedEntry], options: RewindOptions
) -> FileOperation | SkippedFile | None:
    """Return the operation that reverts `entries`, or why none can. None if none is needed."""
    current_version = read_file_version(transaction.root, path)
    entries = _trim_git_entries(entries, current_version)
    if not entries:
        return None
    first_entry = entries[0][0]
    old_version = first_entry.old_version
    if old_version.is_unprotected:
        return SkippedFile(SkipReason.UNPROTECTED, UNPROTECTED_MESSAGES[old_version.mode])
    if current_version == old_version or (first_entry.is_directory and current_version.is_absent):
        return None
    if current_version.is_unprotected:
        return SkippedFile(SkipReason.UNPROTECTED, UNPROTECTED_MESSAGES[current_version.mode])
    if old_version.is_absent and (source_path := _find_removed_source(transaction, first_entry)):
        return SkippedFile(SkipReason.ONLY_COPY, source_path)
    target = _find_target_version(transaction, path, entries, current_version, options.merge)
    entry_ids = [entry.id for entry, issue in entries if issue is None]
    if isinstance(target, SkippedFile):
        if not options.force:
            return replace(target, is_forcible=True)
        target, entry_ids = old_version, [entry.id for entry, _ in entries]
    if target == current_version:
        return None
    return FileOperation(path, current_version, target, first_entry.new_directory_count, entry_ids)


def _trim_git_entries(
    entries: list[AttributedEntry], current_version: FileVersion
) -> list[AttributedEntry]:
    """Remove a last branch switch that the user has reversed, and those before the first edit.

    So a file that was edited after a switch is reverted to that branch's version.
    """
    for index in reversed(range(len(entries))):
        entry, issue = entries[index]
        if issue is not AttributionIssue.GIT_OPERATION:
            break
        if entry.old_version == current_version:
            entries = entries[:index]
            break
    later_entries = dropwhile(lambda pair: pair[1] is AttributionIssue.GIT_OPERATION, entries)
    return list(later_entries) or entries


def _find_removed_source(transaction: Transaction, entry: JournalEntry) -> str | None:
    """Return an unsaved file that the command which made `entry` named, and that is now gone."""
    source_paths = list_call_sources(transaction, entry.id)
    return next((path for path in source_paths if not os.path.lexists(path)), None)


def _find_target_version(
    transaction: Transaction,
    path: str,
    entries: list[AttributedEntry],
    current_version: FileVersion,
    merge: bool,
) -> FileVersion | SkippedFile:
    """Return `current_version` without the turns' own changes, if nobody else's would be lost."""
    own_entries = [entry for entry, issue in entries if issue is None]
    issues = [issue for _, issue in entries if issue is not None]
    if issues and not (merge and own_entries):
        return SkippedFile(SkipReason.AMBIGUOUS_ATTRIBUTION, issues[0].message)
    runs = coalesce_entries(own_entries)
    if modes := [version.mode for run in runs for version in run if version.is_unprotected]:
        return SkippedFile(SkipReason.UNPROTECTED, UNPROTECTED_MESSAGES[modes[0]])
    if runs and not merge and current_version != runs[-1][1]:
        return SkippedFile(SkipReason.MODIFIED_AFTER_TURN)
    if not merge and len(runs) > 1:
        return SkippedFile(SkipReason.MODIFIED_BETWEEN_EDITS)
    target_version = current_version
    for old_version, new_version in reversed(runs):
        reverted_version = _revert_run(transaction, path, target_version, old_version, new_version)
        if reverted_version is None:
            return SkippedFile(SkipReason.MERGE_CONFLICT)
        target_version = reverted_version
    return target_version


def _keep_ignored_files(root: str, report: RewindReport) -> None:
    """Cancel the deletion of ignored files."""
    if ignored_paths := report.deleted_paths and find_ignored_paths(root, report.deleted_paths):
        report.kept_paths = sorted(ignored_paths)
        report.operations = [item for item in report.operations if item.path not in ignored_paths]


def _keep_moved_files(
    root: str, report: RewindReport, changes: dict[str, list[AttributedEntry]]
) -> None:
    """Skip the deletion of a file that the turns moved from a path which is not restored."""
    restored_paths = set(report.restored_paths)
    source_paths = {
        old_version.blob_hash: path
        for path, entries in changes.items()
        if path not in restored_paths
        and (old_version := entries[0][0].old_version).blob_hash not in (None, _EMPTY_HASH)
        and any(entry.new_version.is_absent and issue is None for entry, issue in entries)
        and read_file_version(root, path).blob_hash != old_version.blob_hash
    }
    report.skip_files(
        {
            path: SkippedFile(SkipReason.ONLY_COPY, source_paths[blob_hash])
            for path in report.deleted_paths
            if (blob_hash := changes[path][0][0].new_version.blob_hash) in source_paths
        }
    )


def _is_ledger_append(
    transaction: Transaction, path: str, old_version: FileVersion, new_version: FileVersion
) -> bool:
    """A rewind reverts a failed attempt, but keeps the dead end that was recorded for it."""
    if ".deadend" not in path.split("/") or not new_version.is_regular_file:
        return False
    old_content = load_content(transaction, old_version) or b""
    return (load_content(transaction, new_version) or b"").startswith(old_content)


def _revert_run(
    transaction: Transaction,
    path: str,
    current_version: FileVersion,
    old_version: FileVersion,
    new_version: FileVersion,
) -> FileVersion | None:
    """Return `current_version` without the change from old to new, or None on a conflict."""
    if current_version in (new_version, old_version):
        return old_version
    versions = (current_version, new_version, old_version)
    if not all(version.is_regular_file for version in versions):
        return None
    save_file(transaction, path)
    content = merge_contents(
        *(load_blob(transaction, version.blob_hash or "") for version in versions)
    )
    mode = old_version.mode if current_version.mode == new_version.mode else current_version.mode
    return None if content is None else FileVersion(save_blob(transaction, content), mode)


def plan_undo(
    transaction: Transaction,
    conversation_ids: Collection[bytes] | None,
    unsaved_paths: Collection[str],
    rewind_id: str | None,
) -> RewindReport:
    """Plan the undo of the newest rewind that is not undone, or whose undo can be completed.

    With `rewind_id`, only the rewind of that batch is considered.
    """
    rewinds = [
        rewind
        for rewind in list_undo_candidates(transaction, conversation_ids)
        if rewind_id in (None, str(rewind.batch))
    ]
    # A rewind that changed no file does not block the undo of an earlier one that did.
    effective_rewinds = [rewind for rewind in rewinds if rewind.has_operations]
    blocked_report = None
    for rewind in effective_rewinds or [rewind for rewind in rewinds if not rewind.is_undone]:
        report = _invert_rewind(transaction, rewind, unsaved_paths)
        if report.operations or not rewind.is_undone:
            return report
        if blocked_report is None and report.skipped_files:
            blocked_report = report
    if blocked_report is None:
        if rewind_id is None:
            raise UsageError(NO_REWIND_MESSAGE)
        raise UsageError(f"rewind id {rewind_id!r} is unknown, or that rewind is already undone")
    return blocked_report


def _invert_rewind(
    transaction: Transaction, rewind: RewindRecord, unsaved_paths: Collection[str]
) -> RewindReport:
    report = RewindReport(
        rewind.turn_numbers, undone_rewind_id=rewind.id, undone_batch=rewind.batch
    )
    for operation in list_file_operations(transaction, rewind.id):
        current_version = read_file_version(transaction.root, operation.path)
        if current_version == operation.new_version:
            report.operations.append(
                replace(operation, old_version=current_version, new_version=operation.old_version)
            )
        elif current_version != operation.old_version:
            report.skipped_files[operation.path] = SkippedFile(SkipReason.MODIFIED_AFTER_REWIND)
    _validate_operations(transaction, report, unsaved_paths)
    return report


def _validate_operations(
    transaction: Transaction, report: RewindReport, unsaved_paths: Collection[str]
) -> None:
    """Skip the impossible operations, and ensure that both versions of the others are saved."""
    root = transaction.root
    unsaved_paths = set(filter(None, (get_relative_path(root, path) for path in unsaved_paths)))
    report.skip_files(
        {
            operation.path: SkippedFile(SkipReason.UNSAVED_CHANGES)
            for operation in report.operations
            if operation.path in unsaved_paths
        }
    )
    deleted_paths = set(report.deleted_paths)
    report.skip_files(
        {
            path: conflict
            for path in report.restored_paths
            if not path.endswith("/")
            and (conflict := find_path_conflict(root, path, deleted_paths))
        }
    )
    modified_files = {}
    for operation in report.operations:
        path = operation.path
        if operation.is_directory:
            continue
        try:
            load_content(transaction, operation.new_version)
        except StoreError as error:
            raise StoreError(f"cannot restore {path}: {error}; no file was changed") from error
        if operation.old_version.is_absent:
            operation.new_directory_count = count_missing_directories(root, path)
        elif save_file(transaction, path).version == operation.old_version:
            append_versions(transaction, {path: operation.old_version}, VersionSource.BACKUP)
        else:
            modified_files[path] = SkippedFile(SkipReason.MODIFIED_AFTER_TURN)
    report.skip_files(modified_files)
