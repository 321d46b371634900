"""Shell patterns, brace expansion, and regular expressions with a timeout."""

import glob
import re
from fnmatch import fnmatchcase

lazy import regex

from stet.simulation.content import SimulationLimitError

MAX_FIELD_COUNT = 20_000
_MAX_REGEX_LENGTH = 1000
_REGEX_TIMEOUT_SECONDS = 0.1
_EXTENDED_GLOB_PATTERN = r"([^(]*)([!@+?])\(([^()]*)\)([^(]*)"
_BRACE_PATTERN = r"\{([^{},]*+,[^{}]*+)\}|\{(\d{1,5})\.\.(\d{1,5})\}"


def escape_pattern(text: str) -> str:
    """Return a pattern that matches only `text`."""
    return glob.escape(text).replace("(", "[(]")


def is_pattern(text: str) -> bool:
    return not set("*?[(").isdisjoint(text)


def match_pattern(text: str, pattern: str) -> bool:
    """Match a shell pattern, in which `*` also matches `/`, with at most one extended glob."""
    if match := re.fullmatch(_EXTENDED_GLOB_PATTERN, pattern):
        prefix, operator, alternatives, suffix = match.groups()
        is_match = any(
            match_pattern(text, prefix + item + suffix) for item in alternatives.split("|")
        )
        return (
            is_match
            if operator != "!"
            else not is_match and fnmatchcase(text, f"{prefix}*{suffix}")
        )
    return fnmatchcase(text, pattern.replace("[^", "[!"))


def expand_braces(text: str) -> list[str]:
    """Expand `{a,b}` and `{1..3}`, innermost first."""
    pending_texts = [text]
    expanded_texts: dict[str, None] = {}
    for _ in range(MAX_FIELD_COUNT):
        if not pending_texts:
            return list(expanded_texts)
        text = pending_texts.pop()
        if not (match := re.search(_BRACE_PATTERN, text)):
            expanded_texts[text] = None
            continue
        items = match[1].split(",") if match[1] else _expand_range(match[2], match[3])
        if len(items) * len(text) > 100 * MAX_FIELD_COUNT:
            break
        pending_texts += [
            text[: match.start()] + item + text[match.end() :] for item in items[::-1]
        ]
    raise SimulationLimitError(f"a word expands to more than {MAX_FIELD_COUNT} words")


def _expand_range(first: str, last: str) -> list[str]:
    width = len(first) if first.startswith("0") else 0
    return [str(number).zfill(width) for number in range(int(first), int(last) + 1)]


def convert_basic_regex(pattern: str) -> str:
    """Convert POSIX basic syntax, in which a backslash gives `(){}|+?` their meaning."""
    return re.sub(
        r"\\([(){}|+?])|([(){}|+?])|\\.", lambda m: m[1] or f"{'\\' if m[2] else ''}{m[0]}", pattern
    )


def search_regex(pattern: str, text: str) -> regex.Match[str] | None:
    """An invalid `pattern` matches nothing."""
    # Compilation unrolls counted repeats, and has no timeout.
    counts = re.findall(r"\{\s*(\d+)", pattern)
    if len(pattern) > _MAX_REGEX_LENGTH or len("".join(counts)) > 5:
        raise SimulationLimitError("a regular expression is too large")
    try:
        return regex.search(pattern, text, timeout=_REGEX_TIMEOUT_SECONDS)
    except regex.error:
        return None
    except TimeoutError:
        raise SimulationLimitError("a regular expression timed out") from None
