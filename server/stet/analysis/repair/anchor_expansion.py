"""Expands a placeholder to its extent in the line alignment, regardless of block boundaries.

Its anchors are the nearest non-blank lines above and below it.
"""

from collections import Counter
from collections.abc import Mapping, Set
from functools import cached_property
from itertools import islice, takewhile

from stet.analysis.outline.tree import Node, NodeKind, Outline
from stet.analysis.repair.boundaries import is_named_block
from stet.analysis.repair.expansion import (
    Expansion,
    Strategy,
    list_node_lines,
    list_outermost_nodes,
)
from stet.analysis.repair.line_alignment import AlignedExtent
from stet.analysis.repair.matching import OutlineMatching, find_body_start
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.repair.reasons import AmbiguityKind
from stet.analysis.repair.rendering import count_blank_lines
from stet.analysis.source import TextChange
from stet.diff.lines import is_significant_line

_CONTEXT_LINE_COUNT = 3
_MAX_SCANNED_LINES = 60
_MAX_MOVED_RATIO = 0.25  # Of the lines between the anchors that are still in the new text.


class AnchorExpander:
    """`assigned_indexes` are the old lines that the other strategies have given to placeholders."""

    def __init__(
        self,
        change: TextChange,
        matching: OutlineMatching,
        extents: Mapping[int, AlignedExtent],
        assigned_indexes: Set[int],
    ) -> None:
        self._extents = extents
        self._change = change
        self._matching = matching
        self._assigned_indexes = assigned_indexes

    def expand_between_anchors(
        self, group: PlaceholderGroup, placeholder: Node, sibling_expansion: Expansion | None
    ) -> Expansion | None:
        """Return None if the alignment has no extent, or `sibling_expansion` is more likely."""
        extent = self._extents.get(placeholder.line_index)
        if not placeholder.is_placeholder_line or not extent or self._has_moved(extent.old_range):
            return None
        old_range = extent.old_range
        sibling_indexes = set(sibling_expansion.line_indexes if sibling_expansion else ())
        expansion = Expansion(Strategy.ANCHORS, old_range)
        if sibling_indexes == set(old_range):
            return None
        is_anchored = self._is_anchored(placeholder, old_range)
        # An end on which both methods agree need not be unique in the alignment.
        has_clear_start = (
            extent.has_unique_start or min(sibling_indexes, default=-1) == old_range[0]
        )
        has_clear_stop = extent.has_unique_stop or max(sibling_indexes, default=-1) == old_range[-1]
        if not (is_anchored and has_clear_start and has_clear_stop):
            if self._restores_bracket_balance or (is_anchored and not sibling_indexes):
                return expansion.add_ambiguity(AmbiguityKind.UNCERTAIN_EXTENT, old_range[-1])
            return None
        if (index := self._find_adjacent_lost_block(old_range, sibling_indexes)) is not None:
            if not self._has_unpaired_brackets and index in sibling_indexes:
                expansion = sibling_expansion or expansion
            return expansion.add_ambiguity(
                AmbiguityKind.UNCERTAIN_EXTENT, expansion.line_indexes[-1]
            )
        if not sibling_expansion or not self._is_outline_reliable(placeholder):
            return expansion
        if self._count_code_lines(sibling_indexes - set(old_range)).keys() - (
            self._change.removed_lines.keys()
        ):
            return expansion  # The siblings include an anchor, which would return twice.
        extra_indexes = [index for index in old_range if index not in sibling_indexes]
        if not extra_indexes:
            return None
        has_extra_code = self._count_code_lines(old_range) - self._count_code_lines(sibling_indexes)
        if not has_extra_code and not self._are_comments_in_block(extra_indexes, placeholder):
            return None
        outer_nodes = [
            node
            for node in list_outermost_nodes(self._matching.old, extra_indexes)
            if node.kind == NodeKind.STATEMENT
            and len(node.indentation) < len(placeholder.indentation)
        ]
        if not outer_nodes or not sibling_indexes:
            return expansion
        is_at_end = placeholder.end_index == self._matching.new.root.end_index
        needed_names = {*group.mentioned_names, *self._matching.new.masked.words}
        if is_at_end or any(node.name in needed_names for node in outer_nodes):
            return expansion
        return expansion.add_ambiguity(AmbiguityKind.MAY_BE_DELETED, outer_nodes[0].line_index)

    def expand_from_neighbor(self, placeholder: Node) -> Expansion | None:
        """In a block with no match, follow a sibling that occurs once in each text."""
        siblings = placeholder.parent.children
        index = siblings.index(placeholder)
        for step, neighbors in ((1, siblings[:index][-1:]), (-1, siblings[index + 1 : index + 2])):
            if old := next(map(self._matching.unique_line_matches.get, neighbors), None):
                old_siblings = old.parent.children[::step]
                following_nodes = old_siblings[old_siblings.index(old) + 1 :]
                if nodes := list(takewhile(self._is_lost_statement, following_nodes))[::step]:
                    expansion = Expansion(
                        Strategy.UNIQUE_NEIGHBOR,
                        list_node_lines(nodes),
                        reindentation=(old.indentation, neighbors[0].indentation),
                    )
                    return expansion.add_ambiguity(
                        AmbiguityKind.UNMATCHED_BLOCK, nodes[0].line_index
                    )
        return None

    def _is_lost_statement(self, old: Node) -> bool:
        return (
            old.kind != NodeKind.CONTINUATION
            and not old.matched_node
            and old.line_index not in self._assigned_indexes
            and self._change.old.stripped_lines[old.line_index] in self._change.removed_lines
        )

    @cached_property
    def _restores_bracket_balance(self) -> bool:
        """Whether the new text has unpaired brackets, and the aligned extents complete them."""
        old_counts = self._matching.old.masked.bracket_counts
        new_counts = self._matching.new.masked.bracket_counts
        restored_counts = (old_counts[i] for item in self._extents.values() for i in item.old_range)
        old_depth, new_depth, restored_depth = (
            sum(open_count - close_count for close_count, open_count in counts)
            for counts in (old_counts, new_counts, restored_counts)
        )
        return self._has_unpaired_brackets and new_depth + restored_depth == old_depth

    @property
    def _has_unpaired_brackets(self) -> bool:
        return self._matching.new.masked.bracket_depth != self._matching.old.masked.bracket_depth

    def _is_anchored(self, placeholder: Node, old_range: range) -> bool:
        """Whether the lines above and below `placeholder` are those around `old_range`."""
        old, new = self._matching.old, self._matching.new
        return all(
            _is_same_node(
                _get_adjacent_node(old, old_range, step),
                _get_adjacent_node(new, placeholder.line_range, step),
            )
            for step in (-1, 1)
        )

    def _find_adjacent_lost_block(self, old_range: range, sibling_indexes: set[int]) -> int | None:
        """Return the index of a lost block next to `old_range`, which may be elided too.

        New code that was adapted from such a block aligns with it as if it were an edit.
        """
        old, removed_lines = self._matching.old, self._change.removed_lines
        following_indexes = range(old_range.stop, len(old.source.lines))[:_MAX_SCANNED_LINES]
        nodes = filter(None, map(old.nodes_by_line.get, following_indexes))
        next_node = next(
            (n for n in nodes if n.kind == NodeKind.STATEMENT and not n.is_trivia), None
        )
        outer_indexes = sorted(sibling_indexes - set(old_range))
        for node in filter(None, (next_node, *list_outermost_nodes(old, outer_indexes))):
            if (
                node.children
                and is_named_block(node)
                and old.source.stripped_lines[node.line_index] in removed_lines
                and node.name not in self._matching.new.masked.words
                and not any(node.line_index in item.old_range for item in self._extents.values())
            ):
                return node.line_index
        return None

    def _has_moved(self, old_range: range) -> bool:
        """Whether much of `old_range` is still in the new text."""
        stripped_lines = self._change.old.stripped_lines[old_range.start : old_range.stop]
        lines = list(filter(is_significant_line, stripped_lines))
        moved_count = sum(1 for line in lines if line not in self._change.removed_lines)
        return moved_count > _MAX_MOVED_RATIO * len(lines)

    def _count_code_lines(self, old_indexes: range | set[int]) -> Counter[str]:
        masked_lines, lines = self._matching.old.masked.lines, self._change.old.stripped_lines
        return Counter(
            lines[index]
            for index in old_indexes
            if is_significant_line(masked_lines[index].strip())
        )

    def _are_comments_in_block(self, old_indexes: list[int], placeholder: Node) -> bool:
        """Whether the lines are comments at the depth of `placeholder`, and it is a whole hunk."""
        old = self._matching.old
        return self._change.get_hunk(placeholder.line_index)[1] == placeholder.line_range and all(
            not old.masked.lines[node.line_index].strip()
            and len(node.indentation) >= len(placeholder.indentation)
            for node in filter(None, map(old.nodes_by_line.get, old_indexes))
        )

    def _is_outline_reliable(self, placeholder: Node) -> bool:
        """Return False if brackets were elided, or an old line near `placeholder` has no match."""
        if self._has_unpaired_brackets:
            return False
        new, lines = self._matching.new, self._change.new.stripped_lines
        preceding_indexes = range(placeholder.line_index - 1, -1, -1)
        following_indexes = range(placeholder.end_index, len(lines))
        for line_indexes in (preceding_indexes, following_indexes):
            for index in islice(filter(lines.__getitem__, line_indexes), _CONTEXT_LINE_COUNT):
                node = new.nodes_by_line.get(index)
                while node and not node.parent.contains_target:
                    node = node.parent
                if node and node.kind != NodeKind.PLACEHOLDER and not node.matched_node:
                    if lines[index] in self._change.added_lines:
                        break
                    return False
        return True


def _get_adjacent_node(outline: Outline, line_range: range, step: int) -> Node | None:
    """Return the first non-blank line above (`step` -1) or below (1), or None at the file's end."""
    index = line_range.stop if step > 0 else line_range.start - 1
    return outline.nodes_by_line.get(index + step * count_blank_lines(outline.source, index, step))


def _is_same_node(old: Node | None, new: Node | None) -> bool:
    """Whether `new` is the line `old`, or an edit of it by the outline matching."""
    if not old or not new:
        return old is new
    if old.indentation != new.indentation and not new.code.startswith("</"):
        return False  # Only in markup does indentation have no meaning.
    if old.code == new.code:
        return True
    # Either signature may span several lines, and then the line is only a part of it.
    has_same_extent = find_body_start(old) == old.line_index + 1
    return new.matched_node is old and has_same_extent and (bool(new.children) or not old.children)
