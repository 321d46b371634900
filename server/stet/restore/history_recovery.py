"""Recovers the code that committed placeholders replaced, however long ago.

Each historical change that introduced a placeholder is repaired in its own version. The repair's
edits are then mapped to the placeholder's position in the current text, so later edits are kept.
"""

from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import batched
lazy from collections.abc import Iterator

from stet.analysis.analyzer import AnalysisResult, analyze_change
from stet.analysis.models import Finding, Rule
from stet.analysis.source import SourceText, TextChange
from stet.check.baseline import list_saved_versions
from stet.diff.edits import TextEdit, apply_edits, drop_overlapping_edits
from stet.diff.lines import compute_hunks, get_significant_lines
from stet.git.history import list_file_commits
from stet.git.objects import read_blob_texts
lazy from stet.workspace import Workspace

MAX_INDIVIDUAL_REPAIRS = 100  # each attempt parses the whole file
_COMMIT_BATCH_SIZE = 25


@dataclass
class HistoryRecovery:
    """What a file's history shows about the placeholders in its current text."""

    # The current text as it would be if no placeholder had replaced code.
    recovered_text: str
    # The texts of the placeholders that replaced nothing.
    redundant_placeholders: set[str] = field(default_factory=set)
    # The version before the newest placeholder that has no unambiguous repair.
    ambiguous_baseline: str | None = None


def recover_from_history(
    workspace: Workspace, path: str, text: str, *, has_new_damage: bool
) -> HistoryRecovery:
    """Search the saved versions and commits of `path` for the code that `text` lacks."""

    def find_placeholders(old_text: str | None, new_text: str) -> AnalysisResult:
        change = TextChange(path, old_text, new_text)
        return analyze_change(change, workspace.settings, {Rule.PLACEHOLDER})

    recovery = HistoryRecovery(text)
    placeholder_texts = {finding.text for finding in find_placeholders(None, text).findings}
    # Some placeholders are detected only together with their loss, so a text with none is searched
    # too. That reads the whole history, so it is skipped if the user is restoring new damage.
    if has_new_damage and not placeholder_texts:
        return recovery
    for old_text, new_text in _iterate_changes(workspace, path, text):
        result = find_placeholders(old_text, new_text)
        placeholder_texts.update(finding.text for finding in result.findings)
        recovery.redundant_placeholders.update(
            finding.text for finding in result.findings if not finding.lost_lines
        )
        if any(finding.lost_lines for finding in result.findings):
            _revert_losses(recovery, result, placeholder_texts)
    return recovery


def _revert_losses(
    recovery: HistoryRecovery, result: AnalysisResult, placeholder_texts: set[str]
) -> None:
    """Apply the repair of the historical change `result` to `recovery.recovered_text`."""
    historical = result.change.new
    current = SourceText(result.change.path, recovery.recovered_text)
    losses = [finding for finding in result.findings if finding.lost_lines]
    line_map = _map_lines(historical, current, losses, placeholder_texts)
    current_lines = set(current.stripped_lines)

    def is_unresolved(finding: Finding) -> bool:
        lost_lines = get_significant_lines(finding.lost_text)
        return finding.line - 1 in line_map and not (lost_lines and lost_lines <= current_lines)

    def map_repair(findings: list[Finding]) -> set[TextEdit] | None:
        if not (repair := result.build_repair(findings)):
            return None
        edits = {_map_edit(edit, historical, current, line_map) for edit in repair.edits}
        return None if None in edits else set(filter(None, edits))

    if not (losses := list(filter(is_unresolved, losses))):
        return
    recovery.redundant_placeholders -= {
        current.stripped_lines[line_map[finding.line - 1]] for finding in losses
    }
    edit_sets = [map_repair(losses)]
    if edit_sets == [None] and len(losses) <= MAX_INDIVIDUAL_REPAIRS:
        edit_sets = [map_repair([finding]) for finding in losses]
    if None in edit_sets:
        recovery.ambiguous_baseline = recovery.ambiguous_baseline or result.change.old.original
    edits = {edit for edit_set in edit_sets for edit in edit_set or ()}
    recovery.recovered_text = apply_edits(recovery.recovered_text, drop_overlapping_edits(edits))


def _map_lines(
    historical: SourceText, current: SourceText, losses: list[Finding], placeholder_texts: set[str]
) -> dict[int, int]:
    """Map line indexes of `historical` to `current`.

    Covers unchanged lines, and the placeholders of `losses` even if they were moved or reworded.
    """
    old_lines, new_lines = historical.stripped_lines, current.stripped_lines
    hunks = compute_hunks(old_lines, new_lines)
    line_map: dict[int, int] = {}
    old_index = new_index = 0
    for old_range, new_range in [*hunks, (range(len(old_lines), 0), range(len(new_lines), 0))]:
        unchanged = range(old_index, old_range.start), range(new_index, new_range.start)
        line_map.update(zip(*unchanged, strict=True))
        old_index, new_index = old_range.stop, new_range.stop
    placeholder_indexes = {finding.line - 1 for finding in losses}
    for old_range, new_range in hunks:
        removed_indexes = [index for index in old_range if index in placeholder_indexes]
        added_indexes = [index for index in new_range if new_lines[index] in placeholder_texts]
        if len(removed_indexes) == len(added_indexes):
            line_map.update(zip(removed_indexes, added_indexes, strict=True))
    old_counts, new_counts = Counter(old_lines), Counter(new_lines)
    for index in placeholder_indexes - line_map.keys():
        if new_counts[old_lines[index]] == 1 == old_counts[old_lines[index]]:
            line_map[index] = new_lines.index(old_lines[index])
    return line_map


def _map_edit(
    edit: TextEdit, historical: SourceText, current: SourceText, line_map: dict[int, int]
) -> TextEdit | None:
    """Convert `edit` to whole lines of `current`; None if its lines are no longer contiguous."""
    start, end, replacement = edit
    first_index = historical.get_line_index(start)
    last_index = historical.get_line_index(max(start, end - 1))
    if first_index not in line_map:
        return None
    if line_map.get(last_index) != line_map[first_index] + last_index - first_index:
        return None
    mapped_start = mapped_end = current.line_offsets[line_map[first_index]]
    if not start == end == historical.line_offsets[first_index]:
        replacement = (
            historical.original[historical.line_offsets[first_index] : start]
            + replacement
            + historical.original[end : historical.line_offsets[last_index + 1]]
        )
        mapped_end = min(current.line_offsets[line_map[last_index] + 1], len(current.original))
        if not replacement.endswith("\n") and current.original.endswith("\n", 0, mapped_end):
            replacement += "\n"
    return TextEdit(mapped_start, mapped_end, _convert_newlines(replacement, historical, current))


def _convert_newlines(text: str, historical: SourceText, current: SourceText) -> str:
    """Give `text` the line endings of `current`, which differ from git's under `autocrlf`."""
    was_crlf, is_crlf = historical.lines[0].endswith("\r"), current.lines[0].endswith("\r")
    if was_crlf == is_crlf:
        return text
    return text.replace("\r\n", "\n").replace("\n", "\r\n" if is_crlf else "\n")


def _iterate_changes(workspace: Workspace, path: str, text: str) -> Iterator[tuple[str, str]]:
    """Yield each known (old text, new text) of `path`, newest old text first."""
    versions = list_saved_versions(workspace, path)
    next_texts = [text, *(version.text for version in versions)]
    saved_changes = deque(
        (version, next_text)
        for version, next_text in zip(versions, next_texts, strict=False)
        if version.text != next_text
    )
    commits = list_file_commits(workspace.root, path)
    for batch in batched(commits, _COMMIT_BATCH_SIZE, strict=False):
        blob_ids = {name for commit in batch for name in (commit.old_blob_id, commit.new_blob_id)}
        texts = read_blob_texts(workspace.root, blob_ids)
        for commit in batch:
            while saved_changes and saved_changes[0][0].seen_ns >= commit.previous_commit_ns:
                version, next_text = saved_changes.popleft()
                yield version.text, next_text
            old_text, new_text = texts[commit.old_blob_id], texts[commit.new_blob_id]
            if old_text is not None and new_text is not None:
                yield old_text, new_text
    yield from ((version.text, next_text) for version, next_text in saved_changes)
