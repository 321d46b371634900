"""The updates, permission requests and error reports that the proxy sends to the editor."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from stet.acp.blocking_requests import PromptCancelledError, request_result
from stet.acp.content import build_text_block, build_tool_content, format_code_block
from stet.acp.jsonrpc import Peer, generate_id, get_object
from stet.acp.session import ProxySession
from stet.policy.models import Decision
lazy from stet.chat import notices


class EditorClient:
    def __init__(self, peer: Peer) -> None:
        self.peer = peer

    def send_update(self, session: ProxySession, update_kind: str, /, **fields: object) -> None:
        update = {"sessionUpdate": update_kind, **fields}
        params = {"sessionId": session.editor_session_id, "update": update}
        self.peer.send_notification("session/update", params)

    def show_text(self, session: ProxySession, text: str) -> None:
        content = build_text_block(f"\n\n{format_code_block(text)}\n\n")
        self.send_update(session, "agent_message_chunk", content=content)

    def show_decision(self, session: ProxySession, decision: Decision) -> None:
        """Show `decision` to the user only, because the agent receives its reason directly."""
        if text := "\n".join(filter(None, [decision.note, decision.reason])):
            self.show_text(session, text)

    def report_decision(self, session: ProxySession, decision: Decision) -> None:
        """Show `decision` to the user, and queue its reason for the agent."""
        self.show_decision(session, decision)
        if decision.reason:
            self.queue_notice(session, decision.reason)

    def show_denial(self, session: ProxySession, subject: str, reason: str) -> None:
        self.send_update(
            session,
            "tool_call",
            toolCallId=generate_id(),
            title=f"stet refused: {subject[:200]}",
            status="failed",
            content=[build_tool_content(reason)],
        )

    def queue_notice(self, session: ProxySession, notice: str) -> None:
        """Queue `notice` for the agent's next prompt. A storage error is shown to the user."""
        with self.report_errors(session):
            notices.queue_notice(session.build_conversation(), notice)

    def request_confirmation(
        self, session: ProxySession, title: str, detail: str, allow_label: str, reject_label: str
    ) -> bool:
        """Return whether the user allows the action. Raises PromptCancelledError on no choice."""
        call_id = generate_id()
        tool_call = {"toolCallId": call_id, "title": title, "content": [build_tool_content(detail)]}
        options = [
            {"optionId": kind, "name": label, "kind": kind}
            for kind, label in (("allow_once", allow_label), ("reject_once", reject_label))
        ]
        self.send_update(session, "tool_call", **tool_call, kind="other", status="pending")
        params = {"sessionId": session.editor_session_id, "toolCall": tool_call, "options": options}
        status = "failed"
        try:
            result = request_result(session, self.peer, "session/request_permission", params)
            if not (option_id := get_object(result, "outcome").get("optionId")):
                raise PromptCancelledError
            status = "completed"
            return bool(option_id == "allow_once")
        finally:
            self.send_update(session, "tool_call_update", toolCallId=call_id, status=status)

    @contextmanager
    def report_errors(self, session: ProxySession | None) -> Iterator[None]:
        """Report and suppress any exception, so that a failure in stet never stops the agent."""
        try:
            yield
        except Exception as error:
            if session:
                self.show_text(session, f"stet failed: {error}")
            print(f"stet failed: {error!r}", file=sys.stderr, flush=True)
