"""Converts ACP tool calls and terminal requests to the policy's actions and outcomes."""

import os
import re
import shlex
from contextlib import suppress

from stet.acp.jsonrpc import RpcObject, coerce_string, filter_objects, get_object
from stet.errors import StetError
from stet.files import read_regular_file
from stet.policy.models import (
    Action,
    CallOutcome,
    ReplaceAction,
    Replacement,
    ShellAction,
    WriteAction,
)
from stet.text import BOM, MAX_FILE_BYTES, decode_text

# Keys of `rawInput` that identify a search-and-replace tool.
_REPLACEMENT_KEYS = {"old_string", "oldString", "old_str", "old_text", "oldText", "edits"}
_REPLACE_ALL_KEYS = ("replace_all", "replaceAll")


def parse_terminal_action(params: RpcObject) -> ShellAction | None:
    """Convert `terminal/create`. Editors pass `command` to a shell verbatim and quote `args`."""
    if not (command := coerce_string(params.get("command"))):
        return None
    return _build_shell_action(f"{command} {_join_arguments(params.get('args'))}".strip())


def parse_shell_action(tool_call: RpcObject) -> ShellAction | None:
    """`rawInput` is optional. Gemini CLI omits it, and uses the command as the title."""
    if "rawInput" not in tool_call and tool_call.get("kind") == "execute":
        return _build_shell_action(coerce_string(tool_call.get("title")))
    command = get_object(tool_call, "rawInput").get("command")
    return _build_shell_action(coerce_string(command) or _join_arguments(command))


def get_working_directory(tool_call: RpcObject, session_directory: str) -> str:
    raw_input = get_object(tool_call, "rawInput")
    directory = coerce_string(raw_input.get("cwd") or raw_input.get("workdir"))
    # Gemini CLI names the directory only in its explanation: `[in DIRECTORY] (description)`.
    if not raw_input and (match := re.match(r"\[in (.+?)\](?: [(\[]|$)", _get_text(tool_call))):
        directory = match[1]
    return os.path.join(session_directory, directory)


def parse_shell_outcome(tool_call: RpcObject) -> CallOutcome:
    raw_output = get_object(tool_call, "rawOutput")
    outputs = [coerce_string(raw_output.get(key)) for key in ("stdout", "stderr")]
    exit_code = raw_output.get("exitCode", raw_output.get("exit_code"))
    return build_outcome(exit_code, "\n".join(outputs) if any(outputs) else _get_text(tool_call))


def build_outcome(exit_code: object, output: str) -> CallOutcome:
    return CallOutcome.from_exit_code(exit_code if type(exit_code) is int else None, output)


def parse_diff_actions(tool_call: RpcObject, session_directory: str) -> list[Action]:
    """Return one action per file. A diff's `oldText` is the whole file, a fragment, or absent."""
    diffs_by_path: dict[str, list[RpcObject]] = {}
    for diff in _list_diffs(tool_call):
        diffs_by_path.setdefault(os.path.join(session_directory, diff["path"]), []).append(diff)
    replace_all = any(map(get_object(tool_call, "rawInput").get, _REPLACE_ALL_KEYS))
    actions: list[Action] = []
    for path, diffs in diffs_by_path.items():
        if len(diffs) > 1 or _is_fragment_diff(path, diffs[0]):
            replacements = [
                Replacement(coerce_string(diff.get("oldText")), diff["newText"], replace_all)
                for diff in diffs
            ]
            actions.append(ReplaceAction(path, replacements))
        else:
            is_full_write = not _is_replacement_tool(tool_call)
            actions.append(WriteAction(path, diffs[0]["newText"], is_full_write=is_full_write))
    return actions


def is_partial_edit(tool_call: RpcObject, path: str) -> bool:
    """Return whether `tool_call` writes `path` in order to replace only a part of it."""
    diffs = [diff for diff in _list_diffs(tool_call) if diff["path"] == path]
    if _is_replacement_tool(tool_call):
        paths = [location.get("path") for location in filter_objects(tool_call.get("locations"))]
        return bool(diffs) or path in paths or path in get_object(tool_call, "rawInput").values()
    return any(_is_fragment_diff(path, diff) for diff in diffs)


def list_edited_paths(tool_call: RpcObject, session_directory: str) -> list[str] | None:
    """Return the absolute paths that a file tool wrote, or None if it may have written any."""
    diffs = _list_diffs(tool_call)
    default_kind = "edit" if diffs or _is_replacement_tool(tool_call) else "other"
    if tool_call.get("kind", default_kind) != "edit":
        return None
    if tool_call.get("status") == "failed":
        return []
    items = [*diffs, *filter_objects(tool_call.get("locations"))]
    paths = filter(None, (coerce_string(item.get("path")) for item in items))
    return [os.path.join(session_directory, path) for path in paths] or None


def has_terminal_content(tool_call: RpcObject) -> bool:
    return any(item.get("type") == "terminal" for item in filter_objects(tool_call.get("content")))


def _get_text(tool_call: RpcObject) -> str:
    items = filter_objects(tool_call.get("content"))
    return "\n".join(coerce_string(get_object(item, "content").get("text")) for item in items)


def _list_diffs(tool_call: RpcObject) -> list[RpcObject]:
    return [
        item
        for item in filter_objects(tool_call.get("content"))
        if item.get("type") == "diff"
        and coerce_string(item.get("path"))
        and isinstance(item.get("newText"), str)
    ]


def _is_replacement_tool(tool_call: RpcObject) -> bool:
    if "rawInput" not in tool_call:  # Gemini CLI's ids start with the name of the tool.
        return coerce_string(tool_call.get("toolCallId")).startswith("replace_")
    return not _REPLACEMENT_KEYS.isdisjoint(get_object(tool_call, "rawInput"))


def _is_fragment_diff(path: str, diff: RpcObject) -> bool:
    old_text = coerce_string(diff.get("oldText"))
    with suppress(OSError, ValueError, StetError):
        disk_text = decode_text(read_regular_file(path, MAX_FILE_BYTES) or b"")
        return bool(old_text) and old_text.lstrip(BOM).split() != disk_text.lstrip(BOM).split()
    return False


def _build_shell_action(command: str) -> ShellAction | None:
    return ShellAction(command) if command else None


def _join_arguments(arguments: object) -> str:
    return shlex.join(map(str, arguments)) if isinstance(arguments, list) else ""
