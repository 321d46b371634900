"""The hook events of VS Code's agent, which runs the hooks of Claude Code and of Copilot CLI.

It has Claude Code's event names and responses, but tools of its own.
"""

import os
lazy from typing import Any

from stet.hooks.protocol import HookMessage, build_response, get_string, get_working_directory
from stet.hooks.session_values import begin_deferred_turn, defer_prompt
from stet.policy.handlers import handle_after_call, handle_before_call, handle_stop
from stet.policy.models import (
    Action,
    CallOutcome,
    Conversation,
    OpaqueAction,
    PatchAction,
    ReadAction,
    ReplaceAction,
    Replacement,
    ShellAction,
    ToolCall,
    WriteAction,
    merge_decisions,
)
from stet.transcripts import find_records, get_field, get_objects

# `insert_edit_into_file` requires placeholders, which a second model expands. Like the other
# tools with an unpredictable result, it is checked after it has run.
_OPAQUE_TOOLS = (
    "insert_edit_into_file",
    "edit_notebook_file",
    "run_notebook_cell",
    "run_task",
    "create_and_run_task",
    "send_to_terminal",
    "vscode_renameSymbol",
)


def handle_event(event: HookMessage) -> HookMessage:
    event_name = get_string(event, "hook_event_name", get_string(event, "hookEventName", ""))
    session_id = get_string(event, "session_id", get_string(event, "sessionId", ""))
    conversation = Conversation("vscode", session_id, get_working_directory(event), can_ask=True)
    match event_name:
        case "UserPromptSubmit":  # Many messages in an editor's chat are only questions.
            defer_prompt(conversation, get_string(event, "prompt", ""))
            return {}
        case "Stop":
            decisions = [handle_stop(conversation)]
        case "PreToolUse" if event.get("tool_name") == "read_file":
            return {}
        case "PreToolUse" if calls := _parse_calls(event, conversation):
            decisions = [begin_deferred_turn(conversation), *map(handle_before_call, calls)]
        case "PostToolUse":
            outcome = CallOutcome(output=str(event.get("tool_response") or ""))
            calls = _parse_calls(event, conversation)
            decisions = [handle_after_call(call, outcome) for call in calls]
        case _:
            return {}
    return build_response(event_name, merge_decisions(*decisions))


def _parse_calls(event: HookMessage, conversation: Conversation) -> list[ToolCall]:
    """Return one call for each file, because one tool call can edit several."""
    # VS Code makes the model's id unique with a suffix, which its transcript may lack.
    attempt_id = get_string(event, "tool_use_id", "")

    def is_same_response(previous_id: str) -> bool:
        call_ids = {call_id.partition("__vscode")[0] for call_id in (attempt_id, previous_id)}
        return len(call_ids) == 2 and any(
            call_ids.issubset(_list_call_ids(record))
            for record in find_records(get_string(event, "transcript_path", ""), *call_ids)
        )

    actions = _parse_actions(get_string(event, "tool_name", ""), event.get("tool_input"))
    return [
        ToolCall(
            conversation,
            action,
            call_id=attempt_id and f"{attempt_id} {index}",
            attempt_id=attempt_id,
            is_same_response=is_same_response,
        )
        for index, action in enumerate(actions)
    ]


def _list_call_ids(record: object) -> list[str]:
    requests = get_objects(record, "data", "toolRequests")
    return [str(get_field(request, "toolCallId")).partition("__vscode")[0] for request in requests]


def _parse_actions(tool_name: str, tool_input: Any) -> list[Action]:
    match tool_name:
        case "read_file":
            return [ReadAction(get_string(tool_input, "filePath"))]
        case "create_file":
            path = get_string(tool_input, "filePath")
            return [WriteAction(path, get_string(tool_input, "content", ""))]
        case "replace_string_in_file":
            return _parse_replacements([tool_input])
        case "multi_replace_string_in_file":
            return _parse_replacements(get_objects(tool_input, "replacements"))
        case "apply_patch":
            return [PatchAction(get_string(tool_input, "input"))]
        case "run_in_terminal":
            return [ShellAction(get_string(tool_input, "command"), is_powershell=os.name == "nt")]
    return [OpaqueAction()] if tool_name in _OPAQUE_TOOLS or tool_name.startswith("mcp_") else []


def _parse_replacements(edits: list[Any]) -> list[Action]:
    replacements_by_path: dict[str, list[Replacement]] = {}
    for edit in edits:
        replacement = Replacement(get_string(edit, "oldString"), get_string(edit, "newString"))
        replacements_by_path.setdefault(get_string(edit, "filePath"), []).append(replacement)
    return [ReplaceAction(*item) for item in replacements_by_path.items()]
