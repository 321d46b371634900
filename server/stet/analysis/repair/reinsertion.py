"""Builds the edits that restore old definitions which no placeholder replaced."""

from operator import attrgetter

from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.outline.trivia import get_leading_trivia
from stet.analysis.repair.matching import OutlineMatching
from stet.analysis.repair.rendering import EditRenderer, count_blank_lines
from stet.analysis.repair.sibling_matching import UnmatchedRange
from stet.diff.edits import TextEdit


def build_reinsertion_edits(
    matching: OutlineMatching, old_nodes: list[Node], renderer: EditRenderer
) -> list[TextEdit] | None:
    """Insert each node after its old predecessor. Return None if one may have been renamed."""
    edits = []
    filled_ranges: set[UnmatchedRange] = set()
    for node in sorted(old_nodes, key=attrgetter("line_index")):
        unmatched, index = matching.unmatched_locations.get(node, (None, 0))
        if unmatched is None or unmatched.is_ambiguous:
            return None
        block = unmatched.parent
        assert block.matched_node
        start = (get_leading_trivia(unmatched.old_nodes, index) or [node])[0].line_index
        previous_index = _find_insertion_line(unmatched, node.name)
        previous_index += min(
            count_blank_lines(renderer.new, previous_index + 1, 1),
            count_blank_lines(renderer.old, start - 1, -1),
        )
        line_indexes = list(range(start, node.end_index))
        line_indexes = renderer.add_blank_lines(line_indexes, previous_index, previous_index + 1)
        if unmatched in filled_ranges:  # The previous edit has the separating blank lines.
            line_indexes = line_indexes[line_indexes.index(start) :]
        filled_ranges.add(unmatched)
        reindentation = block.matched_node.indentation, block.indentation
        edits.append(renderer.render_insertion(previous_index, line_indexes, reindentation))
    return edits


def _find_insertion_line(unmatched: UnmatchedRange, name: str) -> int:
    """Return the index of the new line after which the definition of `name` belongs.

    New imports and constants precede the definition, since it may depend on them.
    """
    previous_node = unmatched.previous_node
    for node in unmatched.new_nodes:
        if (
            node.kind != NodeKind.STATEMENT
            or node.children
            or node.is_decorator
            or name in node.code
        ):
            break
        previous_node = node
    return previous_node.end_index - 1 if previous_node else unmatched.parent.line_index
