"""The outline data structure: a tree with one node for each non-blank line."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import StrEnum, auto
from functools import cached_property

from stet.analysis.outline.line_patterns import capture_group, get_line_pattern
from stet.analysis.outline.masking import OPENING_BRACKETS, MaskedSource
from stet.text import BOM

_MAX_CODE_LENGTH = 300
_ASSIGNMENT_TARGET = re.compile(
    r"""(?!- )((?:[^=:("'{<]|::|"[^"]*"|'[^']*')+?)\s*(?:=>|\??:?=(?![=>])|\??:(?![=:]))"""
)
_FORMAT_NORMALIZATION = str.maketrans("'", '"', " \t")
_NO_CHILDREN: list[Node] = []  # All leaves share it, which reduces garbage collection time.


class NodeKind(StrEnum):
    STATEMENT = auto()
    # Continues or closes a block (`} else {`, `end`). It is a child of the block's first line
    # and a sibling of the block's statements.
    CONTINUATION = auto()
    COMMENT = auto()
    INTERIOR = auto()  # Starts inside a multi-line comment or string.
    PLACEHOLDER = auto()


class Node:
    """The line at `line_index` and its nested lines, up to but excluding `end_index`.

    `matched_node` is the corresponding node in the other version of the text, once it is known.
    `contains_target` is true if the subtree contains a line that needs repair. The root has
    `line_index` -1 and is its own parent.
    """

    __slots__ = (
        "children",
        "contains_target",
        "end_index",
        "indent_level",
        "kind",
        "line_index",
        "matched_node",
        "outline",
        "parent",
    )

    def __init__(
        self,
        outline: Outline,
        line_index: int,
        indent_level: int,
        kind: NodeKind,
        parent: Node | None,
    ) -> None:
        self.outline = outline
        self.line_index = line_index
        self.end_index = line_index + 1
        self.indent_level = indent_level
        self.kind = kind
        self.parent = parent or self
        self.children = _NO_CHILDREN
        self.matched_node: Node | None = None
        self.contains_target = False
        if parent and parent.children:
            parent.children.append(self)
        elif parent:
            parent.children = [self]

    @property
    def is_root(self) -> bool:
        return self.line_index < 0

    @property
    def is_placeholder_line(self) -> bool:
        """Whether this is a placeholder that does not share its first line with code."""
        is_placeholder = self.kind == NodeKind.PLACEHOLDER
        return is_placeholder and self.outline.nodes_by_line[self.line_index] is self

    @property
    def line_range(self) -> range:
        return range(self.line_index, self.end_index)

    @property
    def stripped_lines(self) -> list[str]:
        """The lines of the subtree, without surrounding whitespace."""
        return self.outline.source.stripped_lines[self.line_index : self.end_index]

    @property
    def code(self) -> str:
        """The stripped line without a trailing comment. A comment line is returned whole."""
        line = self.outline.source.lines[self.line_index]
        return line[: len(self.outline.masked.lines[self.line_index].rstrip()) or None].strip()

    @property
    def normalized_code(self) -> str:
        """`code` without what a formatter changes: spaces, quote style, a trailing separator."""
        return self.code.translate(_FORMAT_NORMALIZATION).rstrip(",;")

    @property
    def opening_code(self) -> str:
        """`normalized_code`, cut after the opening bracket if the line encloses a placeholder."""
        outline, code = self.outline, self.normalized_code
        if self.line_index in outline.placeholder_nodes:
            line = outline.source.lines[self.line_index]
            pairs = zip(line, outline.masked.visible_lines[self.line_index], strict=True)
            column = next((index for index, (raw, mask) in enumerate(pairs) if raw != mask), 0)
            prefix = outline.masked.lines[self.line_index][:column].rstrip()
            if prefix.endswith((*OPENING_BRACKETS, ">")):
                code = line[: len(prefix)].translate(_FORMAT_NORMALIZATION)
        return code.removeprefix("}") or code

    @property
    def indentation(self) -> str:
        source = self.outline.source
        line = "" if self.is_root else source.lines[self.line_index]
        start = len(BOM) if self.line_index == 0 and source.original.startswith(BOM) else 0
        return line[start : len(line) - len(line.lstrip())]

    @property
    def name(self) -> str:
        """The name of the function, class or similar that the line defines, or ""."""
        if self.kind != NodeKind.STATEMENT:
            return ""
        return self.outline.masked.get_defined_name(self.line_index)

    @property
    def identity(self) -> str:
        """What the line defines, imports or assigns. An edit rarely changes it."""
        if self.kind != NodeKind.STATEMENT:
            return ""
        code = self.code[:_MAX_CODE_LENGTH]
        if name := self.name:
            prefix = code.partition(name + "(" if name + "(" in code else name)[0]
            stripped_lines = self.outline.source.stripped_lines
            previous_line = stripped_lines[self.line_index - 1] if self.line_index else ""
            owner = capture_group("qualifier", prefix) or capture_group("accessor", previous_line)
            return f"{owner}.{name}" if owner else name
        if module := capture_group("import", code):
            return f"import {module}"
        match = _ASSIGNMENT_TARGET.match(code)
        return re.sub(r"^(?:export |const |let |var |val )+", "", match[1]) if match else ""

    @property
    def bound_names(self) -> set[str]:
        """The identifiers by which other lines use what this line defines, imports or assigns."""
        imported_names = re.findall(
            r"(\w+)\s*(?:[,})]|$)", capture_group("importedNames", self.code)
        )
        return set(imported_names or re.findall(r"\w+", self.identity)[-1:])

    @property
    def section(self) -> str:
        """The header of the TOML or INI section that contains this key, or ""."""
        header_indexes = self.outline.section_header_indexes
        index = bisect_right(header_indexes, self.line_index) - 1
        if index < 0 or self.kind != NodeKind.STATEMENT or header_indexes[index] == self.line_index:
            return ""
        return self.outline.nodes_by_line[header_indexes[index]].normalized_code

    @property
    def closing_node(self) -> Node | None:
        """The last child, if it closes the block, like `}` or `end`."""
        child = self.children[-1] if self.children else None
        if child and child.kind == NodeKind.CONTINUATION and not child.code.endswith(":"):
            return child
        return None

    @property
    def is_decorator(self) -> bool:
        code = self.code[:_MAX_CODE_LENGTH]
        is_section_header = code.startswith("[") and not self.indent_level
        if self.kind != NodeKind.STATEMENT or is_section_header:
            return False
        return bool(get_line_pattern("decorator").match(code))

    @property
    def is_import(self) -> bool:
        return self.code.startswith(("import ", "from ")) or self.identity.startswith("import ")

    @property
    def is_trivia(self) -> bool:
        """Whether the line is a comment or a decorator, which belongs to the node after it."""
        return self.kind == NodeKind.COMMENT or self.is_decorator

    def mark_as_target(self) -> None:
        """Set `contains_target` on this node and its ancestors."""
        node = self
        while not node.contains_target:
            node.contains_target = True
            node = node.parent

    def walk_subtree(self) -> Iterator[Node]:
        """Yield this node and its descendants in pre-order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += reversed(node.children)


class Outline:
    """The nodes of one text. `parser.parse_outline` populates it.

    `nodes_by_line` maps a line index to its node, and `placeholder_nodes` maps the index of a
    placeholder's first line to the placeholder's node. If a placeholder shares a line with code,
    its node is the next sibling or the first child of that line's node.
    """

    def __init__(self, masked: MaskedSource) -> None:
        self.masked = masked
        self.source = masked.source
        self.root = Node(self, -1, -1, NodeKind.STATEMENT, None)
        self.nodes_by_line: dict[int, Node] = {}
        self.placeholder_nodes: dict[int, Node] = {}

    @cached_property
    def section_header_indexes(self) -> list[int]:
        """The line indexes of the `[section]` headers of a TOML or INI file."""
        if not get_line_pattern("sectionedFile").search(self.source.path):
            return []
        pattern = get_line_pattern("section")
        return [index for index, node in self.nodes_by_line.items() if pattern.match(node.code)]


def add_match(old_node: Node, new_node: Node) -> None:
    """Record that `new_node` is the new version of `old_node`."""
    old_node.matched_node, new_node.matched_node = new_node, old_node
