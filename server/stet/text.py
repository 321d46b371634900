"""Lossless conversion between bytes and text, and formatting of text for display."""

import re
import time
lazy import unicodedata
lazy from contextlib import suppress

MAX_FILE_BYTES = 16 * 1024 * 1024  # larger files are not analyzed
LARGE_FILE_BYTES = 512 * 1024  # analyzing a larger file may take seconds
UTF_16_BOMS = (b"\xff\xfe", b"\xfe\xff")
BOM = "\ufeff"
BINARY_PROBE_LENGTH = 8000
ASCII_PUNCTUATION = str.maketrans("‘’‚‛“”„‟‐‑‒–—―−\xa0", "''''\"\"\"\"------- ")
_GENERATED_HEADER_PATTERN = r"""(?imx) ^ [^\w\n"'`]{1,12} (?:
      .{0,80} @generated\b | auto-?generated\ ?/?>
    | .{0,120} generated .{0,200} (?:\n.{0,80}){0,2}? (?:do\ not|don't|never)\ (?:edit|modify)
    | .{0,40} do\ not\ (?:edit|modify) .{0,120} (?:\n.{0,80})? generated
    | (?:this\ (?:file|code)\ (?:is|was|has\ been)\ )? (?:auto-?|automatically\ ) generated
      (?:\ (?:by|from|with|file)\b | [^\w\n]*$)
)"""


def decode_text(content: bytes) -> str:
    """Decode `content` so that `encode_text` returns the same bytes, whatever their encoding."""
    return content.decode("utf-8", "surrogateescape")


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode_file_text(content: bytes) -> str | None:
    """Decode a file for analysis, or return None if it is binary. A BOM remains in the text.

    Text with NUL bytes is not binary, because tools damage files in that way.
    """
    if content.startswith(UTF_16_BOMS):
        with suppress(UnicodeError):
            text = BOM + content.decode("utf-16")
            return None if "\0" in text[:BINARY_PROBE_LENGTH] else text
        return None
    if not is_binary(content):
        return decode_text(content)
    with suppress(UnicodeError):
        return None if re.search(rb"[\x01-\x08\x0e-\x1a]", content) else content.decode()
    return None


def strip_bom(text: str) -> str:
    return text.removeprefix(BOM)


def is_binary(content: bytes) -> bool:
    """Apply git's heuristic: a NUL byte within the first 8,000 bytes."""
    return b"\0" in content[:BINARY_PROBE_LENGTH]


def sanitize_for_display(text: str, max_length: int | None = None) -> str:
    """Return `text` as one line without control characters, truncated to `max_length`."""
    if max_length is not None and len(text) > max_length:
        text = text[: max_length - 1] + "…"
    if text.isprintable():
        return text
    text = re.sub(r"[\t\n\r\f\v\u2028\u2029]", " ", text)
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "\ufffd", text)


def normalize_unicode(text: str) -> str:
    """Return `text` in normalization form NFC."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def format_count(count: int, noun: str) -> str:
    """Return, for example, "1 line" or "2 lines"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_timestamp(unix_time: float) -> str:
    """Return the time in ISO 8601 format, in UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(unix_time))


def is_generated(text: str) -> bool:
    """Return whether a header comment of `text` marks it as generated."""
    header = "\n".join(text[:2000].split("\n")[:12])
    return "generated" in header.lower() and bool(re.search(_GENERATED_HEADER_PATTERN, header))
