"""Masks the comments and strings of a text, and finds its brackets and definitions."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from stet.analysis.outline.line_patterns import capture_group
from stet.analysis.source import SourceText
from stet.syntax.spans import Region, RegionKind, Span

OPENING_BRACKETS = "([{"
CLOSING_BRACKETS = ")]}"

_NON_BRACKET_BYTES = bytes(set(range(256)) - set(b"()[]{}\n"))
_NON_WHITESPACE = re.compile(r"\S")
_BRACKET_LITERAL = re.compile(r"'\\?[()\[\]{}]'")


class MaskedSource:
    """A source text in which only code remains. Offsets equal those of `source`.

    In `text` and `lines`, comments and `placeholder_spans` are spaces, and strings are quotes.
    In `visible_lines`, only `placeholder_spans` are masked. `continuation_kinds` maps the index
    of each line that starts inside a comment or a string to the kind of that region.
    """

    def __init__(self, source: SourceText, placeholder_spans: Sequence[Span] = ()) -> None:
        self.source = source
        self.continuation_kinds: dict[int, RegionKind] = {}
        placeholder_regions = [(start, end, RegionKind.COMMENT) for start, end in placeholder_spans]
        self.visible_lines = source.lines
        if placeholder_regions:
            self.visible_lines = _mask_regions(source.text, placeholder_regions).split("\n")
        regions = source.syntax.regions
        text = _mask_regions(_mask_regions(source.text, regions), placeholder_regions)
        self.text = _BRACKET_LITERAL.sub(lambda match: '"' * len(match[0]), text)
        self.lines = self.text.split("\n")
        for start, end, kind in regions:
            if kind != RegionKind.TEXT and source.text.find("\n", start, end - 1) >= 0:
                first_index, last_index = map(source.get_line_index, (start, end - 1))
                line_range = range(first_index + 1, last_index + 1)
                self.continuation_kinds.update(dict.fromkeys(line_range, kind))

    @cached_property
    def bracket_counts(self) -> list[tuple[int, int]]:
        """For each line, how many earlier brackets it closes, and how many it leaves open."""
        brackets = self.text.encode("ascii", "ignore").translate(None, _NON_BRACKET_BYTES)
        lines = brackets.split(b"\n")
        counts_by_line = {line: _count_unpaired_brackets(line) for line in set(lines)}
        return [counts_by_line[line] for line in lines]

    @cached_property
    def bracket_depth(self) -> int | None:
        """How many brackets are open at the end, or None if a closing bracket is unmatched."""
        depth = 0
        for close_count, open_count in self.bracket_counts:
            if close_count > depth:
                return None
            depth += open_count - close_count
        return depth

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

    def get_trailing_comment(self, line_index: int) -> str:
        """Return the comment after a line's code, with its leading space. Ignores placeholders."""
        code = self.lines[line_index].rstrip()
        suffix = self.visible_lines[line_index][len(code) :].removesuffix("\r")
        return suffix if code and suffix.strip() else ""

    def get_defined_name(self, line_index: int) -> str:
        """Return the name that a line defines. Uses a regex if no grammar found definitions."""
        if self._names_by_line:
            return self._names_by_line.get(line_index, "")
        return capture_group("definition", self.lines[line_index].strip())

    @cached_property
    def _names_by_line(self) -> dict[int, str]:
        source = self.source
        return {
            source.get_line_index(start): source.text[start:end]
            for start, end, _ in sorted(list_definitions(source), reverse=True)
        }


def list_definitions(source: SourceText) -> list[tuple[int, int, str]]:
    """Return (start, end, kind) of each defined name; kind is function, method, class or other."""
    return [
        (start, end, capture.removeprefix("definition."))
        for capture, spans in source.syntax.captures.items()
        if capture.startswith("definition.")
        for start, end in spans
    ]


def _mask_regions(text: str, regions: Iterable[Region]) -> str:
    segments: list[str] = []
    offset = 0
    for start, end, kind in regions:
        start = max(start, offset)
        segment = text[start:end]
        mask = " " if kind == RegionKind.COMMENT else '"'
        if kind == RegionKind.TEXT:  # Markup text includes the indentation of adjacent lines.
            segment = _NON_WHITESPACE.sub(mask, segment)
        elif "\n" in segment:
            segment = "\n".join([mask * len(line) for line in segment.split("\n")])
        else:
            segment = mask * len(segment)
        segments += text[offset:start], segment
        offset = max(end, offset)
    return "".join(segments) + text[offset:]


def _count_unpaired_brackets(brackets: bytes) -> tuple[int, int]:
    close_count = open_count = 0
    for bracket in brackets:
        if bracket in b"([{":
            open_count += 1
        elif open_count:
            open_count -= 1
        else:
            close_count += 1
    return close_count, open_count
