"""Finds the statements next to a placeholder that only fill a body, and are removed with it."""

from collections.abc import Sequence

from stet.analysis.outline.line_patterns import is_empty_result, is_stub
from stet.analysis.outline.masking import CLOSING_BRACKETS, MaskedSource
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.repair.sibling_matching import UnmatchedRange


def find_adjacent_stubs(
    unmatched: UnmatchedRange, placeholders: set[Node]
) -> dict[Node, list[Node]]:
    """Assign each stub in a range to an adjacent one of `placeholders`, preferably the previous."""
    new_nodes = unmatched.new_nodes
    stubs_by_placeholder: dict[Node, list[Node]] = {}
    for index, node in enumerate(new_nodes):
        if node.kind != NodeKind.STATEMENT or node.children:
            continue
        neighbors = new_nodes[max(index - 1, 0) : index + 2]
        placeholder = next(filter(placeholders.__contains__, neighbors), None)
        if placeholder and (is_stub(node.code) or _is_dummy_result(node, unmatched)):
            stubs_by_placeholder.setdefault(placeholder, []).append(node)
    return stubs_by_placeholder


def find_redundant_closing_brackets(
    placeholder: Node, line_indexes: Sequence[int], old: MaskedSource
) -> list[Node]:
    """Return a following line of brackets if the old lines close them already, as in Lisp."""
    node = placeholder.outline.nodes_by_line.get(placeholder.end_index)
    if not node or node.matched_node or node.code.strip(CLOSING_BRACKETS):
        return []
    counts = (old.bracket_counts[index] for index in line_indexes)
    closed_count = sum(close_count - open_count for close_count, open_count in counts)
    return [node] if closed_count == len(node.code) else []


def _is_dummy_result(node: Node, unmatched: UnmatchedRange) -> bool:
    """A `return null` after a placeholder is a stub if the old code ends in its own result."""
    if node is not unmatched.new_nodes[-1] or not is_empty_result(node.code):
        return False
    if not unmatched.old_nodes:
        return False
    if not node.code.startswith("return"):
        return True
    last_node = unmatched.old_nodes[-1]
    lines = last_node.stripped_lines
    if lines[0].startswith(("return", "throw", "raise")):
        return True
    has_branches = any(child.kind == NodeKind.CONTINUATION for child in last_node.children[:-1])
    return has_branches and any(line.startswith("return") for line in lines)
