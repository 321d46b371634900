"""Line patterns and word lists that many languages share, from grammars/idioms.json."""

import json
import re
from functools import cache

from stet.directories import get_bundled_path

_MAX_SEARCH_LENGTH = 300
_MAX_STUB_LENGTH = 200


@cache
def get_line_pattern(name: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in _load_table()[name]))


@cache
def get_word_set(name: str) -> frozenset[str]:
    return frozenset(" ".join(_load_table()[name]).split())


def capture_group(pattern_name: str, line: str) -> str:
    """Return the text that the pattern's group captures in `line`, or "" if there is no match."""
    match = get_line_pattern(pattern_name).search(line[:_MAX_SEARCH_LENGTH])
    return match[match.lastindex or 0] if match else ""


def is_stub(code: str) -> bool:
    """Whether the statement `code` exists only to fill a body, like `pass` or `todo!()`."""
    return _is_statement_match("stub", code)


def is_empty_result(code: str) -> bool:
    """Whether the statement `code` yields a default value, like `return null`."""
    return _is_statement_match("emptyResult", code)


def is_exit_statement(code: str) -> bool:
    """Whether the statement `code` leaves its function, like `return` or `throw`."""
    return _is_statement_match("exit", code)


def is_filler(code: str) -> bool:
    """Whether the statement `code` is a stub, or an empty result that may be one."""
    return is_stub(code) or is_empty_result(code)


def _is_statement_match(pattern_name: str, code: str) -> bool:
    if len(code) >= _MAX_STUB_LENGTH:
        return False
    return bool(get_line_pattern(pattern_name).fullmatch(code.rstrip(";, ")))


@cache
def _load_table() -> dict[str, list[str]]:
    with open(get_bundled_path("grammars", "idioms.json"), "rb") as file:
        table: dict[str, list[str]] = json.load(file)
    return table
