"""Completes a stored chat from the agent's own log.

The store lacks the messages that were sent without stet, and those that a fork inherited if the
agent created the fork itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from stet.policy.models import Conversation
from stet.storage.chat import ChatMessage, list_messages, replace_messages
from stet.workspace import find_workspace


@dataclass(frozen=True)
class LoggedMessage:
    """`message.anchor` is the first index in the agent's log at which it can have been recorded.

    `log_index` is the index of the message itself, and so the last.
    """

    message: ChatMessage
    log_index: int

    def find_stored_index(self, stored_messages: Sequence[ChatMessage], start: int) -> int | None:
        for index in range(start, len(stored_messages)):
            stored = stored_messages[index]
            if stored.text == self.message.text and (
                not isinstance(stored.anchor, int)
                or self.message.anchor <= stored.anchor <= self.log_index
            ):
                return index
        return None


def synchronize_messages(
    conversation: Conversation,
    logged_messages: Sequence[LoggedMessage],
    parent_session_id: str | None,
) -> list[int]:
    """Store those of `logged_messages` that the chat lacks, and return the number of each.

    A message that the chat `parent_session_id` has is copied from there, with its turn.
    """
    with (
        find_workspace(conversation.directory) as workspace,
        workspace.database.open_transaction(write=True) as transaction,
    ):
        stored_messages = list_messages(transaction, conversation.session_id)
        parent_messages = list_messages(transaction, parent_session_id) if parent_session_id else []
        messages: list[ChatMessage] = []
        message_numbers = []
        stored_start = parent_start = 0
        for logged in logged_messages:
            if (index := logged.find_stored_index(stored_messages, stored_start)) is not None:
                messages += stored_messages[stored_start : index + 1]
                stored_start = index + 1
            elif (index := logged.find_stored_index(parent_messages, parent_start)) is not None:
                messages.append(parent_messages[index])
                parent_start = index + 1
            else:
                messages.append(logged.message)
            message_numbers.append(len(messages))
        messages += stored_messages[stored_start:]
        if len(messages) > len(stored_messages):
            replace_messages(transaction, conversation.session_id, messages)
    return message_numbers
