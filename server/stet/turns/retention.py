"""Keeping the store within `storeBudgetMb`."""

import time
from itertools import batched
lazy from collections.abc import Iterator

from stet.storage.blobs import delete_unreferenced_blobs
from stet.storage.database import Transaction
lazy from stet.storage.attribution import JournalEntry
lazy from stet.storage.retention import (
    delete_old_versions,
    delete_turns,
    evict_blobs,
    get_evictable_sizes,
    list_inactive_turns,
    list_version_times,
)
lazy from stet.storage.turn_queries import get_turn_start_before
lazy from stet.turns.attribution import attribute_entry, list_covered_entries
lazy from stet.turns.file_versions import is_log_or_database

_ABANDONED_TURN_SECONDS = 24 * 3600
_LARGE_VERSION_BYTES = 1 << 20
_BATCH_COUNT = 16
_LOG_OWNER = 0  # No turn has this number.


def enforce_store_budget(transaction: Transaction, budget_mb: int) -> None:
    """Delete the least valuable history until the store fits in `budget_mb`.

    The present files, the data to rewind the running turns and the last one that ended, and the
    data to undo the last rewind are kept.
    """
    budget_bytes = budget_mb << 20
    if transaction.get_used_bytes() > budget_bytes:
        for _ in _delete_history_in_batches(transaction):
            delete_unreferenced_blobs(transaction)
            if transaction.get_used_bytes() <= budget_bytes:
                return


def _delete_history_in_batches(transaction: Transaction) -> Iterator[None]:
    """Large intermediate versions go first, then old turns and versions, then small ones."""
    yield
    yield from _evict_intermediate_versions(transaction, _LARGE_VERSION_BYTES)
    now = time.time()
    turns = list_inactive_turns(transaction, now - _ABANDONED_TURN_SECONDS)
    kept_since = turns.pop()[1] if turns else get_turn_start_before(transaction, now) or now
    times = [*(began_at for _, began_at in turns), *list_version_times(transaction, kept_since)]
    for batch in _split_batches(sorted(times)):
        if turn_numbers := [number for number, began_at in turns if began_at <= batch[-1]]:
            delete_turns(transaction, turn_numbers)
            turns = [turn for turn in turns if turn[1] > batch[-1]]
        delete_old_versions(transaction, batch[-1])
        yield
    delete_turns(transaction, [])
    delete_old_versions(transaction, kept_since)
    yield
    yield from _evict_intermediate_versions(transaction, 0)


def _evict_intermediate_versions(transaction: Transaction, min_bytes: int) -> Iterator[None]:
    blob_hashes = _list_intermediate_hashes(transaction)
    sizes = get_evictable_sizes(transaction, blob_hashes)
    for batch in _split_batches([key for key in blob_hashes if sizes.get(key, -1) >= min_bytes]):
        evict_blobs(transaction, list(batch))
        yield


def _list_intermediate_hashes(transaction: Transaction) -> list[str]:
    """Return, oldest first, the contents that one turn or a log's writer wrote and replaced."""
    intermediate_hashes: list[str | None] = []
    needed_hashes: set[str | None] = set()
    last_changes: dict[str, tuple[JournalEntry, int | None]] = {}
    for entry, intervals in list_covered_entries(transaction, 0):
        owner = None
        if entry.cause is None and not entry.is_reverted and not entry.new_version.is_absent:
            issues = attribute_entry(entry, intervals)
            owner = next((number for number, issue in issues.items() if issue is None), None)
            if entry.is_ignored and is_log_or_database(entry.path):
                owner = _LOG_OWNER
        previous_entry, previous_owner = last_changes.get(entry.path, (None, None))
        previous_hash = previous_entry.new_version.blob_hash if previous_entry else None
        if owner is not None and (owner, entry.old_version.blob_hash) == (
            previous_owner,
            previous_hash,
        ):
            intermediate_hashes.append(previous_hash)
        else:
            needed_hashes |= {previous_hash, entry.old_version.blob_hash}
        last_changes[entry.path] = (entry, owner)
    needed_hashes.update(entry.new_version.blob_hash for entry, _ in last_changes.values())
    return [key for key in dict.fromkeys(intermediate_hashes) if key and key not in needed_hashes]


def _split_batches[T](items: list[T]) -> Iterator[tuple[T, ...]]:
    return batched(items, len(items) // _BATCH_COUNT + 1, strict=False)
