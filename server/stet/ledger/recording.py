"""Appends a new dead end, or the result of a retest, to the ledger."""

import os
from itertools import count
lazy from collections.abc import Sequence

from stet.errors import UsageError
from stet.ledger.anchors import (
    AnchorHasher,
    AnchorState,
    EntryStatus,
    get_current_system,
    hash_text,
)
from stet.ledger.events import build_record_event, create_timestamp, replay_events
from stet.ledger.file import append_event, find_entry, find_ledger_root, load_ledger, lock_ledger
from stet.ledger.models import MASK, DeclinedError, EntryState, JsonObject, RetestOutcome
lazy from stet.ledger.anchor_suggestions import suggest_anchors
lazy from stet.ledger.failures import Failure
lazy from stet.ledger.fingerprint import LogFingerprint
lazy from stet.ledger.log_matcher import LogMatcher
lazy from stet.ledger.masking.masker import list_strings
lazy from stet.ledger.masking.service import extend_for_storage, load_masker
lazy from stet.ledger.stored_anchors import build_anchors, build_stored_anchor

_MAX_FIELD_LENGTH = 100_000


def record_entry(
    directory: str,
    failure: Failure,
    *,
    title: str,
    why: str | None,
    retry: str | None,
    anchor_paths: Sequence[str],
    unanchored: bool,
    evidence: Sequence[str],
    tags: Sequence[str],
    force: bool,
) -> JsonObject:
    """Add an entry for `failure`. `anchor_paths` are absolute, or relative to `directory`.

    Raises DeclinedError if the anchors are unusable, or if the entry exists and `force` is false.
    """
    if not title.strip():
        raise UsageError("title must not be empty")
    directory, root = os.path.realpath(directory), find_ledger_root(directory)
    if unanchored and anchor_paths:
        raise DeclinedError("conflicting-anchors", "an unanchored entry cannot have anchors")
    texts = {
        "title": title.strip(),
        "why": why,
        "retry": retry,
        "evidence": list(evidence),
        "tags": list(tags),
    }
    for key, value in (texts | failure.fields).items():
        _validate_length(key, value)
    if not unanchored and not anchor_paths:
        command_directory = os.path.join(root, failure.fields["cwd"])
        command = failure.fields["command"] or ""
        paths = suggest_anchors(root, command_directory, command, failure.fingerprint)
        suggestions = [os.path.relpath(os.path.join(root, path), directory) for path in paths]
        message = "name the files that the failure depends on, so that it can expire"
        raise DeclinedError("no-anchors", message, suggestions=suggestions)
    hasher = AnchorHasher(root)
    anchors = build_anchors(hasher, directory, anchor_paths)
    masker = extend_for_storage(load_masker(directory), list_strings(texts) + failure.list_texts())
    entry = {
        **masker.mask_fields(texts),
        **failure.build_masked_fields(masker),
        "anchors": anchors,
        "decay": "anchored" if anchors else "none",
        "systems": [get_current_system()],
        "status": EntryState.ACTIVE.value,
        "retiredAt": None,
        "retireReason": None,
    }
    return _append_entry(hasher, entry, failure, force)


def record_retest(
    directory: str,
    entry_id: str,
    outcome: RetestOutcome,
    note: str | None = None,
    fingerprint: LogFingerprint | None = None,
) -> JsonObject:
    """Store a retest. `NOW_WORKS` retires the entry, and `STILL_FAILS` rehashes its anchors."""
    root = find_ledger_root(directory)
    find_entry(load_ledger(root), entry_id)  # locking creates the ledger; an unknown id must not
    _validate_length("note", note)
    hasher = AnchorHasher(root)
    with lock_ledger(root):
        entry = find_entry(load_ledger(root), entry_id)
        event = {
            "v": 1,
            "event": "verify",
            "at": create_timestamp(entry["updatedAt"]),
            "id": entry["id"],
            "outcome": outcome.value,
            "anchors": [],
        }
        if outcome is RetestOutcome.STILL_FAILS:
            event |= _rehash_anchors(hasher, entry)
        is_new_failure = (
            outcome is RetestOutcome.STILL_FAILS
            and fingerprint is not None
            and not LogMatcher(hasher, directory, fingerprint).matches_entry(entry)
        )
        event["note"] = _build_note(directory, note, fingerprint, is_new_failure)
        append_event(root, event)
    entry = replay_events([build_record_event(entry), event]) or entry
    return {"ok": True, "id": entry["id"], "outcome": outcome.value, "entry": entry}


def retire_entry(directory: str, entry_id: str, note: str | None = None) -> JsonObject:
    return record_retest(directory, entry_id, RetestOutcome.NOW_WORKS, note)


def repin_entry(directory: str, entry_id: str, note: str | None = None) -> JsonObject:
    """Make the entry active with its current hashes. Raises DeclinedError if no anchor exists."""
    return record_retest(directory, entry_id, RetestOutcome.STILL_FAILS, note)


def _validate_length(key: str, value: object) -> None:
    if any(len(text) > _MAX_FIELD_LENGTH for text in list_strings(value)):
        raise UsageError(f"{key} exceeds the limit of {_MAX_FIELD_LENGTH:,} characters")


def _build_note(
    directory: str, note: str | None, fingerprint: LogFingerprint | None, include_excerpt: bool
) -> str | None:
    """Return the masked note of a retest."""
    log_lines = fingerprint.significant_lines if fingerprint else []
    if not note and not log_lines:
        return note
    masker = extend_for_storage(load_masker(directory), [note or "", *log_lines])
    if include_excerpt and fingerprint and log_lines:
        log_note = f"the log showed: {fingerprint.build_excerpt(masker)}"
        note = f"{note} ({log_note})" if note else log_note
    return note and masker.mask_text(note)


def _compute_entry_id(entry: JsonObject, variant: int) -> str:
    """`variant` numbers the commands that differ only in masked values. The first is 0."""
    paths = ",".join(sorted(anchor["path"] for anchor in entry["anchors"]))
    parts = [entry["title"].lower(), entry["normalized"] or "", entry["fingerprint"] or "", paths]
    if entry["cwd"] != ".":
        parts.append(entry["cwd"])
    if variant:
        parts.append(f"#{variant}")
    return "dd_" + hash_text("|".join(parts))[:12]


def _select_entry_id(hasher: AnchorHasher, entry: JsonObject, failure: Failure) -> str:
    """Return the first id that does not belong to another command with the same masked text."""
    entry_ids = (_compute_entry_id(entry, variant) for variant in count())
    if MASK not in (entry["normalized"] or ""):
        return next(entry_ids)
    list_keys = hasher.private_fingerprints.list_command_keys
    return next(
        entry_id
        for entry_id in entry_ids
        if not list_keys(entry_id) or failure.command_key in list_keys(entry_id)
    )


def _append_entry(
    hasher: AnchorHasher, entry: JsonObject, failure: Failure, force: bool
) -> JsonObject:
    root = hasher.root
    with lock_ledger(root):
        entry = {"id": _select_entry_id(hasher, entry, failure)} | entry
        # Also for a duplicate, so that recording confirms a masked entry from another machine.
        failure.save_private_hashes(hasher.private_fingerprints, entry)
        existing_entry = load_ledger(root).entries.get(entry["id"])
        if existing_entry and existing_entry["status"] != EntryState.RETIRED and not force:
            message = f"this is already recorded as {existing_entry['id']}"
            raise DeclinedError("duplicate", message, existing=existing_entry)
        timestamp = create_timestamp(existing_entry["updatedAt"] if existing_entry else "")
        entry |= {"createdAt": timestamp, "updatedAt": timestamp, "notes": [], "history": []}
        if existing_entry:
            history_item = {"at": timestamp, "event": "re-record", "note": None}
            entry["notes"] = existing_entry["notes"]
            entry["history"] = [*existing_entry["history"], history_item]
        append_event(root, build_record_event(entry))
    return {"ok": True, "id": entry["id"], "recurrence": bool(existing_entry), "entry": entry}


def _rehash_anchors(hasher: AnchorHasher, entry: JsonObject) -> JsonObject:
    """Return the anchor fields of a `still-fails` event.

    A missing anchor is stored as absent, so that recreating it is a change too.
    """
    status = EntryStatus(hasher, entry)
    anchors = [
        anchor for path in status.anchor_paths if (anchor := build_stored_anchor(hasher, path))
    ]
    if status.anchor_checks and not anchors:
        message = f"every anchor of {entry['id']} is missing; record it again with other anchors"
        raise DeclinedError("missing-anchors", message, missing=status.anchor_paths)
    is_unchanged = all(check.state is AnchorState.UNCHANGED for check in status.anchor_checks)
    return {
        "anchors": anchors,
        "absent": [check.path for check in status.anchor_checks if check.current_hash is None],
        "systems": sorted({get_current_system(), *(entry["systems"] if is_unchanged else [])}),
    }
