"""The rule `cut-off`: the file ends in the middle of a construct, and its last lines are lost."""

from collections import Counter

from stet.analysis.models import Finding, Rule, RuleContext
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.parser import parse_outline
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.source import SourceText, TextChange
from stet.diff.lines import is_significant_line
lazy from stet.analysis.repair.loss import build_lost_code
lazy from stet.analysis.repair.rendering import (
    EditRenderer,
    count_blank_lines,
    get_line_bounds,
    strip_line_ending,
)
lazy from stet.diff.edits import TextEdit, apply_edits, merge_edits

_REPLACEMENT_CHARACTER = "\ufffd"
_MAX_AMBIGUOUS_LINE_LENGTH = 20  # A longer unique line is matched without the lines above it.


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    old, new = change.old, change.new
    last_index, old_last_index = _find_last_line(new), _find_last_line(old)
    if any(
        finding.end > new.line_offsets[last_index]
        or old_last_index in finding.lost_line_indexes[-1:]
        for finding in context.earlier_findings
    ):
        return []  # A placeholder explains the end of the file.
    cut_index = _find_cut_line(change)
    if not _is_cut_off(context, last_index, cut_index):
        return []
    first_lost_index = _find_first_lost_line(change, last_index, cut_index)
    if first_lost_index > old_last_index:
        return []
    masked_old = MaskedSource(old)
    edits = None
    if cut_index is not None and old.lines[cut_index].startswith(new.lines[last_index].rstrip()):
        edits = [_build_tail_edit(EditRenderer(masked_old, new), last_index, cut_index)]
    line_start, content_end, _ = get_line_bounds(new, last_index)
    start = max(line_start, content_end - len(new.stripped_lines[last_index]))
    lost_range = range(first_lost_index, old_last_index + 1)
    lost_code = build_lost_code(parse_outline(masked_old), lost_range)
    summary = f"The file is cut off here, and has lost its last {lost_code.description}."
    return [
        Finding(
            Rule.CUT_OFF, new, start, content_end, summary=summary, lost_code=lost_code, edits=edits
        )
    ]


def _is_cut_off(context: RuleContext, last_index: int, cut_index: int | None) -> bool:
    change = context.change
    if change.language.is_prose:
        return cut_index is not None and _is_inside_sentence(change, last_index, cut_index)
    is_inside_construct = cut_index is not None and _is_inside_construct(
        change, last_index, cut_index
    )
    return is_inside_construct or (
        _has_new_error_at_end(change, last_index, cut_index)
        and not _is_error_from_placeholder(context)
    )


def _is_error_from_placeholder(context: RuleContext) -> bool:
    """Return whether the text parses once its placeholders are repaired.

    The error that an ellipsis or an elided bracket causes may extend to the end of the text.
    """
    findings = [finding for finding in context.earlier_findings if finding.rule == Rule.PLACEHOLDER]
    edits = merge_edits(edit for finding in findings for edit in finding.edits or ())
    if not edits:
        return False
    repaired = SourceText(context.change.path, apply_edits(context.change.new.original, edits))
    return repaired.syntax.is_parsed and not repaired.syntax.errors


def _is_inside_sentence(change: TextChange, last_index: int, cut_index: int) -> bool:
    """Return whether prose ends inside an old word, sentence or code block."""
    old, new = change.old, change.new
    line, old_line = new.stripped_lines[last_index], old.stripped_lines[cut_index]
    is_unterminated = last_index == len(new.lines) - 1
    if line == old_line:
        return new.text.count("```") % 2 > old.text.count(
            "```"
        ) % 2 and cut_index < _find_last_line(old)
    if len(line.split()) < 2 and len(old_line.split()) < 2 and not is_unterminated:
        return False  # A shorter name or number in a list.
    is_inside_word = old_line[len(line) - 1 : len(line) + 1].isalpha()
    has_lost_lines = cut_index < _find_last_line(old)
    # An author who shortens the last line leaves a whole word, and the file's final line ending.
    has_lost_ending = is_unterminated and old.text.endswith("\n")
    evidence = [is_inside_word, has_lost_lines, has_lost_ending]
    return line[-1] not in ".!?。" and evidence.count(True) >= 2


def _find_last_line(source: SourceText) -> int:
    """Return the index of the last non-blank line."""
    return source.get_line_index(max(len(source.text.rstrip()) - 1, 0))


def _find_cut_line(change: TextChange) -> int | None:
    """Return the index of the old line that the last new line is a prefix of, if there is one."""
    old_indexes = [index for index, line in enumerate(change.old.stripped_lines) if line]
    old_lines = list(filter(None, change.old.stripped_lines))
    *new_lines, last_line = filter(None, change.new.stripped_lines)
    # The truncation may have split a multi-byte character.
    last_line = last_line.rstrip(_REPLACEMENT_CHARACTER) or _REPLACEMENT_CHARACTER
    old_counts, new_counts = Counter(change.old.stripped_lines), Counter(change.new.stripped_lines)
    # Align both texts at the last significant line that is unique in each.
    anchor = len(new_lines) - 1
    while anchor >= 0:
        line = new_lines[anchor]
        if new_counts[line] == old_counts[line] == 1 and is_significant_line(line):
            break
        anchor -= 1
    old_anchor = old_lines.index(new_lines[anchor]) if anchor >= 0 else -1
    position = old_anchor + len(new_lines) - anchor
    is_aligned = old_lines[old_anchor + 1 : position] == new_lines[anchor + 1 :]
    if is_aligned and position < len(old_lines) and old_lines[position].startswith(last_line):
        return old_indexes[position]
    is_unique = old_counts[last_line] == new_counts[last_line] == 1
    if is_unique and len(last_line) > _MAX_AMBIGUOUS_LINE_LENGTH:
        return change.old.stripped_lines.index(last_line)
    return None


def _is_inside_construct(change: TextChange, last_index: int, cut_index: int) -> bool:
    """Return whether the new text ends inside an old line or block, even if it still parses."""
    old, new = change.old, change.new
    line, old_line = new.stripped_lines[last_index], old.stripped_lines[cut_index]
    if line != old_line:
        is_inside_word = old_line[len(line) - 1 : len(line) + 1].isalnum()
        is_unterminated = last_index == len(new.lines) - 1
        return cut_index < _find_last_line(old) and (is_inside_word or is_unterminated)
    if new.lines[-1].isspace() and _get_next_line(old, cut_index).startswith(new.lines[-1]):
        return True  # The text ends inside the indentation of the next line.
    masked_old = MaskedSource(old)
    node = parse_outline(masked_old).nodes_by_line[cut_index]
    is_inside_literal = cut_index + 1 in masked_old.continuation_kinds
    if is_inside_literal and new.syntax.is_parsed and new.syntax.errors:
        return True
    if node.kind == NodeKind.STATEMENT and node.is_decorator:
        return True
    if (
        node.code.endswith(":")
        and _is_in_definition(node)
        and node.parent.end_index > cut_index + 1
    ):
        return True
    # A markup parser closes open elements implicitly, so a lost end tag is no syntax error.
    while not node.is_root:
        closing = node.closing_node
        if closing and closing.line_index > cut_index and closing.code.startswith("</"):
            end_tag = closing.code.partition(">")[0]
            if _count_open_tags(new.text, end_tag) > _count_open_tags(old.text, end_tag):
                return True
        node = node.parent
    return False


def _get_next_line(source: SourceText, line_index: int) -> str:
    """Return the first non-blank line after `line_index`, or ""."""
    line_index += 1 + count_blank_lines(source, line_index + 1, 1)
    return source.lines[line_index] if line_index < len(source.lines) else ""


def _is_in_definition(node: Node) -> bool:
    while not node.is_root and not node.name:
        node = node.parent
    return not node.is_root


def _count_open_tags(text: str, end_tag: str) -> int:
    return text.count("<" + end_tag[2:]) - text.count(end_tag)


def _has_new_error_at_end(change: TextChange, last_index: int, cut_index: int | None) -> bool:
    """Return whether the new text ends in a syntax error that the old text does not have."""
    old, new = change.old, change.new
    if new.syntax.is_parsed and not new.syntax.errors:
        return False
    if MaskedSource(new).bracket_depth and MaskedSource(old).bracket_depth == 0:
        # Without a grammar, the brackets may be in comments or strings, so the text must match too.
        return new.syntax.is_parsed or cut_index is not None
    if not _has_error_on_line(new, last_index) or not old.syntax.is_parsed:
        return False
    if not old.syntax.errors:
        return True
    return cut_index is not None and not _has_error_on_line(old, cut_index)


def _has_error_on_line(source: SourceText, line_index: int) -> bool:
    line_start, line_end = source.line_offsets[line_index], source.line_offsets[line_index + 1]
    return any(start <= line_end and end >= line_start for start, end in source.syntax.errors)


def _find_first_lost_line(change: TextChange, last_index: int, cut_index: int | None) -> int:
    """Return the index where the lost old lines start. It is past the end if there are none."""
    old_lines = change.old.stripped_lines
    if cut_index is not None:
        is_complete = old_lines[cut_index] == change.new.stripped_lines[last_index]
        start = cut_index + 1 if is_complete else cut_index
        return start + count_blank_lines(change.old, start, 1)
    # Without an alignment, the loss starts after the last significant line that was retained.
    retained_lines = set(change.new.stripped_lines[:last_index]) - change.removed_lines.keys()
    lost_indexes = []
    for index in reversed(range(len(old_lines))):
        if is_significant_line(old_lines[index]):
            if old_lines[index] in retained_lines:
                break
            lost_indexes.append(index)
    return lost_indexes[-1] if len(lost_indexes) > 1 else len(old_lines)


def _build_tail_edit(renderer: EditRenderer, last_index: int, cut_index: int) -> TextEdit:
    """Replace the last new line with the old lines from `cut_index` on."""
    old_lines = renderer.old.lines
    if old_lines[-1]:
        tail = strip_line_ending(renderer.render_old_lines(range(cut_index, len(old_lines))))
    else:
        tail = renderer.render_old_lines(range(cut_index, len(old_lines) - 1))
    return TextEdit(get_line_bounds(renderer.new, last_index)[0], len(renderer.new.original), tail)
