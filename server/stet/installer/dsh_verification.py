"""Verifies that dsh loads the plugin, since dsh only warns if it cannot. No model is called."""

import json
import os
import re
from pathlib import Path

from stet.directories import get_bundled_path
from stet.errors import StetError
from stet.installer.child_process import read_output_until
from stet.installer.sample_edit import DAMAGED_TEXT, PLACEHOLDER, create_sample_file
from stet.text import sanitize_for_display

# The arguments with which each profile starts and stays idle.
PROFILE_ARGUMENTS = {"acp": [], "headless": ["none"], "web": ["--no-open", "--port", "0"]}

_TIMEOUT_SECONDS = 90


def verify_profile(executable: str, dsh_home: str, profile: str) -> None:
    """Start the user's dsh with a second plugin that makes the damaging tool call."""
    with create_sample_file() as file:
        probe_row = {
            "id": "stet-probe",
            "name": get_bundled_path("editors", "dsh", "probe.js"),
            "config": {"file_path": str(file), "content": DAMAGED_TEXT},
        }
        patches = [
            {"insert": [probe_row]},
            {"id": "headless-runner", "disabled": True},
            {"id": "acp", "disabled": True},
            {"id": "session-persistence-jsonl", "config": {"root": str(file.parent / "sessions")}},
            {"id": "storage-json", "config": {"root": str(file.parent / "storages")}},
        ]
        patch_file = file.with_name("probe.json")
        patch_file.write_text(json.dumps(patches), encoding="utf-8")
        command = [executable, "--profile", profile, "--patch", str(patch_file)]
        variables = {"DSH_HOME": dsh_home, "DSH_TELEMETRY_DISABLED": "1"}
        _require_refusal(command + PROFILE_ARGUMENTS[profile], file, variables)


def verify_server(stet_command: list[str]) -> None:
    """Send the server the requests that the plugin would send."""
    with create_sample_file() as file:
        call = {
            "conversation": {"session": "doctor", "folder": str(file.parent)},
            "action": {"kind": "write", "path": str(file), "content": DAMAGED_TEXT},
        }
        requests = {
            "initialize": {"capabilities": {}},
            "workspace/executeCommand": {"command": "stet.gate.before", "arguments": [call]},
        }
        bodies = (
            json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
            for method, params in requests.items()
        )
        stdin = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
        _require_refusal([*stet_command, "serve"], file, {}, stdin)


def _require_refusal(
    command: list[str], file: Path, variables: dict[str, str], stdin: str = ""
) -> None:
    try:
        output = read_output_until(
            command, stdin, b'"decision"', _TIMEOUT_SECONDS, os.environ | variables, file.parent
        )
    except OSError as error:
        output = f"stet failed: cannot run {command[0]}: {error.strerror}"
    failure = re.search(r'stet failed[^"\n]*', output)
    if failure or PLACEHOLDER not in output:
        failure = failure or re.search(r"^(stet \(|dsh: (?!warning)|\w*Error).*", output, re.M)
        cause = sanitize_for_display(failure[0], 400) if failure else "there was no response"
        raise StetError(f"a bad edit was not refused cleanly ({cause}); run `stet setup dsh` again")
