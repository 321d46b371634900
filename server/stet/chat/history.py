"""A chat's messages joined with their turns. Message number `#N` is 1-based and per chat."""

from dataclasses import dataclass

from stet.errors import UsageError
from stet.storage.chat import ChatMessage, list_messages
from stet.text import sanitize_for_display
from stet.turns.history import list_turns
from stet.turns.models import TurnSummary
from stet.workspace import Workspace

_MAX_LISTED_FILES = 20


@dataclass(frozen=True)
class ChatHistory:
    messages: list[ChatMessage]
    turns_by_number: dict[int, TurnSummary]  # All turns of the workspace, in order.

    def resolve_message_number(self, message_number: int | None) -> int:
        """Validate `message_number`. None selects the last message."""
        message_count = len(self.messages)
        if message_count == 0:
            raise UsageError("no message has been sent in this chat yet")
        if message_number is None:
            return message_count
        if not 1 <= message_number <= message_count:
            raise UsageError(f"there is no message #{message_number}; the last is #{message_count}")
        return message_number

    def get_message(self, message_number: int | None) -> ChatMessage:
        return self.messages[self.resolve_message_number(message_number) - 1]

    def find_last_rewindable_number(self, *, include_rewound: bool = False) -> int | None:
        """Return the number of the last message whose turn has changes that are not reverted.

        With `include_rewound`, that may be a turn of which a rewind skipped files.
        """
        message_numbers = (
            message_number
            for message_number, message in enumerate(self.messages, 1)
            if (turn := self._get_turn(message))
            and (include_rewound or not turn.is_rewound)
            and not all(file.is_reverted for file in turn.files)
        )
        return max(message_numbers, default=None)

    def list_turn_numbers_since(self, message_number: int) -> list[int]:
        """List the turns from `message_number` on, including those that a branch abandoned."""
        own_turn_numbers = {message.turn_number for message in self.messages[message_number - 1 :]}
        turn_numbers, session_id = [], None
        for turn in self.turns_by_number.values():
            if turn.number in own_turn_numbers:
                session_id = turn.session_id
            if turn.session_id == session_id:
                turn_numbers.append(turn.number)
        return turn_numbers

    def format_text(self) -> str:
        lines = []
        for message_number, message in enumerate(self.messages, 1):
            heading = f"#{message_number}  {sanitize_for_display(message.text, 100)}"
            if (turn := self._get_turn(message)) is None:
                lines.append(f"{heading}  (files not recorded)")
                continue
            if turn.number != message_number:
                heading += f"  (turn {turn.number})"
            if turn.is_rewound:
                heading += "  (rewound)"
            lines.append(heading)
            for file in turn.files[:_MAX_LISTED_FILES]:
                lines.append(f"    {file.kind:9}{sanitize_for_display(file.path)}")
            if len(turn.files) > _MAX_LISTED_FILES:
                lines.append(f"    and {len(turn.files) - _MAX_LISTED_FILES} more")
        return "\n".join(lines) or "No message has been sent in this chat yet."

    def _get_turn(self, message: ChatMessage) -> TurnSummary | None:
        if message.turn_number is None:
            return None
        return self.turns_by_number.get(message.turn_number)


def load_history(workspace: Workspace, session_id: str) -> ChatHistory:
    with workspace.database.open_transaction() as transaction:
        messages = list_messages(transaction, session_id)
    return ChatHistory(messages, {turn.number: turn for turn in list_turns(workspace)})
