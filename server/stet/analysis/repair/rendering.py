"""Renders old lines as edits of the new text. Only line endings and indentation are adapted."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from stet.analysis.outline.masking import MaskedSource
from stet.analysis.source import SourceText
from stet.diff.edits import TextEdit
from stet.syntax.spans import RegionKind
from stet.text import BOM

# The indentation prefix that old lines have, and the prefix that replaces it.
type Reindentation = tuple[str, str]

NO_REINDENTATION: Reindentation = ("", "")

_NEIGHBOR_PREFIX_LENGTH = 12
_MIN_REINDENTED_RATIO = 0.75  # Of the indented lines that both texts have.


class EditRenderer:
    """Builds edits of `new` from lines of `old`. `line_ending` is the most common one in `new`."""

    def __init__(self, old: MaskedSource, new: SourceText) -> None:
        self.old = old.source
        self.new = new
        self._continuation_kinds = old.continuation_kinds
        old_counts, new_counts = _count_line_endings(self.old), _count_line_endings(new)
        self.line_ending = max(
            new_counts, key=lambda ending: (new_counts[ending], old_counts[ending])
        )
        # Old lines keep their endings, unless the whole file was converted to another ending.
        line_count = min(sum(new_counts.values()), sum(old_counts.values()))
        self._converts_line_endings = 2 * old_counts[self.line_ending] < line_count

    def render_old_lines(
        self, line_indexes: Sequence[int], reindentation: Reindentation = NO_REINDENTATION
    ) -> str:
        """Return the old lines, each with a line ending. Lines in strings are not reindented."""
        old_prefix, new_prefix = self._convert_indentation(reindentation[0]), reindentation[1]
        segments: list[str] = []
        for line_index in line_indexes:
            start, content_end, end = get_line_bounds(self.old, line_index)
            line = self.old.original[start:content_end]
            if line.strip() and self._continuation_kinds.get(line_index) != RegionKind.STRING:
                line = self._convert_indentation(line)
                if line.startswith(old_prefix):
                    line = new_prefix + line[len(old_prefix) :]
            ending = "" if self._converts_line_endings else self.old.original[content_end:end]
            segments += line, ending or self.line_ending
        return "".join(segments)

    def _convert_indentation(self, old_line: str) -> str:
        if not self._indentation_units:
            return old_line
        old_unit, new_unit = self._indentation_units
        level = 0
        while old_line.startswith(old_unit, level * len(old_unit)):
            level += 1
        return new_unit * level + old_line[level * len(old_unit) :]

    @cached_property
    def _indentation_units(self) -> tuple[str, str] | None:
        """The old and the new unit, if the change converted the file's indentation style."""
        old_lines, old_contents = set(self.old.lines), set(self.old.stripped_lines)
        is_reindented = [
            line not in old_lines and line.removesuffix("\r") not in old_lines
            for line, content in zip(self.new.lines, self.new.stripped_lines, strict=True)
            if content and line[0] in " \t" and content in old_contents
        ]
        if sum(is_reindented) <= _MIN_REINDENTED_RATIO * len(is_reindented):
            return None
        old_unit, new_unit = _find_indentation_unit(self.old), _find_indentation_unit(self.new)
        return (old_unit, new_unit) if old_unit and new_unit and old_unit != new_unit else None

    def render_replacement(
        self, new_range: range, old_indexes: Sequence[int], reindentation: Reindentation
    ) -> TextEdit:
        """Replace the lines in `new_range` with old lines and their surrounding blank lines."""
        old, new = self.old, self.new
        start, _, _ = get_line_bounds(new, new_range[0])
        _, content_end, end = get_line_bounds(new, new_range[-1])
        line_indexes = self.add_blank_lines(old_indexes, new_range.start - 1, new_range.stop)
        # Next to a changed line, the spacing of the new text takes precedence.
        first_index, last_index = old_indexes[0], old_indexes[-1]
        if _get_neighbor(old, first_index, -1) != _get_neighbor(new, new_range[0], -1):
            line_indexes = line_indexes[line_indexes.index(first_index) :]
        if _get_neighbor(old, last_index, 1) != _get_neighbor(new, new_range[-1], 1):
            line_indexes = line_indexes[: line_indexes.index(last_index) + 1]
        text = self.render_old_lines(line_indexes, reindentation)
        return TextEdit(start, end, text if content_end < end else strip_line_ending(text))

    def render_insertion(
        self, previous_index: int, old_indexes: Sequence[int], reindentation: Reindentation
    ) -> TextEdit:
        """Insert old lines after the new line `previous_index`, or at the start if it is -1."""
        text = self.render_old_lines(old_indexes, reindentation)
        if previous_index < 0:
            start, _, _ = get_line_bounds(self.new, 0)
            return TextEdit(start, start, text)
        _, content_end, end = get_line_bounds(self.new, previous_index)
        if content_end == end:  # The file has no final line ending.
            text = self.line_ending + strip_line_ending(text)
        return TextEdit(end, end, text)

    def render_deletion(self, new_range: range, max_blank_lines: int | None = None) -> TextEdit:
        """Delete the lines in `new_range`, and adjacent blank lines beyond `max_blank_lines`.

        By default the longer adjacent run of blank lines remains, or none at an end of the file.
        """
        new = self.new
        count_before = count_blank_lines(new, new_range.start - 1, -1)
        count_after = count_blank_lines(new, new_range.stop, 1)
        if max_blank_lines is None:
            is_first = new_range.start == count_before
            is_last = new_range.stop + count_after >= _count_lines(new)
            max_blank_lines = 0 if is_first or is_last else max(count_before, count_after)
        excess_count = max(count_before + count_after - max_blank_lines, 0)
        first_index = new_range.start - max(excess_count - count_after, 0)
        last_index = new_range[-1] + min(excess_count, count_after)
        start, _, _ = get_line_bounds(new, first_index)
        _, content_end, end = get_line_bounds(new, last_index)
        if content_end == end and first_index:  # The file has no final line ending.
            _, start, _ = get_line_bounds(new, first_index - 1)
        return TextEdit(start, end, "")

    def add_blank_lines(
        self, old_indexes: Sequence[int], previous_index: int, next_index: int
    ) -> list[int]:
        """Extend `old_indexes` by the adjacent blank lines that the insertion point lacks.

        `previous_index` and `next_index` are the new lines on both sides of the insertion point.
        """
        old, new = self.old, self.new
        start, stop = old_indexes[0], old_indexes[-1] + 1
        count_before = count_blank_lines(old, start - 1, -1)
        count_before -= count_blank_lines(new, previous_index, -1)
        count_after = count_blank_lines(old, stop, 1) - count_blank_lines(new, next_index, 1)
        return [*range(start - count_before, start), *old_indexes, *range(stop, stop + count_after)]


def get_line_bounds(source: SourceText, line_index: int) -> tuple[int, int, int]:
    """Return the offsets of a line's start (after any BOM), its line ending, and its end."""
    text = source.original
    start, end = source.line_offsets[line_index], source.line_offsets[line_index + 1]
    if line_index == 0 and text.startswith(BOM):
        start += len(BOM)
    if end > len(text):
        return start, len(text), len(text)
    return start, end - (2 if text.endswith("\r\n", start, end) else 1), end


def count_blank_lines(source: SourceText, line_index: int, step: int) -> int:
    """Count consecutive blank lines from `line_index`, upward (`step` -1) or downward (1)."""
    start, line_count = line_index, _count_lines(source)
    while 0 <= line_index < line_count and not source.stripped_lines[line_index]:
        line_index += step
    return abs(line_index - start)


def strip_line_ending(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")


def _get_neighbor(source: SourceText, line_index: int, step: int) -> str:
    """Return a prefix of the nearest non-blank line in the direction of `step`, or ""."""
    line_index += step * (1 + count_blank_lines(source, line_index + step, step))
    lines = source.stripped_lines
    return lines[line_index][:_NEIGHBOR_PREFIX_LENGTH] if 0 <= line_index < len(lines) else ""


def _find_indentation_unit(source: SourceText) -> str:
    """Return the most common increase of indentation from one line to the next, or ""."""
    indentations = [
        line[: len(line) - len(line.lstrip())]
        for line, content in zip(source.lines, source.stripped_lines, strict=True)
        if content
    ]
    counts = Counter(
        inner.removeprefix(outer)
        for outer, inner in pairwise(indentations)
        if inner != outer and inner.startswith(outer)
    )
    del counts[" "]  # It aligns the lines of a block comment, or stands for a BOM.
    return max(counts, key=counts.__getitem__, default="")


def _count_lines(source: SourceText) -> int:
    return len(source.lines) if source.lines[-1] else len(source.lines) - 1


def _count_line_endings(source: SourceText) -> dict[str, int]:
    text = source.original
    lf_count, crlf_count = text.count("\n"), text.count("\r\n")
    cr_count = 0 if lf_count else text.count("\r")
    return {"\n": lf_count - crlf_count, "\r\n": crlf_count, "\r": cr_count}
