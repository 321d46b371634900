"""Conversion between string offsets and LSP positions, whose columns count code units."""

import io
from bisect import bisect_right
from itertools import accumulate

from lsprotocol import types

# A zero-based line index and a column.
type Position = tuple[int, int]

# By position encoding: the Python codec, and the bytes per code unit.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class PositionEncoding:
    """How a client counts lines and columns. LSP ends a line at a lone CR, but Neovim does not."""

    def __init__(self, name: str = "utf-16", *, breaks_at_cr: bool = True) -> None:
        self._codec, self._unit_bytes = _CODECS[name]
        self.breaks_at_cr = breaks_at_cr
        self._newline = "" if breaks_at_cr else "\n"
        self._line_endings = ("\n", "\r") if breaks_at_cr else ("\n",)

    def split_lines(self, text: str) -> list[str]:
        """Return the lines with their endings. The last line has no ending, and may be empty."""
        lines = io.StringIO(text, newline=self._newline).readlines()
        return lines if lines and not lines[-1].endswith(self._line_endings) else [*lines, ""]

    def measure_width(self, text: str) -> int:
        """Return the length of `text` in code units."""
        if text.isascii():
            return len(text)
        return len(text.encode(self._codec, "replace")) // self._unit_bytes

    def get_character_index(self, line: str, column: int) -> int:
        """Return the string index of `column`, clamped to the end of the content of `line`."""
        if line.endswith(self._line_endings):
            line = line.removesuffix("\n").removesuffix("\r")
        if line.isascii():
            return min(column, len(line))
        prefix = line[:column].encode(self._codec, "replace")[: column * self._unit_bytes]
        return len(prefix.decode(self._codec, "ignore"))


class LineIndex:
    """An editable text. An edit splits only the lines that it touches."""

    def __init__(self, text: str, encoding: PositionEncoding) -> None:
        self.encoding = encoding
        self._text: str | None = text
        self._lines: list[str] | None = None
        self._line_offsets: list[int] | None = None

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = "".join(self.lines)
        return self._text

    @property
    def lines(self) -> list[str]:
        if self._lines is None:
            self._lines = self.encoding.split_lines(self.text)
        return self._lines

    def get_position(self, offset: int) -> Position:
        if self._line_offsets is None:
            self._line_offsets = [0, *accumulate(map(len, self.lines[:-1]))]
        line_index = bisect_right(self._line_offsets, offset) - 1
        prefix = self.lines[line_index][: offset - self._line_offsets[line_index]]
        return line_index, self.encoding.measure_width(prefix)

    def replace_range(self, start: Position, end: Position, inserted_text: str) -> str:
        """Replace the text between `start` and `end`, and return the removed text."""
        lines = self.lines
        (first_index, start_offset), (last_index, end_offset) = sorted(
            (self._resolve_position(start), self._resolve_position(end))
        )
        old_text = "".join(lines[first_index : last_index + 1])
        end_offset += len(old_text) - len(lines[last_index])
        # The previous line is split again too: its CR may now be followed by an LF.
        previous_line = lines[first_index - 1] if first_index else ""
        new_lines = self.encoding.split_lines(
            previous_line + old_text[:start_offset] + inserted_text + old_text[end_offset:]
        )
        if last_index < len(lines) - 1:
            new_lines.pop()
        lines[max(first_index - 1, 0) : last_index + 1] = new_lines
        self._text = self._line_offsets = None
        return old_text[start_offset:end_offset]

    def _resolve_position(self, position: Position) -> tuple[int, int]:
        """Return the line index and the string index in that line, clamped to the text."""
        line_index, column = position
        if line_index >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        return line_index, self.encoding.get_character_index(self.lines[line_index], column)


def build_range(start: Position, end: Position) -> types.Range:
    return types.Range(start=types.Position(*start), end=types.Position(*end))


def unpack_range(lsp_range: types.Range) -> tuple[Position, Position]:
    start, end = lsp_range.start, lsp_range.end
    return (start.line, start.character), (end.line, end.character)
