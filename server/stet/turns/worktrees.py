"""Turns that span worktrees.

Each worktree has its own store. A turn that enters another worktree continues there as a turn with
the same conversation id and start time. Only an agent's or a proxy's turns are linked in this way.
"""

from contextlib import suppress

from stet.filetree.worktrees import list_other_worktrees
from stet.storage.database import Database, StoreError, Transaction
from stet.storage.turns import Reporter, insert_turn, resolve_conversation_id
from stet.workspace import Workspace
lazy from stet.storage.turn_queries import add_conversation_alias, get_turn_record


def list_linked_workspaces(workspace: Workspace) -> list[Workspace]:
    """Return the other worktrees that have a store."""
    workspaces = map(Workspace, list_other_worktrees(workspace.root))
    return [other for other in workspaces if other.database.is_created]


def continue_linked_turn(transaction: Transaction, session_id: str) -> bool:
    """Continue the session's last turn here if it began in another worktree. Return if so."""
    linked_turns = []
    for database in map(Database, list_other_worktrees(transaction.root)):
        if database.is_created:
            with suppress(StoreError), database.open_transaction() as other_transaction:
                other_id = resolve_conversation_id(other_transaction, session_id)
                turn = get_turn_record(other_transaction, None, other_id)
                if turn and turn.reporters != Reporter.PLAIN and turn.rewind_id is None:
                    linked_turns.append(turn)
    if not linked_turns:
        return False
    turn = max(linked_turns, key=lambda linked_turn: linked_turn.began_at)
    conversation_id = resolve_conversation_id(transaction, session_id)
    own_turn = get_turn_record(transaction, None, conversation_id)
    if own_turn and own_turn.began_at >= turn.began_at:
        return False
    if conversation_id != turn.conversation_id:
        add_conversation_alias(transaction, conversation_id, turn.conversation_id)
    insert_turn(transaction, turn.conversation_id, turn.prompt, turn.reporters, turn.began_at)
    return True
