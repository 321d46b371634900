"""A comment joined with the lines that it wraps onto, and the features of its position."""

import re
from functools import cached_property

from stet.analysis.placeholders.comments import (
    ELLIPSIS,
    CommentSpan,
    find_full_line_comment,
    is_code_line,
)
from stet.analysis.placeholders.hunk_features import is_stub_line
from stet.analysis.placeholders.text_features import get_text_features
from stet.syntax.languages import UNKNOWN_LANGUAGE, get_file_name, get_language
lazy from stet.analysis.source import SourceText

ALLOW_DIRECTIVE = r"(?i)\(?stet:\s*allow\b\)?"

_CONTEXT_LINE_COUNT = 5  # In each direction.
# A longer comment line is taken to wrap onto the next, depending on how that one starts.
_WRAP_LENGTH_BEFORE_LOWER_CASE = 30
_WRAP_LENGTH = 60
_SEPARATOR = r"[-=*#~─━═]{3}|[─━═]{2}"
_ANNOTATED_TITLE = r"(.+)(?:[(（][^()（）]+[)）][^\w.…]*|\s[-–—]\s[^.…]+)"
_LIST_ITEM = r"(?:/[/!]+|#+|\*|--|;+)(?:\s+[-*•]\s|\s{3})"
_NESTED_COMMENT = r"(?:/[/*!]+|#+|\*+|--|;+)\s+(?://|#\s|/\*|<!--|\{/\*|;;|--\s(?!.*--$))\s*[^\s#]"


class CommentBlock:
    """The sentence that contains `comment`, which is on the line at `line_index` of `source`.

    It covers the lines `first_index` to `last_index` inclusive, from offset `start` to `end`.
    """

    def __init__(self, source: SourceText, line_index: int, comment: CommentSpan) -> None:
        self._source = source
        self.line_index = line_index
        self.comment = comment
        is_full_line = comment.is_alone and comment.delimiter
        # Both lists start with the nearest line.
        self._above = self._read_adjacent_comments(-1) if is_full_line else []
        self._below = self._read_adjacent_comments(1) if is_full_line else []
        self._next_index = line_index + 1 + len(self._below)
        parts = [comment]
        while self._above and _is_wrapped_sentence(self._above[0].body, parts[0].body):
            parts.insert(0, self._above.pop(0))
        self.first_index = line_index + 1 - len(parts)
        while self._below and _is_wrapped_sentence(parts[-1].body, self._below[0].body):
            parts.append(self._below.pop(0))
        self.last_index = self.first_index + len(parts) - 1
        self.start = source.line_offsets[self.first_index] + parts[0].start
        self.end = source.line_offsets[self.last_index] + parts[-1].end
        self.text = " ".join(part.body for part in parts)
        self.features = get_text_features(re.sub(ALLOW_DIRECTIVE, "", self.text).strip(" #/-"))

    @cached_property
    def adjacent_comments(self) -> list[str]:
        """The bodies of the adjacent comment lines that are not part of this sentence."""
        return [comment.body for comment in self._above + self._below if comment.body]

    @property
    def closing_separator(self) -> CommentSpan | None:
        """The separator line below it, if it is between two of them, as in a banner."""
        if self._above and self._below and not self._above[0].body + self._below[0].body:
            return self._below[0]
        return None

    @cached_property
    def is_annotated_title(self) -> bool:
        """Whether it is a title for the code below with a note: "Navigation (unchanged)"."""
        match = re.fullmatch(_ANNOTATED_TITLE, self.text) if self.next_statement else None
        features = self.features
        if (
            not match
            or features.has_elision_punctuation
            or features.has_class("omitted", "brevity")
        ):
            return False
        return not get_text_features(match[1]).has_class("rest")

    @property
    def is_banner(self) -> bool:
        """Whether it is decorated as a section title, and code follows it."""
        line = self._source.stripped_lines[self.line_index]
        is_decorated = self.closing_separator or re.search(_SEPARATOR, line[2:200])
        return bool(is_decorated) and not self.is_at_block_end

    @property
    def resumes_earlier_comment(self) -> bool:
        """Whether its leading ellipsis continues a comment above, such as "If it is open..."."""
        if not self.features.has_leading_ellipsis:
            return False
        for distance in range(1, _CONTEXT_LINE_COUNT):
            if comment := find_full_line_comment(self._source, self.first_index - distance):
                features = get_text_features(comment.body)
                is_elision = features.has_elision_punctuation or features.has_claim
                return features.has_trailing_ellipsis and not is_elision
        return False

    @property
    def is_inside_longer_comment(self) -> bool:
        """Whether comment lines with text adjoin it on both sides."""
        return bool(self._above and self._above[0].body and self._below and self._below[0].body)

    @property
    def is_list_item(self) -> bool:
        """Whether it and the comment line above have a bullet or are indented, as in a sample."""
        lines = self._source.stripped_lines[max(0, self.first_index - 1) : self.first_index + 1]
        return bool(self._above) and all(re.match(_LIST_ITEM, line) for line in lines)

    @property
    def is_nested(self) -> bool:
        """Whether it is a comment within a comment: an example, or code that is commented out."""
        return bool(re.match(_NESTED_COMMENT, self._source.stripped_lines[self.line_index]))

    @property
    def names_other_file(self) -> bool:
        """Whether it names another source file, as a note about moved code does."""
        names = {*self.features.identifiers} - {get_file_name(self._source.path)}
        return any("." in name and get_language(name) is not UNKNOWN_LANGUAGE for name in names)

    @cached_property
    def next_statement(self) -> str:
        """The statement directly below it, which an ordinary comment would describe, or ""."""
        if not self.comment.is_alone or self.is_at_block_end:
            return ""
        line = self._source.stripped_lines[self._next_index]
        return line if is_code_line(line) and not is_stub_line(line) else ""

    @cached_property
    def is_at_block_end(self) -> bool:
        """Whether no statement follows it in its block, so that it cannot describe one."""
        if not self.comment.is_alone:
            return self.comment.is_main_content
        lines = self._source.lines[self._next_index : self._next_index + _CONTEXT_LINE_COUNT]
        next_line = next((line for line in lines if line.strip()), "")
        content = next_line.lstrip()
        is_dedented = len(next_line) - len(content) < self.comment.start - 1
        return not content or is_dedented or content.startswith(("}", "</", ")", "]"))

    @property
    def is_whole_block(self) -> bool:
        lines_above = self._source.stripped_lines[max(0, self.first_index - 2) : self.first_index]
        is_at_block_start = "".join(lines_above).endswith(("{", ":", "[", "("))
        return self.is_at_block_end and (not self.comment.is_alone or is_at_block_start)

    def _read_adjacent_comments(self, step: int) -> list[CommentSpan]:
        comments: list[CommentSpan] = []
        for distance in range(1, _CONTEXT_LINE_COUNT + 1):
            comment = find_full_line_comment(self._source, self.line_index + step * distance)
            if comment is None:
                break
            comments.append(comment)
        return comments


def _is_wrapped_sentence(upper: str, lower: str) -> bool:
    """Return whether the consecutive comment bodies `upper` and `lower` form one sentence."""
    if not upper or not lower or upper[-1] in ".!?…。" or re.match(ELLIPSIS, lower):
        return False
    if upper.count("(") > upper.count(")") or upper[-1] in ",，、":
        return True
    if upper[-1] in ")]" or re.match(ELLIPSIS, upper):
        return False
    return len(upper) > (_WRAP_LENGTH_BEFORE_LOWER_CASE if lower[0].islower() else _WRAP_LENGTH)
