"""Searches a file for a sequence of lines, as tolerantly as agents' edit tools do."""

from stet.text import ASCII_PUNCTUATION, strip_bom

_NEARBY_LINE_COUNT = 200


def find_lines(lines: list[str], query_lines: list[str], start_index: int = 0) -> int | None:
    """Return the first index from `start_index` at which `query_lines` occur in `lines`.

    An exact match takes precedence over an earlier one that ignores whitespace or punctuation.
    """
    for normalize in (str, str.rstrip, str.strip, _normalize_punctuation):
        # Searching nearby first avoids normalizing the whole file for each hunk of a patch.
        for end_index in (start_index + len(query_lines) + _NEARBY_LINE_COUNT, len(lines)):
            text, query = (
                "\n".join(["", *map(normalize, part), ""])
                for part in (lines[start_index:end_index], query_lines)
            )
            if (offset := text.find(query)) >= 0:
                return start_index + text.count("\n", 0, offset)
    return None


def _normalize_punctuation(line: str) -> str:
    return strip_bom(line.translate(ASCII_PUNCTUATION).strip())
