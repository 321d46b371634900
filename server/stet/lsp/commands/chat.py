"""The `stet.chat.*` commands, for a plugin inside an agent."""

from typing import Any

from stet.chat.commands import CHAT_COMMANDS, run_chat_command
from stet.errors import UsageError
from stet.lsp.commands.arguments import CommandArguments, NoArguments
from stet.lsp.commands.context import CommandContext
from stet.lsp.commands.policy import ConversationArguments, build_conversation
from stet.storage.chat import ChatMessage
lazy from stet.chat.messages import record_message
lazy from stet.chat.resend import commit_resend
lazy from stet.chat.synchronization import LoggedMessage, synchronize_messages
lazy from stet.chat.turn_summary import rewind_to_message, summarize_messages, undo_chat_rewind


class SendMessageArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments
    text: str
    attachments: tuple[Any, ...] = ()
    anchor: Any = None


class RunCommandArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments
    name: str
    argument: str = ""
    busy: bool = False


class ResendMessageArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments
    number: int
    revert: bool = False
    fork: str | None = None


class LoggedMessageArguments(CommandArguments, frozen=True):
    text: str
    anchor: int
    seq: int
    attachments: tuple[Any, ...] = ()


class SynchronizeArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments
    messages: tuple[LoggedMessageArguments, ...]
    parent: str | None = None


class SummarizeArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments
    numbers: tuple[int, ...]


class RewindChatArguments(CommandArguments, frozen=True):
    conversation: ConversationArguments
    number: int
    dry_run: bool = False
    undo_id: str | None = None


def list_commands(context: CommandContext, arguments: NoArguments) -> object:
    return [
        {"name": name, "description": command.description, "hint": command.hint}
        for name, command in CHAT_COMMANDS.items()
    ]


def send_message(context: CommandContext, arguments: SendMessageArguments) -> object:
    conversation = build_conversation(context, arguments.conversation)
    message = ChatMessage(arguments.text, list(arguments.attachments), arguments.anchor)
    return record_message(conversation, message).to_json()


def run_command(context: CommandContext, arguments: RunCommandArguments) -> object:
    conversation = build_conversation(context, arguments.conversation)
    result = run_chat_command(
        conversation, arguments.name, arguments.argument, is_busy=arguments.busy
    )
    return {"text": result} if isinstance(result, str) else {"resend": result.to_json()}


def resend_message(context: CommandContext, arguments: ResendMessageArguments) -> object:
    conversation = build_conversation(context, arguments.conversation)
    return commit_resend(
        conversation, arguments.number, revert=arguments.revert, fork_session_id=arguments.fork
    )


def synchronize_chat(context: CommandContext, arguments: SynchronizeArguments) -> object:
    logged_messages = [
        LoggedMessage(ChatMessage(item.text, list(item.attachments), item.anchor), item.seq)
        for item in arguments.messages
    ]
    conversation = build_conversation(context, arguments.conversation)
    return synchronize_messages(conversation, logged_messages, arguments.parent)


def summarize_turns(context: CommandContext, arguments: SummarizeArguments) -> object:
    conversation = build_conversation(context, arguments.conversation)
    return summarize_messages(conversation, arguments.numbers)


def rewind_chat(context: CommandContext, arguments: RewindChatArguments) -> object:
    conversation = build_conversation(context, arguments.conversation)
    if arguments.undo_id is None:
        return rewind_to_message(conversation, arguments.number, dry_run=arguments.dry_run)
    if arguments.dry_run:
        raise UsageError("dryRun cannot be combined with undoId")
    return undo_chat_rewind(conversation, arguments.undo_id)
