"""Attributing to a turn the pass of a formatter that a hook runs after the turn's edit."""

import os
from contextlib import suppress

from stet.storage.blobs import load_blob
from stet.storage.database import StoreError, Transaction
from stet.storage.intervals import add_entry_interval, list_follow_up_changes
from stet.text import LARGE_FILE_BYTES, is_binary
lazy from stet.turns.tokens import is_reformatted

_MAX_DELAY_SECONDS = 120


def attribute_formatter_changes(transaction: Transaction, since_entry_id: int) -> None:
    """Find the entries after `since_entry_id` that only reformat a running turn's last change."""
    changes = list_follow_up_changes(transaction, since_entry_id)
    for entry_id, turn_number, path, old_hash, new_hash, edited_at in changes:
        with suppress(OSError, StoreError):
            status = os.lstat(f"{transaction.root}/{path}")
            if (
                status.st_mtime - edited_at > _MAX_DELAY_SECONDS
                or status.st_size > LARGE_FILE_BYTES
            ):
                continue
            old_content = load_blob(transaction, old_hash)
            if not is_binary(old_content) and is_reformatted(
                path, old_content, load_blob(transaction, new_hash)
            ):
                add_entry_interval(transaction, turn_number, entry_id)
