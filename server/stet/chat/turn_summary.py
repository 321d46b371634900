"""The summary and the rewind of a chat's turns as data, for an agent's own user interface."""

from collections.abc import Sequence

from stet.chat.history import load_history
from stet.policy.models import Conversation
from stet.policy.turn_report import build_turn_report
from stet.turns.rewind.report import RewindReport
from stet.turns.rewind.service import rewind_turns, undo_rewind
from stet.workspace import find_workspace


def summarize_messages(
    conversation: Conversation, message_numbers: Sequence[int]
) -> dict[str, object]:
    """Return one summary of the turns that `message_numbers` began."""
    with find_workspace(conversation.directory, conversation.settings_overrides) as workspace:
        history = load_history(workspace, conversation.session_id)
        turn_numbers = [history.get_message(number).turn_number for number in message_numbers]
        turns = [turn for turn in history.turns_by_number.values() if turn.number in turn_numbers]
        active_turns = [turn for turn in turns if not turn.is_rewound]
        texts = [build_turn_report(workspace, turn.number).format_text() for turn in active_turns]
    return {
        "text": "\n".join(filter(None, texts)),
        "fileCount": len({file.path for turn in turns for file in turn.files}),
        "rewound": bool(turns) and not active_turns,
    }


def rewind_to_message(
    conversation: Conversation, message_number: int, *, dry_run: bool
) -> dict[str, object]:
    """Revert the turns from `message_number` on. If a file changed, the report has an `undoId`."""
    with find_workspace(conversation.directory) as workspace:
        history = load_history(workspace, conversation.session_id)
        message_number = history.resolve_message_number(message_number)
        if not (turn_numbers := history.list_turn_numbers_since(message_number)):
            return RewindReport([]).to_json()
        report = rewind_turns(workspace, turn_numbers, dry_run=dry_run)
        if dry_run or not report.operations:
            return report.to_json()
        return report.to_json() | {"undoId": str(undo_rewind(workspace, dry_run=True).undone_batch)}


def undo_chat_rewind(conversation: Conversation, undo_id: str) -> dict[str, object]:
    """Raises UsageError if `undo_id` does not identify the workspace's last rewind."""
    with find_workspace(conversation.directory) as workspace:
        return undo_rewind(workspace, rewind_id=undo_id).to_json()
