"""Reading the recorded turns, and the files that each one changed."""

import os
from contextlib import suppress
from functools import cache
lazy from collections.abc import Iterable

from stet.errors import UsageError
from stet.paths import find_workspace_root
from stet.storage.blobs import compute_hash
from stet.storage.database import StoreError, Transaction
from stet.storage.encoding import decode_column
from stet.storage.intervals import has_open_interval
from stet.storage.journal import FileVersion
from stet.text import encode_text, is_binary
from stet.turns.file_versions import load_content
from stet.workspace import Workspace
lazy from stet.git.stored_contents import find_stored_contents
lazy from stet.storage.attribution import ChangeCause, JournalEntry, get_entry_id_before_turn
lazy from stet.storage.restores import is_last_restored_version
lazy from stet.storage.rewinds import is_last_rewind_output
lazy from stet.storage.turn_queries import (
    TurnRecord,
    get_history_counters,
    get_turn_record,
    list_turn_records,
    resolve_conversation_filter,
)
lazy from stet.turns.attribution import (
    AttributedEntry,
    Evidence,
    attribute_entries,
    attribute_entry,
    find_best_evidence,
    list_covered_entries,
)
lazy from stet.turns.file_changes import group_file_changes
lazy from stet.turns.models import (
    ChangedFile,
    FileChangeKind,
    RecordedChange,
    TurnSummary,
    serialize_reasons,
)
lazy from stet.turns.snapshot import open_snapshot_transaction


def list_turns(workspace: Workspace, session_id: str | None = None) -> list[TurnSummary]:
    """Return the turns of one or all conversations, oldest first."""
    if not workspace.database.is_created:
        return []
    with workspace.database.open_transaction() as transaction:
        turns = list_turn_records(transaction, resolve_conversation_filter(transaction, session_id))
        entries_by_turn = attribute_entries(transaction, [turn.number for turn in turns])
        files_by_turn = {
            number: _summarize_files(group_file_changes(transaction, entries))
            for number, entries in entries_by_turn.items()
        }
    return [
        TurnSummary(
            number=turn.number,
            session_id=decode_column(turn.conversation_id),
            prompt=turn.prompt,
            began_at=turn.began_at,
            ended_at=turn.ended_at,
            is_rewound=turn.rewind_id is not None,
            files=files_by_turn[turn.number],
            unprotected_files=turn.unprotected_files,
        )
        for turn in turns
    ]


def get_unprotected_files(workspace: Workspace, turn_number: int) -> dict[str, str]:
    """Map each file that the turn's snapshots could not save to a message."""
    with workspace.database.open_transaction() as transaction:
        turn = get_turn_record(transaction, turn_number)
    return turn.unprotected_files if turn else {}


def describe_turn_boundary(workspace: Workspace, turn_number: int | None) -> dict[str, object]:
    """Return the JSON result of beginning or ending turn `turn_number`."""
    files = {} if turn_number is None else get_unprotected_files(workspace, turn_number)
    return {"number": turn_number, "unprotected": serialize_reasons(files) if files else []}


def list_turn_changes(
    workspace: Workspace,
    turn_number: int | None = None,
    session_id: str | None = None,
    path: str | None = None,
) -> tuple[int, list[RecordedChange]]:
    """Return the number of a turn, by default the last, and its changes to all files or `path`."""
    require_store(workspace)
    with workspace.database.open_transaction() as transaction:
        turn_number = find_turn(transaction, turn_number, session_id).number
        is_running = has_open_interval(transaction, turn_number)
    with (
        open_snapshot_transaction(workspace)
        if is_running
        else workspace.database.open_transaction()
    ) as transaction:
        attributed_entries = attribute_entries(transaction, [turn_number])[turn_number]
        entries_by_path = group_file_changes(
            transaction, (pair for pair in attributed_entries if path in (None, pair[0].path))
        )
        entries = (entry for pairs in entries_by_path.values() for entry, _ in pairs)
        return turn_number, [
            _load_net_change(transaction, *pair)
            for pair in _compute_net_changes(entries)
            if not pair[0].is_directory
        ]


def require_store(workspace: Workspace) -> None:
    if not workspace.database.is_created:
        raise UsageError("no turn has been recorded in this workspace")


def find_turn(
    transaction: Transaction, turn_number: int | None, session_id: str | None
) -> TurnRecord:
    """Return turn `turn_number`, by default the last. Raises UsageError if there is none."""
    conversation_id = resolve_conversation_filter(transaction, session_id)
    if turn := get_turn_record(transaction, turn_number, conversation_id):
        return turn
    subject = "no turn" if turn_number is None else f"no turn {turn_number}"
    scope = "this workspace" if session_id is None else f"session {session_id!r}"
    raise UsageError(f"{subject} is recorded in {scope}; `stet turn list` shows the recorded turns")


def list_command_changes(transaction: Transaction, since_entry_id: int) -> list[RecordedChange]:
    """Return the changes to regular files after `since_entry_id` that a command may have made."""
    entries = [
        entry
        for entry, intervals in list_covered_entries(transaction, since_entry_id)
        if find_best_evidence(entry, intervals) < Evidence.FILE_TOOL
    ]
    return load_entry_changes(transaction, entries)


def list_interrupted_changes(workspace: Workspace, turn_number: int) -> list[RecordedChange]:
    """Return the changes that a turn's command is known to have made before its interrupt."""
    with workspace.database.open_transaction() as transaction:
        since_entry_id = get_entry_id_before_turn(transaction, turn_number)
        entries = [
            entry
            for entry, intervals in list_covered_entries(transaction, since_entry_id)
            if find_best_evidence(entry, intervals) is Evidence.INTERRUPTED_COMMAND
            and turn_number in attribute_entry(entry, intervals)
        ]
        return load_entry_changes(transaction, entries)


def load_entry_changes(
    transaction: Transaction, entries: list[JournalEntry]
) -> list[RecordedChange]:
    """Return the net changes of `entries` to regular files.

    A change by git is included only if it replaced text that git does not have.
    """
    git_paths = {entry.path for entry in entries if entry.cause == ChangeCause.GIT}
    net_changes = [
        (first, last)
        for first, last in _compute_net_changes(entries)
        if first.old_version.blob_hash != last.new_version.blob_hash
        and (first.old_version.is_absent or first.old_version.is_regular_file)
        and (last.new_version.is_absent or last.new_version.is_regular_file)
    ]
    replaced_texts = {
        first.path: content
        for first, _ in net_changes
        if first.path in git_paths
        and (content := load_content(transaction, first.old_version))
        and not is_binary(content)
    }
    stored_texts = _find_committed_texts(transaction.root, replaced_texts)
    git_paths -= {path for path, text in replaced_texts.items() if text not in stored_texts}
    changes = []
    for first, last in net_changes:
        if first.path not in git_paths:
            with suppress(StoreError):  # An overlapping call has evicted an intermediate version.
                changes.append(_load_net_change(transaction, first, last))
    return changes


def _find_committed_texts(root: str, texts_by_path: dict[str, bytes]) -> set[bytes]:
    """Look up each text in the repository of its path, which may be nested."""
    texts_by_root: dict[str, list[bytes]] = {}
    find_root = cache(lambda directory: find_workspace_root(os.path.join(root, directory)))
    for path, text in texts_by_path.items():
        texts_by_root.setdefault(find_root(os.path.dirname(path)), []).append(text)
    return {*find_stored_contents(*item) for item in texts_by_root.items()}


def _load_net_change(
    transaction: Transaction, first: JournalEntry, last: JournalEntry
) -> RecordedChange:
    is_ignored = first.is_ignored or last.is_ignored
    return load_change(transaction, first.path, first.old_version, last.new_version, is_ignored)


def load_change(
    transaction: Transaction,
    path: str,
    old_version: FileVersion,
    new_version: FileVersion,
    is_ignored: bool = False,
) -> RecordedChange:
    return RecordedChange(
        path=path,
        old_content=load_content(transaction, old_version),
        new_content=load_content(transaction, new_version),
        old_mode=old_version.mode,
        new_mode=new_version.mode,
        is_ignored=is_ignored,
    )


def get_history_revision(workspace: Workspace) -> tuple[object, ...]:
    """Return a cheaply computed value that changes whenever the result of `list_turns` does."""
    if not workspace.database.is_created:
        return ()
    with workspace.database.open_transaction() as transaction:
        return get_history_counters(transaction)


def is_written_by_rewind(workspace: Workspace, path: str, text: str) -> bool:
    """Return whether the last rewind, undo or restore of a version wrote `text` to `path`."""
    if not workspace.database.is_created:
        return False
    try:
        with workspace.database.open_transaction() as transaction:
            arguments = transaction, path, compute_hash(encode_text(text))
            return is_last_rewind_output(*arguments) or is_last_restored_version(*arguments)
    except StoreError:
        return False


def _compute_net_changes(
    entries: Iterable[JournalEntry],
) -> list[tuple[JournalEntry, JournalEntry]]:
    """Return the first and last entry of each path, unless they are known to cancel out."""
    first_entries: dict[str, JournalEntry] = {}
    last_entries: dict[str, JournalEntry] = {}
    for entry in entries:
        first_entries.setdefault(entry.path, entry)
        last_entries[entry.path] = entry
    return [
        (first, last_entries[path])
        for path, first in sorted(first_entries.items())
        if first.old_version != last_entries[path].new_version or first.old_version.is_unprotected
    ]


def _summarize_files(entries_by_path: dict[str, list[AttributedEntry]]) -> list[ChangedFile]:
    attributed_entries = [*entries for entries in entries_by_path.values()]
    issues = {entry.path: issue for entry, issue in attributed_entries if issue}
    return [
        ChangedFile(
            first.path,
            _classify_change(first.old_version, last.new_version),
            issues.get(first.path),
            last.is_reverted,
        )
        for first, last in _compute_net_changes(entry for entry, _ in attributed_entries)
    ]


def _classify_change(old_version: FileVersion, new_version: FileVersion) -> FileChangeKind:
    if old_version.is_absent:
        return FileChangeKind.ADDED
    return FileChangeKind.DELETED if new_version.is_absent else FileChangeKind.MODIFIED
