"""Steps that report prompts and calls to the turn history, so that a turn can be rewound.

The end of a shell call is recorded by `OutcomeContext.recorded_changes`.
"""

import os
lazy from collections.abc import Iterator

from stet.policy.models import CallStatus, Decision, PatchAction, ShellAction, WriteAction
from stet.storage.encoding import encode_column
from stet.text import BOM
lazy from stet.check.scope import encode_file_text
lazy from stet.filetree.worktrees import list_other_worktrees
lazy from stet.paths import get_relative_path
lazy from stet.policy.context import CallContext, OutcomeContext, RequestContext
lazy from stet.policy.interrupted_turns import report_interrupted_turn
lazy from stet.storage.turn_queries import get_running_turn_number
lazy from stet.turns.lifecycle import begin_turn, end_linked_turns, end_turn
lazy from stet.turns.named_paths import list_named_paths
lazy from stet.turns.new_worktrees import extend_call_to_new_worktrees
lazy from stet.turns.rewind_notices import pop_rewind_notices
lazy from stet.turns.tool_calls import (
    begin_shell_call,
    begin_write_call,
    cancel_call,
    end_write_call,
    list_other_call_workspaces,
)


def record_turn_start(context: RequestContext, prompt: str) -> Iterator[Decision]:
    workspace, session_id = context.workspace, context.conversation.session_id
    running_number = None
    if workspace.database.is_created:
        with workspace.database.open_transaction() as transaction:
            running_number = get_running_turn_number(transaction, session_id)
    turn_number = begin_turn(workspace, session_id, prompt, context.reporter)
    if running_number and running_number != turn_number:
        yield from report_interrupted_turn(context, running_number)


def record_turn_end(context: RequestContext) -> None:
    end_turn(context.workspace, context.conversation.session_id)


def record_linked_turn_ends(context: RequestContext) -> None:
    end_linked_turns(context.workspace, context.conversation.session_id)


def report_rewinds(context: RequestContext) -> Iterator[Decision]:
    for notice in pop_rewind_notices(context.workspace, context.conversation.session_id):
        yield Decision(reason=notice)


def record_write_start(context: CallContext) -> None:
    root = context.workspace.root
    contents_by_root: dict[str, dict[str, bytes | None]] = {}
    for file in context.file_previews:
        file_root = root
        if file.root != root:
            file_root = _find_worktree([root, *list_other_worktrees(root)], file.real_path) or root
        content = (
            None if file.new_text is None else _encode_expected_text(file.real_path, file.new_text)
        )
        contents_by_root.setdefault(file_root, {})[file.real_path] = content
    session_id = context.conversation.session_id
    for file_root, expected_contents in contents_by_root.items():
        workspace = context.get_workspace(file_root)
        begin_write_call(
            workspace, session_id, context.call_key, expected_contents, context.reporter
        )


def record_write_end(context: OutcomeContext) -> None:
    call = context.conversation.session_id, context.call_key
    has_failed = context.outcome.status is CallStatus.FAILED
    is_edit = not isinstance(context.call.action, WriteAction)
    context.written_files = end_write_call(
        context.workspace, *call, has_failed=has_failed, is_edit=is_edit
    )
    if not context.written_files or isinstance(context.call.action, PatchAction):
        for workspace in list_other_call_workspaces(context.workspace, *call):
            context.written_files += end_write_call(
                workspace, *call, has_failed=has_failed, is_edit=is_edit
            )


def record_command_start(context: CallContext) -> None:
    """Take a snapshot of the worktree in which the command starts, and of those that it names."""
    if context.is_read_only:
        return
    action, root = context.call.action, context.workspace.root
    directory = os.path.realpath(context.start_directory)
    paths = list_named_paths(action.command, directory) if isinstance(action, ShellAction) else []
    worktrees = [root, *list_other_worktrees(root)]
    call_roots = [_find_worktree(worktrees, directory) or root]
    if len(worktrees) > 1:
        call_roots += filter(None, (_find_worktree(worktrees, path) for path in paths))
    call, session_id = context.call, context.conversation.session_id
    transcript = (call.transcript_path, call.call_id) if call.transcript_path else None
    for call_root in dict.fromkeys(call_roots):
        workspace = context.get_workspace(call_root)
        begin_shell_call(
            workspace, session_id, context.call_key, context.reporter, paths, transcript
        )


def record_new_worktrees(context: OutcomeContext) -> None:
    """A worktree that appears during a command which mentions none is another process's."""
    action = context.call.action
    if isinstance(action, ShellAction) and "worktree" in action.command.lower():
        extend_call_to_new_worktrees(
            context.workspace, context.conversation.session_id, context.call_key, context.reporter
        )


def record_declined_call(context: CallContext) -> None:
    call = context.conversation.session_id, context.call_key
    for workspace in (context.workspace, *list_other_call_workspaces(context.workspace, *call)):
        cancel_call(workspace, *call)


def _encode_expected_text(real_path: str, text: str) -> bytes:
    return encode_file_text(real_path, text) if text.startswith(BOM) else encode_column(text)


def _find_worktree(worktrees: list[str], real_path: str) -> str | None:
    """Return the innermost of `worktrees` that contains `real_path`."""
    return max(
        (root for root in worktrees if get_relative_path(root, real_path)), key=len, default=None
    )
