"""Adds the lost code that a placeholder names or needs, but that was at another position."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property

from stet.analysis.outline.bindings import (
    WORD_PATTERN,
    find_used_names,
    get_declared_names,
    get_imported_names,
)
from stet.analysis.outline.line_patterns import get_line_pattern
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.repair.expansion import Expansion, list_outermost_nodes
from stet.analysis.repair.inline_expansion import has_code_ellipsis
from stet.analysis.repair.matching import OutlineMatching, find_body_start
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.repair.reasons import Ambiguity, AmbiguityKind
from stet.analysis.repair.sibling_expansion import has_moved
from stet.analysis.source import TextChange
from stet.diff.edits import TextEdit

_ITERATED_EXPRESSION = re.compile(r" (?:in|of) .*")
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]+")
_LAST_IMPORTED_NAME = re.compile(r"\w(?=[\s,]*(?:[})]|$))")


class DisplacedCodeFinder:
    """Gives each old node outside `assigned_indexes` to the first expansion that needs it."""

    def __init__(
        self, change: TextChange, matching: OutlineMatching, assigned_indexes: Set[int]
    ) -> None:
        self._change = change
        self._matching = matching
        self._assigned_indexes = assigned_indexes
        self._restored_names: set[str] = set()

    def add_mentioned_definitions(self, group: PlaceholderGroup, expansion: Expansion) -> Expansion:
        """Add the lost siblings that the placeholder names, or all if it says "other methods"."""
        if not expansion.unmatched:
            return expansion
        old_block = expansion.unmatched.parent.matched_node
        names = [name for name in group.mentioned_names if name in self._lost_bindings]
        if expansion.lost_indexes and len(names) == 1 and _PLAIN_WORD.fullmatch(names[0]):
            return expansion  # The word may be prose.
        is_generic = not names and not expansion.lost_indexes
        if is_generic and get_line_pattern("definitionsMention").search(group.text):
            names = list(self._lost_bindings)
        nodes = [
            node
            for name in dict.fromkeys(names)
            for node in self._lost_bindings[name]
            if node.name == name and node.parent is old_block and self._can_reinsert(node)
            if name not in self._restored_names and not self._is_declared(name)
        ]
        if not nodes:
            return expansion
        self._restored_names.update(node.name for node in nodes)
        expansion = replace(expansion, displaced_nodes=nodes)
        if is_generic:
            return expansion.add_ambiguity(AmbiguityKind.DISPLACED, nodes[0].line_index)
        return expansion

    def add_used_imports(self, placeholder: Node, expansion: Expansion) -> Expansion:
        """Among imports, add the lost imports that the new text uses: sorting may move them."""
        if not (unmatched := expansion.unmatched):
            return expansion
        neighbors = (unmatched.previous_node, unmatched.next_node, *unmatched.new_nodes[:3])
        if not any(node and node.is_import for node in neighbors):
            return expansion
        names = self._lost_bindings.keys() & placeholder.outline.masked.words
        nodes = {
            node: None
            for name in sorted(names - self._restored_names)
            for node in self._lost_bindings[name]
            if get_imported_names(node) and self._can_reinsert(node) and not self._is_declared(name)
        }
        if not nodes:
            return expansion
        self._restored_names.update(*map(get_imported_names, nodes))
        expansion = replace(expansion, displaced_nodes=[*expansion.displaced_nodes, *nodes])
        return expansion.add_ambiguity(
            AmbiguityKind.DISPLACED, min(node.line_index for node in nodes)
        )

    def add_dependencies(self, expansion: Expansion) -> Expansion:
        """Add the lost definitions and imports that the restored code uses, transitively."""
        nodes, ambiguities = list(expansion.displaced_nodes), list(expansion.ambiguities)
        edits = list(expansion.direct_edits)
        pending = [expansion.restored_indexes]
        for line_indexes in pending:
            for name, node in self._find_unresolved_names(line_indexes):
                if name in self._restored_names or self._may_be_in_package(node):
                    continue
                if edit := _build_import_edit(node, name):
                    edits.append(edit)
                    self._restored_names.add(name)
                    continue
                can_reinsert = self._can_reinsert(node)
                if can_reinsert:
                    nodes.append(node)
                    pending.append(node.line_range)
                    self._restored_names |= get_declared_names(node)
                if not can_reinsert or not self._is_certain_dependency(node):
                    ambiguities.append(Ambiguity(AmbiguityKind.UNRESOLVED_NAME, node.line_index))
        return replace(
            expansion, displaced_nodes=nodes, ambiguities=ambiguities, direct_edits=edits
        )

    def _find_unresolved_names(self, line_indexes: Sequence[int]) -> Iterator[tuple[str, Node]]:
        """Yield each name that the old lines use and nothing binds, with its old binding."""
        old = self._matching.old
        if not line_indexes or not self._lost_bindings:
            return
        names = find_used_names(old.masked, line_indexes) & self._lost_bindings.keys()
        if not names:
            return
        for node in filter(None, map(old.nodes_by_line.get, line_indexes)):
            names -= _get_bound_names(node)
        scopes = {
            scope
            for node in list_outermost_nodes(old, line_indexes)
            for scope in _iterate_ancestors(node)
        }
        for name in sorted(names):
            nodes = [node for node in self._lost_bindings[name] if _is_visible(node, name, scopes)]
            if nodes and not self._is_declared(name):
                yield name, nodes[-1]

    def _can_reinsert(self, node: Node) -> bool:
        unmatched, _ = self._matching.unmatched_locations.get(node, (None, 0))
        if unmatched is None or unmatched.is_ambiguous or _is_in_header(node):
            return False
        return not has_moved(self._change, node) and not any(
            descendant.matched_node or descendant.line_index in self._assigned_indexes
            for descendant in node.walk_subtree()
        )

    def _is_certain_dependency(self, node: Node) -> bool:
        """A variable may need its old position, and a function may have another name or file."""
        unmatched, _ = self._matching.unmatched_locations[node]
        if get_imported_names(node):
            return True
        may_be_renamed = any(added.name for added in unmatched.new_nodes)
        return bool(node.name) and not may_be_renamed and not self._change.language.shares_names

    def _may_be_in_package(self, node: Node) -> bool:
        """`dropped-definition` decides on a name that the new text uses: it sees other files."""
        return self._change.language.shares_names and node.name in self._matching.new.masked.words

    def _is_declared(self, name: str) -> bool:
        """Whether the repaired text binds `name` anywhere."""
        return name in self._declared_names

    @cached_property
    def _declared_names(self) -> set[str]:
        old, new = self._matching.old, self._matching.new
        restored_nodes = list_outermost_nodes(old, sorted(self._assigned_indexes))
        names = {name for node in restored_nodes for name in get_declared_names(node)}
        for index, node in new.nodes_by_line.items():
            words = WORD_PATTERN.findall(new.masked.lines[index])
            if node.children or not self._lost_bindings.keys().isdisjoint(words):
                names |= get_declared_names(node)
            if _has_placeholder(node):
                names |= _get_parameter_names(node)
        return names

    @cached_property
    def _lost_bindings(self) -> dict[str, list[Node]]:
        """Maps each name to the old nodes that bind it and were removed or edited."""
        lines, bindings = self._change.old.stripped_lines, defaultdict(list)
        nodes = {
            ancestor: None
            for index, node in self._matching.old.nodes_by_line.items()
            if index not in self._assigned_indexes and lines[index] in self._change.removed_lines
            for ancestor in (node, node.parent)
            if ancestor is node or _is_in_header(node)
        }
        for node in nodes:
            if node.matched_node and has_code_ellipsis(node.matched_node):
                continue  # The repair restores this signature, or reports the ellipsis.
            for name in _get_bound_names(node):
                bindings[name].append(node)
        return dict(bindings)


def _get_bound_names(node: Node) -> set[str]:
    """Return the declared names of `node`, and the parameters that it binds in its body."""
    return get_declared_names(node) | _get_parameter_names(node)


def _get_parameter_names(node: Node) -> set[str]:
    is_block = node.children or _has_placeholder(node)
    if not is_block or not (node.name or get_line_pattern("binder").search(node.code)):
        return set()
    header = " ".join(node.outline.masked.lines[node.line_index : find_body_start(node)])
    return set(get_line_pattern("parameter").findall(_ITERATED_EXPRESSION.sub(")", header)))


def _has_placeholder(node: Node) -> bool:
    return node.contains_target or node.line_index in node.outline.placeholder_nodes


def _is_visible(binding: Node, name: str, scopes: set[Node]) -> bool:
    if binding in scopes:
        return True
    is_in_scope = binding.parent in scopes or bool(get_imported_names(binding))
    return is_in_scope and name in get_declared_names(binding)


def _is_in_header(node: Node) -> bool:
    """Whether `node` is a line of its parent's signature or list of imported names."""
    parent = node.parent
    if parent.is_root or parent.code == "import (":
        return False
    return parent.is_import or node.line_index < find_body_start(parent)


def _iterate_ancestors(node: Node) -> Iterator[Node]:
    while not node.is_root:
        node = node.parent
        yield node


def _build_import_edit(old: Node, name: str) -> TextEdit | None:
    """Add `name` to the list of the new version of the import `old`, which has dropped it."""
    new = old.matched_node
    if not new or new.kind != NodeKind.STATEMENT or not get_imported_names(new):
        return None
    if not old.identity.startswith("import ") or old.identity != new.identity:
        return None
    is_python = old.code.startswith("from ")
    list_start = r"import\s*\(?" if is_python else r"\{"
    old_text = " ".join(old.outline.masked.lines[old.line_index : old.end_index])
    if not re.search(rf"{list_start}(?:[^{{}}]*,)?\s*{re.escape(name)}\s*(?:[,}})]|$)", old_text):
        return None
    offsets, masked_text = new.outline.source.line_offsets, new.outline.masked.text
    start, end = offsets[new.line_index], offsets[new.end_index] - 1
    match = _LAST_IMPORTED_NAME.search(masked_text, start, end)
    if not match or not (is_python or "{" in new.code):
        return None
    return TextEdit(match.end(), match.end(), f", {name}")
