"""The branches of a statement with a placeholder, such as `} else { /* unchanged */ }`."""

import re
from collections.abc import Container, Set
from itertools import takewhile

from stet.analysis.outline.line_patterns import capture_group
from stet.analysis.outline.tree import Node, NodeKind

_EMPTY_BRACES = re.compile(r"\{ +\}[ ;]*$")


def is_folded_branch(node: Node) -> bool:
    """Whether the line contains one whole branch of a statement that has other branches."""
    if node.line_index not in node.outline.placeholder_nodes:
        return False
    has_other_branches = any(
        member.kind == NodeKind.CONTINUATION for member in (node, *node.children)
    )
    line = node.outline.masked.lines[node.line_index].rstrip()
    return has_other_branches and bool(_EMPTY_BRACES.search(line))


def get_folded_body(branch: Node) -> list[Node]:
    """Return the old body of the folded `branch`, with a lost `finally` clause after it."""
    header = branch.matched_node
    assert header
    nodes = header.children
    if header.kind == NodeKind.CONTINUATION:
        nodes = header.parent.children[header.parent.children.index(header) + 1 :]
    is_last_branch = branch.line_index == branch.parent.end_index - 1

    def is_in_body(node: Node) -> bool:
        if node.kind != NodeKind.CONTINUATION:
            return True
        return is_last_branch and not node.matched_node and node.normalized_code == "}finally{"

    return list(takewhile(is_in_body, nodes))


def find_first_folded_clause(header: Node) -> Node:
    """A folded `else` also stands for the unmatched clauses directly above its old `header`."""
    if header.kind != NodeKind.CONTINUATION:
        return header
    siblings = header.parent.children
    clauses = [n for n in siblings[: siblings.index(header)] if n.kind == NodeKind.CONTINUATION]
    return [header, *takewhile(lambda clause: not clause.matched_node, clauses[::-1])][-1]


def find_lost_branch(
    old: Node, restored_indexes: Set[int], removed_lines: Container[str]
) -> Node | None:
    """Return the header of a lost branch in any of the statements that enclose the node `old`.

    The change may have inverted a condition or merged statements, and so moved that branch.
    """
    lines = old.outline.source.stripped_lines
    while not (old := old.parent).is_root:
        for header, *body in _split_branches(old):
            match = header.matched_node
            has_same_header = match and match.opening_code == header.opening_code
            is_lost = all(
                node.line_index not in restored_indexes and lines[node.line_index] in removed_lines
                for node in (header, *body)
            )
            if body and is_lost and not has_same_header:
                return header
    return None


def _split_branches(statement: Node) -> list[list[Node]]:
    """Return the header and the body of each branch of an `if`, a `try` or a similar statement."""
    if not capture_group("control", statement.code):
        return []
    branches = [[statement]]
    for node in statement.children:
        if node.kind == NodeKind.CONTINUATION:
            branches.append([])
        branches[-1].append(node)
    return branches
