"""Choosing the turns that a rewind reverts, across the worktrees of a repository."""

from dataclasses import dataclass, field
lazy from collections.abc import Collection, Iterator, Sequence

from stet.storage.intervals import has_open_interval
from stet.storage.rewinds import list_undo_candidates
from stet.storage.turn_queries import TurnRecord, get_last_call_times, list_turn_records
from stet.storage.turns import Reporter
from stet.turns.attribution import attribute_entries
from stet.turns.rewind.planner import list_pending_changes
from stet.turns.worktrees import list_linked_workspaces
from stet.workspace import Workspace


@dataclass(eq=False)
class LinkedTurn:
    """One turn, with its number in each workspace that it entered.

    `rewind_batch` identifies the rewind that reverted it, and is 0 if none did.
    """

    record: TurnRecord
    numbers: dict[Workspace, int] = field(default_factory=dict)
    last_active_at: float = 0
    rewind_batch: int = 0


def list_linked_turns(workspace: Workspace, conversation_id: bytes | None) -> list[LinkedTurn]:
    """Return the turns of one or all of the workspace's conversations, oldest first."""
    turns: list[LinkedTurn] = []
    turns_by_start: dict[tuple[bytes, float], LinkedTurn] = {}
    conversation_ids: set[bytes] = set()
    linked_workspaces = list_linked_workspaces(workspace)
    for store_workspace in (workspace, *linked_workspaces):
        with store_workspace.database.open_transaction() as transaction:
            records = list_turn_records(transaction, conversation_id)
            call_times = get_last_call_times(transaction)
            batches = {item.id: item.batch for item in list_undo_candidates(transaction, None)}
        for record in records:
            is_linkable = record.reporters != Reporter.PLAIN
            if store_workspace is workspace and is_linkable:
                conversation_ids.add(record.conversation_id)
            if store_workspace is workspace or (
                is_linkable and record.conversation_id in conversation_ids
            ):
                key = record.conversation_id, record.began_at
                turn = turns_by_start.get(key)
                if turn is None or store_workspace in turn.numbers:
                    turn = turns_by_start[key] = LinkedTurn(record)
                    turns.append(turn)
                turn.numbers[store_workspace] = record.number
                active_at = call_times.get(record.number, record.began_at)
                turn.last_active_at = max(turn.last_active_at, active_at)
                if record.rewind_id is not None:
                    turn.rewind_batch = batches.get(record.rewind_id, record.rewind_id)
    if linked_workspaces:
        return sorted(turns, key=lambda turn: turn.record.began_at)
    return turns


def group_turn_numbers(turns: Sequence[LinkedTurn]) -> dict[Workspace, list[int]]:
    numbers_by_workspace: dict[Workspace, list[int]] = {}
    for turn in turns:
        for workspace, number in turn.numbers.items():
            numbers_by_workspace.setdefault(workspace, []).append(number)
    return numbers_by_workspace


def list_running_workspaces(turns: Sequence[LinkedTurn]) -> Iterator[Workspace]:
    """Yield the workspaces in which one of `turns` may have changes that no snapshot has seen."""
    for workspace, numbers in group_turn_numbers(turns).items():
        with workspace.database.open_transaction() as transaction:
            is_running = any(has_open_interval(transaction, number) for number in numbers)
        if is_running:
            yield workspace


def list_changed_paths(turns: Sequence[LinkedTurn]) -> dict[LinkedTurn, list[tuple[str, str]]]:
    """Map each turn to the root and path of each change that no rewind has reverted."""
    changed_paths: dict[LinkedTurn, list[tuple[str, str]]] = {turn: [] for turn in turns}
    for workspace, numbers in group_turn_numbers(turns).items():
        with workspace.database.open_transaction() as transaction:
            entries_by_turn = attribute_entries(transaction, numbers)
            for turn in turns:
                if workspace in turn.numbers:
                    entries = entries_by_turn[turn.numbers[workspace]]
                    paths = list_pending_changes(transaction, entries)
                    changed_paths[turn] += ((workspace.root, path) for path in paths)
    return changed_paths


def list_current_conversation(turns: Sequence[LinkedTurn]) -> list[LinkedTurn]:
    """Return the turns that are not rewound of the conversation that was active last.

    An agent that runs `stet rewind` has just reported that call, so it selects its own.
    """
    active_turns = [turn for turn in turns if not turn.rewind_batch]
    if not active_turns:
        return []
    last_turn = max(reversed(active_turns), key=lambda turn: turn.last_active_at)
    conversation_id = last_turn.record.conversation_id
    return [turn for turn in active_turns if turn.record.conversation_id == conversation_id]


def list_retry_turns(
    turns: Sequence[LinkedTurn], current_turns: Collection[LinkedTurn], target: LinkedTurn | None
) -> list[LinkedTurn]:
    """Return the turns of the last rewind, if they come after `target`, the next one to revert.

    Those of another conversation must also come after all `current_turns`.
    """
    conversation_ids = {turn.record.conversation_id for turn in current_turns}
    later_turns, is_after_current = [], True
    for turn in reversed(turns):
        if turn is target:
            break
        is_after_current = is_after_current and turn not in current_turns
        if turn.rewind_batch and (
            is_after_current or turn.record.conversation_id in conversation_ids
        ):
            later_turns.append(turn)
    last_batch = max((turn.rewind_batch for turn in later_turns), default=0)
    return [turn for turn in reversed(later_turns) if turn.rewind_batch == last_batch]
