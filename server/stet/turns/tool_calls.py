"""Recording an agent's tool calls, so that their changes are attributed to its turn.

`call_id` pairs the begin of a call with its end: the agent's id, or a hash of the tool's input.
Report only calls that stet allows, and report a subagent's calls under its parent's session. The
functions for file tools read only the named paths, because a hook runs them on every edit.
"""

import os
lazy from collections.abc import Collection, Mapping
lazy from dataclasses import replace

from stet.paths import get_relative_path
from stet.storage.blobs import save_blob
from stet.storage.intervals import (
    CallInterval,
    abandon_call_intervals,
    close_intervals,
    delete_call_intervals,
    get_new_versions,
    has_open_tree_interval,
    list_call_intervals,
    open_interval,
)
from stet.storage.journal import (
    ABSENT,
    FileObservation,
    FileVersion,
    VersionSource,
    append_versions,
    get_last_entry_id,
    get_observation,
    save_observations,
)
from stet.storage.turns import (
    LatestTurn,
    Reporter,
    add_reporter,
    get_latest_turn,
    insert_turn,
    resolve_conversation_id,
)
from stet.turns.file_versions import count_missing_directories, record_if_changed, save_file
lazy from stet.filetree.gitignore import find_ignored_paths
lazy from stet.storage.database import Transaction
lazy from stet.storage.snapshots import get_last_snapshot, get_stat_signatures
lazy from stet.turns.formatters import attribute_formatter_changes
lazy from stet.turns.history import list_command_changes, load_entry_changes
lazy from stet.turns.models import RecordedChange
lazy from stet.turns.new_files import record_new_files, select_unsaved_sources
lazy from stet.turns.reported_calls import attribute_reported_call
lazy from stet.turns.retention import enforce_store_budget
lazy from stet.turns.snapshot import open_snapshot_transaction
lazy from stet.turns.tool_output import select_tool_entries
lazy from stet.turns.worktrees import continue_linked_turn, list_linked_workspaces
lazy from stet.workspace import Workspace

_BUDGET_CHECK_BYTES = 256 * 1024  # A smaller write leaves the budget to the next snapshot.


class WrittenFile:
    """A file that a file tool named. `expected_hash` is None if its content was not predicted.

    `is_unexpected` is true if the file changed, but not to that content.
    """

    def __init__(
        self, workspace: Workspace, path: str, expected_hash: str | None, *, is_unexpected: bool
    ) -> None:
        self.workspace = workspace
        self.real_path = os.path.join(workspace.root, path)
        self.expected_hash = expected_hash
        self.is_unexpected = is_unexpected


def begin_write_call(
    workspace: Workspace,
    session_id: str,
    call_id: str,
    expected_contents: Mapping[str, bytes | None],
    reporter: Reporter = Reporter.AGENT,
) -> None:
    """Save the files that a file tool is about to write, including ignored ones.

    `expected_contents` maps each path to the content that it will have, or to None if that is
    unknown or the file is to be deleted. If `end_write_call` is never called, that content
    distinguishes the agent's write from the user's.
    """
    contents_by_path = {}
    for reported_path, content in expected_contents.items():
        real_path = os.path.realpath(os.path.join(workspace.root, reported_path))
        path = get_relative_path(workspace.root, real_path) or real_path
        if ".git" not in path.split("/"):
            contents_by_path[path] = content
    if not contents_by_path:
        return
    with workspace.database.open_transaction(write=True) as transaction:
        previous_entry_id = get_last_entry_id(transaction)
        changed_paths = [path for path in contents_by_path if _record_file(transaction, path)]
        if changed_paths:
            attribute_formatter_changes(transaction, previous_entry_id)
        turn = prepare_turn(transaction, session_id, call_id, reporter)
        for path, content in contents_by_path.items():
            expected_hash = None if content is None else save_blob(transaction, content)
            open_interval(transaction, turn.number, call_id, path, expected_hash)
        if sum(len(content or b"") for content in contents_by_path.values()) > _BUDGET_CHECK_BYTES:
            enforce_store_budget(transaction, workspace.settings.store_budget_mb)


def end_write_call(
    workspace: Workspace,
    session_id: str,
    call_id: str,
    *,
    has_failed: bool = False,
    is_edit: bool = False,
) -> list[WrittenFile]:
    """Attribute the file tool's write to the turn, but not what the user saved while it waited.

    Such a save either makes the call fail or, if the call `is_edit`, remains in the file. Returns
    the files of the call, which are none unless it began in this workspace.
    """
    with workspace.database.open_transaction(write=True) as transaction:
        conversation_id = resolve_conversation_id(transaction, session_id)
        intervals = list_call_intervals(transaction, conversation_id, call_id)
        for interval in intervals:
            if interval.path is not None:
                _record_file(transaction, interval.path, None if has_failed else interval)
        close_intervals(transaction, intervals, is_finished=not has_failed)
        files = []
        for interval in intervals:
            blob_hashes = [item.blob_hash for item in get_new_versions(transaction, interval.id)]
            if not has_failed and blob_hashes not in ([], [interval.expected_hash]):
                select_tool_entries(transaction, interval, is_edit=is_edit)
            is_unexpected = bool(blob_hashes) and interval.expected_hash not in blob_hashes
            files.append(
                WrittenFile(
                    workspace,
                    interval.path or "",
                    interval.expected_hash,
                    is_unexpected=is_unexpected,
                )
            )
    return files


def cancel_call(workspace: Workspace, session_id: str, call_id: str) -> None:
    """Delete a call that is known to have changed nothing: it was declined, or its write failed."""
    with workspace.database.open_transaction(write=True) as transaction:
        conversation_id = resolve_conversation_id(transaction, session_id)
        delete_call_intervals(transaction, conversation_id, call_id)


def list_other_call_workspaces(
    workspace: Workspace, session_id: str, call_id: str
) -> list[Workspace]:
    """Return the other worktrees in which the call has begun and not ended."""
    linked_workspaces = list_linked_workspaces(workspace)
    return [other for other in linked_workspaces if _has_open_call(other, session_id, call_id)]


def _has_open_call(workspace: Workspace, session_id: str, call_id: str) -> bool:
    with workspace.database.open_transaction() as transaction:
        conversation_id = resolve_conversation_id(transaction, session_id)
        return bool(list_call_intervals(transaction, conversation_id, call_id))


def begin_shell_call(
    workspace: Workspace,
    session_id: str,
    call_id: str,
    reporter: Reporter = Reporter.AGENT,
    named_paths: Collection[str] = (),
    transcript: tuple[str, str] | None = None,
) -> None:
    """Take a snapshot before a call that may change any file, and may move `named_paths`.

    `transcript` is the path of the agent's transcript, and the id of the call in it.
    """
    with open_snapshot_transaction(workspace) as transaction:
        turn = prepare_turn(transaction, session_id, call_id, reporter)
        # A proxy is notified of a call late, so the agent's own report takes precedence.
        if reporter == Reporter.AGENT or Reporter.AGENT not in turn.reporters:
            source_paths = named_paths and select_unsaved_sources(
                transaction, turn.number, named_paths
            )
            open_interval(
                transaction,
                turn.number,
                call_id,
                source_paths=list(source_paths),
                transcript=transcript,
            )


def end_shell_call(
    workspace: Workspace,
    session_id: str,
    call_id: str,
    reporter: Reporter = Reporter.AGENT,
    file_paths: Collection[str] | None = None,
    started_at: float = 0,
) -> list[RecordedChange]:
    """Attribute the changes during the call to the turn, and return them.

    A PROXY may omit `begin_shell_call`. `attribute_reported_call` then selects the changes, by
    `file_paths` or `started_at`. The path of a change in another worktree is absolute, unless that
    lies inside `workspace`.
    """
    changes = []
    call = session_id, call_id, reporter, file_paths, started_at
    other_workspaces = list_other_call_workspaces(workspace, session_id, call_id)
    if not other_workspaces or _has_open_call(workspace, session_id, call_id):
        changes = _end_tree_interval(workspace, *call)
    for other in other_workspaces:
        directory = workspace.get_relative_path(other.root) or other.root
        changes += (
            replace(change, path=f"{directory}/{change.path}")
            for change in _end_tree_interval(other, *call)
        )
    return changes


def _end_tree_interval(
    workspace: Workspace,
    session_id: str,
    call_id: str,
    reporter: Reporter,
    file_paths: Collection[str] | None,
    started_at: float,
) -> list[RecordedChange]:
    with open_snapshot_transaction(workspace, source=VersionSource.COMMAND) as transaction:
        conversation_id = resolve_conversation_id(transaction, session_id)
        if intervals := list_call_intervals(transaction, conversation_id, call_id):
            close_intervals(transaction, intervals, is_finished=True)
            if get_last_entry_id(transaction) == intervals[0].since_entry_id:
                return []
            changes = list_command_changes(transaction, intervals[0].since_entry_id)
        else:
            turn = get_latest_turn(transaction, conversation_id)
            if not (turn and turn.is_running) or Reporter.AGENT in reporter | turn.reporters:
                return []
            entries = attribute_reported_call(transaction, turn.number, file_paths, started_at)
            if not entries:
                return []
            changes = load_entry_changes(transaction, entries)
        enforce_store_budget(transaction, workspace.settings.store_budget_mb)
        return changes


def prepare_turn(
    transaction: Transaction, session_id: str, call_id: str, reporter: Reporter
) -> LatestTurn:
    """Return the turn for a new call, starting one if needed. Its `reporters` precede the call."""
    conversation_id = resolve_conversation_id(transaction, session_id)
    turn = get_latest_turn(transaction, conversation_id)
    if not (turn and turn.is_running) and continue_linked_turn(transaction, session_id):
        turn = get_latest_turn(transaction, resolve_conversation_id(transaction, session_id))
    if turn is None or not turn.accepts_calls:
        return LatestTurn(insert_turn(transaction, conversation_id, "", reporter), reporter)
    if reporter not in turn.reporters:
        add_reporter(transaction, turn.number, reporter)
    abandon_call_intervals(transaction, turn.number, call_id)
    return turn


def _record_file(transaction: Transaction, path: str, writer: CallInterval | None = None) -> bool:
    """Save `path`, and return whether it has changed. `writer` is the call that just wrote it."""
    source = VersionSource.TOOL if writer else VersionSource.SNAPSHOT
    turn_number = writer.turn_number if writer else None
    previous, current = get_observation(transaction, path), save_file(transaction, path)
    if current != previous:
        append_versions(transaction, {path: current.version}, source, turn_number)
    if os.path.isabs(path):
        return False  # A file outside the workspace has a history, but belongs to no turn.
    has_changed = previous is not None and record_if_changed(transaction, path, previous, current)
    if previous is None and not current.version.is_absent:
        _record_unknown_file(transaction, path, current.version)
    if current.version.is_absent:
        current = FileObservation(ABSENT, count_missing_directories(transaction.root, path))
    if current != previous:
        save_observations(transaction, {path: current})
    return has_changed


def _record_unknown_file(transaction: Transaction, path: str, version: FileVersion) -> None:
    """No snapshot has included the file, so a running command may have created it."""
    if has_open_tree_interval(transaction) and not find_ignored_paths(transaction.root, [path]):
        snapshot, known_paths = get_last_snapshot(transaction), get_stat_signatures(transaction)
        record_new_files(transaction, snapshot, known_paths, {path: version})
