"""Creates a session that contains the history before a message.

In order of preference, it uses the dsh plugin, `session/fork` at a cursor, or a new session.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from stet.acp.blocking_requests import request_result
from stet.acp.jsonrpc import Peer, RpcMessage, RpcObject, coerce_string, get_object
from stet.acp.session import ForkCursor, ProxySession
from stet.errors import StetError
lazy from stet.chat.messages import update_last_message

_CONTENT_UPDATE_KINDS = ("agent_message_chunk", "agent_thought_chunk", "tool_call")


@dataclass(frozen=True)
class SessionFork:
    session_id: str
    has_history: bool


class ForkManager:
    """A message's anchor is an event count from the dsh plugin, or a list of `ForkCursor`.

    `run_between_agent_lines` runs its argument while no line of the agent is being handled.
    """

    def __init__(
        self, agent: Peer, run_between_agent_lines: Callable[[Callable[[], None]], None]
    ) -> None:
        self._agent = agent
        self._run_between_agent_lines = run_between_agent_lines
        self.session_capabilities: RpcObject = {}
        self.is_dsh = False
        self.has_plugin = False
        self.pending_fork_count = 0
        self._can_fork_by_cursor: dict[ForkCursor, bool] = {}

    def detect_plugin(self) -> None:
        """Send the handshake. If dsh has the plugin, it responds before dsh reads the next line.

        Call this for every prompt too, because dsh may have reloaded the plugin.
        """

        def handle_response(response: RpcMessage) -> None:
            self.has_plugin = response.is_success

        if self.is_dsh:
            self._agent.send_request("_stet/hello", {}, handle_response)

    def record_anchor(self, session: ProxySession, anchor: object) -> None:
        # A fork before the prompt that contains the transcript would lose the history.
        if not session.prompt_has_transcript:
            update_last_message(session.build_conversation(), anchor=anchor)

    def handle_update(self, session: ProxySession, update: RpcObject) -> None:
        """Track the cursors directly before a user message and directly after a turn."""
        update_kind = update.get("sessionUpdate")
        if update_kind in _CONTENT_UPDATE_KINDS:
            item_id = _get_item_id(update)
            if session.last_item_id is None or item_id != session.last_item_id:
                session.last_item_id, session.turn_end_cursors = item_id, []
        if update_kind != "cursor_update":
            return
        cursor = (session.agent_session_id, coerce_string(update.get("cursorId")))
        is_new_cursor = cursor not in self._can_fork_by_cursor
        if is_new_cursor or "capabilities" in update:
            capabilities = get_object(update, "capabilities")
            self._can_fork_by_cursor[cursor] = capabilities.get("fork") is not None
        anchor = get_object(update, "anchor") if is_new_cursor else {}
        position = anchor.get("position")
        is_before_message = anchor.get("type") == "user_message" and position == "before"
        if is_before_message and session.turn_start_cursors is not None:
            self.record_anchor(session, [cursor, *session.turn_start_cursors])
            session.turn_start_cursors = None
        elif position == "after" and session.last_item_id in (None, _get_item_id(anchor)):
            session.turn_end_cursors.append(cursor)

    @contextmanager
    def open_fork(self, session: ProxySession, anchor: object) -> Iterator[SessionFork]:
        """Fork at `anchor`. `session` switches to the fork unless the block raises."""
        original_id = selected_id = session.agent_session_id
        fork_id = ""
        cursor = self._find_forkable_cursor(anchor)

        def switch_session() -> None:
            session.agent_session_id = selected_id
            self.pending_fork_count -= 1

        self.pending_fork_count += 1
        try:
            has_history = True
            if self.has_plugin and isinstance(anchor, int):
                params: RpcObject = {"sessionId": original_id, "anchor": anchor}
                fork_id = self._create_session(session, "_stet/fork", params)
                params = session.open_params | {"sessionId": fork_id}
                request_result(session, self._agent, "session/resume", params)
            elif cursor:
                params = session.open_params | {"sessionId": cursor[0], "cursorId": cursor[1]}
                fork_id = self._create_session(session, "session/fork", params)
            else:
                params = {"mcpServers": []} | session.open_params
                fork_id = self._create_session(session, "session/new", params)
                has_history = False
            for method, params in list(session.config_requests.values()):
                request_result(session, self._agent, method, params | {"sessionId": fork_id})
            yield SessionFork(fork_id, has_history)
            selected_id, session.prompt_has_transcript = fork_id, not has_history
            session.last_item_id, session.turn_end_cursors = None, []
        finally:
            self._run_between_agent_lines(switch_session)
            # Close the unused session, because an open session cannot be reopened. After a fork
            # at a cursor the original stays open: closing it would invalidate its cursors.
            if fork_id and (selected_id == original_id or not cursor):
                self.close_session(original_id if selected_id == fork_id else fork_id, lambda: None)

    def close_session(self, session_id: str, on_closed: Callable[[], object]) -> None:
        self._can_fork_by_cursor = {
            cursor: can_fork
            for cursor, can_fork in self._can_fork_by_cursor.copy().items()
            if cursor[0] != session_id
        }
        if self.session_capabilities.get("close") is None:
            on_closed()
        else:
            params = {"sessionId": session_id}
            self._agent.send_request("session/close", params, lambda _: on_closed())

    def _find_forkable_cursor(self, anchor: object) -> ForkCursor | None:
        cursors = map(tuple, anchor) if isinstance(anchor, list) else ()
        return next((cursor for cursor in cursors if self._can_fork_by_cursor.get(cursor)), None)

    def _create_session(self, session: ProxySession, method: str, params: RpcObject) -> str:
        result = request_result(session, self._agent, method, params)
        if not (session_id := coerce_string(result.get("sessionId"))):
            raise StetError(f"{method} returned no sessionId")
        return session_id


def _get_item_id(update_or_anchor: RpcObject) -> object:
    return update_or_anchor.get("toolCallId") or update_or_anchor.get("messageId")
