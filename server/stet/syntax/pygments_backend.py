"""Tokenizes a text that has no tree-sitter grammar. Runs only in the worker process."""

from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename

type _Spans = list[tuple[int, int]]


def find_captures(lexer_name: str, file_name: str, text: str) -> dict[str, _Spans] | None:
    """Return the spans of comments and strings, or None if Pygments has no lexer for the file."""
    lexer = _load_lexer(lexer_name, file_name)
    if lexer is None:
        return None
    captures: dict[str, _Spans] = {"comment": [], "string": []}
    start = 0
    # Lexers expect a final line feed and no carriage returns.
    for _, token, value in lexer.get_tokens_unprocessed(text.replace("\r", " ") + "\n"):
        end = start + len(value)
        token_type = str(token)
        if token_type.startswith("Token.Literal.String") and not token_type.endswith("Symbol"):
            _append_span(captures["string"], start, end)
        elif token_type.startswith("Token.Comment") and "Preproc" not in token_type:
            ends_line = value.endswith("\n") and not token_type.endswith("Multiline")
            _append_span(captures["comment"], start, min(end - 1 if ends_line else end, len(text)))
        start = end
    return captures


@lru_cache(maxsize=256)
def _load_lexer(name: str, file_name: str) -> Lexer | None:
    if name:
        return find_lexer_class_by_name(name)()
    lexer_class = find_lexer_class_for_filename(file_name)
    return lexer_class() if lexer_class else None


def _append_span(spans: _Spans, start: int, end: int) -> None:
    """Append a span to `spans`, merging it with the last one if they are adjacent."""
    if spans and spans[-1][1] == start:
        start = spans.pop()[0]
    spans.append((start, end))
