"""The rule `dropped-content`: sections, keys or exports were lost beside an unrelated change."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from stet.analysis.models import Finding, LostCode, Rule, RuleContext
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.parser import parse_outline
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.rules.changed_lines import (
    build_loss_finding,
    list_added_indexes,
    list_removed_indexes,
    list_words,
)
from stet.analysis.source import SourceText, TextChange
from stet.diff.lines import Hunk, is_significant_line

_KEYED_FILE = r"(?:\.(?:jsonc?|ya?ml|toml|ini|cfg|conf|properties|tfvars)|(?:^|/|\.)env(?:\.\w+)?)$"
_MARKDOWN_SUFFIXES = (".md", ".mdx", ".markdown", ".mdc")
_PUBLIC_CONSTANT = (
    r"(?:pub(?:lic)? (?:\w+ )*?(?:const|final|readonly) (?:\S+ )?(\w+)|([A-Z][A-Z\d_]+))"
    r"(?::[^=]*)? = "
)
_PRIVATE = r"\b(?:private|fileprivate|internal|defp|local)\b"
_MIN_REPLACED_LINES = 5
_MAX_SHARED_WORD_RATIO = 0.2
_MAX_SHARED_LINE_RATIO = 0.1
_MAX_RETAINED_RATIO = 0.5  # of a unit's lines, and of its distinctive words
_MIN_LARGE_LOSS = 100  # lines; such a loss is reported even if it seems deliberate


class _Unit(NamedTuple):
    """A section, key or definition of the old text."""

    name: str
    line_range: range
    is_public: bool = True


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    if _is_unrelated_text(change):
        lost_code = LostCode(change.old, list_removed_indexes(change))
        summary = f"Unrelated text replaced the file's {lost_code.description}."
        return [build_loss_finding(Rule.DROPPED_CONTENT, change, lost_code, summary)]
    explained_indexes = context.explained_indexes
    units = [
        unit
        for unit in _list_dropped_units(change)
        if explained_indexes.isdisjoint(unit.line_range)
    ]
    line_indexes = [index for unit in units for index in unit.line_range]
    is_notable = len(line_indexes) >= _MIN_LARGE_LOSS or _is_isolated_loss(change, units)
    if not is_notable or not _adds_code(change):
        return []
    lost_code = LostCode(change.old, line_indexes, [unit.name for unit in units])
    summary = f"The change also dropped {lost_code.description}."
    return [build_loss_finding(Rule.DROPPED_CONTENT, change, lost_code, summary)]


def _is_unrelated_text(change: TextChange) -> bool:
    """Return whether the two versions share almost no line, and few words."""
    old_lines = set(filter(is_significant_line, change.old.stripped_lines))
    shared_count = len(old_lines - change.removed_lines.keys())
    if len(old_lines) < _MIN_REPLACED_LINES or shared_count > _MAX_SHARED_LINE_RATIO * len(
        old_lines
    ):
        return False
    old_words, new_words = (
        set(re.findall(r"[^\W\d_]{4,}", source.text.lower())) for source in (change.old, change.new)
    )
    return len(old_words & new_words) < _MAX_SHARED_WORD_RATIO * min(len(old_words), len(new_words))


def _list_dropped_units(change: TextChange) -> list[_Unit]:
    """Return the outermost units that were removed, and neither renamed nor rewritten."""
    old_lines = change.old.stripped_lines
    is_replaced = cache(partial(_is_replaced, change))
    removed_indexes = {
        index
        for index in list_removed_indexes(change)
        if not is_replaced(change.get_old_hunk(index))
    }
    if not removed_indexes:
        return []
    added_words = set(list_words(change.added_text))
    new_words = set(list_words(change.new.text))
    changed_indexes = {index for old_range, _ in change.hunks for index in old_range}
    retained_words = {
        word
        for index, line in enumerate(old_lines)
        if index not in changed_indexes
        for word in list_words(line)
    }
    units: list[_Unit] = []
    for unit in _iterate_units(change.old, removed_indexes):
        if units and unit.line_range.start < units[-1].line_range.stop:
            continue
        lines = [
            old_lines[index] for index in unit.line_range if is_significant_line(old_lines[index])
        ]
        retained_count = sum(1 for line in lines if line not in change.removed_lines)
        distinctive_words = set(list_words("\n".join(lines))) - retained_words
        if (
            retained_count <= _MAX_RETAINED_RATIO * len(lines)
            and not added_words.issuperset(list_words(unit.name))
            and len(distinctive_words & new_words) < _MAX_RETAINED_RATIO * len(distinctive_words)
        ):
            units.append(unit)
    return units


def _is_replaced(change: TextChange, hunk: Hunk) -> bool:
    """Return whether new lines took the position of the lines that `hunk` removes."""
    new_lines = change.new.stripped_lines
    old_range, new_range = hunk
    added_count = sum(1 for index in new_range if is_significant_line(new_lines[index]))
    return added_count > 0 and len(old_range) <= 2 * added_count + 1


def _iterate_units(source: SourceText, line_indexes: set[int]) -> Iterator[_Unit]:
    """Yield the units that start at one of `line_indexes`, in order."""
    if source.path.endswith(_MARKDOWN_SUFFIXES):
        yield from (
            unit for unit in _iterate_sections(source) if unit.line_range.start in line_indexes
        )
        return
    is_keyed = bool(re.search(_KEYED_FILE, source.path))
    if source.language.is_prose:
        return
    outline = parse_outline(MaskedSource(source))
    for index in sorted(line_indexes):
        node = outline.nodes_by_line.get(index)
        if not node or node.kind != NodeKind.STATEMENT:
            continue
        if name := _get_key(node) if is_keyed else _get_public_name(node):
            yield _Unit(name, node.line_range)
        elif node.name:
            yield _Unit(node.name, node.line_range, is_public=False)


def _iterate_sections(source: SourceText) -> Iterator[_Unit]:
    headings: list[tuple[int, int, str]] = []  # line index, level, title
    is_fenced = False
    for index, line in enumerate(source.stripped_lines):
        is_fenced ^= line.startswith(("```", "~~~"))
        if not is_fenced and (match := re.match(r"(#{1,6}) +(.+)", line)):
            headings.append((index, len(match[1]), match[2]))
    for position, (start, level, title) in enumerate(headings):
        ends = (index for index, other_level, _ in headings[position + 1 :] if other_level <= level)
        yield _Unit(title, range(start, next(ends, source.line_count)))


def _get_key(node: Node) -> str:
    """Return the key of a mapping. An element of a list, and all that it contains, has none."""
    ancestor = node
    while not ancestor.is_root:
        if ancestor.code.startswith(("- ", "{")) and not ancestor.parent.is_root:
            return ""
        ancestor = ancestor.parent
    return (
        node.code
        if node.code.startswith("[") and not node.indent_level
        else node.identity.strip("\"'")
    )


def _get_public_name(node: Node) -> str:
    """Return the name that `node` makes available to other files, or ""."""
    code, language_name = node.code, node.outline.source.language.name
    if match := re.match(
        r"export (?:default |async |declare )*"
        r"(?:const|let|function\*?|class|type|interface|enum) ([\w$]+)",
        code,
    ):
        return match[1]
    if (match := re.match(_PUBLIC_CONSTANT, code)) and (match[1] or node.parent.is_root):
        return match[1] or match[2]
    if language_name == "css":
        return code.removesuffix("{").strip() if code.endswith("{") else ""
    if language_name == "make":
        return match[1] if (match := re.match(r"(\w[\w-]*):(?!=)", code)) else ""
    name = node.name
    is_member = (
        bool(
            re.search(
                r"\b(?:class|impl|module|object|namespace|struct|extension|defmodule)\b",
                node.parent.code,
            )
        )
        and not node.parent.is_root
    )
    if not name or not (node.parent.is_root or is_member or node.parent.name[:1].isupper()):
        return ""
    match language_name:
        case "go":
            is_public = name[0].isupper()
        case "rust":
            is_public = code.startswith("pub")
        case "c" | "cpp":
            is_public = not code.startswith(("static", "#"))
        case "javascript" | "tsx" | "typescript":
            is_public = is_member or "\nexport " not in node.outline.source.text
        case _:
            is_public = True
    return name if is_public and name[0] not in "_#" and not re.search(_PRIVATE, code) else ""


def _is_isolated_loss(change: TextChange, units: list[_Unit]) -> bool:
    """Return whether a public unit is gone, and neither as part of a rewrite nor with its uses."""
    unit_indexes = {index for unit in units for index in unit.line_range}
    old_lines = change.old.stripped_lines
    other_lines = [
        old_lines[index] for index in list_removed_indexes(change) if index not in unit_indexes
    ]
    other_words = set(list_words("\n".join(other_lines)))
    return len(other_lines) <= max(len(unit_indexes), _MIN_REPLACED_LINES) and any(
        unit.is_public and not other_words.issuperset(list_words(unit.name)) for unit in units
    )


def _adds_code(change: TextChange) -> bool:
    """Return whether the change adds more than comments. A pure deletion is taken as intended."""
    masked_lines = (
        change.new.stripped_lines if change.language.is_prose else MaskedSource(change.new).lines
    )
    return any(
        masked_lines[index].strip()
        and change.new.stripped_lines[index] + "," not in change.removed_lines
        for index in list_added_indexes(change)
    )
