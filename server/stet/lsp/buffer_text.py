"""The differences between a file's text on disk and in an editor's buffer.

Editors strip a BOM, normalize line endings, add a final one, and decode other encodings in their
own way.
"""

import re

from stet.text import encode_text, strip_bom


def is_same_content(buffer_text: str, disk_text: str) -> bool:
    """Return whether an editor may present `disk_text` as `buffer_text`."""
    if buffer_text == disk_text:
        return True
    codec = "utf-8" if is_valid_unicode(disk_text) else "ascii"
    buffer_lines, disk_lines = (
        strip_bom(text).encode(codec, "ignore").splitlines() for text in (buffer_text, disk_text)
    )
    return buffer_lines == disk_lines


def convert_representation(text: str, source_text: str, target_text: str) -> str:
    """Convert `text` in the way that `source_text` was converted to `target_text`."""
    if not target_text.startswith("\ufeff"):
        text = strip_bom(text)
    if is_valid_unicode(text) or is_valid_unicode(source_text):
        return text
    is_latin_1 = is_same_content(target_text, encode_text(source_text).decode("latin-1"))
    return encode_text(text).decode("latin-1") if is_latin_1 else text


def is_valid_unicode(text: str) -> bool:
    """Return False if `text` has escaped non-UTF-8 bytes, which cannot be sent to an editor."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def replace_surrogates(text: str) -> str:
    """Replace each escaped non-UTF-8 byte with U+FFFD. The result is for display only."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)
