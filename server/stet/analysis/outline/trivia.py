"""Leading trivia: the comments and decorators that directly precede a node and move with it."""

from stet.analysis.outline.tree import Node, NodeKind


def get_leading_trivia(nodes: list[Node], index: int) -> list[Node]:
    """Return the leading trivia of `nodes[index]` in source order. `nodes` are siblings."""
    start = index
    while start and _is_attached(nodes[start - 1], nodes[start]):
        start -= 1
    return nodes[start:index]


def collect_leading_trivia(nodes: list[Node]) -> set[Node]:
    """Return the siblings that are leading trivia of a node that is not trivia itself."""
    trivia: set[Node] = set()
    for node, next_node in zip(nodes[-2::-1], nodes[::-1], strict=False):
        if _is_attached(node, next_node) and (next_node in trivia or not next_node.is_trivia):
            trivia.add(node)
    return trivia


def _is_attached(node: Node, next_node: Node) -> bool:
    return (
        node.end_index == next_node.line_index
        and next_node.kind not in (NodeKind.PLACEHOLDER, NodeKind.CONTINUATION)
        and node.is_trivia
    )
