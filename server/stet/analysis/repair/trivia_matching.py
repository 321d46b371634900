"""Matches the comments and decorators of two matched nodes."""

from difflib import get_close_matches
from itertools import dropwhile, takewhile

from stet.analysis.outline.tree import Node, NodeKind, add_match
from stet.analysis.outline.trivia import get_leading_trivia
from stet.diff.lines import is_significant_line

_EDIT_THRESHOLD = 0.7


def match_leading_trivia(old_nodes: list[Node], new_nodes: list[Node], trivia: set[Node]) -> None:
    """Treat a node's new leading trivia as the replacement of its old trivia, even if edited.

    `trivia` is the subset of `new_nodes` that is leading trivia.
    """
    old_indexes = {node: index for index, node in enumerate(old_nodes)}
    for index, node in enumerate(new_nodes):
        if node in trivia or not node.matched_node or node.matched_node not in old_indexes:
            continue
        if not (new_trivia := get_leading_trivia(new_nodes, index)):
            continue
        previous_node = new_nodes[index - len(new_trivia) - 1]
        follows_placeholder = (
            previous_node.kind == NodeKind.PLACEHOLDER
            and previous_node.end_index == new_trivia[0].line_index
        )
        old_trivia = get_leading_trivia(old_nodes, old_indexes[node.matched_node])
        old_trivia = _select_replaced_trivia(old_trivia, new_trivia, follows_placeholder)
        for old, new in zip(old_trivia[::-1], new_trivia[::-1], strict=False):
            if not old.matched_node and not new.matched_node:
                add_match(old, new)
        for old in old_trivia:
            old.matched_node = old.matched_node or node


def _select_replaced_trivia(
    old_trivia: list[Node], new_trivia: list[Node], follows_placeholder: bool
) -> list[Node]:
    """Return `old_trivia` from where `new_trivia` starts.

    A comment does not replace a decorator, nor a decorator a comment.
    """
    old_lines = [node.normalized_code for node in old_trivia]
    first_line = new_trivia[0].normalized_code
    if follows_placeholder:  # The placeholder may replace the first lines of the trivia.
        close_matches = get_close_matches(first_line, old_lines, 1, _EDIT_THRESHOLD)
        first_line = close_matches[0] if close_matches else first_line
    if first_line in old_lines and (is_significant_line(first_line) or not follows_placeholder):
        old_trivia = old_trivia[old_lines.index(first_line) :]
    elif (
        follows_placeholder
        and len(old_trivia) > 1
        and _is_comment(old_trivia[-1])
        and _is_comment(new_trivia[-1])
    ):
        return []  # The new lines add a paragraph to a long comment.
    if all(map(_is_comment, new_trivia)):
        return list(takewhile(_is_comment, old_trivia))
    if follows_placeholder and not _is_comment(new_trivia[0]):
        return list(dropwhile(_is_comment, old_trivia))
    return old_trivia


def _is_comment(node: Node) -> bool:
    return node.kind == NodeKind.COMMENT
