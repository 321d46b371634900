"""The result of resolving one placeholder: the old lines that it replaced, or why it has none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from stet.analysis.outline.tree import Node, Outline
from stet.analysis.repair.reasons import Ambiguity, AmbiguityKind, DeclineReason
from stet.analysis.repair.rendering import NO_REINDENTATION, Reindentation
from stet.analysis.repair.sibling_matching import UnmatchedRange
from stet.diff.edits import TextEdit


class Strategy(StrEnum):
    """How an expansion was found."""

    INLINE = auto()  # The placeholder is inside a statement that matches an old one.
    SIBLINGS = auto()  # The old nodes between the placeholder's matched siblings.
    ANCHORS = auto()  # The old lines between the lines above and below it.
    UNIQUE_NEIGHBOR = auto()  # The lost siblings of a neighbor that occurs once in the old text.
    REDUNDANT = auto()  # Nothing was lost near it.
    USED_DEFINITION = auto()  # There is no placeholder, but the new text uses a lost definition.


@dataclass(frozen=True)
class Expansion:
    """The old lines at `line_indexes` replace a placeholder and the `stubs` next to it.

    It is verified if it has no `ambiguities`. `displaced_nodes` return to their old positions.
    `direct_edits` change parts of lines; for `Strategy.INLINE` they restore `line_indexes`.
    `shared_indexes` are lines that another placeholder restores, although this one might.
    `unmatched` is the range that contains the placeholder, if its block has a match.
    """

    strategy: Strategy
    line_indexes: Sequence[int] = ()
    stubs: Sequence[Node] = ()
    reindentation: Reindentation = NO_REINDENTATION
    ambiguities: Sequence[Ambiguity] = ()
    displaced_nodes: Sequence[Node] = ()
    direct_edits: Sequence[TextEdit] = ()
    shared_indexes: Sequence[int] = ()
    unmatched: UnmatchedRange | None = None

    @property
    def restored_indexes(self) -> Sequence[int]:
        if not self.displaced_nodes:
            return self.line_indexes
        displaced_indexes = (index for node in self.displaced_nodes for index in node.line_range)
        return sorted({*self.line_indexes, *displaced_indexes})

    @property
    def lost_indexes(self) -> Sequence[int]:
        """The old lines that the finding reports."""
        return self.restored_indexes or self.shared_indexes

    def add_ambiguity(self, kind: AmbiguityKind, old_line_index: int) -> Expansion:
        """Return a copy with one more ambiguity."""
        return replace(self, ambiguities=(*self.ambiguities, Ambiguity(kind, old_line_index)))


@dataclass(frozen=True)
class Declined:
    """There is no repair. `lost_indexes` are the old lines that the user can choose from."""

    reason: DeclineReason
    lost_indexes: Sequence[int] = ()


type Resolution = Expansion | Declined


def list_node_lines(old_nodes: Iterable[Node]) -> list[int]:
    """Return the line indexes of `old_nodes`, with the blank lines that separate them."""
    line_indexes: list[int] = []
    for node in old_nodes:
        start, lines = node.line_index, node.outline.source.stripped_lines
        while line_indexes and start - 1 > line_indexes[-1] and not lines[start - 1]:
            start -= 1
        line_indexes += range(start, node.end_index)
    return line_indexes


def list_outermost_nodes(outline: Outline, line_indexes: Sequence[int]) -> list[Node]:
    """Return the nodes at `line_indexes` whose parent is not among them."""
    index_set = set(line_indexes)
    nodes = filter(None, map(outline.nodes_by_line.get, line_indexes))
    return [node for node in nodes if node.parent.line_index not in index_set]


def collect_line_indexes(line_index_lists: Iterable[Sequence[int]]) -> set[int]:
    """Return the union of `line_index_lists`, reading a shared list only once."""
    unique_lists = {id(line_indexes): line_indexes for line_indexes in line_index_lists}
    return {index for line_indexes in unique_lists.values() for index in line_indexes}
