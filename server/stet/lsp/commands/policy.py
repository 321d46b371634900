"""The `stet.gate.*` commands, for a plugin inside an agent. Their JSON keys are public."""

import os
from typing import Any, Literal

from msgspec import field

from stet.errors import UsageError
from stet.lsp.commands.arguments import CommandArguments
from stet.lsp.commands.context import CommandContext
from stet.lsp.workspaces import parse_local_path
from stet.policy import handlers
from stet.policy.models import (
    Action,
    CallOutcome,
    CallStatus,
    CellAction,
    Conversation,
    InsertAction,
    OpaqueAction,
    PatchAction,
    ReadAction,
    ReplaceAction,
    Replacement,
    ShellAction,
    ToolCall,
    WriteAction,
)


class ConversationArguments(CommandArguments, frozen=True):
    session_id: str = field(name="session")
    directory: str | None = field(default=None, name="folder")
    interceptor: str = field(default="plugin", name="door")
    agent_id: str = field(default="", name="agent")
    can_ask: bool = False
    can_rewrite_input: bool = False
    settings: dict[str, Any] | None = None


class WriteArguments(CommandArguments, tag_field="kind", tag="write", frozen=True):
    path: str
    content: str


class ReplaceArguments(CommandArguments, tag_field="kind", tag="edit", frozen=True):
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


class InsertArguments(CommandArguments, tag_field="kind", tag="insert", frozen=True):
    path: str
    after_line: int
    text: str


class PatchArguments(CommandArguments, tag_field="kind", tag="patch", frozen=True):
    text: str


class CellArguments(CommandArguments, tag_field="kind", tag="cell", frozen=True):
    path: str
    source: str
    cell_id: str = ""
    mode: Literal["replace", "insert", "delete"] = "replace"
    cell_type: str = ""


class ReadArguments(CommandArguments, tag_field="kind", tag="read", frozen=True):
    path: str


class ShellArguments(CommandArguments, tag_field="kind", tag="shell", frozen=True):
    command: str
    is_powershell: bool = field(default=False, name="powershell")


class OpaqueArguments(CommandArguments, tag_field="kind", tag="other", frozen=True):
    pass


class CallArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments
    action: (
        WriteArguments
        | ReplaceArguments
        | InsertArguments
        | PatchArguments
        | CellArguments
        | ReadArguments
        | ShellArguments
        | OpaqueArguments
    )
    call_id: str = field(default="", name="id")
    response_id: str = ""
    cwd: str = ""


class OutcomeArguments(CallArguments, frozen=True):
    exit_code: int | None = None
    output: str = ""
    is_declined: bool = field(default=False, name="declined")


class PromptArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments
    text: str = ""


class StopArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments


def handle_before(context: CommandContext, arguments: CallArguments) -> dict[str, object]:
    """`repairedAction` has the fields of the action that the client must replace."""
    decision = handlers.handle_before_call(_build_call(context, arguments), context.workspace)
    response: dict[str, object] = dict(decision.to_json())
    match decision.repaired_action:
        case WriteAction(content=content):
            response["repairedAction"] = {"content": content}
        case ReplaceAction(replacements=[replacement]):
            response["repairedAction"] = {"newText": replacement.new_text}
        case PatchAction(text=text):
            response["repairedAction"] = {"text": text}
    return response


def handle_after(context: CommandContext, arguments: OutcomeArguments) -> dict[str, str]:
    call = _build_call(context, arguments)
    if arguments.is_declined:
        outcome = CallOutcome(CallStatus.DECLINED)
    else:
        outcome = CallOutcome.from_exit_code(arguments.exit_code, arguments.output)
    return handlers.handle_after_call(call, outcome, context.workspace).to_json()


def handle_prompt(context: CommandContext, arguments: PromptArguments) -> dict[str, str]:
    conversation = build_conversation(context, arguments.conversation)
    return handlers.handle_prompt(conversation, arguments.text, context.workspace).to_json()


def handle_stop(context: CommandContext, arguments: StopArguments) -> dict[str, str]:
    conversation = build_conversation(context, arguments.conversation)
    return handlers.handle_stop(conversation, context.workspace).to_json()


def build_conversation(
    context: CommandContext, arguments: ConversationArguments, scope_path: str = ""
) -> Conversation:
    """The directory defaults to the workspace root.

    The settings default to the editor's for `scope_path`, which may be relative to the directory.
    """
    directory = context.workspace.root if arguments.directory is None else arguments.directory
    if not os.path.isabs(directory):
        raise UsageError(f"folder must be an absolute path, not {directory[:80]!a}")
    workspaces = context.session.workspaces
    local_path = parse_local_path(os.path.join(directory, scope_path)) or context.workspace.root
    workspace_folder = workspaces.find_workspace_folder(os.path.realpath(local_path))
    editor_settings = workspaces.get_settings_overrides(workspace_folder)
    return Conversation(
        arguments.interceptor,
        arguments.session_id,
        directory,
        agent_id=arguments.agent_id,
        can_ask=arguments.can_ask,
        can_rewrite_input=arguments.can_rewrite_input,
        settings_overrides=editor_settings if arguments.settings is None else arguments.settings,
    )


def _build_call(context: CommandContext, arguments: CallArguments) -> ToolCall:
    scope_path = os.path.join(arguments.cwd, getattr(arguments.action, "path", ""))
    return ToolCall(
        build_conversation(context, arguments.conversation, scope_path),
        _build_action(arguments),
        call_id=arguments.call_id,
        cwd=arguments.cwd,
        attempt_id=arguments.response_id,
    )


def _build_action(arguments: CallArguments) -> Action:
    match action := arguments.action:
        case WriteArguments():
            return WriteAction(action.path, action.content)
        case ReplaceArguments():
            replacement = Replacement(action.old_text, action.new_text, action.replace_all)
            return ReplaceAction(action.path, [replacement])
        case InsertArguments():
            return InsertAction(action.path, action.after_line, action.text)
        case PatchArguments():
            return PatchAction(action.text)
        case CellArguments():
            return CellAction(
                action.path,
                action.cell_id,
                action.source,
                mode=action.mode,
                cell_type=action.cell_type,
            )
        case ReadArguments():
            return ReadAction(action.path)
        case ShellArguments():
            return ShellAction(action.command, is_powershell=action.is_powershell)
        case OpaqueArguments():
            return OpaqueAction()
