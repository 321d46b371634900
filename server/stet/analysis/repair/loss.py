"""Describes which old lines and definitions a finding lost."""

from collections.abc import Sequence

from stet.analysis.models import LostCode
from stet.analysis.outline.tree import Outline


def build_lost_code(old_outline: Outline, line_indexes: Sequence[int]) -> LostCode:
    """Describe the old lines at `line_indexes`, with the names of their outermost definitions."""
    names: dict[str, None] = {}
    definition_end = 0
    for line_index in line_indexes:
        node = old_outline.nodes_by_line.get(line_index) if line_index >= definition_end else None
        if node and (name := node.name):
            names[name] = None
            definition_end = node.end_index
    return LostCode(old_outline.source, line_indexes, list(names))
