"""Attributing journal entries to turns.

Each interval that covers an entry is evidence that its turn made the change. Only the strongest
evidence counts. If several turns have it, or it is weak, the attribution has an issue.
"""

from bisect import bisect_right
from collections import defaultdict
from enum import IntEnum, auto
from operator import attrgetter
lazy from collections.abc import Collection

from stet.storage.attribution import (
    AttributionInterval,
    ChangeCause,
    JournalEntry,
    get_entry_id_before_turn,
    list_entries,
    list_intervals,
)
from stet.storage.database import Transaction
from stet.turns.models import AttributionIssue

# An entry of a turn, and why it may not belong to that turn.
type AttributedEntry = tuple[JournalEntry, AttributionIssue | None]

# After this time, a turn that reports no calls and has not ended counts as abandoned.
_INTERVAL_EXPIRY_SECONDS = 3600


class Evidence(IntEnum):
    """In order of increasing strength."""

    NONE = auto()
    BETWEEN_CALLS = auto()
    UNFINISHED_CALL = auto()
    INTERRUPTED_COMMAND = auto()  # The change is known to precede the interrupt.
    ABANDONED_TURN = auto()
    WHOLE_TURN = auto()
    EXPECTED_CONTENT = auto()  # A file tool was to write this content, and reported no result.
    COMMAND = auto()
    FILE_TOOL = auto()
    USER_SAVE = auto()
    CONFIRMED_CONTENT = auto()  # Stronger than a save, since an agent may write through the editor.


_WEAK_EVIDENCE_ISSUES = frozendict(
    {
        Evidence.BETWEEN_CALLS: AttributionIssue.OUTSIDE_CALL,
        Evidence.UNFINISHED_CALL: AttributionIssue.UNFINISHED_CALL,
    }
)


def list_covered_entries(
    transaction: Transaction, since_entry_id: int
) -> list[tuple[JournalEntry, list[AttributionInterval]]]:
    """Return each entry after `since_entry_id` that no rewind caused, with its intervals."""
    entries = list_entries(transaction, since_entry_id)
    entries_by_path = defaultdict(list)
    for entry in entries:
        entries_by_path[entry.path].append(entry)
    intervals_by_entry_id = defaultdict(list)
    for interval in list_intervals(transaction, since_entry_id):
        candidates = entries if interval.path is None else entries_by_path[interval.path]
        start = bisect_right(candidates, interval.since_entry_id, key=attrgetter("id"))
        end = bisect_right(candidates, interval.until_entry_id, key=attrgetter("id"))
        for entry in candidates[start:end]:
            intervals_by_entry_id[entry.id].append(interval)
    return [(entry, intervals_by_entry_id[entry.id]) for entry in entries]


def attribute_entries(
    transaction: Transaction, turn_numbers: Collection[int]
) -> dict[int, list[AttributedEntry]]:
    """Map each of `turn_numbers` to the entries that it caused or may have caused, in order.

    They include the changes that git made at the turn's command.
    """
    entries_by_turn: dict[int, list[AttributedEntry]] = {number: [] for number in turn_numbers}
    if turn_numbers:
        since_entry_id = get_entry_id_before_turn(transaction, min(turn_numbers))
        for entry, intervals in list_covered_entries(transaction, since_entry_id):
            for turn_number, issue in attribute_entry(entry, intervals).items():
                if turn_number in entries_by_turn:
                    entries_by_turn[turn_number].append((entry, issue))
    return entries_by_turn


def list_own_entries(transaction: Transaction, turn_numbers: Collection[int]) -> list[JournalEntry]:
    """Return, in order, the entries that `turn_numbers` are known to have written."""
    entries = (
        entry
        for attributed_entries in attribute_entries(transaction, turn_numbers).values()
        for entry, issue in attributed_entries
        if issue is None and entry.cause != ChangeCause.GIT
    )
    return sorted(entries, key=attrgetter("id"))


def attribute_entry(
    entry: JournalEntry, intervals: list[AttributionInterval]
) -> dict[int, AttributionIssue | None]:
    """Map each turn that may have caused `entry` to the reason why that is ambiguous, if it is."""
    best_evidence = find_best_evidence(entry, intervals)
    if best_evidence is Evidence.NONE:
        return {}
    accepted_evidence = {best_evidence}
    if best_evidence is Evidence.COMMAND:
        accepted_evidence.add(Evidence.WHOLE_TURN)  # Such a turn's commands are not reported.
    turn_numbers = {
        interval.turn_number
        for interval in intervals
        if _classify_evidence(entry, interval) in accepted_evidence
    }
    is_contested = len(turn_numbers) > 1
    issue = AttributionIssue.CONCURRENT_CONVERSATION if is_contested else None
    return dict.fromkeys(turn_numbers, _WEAK_EVIDENCE_ISSUES.get(best_evidence, issue))


def find_best_evidence(entry: JournalEntry, intervals: list[AttributionInterval]) -> Evidence:
    own_evidence = Evidence.USER_SAVE if entry.cause == ChangeCause.USER else Evidence.NONE
    return max([own_evidence, *(_classify_evidence(entry, interval) for interval in intervals)])


def _classify_evidence(entry: JournalEntry, interval: AttributionInterval) -> Evidence:
    if interval.expected_hash and interval.expected_hash == entry.new_version.blob_hash:
        return Evidence.CONFIRMED_CONTENT if interval.is_finished else Evidence.EXPECTED_CONTENT
    if interval.is_whole_turn:
        is_expired = entry.observed_at - interval.opened_at >= _INTERVAL_EXPIRY_SECONDS
        is_abandoned = is_expired and not interval.is_finished
        return Evidence.ABANDONED_TURN if is_abandoned else Evidence.WHOLE_TURN
    if interval.is_finished:
        return Evidence.COMMAND if interval.path is None else Evidence.FILE_TOOL
    if interval.is_interrupted:
        return Evidence.INTERRUPTED_COMMAND
    if interval.expected_hash:
        return Evidence.NONE  # The call did not write its content.
    return Evidence.BETWEEN_CALLS if interval.is_between_calls else Evidence.UNFINISHED_CALL
