"""Unified diffs in git's format."""

from difflib import SequenceMatcher
from io import BytesIO
from itertools import groupby
lazy from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from stet.text import decode_text

# The limit on (line count) x (changed line count), which takes a few seconds. Past it, the diff
# replaces all lines.
_MAX_COMPARISONS = 10**10


def format_unified_diff(path: str, old_content: bytes, new_content: bytes) -> str:
    """Return the unified diff of a text file that keeps its name and mode."""
    old_label, new_label = quote_path(f"a/{path}"), quote_path(f"b/{path}")
    return format_labeled_diff(old_label, new_label, old_content, new_content)


def format_labeled_diff(
    old_label: str, new_label: str, old_content: bytes, new_content: bytes
) -> str:
    """Return a unified diff with `old_label` and `new_label` in its header."""
    hunk_lines = (
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in _format_hunks(_split_lines(old_content), _split_lines(new_content))
    )
    return f"--- {old_label}\n+++ {new_label}\n{''.join(hunk_lines)}"


def quote_path(path: str) -> str:
    """Quote `path` C-style if it contains a control character, a quote or a backslash."""
    escaped = "".join(f"\\{ord(c):03o}" if c < " " or c in '"\\\x7f' else c for c in path)
    return path if escaped == path else f'"{escaped}"'


def _format_hunks(old_lines: list[str], new_lines: list[str]) -> Iterator[str]:
    line_ids = {line: index for index, line in enumerate((*old_lines, *new_lines))}
    old_ids, new_ids = ([line_ids[line] for line in lines] for lines in (old_lines, new_lines))
    max_distance = _MAX_COMPARISONS // (min(len(old_lines), len(new_lines)) + 1)
    distance = Levenshtein.distance(old_ids, new_ids, score_cutoff=max_distance, score_hint=64)
    if distance <= max_distance:
        opcodes = Levenshtein.opcodes(old_ids, new_ids, score_hint=64).as_list()
    else:
        opcodes = [("replace", 0, len(old_lines), 0, len(new_lines))]
    # difflib only groups the opcodes: its matching takes minutes on a large file with many changes.
    matcher = SequenceMatcher[str]()
    matcher.get_opcodes = lambda: opcodes  # type: ignore[method-assign,assignment,return-value]
    for hunk in matcher.get_grouped_opcodes():
        first, last = hunk[0], hunk[-1]
        yield f"@@ -{_format_range(first[1], last[2])} +{_format_range(first[3], last[4])} @@\n"
        # Adjacent changes are joined, so that their removed lines precede their added lines.
        for is_equal, (*run,) in groupby(hunk, lambda opcode: opcode[0] == "equal"):
            prefix = " " if is_equal else "-"
            yield from (prefix + line for line in old_lines[run[0][1] : run[-1][2]])
            if not is_equal:
                yield from ("+" + line for line in new_lines[run[0][3] : run[-1][4]])


def _format_range(start: int, end: int) -> str:
    """An empty range is identified by the number of the line before it."""
    return f"{start + 1 if end > start else start},{end - start}"


def _split_lines(content: bytes) -> list[str]:
    return [decode_text(line) for line in BytesIO(content)]
