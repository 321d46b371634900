"""The dead-end operations of the CLI, the language server and the chat.

`directory` is the caller's absolute working directory, and selects the ledger. `symptom` is the
text of a log, and is ignored if `log` is given. Each result is the JSON that the front ends return.
A declined request is a result with `"ok": false`; invalid arguments raise UsageError.
"""

import os
lazy from collections.abc import Callable, Mapping, Sequence
lazy from contextlib import nullcontext
lazy from typing import IO

from stet.errors import UsageError
from stet.ledger.anchors import AnchorHasher, EntryStatus
from stet.ledger.events import Ledger, build_record_event, replay_events
from stet.ledger.file import (
    MAX_LEDGER_BYTES,
    create_ledger_files,
    find_entry,
    find_ledger_root,
    load_ledger,
    lock_ledger,
    rewrite_ledger,
    serialize_ledger,
)
from stet.ledger.models import (
    LEDGER_STATES,
    OBSERVED_ID_PREFIX,
    DeclinedError,
    EntryState,
    JsonObject,
    RetestOutcome,
)
from stet.paths import LEDGER_PATH
lazy from stet.ledger.failures import Failure
lazy from stet.ledger.fingerprint import LogFingerprint, fingerprint_stream, fingerprint_text
lazy from stet.ledger.matching import query_ledger
lazy from stet.ledger.observed import (
    delete_observed_entry,
    find_observed_entry,
    list_anchor_paths,
    list_observed_entries,
)
lazy from stet.ledger.recording import record_entry, record_retest
lazy from stet.ledger.remasking import list_leaking_ids, remask_entries

# The path of a file, or an open stream.
type InputSource = str | IO[bytes]


def check_attempt(
    directory: str,
    *,
    command: str | None = None,
    log: InputSource | None = None,
    symptom: str | None = None,
    title: str | None = None,
    shell: str = "bash",
) -> JsonObject:
    """Look up a command, a log or a title."""
    fingerprint = _read_fingerprint(log, symptom)
    result = query_ledger(directory, command, shell=shell, fingerprint=fingerprint, title=title)
    return result.to_json()


def record_dead_end(
    directory: str,
    *,
    title: str = "",
    observed_id: str | None = None,
    command: str | None = None,
    exit_code: int | None = None,
    log: InputSource | None = None,
    symptom: str | None = None,
    why: str | None = None,
    retry: str | None = None,
    anchors: Sequence[str] = (),
    unanchored: bool = False,
    evidence: Sequence[str] = (),
    tags: Sequence[str] = (),
    force: bool = False,
) -> JsonObject:
    """Record a failure. `anchors` are absolute, or relative to `directory`.

    With `observed_id`, promote that observed entry. It has defaults for `title` and `anchors`.
    """
    root, observed_status = find_ledger_root(directory), None
    if observed_id is None:
        fingerprint = _read_fingerprint(log, symptom)
        failure = Failure.from_line(root, directory, command, exit_code, fingerprint)
    elif any(value is not None for value in (command, exit_code, log, symptom)):
        raise UsageError("an observed entry has its own command, exit code and log")
    else:
        observed_status = find_observed_entry(root, observed_id)
        if stale_reasons := "; ".join(observed_status.stale_reasons):
            raise UsageError(f"{observed_status.entry['id']} no longer applies: {stale_reasons}")
        failure, title = observed_status.failure, title or observed_status.entry["title"]
        if not anchors and not unanchored:
            anchors = list_anchor_paths(root, observed_status)
    try:
        result = record_entry(
            directory,
            failure,
            title=title,
            why=why,
            retry=retry,
            anchor_paths=anchors,
            unanchored=unanchored,
            evidence=evidence,
            tags=tags,
            force=force,
        )
    except DeclinedError as error:
        return error.to_json()
    if observed_status:
        delete_observed_entry(root, observed_status)
    return result


def verify_dead_end(
    directory: str,
    entry_id: str,
    *,
    still_fails: bool,
    now_works: bool,
    log: InputSource | None = None,
    symptom: str | None = None,
    note: str | None = None,
) -> JsonObject:
    """Store the result of a retest."""
    if still_fails == now_works:
        raise UsageError("verify requires exactly one outcome: still-fails or now-works")
    outcome = RetestOutcome.STILL_FAILS if still_fails else RetestOutcome.NOW_WORKS
    try:
        return record_retest(directory, entry_id, outcome, note, _read_fingerprint(log, symptom))
    except DeclinedError as error:
        return error.to_json()


def list_dead_ends(
    directory: str,
    *,
    status: str | None = None,
    include_retired: bool = False,
    observed: bool = False,
) -> tuple[list[JsonObject], list[str]]:
    """Return the entries, newest first, and the ledger's errors.

    Each row is the stored entry with its current `status` and the `state` of each anchor. With
    `observed`, the rows are the observed entries whose anchors are unchanged.
    """
    if status is not None and status not in EntryState:
        raise UsageError(f"status must be one of {', '.join(EntryState)}, not {status!r}")
    if observed or status == EntryState.OBSERVED:
        statuses = list_observed_entries(find_ledger_root(directory))
        return [_build_row(item) for item in statuses if not item.stale_reasons], []
    if status is not None:
        states = {EntryState(status)}
    else:
        states = set(EntryState) if include_retired else {EntryState.ACTIVE, EntryState.SUSPECT}
    ledger = load_ledger(find_ledger_root(directory))
    rows = [
        _build_row(entry_status)
        for entry_status in _list_statuses(ledger)
        if entry_status.state in states
    ]
    return rows, ledger.errors


def show_dead_end(directory: str, entry_id: str) -> tuple[JsonObject, list[str]]:
    """Return the entry whose id starts with `entry_id`, and the ledger's errors."""
    if entry_id.startswith(OBSERVED_ID_PREFIX):
        return find_observed_entry(find_ledger_root(directory), entry_id).to_json(), []
    ledger = load_ledger(find_ledger_root(directory))
    status = EntryStatus(AnchorHasher(ledger.root), find_entry(ledger, entry_id))
    return status.to_json(), ledger.errors


def summarize_ledger(directory: str) -> JsonObject:
    """Count the entries by state, and list those that need attention."""
    ledger = load_ledger(find_ledger_root(directory))
    statuses = _list_statuses(ledger)
    states = [status.state for status in statuses]
    unretired_statuses = [status for status in statuses if status.state is not EntryState.RETIRED]
    update_times = [status.entry["updatedAt"] for status in statuses]
    return {
        "root": ledger.root,
        "ledger": os.path.join(ledger.root, LEDGER_PATH),
        "total": len(statuses),
        **{state.value: states.count(state) for state in LEDGER_STATES},
        "undecayable": sum(1 for status in unretired_statuses if not status.anchor_checks),
        "oldest": min(update_times, default=None),
        "newest": max(update_times, default=None),
        "attention": [
            {"id": status.entry["id"], "title": status.entry["title"], "why": reason}
            for status in unretired_statuses
            if (reason := _get_attention_reason(status))
        ],
        "errors": ledger.errors,
    }


def list_unmasked_entries(directory: str) -> list[str]:
    """Return the ids of the entries that `compact_ledger` would mask."""
    ledger = load_ledger(find_ledger_root(directory))
    return list_leaking_ids(ledger.root, ledger.events) if ledger.events else []


def initialize_ledger(directory: str) -> JsonObject:
    root = find_ledger_root(directory)
    is_created = create_ledger_files(root)
    return {"root": root, "path": os.path.join(root, LEDGER_PATH), "created": is_created}


def compact_ledger(
    directory: str,
    *,
    dry_run: bool = False,
    drop_retired: bool = False,
    drop_undecayable: bool = False,
) -> JsonObject:
    """Replace the events of each entry with one masked line. Invalid lines are kept unchanged."""
    root = find_ledger_root(directory)
    path = os.path.join(root, LEDGER_PATH)
    should_write = not dry_run and os.path.exists(path)
    with lock_ledger(root) if should_write else nullcontext():
        ledger = load_ledger(root)
        old_entry_count = len(ledger.entries)
        old_size = os.path.getsize(path) if os.path.exists(path) else 0
        masked_ids = list_leaking_ids(root, ledger.events)
        ledger.entries = {
            entry_id: entry
            for entry_id, entry in ledger.entries.items()
            if not (drop_retired and entry["status"] == EntryState.RETIRED)
            and not (drop_undecayable and not entry["anchors"])
        }
        leaking_entries = filter(None, map(ledger.entries.get, masked_ids))
        ledger.entries |= {entry["id"]: entry for entry in remask_entries(root, leaking_entries)}
        if should_write:
            rewrite_ledger(ledger)
        new_size = os.path.getsize(path) if should_write else len(serialize_ledger(ledger))
    return {
        "ok": True,
        "dryRun": dry_run,
        "entriesBefore": old_entry_count,
        "entriesAfter": len(ledger.entries),
        "dropped": old_entry_count - len(ledger.entries),
        "masked": len(masked_ids),
        "bytesBefore": old_size,
        "bytesAfter": new_size,
        "errors": ledger.errors,
    }


def merge_ledgers(directory: str, sources: Mapping[str, InputSource]) -> JsonObject:
    """Merge other ledgers into this one, masking their secrets.

    The keys of `sources` name the ledgers in error messages.
    """
    if not sources:
        raise UsageError("merge requires at least one ledger")
    root = find_ledger_root(directory)
    source_errors: list[str] = []
    incoming_entries: list[JsonObject] = []
    for name, source in sources.items():
        source_ledger = Ledger(root, _read_source(source, _read_ledger_content))
        source_errors += [f"{name}: {error}" for error in source_ledger.errors]
        incoming_entries += remask_entries(root, source_ledger.entries.values())
    counts = {"added": 0, "updated": 0, "unchanged": 0}
    with lock_ledger(root):
        ledger = load_ledger(root)
        for incoming_entry in incoming_entries:
            local_entry = ledger.entries.get(incoming_entry["id"])
            events = [build_record_event(entry) for entry in (local_entry, incoming_entry) if entry]
            merged_entry = replay_events(events) or incoming_entry
            if local_entry is None:
                counts["added"] += 1
            else:
                counts["unchanged" if merged_entry == local_entry else "updated"] += 1
            ledger.entries[incoming_entry["id"]] = merged_entry
        rewrite_ledger(ledger)
    return {**counts, "total": len(ledger.entries), "errors": ledger.errors + source_errors}


def _read_fingerprint(log: InputSource | None, symptom: str | None) -> LogFingerprint | None:
    if log is not None:
        return _read_source(log, fingerprint_stream)
    return None if symptom is None else fingerprint_text(symptom)


def _read_source[Result](source: InputSource, read_stream: Callable[[IO[bytes]], Result]) -> Result:
    if not isinstance(source, str):
        return read_stream(source)
    try:
        with open(source, "rb") as stream:
            return read_stream(stream)
    except OSError as error:
        raise UsageError(f"cannot read {source}: {error.strerror}") from error


def _read_ledger_content(stream: IO[bytes]) -> bytes:
    content = stream.read(MAX_LEDGER_BYTES + 1)
    if len(content) > MAX_LEDGER_BYTES:
        raise UsageError(f"a ledger to merge exceeds the limit of {MAX_LEDGER_BYTES >> 20} MB")
    return content


def _list_statuses(ledger: Ledger) -> list[EntryStatus]:
    """Return the status of every entry, newest first."""
    hasher = AnchorHasher(ledger.root)
    return [EntryStatus(hasher, entry) for entry in reversed(ledger.list_entries())]


def _build_row(status: EntryStatus) -> JsonObject:
    # The checks of absent paths follow those of the anchors.
    anchors = [
        anchor | {"state": check.state.value}
        for anchor, check in zip(status.entry["anchors"], status.anchor_checks, strict=False)
    ]
    return status.entry | {
        "status": status.state.value,
        "doubts": status.stale_reasons,
        "anchors": anchors,
    }


def _get_attention_reason(status: EntryStatus) -> str | None:
    if status.anchor_checks and all(check.current_hash is None for check in status.anchor_checks):
        return "every anchor is missing: record it again, or retire it"
    if status.stale_reasons:
        return f"{'; '.join(status.stale_reasons)}: retest it"
    return None if status.anchor_checks else "it has no anchor, so it never expires"
