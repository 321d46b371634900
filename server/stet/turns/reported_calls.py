"""Attributing by tool call when a proxy is only notified of the calls.

The agent does not wait for the proxy, so a call's changes may precede its first notification, and
an earlier snapshot may have recorded them. An edit gets the unattributed changes to the files
that it names. Any other call gets those whose change time is after its earliest possible start.
"""

import os
from contextlib import suppress
lazy from collections.abc import Collection

from stet.paths import get_relative_path, list_ancestors
from stet.storage.attribution import JournalEntry, get_entry_id_before_turn
from stet.storage.database import Transaction
from stet.storage.intervals import add_entry_interval, add_reported_interval
from stet.storage.turns import get_latest_turn, limit_turn_to_calls, resolve_conversation_id
from stet.turns.attribution import Evidence, find_best_evidence, list_covered_entries
from stet.workspace import Workspace


def enable_call_attribution(workspace: Workspace, session_id: str) -> None:
    """Make the running turn own only what its calls change, because the agent reports calls."""
    if workspace.database.is_created:
        with workspace.database.open_transaction(write=True) as transaction:
            turn = get_latest_turn(transaction, resolve_conversation_id(transaction, session_id))
            if turn:
                limit_turn_to_calls(transaction, turn.number)


def attribute_reported_call(
    transaction: Transaction,
    turn_number: int,
    file_paths: Collection[str] | None,
    started_at: float,
) -> list[JournalEntry]:
    """Attribute a finished call's entries to the turn, and return them. Take a snapshot first.

    `file_paths` are the absolute paths that a file tool named, or None for any other call.
    """
    entries = _list_unattributed_entries(transaction, turn_number)
    if file_paths is None:
        call_entries = [e for e in entries if _read_change_time(transaction.root, e) >= started_at]
        if len(call_entries) == len(entries):
            add_reported_interval(transaction, turn_number, entries[0].id if entries else None)
            return entries
    else:
        paths = {get_relative_path(transaction.root, os.path.realpath(path)) for path in file_paths}
        # A patch that moves a file may name only the destination.
        may_be_move = any(entry.path in paths and entry.old_version.is_absent for entry in entries)
        call_entries = [
            entry
            for entry in entries
            if entry.path in paths or (may_be_move and entry.new_version.is_absent)
        ]
    for entry in call_entries:
        add_entry_interval(transaction, turn_number, entry.id)
    return call_entries


def _read_change_time(root: str, entry: JournalEntry) -> float:
    """A deletion has the time of the nearest directory that still exists."""
    for path in list_ancestors(os.path.join(root, entry.path)):
        with suppress(OSError):
            status = os.lstat(path)
            return max(status.st_mtime, status.st_ctime)
    return 0


def _list_unattributed_entries(transaction: Transaction, turn_number: int) -> list[JournalEntry]:
    """Return the entries since the turn began that follow their file's last attributed one."""
    entries_by_path: dict[str, list[JournalEntry]] = {}
    since_entry_id = get_entry_id_before_turn(transaction, turn_number)
    for entry, intervals in list_covered_entries(transaction, since_entry_id):
        if find_best_evidence(entry, intervals) >= Evidence.FILE_TOOL or any(
            interval.turn_number == turn_number and interval.is_finished for interval in intervals
        ):
            entries_by_path.pop(entry.path, None)
        else:
            entries_by_path.setdefault(entry.path, []).append(entry)
    return sorted([*entries for entries in entries_by_path.values()], key=lambda entry: entry.id)
