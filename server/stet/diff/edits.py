"""Text edits: normalizes a set of replacements and applies it."""

from collections.abc import Iterable
from typing import NamedTuple


class TextEdit(NamedTuple):
    """Replaces the characters from offset `start` up to, but excluding, offset `end`."""

    start: int
    end: int
    replacement: str


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    """Return `text` after `edits`. Raises ValueError unless they are ordered and disjoint."""
    segments: list[str] = []
    offset = 0
    for start, end, replacement in edits:
        if start < offset:
            raise ValueError(f"edit at offset {start} overlaps the edit that ends at {offset}")
        segments += text[offset:start], replacement
        offset = end
    return "".join(segments) + text[offset:]


def merge_edits(edits: Iterable[TextEdit]) -> list[TextEdit]:
    """Sort `edits`, and join those that touch or overlap. Equal ranges keep their input order."""
    merged_edits: list[TextEdit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if merged_edits and edit.start <= merged_edits[-1].end:
            start, end, replacement = merged_edits.pop()
            edit = TextEdit(start, max(end, edit.end), replacement + edit.replacement)
        merged_edits.append(edit)
    return merged_edits


def drop_overlapping_edits(edits: Iterable[TextEdit]) -> list[TextEdit]:
    """Sort `edits`, and omit those that overlap an earlier one."""
    disjoint_edits: list[TextEdit] = []
    for edit in sorted(edits):
        if not disjoint_edits or edit.start >= disjoint_edits[-1].end:
            disjoint_edits.append(edit)
    return disjoint_edits
