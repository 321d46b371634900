"""Beginning and ending a turn."""

import time

from stet.errors import UsageError
from stet.storage.database import Transaction, get_stores_directory
from stet.storage.intervals import open_interval
from stet.storage.snapshots import get_unprotected_modes
from stet.storage.stores import delete_expired_stores
from stet.storage.turn_queries import (
    add_conversation_alias,
    add_unprotected_files,
    close_turn,
    list_open_turn_numbers,
    list_turns_without_calls,
    set_prompt_if_empty,
)
from stet.storage.turns import (
    Reporter,
    add_reporter,
    insert_turn,
    limit_turn_to_calls,
    resolve_conversation_id,
)
from stet.turns.file_versions import UNPROTECTED_MESSAGES
from stet.turns.retention import enforce_store_budget
from stet.turns.snapshot import open_snapshot_transaction
from stet.turns.worktrees import list_linked_workspaces
from stet.workspace import Workspace

_HOOK_REPORTERS = Reporter.AGENT | Reporter.PROMPT_HOOK
_SAME_MESSAGE_SECONDS = 60
_DUPLICATE_EVENT_SECONDS = 2
_MIN_SUBSTRING_MATCH_LENGTH = 20


def begin_turn(
    workspace: Workspace,
    session_id: str = "",
    prompt: str = "",
    reporter: Reporter = Reporter.PLAIN,
) -> int:
    """End the conversation's running turn, start the next one, and return its number.

    A message that both a PROXY and the AGENT behind it report results in one turn.
    """
    is_agent = reporter == Reporter.AGENT
    # If no snapshot can be taken, an agent's file tool calls are still recorded for each turn.
    with open_snapshot_transaction(
        workspace, defer_size_error=is_agent, is_turn_boundary=True
    ) as transaction:
        conversation_id = resolve_conversation_id(transaction, session_id)
        turn_number = _join_matching_turn(transaction, conversation_id, prompt, reporter)
        if turn_number is None:
            _close_turns(transaction, list_open_turn_numbers(transaction, conversation_id))
            turn_number = insert_turn(transaction, conversation_id, prompt, reporter)
            if not is_agent:
                open_interval(transaction, turn_number)
        _record_unprotected_files(transaction, turn_number)
        enforce_store_budget(transaction, workspace.settings.store_budget_mb)
    delete_expired_stores(get_stores_directory())
    return turn_number


def end_turn(workspace: Workspace, session_id: str | None = "", prompt: str = "") -> int | None:
    """End a conversation's running turn and return its number, or None if it has none.

    If `session_id` is None, end the turn that began without a session, or else the only running
    turn.
    """
    if not workspace.database.is_created:
        return None
    with workspace.database.open_transaction() as transaction:
        conversation_id = resolve_conversation_id(transaction, session_id or "")
        turn_numbers = list_open_turn_numbers(transaction, conversation_id)
        if session_id is None and not turn_numbers:
            turn_numbers = list_open_turn_numbers(transaction, None)
            if len(turn_numbers) > 1:
                raise UsageError("several conversations have a turn running; name the session")
    if not turn_numbers:
        return None
    with open_snapshot_transaction(workspace, is_turn_boundary=True) as transaction:
        _close_turns(transaction, turn_numbers)
        set_prompt_if_empty(transaction, turn_numbers[-1], prompt)
        enforce_store_budget(transaction, workspace.settings.store_budget_mb)
    return turn_numbers[-1]


def end_linked_turns(workspace: Workspace, session_id: str) -> None:
    """End the parts of a conversation's turn that are running in other worktrees."""
    for linked_workspace in list_linked_workspaces(workspace) if session_id else ():
        with linked_workspace:
            end_turn(linked_workspace, session_id)


def _close_turns(transaction: Transaction, turn_numbers: list[int]) -> None:
    for turn_number in turn_numbers:
        close_turn(transaction, turn_number)
        _record_unprotected_files(transaction, turn_number)


def _join_matching_turn(
    transaction: Transaction, conversation_id: bytes, prompt: str, reporter: Reporter
) -> int | None:
    """If a running turn represents the same message, add `reporter` to it and return its number."""
    if reporter == Reporter.PLAIN:
        return None
    now = time.time()
    is_agent = reporter in _HOOK_REPORTERS
    other_reporter = Reporter.PROXY if is_agent else Reporter.AGENT
    for turn in list_turns_without_calls(transaction, now - _SAME_MESSAGE_SECONDS, conversation_id):
        is_same_conversation = turn.conversation_id == conversation_id
        if turn.reporters == other_reporter and (
            (is_same_conversation and is_agent) or _is_same_message(turn.prompt, prompt)
        ):
            if not is_same_conversation:
                _close_turns(transaction, list_open_turn_numbers(transaction, conversation_id))
                add_conversation_alias(transaction, conversation_id, turn.conversation_id)
            # The proxy yields to the agent's hooks only once they report a call.
            add_reporter(transaction, turn.number, Reporter.PROMPT_HOOK if is_agent else reporter)
            limit_turn_to_calls(transaction, turn.number)
            set_prompt_if_empty(transaction, turn.number, prompt)
            return turn.number
        is_duplicate_event = (
            is_same_conversation
            and turn.prompt == prompt
            and now - turn.began_at < _DUPLICATE_EVENT_SECONDS
        )
        if is_duplicate_event and is_agent and turn.reporters & _HOOK_REPORTERS:
            return turn.number
    return None


def _is_same_message(first_prompt: str, second_prompt: str) -> bool:
    """A forwarded message may gain notes and attachments. A short one must match whole lines."""
    shorter, longer = sorted((first_prompt.strip(), second_prompt.strip()), key=len)
    if len(shorter) < _MIN_SUBSTRING_MATCH_LENGTH:
        return bool(shorter) and f"\n{shorter}\n" in f"\n{longer}\n"
    return "".join(shorter.split()) in "".join(longer.split())


def _record_unprotected_files(transaction: Transaction, turn_number: int) -> None:
    if modes := get_unprotected_modes(transaction):
        messages = {path: UNPROTECTED_MESSAGES[mode] for path, mode in modes.items()}
        add_unprotected_files(transaction, turn_number, messages)
