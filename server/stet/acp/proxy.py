"""Dispatches the messages that stet intercepts. All others are forwarded unchanged and in order."""

import os
import sys
import threading
from collections.abc import Callable

from stet.acp import transcript
from stet.acp.blocking_requests import cancel_chat_command, cancel_requests
from stet.acp.editor_client import EditorClient
from stet.acp.forks import ForkManager
from stet.acp.jsonrpc import Peer, RpcMessage, RpcObject, coerce_string, filter_objects, get_object
from stet.acp.prompts import PromptHandler, add_chat_commands
from stet.acp.session import ProxySession
from stet.acp.tool_calls import INTERCEPTED_METHODS, ToolCallInterceptor
from stet.acp.watchdog import Watchdog
lazy from stet.chat.messages import import_messages

_REOPEN_METHODS = ("session/load", "session/resume")
_OPEN_METHODS = ("session/new", "session/fork", *_REOPEN_METHODS)
_CONFIG_METHODS = ("session/set_mode", "session/set_model", "session/set_config_option")
_CLOSE_METHODS = ("session/close", "session/delete")


class Proxy:
    def __init__(self, editor: Peer, agent: Peer, watchdog: Watchdog) -> None:
        self._editor = EditorClient(editor)
        self._agent = agent
        self._sessions: dict[str, ProxySession] = {}  # By the editor's session id.
        self._agent_commands: dict[str, list[RpcObject]] = {}  # By the agent's session id.
        self._forks = ForkManager(agent, self._run_between_agent_lines)
        self._tool_calls = ToolCallInterceptor(self._editor, agent)
        self._prompts = PromptHandler(self._editor, agent, self._forks, self._tool_calls, watchdog)
        self._is_protocol_supported = True
        self._editor_supports_cursors = True
        # The updates that a fork sends before the proxy has switched to its session id.
        self._deferred_lines: list[bytes] = []
        self._agent_line_lock = threading.RLock()

    def handle_editor_line(self, line: bytes) -> None:
        message = RpcMessage(line)
        self._relay_message(message, self._editor.peer, self._agent, self._handle_editor_message)

    def handle_agent_line(self, line: bytes) -> None:
        with self._agent_line_lock:
            message = RpcMessage(line)
            self._relay_message(message, self._agent, self._editor.peer, self._handle_agent_message)

    def handle_agent_exit(self) -> None:
        self._prompts.end_running_turns()

    def _relay_message(
        self,
        message: RpcMessage,
        source: Peer,
        target: Peer,
        method_handler: Callable[[RpcMessage], None],
    ) -> None:
        handler = (
            method_handler if message.method else source.pending_requests.pop(message.id, None)
        )
        if handler and self._is_protocol_supported:
            with self._editor.report_errors(None):
                handler(message)
        if not message.is_handled:
            target.forward_message(message)

    def _handle_editor_message(self, message: RpcMessage) -> None:
        method = message.method
        session_id = coerce_string(message.params.get("sessionId"))
        if method == "initialize":
            self._handle_initialize(message)
        elif method in _REOPEN_METHODS:
            self._detach_fork(message, session_id)
        elif session := self._sessions.get(session_id):
            if method == "session/prompt" or method in _CLOSE_METHODS:
                cancel_chat_command(session)
            _set_session_id(message, session.agent_session_id)
            if method == "session/prompt" and message.id is not None:
                agent_commands = self._agent_commands.get(session.agent_session_id, [])
                self._prompts.handle_prompt(session, message, agent_commands)
            elif method == "session/cancel":
                cancel_requests(session)
            elif method in _CONFIG_METHODS or method in _CLOSE_METHODS:
                self._agent.forward_message(
                    message,
                    lambda response: self._apply_session_request(session, message, response),
                )
        if method in _OPEN_METHODS and not message.is_handled:
            self._handle_open_request(message)

    def _handle_agent_message(self, message: RpcMessage) -> None:
        method, params = message.method, message.params
        session_id = coerce_string(params.get("sessionId"))
        if session := self._find_session(session_id):
            _set_session_id(message, session.editor_session_id)
        if method == "session/update":
            self._handle_update(session, session_id, message)
        elif method in ("_stet/note", "_stet/anchor"):
            message.is_handled = True
            if session and method == "_stet/note":
                self._editor.show_text(session, coerce_string(params.get("text")))
            elif session:
                self._forks.record_anchor(session, params.get("anchor"))
        elif (
            method in INTERCEPTED_METHODS and message.id is not None and not self._forks.has_plugin
        ):
            self._tool_calls.handle_request(
                session or self._get_parent_session(session_id), message
            )

    def _handle_initialize(self, request: RpcMessage) -> None:
        """Add the `cursors` capability. Without it, an agent does not announce its fork points."""
        capabilities = get_object(request.params, "clientCapabilities")
        session_capabilities = get_object(capabilities, "session")
        if session_capabilities.get("cursors") is None and "protocolVersion" in request.params:
            self._editor_supports_cursors = False
            request.params["clientCapabilities"] = capabilities | {
                "session": session_capabilities | {"cursors": {}}
            }
            request.update_line()
        self._agent.forward_message(request, self._handle_initialize_response)

    def _handle_initialize_response(self, response: RpcMessage) -> None:
        result = response.result
        self._forks.session_capabilities = get_object(
            result, "agentCapabilities", "sessionCapabilities"
        )
        agent_name = coerce_string(get_object(result, "agentInfo").get("name"))
        self._forks.is_dsh = "deepseek-harness" in agent_name
        if (version := result.get("protocolVersion", 1)) != 1:
            self._is_protocol_supported = False
            print(f"stet: ACP version {version!r} is not guarded", file=sys.stderr, flush=True)

    def _handle_open_request(self, request: RpcMessage) -> None:
        if request.id is None or not coerce_string(request.params.get("cwd")):
            return
        self._forks.detect_plugin()
        session = None
        if request.method in _REOPEN_METHODS:
            session_id = coerce_string(request.params.get("sessionId"))
            session = ProxySession.from_params(session_id, request.params)
            session.replayed_messages = [] if request.method == "session/load" else None
            self._sessions[session_id] = session
        self._agent.forward_message(
            request, lambda response: self._handle_open_response(session, request, response)
        )

    def _handle_open_response(
        self, session: ProxySession | None, request: RpcMessage, response: RpcMessage
    ) -> None:
        result = response.result
        session_id = (
            session.editor_session_id if session else coerce_string(result.get("sessionId"))
        )
        if not response.is_success or not session_id:
            if session:
                session.replayed_messages = None
            return
        session = session or ProxySession.from_params(session_id, request.params)
        self._sessions[session_id] = session
        if request.method != "session/new":
            session.record_mode(get_object(result, "modes"))
        with self._editor.report_errors(session):
            if messages := transcript.pop_replayed_messages(session):
                import_messages(session.build_conversation(), messages)
        self._editor.peer.forward_message(response)
        commands = add_chat_commands(self._agent_commands.get(session_id, []))
        self._editor.send_update(session, "available_commands_update", availableCommands=commands)

    def _detach_fork(self, request: RpcMessage, session_id: str) -> None:
        """If `request` opens a fork or its original, stop mapping the original to the fork."""
        for session in list(self._sessions.values()):
            original_id, fork_id = session.editor_session_id, session.agent_session_id
            if original_id != fork_id and session_id in (original_id, fork_id):
                session.agent_session_id = original_id
                if session_id == fork_id:
                    text = f"The branch was opened elsewhere. This is {original_id} again."
                    self._editor.show_text(session, text)
                self._forks.close_session(fork_id, lambda: self.handle_editor_line(request.line))
                request.is_handled = True
                return

    def _apply_session_request(
        self, session: ProxySession, request: RpcMessage, response: RpcMessage
    ) -> None:
        """Record a configuration or close `request`, if the agent accepted it."""
        if not response.is_success:
            return
        if request.method in _CONFIG_METHODS:
            session.record_config_request(request.method, request.params)
        else:
            self._sessions.pop(session.editor_session_id, None)
            self._agent_commands.pop(session.agent_session_id, None)

    def _handle_update(
        self, session: ProxySession | None, agent_session_id: str, message: RpcMessage
    ) -> None:
        update = get_object(message.params, "update")
        update_kind = update.get("sessionUpdate")
        if session is None and self._forks.pending_fork_count:
            message.is_handled = True
            self._deferred_lines.append(message.line)
            return
        if update_kind == "available_commands_update":
            agent_commands = filter_objects(update.get("availableCommands"))
            self._agent_commands[agent_session_id] = agent_commands
            update["availableCommands"] = add_chat_commands(agent_commands)
            message.update_line()
        if update_kind == "cursor_update" and not self._editor_supports_cursors:
            message.is_handled = True
        else:
            self._editor.peer.forward_message(message)
        if session:
            if update_kind == "current_mode_update":
                session.record_mode(update)
            transcript.record_update(session, update)
            self._forks.handle_update(session, update)
            if session.replayed_messages is None and not self._forks.has_plugin:
                self._tool_calls.handle_update(session, update)

    def _run_between_agent_lines(self, callback: Callable[[], None]) -> None:
        """Run `callback` while no agent line is being handled, then handle the deferred lines."""
        with self._agent_line_lock:
            callback()
            deferred_lines, self._deferred_lines = self._deferred_lines, []
            for line in deferred_lines:
                self.handle_agent_line(line)

    def _find_session(self, agent_session_id: str) -> ProxySession | None:
        for session in list(self._sessions.values()):
            if session.agent_session_id == agent_session_id:
                return session
        return None

    def _get_parent_session(self, agent_session_id: str) -> ProxySession:
        """A session that the editor did not open belongs to a subagent of the running session."""
        sessions = sorted(
            self._sessions.values(), key=lambda session: session.running_prompt_count > 0
        )
        if sessions:
            return sessions[-1]
        return ProxySession.from_params(agent_session_id, {"cwd": os.getcwd()})


def _set_session_id(message: RpcMessage, session_id: str) -> None:
    if message.params["sessionId"] != session_id:
        message.params["sessionId"] = session_id
        message.update_line()
