"""Classifies a candidate by its syntactic context: a comment, a string, markup text or code."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from stet.analysis.placeholders.comment_block import CommentBlock
from stet.analysis.placeholders.comments import ELLIPSIS, CommentSpan
from stet.analysis.placeholders.hunk_features import HunkFeatures
from stet.analysis.placeholders.lexicon import UNKNOWN
from stet.analysis.placeholders.scoring import VETO
lazy from stet.analysis.source import TextChange
lazy from stet.syntax.spans import RegionKind, Span

_NEUTRAL = "neutral_syntax"
_MAX_BLOCK_COMMENT_LINES = 6  # A block comment up to this size can be a placeholder as a whole.
_CONTEXT_LENGTH = 200  # characters
_MIN_MARKUP_DELETION_RATIO = 0.5
_DOCSTRING_DELIMITERS = ('"""', "'''")


class SyntaxFeatures:
    """The syntax of a change's new text. All methods but `may_be_syntax_error` need a parse."""

    def __init__(self, change: TextChange) -> None:
        self._source = change.new
        self._language = change.language

    def may_be_syntax_error(self, block: CommentBlock) -> bool:
        """Return whether `block` is a bare ellipsis that may be a syntax error."""
        comment = block.comment
        is_statement = not comment.delimiter and (
            not comment.code_before or comment.code_before.endswith("{")
        )
        return (
            block.features.is_only_ellipsis
            and is_statement
            and not self._is_valid_ellipsis(comment)
        )

    def classify_context(self, block: CommentBlock, hunk: HunkFeatures) -> str:
        """Return the name of the one feature that describes the syntactic context of `block`."""
        comment, features = block.comment, block.features
        start, kind, line_range = self._get_region(block)
        is_prose = self._language.is_prose
        min_deleted_count = 2 if is_prose and comment.delimiter in ("<!--", "%") else 3
        has_deletion = hunk.is_mostly_deletion and hunk.deleted_count >= min_deleted_count
        is_short = len(line_range) <= _MAX_BLOCK_COMMENT_LINES
        if kind == RegionKind.COMMENT:
            if is_short and not self._is_inside_other_comment(block, start):
                return _NEUTRAL
            return "inside_block_comment" if has_deletion else VETO
        if kind == RegionKind.STRING and comment.delimiter in _DOCSTRING_DELIMITERS and is_short:
            is_elision = features.has_claim or features.has_elision_punctuation
            return "docstring" if hunk.is_mostly_deletion and is_elision else VETO
        if kind == RegionKind.STRING or is_prose:
            return self._classify_string(block) if has_deletion else VETO
        if comment.delimiter:
            return self._classify_foreign_comment(block, hunk, kind)
        if features.is_only_ellipsis:
            if kind == RegionKind.TEXT and not has_deletion and not _is_argument(comment):
                return VETO
            return self._classify_ellipsis(block, hunk)
        if kind == RegionKind.TEXT:
            return _classify_markup_text(block) if hunk.is_mostly_deletion else VETO
        return self._classify_bare_prose(block, hunk)

    def get_placeholder_span(self, block: CommentBlock, hunk: HunkFeatures) -> Span:
        """Return the span of `block`, with the rest of its block comment or its separator lines."""
        source = self._source
        start, kind, line_range = self._get_region(block)
        is_docstring = (
            kind == RegionKind.STRING and block.comment.delimiter in _DOCSTRING_DELIMITERS
        )
        is_comment = kind == RegionKind.COMMENT or is_docstring
        if is_comment and 1 < len(line_range) <= _MAX_BLOCK_COMMENT_LINES:
            end = source.syntax.get_region(start)[1]
            first_line = source.stripped_lines[line_range[0]]
            is_jsx = first_line.startswith("{/*") and source.text.startswith("}", end)
            return (start - 1, end + 1) if is_jsx else (start, end)
        above, below = block.first_index - 1, block.last_index + 1
        separator = block.closing_separator
        are_separators_new = above in hunk.new_range and below in hunk.new_range
        if not separator or not are_separators_new or len(line_range) > 1:
            return block.start, block.end
        indentation = source.lines[above].find(source.stripped_lines[above])
        return source.line_offsets[above] + indentation, source.line_offsets[below] + separator.end

    def _get_region(self, block: CommentBlock) -> tuple[int, RegionKind, range]:
        """Return the start, kind and line range of the region that contains the delimiter."""
        source, comment = self._source, block.comment
        offset = source.line_offsets[block.line_index] + comment.start
        if comment.delimiter.startswith("{/"):
            offset += 1
        start, end, kind = source.syntax.get_region(offset)
        while start < offset and source.text[start].isspace():
            start += 1
        last_index = source.get_line_index(max(start, end - 1))
        return start, kind, range(source.get_line_index(start), last_index + 1)

    def _is_inside_other_comment(self, block: CommentBlock, region_start: int) -> bool:
        """Return whether the comment at `region_start` has its own text or delimiter above."""
        source = self._source
        if region_start >= source.line_offsets[block.first_index]:
            return False
        first_line = source.stripped_lines[source.get_line_index(region_start)]
        starts_with_sentence = len(re.findall(r"\w\w+", first_line[:_CONTEXT_LENGTH])) > 3
        return starts_with_sentence or block.comment.delimiter not in ("", "*")

    def _classify_string(self, block: CommentBlock) -> str:
        """Classify a candidate in a string or a prose file that replaced code."""
        comment, features = block.comment, block.features
        max_unknown_count = 3 if features.has_claim else 2
        if comment.delimiter in ("", "*") and features.class_counts[UNKNOWN] > max_unknown_count:
            return VETO
        if features.is_only_ellipsis and comment.code_before:
            return VETO  # "f(...)" in a message or in inline code
        if self._language.is_prose:
            if bisect_right(self._fence_offsets, block.start) % 2:
                if not features.has_code_reference:
                    return VETO  # Examples in documentation elide code on purpose.
            elif comment.delimiter.startswith("#") and not features.has_claim:
                return "punctuated_string" if features.has_leading_ellipsis else "heading"
        return "punctuated_string" if features.has_elision_punctuation else "string"

    def _classify_foreign_comment(
        self, block: CommentBlock, hunk: HunkFeatures, kind: RegionKind
    ) -> str:
        """Classify a delimiter that starts no comment in this language."""
        comment, features = block.comment, block.features
        line = self._source.lines[block.line_index]
        if re.compile(r"[*!%'\"]|#[\w\[!]").match(line, comment.start):
            return _NEUTRAL if features.has_leading_ellipsis else VETO
        if kind == RegionKind.TEXT and hunk.deletion_ratio < _MIN_MARKUP_DELETION_RATIO:
            return VETO if comment.delimiter == "#" else "comment_in_markup_text"
        is_plausible = comment.is_alone or comment.code_after or features.has_elision_punctuation
        return _NEUTRAL if is_plausible else VETO

    def _classify_ellipsis(self, block: CommentBlock, hunk: HunkFeatures) -> str:
        comment, source = block.comment, self._source
        if self._is_valid_ellipsis(comment):
            return VETO
        # An ellipsis before `)` is valid in many languages: `catch (...)`, `f(a, ...)`.
        has_error = self._has_syntax_error(block.line_index)
        if _is_argument(comment):
            is_valid = source.syntax.is_parsed and not has_error
            if is_valid and comment.code_after.startswith(")"):
                return VETO
            has_body = hunk.has_removed_body(comment.code_before) and hunk.deleted_count > 1
            return _NEUTRAL if has_body else VETO
        text_after = source.text[block.end : block.end + _CONTEXT_LENGTH].lstrip()
        is_in_call = self._get_text_before(block).endswith((",", "(")) and text_after.startswith(
            ")"
        )
        if is_in_call and not (has_error and hunk.is_mostly_deletion):
            return VETO
        return "ellipsis_syntax_error" if has_error and self._has_only_ellipsis_errors else _NEUTRAL

    def _classify_bare_prose(self, block: CommentBlock, hunk: HunkFeatures) -> str:
        """Classify words without a comment delimiter, which may be valid code."""
        features, has_deletion = block.features, hunk.is_mostly_deletion
        if re.fullmatch(r"[!-~]*", block.text):
            return VETO  # A single token.
        if self._has_syntax_error(block.line_index) or hunk.is_whole_file:
            if features.has_elision_punctuation:
                return _NEUTRAL
            return "invalid_prose" if has_deletion else VETO
        is_in_list = self._get_text_before(block).endswith(tuple("{[(,"))
        if is_in_list and self._source.syntax.is_parsed and re.match(r"\.\.\.[\w$]", block.text):
            return VETO  # Spread syntax.
        is_prose = (
            features.has_claim or features.has_leading_ellipsis or not features.has_class(UNKNOWN)
        )
        if features.has_elision_punctuation and is_prose:
            if has_deletion:
                return "punctuated_valid_prose"
            return "punctuated_valid_prose_without_deletion"
        return "valid_prose" if features.has_claim and has_deletion else VETO

    def _is_valid_ellipsis(self, comment: CommentSpan) -> bool:
        syntax = self._language.ellipsis_syntax
        is_valid_here = syntax == "anywhere" or (syntax == "margin" and comment.start == 0)
        return comment.body == "..." and is_valid_here

    def _get_text_before(self, block: CommentBlock) -> str:
        return self._source.text[max(0, block.start - _CONTEXT_LENGTH) : block.start].rstrip()

    def _has_syntax_error(self, line_index: int) -> bool:
        """Return whether a syntax error overlaps or adjoins the line at `line_index`."""
        offsets, errors = self._source.line_offsets, self._source.syntax.errors
        count = bisect_right(errors, offsets[line_index + 1], key=lambda span: span[0])
        return count > 0 and self._max_error_ends[count - 1] >= offsets[line_index] - 1

    @cached_property
    def _fence_offsets(self) -> list[int]:
        return [match.start() for match in re.finditer(r"(?m)^\s*(?:```|~~~)", self._source.text)]

    @cached_property
    def _max_error_ends(self) -> list[int]:
        """The running maximum of the errors' end offsets."""
        return list(accumulate((end for _, end in self._source.syntax.errors), max))

    @cached_property
    def _has_only_ellipsis_errors(self) -> bool:
        """If false, the text may be in a dialect where an ellipsis is valid, such as Flow."""
        source = self._source
        line_indexes = {source.get_line_index(start) for start, _ in source.syntax.errors}
        return all(
            re.search(ELLIPSIS, "".join(source.stripped_lines[max(0, index - 1) : index + 2]))
            for index in line_indexes
        )


def _is_argument(comment: CommentSpan) -> bool:
    """Return whether `comment` follows code on its line, other than the start of a block."""
    return bool(comment.code_before) and not comment.code_before.endswith("{")


def _classify_markup_text(block: CommentBlock) -> str:
    if block.features.has_elision_punctuation:
        return "punctuated_markup_text"
    return "markup_text"
