"""Copilot CLI's hook events.

Its own hooks get camelCase fields and no event name. A project's Claude Code hooks get the same
events with snake_case fields and Claude Code's tool names. Both count as one interceptor.
"""

import json
import os
import re
lazy from datetime import datetime
lazy from typing import Any

from stet.hooks.protocol import HookMessage, get_string, get_working_directory
from stet.policy.handlers import (
    handle_after_call,
    handle_before_call,
    handle_prompt,
    handle_session_end,
    handle_stop,
)
from stet.policy.models import (
    Action,
    CallOutcome,
    CallStatus,
    Conversation,
    Decision,
    DecisionKind,
    InsertAction,
    OpaqueAction,
    PatchAction,
    ReadAction,
    ReplaceAction,
    Replacement,
    ShellAction,
    ToolCall,
    WriteAction,
)
lazy from stet.hooks.session_values import get_root_session_id, record_subagent

_FIELD_NAMES = {
    "session_id": "sessionId",
    "agent_id": "agentId",
    "parent_agent_id": "parentAgentId",
    "tool_name": "toolName",
    "tool_input": "toolArgs",
    "tool_result": "toolResult",
    "stop_reason": "stopReason",
}
_TOOL_NAMES = {
    "Write": "create",
    "Edit": "edit",
    "str_replace": "edit",
    "Read": "view",
    "Bash": "bash",
}
_EXIT_PATTERN = r"\n?<(?:shellId: .* completed|exited) with exit code (\d+)>\s*$"


def handle_event(event: HookMessage) -> HookMessage:
    event = {_FIELD_NAMES.get(name, name): value for name, value in event.items()}
    if "toolName" in event:
        return _handle_tool_event(event)
    conversation = _parse_conversation(event)
    if conversation.agent_id:  # A subagent's calls belong to the turn of the user's message.
        if "prompt" in event:
            record_subagent(conversation.directory, conversation.agent_id, conversation.session_id)
        return {}
    if "prompt" in event:
        return _build_response(handle_prompt(conversation, get_string(event, "prompt")))
    if "stopReason" in event:
        return _build_response(handle_stop(conversation))
    return _build_response(handle_session_end(conversation)) if "reason" in event else {}


def encode_response(response: HookMessage) -> str:
    """Copilot CLI ignores `systemMessage`, but shows the user each progress line of a hook."""
    lines = [response]
    if note := response.pop("systemMessage", ""):
        lines = [{"type": "progress", "message": note}, *filter(None, lines)]
    return "\n".join(map(json.dumps, lines))


def _handle_tool_event(event: HookMessage) -> HookMessage:
    arguments: Any = event.get("toolArgs")
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = json.loads(arguments)
    if (action := _parse_action(get_string(event, "toolName"), arguments)) is None:
        return {}
    cwd, attempt_id = get_working_directory(event), _get_response_id(event)
    call = ToolCall(_parse_conversation(event), action, cwd=cwd, attempt_id=attempt_id)
    if "toolResult" in event or "error" in event:
        return _build_response(handle_after_call(call, _parse_outcome(event, action)))
    decision = handle_before_call(call)
    response = _build_response(decision)
    match decision.repaired_action:
        case WriteAction(content=content):
            response["modifiedArgs"] = {**arguments, "file_text": content}
        case ReplaceAction(replacements=[replacement]):
            response["modifiedArgs"] = {**arguments, "new_str": replacement.new_text}
        case PatchAction(text=text):
            is_bare_patch = isinstance(arguments, str)
            response["modifiedArgs"] = text if is_bare_patch else {**arguments, "input": text}
    return response


def _parse_conversation(event: HookMessage) -> Conversation:
    directory = os.environ.get("COPILOT_PROJECT_DIR") or get_working_directory(event)
    session_id = get_string(event, "sessionId", "")
    if parent_id := get_string(event, "parentAgentId", ""):
        session_id = get_root_session_id(directory, parent_id)
    return Conversation(
        "copilot",
        session_id,
        directory,
        agent_id=get_string(event, "agentId", "") if parent_id else "",
        can_ask=True,  # Without a user, Copilot CLI denies the call.
        can_rewrite_input=True,
    )


def _get_response_id(event: HookMessage) -> str:
    """There is no call id. All calls of one model response have the same timestamp."""
    timestamp = event.get("timestamp", "")
    if isinstance(timestamp, str) and "T" in timestamp:
        timestamp = round(datetime.fromisoformat(timestamp).timestamp() * 1000)
    return str(timestamp)


def _parse_action(tool_name: str, arguments: Any) -> Action | None:
    if tool_name in ("apply_patch", "Edit") and isinstance(arguments, str):
        return PatchAction(arguments)
    if tool_name == "str_replace_editor":
        tool_name = get_string(arguments, "command")
    match _TOOL_NAMES.get(tool_name, tool_name):
        case "view":
            return ReadAction(get_string(arguments, "path"))
        case "create":
            return WriteAction(get_string(arguments, "path"), get_string(arguments, "file_text"))
        case "edit":
            replacement = Replacement(
                get_string(arguments, "old_str"), get_string(arguments, "new_str", "")
            )
            return ReplaceAction(get_string(arguments, "path"), [replacement])
        case "insert" if type(line_number := arguments.get("insert_line")) is int:
            path = get_string(arguments, "path")
            return InsertAction(path, line_number, get_string(arguments, "new_str"))
        case "apply_patch":
            return PatchAction(get_string(arguments, "input"))
        case "bash" | "powershell":
            is_powershell = tool_name == "powershell" or os.name == "nt"
            return ShellAction(get_string(arguments, "command"), is_powershell=is_powershell)
    return OpaqueAction() if "-" in tool_name else None  # An MCP tool is named `server-tool`.


def _parse_outcome(event: HookMessage, action: Action) -> CallOutcome:
    """A failed command counts as a success. Its exit code is at the end of its output."""
    is_shell = isinstance(action, ShellAction)
    if "error" in event:
        status = CallStatus.UNKNOWN if is_shell else CallStatus.FAILED
        return CallOutcome(status, output=get_string(event, "error", ""))
    if not is_shell:
        return CallOutcome(CallStatus.SUCCEEDED)
    result = event["toolResult"]
    output = get_string(result, "textResultForLlm", get_string(result, "text_result_for_llm", ""))
    if match := re.search(_EXIT_PATTERN, output):
        return CallOutcome.from_exit_code(int(match[1]), output[: match.start()])
    return CallOutcome(output=output)


def _build_response(decision: Decision) -> HookMessage:
    response: HookMessage = {"systemMessage": decision.note} if decision.note else {}
    if decision.kind is not DecisionKind.PASS:
        response["permissionDecision"] = decision.kind.value
        response["permissionDecisionReason"] = decision.reason
    elif decision.reason:
        response["additionalContext"] = decision.reason
    return response
