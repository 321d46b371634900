"""Aligns the lines of both texts at minimum cost, with each placeholder as a wildcard.

It ignores block structure, so it is independent of the outline matching, and it still works if a
placeholder elides one end of a block. A forward and a backward pass give the cost of every extent
of a placeholder, and thus tell whether a second extent is about as likely as the best one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, dropwhile, takewhile
from typing import NamedTuple

from stet.analysis.outline.bindings import WORD_PATTERN
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.source import SourceText, TextChange
from stet.diff.lines import Hunk, is_significant_line

_INSERTION_COST = 1000
_UNIQUE_LINE_INSERTION_COST = 2000  # The old text has the line once, so this is a move or a copy.
_DELETION_OPEN_COST = 600
_DELETION_EXTENSION_COST = 40
_REINDENTATION_COST = 700
_SUBSTITUTION_COST = 1600  # Common words reduce it, down to `_DELETION_OPEN_COST`.
_INDENTATION_MISMATCH_COST = 550  # At either end of a placeholder.
_EMPTY_EXTENT_COST = 700
_INFINITE_COST = 1 << 40
_MIN_COST_DIFFERENCE = 300  # By which the best extent must be cheaper than all others.

_CONTEXT_LINE_COUNT = 6  # Twice as many unchanged lines separate two independent alignments.
_MAX_TOTAL_CELLS = 300_000
_MAX_LINE_LENGTH = 500


class AlignedExtent(NamedTuple):
    """The `old_range` that a placeholder replaced, without blank lines at its ends.

    An end is unique if no other position has a similar cost, or the same adjacent line.
    """

    old_range: range
    has_unique_start: bool
    has_unique_stop: bool


class _Line(NamedTuple):
    """A non-blank line, or a wildcard if `text` is empty.

    It `is_unique` if it is significant, and the old text has it exactly once.
    """

    line_index: int
    text: str
    indent_width: int
    words: frozenset[str]
    is_unique: bool

    @property
    def key(self) -> tuple[str, int]:
        return self.text, self.indent_width


class _Wildcard(NamedTuple):
    """The costs of starting and of stopping at each position between the old lines."""

    start_costs: list[int]
    stop_costs: list[int]


class _Literal(NamedTuple):
    """The cost of inserting a new line, and of aligning it with each old line."""

    insertion_cost: int
    substitution_costs: list[int]


def align_placeholders(
    change: TextChange, new: MaskedSource, groups: Sequence[PlaceholderGroup]
) -> dict[int, AlignedExtent]:
    """Map the first line index of each of `groups` to its extent.

    A group has no entry if its extent is empty, or its hunk would exceed `_MAX_TOTAL_CELLS`.
    """
    start_indexes = {group.line_range.start for group in groups}
    old, line_counts = change.old, Counter(change.old.stripped_lines)
    unique_lines = {line for line, count in line_counts.items() if count == 1}
    extents: dict[int, AlignedExtent] = {}
    available_cells = _MAX_TOTAL_CELLS
    for old_range, new_range in _merge_hunks(change):
        cell_count = len(old_range) * len(new_range)
        if start_indexes.isdisjoint(new_range) or cell_count > available_cells:
            continue
        available_cells -= cell_count
        old_lines = _read_lines(old, old.lines, old_range, set(), unique_lines)
        new_lines = _read_lines(
            change.new, new.visible_lines, new_range, start_indexes, unique_lines
        )
        extents.update(_align_lines(old_lines, new_lines))
    return extents


def _merge_hunks(change: TextChange) -> list[Hunk]:
    """Return the hunks of `change` with context lines, merged where those overlap."""
    merged_hunks: list[Hunk] = []
    for hunk in change.hunks:
        old_range, new_range = (
            range(
                max(line_range.start - _CONTEXT_LINE_COUNT, 0),
                min(line_range.stop + _CONTEXT_LINE_COUNT, len(source.lines)),
            )
            for line_range, source in zip(hunk, (change.old, change.new), strict=True)
        )
        if merged_hunks and new_range.start <= merged_hunks[-1][1].stop:
            previous_old_range, previous_new_range = merged_hunks.pop()
            old_range = range(previous_old_range.start, old_range.stop)
            new_range = range(previous_new_range.start, new_range.stop)
        merged_hunks.append((old_range, new_range))
    return merged_hunks


def _read_lines(
    source: SourceText,
    visible_lines: list[str],
    line_range: range,
    wildcard_indexes: set[int],
    unique_lines: set[str],
) -> list[_Line]:
    """A wildcard follows the code of its line, if there is any."""
    lines = []
    for index in line_range:
        line = source.lines[index].expandtabs(4)
        indent_width = len(line) - len(line.lstrip())
        if text := visible_lines[index].strip():
            words = frozenset(WORD_PATTERN.findall(text, 0, _MAX_LINE_LENGTH))
            is_unique = text in unique_lines and is_significant_line(text)
            lines.append(_Line(index, text, indent_width, words, is_unique))
        if index in wildcard_indexes:
            lines.append(_Line(index, "", indent_width, frozenset(), is_unique=False))
    return lines


def _align_lines(
    old_lines: list[_Line], new_lines: list[_Line]
) -> Iterator[tuple[int, AlignedExtent]]:
    steps = [
        _build_literal(old_lines, line)
        if line.text
        else _build_wildcard(old_lines, line, next_line)
        for line, next_line in zip(new_lines, [*new_lines[1:], None], strict=True)
    ]
    prefix_costs = _compute_prefix_costs(steps, len(old_lines))
    suffix_costs = _compute_prefix_costs(list(map(_reverse_step, steps[::-1])), len(old_lines))
    extents = {
        index: _find_best_extent(step, prefix_costs[index], suffix_costs[-index - 2][::-1])
        for index, step in enumerate(steps)
        if isinstance(step, _Wildcard)
    }
    new_texts = {line.text for line in new_lines if line.is_unique}
    retained_indexes = {index for index, line in enumerate(old_lines) if line.text in new_texts}
    retained_indexes.update(*(range(start, stop) for start, stop, *_ in extents.values()))
    for index, (start, stop, has_cheapest_start, has_cheapest_stop) in extents.items():
        if start == stop:
            continue
        adjacent_keys = [line.key for line in new_lines[max(index - 1, 0) : index + 2]]
        repeats_above, repeats_below = (
            _has_repeated_anchor(old_lines, outward_indexes, retained_indexes, adjacent_keys)
            for outward_indexes in (range(start - 1, -1, -1), range(stop, len(old_lines)))
        )
        extent = AlignedExtent(
            range(old_lines[start].line_index, old_lines[stop - 1].line_index + 1),
            has_unique_start=has_cheapest_start and not repeats_above,
            has_unique_stop=has_cheapest_stop and not repeats_below,
        )
        yield new_lines[index].line_index, extent


def _build_literal(old_lines: list[_Line], line: _Line) -> _Literal:
    def compute_cost(old: _Line) -> int:
        if old.indent_width != line.indent_width:
            return _REINDENTATION_COST if old.text == line.text else _INFINITE_COST
        if old.text == line.text:
            return 0
        similarity = 2 * len(old.words & line.words) / (len(old.words) + len(line.words) or 1)
        return _SUBSTITUTION_COST - int(similarity * (_SUBSTITUTION_COST - _DELETION_OPEN_COST))

    insertion_cost = _UNIQUE_LINE_INSERTION_COST if line.is_unique else _INSERTION_COST
    return _Literal(insertion_cost, list(map(compute_cost, old_lines)))


def _build_wildcard(old_lines: list[_Line], line: _Line, next_line: _Line | None) -> _Wildcard:
    """A placeholder is indented like its first line, and the next line must fit after its last."""
    widths = [*(old.indent_width for old in old_lines), 0]
    next_width = next_line.indent_width if next_line else 0
    return _Wildcard(
        [0 if width == line.indent_width else _INDENTATION_MISMATCH_COST for width in widths],
        [
            0 if width <= next_width <= max(width, previous_width) else _INDENTATION_MISMATCH_COST
            for previous_width, width in zip([0, *widths], widths, strict=False)
        ],
    )


def _reverse_step(step: _Literal | _Wildcard) -> _Literal | _Wildcard:
    if isinstance(step, _Literal):
        return _Literal(step.insertion_cost, step.substitution_costs[::-1])
    return _Wildcard(step.stop_costs[::-1], step.start_costs[::-1])


def _compute_prefix_costs(steps: list[_Literal | _Wildcard], old_count: int) -> list[list[int]]:
    """Return Gotoh's matrix: `[j][i]` is the minimum cost of `steps[:j]` and `i` old lines."""
    rows = [_add_deletions([0, *[_INFINITE_COST] * old_count])]
    for step in steps:
        previous_row = rows[-1]
        if isinstance(step, _Literal):
            skip_cost = step.insertion_cost
            costs = _add_costs(previous_row, step.substitution_costs)
        else:
            skip_cost = _EMPTY_EXTENT_COST
            start_costs = list(accumulate(_add_costs(previous_row, step.start_costs), min))
            costs = _add_costs(start_costs, step.stop_costs[1:])
        skip_costs = [cost + skip_cost for cost in previous_row]
        row = list(map(min, skip_costs, [_INFINITE_COST, *costs], strict=True))
        rows.append(_add_deletions(row))
    return rows


def _add_costs(first_costs: list[int], second_costs: list[int]) -> list[int]:
    return [first + second for first, second in zip(first_costs, second_costs, strict=False)]


def _add_deletions(row: list[int]) -> list[int]:
    """Lower each cost of `row` to that of an earlier position and a deletion, if that is less."""
    deletion_cost = _INFINITE_COST
    for index, cost in enumerate(row):
        if deletion_cost < cost:
            row[index] = deletion_cost
        deletion_cost = min(deletion_cost + _DELETION_EXTENSION_COST, cost + _DELETION_OPEN_COST)
    return row


def _find_best_extent(
    wildcard: _Wildcard, prefix_costs: list[int], suffix_costs: list[int]
) -> tuple[int, int, bool, bool]:
    """Return the cheapest start and stop, and whether each leads by `_MIN_COST_DIFFERENCE`."""
    before = _add_costs(prefix_costs, wildcard.start_costs)
    after = _add_costs(suffix_costs, wildcard.stop_costs)
    start_totals = _add_costs(before, [*reversed([*accumulate(after[:0:-1], min)]), _INFINITE_COST])
    stop_totals = _add_costs(after, [_INFINITE_COST, *accumulate(before, min)])
    total = min(start_totals)
    empty_total = min(_add_costs(prefix_costs, suffix_costs)) + _EMPTY_EXTENT_COST
    if empty_total < total:
        return 0, 0, False, False
    has_cheapest_start, has_cheapest_stop = (
        sum(1 for other in (*totals, empty_total) if other < total + _MIN_COST_DIFFERENCE) == 1
        for totals in (start_totals, stop_totals)
    )
    return (
        start_totals.index(total),
        stop_totals.index(total),
        has_cheapest_start,
        has_cheapest_stop,
    )


def _has_repeated_anchor(
    old_lines: list[_Line],
    outward_indexes: range,
    retained_indexes: set[int],
    anchor_keys: list[tuple[str, int]],
) -> bool:
    """Whether an anchor such as `}` recurs after lost lines, so the extent may include those."""
    indexes = takewhile(lambda index: index not in retained_indexes, outward_indexes)
    lines = [old_lines[index] for index in indexes]
    if not lines or lines[0].key not in anchor_keys:
        return False
    lost_lines = dropwhile(lambda line: not line.is_unique, lines)
    return any(line.key == lines[0].key for line in lost_lines)
