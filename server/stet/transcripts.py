"""Reads agents' transcripts: JSON lines in formats that are undocumented and may change."""

import json
import os
from contextlib import suppress
lazy from datetime import datetime
lazy from typing import Any

from stet.files import open_regular_file
from stet.text import encode_text

_MAX_TRANSCRIPT_BYTES = 4 << 20


def read_first_record(path: str) -> Any:
    """Return the first record, or None if there is none."""
    if (descriptor := open_regular_file(path)) is not None:
        with open(descriptor, "rb") as file, suppress(ValueError):
            return json.loads(file.readline(_MAX_TRANSCRIPT_BYTES))
    return None


def find_records(path: str, *keywords: str) -> list[Any]:
    """Return the recent records whose line contains one of `keywords`, oldest first."""
    if (descriptor := open_regular_file(path)) is None:
        return []
    with open(descriptor, "rb") as file:
        file.seek(max(0, os.fstat(descriptor).st_size - _MAX_TRANSCRIPT_BYTES))
        lines = file.read().split(b"\n")
    encoded_keywords = [encode_text(keyword) for keyword in keywords]
    records = []
    for line in lines:
        if any(keyword in line for keyword in encoded_keywords):
            with suppress(ValueError):  # The first and the last line may be incomplete.
                records.append(json.loads(line))
    return records


def find_interrupt_time(path: str, call_id: str) -> float | None:
    """Return when Claude Code stopped the running call `call_id`. None for a declined call."""
    for record in find_records(path, call_id):
        if get_field(record, "toolCallEnded") == "stopped_during_run" and any(
            block.get("tool_use_id") == call_id
            for block in get_objects(record, "message", "content")
        ):
            with suppress(TypeError, ValueError):
                return datetime.fromisoformat(get_field(record, "timestamp")).timestamp()
    return None


def get_field(record: object, *names: str) -> Any:
    """Return the value at the path `names` in nested objects, or None if there is none."""
    for name in names:
        record = record.get(name) if isinstance(record, dict) else None
    return record


def get_objects(record: object, *names: str) -> list[dict[str, Any]]:
    """Return the objects in the array at the path `names`."""
    items = get_field(record, *names)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
