"""The summary of a turn for the user: what it discarded, damaged, and confirmed by a retry."""

import time
from contextlib import suppress
from dataclasses import dataclass
lazy from collections.abc import Callable, Iterator, Sequence

from stet.storage.turn_events import TurnEventKind, list_turn_events
from stet.storage.turns import Reporter
from stet.text import format_count, sanitize_for_display
from stet.turns.history import find_turn, list_turn_changes
lazy from stet.analysis.models import Finding
lazy from stet.check.baseline import load_saved_baseline
lazy from stet.check.file_check import check_file
lazy from stet.check.filters import ChangeOrigin
lazy from stet.check.related_changes import RelatedChanges, find_related_changes
lazy from stet.check.scope import UncheckedError, decode_file_content, is_in_scope, read_text
lazy from stet.discards.models import RULE_NAME, Discard, DiscardKind
lazy from stet.discards.observed import iterate_observed_discards
lazy from stet.discards.recovery import format_recovery_command, is_still_missing
lazy from stet.executable import get_stet_shell_command
lazy from stet.git.provenance import find_paths_written_by_git
lazy from stet.storage.encoding import decode_column
lazy from stet.storage.turn_queries import TurnRecord
lazy from stet.turns.models import RecordedChange
lazy from stet.workspace import Workspace

_TIMEOUT_SECONDS = 10
_MAX_ITEMS_PER_SECTION = 4
_MAX_MESSAGE_LENGTH = 200


@dataclass(frozen=True)
class TurnReport:
    """Only what still holds. `unchecked_count` files were not checked before the timeout.

    `resolved_keys` identify the recorded discards whose work is present now.
    """

    workspace: Workspace
    turn_number: int
    discards: Sequence[Discard]
    findings: Sequence[tuple[str, Finding]]
    confirmed_retries: Sequence[str]
    has_changes: bool
    unchecked_count: int
    resolved_keys: Sequence[tuple[str, str]]

    @property
    def rewind_command(self) -> str | None:
        has_loss = (
            self.discards
            or self.confirmed_retries
            or any(not finding.is_notice for _, finding in self.findings)
        )
        return (
            f"{get_stet_shell_command()} rewind {self.turn_number}"
            if has_loss and self.has_changes
            else None
        )

    def format_text(self, *, names_root: bool = False) -> str:
        """Return a few lines, or "" if the turn lost nothing. The commands run in the root."""
        damage = [item for item in self.findings if not item[1].is_notice]
        notices = [item for item in self.findings if item[1].is_notice]
        lines = [
            *_format_section("Discarded", self.discards, self._format_discard),
            *_format_section("Still damaged", damage, _format_finding),
            *_format_section("Notice", notices, _format_finding),
            *_format_section("Confirmed by a retry", self.confirmed_retries, str),
        ]
        if not lines:
            return ""
        if self.unchecked_count:
            lines.append(f"Not checked: {format_count(self.unchecked_count, 'file')}")
        if damage:
            lines.append(f"To restore the lost code: {get_stet_shell_command()} restore")
        if self.rewind_command:
            lines.append(f"To undo the whole turn: {self.rewind_command}")
        location = f" in {sanitize_for_display(self.workspace.root)}" if names_root else ""
        return "\n".join([f"stet: summary of turn {self.turn_number}{location}", *lines])

    def to_json(self) -> dict[str, object]:
        root = self.workspace.root
        return {
            "turn": self.turn_number,
            "text": self.format_text(),
            "discarded": [
                {
                    "name": discard.get_name(root),
                    "lines": discard.line_count,
                    "command": format_recovery_command(self.workspace, discard, root),
                }
                for discard in self.discards
            ],
            "findings": [
                {
                    "path": path,
                    "line": finding.line,
                    "rule": finding.rule.value,
                    "severity": finding.severity.value,
                    "message": finding.summary,
                }
                for path, finding in self.findings
            ],
            "confirmed": list(self.confirmed_retries),
            "command": self.rewind_command,
        }

    def _format_discard(self, discard: Discard) -> str:
        command = format_recovery_command(self.workspace, discard, self.workspace.root)
        recovery = f"To restore it: {command}" if command else "stet has no copy."
        return f"{discard.format_description(self.workspace.root)}. {recovery}"


def build_turn_report(
    workspace: Workspace, turn_number: int | None = None, session_id: str | None = None
) -> TurnReport:
    """Check a turn, by default the last, against the present files. Raises UsageError."""
    turn_number, changes = list_turn_changes(workspace, turn_number, session_id)
    with workspace.database.open_transaction() as transaction:
        turn = find_turn(transaction, turn_number, None)
        discard_values = list_turn_events(transaction, turn_number, TurnEventKind.DISCARD)
        resolved_values = list_turn_events(transaction, turn_number, TurnEventKind.RESOLVED_DISCARD)
        confirmed_retries = list_turn_events(
            transaction, turn_number, TurnEventKind.CONFIRMED_RETRY
        )
    # The checks before and after a command may both have recorded one loss.
    discards = {
        (values["path"], values["object_id"]): Discard(
            **values | {"kind": DiscardKind(values["kind"])}
        )
        for values in reversed(discard_values)
    }
    for discard in _list_unreported_discards(workspace, turn, changes):
        discards.setdefault((discard.path, discard.object_id), discard)
    for path, object_id in resolved_values:
        discards.pop((path, object_id), None)
    resolved_keys = [key for key, discard in discards.items() if not is_still_missing(discard)]
    missing_discards = sorted(
        (discards[key] for key in discards.keys() - resolved_keys),
        key=lambda discard: (-discard.line_count, discard.path, discard.ref_name),
    )
    findings, unchecked_count = _check_changes(workspace, changes)
    return TurnReport(
        workspace,
        turn_number,
        missing_discards,
        findings,
        confirmed_retries,
        bool(changes),
        unchecked_count,
        resolved_keys,
    )


def _list_unreported_discards(
    workspace: Workspace, turn: TurnRecord, changes: Sequence[RecordedChange]
) -> list[Discard]:
    """A turn that reports no tool calls has no recorded discards, so its `changes` are checked."""
    if (
        not changes
        or turn.reporters & (Reporter.AGENT | Reporter.PROXY)
        or workspace.settings.rule_levels.get(RULE_NAME) == "off"
    ):
        return []
    return list(iterate_observed_discards(workspace, decode_column(turn.conversation_id), changes))


def _check_changes(
    workspace: Workspace, changes: Sequence[RecordedChange]
) -> tuple[list[tuple[str, Finding]], int]:
    """Return the findings, and the number of files that were not checked in time."""
    changes = [
        change
        for change in changes
        if not change.is_ignored
        and workspace.get_relative_path(change.path)
        and is_in_scope(change.path, workspace.get_file_workspace(change.path).settings)
    ]
    if not changes:
        return [], 0
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    related_changes = find_related_changes(workspace, [change.path for change in changes])
    findings: list[tuple[str, Finding]] = []
    while changes and time.monotonic() < deadline:
        change = changes.pop(0)
        with suppress(UncheckedError):
            file_workspace = workspace.get_file_workspace(change.path)
            findings += (
                (change.path, finding)
                for finding in _check_change(file_workspace, change, related_changes)
            )
    git_paths = (
        find_paths_written_by_git(workspace.root, {path for path, _ in findings})
        if findings
        else set()
    )
    return [(path, finding) for path, finding in findings if path not in git_paths], len(changes)


def _check_change(
    workspace: Workspace, change: RecordedChange, related_changes: RelatedChanges
) -> Sequence[Finding]:
    """Return the findings of the present file that it also had when the turn ended."""
    if change.new_content is None or (text := read_text(workspace.root, change.path)) is None:
        return ()
    old_text = None if change.old_content is None else decode_file_content(change.old_content)
    final_text = decode_file_content(change.new_content) or ""
    # A baseline is the text before the last damaging call. That text may have been written in
    # this turn, unless the file has changed since.
    baseline_text = load_saved_baseline(workspace, change.path)
    origin = ChangeOrigin.SAVED_VERSION
    if baseline_text is not None and (
        old_text == baseline_text or (old_text is None and text == final_text)
    ):
        old_text, origin = baseline_text, ChangeOrigin.STORED_FILE

    def list_findings(new_text: str) -> Sequence[Finding]:
        return check_file(
            workspace, change.path, old_text, new_text, origin, related_changes=related_changes
        ).all_findings

    findings = list_findings(text)
    if not findings or text == final_text:
        return findings
    # The lost lines are indexes into `old_text`, so later edits do not shift them.
    final_findings = list_findings(final_text)
    return [
        finding
        for finding in findings
        if any(_is_same_damage(finding, final_finding) for final_finding in final_findings)
    ]


def _is_same_damage(first: Finding, second: Finding) -> bool:
    if first.rule != second.rule:
        return False
    if first.lost_line_indexes and second.lost_line_indexes:
        return not set(first.lost_line_indexes).isdisjoint(second.lost_line_indexes)
    return first.text == second.text or first.summary == second.summary


def _format_section[Item](
    label: str, items: Sequence[Item], format_item: Callable[[Item], str]
) -> Iterator[str]:
    yield from (f"{label}: {format_item(item)}" for item in items[:_MAX_ITEMS_PER_SECTION])
    if len(items) > _MAX_ITEMS_PER_SECTION:
        yield f"{label}: {len(items) - _MAX_ITEMS_PER_SECTION} more"


def _format_finding(item: tuple[str, Finding]) -> str:
    path, finding = item
    message = sanitize_for_display(finding.summary, _MAX_MESSAGE_LENGTH)
    return f"{sanitize_for_display(path)}:{finding.line}: {message} [{finding.rule}]"
