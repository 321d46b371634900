"""Reducing the journal entries of some turns to the changes that count for each file."""

from collections import defaultdict
lazy from collections.abc import Iterable

from stet.storage.attribution import ChangeCause, JournalEntry
from stet.storage.database import StoreError, Transaction
from stet.storage.journal import FileVersion
from stet.text import is_binary
from stet.turns.attribution import AttributedEntry
from stet.turns.file_versions import is_log_or_database, load_content
from stet.turns.models import AttributionIssue
lazy from stet.turns.tokens import compute_token_change

_TRANSIENT_SUFFIXES = (".swp", ".swo", ".pid")
_DATABASE_JOURNAL_SUFFIXES = ("-wal", "-shm", "-journal", ".wal")
_PERMISSION_FILE_NAME = "settings.local.json"  # An agent adds to it when the user allows a call.


def group_file_changes(
    transaction: Transaction, attributed_entries: Iterable[AttributedEntry]
) -> dict[str, list[AttributedEntry]]:
    """Map each path, in sorted order, to its entries in order. Unchanged paths are left out."""
    entries_by_path: dict[str, dict[int, AttributedEntry]] = defaultdict(dict)
    for entry, issue in attributed_entries:
        entries_by_path[entry.path][entry.id] = (entry, issue)
    changes = {}
    for path, entries_by_id in sorted(entries_by_path.items()):
        entries = _resolve_git_entries([entries_by_id[key] for key in sorted(entries_by_id)])
        if any(entry.is_ignored for entry, _ in entries):
            entries = _select_ignored_entries(transaction, entries)
        if coalesce_entries(entry for entry, _ in entries):
            changes[path] = entries
    return {path: entries for path, entries in changes.items() if not _is_transient(path, changes)}


def _is_transient(path: str, changes: dict[str, list[AttributedEntry]]) -> bool:
    """Return whether `path` is an ignored file that a program creates and deletes as it runs.

    A journal is restored only with its database, which an outdated journal would corrupt.
    """
    if not changes[path][0][0].is_ignored:
        return False
    return path.endswith(_TRANSIENT_SUFFIXES) or any(
        path.endswith(suffix) and path.removesuffix(suffix) not in changes
        for suffix in _DATABASE_JOURNAL_SUFFIXES
    )


def coalesce_entries(entries: Iterable[JournalEntry]) -> list[tuple[FileVersion, FileVersion]]:
    """Return the (old, new) versions of each run of entries with no other change in between."""
    runs: list[tuple[FileVersion, FileVersion]] = []
    for entry in entries:
        continues_run = runs and runs[-1][1] == entry.old_version
        old_version = runs.pop()[0] if continues_run else entry.old_version
        if old_version != entry.new_version or old_version.is_unprotected:
            runs.append((old_version, entry.new_version))
    return runs


def _resolve_git_entries(entries: list[AttributedEntry]) -> list[AttributedEntry]:
    """Give git's entries their issue, unless git later returned to the same commit's content."""
    results: list[AttributedEntry] = []
    departures: list[int] = []  # The indexes in `results` of git's entries without a return.
    for entry, issue in entries:
        results.append((entry, issue))
        if entry.cause != ChangeCause.GIT:
            continue
        for position, index in enumerate(departures):
            departure = results[index][0]
            if departure.old_version == entry.new_version:
                del results[index:], departures[position:]
                break
            if entry.git_objects and departure.git_objects[:1] == entry.git_objects[1:]:
                del departures[position:]  # The round trip discarded uncommitted text.
                break
        else:
            departures.append(len(results) - 1)
    for index in departures:
        results[index] = (results[index][0], AttributionIssue.GIT_OPERATION)
    return results


def _select_ignored_entries(
    transaction: Transaction, entries: list[AttributedEntry]
) -> list[AttributedEntry]:
    """An ignored file counts if it was deleted, or if it is a text that was overwritten."""
    first_entry = entries[0][0]
    if first_entry.old_version.is_absent:
        # A file tool's entry is not marked as ignored, and the rewind says that it keeps the file.
        return [] if first_entry.is_ignored else entries
    if not first_entry.is_ignored or not _is_program_data(transaction, first_entry, entries[-1][0]):
        return entries
    is_deletion = [entry.new_version.is_absent for entry, _ in entries]
    return entries[is_deletion.index(True) :] if any(is_deletion) else []


def _is_program_data(transaction: Transaction, first: JournalEntry, last: JournalEntry) -> bool:
    """Return whether the change from `first` to `last` looks like a running program's own."""
    if is_log_or_database(first.path):
        return True
    try:
        old_content = load_content(transaction, first.old_version) or b""
        if not first.path.endswith(_PERMISSION_FILE_NAME):
            return is_binary(old_content)
        new_content = load_content(transaction, last.new_version) or b""
    except StoreError:
        return False
    _, removed_tokens = compute_token_change(old_content, new_content)
    return not removed_tokens
