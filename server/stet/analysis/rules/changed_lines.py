"""Helpers for the rules that compare individual lines of the two versions."""

import re
from collections import defaultdict
lazy from collections.abc import Callable, Iterable, Sequence

from stet.analysis.models import Finding, LostCode, Rule
from stet.text import BOM, format_count
lazy from stet.analysis.source import SourceText, TextChange
lazy from stet.diff.edits import TextEdit

_SAMPLE_PATH = (
    r"(?i:(?:^|[/._-])(?:(?:test|spec|fixture|example|sample|template|mock)s?|testdata|testing"
    r"|golden|dist|tmpl|tpl)(?:[/._-]|$))|[a-z](?:Tests?|Spec)[./]"
)


def is_sample_path(path: str) -> bool:
    """Return whether `path` names a test, an example or a template, which may quote damage."""
    return bool(re.search(_SAMPLE_PATH, path))


def list_added_indexes(change: TextChange) -> list[int]:
    """Return the indexes of the new lines that were added. Blank and moved lines are excluded."""
    lines, added_lines = change.new.stripped_lines, change.added_lines
    return [
        index for _, indexes in change.hunks for index in indexes if lines[index] in added_lines
    ]


def list_removed_indexes(change: TextChange) -> list[int]:
    """Return the indexes of the old lines that were removed. Blank and moved lines are excluded."""
    lines, removed_lines = change.old.stripped_lines, change.removed_lines
    return [
        index for indexes, _ in change.hunks for index in indexes if lines[index] in removed_lines
    ]


def pair_changed_lines(change: TextChange, get_key: Callable[[str], str]) -> dict[int, int]:
    """Map the index of each added line to that of the removed line with the same key.

    Lines that share a key are paired in order, if both versions have equally many.
    """

    def group_by_key(source: SourceText, indexes: list[int]) -> dict[str, list[int]]:
        groups = defaultdict(list)
        for index in indexes:
            groups[get_key(source.stripped_lines[index])].append(index)
        return groups

    old_groups = group_by_key(change.old, list_removed_indexes(change))
    return {
        new_index: old_index
        for key, new_indexes in group_by_key(change.new, list_added_indexes(change)).items()
        if len(old_groups[key]) == len(new_indexes)
        for new_index, old_index in zip(new_indexes, old_groups[key], strict=True)
    }


def get_content_span(source: SourceText, line_index: int) -> tuple[int, int]:
    """Return the offsets of a line without its surrounding whitespace."""
    content = source.stripped_lines[line_index]
    start = source.line_offsets[line_index] + source.lines[line_index].find(content)
    return start, start + len(content)


def build_content_edit(source: SourceText, line_index: int, content: str) -> TextEdit:
    """Replace a line, but keep its surrounding whitespace."""
    return TextEdit(*get_content_span(source, line_index), content)


def build_lines_edit(source: SourceText, line_range: range, lines: Sequence[str] = ()) -> TextEdit:
    """Replace `line_range` with `lines`, which get the line ending of `source`."""
    text, offsets = source.original, source.line_offsets
    ending = "\r\n" if source.lines[0].endswith("\r") else "\n"
    replacement = "".join(line.removesuffix("\r") + ending for line in lines)
    start, end = offsets[line_range.start], offsets[line_range.stop]
    if start > len(text):  # An insertion after the last line, which has no line ending.
        start, replacement = len(text), replacement and ending + replacement
    if end > len(text):
        end, replacement = len(text), replacement.removesuffix(ending)
    return TextEdit(start or len(text[:1] if text.startswith(BOM) else ""), end, replacement)


def build_line_finding(
    rule: Rule,
    change: TextChange,
    line_indexes: Iterable[int],
    summary: str,
    edits: Sequence[TextEdit] | None = None,
    lost_indexes: Iterable[int] = (),
) -> Finding:
    """Return one finding, on the first of `line_indexes`. `summary` gets the number of others."""
    first_index, *other_indexes = sorted(line_indexes)
    if other_indexes:
        summary += f" So {'does' if len(other_indexes) == 1 else 'do'} "
        summary += f"{format_count(len(other_indexes), 'more line')}."
    lost_indexes = sorted(lost_indexes)
    return Finding(
        rule,
        change.new,
        *get_content_span(change.new, first_index),
        summary=summary,
        lost_code=LostCode(change.old, lost_indexes) if lost_indexes else None,
        edits=edits,
    )


def get_common_prefix_length(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def is_subsequence(items: Iterable[str], sequence: Iterable[str]) -> bool:
    iterator = iter(sequence)
    return all(item in iterator for item in items)


def build_loss_finding(
    rule: Rule,
    change: TextChange,
    lost_code: LostCode,
    summary: str,
    edits: Sequence[TextEdit] | None = None,
) -> Finding:
    """Return a finding on the new line where the first line of `lost_code` was."""
    old_index = lost_code.line_indexes[0]
    line_index = next((new.start for old, new in change.hunks if old.stop > old_index), 0)
    span = get_content_span(change.new, min(line_index, max(change.new.line_count - 1, 0)))
    return Finding(rule, change.new, *span, summary=summary, lost_code=lost_code, edits=edits)


def list_words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
