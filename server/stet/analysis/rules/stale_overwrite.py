"""The rule `stale-overwrite`: a write reverts what changed after its author last saw the file."""

from stet.analysis.models import Finding, LostCode, Rule, RuleContext
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.parser import parse_outline
from stet.analysis.rules.changed_lines import (
    build_line_finding,
    build_lines_edit,
    build_loss_finding,
    list_words,
)
from stet.analysis.source import SourceText, TextChange
from stet.diff.edits import TextEdit
from stet.diff.lines import Hunk


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    foreign_change = TextChange(change.path, context.seen_text, change.old.original)
    seen, old = foreign_change.old, change.old
    new_words = _join_words(change.new.lines)
    lost_indexes: list[int] = []
    reinserted_lines: set[str] = set()
    for seen_range, old_range in foreign_change.hunks:
        seen_words, old_words = (
            _join_words(seen.lines[seen_range.start : seen_range.stop]),
            _join_words(old.lines[old_range.start : old_range.stop]),
        )
        if _is_reformatted(seen, seen_range, old, old_range):
            continue
        if (
            old_words != " "
            and old_words != seen_words
            and old_words in new_words
            and seen_words not in new_words
        ):
            continue  # The write keeps the change, in another layout.
        lost_indexes += [
            index
            for index in old_range
            if old.stripped_lines[index] in foreign_change.added_lines
            and old.stripped_lines[index] in change.removed_lines
            and list_words(old.lines[index])
        ]
        reinserted_lines.update(
            line
            for line in seen.stripped_lines[seen_range.start : seen_range.stop]
            if line in foreign_change.removed_lines
            and line in change.added_lines
            and list_words(line)
        )
    if not lost_indexes and not reinserted_lines:
        return []
    edits = _merge_changes(
        foreign_change, TextChange(change.path, context.seen_text, change.new.original)
    )
    if lost_indexes:
        lost_code = LostCode(old, lost_indexes, _list_labels(old, lost_indexes))
        summary = f"This write reverts a newer change by someone else: {lost_code.description}."
        return [build_loss_finding(Rule.STALE_OVERWRITE, change, lost_code, summary, edits)]
    line_indexes = [
        index for index, line in enumerate(change.new.stripped_lines) if line in reinserted_lines
    ]
    summary = "This line returns, although a newer change by someone else deleted it."
    return [build_line_finding(Rule.STALE_OVERWRITE, change, line_indexes, summary, edits)]


def _join_words(lines: list[str]) -> str:
    return " ".join(["", *list_words("\n".join(lines)), ""])


def _is_reformatted(seen: SourceText, seen_range: range, old: SourceText, old_range: range) -> bool:
    """Return whether the ranges differ only in what a formatter changes."""
    ignored_characters = str.maketrans("", "", " \t\r'\",;()\\")
    seen_text, old_text = (
        "".join(source.lines[line_range.start : line_range.stop]).translate(ignored_characters)
        for source, line_range in ((seen, seen_range), (old, old_range))
    )
    return seen_text == old_text


def _list_labels(source: SourceText, line_indexes: list[int]) -> list[str]:
    """Label the outermost lines by what they define or assign, so that no value is shown."""
    outline = parse_outline(MaskedSource(source))
    labels: dict[str, None] = {}
    end_index = 0
    for index in line_indexes:
        if index >= end_index and (node := outline.nodes_by_line.get(index)):
            labels[node.identity or node.code] = None
            end_index = node.end_index
    return list(labels)


def _merge_changes(foreign_change: TextChange, own_change: TextChange) -> list[TextEdit] | None:
    """Apply `foreign_change` to the result of `own_change`. Return None if their hunks overlap."""
    foreign_lines, own = foreign_change.new.lines, own_change.new
    edits = []
    for seen_range, foreign_range in foreign_change.hunks:
        lines = foreign_lines[foreign_range.start : foreign_range.stop]
        conflicts = [hunk for hunk in own_change.hunks if _is_conflict(hunk, seen_range)]
        if conflicts:
            other_range, own_range = conflicts[0]
            if other_range != seen_range or own.lines[own_range.start : own_range.stop] != lines:
                return None
            continue
        shift = sum(
            len(new) - len(old) for old, new in own_change.hunks if old.stop <= seen_range.start
        )
        edits.append(
            build_lines_edit(own, range(seen_range.start + shift, seen_range.stop + shift), lines)
        )
    return edits


def _is_conflict(hunk: Hunk, seen_range: range) -> bool:
    """Hunks that touch conflict too, because their order is ambiguous."""
    return hunk[0].start <= seen_range.stop and seen_range.start <= hunk[0].stop
