"""Reinserts the lines that a change removed, by line diff, and keeps what the change added.

Unlike a repair, the result is not validated. It is what an editor offers for a loss that has no
repair, and for removed code that no finding covers.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from stet.analysis.models import Finding, LostCode, Rule
from stet.analysis.outline.masking import list_definitions
from stet.analysis.source import SourceText, TextChange
from stet.diff.edits import TextEdit, apply_edits
from stet.diff.lines import Hunk, is_significant_line
from stet.text import BOM

_MIN_EDITED_LINE_SIMILARITY = 70  # percent
# A hunk is a rewrite, and not a loss, unless it removes this many lines for each line that it adds.
_MIN_LOSS_RATIO = 2
_MIN_DEFINITION_LINES = 3  # a hunk with fewer may only rename the definition


@dataclass(frozen=True)
class Reinsertion:
    text: str
    restored_code: LostCode


def reinsert_lost_lines(change: TextChange, findings: Sequence[Finding]) -> Reinsertion | None:
    """Revert the removals in the hunks that `findings` report."""
    if any(finding.rule == Rule.SHRINK for finding in findings):
        return reinsert_removed_lines(change, findings)
    lost_indexes = {index for finding in findings for index in finding.lost_line_indexes}
    return reinsert_indexed_lines(change, lost_indexes, findings)


def reinsert_indexed_lines(
    change: TextChange, lost_indexes: set[int], findings: Sequence[Finding] = ()
) -> Reinsertion | None:
    """Revert the removals in the hunks that have one of the old lines at `lost_indexes`."""
    hunks = [hunk for hunk in change.hunks if not lost_indexes.isdisjoint(hunk[0])]
    return _Reinserter(change, findings, lost_indexes).reinsert_lines(hunks)


def reinsert_removed_lines(change: TextChange, findings: Sequence[Finding]) -> Reinsertion | None:
    """Revert the removals in all hunks. `findings` give the placeholders to replace."""
    if not any(map(is_significant_line, change.removed_lines)):
        return None
    return _Reinserter(change, findings, set()).reinsert_lines(change.hunks)


class _Reinserter:
    """`lost_indexes` are old lines that count as lost even if their hunk looks like a rewrite."""

    def __init__(
        self, change: TextChange, findings: Sequence[Finding], lost_indexes: set[int]
    ) -> None:
        self._change = change
        self._old, self._new = old, new = change.old, change.new
        self._lost_indexes = lost_indexes
        self._names_by_index = _index_definitions(old)
        new_names = set(_index_definitions(new).values())
        self._dropped_indexes = {
            *_find_block_range(old, index)
            for index, name in self._names_by_index.items()
            if name not in new_names
        }
        # The new lines that stand for the lost ones: placeholders, and a truncated last line.
        self._marker_indexes = {
            index
            for finding in findings
            if finding.rule in (Rule.PLACEHOLDER, Rule.CUT_OFF)
            for index in range(finding.line - 1, new.get_line_index(finding.end) + 1)
            if new.stripped_lines[index] in new.text[finding.start : finding.end]
        }
        line_endings = [ending for ending in ("\r\n", "\n", "\r") if ending in new.original]
        self._newline = next(iter(line_endings), "\r\n" if "\r\n" in old.original else "\n")

    def reinsert_lines(self, hunks: Iterable[Hunk]) -> Reinsertion | None:
        edits: list[TextEdit] = []
        restored_indexes: list[int] = []
        for hunk in hunks:
            old_range, new_range = self._trim_edited_lines(hunk)
            marker_indexes = [index for index in new_range if index in self._marker_indexes]
            if not (marker_indexes or self._is_loss(old_range, new_range)):
                continue
            restored_indexes += old_range
            if marker_indexes:
                edits.append(self._replace_lines(marker_indexes[0], 1, old_range))
                edits += [self._replace_lines(index, 1, range(0)) for index in marker_indexes[1:]]
            else:
                if new_range and old_range.stop > self._old.line_count:
                    old_range = old_range[:-1]  # the empty string after the last line ending
                edits.append(self._replace_lines(new_range.start, 0, old_range))
        if not restored_indexes:
            return None
        names = dict.fromkeys(filter(None, map(self._names_by_index.get, restored_indexes)))
        text = apply_edits(self._new.original + self._newline, edits).removesuffix(self._newline)
        return Reinsertion(text, LostCode(self._old, restored_indexes, list(names)))

    def _trim_edited_lines(self, hunk: Hunk) -> Hunk:
        """Remove the pairs of an old line and its edited form from both ends of `hunk`."""
        old_range, new_range = hunk
        while old_range and new_range and self._is_edited_form(old_range[0], new_range[0]):
            old_range, new_range = old_range[1:], new_range[1:]
        while old_range and new_range and self._is_edited_form(old_range[-1], new_range[-1]):
            old_range, new_range = old_range[:-1], new_range[:-1]
        return old_range, new_range

    def _is_edited_form(self, old_index: int, new_index: int) -> bool:
        old_line = self._old.stripped_lines[old_index]
        new_line = self._new.stripped_lines[new_index]
        return (
            new_index not in self._marker_indexes
            and old_index not in self._dropped_indexes
            and fuzz.ratio(old_line, new_line) >= _MIN_EDITED_LINE_SIMILARITY
        )

    def _is_loss(self, old_range: range, new_range: range) -> bool:
        if not self._lost_indexes.isdisjoint(old_range):
            return True
        old_lines = [line for index in old_range if (line := self._old.stripped_lines[index])]
        if self._change.removed_lines.keys().isdisjoint(filter(is_significant_line, old_lines)):
            return False  # the lines have moved
        added_count = sum(1 for index in new_range if self._new.stripped_lines[index])
        has_definition = not self._dropped_indexes.isdisjoint(old_range)
        return len(old_lines) > _MIN_LOSS_RATIO * added_count or (
            has_definition and len(old_lines) >= _MIN_DEFINITION_LINES
        )

    def _replace_lines(self, index: int, line_count: int, old_range: range) -> TextEdit:
        """The offsets are those of the new text with one more line ending."""
        old, new = self._old, self._new
        lines = [old.lines[old_index].removesuffix("\r") for old_index in old_range]
        if 0 in old_range and old.original.startswith(BOM):
            lines[0] = lines[0][1:]
        start, end = (self._get_line_offset(index + step) for step in (0, line_count))
        first_offset = 1 if new.original.startswith(BOM) else 0
        replacement = "".join(line + self._newline for line in lines)
        return TextEdit(max(start, first_offset), max(end, first_offset), replacement)

    def _get_line_offset(self, index: int) -> int:
        new = self._new
        is_end = index == len(new.lines)
        return len(new.original) + len(self._newline) if is_end else new.line_offsets[index]


def _index_definitions(source: SourceText) -> dict[int, str]:
    """Map the line index of each definition to its name."""
    return {
        source.get_line_index(start): source.text[start:end]
        for start, end, _ in list_definitions(source)
    }


def _find_block_range(source: SourceText, start_index: int) -> range:
    """Return the line at `start_index`, and the following lines that are indented further."""
    lines, last_index = source.lines, start_index
    indentation = len(lines[start_index]) - len(lines[start_index].lstrip())
    for index in range(start_index + 1, len(lines)):
        if source.stripped_lines[index]:
            if lines[index][: indentation + 1].strip():
                break
            last_index = index
    return range(start_index, last_index + 1)
