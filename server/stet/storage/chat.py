"""The messages of each chat, and the notices that are queued for its agent."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

lazy from stet.storage.database import Transaction
lazy from stet.storage.encoding import decode_column, encode_column

_MAX_MESSAGE_COUNT = 5000
_MAX_TOTAL_BYTES = 32 << 20  # Pasted images must not use up the store budget of the turns.


@dataclass(frozen=True)
class ChatMessage:
    """A user message. `anchor` is the fork point before it.

    The front end defines the format of `attachments` and `anchor`. `last_rewind_id` is the latest
    rewind at the time of the message: the agent has not been notified of later ones.
    """

    text: str
    attachments: list[Any] = field(default_factory=list)
    anchor: Any = None
    answer: str = ""
    turn_number: int | None = None
    last_rewind_id: int = 0


def list_messages(transaction: Transaction, session_id: str) -> list[ChatMessage]:
    rows = transaction.connection.execute(
        "SELECT message FROM chat_message WHERE chat = ? ORDER BY id", (encode_column(session_id),)
    )
    return [_decode_message(message_json) for (message_json,) in rows]


def get_last_message(transaction: Transaction, session_id: str) -> ChatMessage | None:
    row = transaction.connection.execute(
        "SELECT message FROM chat_message WHERE chat = ? ORDER BY id DESC LIMIT 1",
        (encode_column(session_id),),
    ).fetchone()
    return _decode_message(row[0]) if row else None


def append_messages(
    transaction: Transaction, session_id: str, messages: Sequence[ChatMessage]
) -> None:
    """Append `messages`, and evict the least recently used chats that exceed the limits."""
    connection, chat_key = transaction.connection, encode_column(session_id)
    connection.executemany(
        "INSERT INTO chat_message (chat, message) VALUES (?, ?)",
        [(chat_key, _encode_message(message)) for message in messages],
    )
    connection.execute(
        "DELETE FROM chat_message WHERE chat IN (SELECT chat FROM chat_message GROUP BY chat"
        " HAVING max(id) <= (SELECT max(id) FROM chat_message) - ?)",
        (_MAX_MESSAGE_COUNT,),
    )
    if any(message.attachments for message in messages):
        connection.execute(
            "DELETE FROM chat_message WHERE chat != ? AND chat IN (SELECT chat FROM (SELECT chat,"
            " sum(sum(length(message))) OVER (ORDER BY max(id) DESC) AS size"
            " FROM chat_message GROUP BY chat) WHERE size > ?)",
            (chat_key, _MAX_TOTAL_BYTES),
        )


def replace_messages(
    transaction: Transaction, session_id: str, messages: Sequence[ChatMessage]
) -> None:
    transaction.connection.execute(
        "DELETE FROM chat_message WHERE chat = ?", (encode_column(session_id),)
    )
    append_messages(transaction, session_id, messages)


def replace_last_message(transaction: Transaction, session_id: str, message: ChatMessage) -> None:
    transaction.connection.execute(
        "UPDATE chat_message SET message = ?"
        " WHERE id = (SELECT max(id) FROM chat_message WHERE chat = ?)",
        (_encode_message(message), encode_column(session_id)),
    )


def add_notice(transaction: Transaction, session_id: str, text: str) -> None:
    transaction.connection.execute(
        "INSERT INTO chat_notice VALUES (?, ?)", (encode_column(session_id), encode_column(text))
    )


def pop_notices(transaction: Transaction, session_id: str) -> list[str]:
    """Delete the queued notices, and return them in order without duplicates."""
    connection, parameters = transaction.connection, (encode_column(session_id),)
    rows = connection.execute(
        "SELECT text FROM chat_notice WHERE chat = ? ORDER BY rowid", parameters
    )
    notices = list(dict.fromkeys(decode_column(text) for (text,) in rows))
    connection.execute("DELETE FROM chat_notice WHERE chat = ?", parameters)
    return notices


def _encode_message(message: ChatMessage) -> str:
    """The JSON keys are a stored format."""
    return json.dumps(
        {
            "text": message.text,
            "attachments": message.attachments,
            "anchor": message.anchor,
            "answer": message.answer,
            "turn": message.turn_number,
            "last_rewind": message.last_rewind_id,
        }
    )


def _decode_message(message_json: str) -> ChatMessage:
    fields = json.loads(message_json)
    return ChatMessage(
        text=fields["text"],
        attachments=fields["attachments"],
        anchor=fields["anchor"],
        answer=fields["answer"],
        turn_number=fields["turn"],
        last_rewind_id=fields["last_rewind"],
    )
