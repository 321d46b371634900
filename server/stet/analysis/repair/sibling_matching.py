"""Matches the children of an old node with the children of its new version."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from stet.analysis.outline.line_patterns import get_line_pattern, is_filler
from stet.analysis.outline.tree import Node, NodeKind, add_match
from stet.analysis.outline.trivia import collect_leading_trivia
from stet.analysis.repair.boundary_matching import match_boundary_edits
from stet.analysis.repair.edit_matching import get_block_text, match_edited_nodes
from stet.analysis.repair.folded_branches import is_folded_branch
from stet.analysis.repair.similarity import SimilarityScorer, is_distinct_entity
from stet.analysis.repair.trivia_matching import match_leading_trivia
from stet.diff.lines import compute_hunks

_DOCSTRING_QUOTES = ('"""', "'''")
_MAX_GENERIC_OPENING_LENGTH = 7


@dataclass(eq=False)
class UnmatchedRange:
    """The unmatched siblings between two matches, in the new block `parent`.

    `previous_node` and `next_node` are the new nodes of those matches. `is_ambiguous` is true if
    a node in the range may be either an edit or an addition.
    """

    parent: Node
    previous_node: Node | None
    next_node: Node | None
    old_nodes: list[Node]
    new_nodes: list[Node]
    is_ambiguous: bool = False


def match_children(
    parent: Node, old_nodes: list[Node], new_nodes: list[Node]
) -> list[UnmatchedRange]:
    """Match `old_nodes` with `new_nodes`, and return the ranges between the matches."""
    trivia = collect_leading_trivia(new_nodes)
    old_candidates = [node for node in old_nodes if not node.matched_node]
    new_candidates = [
        node
        for node in new_nodes
        if node.kind != NodeKind.PLACEHOLDER
        and not node.matched_node
        and not _is_weak_anchor(node, trivia)
    ]
    _match_continuations(old_candidates, new_candidates)
    _match_docstrings(old_nodes, new_candidates)
    for get_key in (_get_distinctive_opening, attrgetter("identity"), get_block_text):
        _match_unique_keys(old_candidates, new_candidates, get_key)
    scorer = SimilarityScorer(old_nodes)
    ambiguous_nodes: set[Node] = set()
    for unmatched in _list_unmatched_ranges(parent, old_nodes, new_nodes):
        nodes = (*unmatched.old_nodes, *unmatched.new_nodes)
        if unmatched.old_nodes and any(node.contains_target for node in nodes):
            non_trivia = [node for node in unmatched.new_nodes if node not in trivia]
            if not match_edited_nodes(unmatched.old_nodes, non_trivia, scorer):
                ambiguous_nodes.update(unmatched.new_nodes)
    match_leading_trivia(old_nodes, new_nodes, trivia)
    if any(node.kind == NodeKind.PLACEHOLDER for node in new_nodes):
        for unmatched in _list_unmatched_ranges(parent, old_nodes, new_nodes):
            if not match_boundary_edits(unmatched.old_nodes, unmatched.new_nodes, scorer):
                ambiguous_nodes.update(unmatched.new_nodes)
    ranges = _list_unmatched_ranges(parent, old_nodes, new_nodes)
    for unmatched in ranges:
        unmatched.is_ambiguous = not ambiguous_nodes.isdisjoint(unmatched.new_nodes)
    return ranges


def _is_weak_anchor(node: Node, trivia: set[Node]) -> bool:
    """Whether an equal old line is no evidence of a match, as for a decorator or a `pass`."""
    if node in trivia:
        return node.kind != NodeKind.COMMENT or bool(node.children)
    return not node.children and is_filler(node.code)


def _get_distinctive_opening(node: Node) -> str:
    """Return "" for an opening such as `try {` or `<li>`, which does not identify a block."""
    code = node.opening_code
    is_block = node.children and node.kind != NodeKind.CONTINUATION
    return "" if is_block and len(code) <= _MAX_GENERIC_OPENING_LENGTH else code


def _match_unique_keys(
    old_nodes: list[Node], new_nodes: list[Node], get_key: Callable[[Node], str]
) -> None:
    """Match the unmatched nodes whose non-empty key occurs exactly once on each side."""
    new_entries = [(get_key(node), node) for node in new_nodes if not node.matched_node]
    if not new_entries:
        return
    old_entries = [(get_key(node), node) for node in old_nodes if not node.matched_node]
    old_counts = Counter(key for key, _ in old_entries)
    new_counts = Counter(key for key, _ in new_entries)
    old_nodes_by_key = dict(old_entries)
    for key, node in new_entries:
        is_unique = key and new_counts[key] == old_counts[key] == 1
        if is_unique and not is_distinct_entity(old_nodes_by_key[key], node):
            add_match(old_nodes_by_key[key], node)


def _match_continuations(old_nodes: list[Node], new_nodes: list[Node]) -> None:
    """Match by role, even if edited: the end of the block, of the signature, and a catch-all."""
    old_nodes = [node for node in old_nodes if node.kind == NodeKind.CONTINUATION]
    new_nodes = [node for node in new_nodes if node.kind == NodeKind.CONTINUATION]
    if (
        old_nodes
        and new_nodes
        and not is_folded_branch(new_nodes[-1])
        and _is_last_line(old_nodes[-1])
        and _is_last_line(new_nodes[-1])
    ):
        add_match(old_nodes.pop(), new_nodes.pop())
    if old_nodes and new_nodes and old_nodes[0].code[0] == new_nodes[0].code[0] == ")":
        add_match(old_nodes[0], new_nodes[0])
    catch_all_pattern = get_line_pattern("catchAll")
    _match_unique_keys(
        old_nodes, new_nodes, lambda node: "catch-all" if catch_all_pattern.match(node.code) else ""
    )


def _match_docstrings(old_nodes: list[Node], new_nodes: list[Node]) -> None:
    docstrings = [
        node
        for node in old_nodes[:1] + new_nodes[:1]
        if node is node.parent.children[0]
        and not node.matched_node
        and node.code.startswith(_DOCSTRING_QUOTES)
    ]
    if len(docstrings) == 2:
        add_match(*docstrings)


def _is_last_line(node: Node) -> bool:
    return node.line_index == node.parent.end_index - 1


def _list_unmatched_ranges(
    parent: Node, old_nodes: list[Node], new_nodes: list[Node]
) -> list[UnmatchedRange]:
    """An out-of-order match is a move: it neither delimits a range nor belongs to one."""
    old_labels = [f"old{node.line_index}" for node in old_nodes]
    new_labels = [
        f"old{node.matched_node.line_index}" if node.matched_node else "new" for node in new_nodes
    ]
    return [
        UnmatchedRange(
            parent,
            previous_node=new_nodes[new_range.start - 1] if new_range.start else None,
            next_node=new_nodes[new_range.stop] if new_range.stop < len(new_nodes) else None,
            old_nodes=[
                old_nodes[index] for index in old_range if not old_nodes[index].matched_node
            ],
            new_nodes=[
                new_nodes[index] for index in new_range if not new_nodes[index].matched_node
            ],
        )
        for old_range, new_range in compute_hunks(old_labels, new_labels)
    ]
