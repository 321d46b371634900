"""The records that the turn history returns."""

from dataclasses import dataclass
from enum import StrEnum, auto

from stet.text import format_timestamp


class AttributionIssue(StrEnum):
    """Why a change may not belong to the turn that it is listed under."""

    GIT_OPERATION = auto()
    CONCURRENT_CONVERSATION = auto()
    UNFINISHED_CALL = auto()
    OUTSIDE_CALL = auto()

    @property
    def message(self) -> str:
        return _ATTRIBUTION_MESSAGES[self]


_ATTRIBUTION_MESSAGES = frozendict(
    {
        AttributionIssue.GIT_OPERATION: "git changed it, by switching branch or pulling",
        AttributionIssue.CONCURRENT_CONVERSATION: (
            "another conversation was at work then, so the change may be its own"
        ),
        AttributionIssue.UNFINISHED_CALL: (
            "it changed after a call that never finished, so the change may be yours"
        ),
        AttributionIssue.OUTSIDE_CALL: (
            "it changed outside the agent's tool calls, so the change may be yours"
        ),
    }
)


class FileChangeKind(StrEnum):
    ADDED = "added"
    DELETED = "deleted"
    MODIFIED = "modified"


@dataclass(frozen=True)
class RecordedChange:
    """A file before and after. The content is None if the mode is 0 (absent) or negative.

    The content of a file that `is_ignored` may be secret, and must not be quoted to a model.
    """

    path: str
    old_content: bytes | None
    new_content: bytes | None
    old_mode: int
    new_mode: int
    is_ignored: bool = False


@dataclass(frozen=True)
class ChangedFile:
    path: str
    kind: FileChangeKind
    attribution_issue: AttributionIssue | None
    is_reverted: bool = False

    def to_json(self) -> dict[str, object]:
        issue = self.attribution_issue
        return {
            "path": self.path,
            "change": self.kind.value,
            "doubt": issue.message if issue else None,
        } | ({"rewound": True} if self.is_reverted else {})


@dataclass(frozen=True)
class TurnSummary:
    """A turn and its files. `unprotected_files` maps each unsaved path to a message."""

    number: int
    session_id: str
    prompt: str
    began_at: float
    ended_at: float | None
    is_rewound: bool
    files: list[ChangedFile]
    unprotected_files: dict[str, str]

    def to_json(self) -> dict[str, object]:
        return {
            "number": self.number,
            "session": self.session_id,
            "prompt": self.prompt,
            "began": format_timestamp(self.began_at),
            "ended": None if self.ended_at is None else format_timestamp(self.ended_at),
            "rewound": self.is_rewound,
            "files": [file.to_json() for file in self.files],
            "unprotected": serialize_reasons(self.unprotected_files),
        }


def serialize_reasons(messages_by_path: dict[str, str]) -> list[dict[str, str]]:
    """Return the JSON form of a list of unprotected or skipped files, sorted by path."""
    return [{"path": path, "reason": message} for path, message in sorted(messages_by_path.items())]
