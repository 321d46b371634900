"""Rewinding turns and undoing a rewind, for the CLI, the language server and the chat.

A path argument is absolute or relative to the workspace root.
"""

import os
import time
from contextlib import suppress
from functools import partial
lazy from collections.abc import Collection, Sequence

from stet.errors import UsageError
from stet.paths import get_relative_path, resolve_parent_directory
from stet.storage.encoding import decode_column
from stet.storage.turn_queries import resolve_conversation_filter
from stet.turns.history import find_turn, require_store
from stet.turns.rewind import selection
from stet.turns.rewind.planner import (
    NO_REWIND_MESSAGE,
    RewindOptions,
    is_inside,
    plan_turns,
    plan_undo,
)
from stet.turns.rewind.report import RewindReport
from stet.turns.rewind.runner import run_rewind, update_journal
from stet.turns.rewind.selection import LinkedTurn
from stet.workspace import Workspace

_NO_CHANGE_HINT = (
    "This conversation has no file changes to revert. "
    "`stet turn list` shows all turns, and `stet rewind N` reverts one."
)


def rewind_conversation(
    workspace: Workspace,
    turn_number: int | None = None,
    session_id: str | None = None,
    *,
    dry_run: bool = False,
    merge: bool = False,
    force: bool = False,
    undo: bool = False,
    undo_id: str | None = None,
    paths: Collection[str] = (),
    unsaved_paths: Collection[str] = (),
    include_contents: bool = False,
) -> RewindReport:
    """Revert turn `turn_number` and the later turns of its conversation.

    The default is the last turn that changed a file, or one of `paths`.
    """
    if undo:
        if turn_number is not None or merge or force or paths:
            raise UsageError(
                "undo reverts the last rewind, and accepts no turn number, path, merge or force"
            )
        return undo_rewind(
            workspace, session_id, dry_run=dry_run, unsaved_paths=unsaved_paths, rewind_id=undo_id
        )
    require_store(workspace)
    options = _build_options(workspace, merge, force, paths, unsaved_paths)
    with workspace.database.open_transaction() as transaction:
        first_turn = find_turn(transaction, turn_number, session_id)
    is_any_conversation = turn_number is None and session_id is None
    turns = selection.list_linked_turns(
        workspace, None if is_any_conversation else first_turn.conversation_id
    )
    if turn_number is not None:
        index = [turn.numbers.get(workspace) for turn in turns].index(turn_number)
        turns = turns[index:]
    elif not (turns := _select_last_turns(workspace, turns, options)):
        _validate_paths(workspace, [], options)
        return RewindReport([first_turn.number], is_dry_run=dry_run, hint=_NO_CHANGE_HINT)
    _validate_paths(workspace, turns, options)
    return _revert_turns(workspace, turns, options, dry_run, include_contents)


def rewind_turns(
    workspace: Workspace,
    turn_numbers: list[int],
    *,
    dry_run: bool = False,
    merge: bool = False,
    force: bool = False,
    paths: Collection[str] = (),
) -> RewindReport:
    """Revert exactly `turn_numbers`, which in a branched chat belong to several conversations."""
    options = _build_options(workspace, merge, force, paths, ())
    all_turns = selection.list_linked_turns(workspace, None)
    turns = [turn for turn in all_turns if turn.numbers.get(workspace) in turn_numbers]
    if not turns:
        raise UsageError(f"turn {turn_numbers[0]} is no longer recorded")
    _validate_paths(workspace, turns, options)
    return _revert_turns(workspace, turns, options, dry_run)


def undo_rewind(
    workspace: Workspace,
    session_id: str | None = None,
    *,
    dry_run: bool = False,
    unsaved_paths: Collection[str] = (),
    rewind_id: str | None = None,
) -> RewindReport:
    """Restore the state before the last rewind. A second call undoes the rewind before that.

    `rewind_id` selects another rewind, by its batch.
    """
    if not workspace.database.is_created:
        raise UsageError(NO_REWIND_MESSAGE)
    with workspace.database.open_transaction() as transaction:
        conversation_id = resolve_conversation_filter(transaction, session_id)
    turns = selection.list_linked_turns(workspace, conversation_id)
    unsaved_paths = [os.path.join(workspace.root, path) for path in unsaved_paths]
    conversations: dict[Workspace, set[bytes] | None] = {}
    for other in selection.group_turn_numbers(turns):
        conversations[other] = {
            item.record.conversation_id for item in turns if other in item.numbers
        }
    conversations[workspace] = None if conversation_id is None else {conversation_id}
    planners = {
        other: partial(
            plan_undo,
            conversation_ids=conversation_ids,
            unsaved_paths=unsaved_paths,
            rewind_id=rewind_id,
        )
        for other, conversation_ids in conversations.items()
    }
    if len(planners) > 1:
        previews = {}
        for other, planner in planners.items():
            with suppress(UsageError):
                previews[other] = run_rewind(other, planner, None)
        if not previews:
            raise UsageError(NO_REWIND_MESSAGE)
        last_batch = max(preview.undone_batch or 0 for preview in previews.values())
        planners = {
            key: planners[key] for key in previews if previews[key].undone_batch == last_batch
        }
    batch = None if dry_run else time.time_ns()
    reports = {other: run_rewind(other, planner, batch) for other, planner in planners.items()}
    return _merge_reports(workspace, reports)


def _build_options(
    workspace: Workspace,
    merge: bool,
    force: bool,
    paths: Collection[str],
    unsaved_paths: Collection[str],
) -> RewindOptions:
    return RewindOptions(
        merge,
        force,
        [resolve_parent_directory(workspace.root, path) for path in paths],
        [os.path.join(workspace.root, path) for path in unsaved_paths],
    )


def _select_last_turns(
    workspace: Workspace, turns: list[LinkedTurn], options: RewindOptions
) -> list[LinkedTurn]:
    """Return the last turn with changes, unless the previous rewind can now be completed."""
    current_turns = selection.list_current_conversation(turns)
    _record_running_changes(current_turns)
    changed_paths = selection.list_changed_paths(current_turns)
    changing_turns = [
        turn
        for turn in current_turns
        if any(options.is_selected(root, path) for root, path in changed_paths[turn])
    ]
    target = changing_turns[-1] if changing_turns else None
    if retry_turns := selection.list_retry_turns(turns, set(current_turns), target):
        preview = _revert_turns(workspace, retry_turns, options, dry_run=True)
        is_retry_requested = options.merge or options.force or bool(options.paths) or not target
        if preview.operations or (preview.skipped_files and is_retry_requested):
            return retry_turns
    return changing_turns[-1:]


def _record_running_changes(turns: Sequence[LinkedTurn]) -> None:
    for workspace in selection.list_running_workspaces(turns):
        with workspace.database.open_transaction(write=True) as transaction:
            update_journal(transaction)


def _validate_paths(
    workspace: Workspace, turns: Sequence[LinkedTurn], options: RewindOptions
) -> None:
    """Reject an unknown path, and a selection of which `turns` changed nothing."""
    if not options.paths:
        return
    _record_running_changes(turns)
    changed_paths = [*paths for paths in selection.list_changed_paths(turns).values()]
    unchanged_paths = [
        absolute_path
        for absolute_path in options.paths
        if not any(is_inside(root, path, absolute_path) for root, path in changed_paths)
    ]
    for absolute_path in unchanged_paths:
        if len(unchanged_paths) == len(options.paths) or not os.path.lexists(absolute_path):
            name = get_relative_path(workspace.root, absolute_path) or absolute_path
            scope = "these turns" if turns else "this conversation"
            raise UsageError(
                f"{name} has no change to revert in {scope}; `stet turn list` shows their files"
            )


def _revert_turns(
    workspace: Workspace,
    turns: list[LinkedTurn],
    options: RewindOptions,
    dry_run: bool,
    include_contents: bool = False,
) -> RewindReport:
    batch = None if dry_run else time.time_ns()
    reports = {
        other: run_rewind(
            other,
            partial(plan_turns, turn_numbers=turn_numbers, options=options),
            batch,
            include_contents=include_contents,
        )
        for other, turn_numbers in selection.group_turn_numbers(turns).items()
    }
    report = _merge_reports(workspace, reports)
    report.prompt = turns[0].record.prompt
    report.session_id = decode_column(turns[0].record.conversation_id)
    return report


def _merge_reports(workspace: Workspace, reports: dict[Workspace, RewindReport]) -> RewindReport:
    """Return the report of `workspace`, with the files of the other worktrees added."""
    first_report = next(iter(reports.values()))
    report = reports.get(workspace) or RewindReport(
        [], first_report.undone_rewind_id, first_report.undone_batch, first_report.is_dry_run
    )
    for other, other_report in reports.items():
        if other is not workspace:
            directory = get_relative_path(workspace.root, other.root) or other.root
            report.add_worktree_report(other_report, directory)
    return report
