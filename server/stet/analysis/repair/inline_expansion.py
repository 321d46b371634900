"""Repairs a line that contains both code and a placeholder, such as `f() { /* unchanged */ }`."""

import re

from stet.analysis.outline.line_patterns import is_empty_result, is_stub
from stet.analysis.outline.masking import CLOSING_BRACKETS, OPENING_BRACKETS
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.repair.expansion import Declined, Expansion, Resolution, Strategy
from stet.analysis.repair.folded_branches import (
    find_first_folded_clause,
    get_folded_body,
    is_folded_branch,
)
from stet.analysis.repair.matching import find_body_start
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.repair.reasons import AmbiguityKind, DeclineReason
from stet.analysis.repair.rendering import EditRenderer, get_line_bounds, strip_line_ending
from stet.diff.edits import TextEdit
from stet.syntax.spans import Span

CODE_ELLIPSIS = re.compile(r"(?:\.\.\.|…)(?![\w$(\[{])")
_STRING_ELLIPSIS = re.compile(r"""(["'`])(\.\.\.|…)\1""")
_INLINE_BODY = re.compile(r"(?<=[{:=])(?=\s*([^{}]*?)\s*(\}[\s);,]*|end|)$)")
_MAX_LINE_LENGTH = 2000


def expand_inline(group: PlaceholderGroup, node: Node, renderer: EditRenderer) -> Resolution | None:
    """Expand `group` if it replaced part of `node`, the statement on its line. Else return None."""
    old = node.matched_node
    if group.replaces_line or not old:
        return None
    if is_folded_branch(node):
        return _expand_folded_branch(group, old, node, renderer)
    if node.kind not in (NodeKind.STATEMENT, NodeKind.CONTINUATION):
        return None
    fragments = _split_at_elisions(node, group.spans)
    if len(fragments) == 1 and (node.children or not old.children):
        return None
    has_body = node.end_index > group.line_range.stop
    old_range = range(old.line_index, find_body_start(old)) if has_body else old.line_range
    old_comment = old.outline.masked.get_trailing_comment(old_range[-1])
    old_text = renderer.render_old_lines(old_range, (old.indentation, node.indentation))
    old_text = strip_line_ending(old_text).removesuffix(old_comment)
    new_length = len(_remove_whitespace("".join(fragments)))
    if len(old_range) == 1 and len(_remove_whitespace(old_text)) <= new_length:
        return None
    inner_range = old_range[1 : -1 if old.closing_node else None]
    line_indexes = old_range if has_body else inner_range or old_range
    text = _fill_elisions(fragments, old, old_text) if len(group.line_range) == 1 else None
    if text is None:
        return Declined(DeclineReason.PARTIAL_LINE, line_indexes)
    comment = node.outline.masked.get_trailing_comment(node.line_index) or old_comment
    edit = TextEdit(group.line_start, group.line_end, text + comment)
    return Expansion(Strategy.INLINE, line_indexes, direct_edits=[edit])


def fill_enclosing_ellipses(
    placeholders: dict[PlaceholderGroup, Node], renderer: EditRenderer
) -> dict[PlaceholderGroup, list[TextEdit]]:
    """Restore lines like `def f(...):` or `}, [...]);` that open or close a placeholder's block."""
    edits_by_group: dict[PlaceholderGroup, list[TextEdit]] = {}
    visited_blocks: set[Node] = set()
    for group, placeholder in placeholders.items():
        block = placeholder.parent
        while not block.is_root and block not in visited_blocks:
            visited_blocks.add(block)
            for node in filter(None, (block, block.closing_node)):
                if edit := _fill_line_ellipses(node, renderer):
                    edits_by_group.setdefault(group, []).append(edit)
            block = block.parent
    return edits_by_group


def has_code_ellipsis(node: Node) -> bool:
    return bool(CODE_ELLIPSIS.search(node.outline.masked.lines[node.line_index]))


def _fill_line_ellipses(node: Node, renderer: EditRenderer) -> TextEdit | None:
    old = node.matched_node
    if not old or not has_code_ellipsis(node) or has_code_ellipsis(old):
        return None
    if node.line_index in node.outline.placeholder_nodes:
        return None
    old_range = range(old.line_index, find_body_start(old))
    old_text = renderer.render_old_lines(old_range, (old.indentation, node.indentation))
    if not _matches_fragments(old_text, _split_at_elisions(node, [])):
        return None
    start, end, _ = get_line_bounds(renderer.new, node.line_index)
    return TextEdit(start, end, strip_line_ending(old_text))


def _expand_folded_branch(
    group: PlaceholderGroup, old: Node, new: Node, renderer: EditRenderer
) -> Resolution | None:
    body_nodes = get_folded_body(new)
    if not body_nodes:
        return None
    first_clause = find_first_folded_clause(old)
    has_lost_clauses = first_clause is not old and old.opening_code == new.opening_code
    first_node = first_clause if has_lost_clauses else body_nodes[0]
    old_range = range(first_node.line_index, body_nodes[-1].end_index)
    text = renderer.new.text
    start = group.line_start + len(text[group.line_start : group.start].rstrip())
    end = group.line_end - len(text[group.end : group.line_end].lstrip())
    body = renderer.render_old_lines(old_range, (old.indentation, new.indentation))
    if has_lost_clauses:
        edit = TextEdit(group.line_start, end, body + new.indentation)
        expansion = Expansion(Strategy.INLINE, old_range, direct_edits=[edit])
        return expansion.add_ambiguity(AmbiguityKind.MAY_BE_DELETED, first_clause.line_index)
    edit = TextEdit(start, end, renderer.line_ending + body + new.indentation)
    return Expansion(Strategy.INLINE, old_range, direct_edits=[edit])


def _split_at_elisions(node: Node, spans: list[Span]) -> list[str]:
    """Return the code of a line around its elisions: `spans`, ellipses, a stub, empty braces."""
    source, code = node.outline.source, node.outline.masked.lines[node.line_index].rstrip()
    line, offset = source.lines[node.line_index][: len(code)], source.line_offsets[node.line_index]
    elisions = [
        (start - offset, end - offset) for start, end in spans if start - offset < len(code)
    ]
    elisions += [match.span() for match in CODE_ELLIPSIS.finditer(code)]
    elisions += [match.span(2) for match in _STRING_ELLIPSIS.finditer(line)]
    if len(line) < _MAX_LINE_LENGTH:
        for match in _INLINE_BODY.finditer(code):
            body = line[match.start(1) : match.end(1)].strip()
            is_braced = match[2].startswith("}") and code[match.start() - 1] == "{"
            if is_stub(body) or (is_braced and (not body or is_empty_result(body))):
                elisions.append(match.span(1))
                break
    fragments: list[str] = []
    column = get_line_bounds(source, node.line_index)[0] - offset
    for start, end in sorted(elisions):
        if not fragments or line[column:start].strip():
            fragments.append(line[column:start])
        column = max(column, end)
    return [*fragments, line[column:]]


def _fill_elisions(fragments: list[str], old: Node, old_text: str) -> str | None:
    """Join `fragments` with the elided parts of `old_text`. Return None if that is ambiguous."""
    if _matches_fragments(old_text, fragments):
        return old_text
    if len(fragments) > 2:
        return None
    prefix, suffix = fragments[0].rstrip(), fragments[-1].strip() if len(fragments) > 1 else ""
    start, end = _find_prefix_end(prefix, old_text), _find_suffix_start(suffix, old_text)
    if end is None and old.closing_node and suffix[:1] == old.closing_node.code[:1]:
        closing_line = old.closing_node.stripped_lines[0]
        end = old_text.rindex(closing_line) if old_text.rstrip().endswith(closing_line) else None
    if start is None and end is not None and prefix.endswith((*OPENING_BRACKETS, *":>)=")):
        start = _find_body_offset(old, prefix, old_text, end)
    if start is None or end is None or start >= end:
        return None
    return prefix + old_text[start:end] + suffix


def _matches_fragments(text: str, fragments: list[str]) -> bool:
    """Whether `text` starts with the first fragment, ends with the last, and has the others."""
    prefix, *inner_fragments = map(_remove_whitespace, fragments)
    suffix = inner_fragments.pop() if inner_fragments else ""
    text = _remove_whitespace(text)
    offset = len(prefix)
    for fragment in inner_fragments:
        offset = text.find(fragment.strip(","), offset)
        if offset < 0:
            return False
    return text.startswith(prefix.rstrip(",")) and text[offset:].endswith(suffix.lstrip(","))


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())


def _find_prefix_end(prefix: str, text: str) -> int | None:
    """Return the offset after `prefix` if `text` starts with it, ignoring whitespace."""
    prefix = _remove_whitespace(prefix)
    if not _remove_whitespace(text).startswith(prefix):
        return None
    offset = 0
    for character in prefix:
        offset = text.index(character, offset) + 1
    return offset


def _find_suffix_start(suffix: str, text: str) -> int | None:
    length = _find_prefix_end(suffix[::-1], text[::-1])
    return None if length is None else len(text) - length


def _find_body_offset(old: Node, prefix: str, old_text: str, body_end: int) -> int | None:
    """Return the offset of the body in `old_text`, for a `prefix` that was edited."""
    if old.children:
        separator = "\n" if "\n" in old_text else ""
        lines = old_text.split("\n") if separator else old_text.splitlines(keepends=True)
        line_count = find_body_start(old) - old.line_index
        if line_count < len(lines) and lines[line_count].strip() == "{" and prefix.endswith("{"):
            line_count += 1
        return len(separator.join(lines[:line_count]).rstrip("\r"))
    if prefix[-1] not in OPENING_BRACKETS:
        return None
    depth = 0
    for offset in reversed(range(body_end)):
        character = old_text[offset]
        if character in CLOSING_BRACKETS:
            depth += 1
        elif character in OPENING_BRACKETS:
            depth -= 1
        if depth < 0:
            return offset + 1 if character == prefix[-1] else None
    return None
