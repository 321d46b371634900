"""Partitions the elided nodes of one unmatched range among the placeholders in it."""

from collections.abc import Callable
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from stet.analysis.outline.line_patterns import is_stub
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.outline.trivia import get_leading_trivia
from stet.analysis.repair.placeholder_group import IDENTIFIER_PATTERN, PlaceholderGroup
from stet.analysis.repair.sibling_matching import UnmatchedRange

_MAX_TRIVIA_NODES = 50


class Partitioning(NamedTuple):
    """The nodes of each placeholder. If `is_ambiguous`, the new code may belong elsewhere."""

    partitions: list[list[Node]]
    is_ambiguous: bool = False


def partition_nodes(
    unmatched: UnmatchedRange, elided_nodes: list[Node], groups: list[PlaceholderGroup]
) -> Partitioning:
    """Assign `elided_nodes` to `groups` by the names they mention. An "owner" indexes `groups`."""
    partitions: list[list[Node]] = [[] for _ in groups]
    if len(groups) == 1 or not elided_nodes:
        return Partitioning([elided_nodes, *partitions[1:]])
    owners_by_name: dict[str, set[int]] = {}
    for index, group in enumerate(groups):
        for name in group.mentioned_names:
            owners_by_name.setdefault(name.lower(), set()).add(index)
    # Placeholders with no new code between them have one position, so any split is correct.
    positions, position = [], 0
    for node in unmatched.new_nodes:
        if node.kind == NodeKind.PLACEHOLDER:
            positions.append(position)
        elif not is_stub(node.code):
            position += 1
    owners = [_find_owner(node, owners_by_name) for node in elided_nodes]
    named_owners = {owner for owner in owners if owner is not None}
    unnamed_owners = [index for index in range(len(groups)) if index not in named_owners]
    is_ambiguous = len({positions[index] for index in unnamed_owners}) > 1
    if is_ambiguous:
        for index, start in _guess_split_indexes(unmatched, elided_nodes).items():
            if start < len(elided_nodes) and owners[start] is None and index not in named_owners:
                owners[start] = index
    current = 0
    for index, (node, owner) in enumerate(zip(elided_nodes, owners, strict=True)):
        if (
            owner is None
            and node.name
            and current in named_owners
            and current + 1 in unnamed_owners
        ):
            owner = current + 1
        if owner is not None and (owner > current or positions[owner] != positions[current]):
            partition = partitions[current]
            trivia = get_leading_trivia(elided_nodes, index)
            trivia = [item for item in trivia if item in partition[-_MAX_TRIVIA_NODES:]]
            del partition[len(partition) - len(trivia) :]
            partitions[owner] += trivia
            current = owner
        partitions[current].append(node)
    # Something was probably deleted between two placeholders with the same text.
    has_repetition = len({groups[index].text for index in unnamed_owners}) < len(unnamed_owners)
    return Partitioning(partitions, is_ambiguous or has_repetition)


def _guess_split_indexes(unmatched: UnmatchedRange, elided_nodes: list[Node]) -> dict[int, int]:
    """Map owners to their first index in `elided_nodes`.

    A new import follows the elided imports, and other new code all declarations that it could use.
    """
    imports_end = _find_index_after_last(elided_nodes, attrgetter("is_import"))
    declarations_end = _find_index_after_last(elided_nodes, _is_declaration)
    new_nodes = unmatched.new_nodes
    indexes = [index for index, node in enumerate(new_nodes) if node.kind == NodeKind.PLACEHOLDER]
    split_indexes: dict[int, int] = {}
    for owner, (start, stop) in enumerate(pairwise(indexes), 1):
        added_nodes = [node for node in new_nodes[start + 1 : stop] if not node.is_trivia]
        if added_nodes:
            is_imports = all(node.is_import for node in added_nodes)
            split_indexes[owner] = imports_end if is_imports else declarations_end
    return split_indexes


def _find_index_after_last(nodes: list[Node], predicate: Callable[[Node], bool]) -> int:
    """Return the index of the first non-trivia node after all nodes that satisfy `predicate`."""
    start = max((index + 1 for index, node in enumerate(nodes) if predicate(node)), default=0)
    indexes = range(start, len(nodes))
    return next((index for index in indexes if not nodes[index].is_trivia), len(nodes))


def _is_declaration(node: Node) -> bool:
    return bool(node.name or node.identity.isidentifier() or node.is_import)


def _find_owner(node: Node, owners_by_name: dict[str, set[int]]) -> int | None:
    """Return the only owner that mentions the name of `node` or, for an import, imports."""
    if node.is_import:
        names = ["import", "imports", "includes"]
    else:
        names = IDENTIFIER_PATTERN.findall(node.identity.lower())[-1:]
    owners = {owner for name in names for owner in owners_by_name.get(name, ())}
    return owners.pop() if len(owners) == 1 else None
