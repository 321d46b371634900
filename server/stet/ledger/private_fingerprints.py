"""The hashes that stay in the private store, because they cover text that the ledger masks.

The store is optional here. An agent's sandbox may deny access to it, and the ledger must still
work: an entry without its private hashes is suspect, and blocks nothing.
"""

import os
from contextlib import suppress
from functools import cached_property

from stet.storage.database import StoreError
from stet.storage.ledger import add_private_hash, list_private_hashes
from stet.workspace import find_workspace


class PrivateFingerprints:
    """The private hashes of the ledger at `root`. They are loaded once, on first use."""

    def __init__(self, root: str) -> None:
        self._root = root

    def list_command_keys(self, entry_id: str) -> list[str]:
        return self._hashes.get(f"command {entry_id}", [])

    def add_command_key(self, entry_id: str, key: str) -> None:
        self._add_hash(f"command {entry_id}", key)

    def list_log_digests(self, entry_id: str) -> list[str]:
        return self._hashes.get(f"log {entry_id}", [])

    def add_log_digest(self, entry_id: str, digest: str) -> None:
        self._add_hash(f"log {entry_id}", digest)

    def get_anchor_hash(self, stand_in: str) -> str:
        """Return the hash that `stand_in` replaces, or `stand_in` if another machine wrote it."""
        return self._hashes.get(stand_in, [stand_in])[0]

    def conceal_anchor_hash(self, anchor_hash: str, prefix: str) -> str:
        """Store `anchor_hash`, and return a random stand-in that starts with `prefix`."""
        stand_in = prefix + os.urandom(16).hex()
        self._add_hash(stand_in, anchor_hash)
        return stand_in

    @cached_property
    def _hashes(self) -> dict[str, list[str]]:
        hashes: dict[str, list[str]] = {}
        with suppress(StoreError), find_workspace(self._root) as workspace:
            if workspace.database.is_created:
                with workspace.database.open_transaction() as transaction:
                    for name, value in list_private_hashes(transaction):
                        hashes.setdefault(name, []).append(value)
        return hashes

    def _add_hash(self, name: str, value: str) -> None:
        with (
            suppress(StoreError),
            find_workspace(self._root) as workspace,
            workspace.database.open_transaction(write=True) as transaction,
        ):
            add_private_hash(transaction, name, value)
        vars(self).pop("_hashes", None)
