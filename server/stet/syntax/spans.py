"""Finds the syntax spans of a text: by grammar, else by lexer, else by common comment styles."""

import re
from bisect import bisect_right
from enum import StrEnum
from functools import cached_property, lru_cache

from stet.syntax.languages import get_file_name, get_language
from stet.syntax.worker import ParserFailedError, run_in_worker


class RegionKind(StrEnum):
    """The values are capture names. Of two captures with one span, the later member wins."""

    CODE = "code"
    TEXT = "text"
    STRING = "string"
    COMMENT = "comment"


type Span = tuple[int, int]
type Region = tuple[int, int, RegionKind]

_BASE_TIMEOUT_SECONDS = 1.5
_MIN_CHARACTERS_PER_SECOND = 2_000_000
_MAX_OFFSET = 1 << 62
_FALLBACK_PATTERN = r"""(?x)
    (?P<string> \"\"\"(?s:.{0,100000}?)\"\"\" | "(?:[^"\\\n]|\\.){0,2000}+"
        | (?<!\w)'(?:[^'\\\n]|\\.){0,2000}+' )
  | (?P<comment> (?<![^\s{(,;])/\*(?s:.*?)(?:\*/|\Z) | <!--(?s:.*?)(?:-->|\Z)
        | (?<![^\s\ufeff])(?://|\#|--\s|[;%]+\s).* )
"""


class SyntaxSpans:
    """`captures` maps each capture name in the language's query to spans of characters.

    `is_parsed` is true if a grammar parsed the text. Only then is `errors` meaningful.
    """

    def __init__(self, captures: dict[str, list[Span]], is_parsed: bool) -> None:
        self.captures = captures
        self.is_parsed = is_parsed
        self.errors = sorted(captures.get("error", ()))

    @cached_property
    def regions(self) -> list[Region]:
        """The comments, strings and markup text, ordered and disjoint. The remainder is code."""
        code, string = RegionKind.CODE, RegionKind.STRING
        nested_regions = sorted(
            (start, -end, rank, kind)
            for rank, kind in enumerate(RegionKind)
            for start, end in self.captures.get(kind, ())
        )
        regions: list[Region] = []
        stack: list[tuple[int, RegionKind]] = []  # The end and kind of each enclosing region.
        position = 0
        for start, negative_end, _, kind in [*nested_regions, (_MAX_OFFSET, 0, 0, code)]:
            while stack and position < start:
                end, outer_kind = stack[-1]
                if position < end and outer_kind != code:
                    regions.append((position, min(end, start), outer_kind))
                position = max(position, min(end, start))
                if end <= start:
                    stack.pop()
            position = start
            is_in_string = kind != code and stack and stack[-1][1] == string
            stack.append((-negative_end, string if is_in_string else kind))
        return regions

    def get_region(self, offset: int) -> Region:
        """Return the region that contains `offset`. For code, the region is empty."""
        index = bisect_right(self.regions, (offset + 1,)) - 1
        if index >= 0 and offset < self.regions[index][1]:
            return self.regions[index]
        return offset, offset, RegionKind.CODE


@lru_cache(maxsize=3)  # The old text, the new text and the repaired text.
def scan_syntax(path: str, text: str) -> SyntaxSpans:
    language = get_language(path)
    if language.is_prose:
        return SyntaxSpans({RegionKind.TEXT: [(0, len(text))]}, is_parsed=False)
    if text.startswith("```"):
        # A Markdown fence that a model put around the file would make all of it one string.
        text = re.sub(r"(?m)^```\w*(?=\r?$)", lambda fence: " " * len(fence[0]), text)
    if language.parser:
        function_name = "stet.syntax.tree_sitter_backend.find_captures"
        arguments = [language.name, text]
    else:
        function_name = "stet.syntax.pygments_backend.find_captures"
        arguments = [language.lexer, get_file_name(path), text]
    try:
        captures = run_in_worker(function_name, *arguments, timeout_seconds=_compute_timeout(text))
    except ParserFailedError:
        captures = None
    if captures is not None:
        return SyntaxSpans(captures, is_parsed=bool(language.parser))
    captures = {"comment": [], "string": []}
    for match in re.finditer(_FALLBACK_PATTERN, text):
        captures[match.lastgroup].append(match.span())
    return SyntaxSpans(captures, is_parsed=False)


def is_valid_syntax(path: str, text: str) -> bool:
    """Return True if a parse proves `text` valid. False means unknown.

    This omits the query of `scan_syntax`, which takes about as long as the parse.
    """
    return is_valid_after_edits(path, text, text, [])


def is_valid_after_edits(
    path: str, old_text: str, new_text: str, edits: list[tuple[int, ...]]
) -> bool:
    """Return True if an incremental parse proves `new_text` valid. False means unknown.

    This is fast if `old_text` was just scanned. Each of `edits` has its start, old end and new end
    as offsets, then as line indexes.
    """
    function_name = "stet.syntax.tree_sitter_backend.is_valid_after_edits"
    arguments = get_language(path).name, old_text, new_text, edits
    timeout_seconds = _compute_timeout(new_text)
    try:
        return bool(run_in_worker(function_name, *arguments, timeout_seconds=timeout_seconds))
    except ParserFailedError:
        return False


def find_syntax_error(language_name: str, text: str) -> tuple[int, str] | None:
    """Return the line number and description of the first error by the format's own parser.

    Return None if `text` is valid, or if that parser fails.
    """
    function_name = "stet.syntax.validation.find_syntax_error"
    try:
        error: tuple[int, str] | None = run_in_worker(
            function_name, language_name, text, timeout_seconds=_compute_timeout(text)
        )
    except ParserFailedError:
        return None
    return error


def _compute_timeout(text: str) -> float:
    return _BASE_TIMEOUT_SECONDS + len(text) / _MIN_CHARACTERS_PER_SECOND
