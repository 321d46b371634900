"""Masks entries that an earlier stet or dsh-deadend wrote. Their ids stay the same."""

import os
lazy from collections.abc import Iterable

from stet.ledger.anchors import AnchorHasher
from stet.ledger.failures import Failure
from stet.ledger.masking.masker import Masker, list_strings
from stet.ledger.masking.service import extend_for_storage, load_masker
from stet.ledger.models import MASK, JsonObject
from stet.ledger.stored_anchors import conceal_anchor, is_revealing_anchor


def list_leaking_ids(root: str, events: Iterable[JsonObject]) -> list[str]:
    """Return the id of each entry with an event that the current masking would change."""
    masker = load_masker(root)
    return list(
        dict.fromkeys(
            event["id"] for event in events if _needs_masking(masker, event.get("entry", event))
        )
    )


def remask_entries(root: str, entries: Iterable[JsonObject]) -> list[JsonObject]:
    """Return `entries` masked. The hashes of what is masked move to the private store."""
    masker, hasher = load_masker(root), AnchorHasher(root)
    return [_remask_entry(hasher, masker, entry) for entry in entries]


def _needs_masking(masker: Masker, fields: JsonObject) -> bool:
    anchors = fields["anchors"] if fields.get("event") != "note" else []
    return _mask_fields(masker, fields) != fields or any(map(is_revealing_anchor, anchors))


def _mask_fields(masker: Masker, fields: JsonObject) -> JsonObject:
    return extend_for_storage(masker, list_strings(fields)).mask_fields(fields)


def _remask_entry(hasher: AnchorHasher, masker: Masker, entry: JsonObject) -> JsonObject:
    masked_entry = _mask_fields(masker, entry)
    masked_entry["anchors"] = [conceal_anchor(hasher, anchor) for anchor in masked_entry["anchors"]]
    if any(masked_entry[key] != entry[key] for key in ("command", "excerpt")):
        masked_entry["fingerprint"] = None  # the log may have repeated the secret
    failure = Failure(entry, None, entry["fingerprint"])
    if masked_entry["normalized"] != entry["normalized"] and MASK not in entry["normalized"]:
        directory = os.path.join(hasher.root, entry["cwd"] or ".")
        # In a line with several commands, `normalized` keeps every `cd`. It omits line breaks.
        line = entry["command"] if "\n" in (entry["command"] or "") else entry["normalized"]
        original = Failure.from_line(hasher.root, directory, line, entry["exitCode"], None)
        failure.command_key = original.command_key
    failure.save_private_hashes(hasher.private_fingerprints, masked_entry)
    return masked_entry
