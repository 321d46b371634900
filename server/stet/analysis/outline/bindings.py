"""The names that a statement binds, read from its text so that syntax errors do not matter."""

import re
from collections import Counter
from collections.abc import Iterable

from stet.analysis.outline.line_patterns import capture_group, get_line_pattern
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.tree import Node, NodeKind

WORD_PATTERN = re.compile(r"[\w$]+")

_MAX_STATEMENT_LENGTH = 5000
_LIST_SEPARATOR = re.compile(r"[,{}()\[\]]")
_LAST_NAME = re.compile(r"(?<![\w$])([\w$]+)[\s;]*$")
# A name that is not a member of another object, an assignment target or a key.
_FREE_NAME = re.compile(
    r"(?:(?<=self\.)|(?<=this\.)|(?<=\.\.\.)|(?<![\w$.-]))[\w$]+(?![\w$]|\s*=[^=>]|:\s)"
)
_INTERPOLATED_NAME = re.compile(r"\{(\w+)")


def get_imported_names(node: Node) -> set[str]:
    """Return the names that an import binds. Some, like `#include`, bind no names that show."""
    if node.kind != NodeKind.STATEMENT:
        return set()
    if not get_line_pattern("bindingImportFile").search(node.outline.source.path):
        return set()
    if not node.parent.is_root and node.parent.code == "import (":
        return {capture_group("packageImport", f"import {node.code}")} - {"", "_"}
    if not node.code.startswith(("import", "from ", "use ")) and "require(" not in node.code:
        return set()
    if name := capture_group("packageImport", node.code):
        return {name} - {"_"} if node.outline.source.path.endswith(".go") else set()
    lines = node.outline.masked.lines[node.line_index : node.end_index]
    statement = " ".join(lines).strip()[:_MAX_STATEMENT_LENGTH].partition(";")[0]
    match = get_line_pattern("importList").match(statement)
    if not match or node.code == "import (":
        return set()
    names = match[match.lastindex or 0]
    if node.code.startswith("import ") and node.outline.source.path.endswith((".py", ".pyi")):
        names = re.sub(r"\.[\w.]+", "", names)  # `import os.path` binds `os`.
    return _split_names(names)


def get_declared_names(node: Node) -> set[str]:
    """Return the names that a statement imports, defines, declares or assigns."""
    if names := get_imported_names(node):
        return names
    if node.name:
        return {node.name}
    if node.kind != NodeKind.STATEMENT:
        return set()
    code = node.outline.masked.lines[node.line_index].strip()
    return _split_names(capture_group("declaration", code))


def find_used_names(source: MaskedSource, line_indexes: Iterable[int]) -> set[str]:
    """Return the names that the code at `line_indexes` looks up in an enclosing scope."""
    names: set[str] = set()
    for index in line_indexes:
        names.update(_FREE_NAME.findall(source.lines[index]))
        if '"' in source.lines[index]:  # Masking also hides the expressions of an f-string.
            names.update(_INTERPOLATED_NAME.findall(source.source.lines[index]))
    return names


def count_words(lines: Iterable[str]) -> Counter[str]:
    """Count a word once per line, since an import may repeat the name that it binds."""
    return Counter(word for line in lines for word in set(WORD_PATTERN.findall(line)))


def _split_names(text: str) -> set[str]:
    """Return the last word of each item of a list, which is the alias if it has one."""
    items = _LIST_SEPARATOR.split(text)
    return {match[1] for item in items if (match := _LAST_NAME.search(item))}
