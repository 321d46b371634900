"""The directory trust of Gemini CLI and Copilot CLI, without which they skip hooks silently."""

import os
from contextlib import suppress
from typing import Any

from stet.installer.config_files import read_config
from stet.installer.jsonc import parse_jsonc
from stet.paths import get_relative_path


def read_json_object(path: str) -> dict[str, Any]:
    """Return the object in `path`. Like the agents, skip a file that is absent or invalid."""
    with suppress(ValueError, RecursionError):
        if isinstance(settings := parse_jsonc(read_config(path) or "{}"), dict):
            return settings
    return {}


def get_gemini_trust(gemini_directory: str, directory: str) -> bool | None:
    """Return whether Gemini CLI trusts `directory`, or None if the user has not decided."""
    if os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
        return False
    if (variable := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return variable == "true"
    match read_json_object(os.path.join(gemini_directory, "settings.json")):
        case {"security": {"folderTrust": {"enabled": False}}}:
            return True
    default_path = os.path.join(gemini_directory, "trustedFolders.json")
    rules = read_json_object(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or default_path)
    matching_paths = [
        path
        for path, level in rules.items()
        if _is_inside(directory, os.path.dirname(path) if level == "TRUST_PARENT" else path)
    ]
    return rules[max(matching_paths, key=len)] != "DO_NOT_TRUST" if matching_paths else None


def is_trusted_by_copilot(copilot_directory: str, directory: str) -> bool:
    paths = read_json_object(os.path.join(copilot_directory, "config.json")).get("trustedFolders")
    return isinstance(paths, list) and any(_is_inside(directory, str(path)) for path in paths)


def _is_inside(directory: str, ancestor: str) -> bool:
    return get_relative_path(os.path.realpath(ancestor), directory) is not None
