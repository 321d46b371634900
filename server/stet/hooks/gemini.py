"""Gemini CLI's hook events. They have no call id, but each has a unique timestamp."""

import os
import re
from functools import partial

from stet.directories import get_sandbox_state_directory, get_state_directory
from stet.hooks.gemini_paths import find_existing_file, strip_mention
from stet.hooks.protocol import (
    HookMessage,
    build_repaired_input,
    build_response,
    get_boolean,
    get_string,
    get_working_directory,
)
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
    DecisionKind,
    OpaqueAction,
    ReadAction,
    ReplaceAction,
    Replacement,
    ShellAction,
    ToolCall,
    WriteAction,
)
lazy from stet.hooks.gemini_process import is_acp_mode, is_interactive
lazy from stet.transcripts import find_records, get_field, get_objects

_TRAILER_PATTERN = r"(Error|Exit Code|Signal|Background PIDs|Process Group PGID): (.*)"
_SANDBOX_NOTE = (
    "stet cannot record this turn, because the sandbox does not let it write its state. Outside"
    " the sandbox, run once: GEMINI_SANDBOX=true stet setup gemini"
)


def handle_event(event: HookMessage) -> HookMessage:
    event_name = get_string(event, "hook_event_name", "")
    match event_name:
        case "BeforeAgent" if _is_state_outside_sandbox():
            return {"systemMessage": _SANDBOX_NOTE}
        case "BeforeAgent":
            conversation = _parse_conversation(event, reports_calls=not is_acp_mode())
            decision = handle_prompt(conversation, get_string(event, "prompt", ""))
        case "AfterAgent":
            decision = handle_stop(_parse_conversation(event))
        case "SessionEnd":
            decision = handle_session_end(_parse_conversation(event))
        case "BeforeTool" if call := _parse_call(event):
            decision = handle_before_call(call)
        case "AfterTool" if call := _parse_call(event):
            decision = handle_after_call(call, _parse_outcome(event, call.action))
        case _:
            return {}
    if decision.kind is DecisionKind.PASS:
        tool_input = build_repaired_input(event, decision)
        return build_response(event_name, decision, tool_input and {"tool_input": tool_input})
    user_message = {"systemMessage": decision.note} if decision.note else {}
    return {"decision": decision.kind.value, "reason": decision.reason, **user_message}


def _parse_conversation(event: HookMessage, *, reports_calls: bool = True) -> Conversation:
    session_id = get_string(event, "session_id", "")
    return Conversation(
        "gemini",
        session_id,
        get_working_directory(event),
        can_ask=is_interactive,
        reports_calls=reports_calls,
        can_rewrite_input=True,
    )


def _parse_call(event: HookMessage) -> ToolCall | None:
    if (action := _parse_action(event)) is None:
        return None
    is_shell = isinstance(action, ShellAction)
    subdirectory = get_string(event["tool_input"], "dir_path", "") if is_shell else ""
    return ToolCall(
        _parse_conversation(event),
        action,
        cwd=os.path.join(get_working_directory(event), subdirectory),
        attempt_id=get_string(event, "timestamp", ""),
        is_same_response=partial(_is_same_response, event),
    )


def _is_same_response(event: HookMessage, previous_timestamp: str) -> bool:
    """Whether the model's latest response precedes the earlier call, and repeats this tool.

    The transcript lacks a subagent's responses. There, the latest one only starts the subagent.
    """
    records = find_records(get_string(event, "transcript_path", ""), '"toolCalls"')
    response = records[-1] if records else None
    tool_names = [call.get("name") for call in get_objects(response, "toolCalls")]
    is_earlier = str(get_field(response, "timestamp")) <= previous_timestamp
    return is_earlier and tool_names.count(event["tool_name"]) > 1


def _parse_action(event: HookMessage) -> Action | None:
    tool_name, tool_input = get_string(event, "tool_name", ""), event.get("tool_input", {})
    cwd = get_working_directory(event)
    match tool_name:
        case "read_file":
            return ReadAction(strip_mention(cwd, get_string(tool_input, "file_path")))
        case "write_file":
            path = strip_mention(cwd, get_string(tool_input, "file_path"))
            return WriteAction(path, get_string(tool_input, "content"))
        case "replace":
            path = strip_mention(cwd, get_string(tool_input, "file_path"))
            replacement = Replacement(
                get_string(tool_input, "old_string"),
                get_string(tool_input, "new_string"),
                get_boolean(tool_input, "allow_multiple"),
            )
            existing_path = find_existing_file(cwd, path) if replacement.old_text else path
            return ReplaceAction(existing_path, [replacement]) if existing_path else OpaqueAction()
        case "run_shell_command":
            return ShellAction(get_string(tool_input, "command"), is_powershell=os.name == "nt")
    return OpaqueAction() if tool_name.startswith("mcp_") else None


def _parse_outcome(event: HookMessage, action: Action) -> CallOutcome:
    """A command's output is followed by trailer lines about the process. Exit code 0 is omitted."""
    response = event.get("tool_response")
    if not isinstance(response, dict):
        return CallOutcome()
    if not isinstance(action, ShellAction):
        if response.get("error"):
            return CallOutcome(CallStatus.FAILED, output=str(response.get("llmContent") or ""))
        return CallOutcome(CallStatus.SUCCEEDED)
    if not isinstance(content := response.get("llmContent"), str):
        return CallOutcome()
    output, trailers = _split_trailers(content)
    exit_code = trailers.get("Exit Code", "0")
    # The response for a cancelled or background command has neither of these.
    has_exited = output.startswith("Output: ") or "Exit Code" in trailers
    if not has_exited or "Signal" in trailers or not exit_code.isdecimal():
        return CallOutcome()
    is_in_background = get_boolean(event["tool_input"], "is_background")
    if exit_code == "0" and (response.get("error") or is_in_background):
        return CallOutcome()
    if "Error" in trailers:  # This is often the last line of the program's own output.
        output += f"\nError: {trailers['Error']}"
    output = output.removeprefix("Output: ").removeprefix("(empty)")
    return CallOutcome.from_exit_code(int(exit_code), output)


def _split_trailers(content: str) -> tuple[str, dict[str, str]]:
    """Return the text before the trailer lines of `content`, and their values by name."""
    content = content.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>")
    lines = content.strip().split("\n")
    trailers: dict[str, str] = {}
    while lines and (match := re.fullmatch(_TRAILER_PATTERN, lines[-1])):
        if match[1] in trailers:
            break
        trailers[match[1]] = match[2]
        lines.pop()
    return "\n".join(lines), trailers


def _is_state_outside_sandbox() -> bool:
    """On macOS, Gemini CLI's sandbox also confines its hooks."""
    is_sandboxed = os.environ.get("SANDBOX") == "sandbox-exec" and not os.environ.get("STET_HOME")
    return is_sandboxed and get_state_directory() != get_sandbox_state_directory()
