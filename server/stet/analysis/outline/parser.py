"""Builds an outline from brackets and indentation, so that syntax errors do not prevent it."""

import re
from collections.abc import Sequence
from itertools import count, repeat

from stet.analysis.outline.line_patterns import get_line_pattern
from stet.analysis.outline.masking import CLOSING_BRACKETS, MaskedSource
from stet.analysis.outline.tree import Node, NodeKind, Outline
from stet.text import BOM

_LEAF_INDENT_LEVEL = 1 << 30  # Deeper than any line, so a node at this level gets no children.
_LEADING_OPERATORS = ".?:&|+-"  # A line that starts with one continues the previous expression.


def parse_outline(
    masked: MaskedSource,
    placeholder_ranges: Sequence[range] = (),
    *,
    use_brackets: bool | None = None,
) -> Outline:
    """Build the outline of `masked`, with a node for each line range in `placeholder_ranges`.

    Without `use_brackets`, only indentation determines nesting. By default, brackets are used if
    they are balanced.
    """
    if use_brackets is None:
        use_brackets = masked.bracket_depth == 0
    outline = Outline(masked)
    ranges_by_start = {line_range.start: line_range for line_range in placeholder_ranges}
    code_flags = list(map(bool, map(str.strip, masked.lines)))
    indent_levels = _compute_indent_levels(masked, code_flags, use_brackets)
    stack = [outline.root]
    bracket_owners = [outline.root]  # For each open bracket, the node that opened it.
    end_index = 0
    bracket_counts = masked.bracket_counts if use_brackets else repeat((0, 0))
    line_records = zip(
        count(),
        masked.source.stripped_lines,
        code_flags,
        indent_levels,
        bracket_counts,
        strict=False,
    )
    for line_index, line, has_code, indent_level, (close_count, open_count) in line_records:
        if not line or (line_index < end_index and not has_code):
            continue
        kind = NodeKind.STATEMENT
        closed_node = bracket_owners[-close_count] if close_count else None
        if line_index in masked.continuation_kinds:
            kind = NodeKind.INTERIOR
        elif closed_node and line[0] in CLOSING_BRACKETS:
            kind = NodeKind.CONTINUATION
            _pop_until(stack, closed_node, end_index)
        else:
            previous_node = None
            top_node = stack[-1]
            is_deeper = top_node.indent_level < indent_level and line[0] not in _LEADING_OPERATORS
            if is_deeper and use_brackets and _is_terminated(top_node):
                top_node.indent_level = indent_level
            while stack[-1].indent_level >= indent_level and stack[-1] is not bracket_owners[-1]:
                previous_node = stack.pop()
                previous_node.end_index = end_index
            if not has_code:
                kind = NodeKind.COMMENT
            elif (
                previous_node
                and previous_node.indent_level == indent_level
                and _is_continuation(line, previous_node)
            ):
                kind = NodeKind.CONTINUATION
                stack.append(previous_node)
        is_placeholder_line = line_index in ranges_by_start and not has_code
        node_kind = NodeKind.PLACEHOLDER if is_placeholder_line else kind
        node = Node(outline, line_index, indent_level, node_kind, stack[-1])
        outline.nodes_by_line[line_index] = node
        end_index = line_index + 1
        if closed_node:
            del bracket_owners[-close_count:]
            if open_count:
                _pop_until(stack, closed_node, end_index)
        if node_kind in (NodeKind.STATEMENT, NodeKind.COMMENT) and not (closed_node and open_count):
            stack.append(node)
            if kind == NodeKind.COMMENT or _is_directive(line):
                node.indent_level = _LEAF_INDENT_LEVEL
        if open_count:
            bracket_owners += [stack[-1]] * open_count
        if line_index in ranges_by_start:
            if not is_placeholder_line:
                if not masked.visible_lines[line_index].lstrip().startswith(node.code):
                    node.mark_as_target()  # The placeholder is inside the line's statement.
                has_body = indent_levels[line_index + 1] > indent_level and not _is_terminated(node)
                opens_block = kind != NodeKind.STATEMENT or open_count or has_body
                parent = stack[-1] if opens_block else node.parent
                node = Node(outline, line_index, _LEAF_INDENT_LEVEL, NodeKind.PLACEHOLDER, parent)
            node.end_index = end_index = ranges_by_start[line_index].stop
            node.mark_as_target()
            outline.placeholder_nodes[line_index] = node
    for node in stack:
        node.end_index = end_index
    return outline


def _compute_indent_levels(
    masked: MaskedSource, code_flags: list[bool], use_brackets: bool
) -> list[int]:
    """Return each line's level: twice its indentation width, so that half steps exist.

    A comment stays in the enclosing block, regardless of its indentation.
    """
    source, continuation_pattern = masked.source, get_line_pattern("joint")
    lines, stripped_lines = source.lines, source.stripped_lines
    indent_levels = [0] * (len(lines) + 1)
    next_level, next_code_line = 0, ""
    for line_index in reversed(range(len(lines))):
        stripped_line = stripped_lines[line_index]
        if not stripped_line or line_index in masked.continuation_kinds:
            indent_levels[line_index] = next_level
            continue
        indentation = lines[line_index].partition(stripped_line[0])[0]
        level = 2 * len(indentation.expandtabs(4))
        if stripped_line.startswith("- "):
            level += 1  # A YAML list item is nested in its key even at the same indentation.
        if line_index == 0 and source.original.startswith(BOM):
            level -= 2
        if code_flags[line_index] and not _is_directive(stripped_line):
            next_level, next_code_line = level, stripped_line
        elif level <= next_level:
            level = next_level
            closes_block = not use_brackets and next_code_line.startswith(tuple(CLOSING_BRACKETS))
            if closes_block or continuation_pattern.match(next_code_line):
                level += 1
        indent_levels[line_index] = level
    return indent_levels


def _is_directive(stripped_line: str) -> bool:
    """Whether a line is like `#include` or `#[test]`, and not a CSS selector like `#main {`."""
    return stripped_line[0] == "#" and stripped_line[-1] not in "{,"


def _is_continuation(stripped_line: str, previous_node: Node) -> bool:
    """Whether `stripped_line` continues the block `previous_node`, which ends just before it."""
    pattern = get_line_pattern("joint")
    if stripped_line[0] == "{" and not pattern.match(stripped_line):
        is_open = not previous_node.closing_node and previous_node.code[-1] not in ",;}]"
        return is_open and stripped_line == "{"
    if stripped_line.startswith("</") and _has_end_tag(previous_node):
        return False
    return stripped_line[0] in CLOSING_BRACKETS or bool(pattern.match(stripped_line))


def _is_terminated(node: Node) -> bool:
    """Whether a statement has ended, so that a line with deeper indentation is not its child."""
    last_node = node.children[-1] if node.children else node
    code = "" if last_node.is_root else node.outline.masked.lines[last_node.line_index].rstrip()
    if last_node is node:
        return code.endswith(";")
    return (
        last_node.kind == NodeKind.CONTINUATION
        and code.lstrip()[:1] in CLOSING_BRACKETS
        and code.endswith(("}", ";"))
    )


def _has_end_tag(node: Node) -> bool:
    """Whether a markup element is complete, so that the next end tag closes another element."""
    last_node = node.closing_node or node
    tag_match = re.match(r"<([\w.:-]+)", node.code)
    return bool(tag_match and last_node.code.endswith(f"</{tag_match[1]}>"))


def _pop_until(stack: list[Node], node: Node, end_index: int) -> None:
    while stack[-1] is not node and len(stack) > 1:
        stack.pop().end_index = end_index
