"""Records the events of a turn, and shows its summary when it ends."""

lazy from collections.abc import Iterable, Iterator
lazy from contextlib import suppress

from stet.policy.models import Decision
from stet.storage.turn_events import TurnEventKind, add_turn_events, delete_turn_events
from stet.storage.turns import get_latest_turn, insert_turn, resolve_conversation_id
lazy from stet.discards.models import Discard
lazy from stet.policy.context import RequestContext
lazy from stet.policy.turn_report import TurnReport, build_turn_report
lazy from stet.storage.database import StoreError
lazy from stet.storage.turn_queries import TurnRecord, get_running_turn_number, get_turn_record
lazy from stet.turns.worktrees import continue_linked_turn, list_linked_workspaces
lazy from stet.workspace import Workspace


def record_discards(context: RequestContext, discards: Iterable[Discard]) -> None:
    _record_events(context, TurnEventKind.DISCARD, map(_serialize_discard, discards))


def store_discards(workspace: Workspace, turn_number: int, discards: Iterable[Discard]) -> None:
    """Record `discards` for a turn that has ended."""
    with workspace.database.open_transaction(write=True) as transaction:
        values = map(_serialize_discard, discards)
        add_turn_events(transaction, turn_number, TurnEventKind.DISCARD, values)


def record_confirmed_retry(context: RequestContext, summary: str) -> None:
    _record_events(context, TurnEventKind.CONFIRMED_RETRY, [summary])


def report_turn(context: RequestContext) -> Iterator[Decision]:
    """Summarize the turn, and its parts in other worktrees."""
    session_id = context.conversation.session_id
    if not (turn := _get_last_turn(context.workspace, session_id)):
        return
    yield from report_once(context, _build_final_report(context.workspace, turn).format_text())
    for workspace in list_linked_workspaces(context.workspace):
        with workspace:
            linked_turn = _get_last_turn(workspace, session_id)
            if linked_turn and (linked_turn.ended_at or 0) >= turn.began_at:
                report = _build_final_report(workspace, linked_turn)
                yield from report_once(context, report.format_text(names_root=True))


def _build_final_report(workspace: Workspace, turn: TurnRecord) -> TurnReport:
    """Record the resolved discards, so that `turn` is not blamed for a later loss of them."""
    report = build_turn_report(workspace, turn.number)
    if report.resolved_keys:
        with suppress(StoreError), workspace.database.open_transaction(write=True) as transaction:
            add_turn_events(
                transaction, turn.number, TurnEventKind.RESOLVED_DISCARD, report.resolved_keys
            )
    return report


def _serialize_discard(discard: Discard) -> dict[str, object]:
    return vars(discard) | {"git_files": {}}


def _get_last_turn(workspace: Workspace, session_id: str) -> TurnRecord | None:
    if not workspace.database.is_created:
        return None
    with workspace.database.open_transaction() as transaction:
        return get_turn_record(transaction, None, resolve_conversation_id(transaction, session_id))


def report_once(context: RequestContext, text: str) -> Iterator[Decision]:
    """Each interceptor shows a summary, since an agent behind a proxy may not show its own."""
    if text and context.is_first_occurrence(context.conversation.interceptor, text):
        yield Decision(note=text)


def _record_events(context: RequestContext, kind: TurnEventKind, values: Iterable[object]) -> None:
    with context.workspace.database.open_transaction(write=True) as transaction:
        session_id = context.conversation.session_id
        # A call may be the first of its turn in this worktree, or precede any prompt.
        if get_running_turn_number(transaction, session_id) is None:
            continue_linked_turn(transaction, session_id)
        conversation_id = resolve_conversation_id(transaction, session_id)
        turn = get_latest_turn(transaction, conversation_id)
        if turn and turn.accepts_calls:
            turn_number = turn.number
        else:
            turn_number = insert_turn(transaction, conversation_id, "", context.reporter)
        # A turn that continues after a stop may discard the same work again.
        delete_turn_events(transaction, turn_number, TurnEventKind.RESOLVED_DISCARD)
        add_turn_events(transaction, turn_number, kind, values)
