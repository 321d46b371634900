"""Parses and validates one line of the ledger, in format version 1."""

import json

from stet.ledger.models import EntryState, JsonObject, RetestOutcome

_ENTRY_STRING_KEYS = (
    *("createdAt", "updatedAt", "command", "normalized", "family", "fingerprint", "excerpt"),
    *("why", "retry", "retiredAt", "retireReason", "cwd"),
)
_ENTRY_LIST_KEYS = ("evidence", "tags", "notes", "systems", "absent")
_STORED_STATES = (EntryState.ACTIVE.value, EntryState.RETIRED.value)
_OPTIONAL_STRING_TYPES = frozenset({str, type(None)})
_MAX_NESTING_DEPTH = 50


def _parse_finite_float(literal: str) -> float:
    """Reject NaN and infinity, which cannot be written back as JSON."""
    if not abs(value := float(literal)) < float("inf"):
        raise ValueError(literal)
    return value


_DECODER = json.JSONDecoder(parse_float=_parse_finite_float, parse_constant=_parse_finite_float)


def parse_event(line: str) -> JsonObject:
    """Return the event, in which every field that stet reads is present and correctly typed.

    Raises ValueError with the reason why `line` is invalid.
    """
    try:
        event, end_index = _DECODER.raw_decode(line)
        if end_index < len(line):
            raise ValueError
    except ValueError, RecursionError:
        if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
            raise ValueError("a merge-conflict marker") from None
        raise ValueError("not UTF-8" if "\0" in line else "not valid JSON") from None
    if line.count("[") + line.count("{") > _MAX_NESTING_DEPTH and _exceeds_depth(event):
        raise ValueError(f"nested more than {_MAX_NESTING_DEPTH} levels deep")
    if type(event) is not dict or event.get("v") != 1:
        raise ValueError("not an event of format version 1")
    match event.get("event"):
        case "record":
            event["id"] = _normalize_entry(event.get("entry"), event.get("at"))
        case "verify":
            _require_strings(event, "id", "at", "outcome")
            if event["outcome"] not in RetestOutcome:
                raise ValueError("outcome must be still-fails or now-works")
            _normalize_fields(event, ("note",), ("systems", "absent"))
            _normalize_object_list(event, "anchors", "path", "hash")
        case "note":
            _require_strings(event, "id", "at", "text")
        case _:
            raise ValueError("event must be record, verify or note")
    return event


def _exceeds_depth(value: object, max_depth: int = _MAX_NESTING_DEPTH) -> bool:
    items = value.values() if type(value) is dict else value if type(value) is list else ()
    return any(max_depth == 0 or _exceeds_depth(item, max_depth - 1) for item in items)


def _normalize_entry(entry: object, event_time: object) -> str:
    """Validate `entry`, set defaults for its missing fields, and return its id."""
    if not isinstance(entry, dict):
        raise ValueError("entry is missing or is not an object")
    entry["createdAt"] = entry.get("createdAt") or event_time
    entry["updatedAt"] = entry.get("updatedAt") or entry["createdAt"]
    _require_strings(entry, "id", "title", "createdAt")
    _normalize_fields(entry, _ENTRY_STRING_KEYS, _ENTRY_LIST_KEYS)
    _normalize_object_list(entry, "anchors", "path", "hash")
    _normalize_object_list(entry, "history", "at", "event")
    for history_item in entry["history"]:
        _normalize_fields(history_item, ("note",), ())
    if type(entry.setdefault("exitCode", None)) in (list, dict):
        raise ValueError("exitCode is not a number")
    entry.setdefault("decay", "anchored" if entry["anchors"] else "none")
    if entry.setdefault("status", "active") not in _STORED_STATES:
        raise ValueError("status must be active or retired")
    return str(entry["id"])


def _require_strings(value: JsonObject, *keys: str) -> None:
    for key in keys:
        if type(value.get(key)) is not str:
            raise ValueError(f"{key} is missing or is not a string")


def _normalize_fields(
    value: JsonObject, string_keys: tuple[str, ...], list_keys: tuple[str, ...]
) -> None:
    """Validate optional fields. A missing string becomes None, and a missing list empty."""
    if not _OPTIONAL_STRING_TYPES.issuperset(map(type, map(value.setdefault, string_keys))):
        key = next(key for key in string_keys if type(value[key]) not in _OPTIONAL_STRING_TYPES)
        raise ValueError(f"{key} is not a string")
    for key in list_keys:
        items = value.get(key)
        if not items:
            value[key] = []
        elif type(items) is not list or set(map(type, items)) != {str}:
            raise ValueError(f"{key} is not a list of strings")


def _normalize_object_list(value: JsonObject, key: str, *required_keys: str) -> None:
    items = value[key] = value.get(key) or []
    for item in items if type(items) is list else [None]:
        if type(item) is not dict:
            raise ValueError(f"{key} is not a list of objects")
        _require_strings(item, *required_keys)
        if "fullHash" in item:
            _require_strings(item, "fullHash")
