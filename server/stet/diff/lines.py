"""Patience diff: it anchors on unique lines, because lines such as `}` mislead a plain diff."""

import re
from bisect import bisect_left
from collections import Counter
from itertools import accumulate

lazy from stet.diff.edits import TextEdit

type Hunk = tuple[range, range]  # old line indexes, new line indexes

_MAX_DEPTH = 6
_BLOCK_KEYWORDS = ("end", "else", "fi", "done")


def compute_hunks(old_lines: list[str], new_lines: list[str]) -> list[Hunk]:
    """Return the ranges of lines that differ, in order."""
    hunks: list[Hunk] = []

    def diff_ranges(old_start: int, old_end: int, start: int, end: int, depth: int) -> None:
        while old_start < old_end and start < end and old_lines[old_start] == new_lines[start]:
            old_start, start = old_start + 1, start + 1
        while old_start < old_end and start < end and old_lines[old_end - 1] == new_lines[end - 1]:
            old_end, end = old_end - 1, end - 1
        hunk = range(old_start, old_end), range(start, end)
        can_split = all(hunk) and depth < _MAX_DEPTH
        anchors = _find_anchors(old_lines, new_lines, hunk) if can_split else []
        if not anchors:
            if any(hunk):
                hunks.append(hunk)
            return
        for old_index, new_index in [*anchors, (old_end, end)]:
            if old_index > old_start or new_index > start:
                diff_ranges(old_start, old_index, start, new_index, depth + 1)
            old_start, start = old_index + 1, new_index + 1

    diff_ranges(0, len(old_lines), 0, len(new_lines), 0)
    return hunks


def compute_line_edits(old_text: str, new_text: str) -> list[TextEdit]:
    """Return the edits, each of whole lines, that turn `old_text` into `new_text`."""
    old_lines, new_lines = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old_text, new_text))
    offsets = [0, *accumulate(map(len, old_lines))]
    return [
        TextEdit(offsets[old.start], offsets[old.stop], "".join(new_lines[new.start : new.stop]))
        for old, new in compute_hunks(old_lines, new_lines)
    ]


def is_significant_line(stripped_line: str) -> bool:
    """Return whether `stripped_line` contains more than the delimiter of a block."""
    content = stripped_line.strip("{}[]();,<>/*# \t")
    return len(content) > 1 and stripped_line not in _BLOCK_KEYWORDS


def get_significant_lines(text: str) -> set[str]:
    """Return the distinct significant lines of `text`, stripped. They identify similar texts."""
    return set(filter(is_significant_line, map(str.strip, text.split("\n"))))


def _find_anchors(old_lines: list[str], new_lines: list[str], hunk: Hunk) -> list[tuple[int, int]]:
    """Return the longest common subsequence of the lines that occur once on each side of `hunk`."""
    old_range, new_range = hunk
    old_slice = old_lines[old_range.start : old_range.stop]
    new_slice = new_lines[new_range.start : new_range.stop]
    old_counts, new_counts = Counter(old_slice), Counter(new_slice)
    old_indexes = dict(zip(old_slice, old_range, strict=True))
    pairs = [
        (old_indexes[line], new_index)
        for new_index, line in zip(new_range, new_slice, strict=True)
        if new_counts[line] == 1 and old_counts.get(line) == 1 and is_significant_line(line)
    ]
    if pairs == sorted(pairs):  # No line moved.
        return pairs
    # Patience sorting finds the longest subsequence with increasing old indexes.
    pile_tops: list[int] = []
    pile_indexes = []
    for old_index, _ in pairs:
        pile_index = bisect_left(pile_tops, old_index)
        pile_tops[pile_index : pile_index + 1] = [old_index]
        pile_indexes.append(pile_index)
    anchors: list[tuple[int, int]] = []
    for pair, pile_index in zip(reversed(pairs), reversed(pile_indexes), strict=True):
        if pile_index == len(pile_tops) - len(anchors) - 1:
            anchors.append(pair)
    return anchors[::-1]
