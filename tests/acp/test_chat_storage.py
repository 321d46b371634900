import json

from stet.storage import chat
from stet.storage.chat import ChatMessage
from stet.workspace import Workspace

STORED_MESSAGE = {
    "text": "apples",
    "attachments": [{"type": "image"}],
    "anchor": [["session", "cursor"]],
    "answer": "done",
    "turn": 3,
    "last_rewind": 2,
}


def test_chat_message_json_matches_released_format(plain_project):
    message = ChatMessage(
        text="apples",
        attachments=[{"type": "image"}],
        anchor=[["session", "cursor"]],
        answer="done",
        turn_number=3,
        last_rewind_id=2,
    )
    with (
        Workspace(str(plain_project.root)) as workspace,
        workspace.database.open_transaction(write=True) as transaction,
    ):
        chat.append_messages(transaction, "a", [message])
        rows = transaction.connection.execute("SELECT chat, message FROM chat_message").fetchall()
        assert rows == [(b"a", json.dumps(STORED_MESSAGE))]
        assert chat.list_messages(transaction, "a") == [message]


def test_append_messages_over_size_limit_evicts_only_other_chats(plain_project, monkeypatch):
    monkeypatch.setattr(chat, "_MAX_TOTAL_BYTES", 3000)
    with (
        Workspace(str(plain_project.root)) as workspace,
        workspace.database.open_transaction(write=True) as transaction,
    ):

        def count_messages():
            return [len(chat.list_messages(transaction, session_id)) for session_id in "abc"]

        for session_id in "abc":
            chat.append_messages(transaction, session_id, [ChatMessage("see", ["x" * 1000])])
        assert count_messages() == [0, 1, 1]
        chat.append_messages(transaction, "b", [ChatMessage("see", ["x" * 4000])])
        assert count_messages() == [0, 2, 0]
