"""The third stage: the edits that replace a placeholder, or delete a redundant one."""

import sys

from stet.analysis.outline.tree import Node
from stet.analysis.repair.expansion import Expansion, Strategy
from stet.analysis.repair.matching import OutlineMatching
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.repair.reinsertion import build_reinsertion_edits
from stet.analysis.repair.rendering import EditRenderer, count_blank_lines
from stet.analysis.source import SourceText
from stet.diff.edits import TextEdit

_MAX_WHITESPACE_LENGTH = 200


def render_edits(
    group: PlaceholderGroup, expansion: Expansion, matching: OutlineMatching, renderer: EditRenderer
) -> list[TextEdit]:
    """Return the edits of the new text that apply `expansion`, in the order of the old text."""
    placeholder = matching.new.placeholder_nodes[group.line_range.start]
    first_index = expansion.line_indexes[0] if expansion.line_indexes else sys.maxsize
    earlier_nodes = [node for node in expansion.displaced_nodes if node.line_index < first_index]
    later_nodes = [node for node in expansion.displaced_nodes if node.line_index >= first_index]
    return [
        *expansion.direct_edits,
        *(build_reinsertion_edits(matching, earlier_nodes, renderer) or ()),
        *_render_placeholder(group, placeholder, expansion, renderer),
        *(build_reinsertion_edits(matching, later_nodes, renderer) or ()),
    ]


def _render_placeholder(
    group: PlaceholderGroup, placeholder: Node, expansion: Expansion, renderer: EditRenderer
) -> list[TextEdit]:
    if expansion.strategy == Strategy.INLINE:
        return []
    old_indexes, reindentation = expansion.line_indexes, expansion.reindentation
    if not old_indexes:
        if not group.is_standalone:
            return _build_span_deletions(group, renderer.new)
        blank_line_count = _count_old_blank_lines(placeholder, renderer)
        return [renderer.render_deletion(group.line_range, blank_line_count)]
    if not group.replaces_line:
        return [
            *_build_span_deletions(group, renderer.new),
            renderer.render_insertion(group.line_range[-1], old_indexes, reindentation),
            *(
                renderer.render_deletion(stub.line_range, max_blank_lines=sys.maxsize)
                for stub in expansion.stubs
            ),
        ]
    nodes = (placeholder, *expansion.stubs)
    new_range = range(min(node.line_index for node in nodes), max(node.end_index for node in nodes))
    return [renderer.render_replacement(new_range, old_indexes, reindentation)]


def _count_old_blank_lines(placeholder: Node, renderer: EditRenderer) -> int | None:
    """Count the old blank lines before the node that follows `placeholder`, if it has a match."""
    next_index = placeholder.end_index + count_blank_lines(renderer.new, placeholder.end_index, 1)
    next_node = placeholder.outline.nodes_by_line.get(next_index)
    if not next_node or not next_node.matched_node:
        return None
    return count_blank_lines(renderer.old, next_node.matched_node.line_index - 1, -1)


def _build_span_deletions(group: PlaceholderGroup, new: SourceText) -> list[TextEdit]:
    """Delete each placeholder with its preceding whitespace, or its following if it is first."""
    edits = []
    for start, end in group.spans:
        prefix_start = max(group.line_start, start - _MAX_WHITESPACE_LENGTH)
        if prefix := new.text[prefix_start:start].rstrip(" \t"):
            start = prefix_start + len(prefix)
        else:
            suffix = new.text[end : min(group.line_end, end + _MAX_WHITESPACE_LENGTH)]
            end += len(suffix) - len(suffix.lstrip())
        edits.append(TextEdit(start, min(end, group.line_end), ""))
    return edits
