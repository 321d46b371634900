"""Notices: text that is prepended to the next message that the agent receives."""

from stet.policy.models import Conversation
from stet.storage.chat import add_notice, list_messages
from stet.storage.database import Transaction
from stet.storage.rewinds import list_rewinds_after, mark_rewinds_reported
from stet.turns.rewind_notices import format_rewind_notice
from stet.workspace import find_workspace


def queue_notice(conversation: Conversation, notice: str) -> None:
    with (
        find_workspace(conversation.directory) as workspace,
        workspace.database.open_transaction(write=True) as transaction,
    ):
        add_notice(transaction, conversation.session_id, notice)


def queue_rewind_notices(transaction: Transaction, session_id: str, last_rewind_id: int) -> None:
    """Queue a notice for each rewind of this chat's turns after `last_rewind_id`.

    This includes rewinds that the user started from another front end.
    """
    turn_numbers = {message.turn_number for message in list_messages(transaction, session_id)}
    for rewind in list_rewinds_after(transaction, last_rewind_id):
        if not turn_numbers.isdisjoint(rewind.turn_numbers):
            mark_rewinds_reported(transaction, rewind.conversation_id)
            if notice := format_rewind_notice(transaction, rewind):
                add_notice(transaction, session_id, notice)
