"""Parses a text with tree-sitter. Runs only in the worker process."""

import importlib
import re
import warnings
from functools import cache, lru_cache
from itertools import pairwise

from tree_sitter import Language, Node, Parser, Query, QueryCursor, Tree

from stet.directories import get_bundled_path
from stet.syntax.languages import load_languages

type _Spans = list[tuple[int, int]]
# The start, old end and new end of an edit as offsets, then the same three as line indexes.
type _TreeEdit = tuple[int, int, int, int, int, int]

_EMBED_PREFIX = "embed."
_BLANK_EXCEPT_LINE_FEED = b" " * 10 + b"\n" + b" " * 245


def find_captures(language_name: str, text: str) -> dict[str, _Spans]:
    """Return the spans of each capture in the language's query, and of syntax errors as `error`."""
    captures: dict[str, _Spans] = {}
    _collect_captures(captures, language_name, _encode_as_ascii(text))
    return captures


def is_valid_after_edits(
    language_name: str, old_text: str, new_text: str, edits: list[_TreeEdit]
) -> bool:
    """Return whether an incremental parse of `new_text` finds no syntax error."""
    if f"@{_EMBED_PREFIX}" in _read_query_source(language_name):
        return False  # Unknown: each embedded language needs a separate parse.
    tree = _parse_source(language_name, _encode_as_ascii(old_text)).copy()
    if old_text == new_text:
        return not tree.root_node.has_error
    for start, old_end, new_end, start_line, old_end_line, new_end_line in edits:
        tree.edit(start, old_end, new_end, (start_line, 0), (old_end_line, 0), (new_end_line, 0))
    return (
        not _load_parser(language_name).parse(_encode_as_ascii(new_text), tree).root_node.has_error
    )


@cache
def load_grammar(language_name: str) -> tuple[Parser, Query]:
    """Compiling the query takes longer than parsing most files, so a parse alone avoids this."""
    parser = _load_parser(language_name)
    assert parser.language
    return parser, Query(parser.language, _read_query_source(language_name))


@cache
def _load_parser(language_name: str) -> Parser:
    module_name, _, function_name = load_languages()[language_name].parser.partition(".")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return Parser(Language(getattr(importlib.import_module(module_name), function_name)()))


@cache
def _read_query_source(language_name: str) -> str:
    query_path = get_bundled_path("grammars", "queries", f"{language_name}.scm")
    with open(query_path, encoding="utf-8") as file:
        return file.read()


def _encode_as_ascii(text: str) -> bytes:
    """Encode each character as one byte, so that the parser's offsets equal those of `text`."""
    if not text.isascii():
        text = re.sub(r"[^\0-\x7f]", "x", re.sub("[\ufeff\xa0\u3000]", " ", text))
    return text.encode("ascii")


@lru_cache(maxsize=2)  # The old text and the new text.
def _parse_source(language_name: str, source: bytes) -> Tree:
    return _load_parser(language_name).parse(source)


def _collect_captures(captures: dict[str, _Spans], language_name: str, source: bytes) -> None:
    query, root = load_grammar(language_name)[1], _parse_source(language_name, source).root_node
    captures.setdefault("error", []).extend(_find_errors(root))
    for name, nodes in QueryCursor(query).captures(root).items():
        spans = [node.byte_range for node in nodes]
        if name.startswith(_EMBED_PREFIX):
            spans.sort()
            embedded_source = _blank_outside_spans(source, spans)
            _collect_captures(captures, name.removeprefix(_EMBED_PREFIX), embedded_source)
            # A node of the embedded language may span code of the host language, which stays code.
            name, spans = "code", [(left[1], right[0]) for left, right in pairwise(spans)]
        captures.setdefault(name, []).extend(spans)


def _blank_outside_spans(source: bytes, spans: _Spans) -> bytes:
    """Replace everything outside `spans` with spaces, keeping line feeds."""
    result = bytearray(source[: spans[-1][1]].translate(_BLANK_EXCEPT_LINE_FEED))
    for start, end in spans:
        result[start:end] = source[start:end]
    return bytes(result)


def _find_errors(root: Node) -> _Spans:
    errors: _Spans = []
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        invalid_children = [child for child in node.children if child.has_error]
        if node.is_error or not invalid_children:
            errors.append(node.byte_range)
        pending += invalid_children
    return errors
