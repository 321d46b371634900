"""Matches edited siblings by sequence alignment, and distinguishes them from added siblings."""

from itertools import pairwise

from stet.analysis.outline.line_patterns import is_filler, is_stub
from stet.analysis.outline.tree import Node, NodeKind, add_match
from stet.analysis.repair.similarity import SimilarityScorer, is_distinct_entity, may_be_copy

# The similarity from which a new node is an edit of an old node:
_DEFAULT_THRESHOLD = 0.55
_SUBSTITUTION_THRESHOLD = 0.25  # if there are at least as many new nodes as old nodes
_NEAR_PLACEHOLDER_THRESHOLD = 0.75  # next to a placeholder, where most similar nodes are additions

_AMBIGUITY_TOLERANCE = 0.08  # A similarity this close below its threshold is ambiguous.
_DELETION_COST = 0.1  # For an old node that was removed where there is no placeholder.
_MIN_MATCH_GAIN = 0.01
_TARGET_GAIN_FACTOR = 4
_NO_MATCH_GAIN = -1
_MAX_MATRIX_CELLS = 40_000
_MAX_UNLIMITED_NODES = 20  # Up to this many new nodes, _MAX_MATRIX_CELLS does not apply.
_NEIGHBOR_DISTANCE = 3


def match_edited_nodes(
    old_nodes: list[Node], new_nodes: list[Node], scorer: SimilarityScorer
) -> bool:
    """Match nodes in order, maximizing total similarity. Return False if that is ambiguous."""
    old_nodes, new_nodes = _match_common_prefix_and_suffix(old_nodes, new_nodes)
    candidates = [node for node in new_nodes if node.kind != NodeKind.PLACEHOLDER]
    if not old_nodes or not candidates:
        return True
    cell_count = len(old_nodes) * len(new_nodes)
    if cell_count > _MAX_MATRIX_CELLS and len(new_nodes) > _MAX_UNLIMITED_NODES:
        return False
    thresholds = _compute_thresholds(old_nodes, new_nodes, candidates)
    stubs = {node for node in candidates if is_stub(node.code)}
    stubs |= {
        node
        for previous_node, node in pairwise(new_nodes)
        if previous_node.kind == NodeKind.PLACEHOLDER and is_filler(node.code)
    }
    scores = {
        node: [0 if node in stubs else scorer.compute_similarity(old, node) for old in old_nodes]
        for node in candidates
    }
    gains = {
        node: [_compute_gain(node, score, thresholds[node]) for score in scores[node]]
        for node in candidates
    }
    _match_by_maximum_gain(old_nodes, new_nodes, gains)
    edited_nodes = [
        node
        for node in candidates
        if thresholds[node] == _NEAR_PLACEHOLDER_THRESHOLD and node.matched_node
    ]
    if any(_may_be_new_entry(node, old_nodes, scorer) for node in edited_nodes):
        return False
    for index in (0, -1):
        node, old = new_nodes[index], new_nodes[index].matched_node
        is_edited_statement = node in edited_nodes and node.kind == NodeKind.STATEMENT
        if old and is_edited_statement and _is_skipped_by_match(old_nodes[index], old):
            node.matched_node = old.matched_node = None
            return False
    return not any(
        0 < max(thresholds[node], _DEFAULT_THRESHOLD) - scores[node][index] <= _AMBIGUITY_TOLERANCE
        and not old_nodes[index].matched_node
        for node in candidates
        if not node.matched_node and node.kind != NodeKind.COMMENT
        for index in (0, -1)
    )


def get_block_text(node: Node) -> str:
    """Return a block's stripped lines, joined. A leaf or a node with a target gives ""."""
    return "" if node.contains_target or not node.children else "".join(node.stripped_lines)


def _compute_thresholds(
    old_nodes: list[Node], new_nodes: list[Node], candidates: list[Node]
) -> dict[Node, float]:
    """Return, for each of `candidates`, the similarity from which it counts as an edit."""
    old_count, new_count = (
        sum(1 for node in nodes if node.kind != NodeKind.COMMENT)
        for nodes in (old_nodes, candidates)
    )
    has_placeholder_line = any(node.is_placeholder_line for node in new_nodes)
    is_substitution = old_count <= new_count and not has_placeholder_line
    base_threshold = _SUBSTITUTION_THRESHOLD if is_substitution else _DEFAULT_THRESHOLD
    thresholds = dict.fromkeys(candidates, base_threshold)
    for node in candidates:
        if has_placeholder_line and not node.contains_target:
            thresholds[node] = _NEAR_PLACEHOLDER_THRESHOLD
    for node, next_node in pairwise(new_nodes):
        if node.kind == NodeKind.CONTINUATION and next_node.kind == NodeKind.PLACEHOLDER:
            thresholds[node] = _SUBSTITUTION_THRESHOLD  # It opens the elided branch.
    return thresholds


def _compute_gain(node: Node, score: float, threshold: float) -> float:
    if score < threshold:
        return _NO_MATCH_GAIN
    factor = _TARGET_GAIN_FACTOR if node.contains_target else 1
    return (score - threshold + _MIN_MATCH_GAIN) * factor


def _match_by_maximum_gain(
    old_nodes: list[Node], new_nodes: list[Node], gains: dict[Node, list[float]]
) -> None:
    """Run a Needleman-Wunsch alignment. A placeholder absorbs deleted old nodes at no cost."""
    # totals[j][i] is the maximum gain of aligning new_nodes[:j] with old_nodes[:i].
    totals = [[-_DELETION_COST * old_count for old_count in range(len(old_nodes) + 1)]]
    for node in new_nodes:
        previous_row, row = totals[-1], [totals[-1][0]]
        is_placeholder = node.kind == NodeKind.PLACEHOLDER
        cost = 0 if is_placeholder else _DELETION_COST
        for index in range(len(old_nodes)):
            gain = _NO_MATCH_GAIN if is_placeholder else gains[node][index]
            row.append(max(previous_row[index + 1], row[index] - cost, previous_row[index] + gain))
        totals.append(row)
    old_count, new_count = len(old_nodes), len(new_nodes)
    while old_count and new_count:
        node = new_nodes[new_count - 1]
        total, previous_row = totals[new_count][old_count], totals[new_count - 1]
        gain = _NO_MATCH_GAIN if node.kind == NodeKind.PLACEHOLDER else gains[node][old_count - 1]
        if gain > 0 and total == previous_row[old_count - 1] + gain:
            add_match(old_nodes[old_count - 1], node)
            old_count, new_count = old_count - 1, new_count - 1
        elif total == previous_row[old_count]:
            new_count -= 1
        else:
            old_count -= 1


def _may_be_new_entry(node: Node, old_nodes: list[Node], scorer: SimilarityScorer) -> bool:
    """Whether the match of `node` is at least as similar to an unmatched neighbor as to `node`."""
    old = node.matched_node
    if node.kind != NodeKind.STATEMENT or not old or _has_equal_text(old, node):
        return False
    if node.children and may_be_copy(old, node):
        return True
    index = old_nodes.index(old)
    neighbors = old_nodes[max(index - _NEIGHBOR_DISTANCE, 0) : index + _NEIGHBOR_DISTANCE + 1]
    return any(
        scorer.compute_similarity(neighbor, old) >= scorer.compute_similarity(old, node)
        for neighbor in neighbors
        if not neighbor.matched_node
    )


def _is_skipped_by_match(outermost_node: Node, matched_node: Node) -> bool:
    """Whether matching `matched_node` separates the old `outermost_node` from the placeholder."""
    return (
        outermost_node is not matched_node
        and outermost_node.kind == NodeKind.STATEMENT
        and not outermost_node.is_decorator
    )


def _match_common_prefix_and_suffix(
    old_nodes: list[Node], new_nodes: list[Node]
) -> tuple[list[Node], list[Node]]:
    """Match the equal nodes at both ends, and return the remaining old and new nodes."""
    for _ in range(2):
        match_count = 0
        for old, new in zip(old_nodes, new_nodes, strict=False):
            if new.contains_target or not _has_equal_text(old, new) or is_distinct_entity(old, new):
                break
            add_match(old, new)
            match_count += 1
        old_nodes, new_nodes = old_nodes[match_count:][::-1], new_nodes[match_count:][::-1]
    return old_nodes, new_nodes


def _has_equal_text(old: Node, new: Node) -> bool:
    old_text, new_text = (get_block_text(node) or node.normalized_code for node in (old, new))
    return old_text == new_text
