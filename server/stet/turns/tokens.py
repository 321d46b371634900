"""Comparing contents by their tokens, which formatters and file tools leave unchanged."""

import re
from collections import Counter

from stet.text import ASCII_PUNCTUATION

type TokenCounts = Counter[str]

# Words and operators. Quotes, separators, parentheses, braces and padding are layout.
_TOKEN = re.compile(r"""\w+|[^\w\s"'`,;(){}\\\0]""")
# One import statement, which may continue over several lines inside brackets.
_IMPORT = re.compile(
    r"^[ \t]*(?:import|from[ \t]+\S+[ \t]+import|use|using|#include)\b"
    r"(?:[^\n({]*[({][^(){}]*[)}])?.*",
    re.MULTILINE,
)
_MARKDOWN_MARKUP = str.maketrans(dict.fromkeys("*_-+|", " "))


def list_tokens(content: bytes) -> list[str]:
    return _TOKEN.findall(_normalize_text(content))


def compute_token_change(old_content: bytes, new_content: bytes) -> tuple[TokenCounts, TokenCounts]:
    """Return the tokens that were added, and those that were removed."""
    old_counts, new_counts = Counter(list_tokens(old_content)), Counter(list_tokens(new_content))
    return new_counts - old_counts, old_counts - new_counts


def is_reformatted(path: str, old_content: bytes, new_content: bytes) -> bool:
    """Return whether the contents differ only in layout, and in sorted or removed imports."""
    old_text, new_text = _normalize_text(old_content), _normalize_text(new_content)
    if path.endswith((".md", ".mdx", ".markdown")):
        old_text, new_text = (text.translate(_MARKDOWN_MARKUP) for text in (old_text, new_text))
    if _TOKEN.findall(_IMPORT.sub("", old_text)) != _TOKEN.findall(_IMPORT.sub("", new_text)):
        return False
    old_imports, new_imports = ("\n".join(_IMPORT.findall(text)) for text in (old_text, new_text))
    return set(_TOKEN.findall(new_imports)) <= set(_TOKEN.findall(old_imports))


def _normalize_text(content: bytes) -> str:
    """Remove what file tools alter implicitly: a BOM, invalid bytes and typographic punctuation."""
    text = content.decode("utf-8-sig", "ignore").replace("\ufffd", "")
    return text if text.isascii() else text.translate(ASCII_PUNCTUATION)
