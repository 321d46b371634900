"""Collects a session's messages and answers, the context for a fork that has no history."""

from dataclasses import replace

from stet.acp.content import is_text_block
from stet.acp.jsonrpc import RpcObject, coerce_string, get_object
from stet.acp.session import ProxySession
from stet.storage.chat import ChatMessage

_MAX_ANSWER_LENGTH = 20_000


def record_update(session: ProxySession, update: RpcObject) -> None:
    update_kind, content = update.get("sessionUpdate"), get_object(update, "content")
    if update_kind == "agent_message_chunk":
        session.answer_chunks.append(coerce_string(content.get("text")))
    elif update_kind == "tool_call":
        session.answer_chunks.append(f"\n[tool: {coerce_string(update.get('title'))}]\n")
    elif update_kind == "user_message_chunk" and session.replayed_messages is not None:
        messages = session.replayed_messages
        if session.answer_chunks or not messages:
            _finish_replayed_message(session)
            messages.append(ChatMessage(""))
        message = messages[-1]
        if is_text_block(content):
            messages[-1] = replace(message, text=message.text + coerce_string(content.get("text")))
        else:
            messages[-1] = replace(message, attachments=[*message.attachments, content])


def pop_answer(session: ProxySession) -> str:
    """Return the last `_MAX_ANSWER_LENGTH` characters of the agent's answer, and clear it."""
    answer_chunks, session.answer_chunks = session.answer_chunks, []
    return "".join(answer_chunks)[-_MAX_ANSWER_LENGTH:]


def pop_replayed_messages(session: ProxySession) -> list[ChatMessage]:
    """End the replay of `session/load`, and return the messages that it contained."""
    _finish_replayed_message(session)
    messages, session.replayed_messages = session.replayed_messages, None
    return messages or []


def _finish_replayed_message(session: ProxySession) -> None:
    answer = pop_answer(session)
    if messages := session.replayed_messages:
        messages[-1] = replace(messages[-1], answer=answer)
