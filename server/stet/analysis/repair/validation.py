"""The fourth stage: validates a repaired text, and reports the old code that it still lacks."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Sequence

from stet.analysis.models import LostCode
from stet.analysis.outline.masking import MaskedSource, list_definitions
from stet.analysis.outline.parser import parse_outline
from stet.analysis.repair.inline_expansion import CODE_ELLIPSIS
from stet.analysis.repair.reasons import DeclineReason
from stet.analysis.source import SourceText, TextChange
from stet.diff.lines import compute_hunks, is_significant_line
from stet.syntax.languages import get_language
from stet.syntax.spans import is_valid_after_edits
from stet.text import BOM, sanitize_for_display

_MAX_DUPLICATED_LINES = 3
_MAX_DUPLICATED_RATIO = 0.1  # Of the restored lines. Up to it, the repair is still proposed.
_LONG_LINE_LENGTH = 30  # Shorter lines repeat by coincidence.
_MAX_QUOTE_LENGTH = 80
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# A comment that starts with an ellipsis, or a template string or an element with nothing else.
_TEXT_ELLIPSIS = re.compile(r"(?:^#|\s#|//|/\*|--)\s*(?:\.\.\.|…)|`\.\.\.`[,;]|>\.\.\.</div")


def validate_repair(
    change: TextChange,
    repaired: SourceText,
    lost_codes: Sequence[LostCode],
    reference_versions: list[SourceText],
) -> DeclineReason | None:
    """Return why `repaired`, which restores `lost_codes`, is invalid, or None if it is valid.

    It may have as many syntax errors as one of `reference_versions`.
    """
    if lost_codes:
        if _mixes_encodings(change, repaired):
            return DeclineReason.MIXED_ENCODINGS
        names = {name for lost_code in lost_codes for name in lost_code.names}
        max_count = _MAX_DUPLICATED_RATIO * sum(code.line_count for code in set(lost_codes))
        has_duplicate_lines = len(_find_duplicated_lines(change, repaired)) > max_count
        if has_duplicate_lines or _has_duplicate_definition(change, repaired, names):
            return DeclineReason.DUPLICATE_CODE
    if _has_new_syntax_error(change, repaired, reference_versions) or (
        _has_new_indentation_error(repaired, reference_versions)
    ):
        return DeclineReason.SYNTAX_ERROR
    return None


def list_result_ambiguities(change: TextChange, repaired: SourceText) -> list[str]:
    """Return a sentence for each sign that the valid text `repaired` is wrong or incomplete."""
    ambiguities = (
        ("still has an ellipsis", _find_ellipsis_lines(change, repaired)),
        ("repeats old code in the new code", _find_duplicated_lines(change, repaired)[:1]),
    )
    return [
        f"The result {description}: `{sanitize_for_display(line, _MAX_QUOTE_LENGTH)}`."
        for description, lines in ambiguities
        for line in lines
    ]


def _find_ellipsis_lines(change: TextChange, repaired: SourceText) -> list[str]:
    """Return the added lines that `repaired` keeps and that seem to elide code."""
    lines = (line for line in repaired.stripped_lines if line in change.added_lines)
    counts = Counter(line for line in lines if "..." in line or "…" in line)
    candidates = counts - Counter(change.old.stripped_lines) if counts else counts
    if not candidates:
        return []
    masked = MaskedSource(repaired)
    error_indexes = {
        index
        for start, end in repaired.syntax.errors
        for index in range(repaired.get_line_index(start), repaired.get_line_index(end) + 1)
    }
    return [
        line
        for index, line in enumerate(repaired.stripped_lines)
        if line in candidates
        and (
            (index in error_indexes and CODE_ELLIPSIS.search(masked.lines[index]))
            or _TEXT_ELLIPSIS.search(line)
        )
    ]


def find_remaining_loss(change: TextChange, repaired_text: str) -> LostCode | None:
    """Return the old code that `repaired_text` lacks, and has not replaced with other code."""
    if not change.removed_lines:
        return None
    residual = TextChange(change.path, change.old.original, repaired_text)
    old_lines, new_lines = residual.old.stripped_lines, residual.new.stripped_lines
    line_indexes = [
        line_index
        for old_range, new_range in (residual.hunks if residual.removed_lines else ())
        if len(old_range) > 2 * sum(1 for index in new_range if new_lines[index])
        for line_index in old_range
        if old_lines[line_index] in residual.removed_lines
    ]
    if not any(is_significant_line(old_lines[line_index]) for line_index in line_indexes):
        return None
    removed_indexes, old = set(line_indexes), change.old
    names = [
        old.text[start:end]
        for start, end, _ in sorted(list_definitions(old))
        if old.get_line_index(start) in removed_indexes
    ]
    return LostCode(old, line_indexes, list(dict.fromkeys(names)))


def _mixes_encodings(change: TextChange, repaired: SourceText) -> bool:
    """Whether only one version is UTF-8, and `repaired` has non-ASCII lines of each."""
    old, new = change.old, change.new
    if bool(_UNDECODED_BYTE.search(old.text)) == bool(_UNDECODED_BYTE.search(new.text)):
        return False
    lines = {line for line in repaired.stripped_lines if not line.isascii()}
    has_new_bom = repaired.original.startswith(BOM) and not old.original.startswith(BOM)
    has_new_line = has_new_bom or not lines.issubset(old.stripped_lines)
    return has_new_line and not lines.issubset(new.stripped_lines)


def _find_duplicated_lines(change: TextChange, repaired: SourceText) -> list[str]:
    """Return the long lines that are more frequent than in either version, unless they are few."""
    old_counts, new_counts = Counter(change.old.stripped_lines), Counter(change.new.stripped_lines)
    duplicated_lines = [
        line
        for line, count in Counter(repaired.stripped_lines).items()
        if len(line) > _LONG_LINE_LENGTH and count > max(old_counts[line], new_counts[line])
    ]
    return duplicated_lines if len(duplicated_lines) > _MAX_DUPLICATED_LINES else []


def _has_new_syntax_error(
    change: TextChange, repaired: SourceText, reference_versions: list[SourceText]
) -> bool:
    if change.old.syntax.is_parsed and _passes_incremental_parse(repaired, change.old):
        return False
    error_count = _count_syntax_errors(repaired) - _count_errors_in_added_lines(change, repaired)
    return error_count > 0 and all(
        error_count > _count_syntax_errors(version) for version in reference_versions
    )


def _has_new_indentation_error(repaired: SourceText, reference_versions: list[SourceText]) -> bool:
    """Python's tree-sitter grammar accepts inconsistent indentation and empty blocks."""

    def has_error(source: SourceText) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(_UNDECODED_BYTE.sub("?", source.original.removeprefix(BOM)))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return isinstance(error, IndentationError)
        return False

    is_python = get_language(repaired.path).name == "python"
    return is_python and has_error(repaired) and not any(map(has_error, reference_versions))


def _passes_incremental_parse(repaired: SourceText, old: SourceText) -> bool:
    """Whether reparsing only the differences from `old` proves that `repaired` has no errors."""
    tree_edits: list[tuple[int, ...]] = []
    for old_range, new_range in compute_hunks(old.lines, repaired.lines):
        if old_range.stop == len(old.lines) or new_range.stop == len(repaired.lines):
            return False  # An edit must end at a line ending, and the last line has none.
        start, new_end = (
            repaired.line_offsets[new_range.start],
            repaired.line_offsets[new_range.stop],
        )
        old_end = start + old.line_offsets[old_range.stop] - old.line_offsets[old_range.start]
        old_end_index = new_range.start + len(old_range)
        tree_edits.append((start, old_end, new_end, new_range.start, old_end_index, new_range.stop))
    return is_valid_after_edits(old.path, old.text, repaired.text, tree_edits)


def _has_duplicate_definition(change: TextChange, repaired: SourceText, names: set[str]) -> bool:
    """Whether a block defines one of `names` more often than any block of either version does."""
    new = change.new
    names = names.intersection(new.text[start:end] for start, end, _ in list_definitions(new))
    repaired_counts = _count_definitions_per_block(repaired, names) if names else Counter()
    if max(repaired_counts.values(), default=0) < 2:
        return False
    allowed_counts = _count_definitions_per_block(change.old, names)
    allowed_counts |= _count_definitions_per_block(new, names)
    return any(repaired_counts[identity] > 1 for identity in repaired_counts - allowed_counts)


def _count_definitions_per_block(source: SourceText, names: set[str]) -> Counter[str]:
    """Map the identity of each definition of `names` to its highest count in any one block."""
    nodes = parse_outline(MaskedSource(source)).nodes_by_line.values()
    block_counts = Counter((node.parent, node.identity) for node in nodes if node.name in names)
    max_counts: Counter[str] = Counter()
    for (_, identity), count in block_counts.items():
        max_counts[identity] = max(max_counts[identity], count)
    return max_counts


def _count_errors_in_added_lines(change: TextChange, repaired: SourceText) -> int:
    """Count the syntax errors that start in a line added by `change` and precede the repair."""

    def collect_errors(source: SourceText) -> Counter[tuple[str, str]]:
        return Counter(
            (line, source.text[start:end])
            for start, end in source.syntax.errors
            if (line := source.stripped_lines[source.get_line_index(start)]) in change.added_lines
        )

    return (collect_errors(repaired) & collect_errors(change.new)).total()


def _count_syntax_errors(source: SourceText) -> int:
    """Without a grammar, unbalanced brackets count as one error."""
    if source.syntax.is_parsed:
        return len(source.syntax.errors)
    return 0 if MaskedSource(source).bracket_depth == 0 else 1
