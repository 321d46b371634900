"""Asks Codex whether it will run stet's hooks. Only the user can mark them as trusted."""

import json
import os
import re
from pathlib import Path
from typing import Any

from stet import __version__
from stet.errors import StetError
from stet.installer.child_process import read_output_until

_TIMEOUT_SECONDS = 20
_RESPONSE_PATTERN = r'(?m)^\{.*"id": ?"hooks".*\n'


def require_trusted_hooks(executable: str, hook_command: str, project_root: str | None) -> None:
    all_hooks = list_hooks(executable, directory=project_root)
    hooks = [hook for hook in all_hooks if hook.get("command") == hook_command]
    if not hooks and project_root:
        raise StetError("Codex skips the hooks of an untrusted project: trust it, then type /hooks")
    if not hooks:
        raise StetError("Codex lists none of stet's hooks; see `features.hooks` in its config.toml")
    for hook in hooks:
        if not hook.get("enabled") or hook.get("trustStatus") not in ("trusted", "managed"):
            raise StetError("Codex skips untrusted hooks: type /hooks in Codex to trust them")


def list_hooks(
    executable: str, environment: dict[str, str] | None = None, directory: str | None = None
) -> list[dict[str, Any]]:
    """Return the hooks of the user and of the project in `directory`, as Codex lists them."""
    home = os.path.expanduser("~")
    client_info = {"name": "stet", "version": __version__}
    messages = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": client_info}},
        {"method": "initialized"},
        {"id": "hooks", "method": "hooks/list", "params": {"cwds": [directory or home]}},
    )
    stdin = "".join(f"{json.dumps(message)}\n" for message in messages)
    try:
        output = read_output_until(
            [executable, "app-server"],
            stdin,
            _RESPONSE_PATTERN.encode(),
            _TIMEOUT_SECONDS,
            environment,
            Path(home),
        )
        response = json.loads(re.findall(_RESPONSE_PATTERN, output)[0])
        return [hook for entry in response["result"]["data"] for hook in entry["hooks"]]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise StetError("Codex did not report whether it trusts the hooks; see /hooks") from error
