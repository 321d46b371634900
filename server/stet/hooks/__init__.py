"""Converts agents' hook events to the policy's models, and its decisions to hook responses.

Each agent's module has `handle_event(event)`, which returns `{}` for an unknown event or tool.
"""

import os

AGENT_NAMES = ("claude", "gemini", "codex", "opencode", "copilot")


def identify_host(agent_name: str, event: dict[str, object]) -> str:
    """Return the module for `event`, which a hook that was installed for `agent_name` received.

    VS Code runs the hooks of Claude Code and Copilot CLI, and Copilot CLI those of Claude Code.
    """
    if agent_name not in ("claude", "copilot"):
        return agent_name
    if "timestamp" in event and "COPILOT_PROJECT_DIR" in os.environ:
        return "copilot"
    if not isinstance(tool_name := event.get("tool_name"), str):
        has_event_name = "hook_event_name" in event or "hookEventName" in event
        is_vscode = has_event_name and "timestamp" in event and "permission_mode" not in event
        return "vscode" if is_vscode else agent_name
    if tool_name[:1].islower() and not tool_name.startswith("mcp__"):
        return "vscode"
    tool_input = event.get("tool_input")
    has_copilot_arguments = isinstance(tool_input, dict) and "path" in tool_input
    return "copilot" if tool_name in ("Write", "Edit") and has_copilot_arguments else agent_name
