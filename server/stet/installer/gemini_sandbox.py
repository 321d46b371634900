"""Makes stet's state writable for hooks that run in Gemini CLI's sandbox on macOS."""

import os
import shutil
import sys

from stet.directories import get_sandbox_state_directory, get_state_directory
from stet.installer.trust import read_json_object
from stet.settings import SETTINGS_FILE_NAME


def move_state_for_sandbox(settings_path: str) -> str | None:
    """If the sandbox is enabled, move the state to where it allows writes, and say so."""
    source, destination = get_state_directory(), get_sandbox_state_directory()
    if sys.platform != "darwin" or os.environ.get("STET_HOME") or source == destination:
        return None
    tool_settings = read_json_object(settings_path).get("tools")
    setting = tool_settings.get("sandbox") if isinstance(tool_settings, dict) else None
    if str(os.environ.get("GEMINI_SANDBOX") or setting).lower() not in (
        "1",
        "true",
        "sandbox-exec",
    ):
        return None
    os.makedirs(source, mode=0o700, exist_ok=True)
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    shutil.move(source, destination)
    if os.path.lexists(user_settings := os.path.join(destination, SETTINGS_FILE_NAME)):
        os.mkdir(source)
        shutil.move(user_settings, source)
    return (
        f"Moved stet's state to {destination}, which Gemini CLI's sandbox can write."
        " Restart any editor that runs stet."
    )
