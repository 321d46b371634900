"""`/edit` and `/branch`: replace a sent message with a new text."""

from dataclasses import dataclass, replace
from typing import Any

from stet.chat.history import ChatHistory, load_history
from stet.policy.models import Conversation
from stet.storage.chat import ChatMessage, add_notice, append_messages
from stet.text import format_count
from stet.turns.rewind.service import rewind_turns
from stet.workspace import Workspace, find_workspace

_KEPT_CHANGES_NOTICE = (
    "stet: some files hold changes that were made after this point of the conversation. "
    "The user chose to keep them, so read a file before you rely on it."
)


@dataclass(frozen=True)
class RevertQuestion:
    title: str
    detail: str
    revert_label: str = "Revert the files"
    keep_label: str = "Keep the files"

    def to_json(self) -> dict[str, str]:
        return {
            "title": self.title,
            "detail": self.detail,
            "revert": self.revert_label,
            "keep": self.keep_label,
        }


@dataclass(frozen=True)
class ResendPlan:
    """The replacement for message `message_number`. `question` is None if no file has changed."""

    message_number: int
    text: str
    attachments: list[Any]
    anchor: Any
    question: RevertQuestion | None

    def to_json(self) -> dict[str, object]:
        return {
            "number": self.message_number,
            "text": self.text,
            "attachments": self.attachments,
            "anchor": self.anchor,
            "question": self.question.to_json() if self.question else None,
        }


def plan_resend(
    workspace: Workspace, history: ChatHistory, message_number: int | None, text: str
) -> ResendPlan:
    message_number = history.resolve_message_number(message_number)
    message = history.get_message(message_number)
    question = _build_question(workspace, history, message_number)
    return ResendPlan(message_number, text, message.attachments, message.anchor, question)


def commit_resend(
    conversation: Conversation,
    message_number: int,
    *,
    revert: bool = False,
    fork_session_id: str | None = None,
    fork_has_history: bool = True,
) -> str:
    """Prepare the chat, or its fork, for the new text, and return the report for the user.

    If `fork_has_history` is false, the fork receives the earlier messages as a notice.
    """
    with find_workspace(conversation.directory) as workspace:
        history = load_history(workspace, conversation.session_id)
        replaced_message = history.get_message(message_number)
        earlier_messages = history.messages[: message_number - 1]
        rewind_reports = []
        if revert and (turn_numbers := history.list_turn_numbers_since(message_number)):
            rewind_reports.append(rewind_turns(workspace, turn_numbers).format_text())
        notices = []
        if fork_session_id is None:
            report_lines = [f"Sent as a correction of message #{message_number}."]
            notices.append(_format_correction(replaced_message))
        else:
            report_lines = [
                f"Branched at message #{message_number}, into session {fork_session_id}.",
                f"The original is session {conversation.session_id}. "
                "It is unchanged, and can be reopened.",
            ]
            if not fork_has_history:
                report_lines.append(
                    "The agent cannot fork here: this is a new conversation, given "
                    f"{format_count(len(earlier_messages), 'earlier turn')} as context."
                )
                earlier_messages = [replace(message, anchor=None) for message in earlier_messages]
                if earlier_messages:
                    notices.append(_format_transcript(earlier_messages))
            if not revert and _build_question(workspace, history, message_number):
                notices.append(_KEPT_CHANGES_NOTICE)
        with workspace.database.open_transaction(write=True) as transaction:
            if fork_session_id is not None:
                append_messages(transaction, fork_session_id, earlier_messages)
            for notice in notices:
                add_notice(transaction, fork_session_id or conversation.session_id, notice)
    return "\n".join(report_lines + rewind_reports)


def _build_question(
    workspace: Workspace, history: ChatHistory, message_number: int
) -> RevertQuestion | None:
    if not (turn_numbers := history.list_turn_numbers_since(message_number)):
        return None
    report = rewind_turns(workspace, turn_numbers, dry_run=True)
    if not (file_count := len(report.operations) + len(report.skipped_files)):
        return None
    title = f"{format_count(file_count, 'file')} changed since message #{message_number}."
    return RevertQuestion(f"{title} Revert too?", report.format_text())


def _format_correction(replaced_message: ChatMessage) -> str:
    return (
        "stet: the user has corrected an earlier message. Disregard that one, which read:\n"
        f"<replaced_message>\n{replaced_message.text}\n</replaced_message>\n"
        "The user's new message, which comes last here, replaces it."
    )


def _format_transcript(messages: list[ChatMessage]) -> str:
    turns = "".join(
        f"<user>\n{message.text}\n{''.join(map(_format_attachment, message.attachments))}</user>\n"
        f"<assistant>\n{message.answer}\n</assistant>\n"
        for message in messages
    )
    return (
        "stet: this continues an earlier conversation. Its turns, for context only:\n"
        f"{turns}The user's new message comes last."
    )


def _format_attachment(attachment: dict[str, Any]) -> str:
    """`attachment` is an ACP content block, because only ACP creates forks without history."""
    uri = attachment.get("resource", attachment).get("uri")
    return f"[attached: {uri or attachment.get('type')}]\n"
