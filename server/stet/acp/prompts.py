"""Handles `session/prompt`: a prompt either runs a chat command or begins a turn."""

import re

from stet.acp.agent_process import start_daemon_thread
from stet.acp.blocking_requests import PromptCancelledError
from stet.acp.content import build_text_block, is_text_block
from stet.acp.editor_client import EditorClient
from stet.acp.forks import ForkManager
from stet.acp.jsonrpc import Peer, RpcMessage, RpcObject, coerce_string
from stet.acp.session import ProxySession
from stet.acp.tool_calls import ToolCallInterceptor
from stet.acp.transcript import pop_answer
from stet.acp.watchdog import Watchdog
from stet.chat.commands import CHAT_COMMANDS, run_chat_command
from stet.errors import StetError
from stet.storage.chat import ChatMessage
lazy from stet.chat.messages import record_message, update_last_message
lazy from stet.chat.resend import ResendPlan, commit_resend
lazy from stet.policy.handlers import handle_stop

_COMMAND_PREFIX = "stet-"  # Disambiguates a command whose name the agent also uses.


def add_chat_commands(agent_commands: list[RpcObject]) -> list[RpcObject]:
    """Return the `availableCommands` for the editor: `agent_commands`, then stet's commands."""
    agent_command_names = [command.get("name") for command in agent_commands]
    return agent_commands + [
        {
            "name": _COMMAND_PREFIX + name if name in agent_command_names else name,
            "description": command.description,
        }
        | ({"input": {"hint": command.hint}} if command.hint else {})
        for name, command in CHAT_COMMANDS.items()
    ]


class PromptHandler:
    def __init__(
        self,
        editor: EditorClient,
        agent: Peer,
        forks: ForkManager,
        tool_calls: ToolCallInterceptor,
        watchdog: Watchdog,
    ) -> None:
        self._editor = editor
        self._agent = agent
        self._forks = forks
        self._tool_calls = tool_calls
        self._watchdog = watchdog

    def handle_prompt(
        self, session: ProxySession, request: RpcMessage, agent_commands: list[RpcObject]
    ) -> None:
        blocks = request.params.get("prompt")
        if not isinstance(blocks, list):
            return
        text = "\n".join(
            coerce_string(block.get("text")) for block in filter(is_text_block, blocks)
        )
        attachments = [block for block in blocks if not is_text_block(block)]
        command_match = re.match(r"\s*/([\w:-]+)(?!\S)", text)
        typed_name = command_match[1] if command_match else ""
        is_agent_command = any(command.get("name") == typed_name for command in agent_commands)
        name = typed_name.removeprefix(_COMMAND_PREFIX)
        is_busy = session.running_prompt_count > 0
        session.is_cancelled = False
        if command_match and not is_agent_command and name in CHAT_COMMANDS:
            request.is_handled = True
            # If the agent exits during the command, the request gets an error response.
            self._agent.pending_requests[request.id] = None
            argument = text[command_match.end() :]
            command_thread = start_daemon_thread(
                self._run_command, session, request, name, argument, attachments, is_busy
            )
            session.command_thread = None if is_busy else command_thread
        else:
            # An agent would not recognize its own command after a notice.
            include_notices = not command_match
            self._forward_prompt(session, request, text, attachments, include_notices)

    def end_running_turns(self) -> None:
        """Call when the agent has exited, or the user's later edits are attributed to its turn."""
        for session in list(self._watchdog.running_sessions):
            with self._editor.report_errors(session):
                self._end_turn(session)

    def _forward_prompt(
        self,
        session: ProxySession,
        request: RpcMessage,
        text: str,
        attachments: list[RpcObject],
        include_notices: bool,
    ) -> None:
        session.turn_start_cursors, session.turn_end_cursors = session.turn_end_cursors, []
        session.running_prompt_count += 1
        session.unexplained_attempt_ids.clear()
        self._watchdog.add_session(session)
        notice = ""
        with self._editor.report_errors(session):
            message = ChatMessage(text, attachments, session.turn_start_cursors)
            conversation = session.build_conversation()
            decision = record_message(conversation, message, include_notices=include_notices)
            if notice := decision.reason:
                request.params["prompt"].insert(0, build_text_block(f"{notice}\n\n"))
                request.update_line()
            if decision.note:
                self._editor.show_text(session, decision.note)
        self._forks.detect_plugin()
        self._agent.forward_message(
            request, lambda response: self._handle_response(session, response, notice)
        )

    def _handle_response(self, session: ProxySession, response: RpcMessage, notice: str) -> None:
        if notice and "error" in response.body:  # The model may not have received the notice.
            self._editor.queue_notice(session, notice)
        session.running_prompt_count -= 1
        if session.running_prompt_count == 0:
            self._end_turn(session)

    def _end_turn(self, session: ProxySession) -> None:
        session.prompt_has_transcript = False
        self._tool_calls.finish_active_calls(session)
        self._editor.report_decision(session, handle_stop(session.build_conversation()))
        self._watchdog.remove_session(session)
        update_last_message(session.build_conversation(), answer=pop_answer(session))

    def _run_command(
        self,
        session: ProxySession,
        request: RpcMessage,
        name: str,
        argument: str,
        attachments: list[RpcObject],
        is_busy: bool,
    ) -> None:
        stop_reason = "end_turn"
        with self._editor.report_errors(session):
            try:
                conversation = session.build_conversation()
                result = run_chat_command(conversation, name, argument, is_busy=is_busy)
                if isinstance(result, str):
                    self._editor.show_text(session, result)
                else:
                    self._editor.show_text(session, self._prepare_resend(session, name, result))
                    all_attachments = result.attachments + attachments
                    self._resend_prompt(session, request, result.text, all_attachments)
                    return
            except PromptCancelledError:
                stop_reason = "cancelled"
            except StetError as error:
                self._editor.show_text(session, f"stet: {error}")
        self._agent.pending_requests.pop(request.id, None)
        self._editor.peer.send_result(request, {"stopReason": stop_reason})

    def _prepare_resend(self, session: ProxySession, name: str, plan: ResendPlan) -> str:
        """Ask whether to revert, then fork. No file is modified until both have succeeded."""
        conversation, question = session.build_conversation(), plan.question
        revert = question is not None and self._editor.request_confirmation(
            session, question.title, question.detail, question.revert_label, question.keep_label
        )
        if session.is_cancelled:
            raise PromptCancelledError
        if name == "edit":
            return commit_resend(conversation, plan.message_number, revert=revert)
        with self._forks.open_fork(session, plan.anchor) as fork:
            if session.is_cancelled:
                raise PromptCancelledError
            return commit_resend(
                conversation,
                plan.message_number,
                revert=revert,
                fork_session_id=fork.session_id,
                fork_has_history=fork.has_history,
            )

    def _resend_prompt(
        self, session: ProxySession, request: RpcMessage, text: str, attachments: list[RpcObject]
    ) -> None:
        """Reuse the command's `request` for `text`, so that the agent's response completes it."""
        request.params.update(
            sessionId=session.agent_session_id, prompt=[build_text_block(text), *attachments]
        )
        request.update_line()
        self._forward_prompt(session, request, text, attachments, include_notices=True)
        if session.is_cancelled:  # The editor's cancellation reached the agent before the prompt.
            self._agent.send_notification("session/cancel", {"sessionId": session.agent_session_id})
