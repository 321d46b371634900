"""The fingerprint of a log as dsh-deadend computes it, to match the entries that it wrote."""

import re
lazy from collections.abc import Iterable

from stet.ledger.anchors import hash_text
from stet.ledger.log_normalization import is_boilerplate

_HASHED_LINE_COUNT = 5
_MIN_LINE_LENGTH = 3
_FAILURE_SUBSTRINGS = (
    *"abort can't cannot conflict denied err! error exception fail fatal invalid missing".split(),
    *"panic refused timedout timeout traceback undefined unmet unresolved unsupported".split(),
    *("is not", "no such file", "not found", "time out", "timed out", "unable to", "✗", "✘", "×"),
)
_UNITS = "ms us µs ns s sec secs seconds min mins kb mb gb tb byte bytes bps".replace(" ", "|")
# (pattern, replacement) for a lowercase line, in the order that the format requires.
_SUBSTITUTIONS = (
    (r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d:\d\d(?:[.,]\d+)?z?", " time "),
    (r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", " uuid "),
    (r"\b0x[\da-f]+\b", " addr "),
    (r"(?::\d+){2}", ":l:c"),
    (r""":\d+(?![^)\s"'])""", ":l"),
    (r"\b(?:line|row|col(?:umn)?)\s*[:#]?\s*\d+", "line n"),
    (r"\b[\da-f]{16,}\b", " hash "),
    (rf"\b\d+(?:\.\d+)?\s*(?:{_UNITS})\b", " qty "),
    (r"\b\d{4,}\b", " n "),
)


def compute_dsh_digest(log_lines: Iterable[str]) -> str | None:
    """Hash the first distinct failure lines, or else the last lines. None if all are generic."""
    lines = [line.lower() for line in log_lines]
    failure_lines = [line for line in lines if any(map(line.__contains__, _FAILURE_SUBSTRINGS))]
    keys: list[str] = []
    for key in map(_normalize_line, failure_lines or lines[-_HASHED_LINE_COUNT:]):
        if len(key) >= _MIN_LINE_LENGTH and key not in keys:
            keys.append(key)
        if len(keys) == _HASHED_LINE_COUNT:
            break
    return None if all(map(is_boilerplate, keys)) else "sha256:" + hash_text("\n".join(keys))


def _normalize_line(line: str) -> str:
    line = " ".join(map(_remove_directories, line.split()))
    for pattern, replacement in _SUBSTITUTIONS:
        line = re.sub(pattern, replacement, line, flags=re.ASCII)
    return " ".join(line.split())


def _remove_directories(word: str) -> str:
    """Reduce a path to its last component. The punctuation around it stays."""
    if not (match := re.search(r"(?a)[\w./\\-](?:.*[\w./\\-])?", word)):
        return word
    name = re.split(r"[/\\]", match[0].rstrip("/\\"))[-1] or match[0]
    return word[: match.start()] + name + word[match.end() :]
