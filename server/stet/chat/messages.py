"""Records the user messages that a front end reports."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from stet.chat.notices import queue_rewind_notices
from stet.errors import StetError
from stet.policy.handlers import handle_prompt
from stet.policy.models import Conversation, Decision
from stet.storage import chat as chat_storage
from stet.storage.chat import ChatMessage
from stet.storage.rewinds import get_last_rewind_id
from stet.storage.turn_queries import get_running_turn_number
from stet.workspace import find_workspace


def record_message(
    conversation: Conversation, message: ChatMessage, *, include_notices: bool = True
) -> Decision:
    """Begin a turn and store `message`. Send the decision's `reason` to the agent along with it.

    If `include_notices` is false, the queued notices stay queued for the next message.
    """
    session_id = conversation.session_id
    with find_workspace(conversation.directory) as workspace:
        decision = handle_prompt(conversation, message.text, workspace, report_rewinds=False)
        notices, note = [decision.reason], decision.note
        try:
            with workspace.database.open_transaction(write=True) as transaction:
                last_rewind_id = get_last_rewind_id(transaction)
                previous_message = chat_storage.get_last_message(transaction, session_id)
                if previous_message and previous_message.last_rewind_id < last_rewind_id:
                    queue_rewind_notices(transaction, session_id, previous_message.last_rewind_id)
                turn_number = get_running_turn_number(transaction, session_id)
                message = replace(message, turn_number=turn_number, last_rewind_id=last_rewind_id)
                chat_storage.append_messages(transaction, session_id, [message])
                if include_notices:
                    notices += chat_storage.pop_notices(transaction, session_id)
        except StetError as error:
            note = note or f"stet did not record this message: {error}"
    return Decision(reason="\n\n".join(filter(None, notices)), note=note)


def update_last_message(conversation: Conversation, **fields: Any) -> None:
    """Set the `fields` that are known only after a message was sent: `answer` or `anchor`."""
    session_id = conversation.session_id
    with (
        find_workspace(conversation.directory) as workspace,
        workspace.database.open_transaction(write=True) as transaction,
    ):
        if message := chat_storage.get_last_message(transaction, session_id):
            chat_storage.replace_last_message(transaction, session_id, replace(message, **fields))


def import_messages(conversation: Conversation, messages: Sequence[ChatMessage]) -> None:
    """Store the `messages` of a chat that began without stet. Does nothing for a known chat."""
    with (
        find_workspace(conversation.directory) as workspace,
        workspace.database.open_transaction(write=True) as transaction,
    ):
        if chat_storage.get_last_message(transaction, conversation.session_id) is None:
            chat_storage.append_messages(transaction, conversation.session_id, messages)
