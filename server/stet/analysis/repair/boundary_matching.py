"""Matches edits next to a placeholder by character similarity, where word similarity fails.

An added entry is about as similar to each removed line as those lines are to each other. An edit
is much more similar to one of them: the outermost removed line, whose position it has.
"""

from enum import StrEnum, auto

from stet.analysis.outline.line_patterns import capture_group, get_line_pattern, is_filler
from stet.analysis.outline.tree import Node, NodeKind, add_match
from stet.analysis.repair.similarity import (
    SimilarityScorer,
    compute_text_similarity,
    has_different_subject,
)
from stet.diff.lines import is_significant_line

_MIN_SIMILARITY = 0.55
_HIGH_SIMILARITY = 0.75
_SAME_BODY_SIMILARITY = 0.9
# How far the similarity to the outermost old line exceeds the similarity to any other old line:
_MIN_ADVANTAGE = 0.1
_CLEAR_ADVANTAGE = 0.25
_MIN_RETAINED_RATIO = 0.7
_MAX_CANDIDATES = 5


class _NodeOrigin(StrEnum):
    ADDED = auto()
    AMBIGUOUS = auto()
    EDITED = auto()


def match_boundary_edits(
    old_nodes: list[Node], new_nodes: list[Node], scorer: SimilarityScorer
) -> bool:
    """Match the edits at both ends of an unmatched range. Return False if one is ambiguous."""
    indexes = [index for index, node in enumerate(new_nodes) if node.kind == NodeKind.PLACEHOLDER]
    if not indexes:
        return True
    prefix_nodes, reversed_suffix_nodes = new_nodes[: indexes[0]], new_nodes[: indexes[-1] : -1]
    # After a placeholder like "existing fields", a field with another name is an addition.
    mentions_entries = bool(get_line_pattern("entries").search(new_nodes[indexes[-1]].code))
    is_unambiguous = True
    for old_side, new_side, expects_additions in (
        (old_nodes, prefix_nodes, False),
        (old_nodes[::-1], reversed_suffix_nodes, mentions_entries),
    ):
        pair = _match_prefix(old_side, new_side, NodeKind.STATEMENT, scorer)
        if pair and not (expects_additions and has_different_subject(*pair)):
            is_unambiguous = False
            if not pair[0].children:  # A similar line is more often an edit, a block a copy.
                add_match(*pair)
        _match_prefix(old_side, new_side, NodeKind.COMMENT, scorer)
    return is_unambiguous


def _match_prefix(
    old_nodes: list[Node], new_nodes: list[Node], kind: NodeKind, scorer: SimilarityScorer
) -> tuple[Node, Node] | None:
    """Match nodes of `kind` while they are clear edits. Return the next pair if it is ambiguous."""
    new_nodes = _list_candidates(new_nodes, kind)[:_MAX_CANDIDATES]
    old_nodes = _list_candidates(old_nodes, kind) if new_nodes else []
    while new_nodes and old_nodes:
        old, *old_nodes = old_nodes
        # Skip as many old nodes as the other new nodes may be edits of.
        alternatives = (old_nodes[len(new_nodes) - 1 :] or old_nodes)[:_MAX_CANDIDATES]
        new = max(new_nodes, key=lambda node: compute_text_similarity(old.code, node.code))
        origin = _classify_node(old, new, alternatives, scorer)
        if origin != _NodeOrigin.EDITED:
            return (old, new) if origin == _NodeOrigin.AMBIGUOUS else None
        add_match(old, new)
        new_nodes = new_nodes[new_nodes.index(new) + 1 :]
    return None


def _list_candidates(nodes: list[Node], kind: NodeKind) -> list[Node]:
    nodes = [node for node in nodes if node.kind == kind and not node.matched_node]
    return [node for node in nodes if not node.is_decorator and not is_filler(node.code)]


def _classify_node(
    old: Node, new: Node, alternatives: list[Node], scorer: SimilarityScorer
) -> _NodeOrigin:
    """Decide whether `new` is an edit of `old`. `alternatives` are other removed nodes."""
    if any(name in new.outline.masked.words and name not in new.code for name in old.bound_names):
        return _NodeOrigin.ADDED  # The new text still depends on the old line.
    if _get_body_text(old) and _get_body_text(new):
        return _classify_block(old, new, alternatives, scorer)
    similarity = compute_text_similarity(old.code, new.code)
    # Without alternatives, `old` is all that the placeholder can have replaced.
    if similarity < _MIN_SIMILARITY or not alternatives:
        return _NodeOrigin.ADDED
    advantage = similarity - max(
        compute_text_similarity(node.code, alternative.code)
        for node in (old, new)
        for alternative in alternatives
    )
    if similarity >= _HIGH_SIMILARITY and not has_different_subject(old, new):
        if advantage >= _CLEAR_ADVANTAGE:
            return _NodeOrigin.EDITED
        return _NodeOrigin.AMBIGUOUS if advantage > 0 else _NodeOrigin.ADDED
    return _NodeOrigin.AMBIGUOUS if advantage > _MIN_ADVANTAGE else _NodeOrigin.ADDED


def _classify_block(
    old: Node, new: Node, alternatives: list[Node], scorer: SimilarityScorer
) -> _NodeOrigin:
    """Compare bodies, because the first lines of different blocks are often similar."""
    old_body, new_body = _get_body_text(old), _get_body_text(new)
    if any(_get_body_text(alternative) == old_body for alternative in alternatives):
        return _NodeOrigin.ADDED
    if old_body == new_body or (
        alternatives and scorer.compute_retained_ratio(old, new) >= _MIN_RETAINED_RATIO
    ):
        # Tests, routes and steps are often written by copying one. An `if` or a loop rarely is.
        keyword = capture_group("control", old.code)
        has_same_keyword = keyword and keyword == capture_group("control", new.code)
        return _NodeOrigin.EDITED if has_same_keyword else _NodeOrigin.AMBIGUOUS
    is_similar = (
        compute_text_similarity(old.code, new.code) >= _MIN_SIMILARITY
        and compute_text_similarity(old_body, new_body) >= _SAME_BODY_SIMILARITY
    )
    return _NodeOrigin.AMBIGUOUS if is_similar else _NodeOrigin.ADDED


def _get_body_text(node: Node) -> str:
    return " ".join(filter(is_significant_line, node.stripped_lines[1:]))
