"""Keeps old code out of an expansion if the change has rewritten, moved or stopped using it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from dataclasses import replace
from functools import cached_property

from stet.analysis.outline.bindings import count_words, get_declared_names, get_imported_names
from stet.analysis.outline.tree import Node, NodeKind, Outline
from stet.analysis.outline.trivia import get_leading_trivia
from stet.analysis.repair.expansion import Expansion, list_outermost_nodes
from stet.analysis.repair.matching import OutlineMatching
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.repair.reasons import Ambiguity, AmbiguityKind
from stet.analysis.source import TextChange

_FORMATTING = str.maketrans("'", '"', " \t\r\n,;{}")
_MIN_FINGERPRINT_LENGTH = 25  # Shorter code recurs by coincidence.
_MAX_FINGERPRINT_LINES = 200


class SupersededCodeFilter:
    """`lost_indexes` are the old lines that the repairs of all placeholders may restore."""

    def __init__(
        self, change: TextChange, matching: OutlineMatching, lost_indexes: Set[int]
    ) -> None:
        self._change = change
        self._old, self._new = matching.old, matching.new
        self._lost_indexes = lost_indexes

    def filter_expansion(self, group: PlaceholderGroup, expansion: Expansion) -> Expansion:
        nodes = list_outermost_nodes(self._old, expansion.line_indexes)
        has_named_node = any(node.name in group.mentioned_names for node in nodes)
        omitted_indexes: set[int] = set()
        ambiguities = list(expansion.ambiguities)
        for index, node in enumerate(nodes):
            if node.kind != NodeKind.STATEMENT:
                continue
            is_unreferenced = node.name not in group.mentioned_names and self._is_unreferenced(node)
            if is_imported := node.name and _normalize_name(node.name) in self._new_import_words:
                ambiguities.append(Ambiguity(AmbiguityKind.MOVED_TO_IMPORT, node.line_index))
            is_reformatted = self._is_reformatted(node, node.parent.matched_node)
            if is_imported or is_reformatted or (is_unreferenced and has_named_node):
                first_node = (get_leading_trivia(nodes, index) or [node])[0]
                omitted_indexes.update(range(first_node.line_index, node.end_index))
            elif self._is_unused_import(node):
                omitted_indexes.update(node.line_range)
            elif is_unreferenced:
                ambiguities.append(Ambiguity(AmbiguityKind.UNREFERENCED, node.line_index))
            elif rewritten_node := self._find_rewritten_node(node):
                ambiguities.append(Ambiguity(AmbiguityKind.REWRITTEN, rewritten_node.line_index))
        line_indexes = self._remove_lines(expansion.line_indexes, omitted_indexes)
        return replace(expansion, line_indexes=line_indexes, ambiguities=ambiguities)

    def _is_unused_import(self, node: Node) -> bool:
        """Whether the new text imports the same names, or has dropped the last use of them.

        A name that the old text did not use either may be exported, or used implicitly.
        """
        if not (names := get_imported_names(node)):
            return False
        if names <= self._new_imported_names.get(node.parent.matched_node, set()):
            return True
        own_code_counts = count_words(self._old.masked.lines[node.line_index : node.end_index])
        own_counts = count_words(node.stripped_lines)
        return any(self._old_word_counts[name] > own_code_counts[name] for name in names) and all(
            self._repaired_word_counts[name] <= own_counts[name] for name in names
        )

    def _is_unreferenced(self, node: Node) -> bool:
        """Whether the change removed the last call of a definition, even if a comment names it."""
        name = node.name
        return bool(name) and self._old_word_counts[name] > 1 >= self._repaired_code_counts[name]

    def _is_reformatted(self, node: Node, block: Node | None) -> bool:
        """Whether the change added the code of `node` to the new `block`, in any layout."""
        added_fingerprint = self._added_fingerprints.get(block)
        if not added_fingerprint or len(node.line_range) > _MAX_FINGERPRINT_LINES:
            return False
        fingerprint = _compute_fingerprint(self._old, node.line_range)
        return (
            len(fingerprint) >= _MIN_FINGERPRINT_LENGTH
            and f"\n{fingerprint}\n" in f"\n{added_fingerprint}"
            and self._old_fingerprint.count(fingerprint) == 1
        )

    def _find_rewritten_node(self, node: Node) -> Node | None:
        """Return the part of `node` that the new text has too, if there is one."""
        block = node.parent.matched_node
        if node.name and node.code in self._enclosing_lines and not self._is_overloaded(node):
            return node
        is_declaration = node.name or node.code.startswith(("const ", "let ", "var "))
        if block and is_declaration and not self._is_overloaded(node):
            names = get_declared_names(node)
            if any((block, name) in self._added_declarations for name in names):
                return node
        descendants = (
            child
            for child in node.walk_subtree()
            if child is not node and child.line_index in self._lost_indexes
        )
        return next(
            (
                child
                for child in descendants
                if child.matched_node or (child.children and self._is_reformatted(child, block))
            ),
            None,
        )

    def _is_overloaded(self, node: Node) -> bool:
        """A name with an owner, or one that the old text defines repeatedly, may recur."""
        return bool(node.name) and (
            node.identity != node.name or self._old_name_counts[node.name] > 1
        )

    def _remove_lines(self, line_indexes: Iterable[int], omitted_indexes: set[int]) -> list[int]:
        """Also remove the blank lines that no longer separate two lines."""
        lines, kept_indexes = self._change.old.stripped_lines, list[int]()
        is_after_omission = False
        for index in line_indexes:
            is_blank_run = not kept_indexes or not lines[kept_indexes[-1]]
            if index in omitted_indexes:
                is_after_omission = True
            elif lines[index] or not (is_after_omission and is_blank_run):
                kept_indexes.append(index)
                is_after_omission = False
        while kept_indexes and not lines[kept_indexes[-1]]:
            kept_indexes.pop()
        return kept_indexes

    @cached_property
    def _added_nodes(self) -> list[Node]:
        lines, added_lines = self._change.new.stripped_lines, self._change.added_lines
        return [node for i, node in self._new.nodes_by_line.items() if lines[i] in added_lines]

    @cached_property
    def _enclosing_lines(self) -> set[str]:
        """The first lines of the new blocks that contain a placeholder."""
        return {node.code for node in self._new.nodes_by_line.values() if node.contains_target}

    @cached_property
    def _added_declarations(self) -> set[tuple[Node, str]]:
        return {
            (node.parent, name)
            for node in self._added_nodes
            if not node.matched_node and node.identity in (node.name, *get_declared_names(node))
            for name in get_declared_names(node)
        }

    @cached_property
    def _added_fingerprints(self) -> dict[Node | None, str]:
        """The added children of each block that contains a placeholder, one per line."""
        fingerprints: dict[Node | None, str] = defaultdict(str)
        for node in self._added_nodes:
            if node.parent.contains_target and not node.matched_node:
                fingerprints[node.parent] += f"{_compute_fingerprint(self._new, node.line_range)}\n"
        return fingerprints

    @cached_property
    def _old_fingerprint(self) -> str:
        return _compute_fingerprint(self._old, self._old.nodes_by_line)

    @cached_property
    def _new_imported_names(self) -> dict[Node | None, set[str]]:
        """The names that each new block imports."""
        names_by_block: dict[Node | None, set[str]] = {}
        for node in self._new.nodes_by_line.values():
            if names := get_imported_names(node):
                names_by_block.setdefault(node.parent, set()).update(names)
        return names_by_block

    @cached_property
    def _new_import_words(self) -> set[str]:
        """The names and the file names that only added imports mention, normalized."""
        return {
            _normalize_name(word)
            for node in self._added_nodes
            if node.is_import
            for word in get_imported_names(node) or re.findall(r"[\w-]+", node.code)[1:]
        }

    @cached_property
    def _old_word_counts(self) -> Counter[str]:
        return count_words(self._old.masked.lines)

    @cached_property
    def _repaired_word_counts(self) -> Counter[str]:
        """Includes strings and comments, in which a template or a doc link may use a name."""
        restored_lines = (self._change.old.lines[index] for index in self._lost_indexes)
        return count_words([*self._new.masked.visible_lines, *restored_lines])

    @cached_property
    def _repaired_code_counts(self) -> Counter[str]:
        restored_lines = (self._old.masked.lines[index] for index in self._lost_indexes)
        return count_words([*self._new.masked.lines, *restored_lines])

    @cached_property
    def _old_name_counts(self) -> Counter[str]:
        return Counter(node.name for node in self._old.nodes_by_line.values())


def _compute_fingerprint(outline: Outline, line_indexes: Iterable[int]) -> str:
    """Return the code of the lines without comments, and without what a formatter changes."""
    masked = outline.masked
    code = (masked.visible_lines[i][: len(masked.lines[i].rstrip())] for i in line_indexes)
    return "".join(code).translate(_FORMATTING)


def _normalize_name(name: str) -> str:
    return re.sub(r"[_-]", "", name).lower()
