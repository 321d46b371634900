"""Telling the model that its changes were rewound."""

import json
import os

from stet.storage.database import Transaction
from stet.storage.rewinds import (
    RewindRecord,
    list_file_operations,
    list_unreported_rewinds,
    mark_rewinds_reported,
)
from stet.storage.turns import resolve_conversation_id
from stet.turns.worktrees import list_linked_workspaces
lazy from stet.workspace import Workspace

_MAX_LISTED_FILES = 50


def pop_rewind_notices(workspace: Workspace, session_id: str) -> list[str]:
    """Return a notice for each rewind of the conversation, in any worktree, since the last call."""
    notices = []
    for store_workspace in (workspace, *list_linked_workspaces(workspace)):
        with store_workspace.database.open_transaction() as transaction:
            conversation_id = resolve_conversation_id(transaction, session_id)
            rewinds = list_unreported_rewinds(transaction, conversation_id)
            directory = "" if store_workspace is workspace else store_workspace.root
            notices += [format_rewind_notice(transaction, rewind, directory) for rewind in rewinds]
        if rewinds:
            with store_workspace.database.open_transaction(write=True) as transaction:
                mark_rewinds_reported(transaction, conversation_id)
    return list(filter(None, notices))


def format_rewind_notice(
    transaction: Transaction, rewind: RewindRecord, directory: str = ""
) -> str:
    """List the files of `rewind`, below `directory`. Returns "" if none of its changes remain."""
    if not (operations := list_file_operations(transaction, rewind.id)):
        return ""
    lines = [
        "stet: the user undid a rewind. These files hold your changes again:"
        if rewind.undone_rewind_id
        else "stet: the user rewound your changes. These files were reverted:"
    ]
    for operation in operations[:_MAX_LISTED_FILES]:
        name = json.dumps(os.path.join(directory, operation.path), ensure_ascii=False)
        lines.append(f"- {name}{' (deleted)' if operation.is_deletion else ''}")
    if len(operations) > _MAX_LISTED_FILES:
        lines.append(f"- and {len(operations) - _MAX_LISTED_FILES} more")
    return "\n".join(lines)
