"""Codex's hook events. The exit code and the start directory are only in its transcript."""

import os
import re
from functools import partial

from stet.hooks.protocol import HookMessage, build_response, get_string, get_working_directory
from stet.policy.handlers import handle_after_call, handle_before_call, handle_prompt, handle_stop
from stet.policy.models import (
    Action,
    CallOutcome,
    Conversation,
    OpaqueAction,
    PatchAction,
    ShellAction,
    ToolCall,
    merge_decisions,
)
from stet.transcripts import find_records, get_field, read_first_record
lazy from stet.hooks.session_values import begin_deferred_turn, defer_prompt

# A command line that Codex applies as a patch instead of passing it to a shell.
_PATCH_COMMAND_PATTERN = r"""(?xs)
    \s* (?: cd [ ]+ (?P<directory> '[^']*' | "[^"]*" | [^\s&]+ ) \s* && \s* )?
    apply_?patch \s* <<-? [ ]* ['"]? (?P<delimiter> \w+ ) ['"]? [ ]* \r?\n
    (?P<patch> .* ) \n (?P=delimiter)"""


def handle_event(event: HookMessage) -> HookMessage:
    event_name = get_string(event, "hook_event_name", "")
    # Such a session is either `codex exec --ephemeral`, or a client's helper that writes a title.
    is_ephemeral = event.get("transcript_path", "") is None
    match event_name:
        case "UserPromptSubmit" if event.get("agent_id"):
            return {}
        case "UserPromptSubmit" if is_ephemeral:
            defer_prompt(_parse_conversation(event), get_string(event, "prompt", ""))
            return {}
        case "UserPromptSubmit":
            decision = handle_prompt(_parse_conversation(event), get_string(event, "prompt", ""))
        case "Stop":
            decision = handle_stop(_parse_conversation(event))
        case "PreToolUse" if call := _parse_call(event):
            turn_decisions = [begin_deferred_turn(call.conversation)] if is_ephemeral else []
            decision = merge_decisions(*turn_decisions, handle_before_call(call))
        case "PostToolUse" if call := _parse_call(event):
            is_shell = isinstance(call.action, ShellAction)
            decision = handle_after_call(call, _parse_outcome(event) if is_shell else CallOutcome())
        case _:
            return {}
    if isinstance(patch := decision.repaired_action, PatchAction):
        # Without "allow", Codex applies the original patch. With it, it still asks for approval.
        output = {"permissionDecision": "allow", "updatedInput": {"command": patch.text}}
        return build_response(event_name, decision, output)
    return build_response(event_name, decision)


def _parse_conversation(event: HookMessage) -> Conversation:
    directory = get_field(read_first_record(_get_transcript_path(event)), "payload", "cwd")
    if not isinstance(directory, str) or not os.path.isabs(directory):
        directory = get_working_directory(event)
    return Conversation(
        "codex",
        get_string(event, "session_id", ""),
        directory,
        agent_id=get_string(event, "agent_id", ""),
        can_ask=False,  # Codex runs a call whose hook responds with "ask".
        can_rewrite_input=event.get("tool_name") == "apply_patch",
    )


def _parse_call(event: HookMessage) -> ToolCall | None:
    tool_name, cwd = get_string(event, "tool_name", ""), get_working_directory(event)
    call_id = get_string(event, "tool_use_id", "")
    if event.get("tool_target_is_remote"):
        return None
    action: Action
    if tool_name == "apply_patch":
        action = PatchAction(get_string(event.get("tool_input"), "command"))
        # A patch sent as a command is reported twice, the second time as that command's child.
        call_id = get_string(event, "parent_tool_use_id", call_id)
    elif tool_name == "Bash":
        command = get_string(event.get("tool_input"), "command")
        if "*** Begin Patch" in command and (
            match := re.fullmatch(_PATCH_COMMAND_PATTERN, command.rstrip())
        ):
            action = PatchAction(match["patch"])
            cwd = os.path.join(cwd, (match["directory"] or "").strip("'\""))
        else:
            action = ShellAction(command, is_powershell=os.name == "nt")
    elif tool_name.startswith("mcp__"):
        action = OpaqueAction()
    else:
        return None
    return ToolCall(
        _parse_conversation(event),
        action,
        call_id=call_id,
        cwd=cwd,
        is_same_response=partial(_is_same_response, event, call_id),
    )


def _parse_outcome(event: HookMessage) -> CallOutcome:
    """The transcript format is undocumented. If it has no exit code, the status is unknown."""
    response = event.get("tool_response")
    output = response if isinstance(response, str) else ""
    call_id = get_string(event, "tool_use_id", "")
    for record in reversed(find_records(_get_transcript_path(event), '"CommandExecution"')):
        item = get_field(record, "payload", "item")
        if get_field(item, "id") == call_id and type(item.get("exit_code")) is int:
            return CallOutcome.from_exit_code(item["exit_code"], output)
    return CallOutcome(output=output)


def _is_same_response(event: HookMessage, call_id: str, previous_call_id: str) -> bool:
    """Codex records a response's calls first, and their outputs once the response is complete."""
    has_previous_call = False
    for record in find_records(_get_transcript_path(event), call_id, previous_call_id):
        record_call_id = get_field(record, "payload", "call_id")
        if get_field(record, "type") != "response_item":
            continue
        if record_call_id == call_id:
            break
        if record_call_id == previous_call_id:
            has_previous_call = not str(get_field(record, "payload", "type")).endswith("_output")
    return has_previous_call


def _get_transcript_path(event: HookMessage) -> str:
    return get_string(event, "transcript_path", "")
