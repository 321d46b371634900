"""Attributing the changes of a command that the user interrupted.

No event reports the interrupt, so the next snapshot may also hold the user's later changes. The
agent's transcript has the time of the interrupt, and file timestamps separate the two.
"""

import os
from contextlib import suppress

from stet.paths import list_parent_directories
from stet.storage.database import Transaction
from stet.storage.intervals import (
    add_interrupted_intervals,
    close_intervals,
    list_interruptible_calls,
)
lazy from stet.storage.attribution import list_entries
lazy from stet.transcripts import find_interrupt_time


def close_interrupted_calls(transaction: Transaction) -> None:
    """Call this right after a snapshot. A change that may follow the interrupt stays ambiguous."""
    for interval, (transcript_path, call_id) in list_interruptible_calls(transaction):
        with suppress(OSError):
            if interrupted_at := find_interrupt_time(transcript_path, call_id):
                entry_ids = [
                    entry.id
                    for entry in list_entries(transaction, interval.since_entry_id)
                    if entry.observed_at <= interrupted_at
                    or _read_last_change_time(transaction.root, entry.path) <= interrupted_at
                ]
                add_interrupted_intervals(
                    transaction, interval.turn_number, entry_ids, interrupted_at
                )
                close_intervals(transaction, [interval], is_finished=False)


def _read_last_change_time(root: str, path: str) -> float:
    """Return an upper bound of the time at which `path` was last written, moved or deleted.

    The parent directories count, because renaming one leaves the timestamps of its files as is.
    """
    times = []
    for candidate in (*list_parent_directories(path), path):
        with suppress(OSError):
            times.append(_read_change_time(f"{root}/{candidate}"))
    return max(times) if times else _read_change_time(root)


def _read_change_time(absolute_path: str) -> float:
    status = os.lstat(absolute_path)
    return max(status.st_mtime, status.st_ctime)
