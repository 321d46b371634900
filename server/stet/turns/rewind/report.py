"""The result of a rewind, as JSON and as text."""

import os
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from stet.storage.rewinds import FileOperation
from stet.text import format_count, sanitize_for_display
from stet.turns.models import RecordedChange, serialize_reasons


class SkipReason(StrEnum):
    """Why a rewind leaves a file unchanged."""

    UNSAVED_CHANGES = auto()
    MODIFIED_AFTER_TURN = auto()
    MODIFIED_BETWEEN_EDITS = auto()
    MODIFIED_AFTER_REWIND = auto()
    MERGE_CONFLICT = auto()
    AMBIGUOUS_ATTRIBUTION = auto()
    UNPROTECTED = auto()
    ONLY_COPY = auto()
    PARENT_IS_SYMLINK = auto()
    PARENT_IS_FILE = auto()
    PATH_IS_DIRECTORY = auto()
    WRITE_FAILED = auto()


_SKIP_MESSAGES = frozendict(
    {
        SkipReason.UNSAVED_CHANGES: "it has unsaved changes in the editor",
        SkipReason.MODIFIED_AFTER_TURN: "it has changed since",
        SkipReason.MODIFIED_BETWEEN_EDITS: "something else changed it between the agent's edits",
        SkipReason.MODIFIED_AFTER_REWIND: "it has changed since the rewind",
        SkipReason.MERGE_CONFLICT: (
            "it has changed since, and the turn's lines cannot be reverted cleanly"
        ),
        SkipReason.AMBIGUOUS_ATTRIBUTION: "{detail}",
        SkipReason.UNPROTECTED: "it is unprotected: {detail}",
        SkipReason.ONLY_COPY: "it may be the only copy of {detail}",
        SkipReason.PARENT_IS_SYMLINK: "{detail} has become a link",
        SkipReason.PARENT_IS_FILE: "{detail} has become a file",
        SkipReason.PATH_IS_DIRECTORY: "it has become a directory",
        SkipReason.WRITE_FAILED: "it cannot be written: {detail}",
    }
)
_MERGEABLE_REASONS = frozenset({SkipReason.MODIFIED_AFTER_TURN, SkipReason.MODIFIED_BETWEEN_EDITS})
_MAX_PROMPT_LENGTH = 100


@dataclass(frozen=True)
class SkippedFile:
    """`detail` is the variable part of the message, such as a directory or an OS error."""

    reason: SkipReason
    detail: str = ""
    is_forcible: bool = False

    @property
    def message(self) -> str:
        return _SKIP_MESSAGES[self.reason].format(detail=self.detail)


@dataclass
class RewindReport:
    """What a rewind did, or in a dry run would do.

    `undone_rewind_id` and `undone_batch` are set for an undo. `content_changes` is filled only on
    request. `kept_paths` are ignored files that the turns created, and `staged_paths` are reverted
    files whose change is still in git's index. A partial rewind leaves other files of its turns.
    """

    turn_numbers: list[int]
    undone_rewind_id: int | None = None
    undone_batch: int | None = None
    is_dry_run: bool = False
    is_partial: bool = False
    session_id: str = ""
    prompt: str = ""
    hint: str = ""
    kept_paths: list[str] = field(default_factory=list)
    staged_paths: list[str] = field(default_factory=list)
    operations: list[FileOperation] = field(default_factory=list)
    content_changes: list[RecordedChange] = field(default_factory=list)
    skipped_files: dict[str, SkippedFile] = field(default_factory=dict)

    @property
    def is_undo(self) -> bool:
        return self.undone_rewind_id is not None

    @property
    def restored_paths(self) -> list[str]:
        return [operation.path for operation in self.operations if not operation.is_deletion]

    @property
    def deleted_paths(self) -> list[str]:
        return [operation.path for operation in self.operations if operation.is_deletion]

    def skip_files(self, skipped_files: dict[str, SkippedFile]) -> None:
        """Add `skipped_files`, and remove their operations."""
        self.skipped_files |= skipped_files
        self.operations = [
            operation for operation in self.operations if operation.path not in skipped_files
        ]

    @property
    def forcible_paths(self) -> list[str]:
        """The skipped files that `--force` would revert."""
        return sorted(path for path, file in self.skipped_files.items() if file.is_forcible)

    def add_worktree_report(self, other: RewindReport, directory: str) -> None:
        """Add the files of the same rewind in the worktree at `directory`."""

        def add_prefix(path: str) -> str:
            return os.path.join(directory, path).replace(os.sep, "/")

        self.operations += (replace(item, path=add_prefix(item.path)) for item in other.operations)
        self.content_changes += (
            replace(change, path=add_prefix(change.path)) for change in other.content_changes
        )
        self.skipped_files |= {add_prefix(path): file for path, file in other.skipped_files.items()}
        self.kept_paths += map(add_prefix, other.kept_paths)
        self.staged_paths += map(add_prefix, other.staged_paths)

    def can_merge(self) -> bool:
        """Return whether `--merge` could revert a skipped file."""
        reasons = (file.reason for file in self.skipped_files.values())
        return not self.is_undo and not _MERGEABLE_REASONS.isdisjoint(reasons)

    def to_json(self) -> dict[str, object]:
        messages = {path: file.message for path, file in self.skipped_files.items()}
        notes = {"kept": self.kept_paths, "staged": self.staged_paths}
        return {
            "restored": self.restored_paths,
            "deleted": self.deleted_paths,
            "skipped": serialize_reasons(messages),
            **{name: paths for name, paths in notes.items() if paths},
        }

    def format_text(self) -> str:
        labels = (
            ("restore", "delete", "skip", "keep")
            if self.is_dry_run
            else ("restored", "deleted", "skipped", "kept")
        )
        sections = (
            self.restored_paths,
            self.deleted_paths,
            [f"{path}: {self.skipped_files[path].message}" for path in sorted(self.skipped_files)],
            [f"{path}: a rewind never deletes an ignored file" for path in self.kept_paths],
        )
        lines = [self._format_heading()]
        for label, descriptions in zip(labels, sections, strict=True):
            lines += (f"  {label:9}{sanitize_for_display(text)}" for text in descriptions)
        return "\n".join([*lines, *self._list_footer_lines()])

    def _list_footer_lines(self) -> list[str]:
        lines = []
        if self.prompt:
            lines.append(f"Message: {sanitize_for_display(self.prompt, _MAX_PROMPT_LENGTH)}")
        if self.session_id:
            lines.append(f"Session: {sanitize_for_display(self.session_id, _MAX_PROMPT_LENGTH)}")
        if self.staged_paths:
            names = sanitize_for_display(", ".join(self.staged_paths), 1000)
            lines.append(f"The reverted change is still staged in git: {names}")
        command = " ".join(["stet rewind", *map(str, self.turn_numbers[:1])])
        if self.can_merge():
            lines.append(f"`{command} --merge` tries to revert only the turn's lines.")
        if forcible_paths := self.forcible_paths:
            files = format_count(len(forcible_paths), "skipped file")
            lines.append(f"`{command} --force` also reverts {files}, and saves what it replaces.")
            lines.append("`stet history PATH` lists every version of a file.")
        if self.skipped_files and not self.operations and not self.is_undo:
            lines.append("To revert an earlier turn, give its number from `stet turn list`.")
        if self.operations and not self.is_dry_run and not self.is_undo:
            lines.append("`stet rewind --undo` reverts this rewind.")
        return [*lines, *filter(None, [self.hint])]

    def _format_heading(self) -> str:
        match self.turn_numbers:
            case []:
                subject = "a turn in another worktree"
            case [number]:
                subject = f"turn {number}"
            case numbers:
                subject = f"{len(numbers)} turns, {numbers[0]} to {numbers[-1]}"
        if self.is_undo:
            subject = f"the rewind of {subject}"
        if not self.operations:
            return (
                f"Nothing {'can be reverted' if self.skipped_files else 'to revert'} in {subject}."
            )
        return f"{'Would revert' if self.is_dry_run else 'Reverted'} {subject}:"
