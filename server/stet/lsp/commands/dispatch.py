"""The table of commands, and the dispatch of `workspace/executeCommand`.

A handler has the signature `(context: CommandContext, arguments: SomeArguments)` and returns JSON.
A plain function runs on a worker thread, and an `async def` on the event loop. It raises UsageError
for InvalidParams, and StetError for RequestFailed.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lsprotocol import types

from stet.errors import UsageError
from stet.lsp.workspaces import EditorWorkspace, WorkspaceRegistry
from stet.text import sanitize_for_display
lazy from stet.lsp.commands import (
    acceptances,
    analysis,
    chat,
    findings,
    history,
    ledger,
    policy,
    settings,
    summary,
    turns,
)
lazy from stet.lsp.commands.arguments import convert_arguments
lazy from stet.lsp.commands.context import CommandContext

type CommandHandler = Callable[[CommandContext, Any], Any]

# The lambdas defer the import of each module until one of its commands is used.
_HANDLER_LOADERS: dict[str, Callable[[], CommandHandler]] = {
    "stet.checkEdit": lambda: analysis.check_edit,
    "stet.previewRepair": lambda: findings.preview_repair,
    "stet.restore": lambda: findings.restore_lost_code,
    "stet.accept": lambda: findings.accept_change,
    "stet.acceptance.list": lambda: acceptances.list_acceptances,
    "stet.acceptance.revoke": lambda: acceptances.revoke_acceptances,
    "stet.roots": lambda: ledger.list_roots,
    "stet.deadend.check": lambda: ledger.check_dead_end,
    "stet.deadend.record": lambda: ledger.record_dead_end,
    "stet.deadend.verify": lambda: ledger.verify_dead_end,
    "stet.deadend.list": lambda: ledger.list_dead_ends,
    "stet.deadend.show": lambda: ledger.show_dead_end,
    "stet.deadend.status": lambda: ledger.get_ledger_status,
    "stet.deadend.showFile": lambda: ledger.show_file_dead_ends,
    "stet.turn.begin": lambda: turns.begin_turn,
    "stet.turn.end": lambda: turns.end_turn,
    "stet.turn.list": lambda: turns.list_turns,
    "stet.turn.diff": lambda: turns.diff_turn,
    "stet.turn.summary": lambda: summary.summarize_turn,
    "stet.rewind": lambda: turns.rewind_turn,
    "stet.previewRewind": lambda: turns.preview_rewind,
    "stet.history.list": lambda: history.list_file_versions,
    "stet.history.show": lambda: history.show_version,
    "stet.history.losses": lambda: history.list_recent_losses,
    "stet.history.restore": lambda: history.restore_version,
    "stet.gate.before": lambda: policy.handle_before,
    "stet.gate.after": lambda: policy.handle_after,
    "stet.gate.prompt": lambda: policy.handle_prompt,
    "stet.gate.stop": lambda: policy.handle_stop,
    "stet.chat.commands": lambda: chat.list_commands,
    "stet.chat.send": lambda: chat.send_message,
    "stet.chat.run": lambda: chat.run_command,
    "stet.chat.resend": lambda: chat.resend_message,
    "stet.chat.sync": lambda: chat.synchronize_chat,
    "stet.chat.summary": lambda: chat.summarize_turns,
    "stet.chat.rewind": lambda: chat.rewind_chat,
    "stet.settings.check": lambda: settings.check_settings,
}


@dataclass(frozen=True)
class CommandCall:
    handler: CommandHandler
    workspace: EditorWorkspace
    arguments: object


def list_command_names() -> list[str]:
    return list(_HANDLER_LOADERS)


def parse_command(params: types.ExecuteCommandParams, workspaces: WorkspaceRegistry) -> CommandCall:
    if params.command not in _HANDLER_LOADERS:
        raise UsageError(f"unknown command: {sanitize_for_display(params.command, 80)}")
    handler = _HANDLER_LOADERS[params.command]()
    values = _get_argument_object(params.arguments)
    path_hint = values.get("uri") or values.get("cwd") or values.get("path")
    workspace = workspaces.select_workspace(values.pop("root", None), path_hint)
    arguments_type = inspect.get_annotations(handler)["arguments"]
    return CommandCall(handler, workspace, convert_arguments(values, arguments_type))


async def run_command(call: CommandCall, context: CommandContext) -> object:
    if inspect.iscoroutinefunction(call.handler):
        return await call.handler(context, call.arguments)
    return await context.session.run_in_thread(call.handler, context, call.arguments)


def _get_argument_object(arguments: Sequence[Any] | None) -> dict[str, object]:
    match arguments:
        case None | [] | [None]:
            return {}
        case [dict() as values]:
            return dict(values)
    raise UsageError("arguments must contain exactly one object")
