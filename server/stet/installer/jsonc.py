"""Editing JSON with comments, while preserving every other byte."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

type JsonPath = Sequence[str | int]

_STRING_OR_COMMENT = r'(?s)("[^"\\]*(?:\\.[^"\\]*)*")|//[^\r\n]*|/\*.*?\*/|^\ufeff'


@dataclass(frozen=True)
class _JsonItem:
    """The offsets of an array element or an object member. `start` is at a member's name."""

    key: str | int
    start: int
    value_start: int
    end: int


def mask_comments(text: str) -> str:
    """Replace comments and a byte order mark with spaces, which preserves all offsets."""
    return re.sub(_STRING_OR_COMMENT, lambda match: match[1] or re.sub(r"\S", " ", match[0]), text)


def parse_jsonc(text: str) -> Any:
    return json.loads(mask_comments(text))


def append_item(text: str, path: JsonPath, value: object, name: str | None = None) -> str:
    """Append `value` to the array at `path`, or to the object there under `name`."""
    masked_text = mask_comments(text)
    opening = _find_value(masked_text, path)
    items = list(_list_items(masked_text, opening))
    last_end = items[-1].end if items else opening + 1
    closing = _skip_whitespace(masked_text, last_end)
    newline = "\r\n" if "\r\n" in text else "\n"
    first_indent = re.search(r'\n([ \t]+)"', masked_text)
    indent = first_indent[1] if first_indent else "  "
    label = "" if name is None else f"{json.dumps(name)}: "
    item = f"\n{label}{json.dumps(value, indent=indent)}"
    item = item.replace("\n", newline + indent * (len(path) + 1))
    trailer = text[last_end:closing]
    comments = trailer.rstrip()
    ending = trailer[len(comments) :] if items or "\n" in trailer else newline + indent * len(path)
    return text[:last_end] + ("," if items else "") + comments + item + ending + text[closing:]


def remove_item(text: str, path: JsonPath) -> str:
    """Remove the item at `path` and its comma. Adjacent comments are kept."""
    masked_text = mask_comments(text)
    items = list(_list_items(masked_text, _find_value(masked_text, path[:-1])))
    item = [candidate for candidate in items if candidate.key == path[-1]][-1]
    start = len(text[: item.start].rstrip())
    head, tail = text[:start], text[item.end :]
    if masked_text[comma := _skip_whitespace(masked_text, item.end)] == ",":
        tail = text[item.end : comma] + text[comma + 1 :]
    elif len(items) > 1:
        comma = len(masked_text[: item.start].rstrip()) - 1
        head = head[:comma] + head[comma + 1 :]
    # `tail` must not become part of a line comment at the end of `head`.
    if masked_text[start - 1] == " " and not tail.startswith(("\n", "\r")):
        head += text[start : item.start]
    return head + tail


def _find_value(masked_text: str, path: JsonPath) -> int:
    offset = _skip_whitespace(masked_text, 0)
    for key in path:
        # Of duplicate members, the last one applies.
        offset = {item.key: item.value_start for item in _list_items(masked_text, offset)}[key]
    return offset


def _list_items(masked_text: str, opening: int) -> Iterator[_JsonItem]:
    decode_value = json.JSONDecoder().raw_decode
    offset, index = _skip_whitespace(masked_text, opening + 1), 0
    while masked_text[offset] not in "]}":
        key, value_start = index, offset
        if masked_text[opening] == "{":
            key, end = decode_value(masked_text, offset)
            value_start = _skip_whitespace(masked_text, _skip_whitespace(masked_text, end) + 1)
        end = decode_value(masked_text, value_start)[1]
        yield _JsonItem(key, offset, value_start, end)
        offset, index = _skip_whitespace(masked_text, end), index + 1
        if masked_text[offset] == ",":
            offset = _skip_whitespace(masked_text, offset + 1)


def _skip_whitespace(text: str, offset: int) -> int:
    while text[offset].isspace():
        offset += 1
    return offset
