"""Finds definitions and keys that a change added to a block that already has them."""

import re
from collections import Counter, defaultdict

from stet.analysis.models import Finding, Rule, format_name_list
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.parser import parse_outline
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.outline.trivia import get_leading_trivia
from stet.analysis.rules.changed_lines import build_line_finding
from stet.analysis.source import SourceText, TextChange
from stet.diff.lines import is_significant_line

type _Key = tuple[str, ...]

# In these languages a block has one definition per name. In others, one per signature.
_UNIQUE_NAME_LANGUAGES = ("bash", "go", "javascript", "lua", "php", "python", "tsx", "typescript")
_KEYED_LANGUAGES = ("json", "yaml")
_SCRIPT_LANGUAGES = ("javascript", "tsx", "typescript")
# A name or a construct that may be repeated.
_REPEATABLE = r"\b(?:init|_)\(|\b(?:interface|extension|namespace|partial|module|declare)\b|^#|^\"(?://|_|\$comment)|^<<"
_MAX_SEARCHED_PREFIXES = 20  # For more, computing the prefix of every line is faster.
_MIN_SECTION_LINES = 3
_MIN_REPEATED_LINES = 5
_REPEATED_FILE_RATIO = 0.8


def find_duplicates(change: TextChange) -> list[Finding]:
    if sum(change.added_lines.values()) <= 0:
        return []
    if (line_index := _find_repeated_text(change)) is not None:
        summary = "Text that the file already has appears a second time, from this line on."
        return [build_line_finding(Rule.BROKEN_SYNTAX, change, [line_index], summary)]
    if not change.language.parser or change.has_same_code or not _may_repeat_name(change):
        return []
    duplicates = {
        key: nodes for key, nodes in _group_definitions(change.new).items() if len(nodes) > 1
    }
    old_groups = _group_definitions(change.old) if duplicates else {}
    nodes = [nodes[-1] for key, nodes in duplicates.items() if len(old_groups.get(key, ())) < 2]
    if not nodes:
        return []
    names = list(dict.fromkeys(node.identity or node.code for node in nodes))
    summary = f"The file now has two definitions of {format_name_list(names)}."
    return [build_line_finding(Rule.BROKEN_SYNTAX, change, [nodes[0].line_index], summary)]


def _find_repeated_text(change: TextChange) -> int | None:
    """Return the index of the line where a copy of a Markdown section or of the file starts."""
    for old_range, new_range in change.hunks if change.path.endswith(".md") else ():
        old_lines, lines = change.old.stripped_lines, change.new.stripped_lines
        added_lines = set(filter(is_significant_line, lines[new_range.start : new_range.stop]))
        has_heading = any(re.match(r"##+ ", line) for line in added_lines)
        is_copy = (
            has_heading and not old_range and added_lines <= change.added_lines.keys() & old_lines
        )
        if is_copy and len(added_lines) >= _MIN_SECTION_LINES:
            return new_range.start
    return _find_repeated_file(change)


def _find_repeated_file(change: TextChange) -> int | None:
    """Return the index of the line where a second copy of most of the old text starts."""
    if len(change.added_lines) < _MIN_REPEATED_LINES:
        return None
    old_counts = Counter(filter(is_significant_line, change.old.stripped_lines))
    repeated_lines = {
        line for line, count in old_counts.items() if change.added_lines.get(line, 0) >= count
    }
    if len(repeated_lines) < max(_MIN_REPEATED_LINES, _REPEATED_FILE_RATIO * len(old_counts)):
        return None
    for index, line in enumerate(change.new.stripped_lines):
        old_counts[line] -= 1
        if line in repeated_lines and old_counts[line] < 0:
            return index
    return None


def _may_repeat_name(change: TextChange) -> bool:
    """Return whether an added line starts like another line. This avoids most outlines."""

    def get_prefix(line: str) -> str:
        return re.split(
            r"[(:={<]", line.removeprefix("export ").removeprefix("async "), maxsplit=1
        )[0].rstrip()

    prefixes = set(map(get_prefix, change.added_lines))
    lines = change.new.stripped_lines
    if len(prefixes) <= _MAX_SEARCHED_PREFIXES:
        lines = [
            line
            for prefix in prefixes
            for line in lines
            if prefix in line and get_prefix(line) == prefix
        ]
    counts = Counter(map(get_prefix, lines))
    return any(counts[prefix] > 1 for prefix in prefixes)


def _group_definitions(source: SourceText) -> dict[_Key, list[Node]]:
    """Group the definitions that conflict, by a key that is the same in both versions."""
    outline, language_name = parse_outline(MaskedSource(source)), source.language.name
    groups_by_block: dict[tuple[Node, int, _Key], list[Node]] = defaultdict(list)
    for block in outline.root.walk_subtree():
        branch_number = 0
        for index, node in enumerate(block.children):
            # An `else`, a `case`, a preprocessor branch and a YAML document each start a scope.
            if node.kind == NodeKind.CONTINUATION or re.match(
                r"# *(?:if|el|endif)|---|case\b", node.code
            ):
                branch_number += 1
            elif key := _get_definition_key(node, language_name):
                decorators = [
                    item.code
                    for item in get_leading_trivia(block.children, index)
                    if item.is_decorator
                ]
                if not any(
                    re.search(r"overload|register|dispatch|cfg|\.\w+ter$", code)
                    for code in decorators
                ):
                    groups_by_block[block, branch_number, key].append(node)
    groups: dict[_Key, list[Node]] = {}
    for (block, _, key), nodes in groups_by_block.items():
        full_key = ("" if block.is_root else block.identity, *key)
        groups[full_key] = max(nodes, groups.get(full_key, []), key=len)
    return groups


def _get_definition_key(node: Node, language_name: str) -> _Key:
    """Return what no two statements of a block may share, or () if `node` defines nothing."""
    code = node.code
    if node.kind != NodeKind.STATEMENT or re.search(_REPEATABLE, code):
        return ()
    if language_name in _KEYED_LANGUAGES:
        return (node.identity,) if node.identity and not code.startswith(("{", "[")) else ()
    if language_name in _SCRIPT_LANGUAGES and re.match(r"(?:export )?(?:const|let) [\w$]+\b", code):
        return (node.identity,) if node.identity else ()
    if language_name in _SCRIPT_LANGUAGES and re.match(r"import .* from ", code):
        return (node.normalized_code,)
    if not node.name or language_name in ("css", "html", "make", "xml") or not node.children:
        return ()
    if language_name in _UNIQUE_NAME_LANGUAGES:
        is_overload = language_name in _SCRIPT_LANGUAGES and not any(
            line.endswith("{") for line in node.stripped_lines
        )
        return (
            () if is_overload else (node.identity, "static" if code.startswith("static ") else "")
        )
    if language_name == "ruby" and not code.startswith("def "):
        return ()  # A class may be reopened.
    # A signature may continue on the following lines.
    signature = (
        "".join(node.stripped_lines).partition("{")[0] if code.endswith(("(", ",")) else code
    )
    return (signature,)
