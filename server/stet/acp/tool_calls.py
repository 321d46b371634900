"""Applies the policy before each tool call that ACP routes through the editor, and after all."""

import time
from contextlib import suppress

from stet.acp import tool_call_conversion as conversion
from stet.acp.agent_process import start_daemon_thread
from stet.acp.blocking_requests import PromptCancelledError
from stet.acp.content import build_tool_content
from stet.acp.editor_client import EditorClient
from stet.acp.jsonrpc import (
    Peer,
    ResponseHandler,
    RpcMessage,
    RpcObject,
    coerce_string,
    filter_objects,
    generate_id,
    get_object,
)
from stet.acp.session import ProxySession, TerminalState
from stet.errors import StetError
from stet.policy.handlers import handle_after_call, handle_before_call
from stet.policy.models import (
    Action,
    CallOutcome,
    CallStatus,
    Decision,
    DecisionKind,
    OpaqueAction,
    ReadAction,
    ShellAction,
    ToolCall,
    WriteAction,
)
lazy from stet.turns.reported_calls import enable_call_attribution
lazy from stet.workspace import find_workspace

INTERCEPTED_METHODS = (
    "fs/read_text_file",
    "fs/write_text_file",
    "session/request_permission",
    "terminal/create",
    "terminal/wait_for_exit",
    "terminal/output",
    "terminal/release",
)
_READ_ONLY_TOOL_KINDS = ("read", "search", "think", "fetch", "switch_mode")


class ToolCallInterceptor:
    def __init__(self, editor: EditorClient, agent: Peer) -> None:
        self._editor = editor
        self._agent = agent

    def handle_request(self, session: ProxySession, request: RpcMessage) -> None:
        """Handle an agent's request whose method is in `INTERCEPTED_METHODS`."""
        if request.method == "fs/write_text_file":
            self._handle_write(session, request)
        elif request.method == "fs/read_text_file":
            # Agents also read a file to prepare a write, which shows the model nothing.
            if not session.announces_reads:
                self._report_read(session, request.params)
        elif request.method == "session/request_permission":
            self._handle_permission_request(session, request)
        elif request.method == "terminal/create":
            self._handle_terminal_creation(session, request)
        elif coerce_string(request.params.get("terminalId")) in session.terminals:
            self._editor.peer.forward_message(
                request, lambda response: self._handle_terminal_response(session, request, response)
            )

    def handle_update(self, session: ProxySession, update: RpcObject) -> None:
        if update.get("sessionUpdate") in ("tool_call", "tool_call_update"):
            tool_call = _merge_tool_call_update(session, update)
            tool_call_id = coerce_string(update.get("toolCallId"))
            session.record_call_start(tool_call_id)
            if tool_call.get("status") in ("completed", "failed"):
                self._finish_tool_call(session, tool_call_id)
                session.busy_until = time.time()

    def finish_active_calls(self, session: ProxySession) -> None:
        """At the end of a turn, check the calls whose completion the agent did not report."""
        for terminal_id in list(session.terminals):
            self._finish_terminal(session, terminal_id)
        for tool_call_id in list(session.active_tool_calls):
            self._finish_tool_call(session, tool_call_id)

    def _handle_write(self, session: ProxySession, request: RpcMessage) -> None:
        path, content = coerce_string(request.params.get("path")), request.params.get("content")
        if not path or not isinstance(content, str):
            return
        is_partial = any(
            conversion.is_partial_edit(tool_call, path)
            for tool_call in session.active_tool_calls.values()
        )
        action = WriteAction(path, content, is_full_write=not is_partial)
        call = _build_call(session, "acp-write", action)

        def handle_response(response: RpcMessage) -> None:
            status = CallStatus.SUCCEEDED if response.is_success else CallStatus.DECLINED
            self._report_outcome(session, call, CallOutcome(status))

        decision = handle_before_call(call)
        self._apply_decision(session, request, call, decision, path, handle_response)

    def _handle_terminal_creation(self, session: ProxySession, request: RpcMessage) -> None:
        if (action := conversion.parse_terminal_action(request.params)) is None:
            return
        session.uses_terminals = True
        cwd = coerce_string(request.params.get("cwd"))
        call = _build_call(session, "acp-terminal", action, cwd)
        decision = handle_before_call(call)

        def handle_response(response: RpcMessage) -> None:
            if terminal_id := coerce_string(response.result.get("terminalId")):
                advisory = decision.reason if decision.kind == DecisionKind.PASS else ""
                session.terminals[terminal_id] = TerminalState(call, advisory)
            else:
                self._report_outcome(session, call, CallOutcome(CallStatus.DECLINED))

        self._apply_decision(session, request, call, decision, action.command, handle_response)

    def _apply_decision(
        self,
        session: ProxySession,
        request: RpcMessage,
        call: ToolCall,
        decision: Decision,
        subject: str,
        on_response: ResponseHandler,
    ) -> None:
        """Forward a `request` that executes `call`, or respond with the reason as an error."""

        def request_approval() -> None:
            with self._editor.report_errors(session), suppress(PromptCancelledError):
                title = f"stet: allow {subject[:200]}?"
                if self._editor.request_confirmation(
                    session, title, decision.reason, "Allow", "Refuse"
                ):
                    self._editor.peer.forward_message(request, on_response)
                    return
            self._report_outcome(session, call, CallOutcome(CallStatus.DECLINED))
            self._agent.send_error(request.id, f"The user did not allow this.\n{decision.reason}")

        if decision.kind == DecisionKind.ASK:
            request.is_handled = True
            start_daemon_thread(request_approval)
        elif decision.kind == DecisionKind.DENY:
            request.is_handled = True
            self._editor.show_denial(session, subject, decision.reason)
            self._agent.send_error(request.id, decision.reason)
        else:
            self._editor.show_decision(session, decision)
            self._editor.peer.forward_message(request, on_response)

    def _handle_permission_request(self, session: ProxySession, request: RpcMessage) -> None:
        tool_call = _merge_tool_call_update(session, get_object(request.params, "toolCall"))
        tool_call_id = coerce_string(tool_call.get("toolCallId"))
        cwd = conversion.get_working_directory(tool_call, session.directory)
        actions = conversion.parse_diff_actions(tool_call, session.directory)
        if not actions and (shell_action := conversion.parse_shell_action(tool_call)):
            actions = [shell_action]
        calls = [_build_call(session, "acp-permission", action, cwd) for action in actions]
        decisions = [handle_before_call(call) for call in calls]
        decision_kinds = {decision.kind for decision in decisions}
        reason = "\n\n".join(
            decision.reason for decision in decisions if decision.kind != DecisionKind.PASS
        )
        for decision in decisions:
            if decision.kind == DecisionKind.PASS:
                self._editor.report_decision(session, decision)

        def decline_calls() -> None:
            if calls:
                session.permitted_calls[tool_call_id] = []
            for call in calls:
                self._report_outcome(session, call, CallOutcome(CallStatus.DECLINED))
            if reason:
                self._editor.queue_notice(session, reason)

        def handle_response(response: RpcMessage) -> None:
            if not _is_permission_granted(request, response):
                decline_calls()
            elif calls:
                session.permitted_calls[tool_call_id] = calls

        if DecisionKind.DENY in decision_kinds:
            decline_calls()
            session.unexplained_attempt_ids.update(call.attempt_id for call in calls)
            self._editor.show_denial(session, coerce_string(tool_call.get("title")), reason)
            self._agent.send_result(request, _build_rejection(request, reason))
            return
        if DecisionKind.ASK in decision_kinds:
            content = [build_tool_content(reason), *filter_objects(tool_call.get("content"))]
            request.params["toolCall"]["content"] = content
            request.update_line()
        self._editor.peer.forward_message(request, handle_response)

    def _finish_tool_call(self, session: ProxySession, tool_call_id: str) -> None:
        tool_call = session.active_tool_calls.pop(tool_call_id)
        started_at = session.call_start_times.pop(tool_call_id, session.earliest_call_start)
        kind, status = tool_call.get("kind"), tool_call.get("status")
        # The outcome of a command in the editor's terminal was reported by that terminal.
        outcome = None if session.uses_terminals else conversion.parse_shell_outcome(tool_call)
        permitted_calls = session.permitted_calls.pop(tool_call_id, None)
        for call in permitted_calls or ():
            if status == "failed" and not isinstance(call.action, ShellAction):
                outcome = CallOutcome(CallStatus.FAILED)
            self._report_outcome(session, call, outcome or CallOutcome())
            outcome = None  # Each outcome is reported once.
        if kind == "read" and status == "completed":
            session.announces_reads = True
            for location in filter_objects(tool_call.get("locations")):
                self._report_read(session, location)
        if kind in _READ_ONLY_TOOL_KINDS:
            return
        # `handle_after_call` and `handle_stop` report a failure of the store.
        with suppress(StetError), find_workspace(session.directory) as workspace:
            enable_call_attribution(workspace, session.agent_session_id)
        # An intercepted command was recorded from its start. A patch may exceed its diffs.
        is_intercepted = permitted_calls is not None or (
            session.uses_terminals and conversion.has_terminal_content(tool_call)
        )
        if permitted_calls != [] and not (is_intercepted and kind == "execute"):
            self._report_direct_call(session, tool_call, outcome, started_at)

    def _report_direct_call(
        self,
        session: ProxySession,
        tool_call: RpcObject,
        outcome: CallOutcome | None,
        started_at: float,
    ) -> None:
        """Check the workspace, because the agent may have written files without the editor."""
        if outcome and outcome.exit_code is None and tool_call.get("status") != "completed":
            outcome = None  # The command may have been rejected before it ran.
        action = (outcome and conversion.parse_shell_action(tool_call)) or OpaqueAction(
            conversion.list_edited_paths(tool_call, session.directory)
        )
        cwd = conversion.get_working_directory(tool_call, session.directory)
        call = _build_call(session, "acp", action, cwd)
        call.started_at = started_at
        self._report_outcome(session, call, outcome or CallOutcome())

    def _handle_terminal_response(
        self, session: ProxySession, request: RpcMessage, response: RpcMessage
    ) -> None:
        """Track the exit status, and append stet's messages to a finished command's output."""
        terminal_id = request.params["terminalId"]
        if (terminal := session.terminals.get(terminal_id)) is None:
            return
        if request.method == "terminal/release":
            self._finish_terminal(session, terminal_id)
        elif request.method == "terminal/wait_for_exit":
            terminal.exit_status = response.result
        elif exit_status := get_object(response.result, "exitStatus") or terminal.exit_status:
            del session.terminals[terminal_id]
            output = coerce_string(response.result.get("output"))
            outcome = conversion.build_outcome(exit_status.get("exitCode"), output)
            decision = handle_after_call(terminal.call, outcome)
            if suffix := "\n\n".join(filter(None, [terminal.advisory, decision.reason])):
                response.result["output"] = f"{output}\n\n{suffix}"
                response.update_line()
            self._editor.show_decision(session, decision)

    def _finish_terminal(self, session: ProxySession, terminal_id: str) -> None:
        terminal = session.terminals.pop(terminal_id)
        exit_code = get_object(terminal.exit_status).get("exitCode")
        self._report_outcome(session, terminal.call, conversion.build_outcome(exit_code, ""))

    def _report_read(self, session: ProxySession, location: RpcObject) -> None:
        if path := coerce_string(location.get("path")):
            call = _build_call(session, "acp", ReadAction(path))
            self._report_outcome(session, call, CallOutcome(CallStatus.SUCCEEDED))

    def _report_outcome(self, session: ProxySession, call: ToolCall, outcome: CallOutcome) -> None:
        self._editor.report_decision(session, handle_after_call(call, outcome))


def _build_call(session: ProxySession, interceptor: str, action: Action, cwd: str = "") -> ToolCall:
    return ToolCall(
        session.build_conversation(interceptor),
        action,
        call_id=generate_id(),
        cwd=cwd,
        is_same_response=lambda attempt_id: attempt_id in session.unexplained_attempt_ids,
    )


def _merge_tool_call_update(session: ProxySession, update: RpcObject) -> RpcObject:
    """Merge the non-null fields of `update` into its tool call, and return that tool call."""
    tool_call = session.active_tool_calls.setdefault(coerce_string(update.get("toolCallId")), {})
    # Copilot CLI's permission request has another `rawInput` than the call that it concerns.
    raw_input = get_object(tool_call, "rawInput") | get_object(update, "rawInput")
    tool_call.update((key, value) for key, value in update.items() if value is not None)
    if raw_input:
        tool_call["rawInput"] = raw_input
    return tool_call


def _build_rejection(request: RpcMessage, reason: str) -> RpcObject:
    """Select `reject_once`; the agent would persist `reject_always`. ACP has no `reason` field."""
    outcome: RpcObject = {"outcome": "cancelled"}
    for option in filter_objects(request.params.get("options")):
        if option.get("kind") == "reject_once":
            outcome = {"outcome": "selected", "optionId": option.get("optionId")}
            break
    return {"outcome": outcome, "_meta": {"stet": {"reason": reason}}}


def _is_permission_granted(request: RpcMessage, response: RpcMessage) -> bool:
    option_id = get_object(response.result, "outcome").get("optionId")
    return any(
        option.get("optionId") == option_id and option.get("kind") in ("allow_once", "allow_always")
        for option in filter_objects(request.params.get("options"))
    )
