"""The parts of the hook protocol that all agents share."""

import os
lazy from typing import Any

from stet.errors import StetError
from stet.policy.models import Decision, DecisionKind, ReplaceAction, WriteAction

type HookMessage = dict[str, Any]


def get_string(fields: object, name: str, default: str | None = None) -> str:
    """Return the string field `name`. It is required unless `default` is given."""
    value = fields.get(name) if isinstance(fields, dict) else None
    if value is None:
        value = default
    if not isinstance(value, str):
        raise StetError(f"the event field {name} is missing or is not a string")
    return value


def get_boolean(fields: object, name: str) -> bool:
    return isinstance(fields, dict) and fields.get(name) in (True, "true")


def get_working_directory(event: HookMessage) -> str:
    return os.path.abspath(get_string(event, "cwd", ""))


def build_repaired_input(event: HookMessage, decision: Decision) -> HookMessage | None:
    """Return the repaired input of a write or an edit. Claude Code and Gemini share its keys."""
    match decision.repaired_action:
        case WriteAction(content=content):
            return {**event["tool_input"], "content": content}
        case ReplaceAction(replacements=[replacement]) if "edits" in event["tool_input"]:
            edit = {
                "old_string": replacement.old_text,
                "new_string": replacement.new_text,
                "replace_all": replacement.replace_all,
            }
            return {**event["tool_input"], "edits": [edit]}
        case ReplaceAction(replacements=[replacement]):
            return {**event["tool_input"], "new_string": replacement.new_text}
    return None


def build_response(
    event_name: str, decision: Decision, extra_output: HookMessage | None = None
) -> HookMessage:
    """Encode `decision` in Claude Code's format, which Codex shares.

    A pass has no `permissionDecision`, because "allow" would bypass the agent's permission rules.
    `extra_output` has further fields of `hookSpecificOutput`.
    """
    response: HookMessage = {"systemMessage": decision.note} if decision.note else {}
    hook_output = {"hookEventName": event_name, **(extra_output or {})}
    if decision.kind is not DecisionKind.PASS:
        hook_output["permissionDecision"] = decision.kind.value
        hook_output["permissionDecisionReason"] = decision.reason
    elif decision.reason:
        hook_output["additionalContext"] = decision.reason
    elif not extra_output:
        return response
    return response | {"hookSpecificOutput": hook_output}
