"""Separating what a file tool wrote from what the user saved while the call waited."""

from collections import Counter

from stet.storage.attribution import ChangeCause, JournalEntry, list_path_entries
from stet.storage.blobs import load_blob
from stet.storage.database import Transaction
from stet.storage.intervals import (
    CallInterval,
    add_entry_interval,
    clear_interval,
    list_overlapping_requests,
    narrow_interval,
    set_expected_hash,
)
from stet.storage.journal import FileVersion, append_entry, set_entry_new_hash
from stet.turns.tokens import TokenCounts, compute_token_change, is_reformatted, list_tokens


def select_tool_entries(transaction: Transaction, interval: CallInterval, *, is_edit: bool) -> None:
    """Narrow the finished `interval` to the journal entries that the turn's file tools made.

    A whole-file write replaces a save by the user. A call that `is_edit` keeps it, so that one
    entry may hold both changes.
    """
    entries = list_path_entries(transaction, interval.path or "", interval.since_entry_id)
    expected_hash = interval.expected_hash
    requests = _Requests(transaction)
    requests.add_request(entries[0].old_version.blob_hash, expected_hash)
    own_added_tokens = requests.added_tokens.copy()
    overlapping_requests = list_overlapping_requests(transaction, interval)
    for request in overlapping_requests:
        requests.add_request(*request)
    # The entry with the expected content, or else the last one that is not known to be another's.
    entry = max(
        entries,
        key=lambda item: (item.new_version.blob_hash == expected_hash, item.cause is None, item.id),
    )
    narrow_interval(transaction, interval.id, entry.id)
    for other_entry in entries:
        # A formatter, or a parallel edit, makes entries that have no call's expected content.
        is_candidate = other_entry is not entry and other_entry.cause is None
        if is_candidate and requests.is_explained(
            other_entry, is_parallel=bool(overlapping_requests)
        ):
            add_entry_interval(transaction, interval.turn_number, other_entry.id)
    is_predicted = expected_hash and entry.new_version.blob_hash not in (None, expected_hash)
    if is_predicted and requests.is_explained(entry, is_parallel=False):
        # An editor that writes for the agent may format the text, and then reports a save.
        set_expected_hash(transaction, interval.id, entry.new_version.blob_hash)
        return
    if not is_edit or not is_predicted or entry.cause is not None:
        return
    if requests.is_explained(entry, is_parallel=True) or _is_faulty_output(
        transaction, entry, expected_hash, own_added_tokens
    ):
        return
    if len(entries) == 1 and expected_hash and not requests.has_unpredicted_call:
        # No observation separates the user's save from the edit on top of it.
        set_entry_new_hash(transaction, entry.id, expected_hash)
        expected_version = FileVersion(expected_hash, entry.new_version.mode)
        append_entry(
            transaction, entry.path, expected_version, entry.new_version, cause=ChangeCause.USER
        )
    else:
        clear_interval(transaction, interval.id)
        add_entry_interval(transaction, interval.turn_number, entry.id, is_certain=False)


class _Requests:
    """The tokens that the overlapping calls on one file were to add and to remove."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._expected_contents: list[bytes] = []
        self.has_unpredicted_call = False
        self.added_tokens: TokenCounts = Counter()
        self._removed_tokens: TokenCounts = Counter()

    def add_request(self, old_hash: str | None, expected_hash: str | None) -> None:
        if expected_hash is None:
            self.has_unpredicted_call = True
            return
        self._expected_contents.append(_load_hash(self._transaction, expected_hash))
        added_tokens, removed_tokens = compute_token_change(
            _load_hash(self._transaction, old_hash), self._expected_contents[-1]
        )
        self.added_tokens += added_tokens
        self._removed_tokens += removed_tokens

    def is_explained(self, entry: JournalEntry, *, is_parallel: bool) -> bool:
        """Return whether `entry` has a requested content or, if `is_parallel`, a part of it."""
        new_content = _load_hash(self._transaction, entry.new_version.blob_hash)
        if any(
            is_reformatted(entry.path, content, new_content) for content in self._expected_contents
        ):
            return True
        if not is_parallel:
            return False
        old_content = _load_hash(self._transaction, entry.old_version.blob_hash)
        added_tokens, removed_tokens = compute_token_change(old_content, new_content)
        return added_tokens <= self.added_tokens and removed_tokens <= self._removed_tokens


def _is_faulty_output(
    transaction: Transaction,
    entry: JournalEntry,
    expected_hash: str | None,
    requested_tokens: TokenCounts,
) -> bool:
    """Return whether the tool cut the file short, or garbled the edit without inventing words.

    A save by the user instead leaves the edit intact, or adds words of its own.
    """
    old_tokens, expected_tokens, actual_tokens = (
        list_tokens(_load_hash(transaction, blob_hash))
        for blob_hash in (entry.old_version.blob_hash, expected_hash, entry.new_version.blob_hash)
    )
    if "".join(expected_tokens).startswith("".join(actual_tokens)):
        return True
    new_tokens = set(actual_tokens).difference(old_tokens, expected_tokens)
    if any(token[0].isalnum() or token[0] == "_" for token in new_tokens):
        return False
    missing_tokens = Counter(expected_tokens) - Counter(actual_tokens)
    return bool(missing_tokens & requested_tokens)


def _load_hash(transaction: Transaction, blob_hash: str | None) -> bytes:
    return load_blob(transaction, blob_hash) if blob_hash else b""
