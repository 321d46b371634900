"""stet's hooks in the settings of Claude Code, Gemini CLI and Codex, which share one layout."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stet.errors import StetError
from stet.executable import get_stet_command, join_shell_words
from stet.installer import hook_commands, jsonc
from stet.installer.agent_configs import AgentConfig
from stet.installer.config_files import read_config, read_config_backup, replace_config
from stet.installer.gemini_sandbox import move_state_for_sandbox
from stet.installer.skill import install_skill, remove_skill
from stet.text import strip_bom

_IS_WINDOWS = os.name == "nt"


@dataclass(frozen=True)
class InstalledHook:
    """One of stet's hooks, at `hooks[event][group_index].hooks[hook_index]` in the settings."""

    event: str
    group_index: int
    hook_index: int
    matcher: str
    command: str
    is_async: bool
    process_arguments: list[str]


def install_hooks(agent: AgentConfig) -> str:
    path = agent.settings_path
    text = _insert_hooks(agent, read_config(path) or "")
    replace_config(path, text)
    if agent.project_root is None:
        install_skill(agent.directory)
    lines = [f"{agent.title} is set up, from its next start: the hooks are in {path}."]
    if problem := get_load_problem(agent, text):
        lines.append(f"But {problem}.")
    if agent.name == "gemini" and (note := move_state_for_sandbox(agent.user_settings_path)):
        lines.append(note)
    if agent.name == "codex":
        lines.append("Codex runs new hooks only once you have trusted them: type /hooks in Codex.")
    return "\n".join(lines)


def remove_hooks(agent: AgentConfig) -> str:
    path = agent.settings_path
    text = read_config(path) or ""
    is_set_up = _has_stet_hooks(agent, text)
    if is_set_up:
        # If the hooks are the only change, restore the backup, or delete a file that stet created.
        backup = read_config_backup(path)
        can_restore_backup = (
            not _has_stet_hooks(agent, backup or "") and _insert_hooks(agent, backup or "") == text
        )
        replace_config(path, backup if can_restore_backup else _delete_hooks(agent, text))
    if agent.project_root is None:
        remove_skill(agent.directory)
    return f"Removed stet's hooks from {path}." if is_set_up else f"{agent.title} was not set up."


def parse_agent_settings(agent: AgentConfig, text: str) -> dict[str, Any]:
    """Raises StetError if `text` cannot be edited safely."""
    try:
        if "\0" in text:
            raise ValueError("it is saved as UTF-16 or UTF-32; save it as UTF-8")
        settings = jsonc.parse_jsonc(text) if jsonc.mask_comments(text).strip() else {}
        if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
            raise ValueError("it and its `hooks` must be JSON objects")
        for event in agent.events:
            if not isinstance(settings.get("hooks", {}).get(event, []), list):
                raise ValueError(f"hooks.{event} must be an array")
    except (ValueError, RecursionError) as error:
        raise StetError(f"cannot read {agent.settings_path}: {error}") from error
    return settings


def get_load_problem(agent: AgentConfig, text: str) -> str | None:
    """Return why `agent` will not load `text`, although stet can parse it."""
    body = strip_bom(text)
    if body != text and not agent.accepts_bom:
        return f"{agent.title} does not read {agent.settings_path} while it has a byte order mark"
    if jsonc.mask_comments(body) != body and not agent.accepts_comments:
        return f"{agent.title} does not read {agent.settings_path} while it has comments"
    return None


def find_stet_hooks(agent: AgentConfig, settings: dict[str, Any]) -> Iterator[InstalledHook]:
    for event, groups in settings.get("hooks", {}).items():
        for group_index, group in _enumerate_objects(groups):
            for hook_index, hook in _enumerate_objects(group.get("hooks")):
                command = str(hook.get("command"))
                arguments = hook_commands.build_shell_arguments(command)
                if isinstance(hook.get("args"), list):
                    arguments = [command, *map(str, hook["args"])]
                    command = join_shell_words(arguments)
                if _runs_only_stet(agent, command):
                    matcher, is_async = str(group.get("matcher") or ""), hook.get("async") is True
                    yield InstalledHook(
                        event, group_index, hook_index, matcher, command, is_async, arguments
                    )


def _has_stet_hooks(agent: AgentConfig, text: str) -> bool:
    return any(find_stet_hooks(agent, parse_agent_settings(agent, text)))


def _runs_only_stet(agent: AgentConfig, command: str) -> bool:
    """A command that also runs another program, or sets a variable, belongs to the user."""
    if command == hook_commands.build_portable_command(agent.name):
        return True
    pattern = (
        rf"""(?:^|[\s'"/\\])stet(?:\.exe)?['"]? hook {agent.name}(?:$| \|\| exit 0$| \}} catch)"""
    )
    prefix = re.sub(r"""^try \{ & |"[^"]*"|'[^']*'""", "", command.rpartition(" hook ")[0])
    return bool(re.search(pattern, command)) and not re.search(r"[;&|\n]|^\w+=", prefix)


def _enumerate_objects(array: object) -> list[tuple[int, dict[str, Any]]]:
    items = array if isinstance(array, list) else []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]


def _build_command_fields(agent: AgentConfig) -> dict[str, Any]:
    if agent.project_root is not None:
        return {"command": hook_commands.build_portable_command(agent.name)}
    if not _IS_WINDOWS:
        return {"command": hook_commands.build_posix_command(agent.name)}
    if agent.name != "claude":
        return {"command": hook_commands.build_powershell_command(agent.name)}
    # Claude Code uses Git Bash or PowerShell, whichever is installed. With `args` it uses neither.
    program, *arguments = get_stet_command()
    return {"command": program, "args": [*arguments, "hook", agent.name]}


def _build_hook_groups(agent: AgentConfig) -> dict[str, dict[str, Any]]:
    hook = {"type": "command", **_build_command_fields(agent), "timeout": agent.hook_timeout}
    matchers = dict.fromkeys(agent.tool_events, agent.tool_matcher)
    if agent.read_tool:
        matchers[agent.tool_events[1]] += f"|{agent.read_tool}"
    return {
        event: ({"matcher": matchers[event]} if event in matchers else {}) | {"hooks": [hook]}
        for event in agent.events
    }


def _insert_hooks(agent: AgentConfig, text: str) -> str:
    settings, groups = parse_agent_settings(agent, text), _build_hook_groups(agent)
    existing_groups = [
        (hook.event, settings["hooks"][hook.event][hook.group_index])
        for hook in find_stet_hooks(agent, settings)
    ]
    if len(existing_groups) == len(groups) and dict(existing_groups) == groups:
        return text
    if not jsonc.mask_comments(text).strip():
        text += "\n{}\n" if strip_bom(text) else "{}\n"
    text = _delete_hooks(agent, text)
    if "hooks" not in jsonc.parse_jsonc(text):
        text = jsonc.append_item(text, [], {}, "hooks")
    for event, group in groups.items():
        if event in jsonc.parse_jsonc(text)["hooks"]:
            text = jsonc.append_item(text, ["hooks", event], group)
        else:
            text = jsonc.append_item(text, ["hooks"], [group], event)
    return text


def _delete_hooks(agent: AgentConfig, text: str) -> str:
    """Delete stet's hooks, and the containers that held nothing else."""
    while hook := next(find_stet_hooks(agent, settings := parse_agent_settings(agent, text)), None):
        groups = settings["hooks"][hook.event]
        path: list[str | int] = ["hooks", hook.event, hook.group_index, "hooks", hook.hook_index]
        for container, depth in (
            (groups[hook.group_index]["hooks"], 3),
            (groups, 2),
            (settings["hooks"], 1),
        ):
            if len(container) > 1:
                break
            path = path[:depth]
        text = jsonc.remove_item(text, path)
    return text
