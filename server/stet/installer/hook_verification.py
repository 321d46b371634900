"""Verifies an agent's hooks by running the command in its settings on a damaging edit."""

import os
import re
from functools import partial

from stet.errors import StetError
from stet.executable import find_program
from stet.installer.agent_configs import AgentConfig
from stet.installer.codex_trust import require_trusted_hooks
from stet.installer.config_files import read_config
from stet.installer.hooks import (
    InstalledHook,
    find_stet_hooks,
    get_load_problem,
    parse_agent_settings,
)
from stet.installer.sample_edit import DAMAGED_TEXT, require_hook_refusal
from stet.installer.trust import get_gemini_trust, read_json_object
from stet.paths import find_workspace_root


def verify_hooks(agent: AgentConfig) -> str | None:
    """Return what was verified, or None if `agent` is not set up. Raises StetError if broken."""
    text = read_config(agent.settings_path) or ""
    if not re.search(rf'hook[",\s]+{agent.name}', text):
        return None
    settings = parse_agent_settings(agent, text)
    hooks = {hook.event: hook for hook in find_stet_hooks(agent, settings)}
    if not hooks:
        return None
    advice = f"run `stet setup {agent.name}{' --project' if agent.project_root else ''}` again"
    if problem := get_load_problem(agent, text) or _find_disabling_setting(agent, hooks):
        raise StetError(problem)
    for event in (*agent.tool_events, *agent.turn_events):
        if event not in hooks:
            raise StetError(f"its {event} hook is missing; {advice}")
    pre_hook = hooks[agent.tool_events[0]]
    tools = [tool for tool in agent.tool_matcher.split("|") if "*" not in tool]
    matches_all = pre_hook.matcher in ("", "*", ".*")
    covered_tools = tools if matches_all else re.findall(r"\w+", pre_hook.matcher)
    if missing_tools := ", ".join(tool for tool in tools if tool not in covered_tools):
        raise StetError(f"its {pre_hook.event} hook does not cover {missing_tools}; {advice}")
    if pre_hook.is_async:
        raise StetError(f"its {pre_hook.event} hook is async, so it cannot refuse; {advice}")
    command = None if agent.project_root else pre_hook.process_arguments
    summary = require_hook_refusal(agent.name, command, partial(_build_event, agent, tools[0]))
    _require_trust(agent, pre_hook)
    if agent.read_tool not in hooks[agent.tool_events[1]].matcher:
        return f"{summary}. To detect stale overwrites too, {advice}"
    return summary


def _require_trust(agent: AgentConfig, hook: InstalledHook) -> None:
    executable = find_program(agent.name)
    if agent.name == "codex" and executable:
        require_trusted_hooks(executable, hook.command, agent.project_root)
    if agent.name == "gemini":
        is_trusted = get_gemini_trust(agent.directory, os.getcwd())
        if is_trusted is False or (is_trusted is None and executable):
            raise StetError(
                f"Gemini CLI skips all hooks in {os.getcwd()}, which is untrusted: type"
                " /permissions in Gemini CLI there"
            )


def _find_disabling_setting(agent: AgentConfig, hooks: dict[str, InstalledHook]) -> str | None:
    """Describe the setting that disables `hooks`, in the user's or the workspace's files."""
    directory = os.path.join(find_workspace_root(os.getcwd()), f".{agent.name}")
    names = ("settings.json", "settings.local.json")
    commands = [hook.command for hook in hooks.values()]
    for path in (agent.user_settings_path, *(os.path.join(directory, name) for name in names)):
        match read_json_object(path):
            case {"disableAllHooks": True}:
                return f"disableAllHooks is set in {path}"
            case {"hooksConfig": {"enabled": False}}:
                return f"hooksConfig in {path} turns the hooks off"
            case {"hooksConfig": {"disabled": [*disabled]}} if any(map(commands.count, disabled)):
                return f"hooksConfig in {path} disables a hook"
    return None


def _build_event(agent: AgentConfig, tool: str, path: str) -> dict[str, object]:
    tool_input = {"file_path": path, "content": DAMAGED_TEXT}
    if agent.name == "codex":
        added_lines = "".join(f"+{line}\n" for line in DAMAGED_TEXT.splitlines())
        tool_input = {
            "command": f"*** Begin Patch\n*** Add File: {path}\n{added_lines}*** End Patch"
        }
    event = {"hook_event_name": agent.tool_events[0], "session_id": "doctor"}
    return {**event, "tool_name": tool, "tool_input": tool_input}
