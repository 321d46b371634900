"""Builders for ACP content blocks."""

import re

from stet.acp.jsonrpc import RpcObject


def build_text_block(text: str) -> RpcObject:
    return {"type": "text", "text": text}


def is_text_block(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "text"


def build_tool_content(text: str) -> RpcObject:
    """Return an item for a tool call's `content` that displays `text` verbatim."""
    return {"type": "content", "content": build_text_block(format_code_block(text))}


def format_code_block(text: str) -> str:
    """Wrap `text` in a Markdown fence that is longer than any backtick run in `text`."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 3)
    return f"{fence}text\n{text}\n{fence}"
