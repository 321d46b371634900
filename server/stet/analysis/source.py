"""One version of a file, and the change between two versions."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
lazy import re

from stet.syntax.languages import get_language
from stet.text import BOM
lazy from stet.diff.lines import Hunk, compute_hunks
lazy from stet.syntax.spans import SyntaxSpans, scan_syntax

# In characters.
_MIN_SPLIT_LENGTH = 1200
_PROBE_LENGTH = 100
_MIN_TRIM_STEP = 24


class SourceText:
    """One version of a file. Each view of it is computed on first use.

    Line indexes start at 0, offsets count characters, and only a line feed ends a line. `text` has
    the offsets of `original`, with a space for a BOM and line feeds for a CR-only file.
    """

    def __init__(self, path: str, original: str) -> None:
        self.path = path
        self.language = get_language(path)
        self.original = original
        text = " " + original[1:] if original.startswith(BOM) else original
        self.text = text if "\n" in text else text.replace("\r", "\n")

    @cached_property
    def lines(self) -> list[str]:
        """The lines without their line feeds, but with any carriage return."""
        return self.text.split("\n")

    @cached_property
    def stripped_lines(self) -> list[str]:
        """The form in which lines are compared, which ignores indentation and line endings."""
        return list(map(str.strip, self.lines))

    @cached_property
    def line_offsets(self) -> list[int]:
        """The start offset of each line, followed by `len(text) + 1`."""
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def syntax(self) -> SyntaxSpans:
        return scan_syntax(self.path, self.text)

    @property
    def line_count(self) -> int:
        """The number of lines, where a final line feed starts no new line."""
        has_unterminated_line = self.text[-1:] not in ("", "\n")
        return self.text.count("\n") + (1 if has_unterminated_line else 0)

    @property
    def character_count(self) -> int:
        """The number of characters that are not whitespace."""
        return sum(map(len, self.text.split()))

    def get_line_index(self, offset: int) -> int:
        return bisect_right(self.line_offsets, offset) - 1

    def find_lines_containing(self, substring: str) -> list[str]:
        """Return the stripped lines that contain `substring`, without splitting the whole text."""
        text, lines, end = self.text, [], 0
        while (offset := text.find(substring, end)) >= 0:
            start = text.rfind("\n", 0, offset) + 1
            end = text.find("\n", offset) + 1 or len(text)
            lines.append(text[start:end].strip())
        return lines


class TextChange:
    """Two versions of a file. `path` is relative to the workspace; a new file has no `old_text`.

    `added_lines` and `removed_lines` map each stripped line to the rise or fall in its number of
    occurrences, so a moved line is in neither. They are cheap, whereas `hunks` needs a diff and
    the `syntax` of each version needs a parse.
    """

    def __init__(self, path: str, old_text: str | None, new_text: str) -> None:
        self.path = path
        self.language = get_language(path)
        self.old = SourceText(path, old_text or "")
        self.new = SourceText(path, new_text)
        if old_text:
            old_lines, new_lines = _split_differing_lines(self.old.text, self.new.text)
            self.line_count_delta = len(new_lines) - len(old_lines)
            self.added_lines, self.removed_lines = _count_line_changes(old_lines, new_lines)
            self.added_text = "\n".join(self.added_lines)
        else:
            self.line_count_delta = self.new.text.count("\n")
            self.removed_lines = {}
            self.added_text = self.new.text

    @cached_property
    def added_lines(self) -> dict[str, int]:
        """Computed here only for a new file, where it is rarely needed."""
        return _count_line_changes([], self.new.lines)[0]

    @cached_property
    def hunks(self) -> list[Hunk]:
        return compute_hunks(self.old.stripped_lines, self.new.stripped_lines)

    @cached_property
    def has_same_code(self) -> bool:
        """Whether only line comments changed, as far as that is certain without a parse."""
        prefix = self.language.comment_prefix
        return (
            bool(prefix)
            and all(line.startswith(prefix) for line in (*self.added_lines, *self.removed_lines))
            and _remove_comments(self.old.text, prefix) == _remove_comments(self.new.text, prefix)
        )

    def get_old_hunk(self, old_index: int) -> Hunk:
        """Return the hunk that contains a removed line of the old text."""
        return self.hunks[bisect_right(self.hunks, old_index, key=lambda hunk: hunk[0].start) - 1]

    def get_hunk(self, line_index: int) -> Hunk:
        """Return the hunk that contains a line of the new text, or an empty one if none does."""
        index = bisect_right(self.hunks, line_index, key=lambda hunk: hunk[1].start) - 1
        if index < 0 or line_index not in self.hunks[index][1]:
            return range(0), range(line_index, line_index)
        return self.hunks[index]


def _remove_comments(text: str, prefix: str) -> str:
    """Remove the leading comments, and each later comment line that has only plain words.

    A later line may be inside a string or a block comment, which other characters could end.
    """
    header = re.match(rf"(?:[ \t]*+(?:{prefix}[^\\\r\n]*+)?\r?\n)*+", text)
    plain_comment = rf"\n(?<!\\\n)(?<!\\\r\n)[ \t]*+{prefix} [\w .,:;-]*+\r?(?=\n)"
    return re.sub(plain_comment, "", text[header.end() if header else 0 :])


def _count_line_changes(
    old_lines: list[str], new_lines: list[str]
) -> tuple[dict[str, int], dict[str, int]]:
    """Return the added and the removed stripped lines, each with its count."""
    deltas: dict[str, int] = {}
    for line in map(str.strip, new_lines):
        deltas[line] = deltas.get(line, 0) + 1
    for line in map(str.strip, old_lines):
        deltas[line] = deltas.get(line, 0) - 1
    deltas.pop("", None)
    added_lines = {line: delta for line, delta in deltas.items() if delta > 0}
    return added_lines, {line: -delta for line, delta in deltas.items() if delta < 0}


def _split_differing_lines(old_text: str, new_text: str) -> tuple[list[str], list[str]]:
    """Split both texts into lines, omitting most of the lines that they have in common.

    Comparing long substrings is much faster than comparing lines. The same lines are omitted from
    both texts, so a poor split point costs time but never changes the added and removed lines.
    """
    old_lines: list[str] = []
    new_lines: list[str] = []
    pending = [(old_text, new_text)]
    while pending:
        old, new = _trim_common_lines(*pending.pop())
        new_split = new.find("\n", len(new) // 2) if len(new) > _MIN_SPLIT_LENGTH else -1
        old_split = old.find(new[new_split : new_split + _PROBE_LENGTH]) if new_split >= 0 else -1
        if old_split >= 0:
            pending.append((old[old_split + 1 :], new[new_split + 1 :]))
            pending.append((old[:old_split], new[:new_split]))
        else:
            old_lines += old.split("\n")
            new_lines += new.split("\n")
    return old_lines, new_lines


def _trim_common_lines(old: str, new: str) -> tuple[str, str]:
    """Remove most of the common leading and trailing lines, found by binary search."""
    min_length = step = min(len(old), len(new))
    start = 0
    while (step := step >> 1) > _MIN_TRIM_STEP:
        if old.startswith(new[start : start + step], start):
            start += step
    start = old.rfind("\n", 0, start) + 1
    old_end, new_end = len(old), len(new)
    step = min_length - start
    while (step := step >> 1) > _MIN_TRIM_STEP:
        if old.endswith(new[new_end - step : new_end], 0, old_end):
            old_end -= step
            new_end -= step
    line_end = old.find("\n", old_end)
    if line_end < 0:
        return old[start:], new[start:]
    return old[start:line_end], new[start : new_end + line_end - old_end]
