"""The first stage: matches two outlines top-down, along the paths to the lines to repair.

Only this stage sets `Node.matched_node`. The later ones treat both outlines as immutable.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from stet.analysis.outline.line_patterns import get_line_pattern
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.parser import parse_outline
from stet.analysis.outline.tree import Node, NodeKind, Outline, add_match
from stet.analysis.repair.sibling_matching import UnmatchedRange, match_children
from stet.diff.lines import is_significant_line

_MAX_WRAPPER_DEPTH = 4
_MAX_WRAPPER_SIBLINGS = 50
_MAX_SIGNATURE_LINES = 100


class OutlineMatching:
    """The outlines `old` and `new` with `matched_node` set, and the nodes that have no match.

    Only subtrees that contain a target are matched. The targets are `placeholder_ranges` (lines
    of the new text) and `old_target_indexes` (lines of the old text).
    """

    def __init__(
        self,
        old: MaskedSource,
        new: MaskedSource,
        placeholder_ranges: Sequence[range] = (),
        old_target_indexes: Sequence[int] = (),
    ) -> None:
        use_brackets = old.bracket_depth == new.bracket_depth == 0
        self.old = parse_outline(old, use_brackets=use_brackets)
        self.new = parse_outline(new, placeholder_ranges, use_brackets=use_brackets)
        self.unmatched_ranges: list[UnmatchedRange] = []
        for line_index in old_target_indexes:
            self.old.nodes_by_line[line_index].mark_as_target()
        add_match(self.old.root, self.new.root)
        pending_nodes = [self.new.root]
        while pending_nodes:
            start = len(self.unmatched_ranges)
            while pending_nodes:
                pending_nodes += self._match_block(pending_nodes.pop())
            pending_nodes = self._match_moved_blocks(
                [
                    node
                    for unmatched in self.unmatched_ranges[start:]
                    for node in unmatched.new_nodes
                ]
            )
        for unmatched in self.unmatched_ranges:
            unmatched.old_nodes = [node for node in unmatched.old_nodes if not node.matched_node]

    @cached_property
    def unmatched_locations(self) -> dict[Node, tuple[UnmatchedRange, int]]:
        """Maps each unmatched old node to its range and its index in that range's `old_nodes`."""
        return {
            node: (unmatched, index)
            for unmatched in self.unmatched_ranges
            for index, node in enumerate(unmatched.old_nodes)
        }

    def _match_block(self, block: Node) -> list[Node]:
        """Match the children of the new node `block`, and return those to descend into."""
        assert block.matched_node
        old_nodes, new_nodes = _get_comparable_children(block.matched_node, block), block.children
        ranges = match_children(block, old_nodes, new_nodes)
        for _ in range(_MAX_WRAPPER_DEPTH):
            wrappers = {
                node
                for unmatched in ranges
                for node in unmatched.new_nodes
                if self._is_new_wrapper(node, unmatched)
            }
            if not wrappers:
                break
            new_nodes = [
                unwrapped
                for node in new_nodes
                for unwrapped in (node.children if node in wrappers else [node])
                if unwrapped.kind != NodeKind.CONTINUATION or unwrapped.parent is block
            ]
            ranges = match_children(block, old_nodes, new_nodes)
        self.unmatched_ranges += ranges
        return [
            node
            for node in new_nodes
            if node.matched_node
            and node.children
            and (node.contains_target or node.matched_node.contains_target)
        ]

    def _is_new_wrapper(self, node: Node, unmatched: UnmatchedRange) -> bool:
        """Whether `node` is a new block, such as a `try`, that encloses old code."""
        if node.matched_node or not node.contains_target or not node.children:
            return False
        if not unmatched.old_nodes or self._find_block_by_key(node):
            return False
        if len(unmatched.new_nodes) > _MAX_WRAPPER_SIBLINGS:
            return False
        clause = ""
        for child in node.children:
            if child.kind == NodeKind.CONTINUATION:
                clause = child.code
            if child.contains_target and get_line_pattern("handler").match(clause):
                return False  # Old code does not move into a new exception handler.
        old_keys = {
            old.identity or old.normalized_code
            for old in unmatched.old_nodes
            if old.kind == NodeKind.STATEMENT
        }
        if any((child.identity or child.normalized_code) in old_keys for child in node.children):
            return True
        targets = [sibling for sibling in unmatched.new_nodes if sibling.contains_target]
        return len(targets) == 1 and bool(get_line_pattern("wrapper").match(node.code))

    def _match_moved_blocks(self, queue: list[Node]) -> list[Node]:
        """Match the blocks in `queue` that contain a target, regardless of their parent."""
        matched_blocks = []
        for node in queue:
            if not node.contains_target or node.matched_node:
                continue
            if old := self._find_block_by_key(node):
                add_match(old, node)
                matched_blocks.append(node)
            else:
                queue += node.children
        return matched_blocks

    def _find_block_by_key(self, node: Node) -> Node | None:
        """Return the only old block with the name or opening line of `node`, if it is unmatched."""
        if node.kind != NodeKind.STATEMENT:
            return None
        key = _get_block_key(node)
        candidates = self._old_blocks_by_key.get(key, [])
        if len(candidates) != 1 or candidates[0].matched_node:
            return None
        # If the new text has the key twice, `node` is a copy and the other block is the original.
        return candidates[0] if self._new_blocks_by_key[key] == [node] else None

    @cached_property
    def unique_line_matches(self) -> dict[Node, Node]:
        """Maps each new line that occurs once in both texts to its old node."""
        old_nodes, new_nodes = _index_unique_lines(self.old), _index_unique_lines(self.new)
        return {node: old_nodes[code] for code, node in new_nodes.items() if code in old_nodes}

    @cached_property
    def _old_blocks_by_key(self) -> dict[str, list[Node]]:
        return _index_blocks(self.old)

    @cached_property
    def _new_blocks_by_key(self) -> dict[str, list[Node]]:
        return _index_blocks(self.new)


def find_body_start(block: Node) -> int:
    """Return the index of the first line after the signature of `block`, which may span lines."""
    lines, depth = block.outline.masked.lines, 0
    for line_index in block.line_range[:_MAX_SIGNATURE_LINES]:
        line = lines[line_index]
        depth += line.count("(") - line.count(")")
        opens_callback = line_index == block.line_index and line.rstrip().endswith(("{", "=>"))
        if depth <= 0 or (opens_callback and not _has_destructured_parameters(block)):
            return line_index + 1 if line_index + 1 < block.end_index else block.line_index + 1
    return block.line_index + 1


def _has_destructured_parameters(block: Node) -> bool:
    """Whether the first line ends in `({`, and a later line such as `}) {` opens the body."""
    if not block.normalized_code.endswith(("({", ",{")):
        return False
    clause = next((child for child in block.children if child.kind == NodeKind.CONTINUATION), None)
    return bool(clause and ")" in clause.code and clause.code.endswith(("{", "=> (")))


def _get_comparable_children(old: Node, new: Node) -> list[Node]:
    """Return the children of `old`, except signature lines that `new` joins into its first line."""
    if old.is_root:
        return old.children
    line = new.outline.masked.lines[new.line_index].rstrip()
    start = find_body_start(old) if line.count("(") == line.count(")") else old.line_index
    children = [child for child in old.children if child.line_index >= start]
    if children and children[0].code == "{" and line.endswith("{"):
        return children[1:]
    return children


def _get_block_key(node: Node) -> str:
    return node.name or node.opening_code


def _index_blocks(outline: Outline) -> dict[str, list[Node]]:
    blocks_by_key = defaultdict(list)
    for node in outline.nodes_by_line.values():
        is_block = node.children or node.line_index in outline.placeholder_nodes
        if node.kind == NodeKind.STATEMENT and is_block:
            blocks_by_key[_get_block_key(node)].append(node)
    return blocks_by_key


def _index_unique_lines(outline: Outline) -> dict[str, Node]:
    entries = [
        (node.normalized_code, node)
        for node in outline.nodes_by_line.values()
        if node.kind != NodeKind.PLACEHOLDER
    ]
    counts = Counter(code for code, _ in entries)
    return {code: node for code, node in entries if counts[code] == 1 and is_significant_line(code)}
