"""Expands a placeholder to the old nodes between its matched siblings."""

from stet.analysis.outline.line_patterns import (
    get_line_pattern,
    is_exit_statement,
    is_filler,
    is_stub,
)
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.outline.trivia import get_leading_trivia
from stet.analysis.repair.expansion import Expansion, Strategy, list_node_lines
from stet.analysis.repair.partitioning import partition_nodes
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.repair.reasons import Ambiguity, AmbiguityKind
from stet.analysis.repair.rendering import NO_REINDENTATION, Reindentation
from stet.analysis.repair.sibling_matching import UnmatchedRange
from stet.analysis.repair.stubs import find_adjacent_stubs
from stet.analysis.source import TextChange
from stet.diff.lines import is_significant_line


def expand_between_siblings(
    change: TextChange, unmatched: UnmatchedRange, groups_by_node: dict[Node, PlaceholderGroup]
) -> dict[Node, Expansion]:
    """Distribute the old nodes of a range among those of its placeholders in `groups_by_node`."""
    placeholders = [node for node in unmatched.new_nodes if node in groups_by_node]
    if not placeholders:
        return {}
    elided_nodes = _list_elided_nodes(change, unmatched, placeholders[-1])
    if branches := _list_elided_branches(unmatched, placeholders[0]):
        elided_nodes = branches + elided_nodes
    groups = [groups_by_node[node] for node in placeholders]
    partitions, is_ambiguous = partition_nodes(unmatched, elided_nodes, groups)
    shared_indexes = list_node_lines(elided_nodes) if is_ambiguous else []
    ambiguities = [
        Ambiguity(AmbiguityKind.AMBIGUOUS_POSITION, index) for index in shared_indexes[:1]
    ]
    # Unlike a definition, a statement elsewhere in the new text may be a copy.
    ambiguities += [
        Ambiguity(AmbiguityKind.MAY_BE_ELIDED, node.line_index)
        for node in unmatched.old_nodes
        if not node.name and has_moved(change, node)
    ]
    if replaced_node := _find_replaced_exit(unmatched, placeholders[-1], partitions[-1]):
        partitions = [*partitions[:-1], partitions[-1][:-1]]
        ambiguities.append(Ambiguity(AmbiguityKind.MAY_BE_ELIDED, replaced_node.line_index))
    nodes_by_placeholder = dict(zip(placeholders, partitions, strict=True))
    stubs = find_adjacent_stubs(unmatched, set(filter(nodes_by_placeholder.get, placeholders)))
    return {
        placeholder: Expansion(
            Strategy.SIBLINGS,
            list_node_lines(nodes),
            stubs.get(placeholder, ()),
            _get_reindentation(unmatched, placeholder, nodes[0]) if nodes else NO_REINDENTATION,
            ambiguities,
            shared_indexes=shared_indexes,
            unmatched=unmatched,
        )
        for placeholder, nodes in nodes_by_placeholder.items()
    }


def has_moved(change: TextChange, old: Node) -> bool:
    """Whether the lines of the block `old` still exist elsewhere in the new text."""
    if not old.children or old.kind != NodeKind.STATEMENT:
        return False
    if change.old.stripped_lines[old.line_index] in change.removed_lines:
        return False
    lines = list(filter(is_significant_line, old.stripped_lines))
    removed_count = sum(1 for line in lines if line in change.removed_lines)
    return 3 * removed_count < len(lines) if old.name else len(lines) > 2 and not removed_count


def _list_elided_nodes(
    change: TextChange, unmatched: UnmatchedRange, last_placeholder: Node
) -> list[Node]:
    """Return a range's old nodes, except those that moved or belong to the next node."""
    nodes = [node for node in unmatched.old_nodes if not has_moved(change, node)]
    end_index, next_node = last_placeholder.end_index, unmatched.next_node
    later_nodes = [node for node in unmatched.new_nodes if node.line_index >= end_index]
    if nodes and next_node and next_node.matched_node:
        trivia = get_leading_trivia([*nodes, next_node.matched_node], len(nodes))
        # Trivia is restored only directly before its node, or if it is all comments and
        # nothing else was elided.
        trivia_line_count = sum(len(node.line_range) for node in later_nodes if node.is_trivia)
        is_adjacent = end_index + trivia_line_count == next_node.line_index
        is_comments = trivia == nodes and all(node.kind == NodeKind.COMMENT for node in trivia)
        if not is_adjacent and not is_comments:
            nodes = nodes[: len(nodes) - len(trivia)]
    added_node = next((node for node in later_nodes if node.kind != NodeKind.COMMENT), None)
    if added_node and not is_stub(added_node.code) and not _is_branch_or_section(added_node):
        # Code added after the placeholder must stay in the placeholder's branch or section.
        for index in range(1, len(nodes)):
            if _is_branch_or_section(nodes[index]):
                return nodes[:index]
    return nodes


def _find_replaced_exit(
    unmatched: UnmatchedRange, placeholder: Node, nodes: list[Node]
) -> Node | None:
    """Return the last of `nodes` if it is a `return`, and a new one follows `placeholder`."""
    last_node = unmatched.new_nodes[-1]
    if len(nodes) < 2 or last_node.parent is not placeholder.parent or is_filler(last_node.code):
        return None
    has_both = is_exit_statement(nodes[-1].code) and is_exit_statement(last_node.code)
    has_clause = any(node.kind == NodeKind.CONTINUATION for node in unmatched.new_nodes)
    return nodes[-1] if has_both and not has_clause else None


def _list_elided_branches(unmatched: UnmatchedRange, placeholder: Node) -> list[Node]:
    """Return the last branches of the block directly above `placeholder`, if it now lacks them."""
    block = unmatched.previous_node
    if not block or not (old_block := block.matched_node) or block.contains_target:
        return []
    if unmatched.new_nodes[0] is not placeholder or placeholder.line_index < block.end_index:
        return []
    old_clauses, new_clauses = (
        [child for child in node.children if child.kind == NodeKind.CONTINUATION]
        for node in (old_block, block)
    )
    if block.closing_node and old_block.closing_node:
        return []
    has_same_clauses = all(
        old.normalized_code == new.normalized_code
        for old, new in zip(old_clauses, new_clauses, strict=False)
    )
    if len(old_clauses) <= len(new_clauses) or not has_same_clauses:
        return []
    first_clause = old_clauses[len(new_clauses)]
    if first_clause is old_block.closing_node or block.indentation != old_block.indentation:
        return []
    return old_block.children[old_block.children.index(first_clause) :]


def _is_branch_or_section(node: Node) -> bool:
    """Whether `node` starts another branch of its block, or a TOML or INI section."""
    if node.kind == NodeKind.CONTINUATION:
        return True
    return not node.indent_level and bool(get_line_pattern("section").match(node.code))


def _get_reindentation(
    unmatched: UnmatchedRange, placeholder: Node, first_node: Node
) -> Reindentation:
    """Shift the restored lines with their parent, and align them with the remaining siblings."""
    parent, old_parent = unmatched.parent, unmatched.parent.matched_node
    assert old_parent
    if placeholder.parent is not parent:
        return first_node.indentation, placeholder.indentation
    neighbors = (unmatched.previous_node, unmatched.next_node)
    sibling = next((node for node in neighbors if node and node.kind == NodeKind.STATEMENT), None)
    is_indentation_significant = not (parent.is_root or old_parent.closing_node)
    if (
        sibling
        and sibling.matched_node
        and sibling.parent is parent
        and (is_indentation_significant or parent.indentation != old_parent.indentation)
    ):
        return sibling.matched_node.indentation, sibling.indentation
    return old_parent.indentation, parent.indentation
