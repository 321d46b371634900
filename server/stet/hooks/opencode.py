"""The events that stet's OpenCode plugin, `installer/opencode-plugin.js`, forwards."""

import os
lazy from typing import Any

from stet.hooks.protocol import HookMessage, get_boolean, get_string, get_working_directory
from stet.policy.handlers import handle_after_call, handle_before_call, handle_prompt, handle_stop
from stet.policy.models import (
    Action,
    CallOutcome,
    CallStatus,
    Conversation,
    Decision,
    OpaqueAction,
    PatchAction,
    ReadAction,
    ReplaceAction,
    Replacement,
    ShellAction,
    ToolCall,
    WriteAction,
)


def handle_event(event: HookMessage) -> HookMessage:
    """The response has `decision`, `reason`, `systemMessage`, and the `args` to replace."""
    conversation = Conversation(
        "opencode",
        get_string(event, "session", ""),
        get_working_directory(event),
        agent_id=get_string(event, "subagent", ""),
        can_ask=False,  # A plugin cannot open OpenCode's permission prompt.
        can_rewrite_input=True,
    )
    match get_string(event, "event", ""):
        case "prompt" if not conversation.agent_id:
            decision = handle_prompt(conversation, get_string(event, "prompt", ""))
        case "stop" if not conversation.agent_id:
            decision = handle_stop(conversation)
        case "before" if call := _parse_call(event, conversation):
            decision = handle_before_call(call)
        case "after" if call := _parse_call(event, conversation):
            decision = handle_after_call(call, _parse_outcome(event, call.action))
        case _:
            return {}
    response = {
        "decision": decision.kind.value,
        "reason": decision.reason,
        "systemMessage": decision.note,
        "args": _build_repaired_arguments(decision),
    }
    return {name: value for name, value in response.items() if value and value != "pass"}


def _parse_call(event: HookMessage, conversation: Conversation) -> ToolCall | None:
    arguments = event.get("args")
    if (action := _parse_action(get_string(event, "tool", ""), arguments)) is None:
        return None
    subdirectory = get_string(arguments, "workdir", "") if isinstance(action, ShellAction) else ""
    return ToolCall(
        conversation,
        action,
        call_id=get_string(event, "callID", ""),
        cwd=os.path.join(conversation.directory, subdirectory),
        attempt_id=get_string(event, "responseID", ""),
    )


def _parse_action(tool_name: str, arguments: Any) -> Action | None:
    match tool_name:
        case "read":
            return ReadAction(get_string(arguments, "filePath"))
        case "write":
            return WriteAction(get_string(arguments, "filePath"), get_string(arguments, "content"))
        case "edit":
            path, new_text = get_string(arguments, "filePath"), get_string(arguments, "newString")
            replace_all = get_boolean(arguments, "replaceAll")
            replacement = Replacement(get_string(arguments, "oldString"), new_text, replace_all)
            return ReplaceAction(path, [replacement])
        case "apply_patch":
            return PatchAction(get_string(arguments, "patchText"))
        case "bash":
            return ShellAction(get_string(arguments, "command"), is_powershell=os.name == "nt")
    return OpaqueAction() if tool_name else None  # The plugin omits the tools that write no file.


def _parse_outcome(event: HookMessage, action: Action) -> CallOutcome:
    is_shell = isinstance(action, ShellAction)
    if error := get_string(event, "error", ""):
        return CallOutcome(CallStatus.UNKNOWN if is_shell else CallStatus.FAILED, output=error)
    if not is_shell:
        return CallOutcome(CallStatus.SUCCEEDED)
    exit_code = event.get("exitCode")
    output = get_string(event, "output", "").removeprefix("(no output)")
    return CallOutcome.from_exit_code(exit_code if type(exit_code) is int else None, output)


def _build_repaired_arguments(decision: Decision) -> dict[str, str]:
    match decision.repaired_action:
        case WriteAction(content=content):
            return {"content": content}
        case ReplaceAction(replacements=[replacement]):
            return {"newString": replacement.new_text}
        case PatchAction(text=text):
            return {"patchText": text}
    return {}
