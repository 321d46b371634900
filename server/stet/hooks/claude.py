"""Claude Code's hook events."""

import os
import time
from functools import partial

from stet.hooks.protocol import (
    HookMessage,
    build_repaired_input,
    build_response,
    get_boolean,
    get_string,
    get_working_directory,
)
from stet.paths import get_relative_path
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
    CellAction,
    Conversation,
    OpaqueAction,
    ReadAction,
    ReplaceAction,
    Replacement,
    ShellAction,
    ToolCall,
    WriteAction,
)
lazy from stet.transcripts import find_records, get_field, get_objects

_TRANSCRIPT_TIMEOUT_SECONDS = 2
_TRANSCRIPT_POLL_SECONDS = 0.02
# A response with one of these fields is reported as a success, but need not have exit code 0.
_UNKNOWN_STATUS_FIELDS = (
    "interrupted",
    "backgroundTaskId",
    "returnCodeInterpretation",
    "exitMeaning",
)


def handle_event(event: HookMessage) -> HookMessage:
    event_name = get_string(event, "hook_event_name", "")
    match event_name:
        case "UserPromptSubmit":
            prompt = get_string(event, "prompt", "")
            # The completion of a background job arrives as a prompt that no user wrote.
            if prompt.startswith("<task-notification>"):
                return {}
            decision = handle_prompt(_parse_conversation(event), prompt)
        case "Stop":
            decision = handle_stop(_parse_conversation(event))
        case "SessionEnd":
            decision = handle_session_end(_parse_conversation(event))
        case "PreToolUse" if call := _parse_call(event):
            decision = handle_before_call(call)
        case "PostToolUse" if call := _parse_call(event):
            decision = handle_after_call(call, _parse_success(event))
        case "PostToolUseFailure" if call := _parse_call(event):
            decision = handle_after_call(call, _parse_failure(event, call.action))
        case _:
            return {}
    tool_input = build_repaired_input(event, decision)
    return build_response(event_name, decision, tool_input and {"updatedInput": tool_input})


def _parse_conversation(event: HookMessage) -> Conversation:
    # `cwd` follows the shell's `cd`. Each of Claude Code's worktrees is a separate workspace.
    cwd = get_working_directory(event)
    project_directory = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or cwd)
    relative_cwd = get_relative_path(project_directory, cwd)
    is_in_project = relative_cwd is not None and ".claude/worktrees/" not in relative_cwd
    return Conversation(
        "claude",
        get_string(event, "session_id", ""),
        project_directory if is_in_project else cwd,
        agent_id=get_string(event, "agent_id", ""),
        can_ask=True,  # Without a user, Claude Code denies the call and forwards the reason.
        can_rewrite_input=event.get("tool_name") in ("Write", "Edit", "MultiEdit"),
    )


def _parse_call(event: HookMessage) -> ToolCall | None:
    if (action := _parse_action(event)) is None:
        return None
    return ToolCall(
        _parse_conversation(event),
        action,
        call_id=get_string(event, "tool_use_id", ""),
        cwd=get_working_directory(event),
        is_same_response=partial(_is_same_response, event),
        transcript_path=_get_transcript_path(event),
    )


def _get_transcript_path(event: HookMessage) -> str:
    """A subagent has a transcript of its own."""
    path = get_string(event, "transcript_path", "")
    if path and (agent_id := get_string(event, "agent_id", "")):
        return os.path.join(path.removesuffix(".jsonl"), "subagents", f"agent-{agent_id}.jsonl")
    return path


def _is_same_response(event: HookMessage, previous_call_id: str) -> bool:
    """Compare the message ids of two calls in the transcript, which is written with a delay."""
    path, call_id = _get_transcript_path(event), get_string(event, "tool_use_id", "")
    deadline = time.monotonic() + _TRANSCRIPT_TIMEOUT_SECONDS
    while call_id and os.path.isfile(path) and time.monotonic() < deadline:
        message_ids = {
            str(block.get("id")): get_field(record, "message", "id")
            for record in find_records(path, call_id, previous_call_id)
            for block in get_objects(record, "message", "content")
        }
        if message_id := message_ids.get(call_id):
            return bool(message_id == message_ids.get(previous_call_id))
        time.sleep(_TRANSCRIPT_POLL_SECONDS)
    return False


def _parse_action(event: HookMessage) -> Action | None:
    tool_name, tool_input = get_string(event, "tool_name", ""), event.get("tool_input")
    match tool_name:
        case "Read":
            return ReadAction(get_string(tool_input, "file_path"))
        case "Write":
            path = get_string(tool_input, "file_path")
            return WriteAction(path, get_string(tool_input, "content"))
        case "Edit" | "MultiEdit":
            path = get_string(tool_input, "file_path")
            edits = event["tool_input"]["edits"] if tool_name == "MultiEdit" else [tool_input]
            return ReplaceAction(path, [_parse_replacement(edit) for edit in edits])
        case "NotebookEdit":
            return CellAction(
                get_string(tool_input, "notebook_path"),
                get_string(tool_input, "cell_id", ""),
                get_string(tool_input, "new_source", ""),
                mode=get_string(tool_input, "edit_mode", "replace"),
                cell_type=get_string(tool_input, "cell_type", ""),
            )
        case "Bash" | "PowerShell":
            command = get_string(tool_input, "command")
            return ShellAction(command, is_powershell=tool_name == "PowerShell")
    return OpaqueAction() if tool_name.startswith("mcp__") else None


def _parse_replacement(edit: object) -> Replacement:
    return Replacement(
        get_string(edit, "old_string"),
        get_string(edit, "new_string"),
        get_boolean(edit, "replace_all"),
    )


def _parse_success(event: HookMessage) -> CallOutcome:
    """Claude Code also reports success if a command is still running, or grep exits with 1."""
    response, tool_input = event.get("tool_response"), event.get("tool_input")
    if not isinstance(response, dict) or not isinstance(tool_input, dict):
        return CallOutcome()
    is_in_background = get_boolean(tool_input, "run_in_background")
    is_status_unknown = is_in_background or any(map(response.get, _UNKNOWN_STATUS_FIELDS))
    output = "\n".join(str(response.get(stream) or "") for stream in ("stdout", "stderr"))
    return CallOutcome.from_exit_code(None if is_status_unknown else 0, output)


def _parse_failure(event: HookMessage, action: Action) -> CallOutcome:
    if not isinstance(action, ShellAction):
        return CallOutcome(CallStatus.FAILED, output=get_string(event, "error", ""))
    first_line, _, output = get_string(event, "error", "").partition("\n")
    exit_code = first_line.removeprefix("Exit code ").strip()
    if get_boolean(event, "is_interrupt") or exit_code == first_line or not exit_code.isdecimal():
        return CallOutcome()
    return CallOutcome.from_exit_code(int(exit_code), output)
