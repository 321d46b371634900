"""Finds uses of names that nothing defines or imports. CONTRIBUTING.md lists the captures."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from stet.analysis.outline.masking import list_definitions
from stet.analysis.outline.tree import Node
from stet.analysis.outline.trivia import get_leading_trivia
from stet.analysis.repair.matching import OutlineMatching
from stet.analysis.source import SourceText

_CONTEXT_LENGTH = 200  # The number of characters that are read on each side of a name.
_MIN_BULK_MOVE_COUNT = 4
_IDENTIFIER = re.compile(r"[^\W\d]\w*(?:-\w+)*[?!]?")
_RE_EXPORT = re.compile(r"\bexport (?:type )?\{([^{}]*)\}\s*from\b")
# These patterns match the text before a name.
_SELF_QUALIFIER = re.compile(r"\b(?:self|this|cls|Self|static)(?:\??\.|->|::)$")
_QUALIFIER = re.compile(r"(?:(?<!\.)\.\s*|->|::|[@$#:-]|^\s*(?:package|namespace|module)\s+)$")
_LIST_ITEM_START = re.compile(r"(?:^|[(,{|*])\s*$")
_DECLARATION = re.compile(r"\b(?:as|for|const|let|var|val|local|typedef|using|lambda)\b[^=;:]*$")
_PARAMETER_LIST = re.compile(r"\b(?:function|func|catch)\b[^)]*$|(?<!\|)\|[\w, ]*$")
# This pattern matches the text after a name.
_ASSIGNMENT_OR_LABEL = re.compile(r"\s*(?::?=(?![=>~])|:\s*[^:\s])")
# These patterns match a definition.
_OVERRIDE_KEYWORD = re.compile(r"\b(?:[Oo]verride|super|base|parent)\b")
_PRIVATE_KEYWORD = re.compile(r"\b(?:private|fileprivate|static|defp|local)\b")


@dataclass(frozen=True)
class Definition:
    """A definition in the old text. `kind` is "function", "method" or "class"."""

    name: str
    kind: str
    node: Node

    @property
    def line_indexes(self) -> range:
        """Its lines, with the removed comments and decorators above it."""
        node, siblings = self.node, self.node.parent.children
        index = bisect_left(siblings, node.line_index, key=lambda sibling: sibling.line_index)
        trivia = [item for item in get_leading_trivia(siblings, index) if not item.matched_node]
        return range(trivia[0].line_index if trivia else node.line_index, node.end_index)


def find_unresolved_uses(
    matching: OutlineMatching, removed_definitions: dict[str, Definition]
) -> dict[str, int]:
    """Return the offset of the first use of each removed name that nothing else provides.

    The parent of each of `removed_definitions` must have a matched node.
    """
    old, new = matching.old.source, matching.new.source
    if _get_captured_texts(new, "import.all") - _get_captured_texts(old, "import.all"):
        return {}  # A new wildcard import may provide any name.
    resolver = _NameResolver(matching, len(removed_definitions))
    provided_names = _get_captured_identifiers(new, "import")
    provided_names.update(find_identifiers(" ".join(_RE_EXPORT.findall(new.text))))
    use_offsets: dict[str, int] = {}
    for match in _IDENTIFIER.finditer(matching.new.masked.text):
        name = match[0] if match[0] in removed_definitions else match[0].rstrip("?!")
        if name not in removed_definitions or name in provided_names:
            continue
        if resolver.is_binding(removed_definitions[name], match.start()):
            provided_names.add(name)
        elif name not in use_offsets and resolver.is_use(removed_definitions[name], match.start()):
            use_offsets[name] = match.start()
    return {
        name: offset
        for name, offset in use_offsets.items()
        if name not in provided_names and not resolver.may_be_external(removed_definitions[name])
    }


def get_line_context(text: str, start: int, end: int) -> tuple[str, str]:
    """Return the nearby text before `start` and after `end`, on the same line."""
    before, after = text[max(start - _CONTEXT_LENGTH, 0) : start], text[end : end + _CONTEXT_LENGTH]
    return before.rpartition("\n")[2], after.partition("\n")[0]


def find_identifiers(text: str) -> list[str]:
    return _IDENTIFIER.findall(text)


class _NameResolver:
    """Classifies the occurrences of removed names. Each `offset` is in the new text."""

    def __init__(self, matching: OutlineMatching, removed_count: int) -> None:
        self._removed_count = removed_count
        self._old_outline, self._new_outline = matching.old, matching.new
        self._old, self._new = matching.old.source, matching.new.source
        self._captures = self._new.syntax.captures

    def is_use(self, definition: Definition, offset: int) -> bool:
        """Return whether the occurrence at `offset` refers to `definition`."""
        before, after = self._get_line_context(definition.name, offset)
        scope = definition.node.parent.matched_node
        if not scope or self._new.get_line_index(offset) not in scope.line_range:
            return False
        is_member = self._is_member(definition)
        if _SELF_QUALIFIER.search(before):
            is_field = "fields-apart" in self._captures and before[-1] == "." and after[:1] != "("
            return is_member and not is_field
        if _QUALIFIER.search(before) or _ASSIGNMENT_OR_LABEL.match(after):
            return False
        return not is_member or (after.startswith("(") and not self._requires_self(definition))

    def is_binding(self, definition: Definition, offset: int) -> bool:
        """Return whether the occurrence at `offset` declares a variable, field or parameter."""
        before, after = self._get_line_context(definition.name, offset)
        is_on_self = _SELF_QUALIFIER.search(before)
        if after.startswith("(") or (_QUALIFIER.search(before) and not is_on_self):
            return False
        node = self._new_outline.nodes_by_line[self._new.get_line_index(offset)]
        if self._requires_self(definition) and not is_on_self:
            return node.parent is definition.node.parent.matched_node
        if _LIST_ITEM_START.search(before):
            is_parameter = node.name or "=>" in after or _PARAMETER_LIST.search(before)
            if is_parameter and definition.kind != "class":
                return True
            starts_nested_line = not node.parent.is_root and not before.strip()
            if starts_nested_line and _DECLARATION.search(node.parent.code[:_CONTEXT_LENGTH]):
                return True
        if _ASSIGNMENT_OR_LABEL.match(after):
            return not before.rstrip().endswith(("{", ",", "(", "?", ":", ">"))
        return bool(_DECLARATION.search(before)) and not re.search(r"\b(?:in|of)\b", before)

    def may_be_external(self, definition: Definition) -> bool:
        """Return whether a base class or another file may provide the name without an import."""
        scope, indexes = definition.node.parent.matched_node, definition.line_indexes
        assert scope
        if self._is_member(definition):
            if not self._base_classes:
                return "partial" in scope.code
            code = "\n".join(self._old_outline.masked.lines[indexes.start : indexes.stop])
            return bool(_OVERRIDE_KEYWORD.search(code)) or self._has_new_base_class
        is_in_package = "package" in self._captures
        if not is_in_package and "import.all" not in self._captures:
            return False
        if definition.kind == "class":
            return is_in_package or self._is_probable_move
        if _PRIVATE_KEYWORD.search(definition.node.code):
            return False
        return self._is_probable_move or (bool(self._new.syntax.errors) and not is_in_package)

    def _get_line_context(self, name: str, offset: int) -> tuple[str, str]:
        """Return the masked text before and after `name` on its line."""
        return get_line_context(self._new_outline.masked.text, offset, offset + len(name))

    def _is_member(self, definition: Definition) -> bool:
        if definition.kind == "function":
            return definition.node.parent.line_index in self._old_class_line_indexes
        return definition.kind == "method"

    def _requires_self(self, definition: Definition) -> bool:
        """Return whether the unqualified name cannot refer to `definition`."""
        is_explicit = definition.kind == "method" or "explicit-self" in self._captures
        return is_explicit and self._is_member(definition)

    @cached_property
    def _old_class_line_indexes(self) -> set[int]:
        old = self._old
        offsets = [start for start, _, kind in list_definitions(old) if kind == "class"]
        offsets += [start for start, _ in old.syntax.captures.get("members", ())]
        return set(map(old.get_line_index, offsets))

    @cached_property
    def _base_classes(self) -> set[str]:
        return _get_captured_texts(self._new, "inherits")

    @cached_property
    def _has_new_base_class(self) -> bool:
        return bool(self._base_classes - _get_captured_texts(self._old, "inherits"))

    @cached_property
    def _is_probable_move(self) -> bool:
        """Code that moves to another file usually takes its imports along, or moves in bulk."""
        old_imports = _get_captured_identifiers(self._old, "import", "import.all")
        new_imports = _get_captured_identifiers(self._new, "import", "import.all")
        return bool(old_imports - new_imports) or self._removed_count >= _MIN_BULK_MOVE_COUNT


def _get_captured_texts(source: SourceText, capture_name: str) -> set[str]:
    return {source.text[start:end] for start, end in source.syntax.captures.get(capture_name, ())}


def _get_captured_identifiers(source: SourceText, *capture_names: str) -> set[str]:
    return {
        identifier
        for capture_name in capture_names
        for text in _get_captured_texts(source, capture_name)
        for identifier in find_identifiers(text)
    }
