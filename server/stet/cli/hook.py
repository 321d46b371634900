"""`stet hook AGENT`: handle one event. The exit code is always 0, because 2 blocks the call."""

import atexit
import gc
import importlib
import json
import os
import sys

from stet.errors import StetError
from stet.hooks import AGENT_NAMES, identify_host
from stet.text import decode_text, strip_bom
lazy from stet.hooks import copilot
lazy from stet.policy.pipeline import format_internal_error

_USAGE = f"usage: stet hook {'|'.join(AGENT_NAMES)} < EVENT"
_MAX_EVENT_BYTES = 256 << 20


def run_command(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(f"{_USAGE}\n\nHandle one hook event of an agent. `stet setup` installs the hooks.")
        return 0
    # Garbage collection and module teardown would take a tenth of this process's time. Exit
    # handlers run in reverse order, so later ones, which stop the parser process, still run.
    gc.disable()
    atexit.register(os._exit, 0)
    agent_name = arguments[0] if arguments else ""
    payload = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1) if agent_name in AGENT_NAMES else b""
    print(handle_event(agent_name, payload), flush=True)
    return 0


def handle_event(agent_name: str, payload: bytes) -> str:
    """Return the JSON response to the event in `payload`. An error becomes a user message."""
    host_name = agent_name
    try:
        if agent_name not in AGENT_NAMES:
            raise StetError(_USAGE)
        event = _parse_event(payload)
        host_name = identify_host(agent_name, event)
        response = importlib.import_module(f"stet.hooks.{host_name}").handle_event(event)
    except Exception as error:
        response = {"systemMessage": format_internal_error(error)}
    return copilot.encode_response(response) if host_name == "copilot" else json.dumps(response)


def _parse_event(payload: bytes) -> dict[str, object]:
    if len(payload) > _MAX_EVENT_BYTES:
        raise StetError(f"the event is larger than {_MAX_EVENT_BYTES >> 20} MB")
    try:
        event = json.loads(strip_bom(decode_text(payload)))
    except (ValueError, RecursionError) as error:
        raise StetError(f"the event is not valid JSON: {error}") from error
    if not isinstance(event, dict):
        raise StetError("the event is not a JSON object")
    return event
