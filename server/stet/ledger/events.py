"""Replays the ledger's events into entries. The result does not depend on the order of lines."""

import json
import time
lazy from collections.abc import Iterable
lazy from datetime import MAXYEAR, UTC, datetime

from stet.ledger.event_parser import parse_event
from stet.ledger.models import JsonObject, RetestOutcome
from stet.text import decode_text

# Among events with the same time, the higher rank wins, so that a tie never blocks a command.
_EVENT_RANKS = {"record": 0, "still-fails": 1, "now-works": 2, "note": 3}


class InvalidLine:
    """A line of the ledger that is skipped. `line_number` starts at 1."""

    __slots__ = ("content", "line_number", "reason")

    def __init__(self, line_number: int, reason: str, content: bytes) -> None:
        self.line_number = line_number
        self.reason = reason
        self.content = content


class Ledger:
    """The entries in `content` by id, the events that built them, and its invalid lines."""

    __slots__ = ("entries", "events", "invalid_lines", "root")

    def __init__(self, root: str, content: bytes) -> None:
        self.root = root
        self.entries: dict[str, JsonObject] = {}
        self.events: list[JsonObject] = []
        self.invalid_lines: list[InvalidLine] = []
        lines = content.split(b"\n")
        events_by_id: dict[str, dict[int, JsonObject]] = {}
        for line_number, line in enumerate(lines, 1):
            # A merge can leave a BOM on any line.
            if text := decode_text(line).strip("\ufeff \t\r"):
                try:
                    event = parse_event(text)
                except ValueError as error:
                    self.invalid_lines.append(InvalidLine(line_number, str(error), line))
                else:
                    events_by_id.setdefault(event["id"], {})[line_number] = event
        for entry_id, events_by_line in events_by_id.items():
            if entry := replay_events(events_by_line.values()):
                self.entries[entry_id] = entry
                self.events += events_by_line.values()
            else:
                self.invalid_lines += [
                    InvalidLine(line_number, "its id has no record event", lines[line_number - 1])
                    for line_number in events_by_line
                ]
        self.invalid_lines.sort(key=lambda line: line.line_number)

    @property
    def errors(self) -> list[str]:
        return [f"line {line.line_number}: {line.reason}" for line in self.invalid_lines]

    def list_entries(self) -> list[JsonObject]:
        """Return the entries, oldest first."""
        return sorted(self.entries.values(), key=lambda entry: (entry["createdAt"], entry["id"]))


def build_record_event(entry: JsonObject) -> JsonObject:
    return {"v": 1, "event": "record", "at": entry["updatedAt"], "entry": entry}


def create_timestamp(after: str = "") -> str:
    """Return the current time, or 1 ms past `after` if another machine's clock was ahead."""
    epoch_milliseconds = int(time.time() * 1000)
    if after:
        epoch_milliseconds = max(epoch_milliseconds, _parse_timestamp(after) + 1)
    seconds, milliseconds = divmod(epoch_milliseconds, 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{milliseconds:03}Z"


def replay_events(events: Iterable[JsonObject]) -> JsonObject | None:
    """Build one entry from its events. The latest observation wins; notes and history are merged.

    Returns None if there is no record event.
    """
    sorted_events = list(events)
    if len(sorted_events) == 1:
        return sorted_events[0]["entry"] if sorted_events[0]["event"] == "record" else None
    sorted_events.sort(key=_get_sort_key)
    entry: JsonObject | None = None
    notes: list[str] = []
    history: list[JsonObject] = []
    for event in sorted_events:
        if event["event"] == "record":
            entry = dict(event["entry"])
            notes += entry["notes"]
            history += entry["history"]
        elif event["event"] == "note":
            notes.append(event["text"])
            history.append({"at": event["at"], "event": "note", "note": event["text"]})
        else:
            history.append({"at": event["at"], "event": event["outcome"], "note": event["note"]})
            if entry:
                _apply_verify_event(entry, event)
    if entry:
        entry["history"] = _deduplicate_history(history)
        note_indexes = {
            item["note"]: index
            for index, item in enumerate(entry["history"])
            if item["event"] == "note"
        }
        entry["notes"] = sorted(dict.fromkeys(notes), key=lambda note: note_indexes.get(note, -1))
        timestamps = [entry["updatedAt"], *(item["at"] for item in history)]
        entry["updatedAt"] = max(timestamps, key=_parse_timestamp)
    return entry


def _deduplicate_history(history: list[JsonObject]) -> list[JsonObject]:
    """Return the distinct items of `history` in chronological order."""
    items = {(item["at"], item["event"], item["note"] or ""): item for item in history}
    return [items[key] for key in sorted(items, key=lambda key: (_parse_timestamp(key[0]), key))]


def _apply_verify_event(entry: JsonObject, event: JsonObject) -> None:
    if event["outcome"] == RetestOutcome.NOW_WORKS:
        reason = event["note"] or "works now"
        entry.update(status="retired", retiredAt=event["at"], retireReason=reason)
        return
    entry.update(status="active", retiredAt=None, retireReason=None, systems=event["systems"])
    if event["anchors"]:
        entry.update(anchors=event["anchors"], absent=event["absent"], decay="anchored")


def _get_sort_key(event: JsonObject) -> tuple[int, int, str]:
    timestamp = _get_observation_time(event["entry"]) if event["event"] == "record" else event["at"]
    kind = event["outcome"] if event["event"] == "verify" else event["event"]
    return _parse_timestamp(timestamp), _EVENT_RANKS[kind], json.dumps(event, sort_keys=True)


def _get_observation_time(entry: JsonObject) -> str:
    """Return when `entry` was last observed. In a compacted entry, `updatedAt` may be a note's."""
    updated_at: str = entry["updatedAt"]
    if not any(item["event"] == "note" and item["at"] == updated_at for item in entry["history"]):
        return updated_at
    timestamps: list[str] = [entry["createdAt"]]
    timestamps += [item["at"] for item in entry["history"] if item["event"] != "note"]
    return max(timestamps, key=_parse_timestamp)


def _parse_timestamp(timestamp: str) -> int:
    """Return the milliseconds since the epoch, or 0 if `timestamp` is invalid."""
    try:
        parsed_time = datetime.fromisoformat(timestamp)
    except ValueError:
        return 0
    if parsed_time.year == MAXYEAR:  # no retest could have a later time
        return 0
    return round(parsed_time.replace(tzinfo=parsed_time.tzinfo or UTC).timestamp() * 1000)
