"""Text in BLOB columns. JSON and command lines can hold lone surrogates, which TEXT rejects."""

import os
lazy from collections.abc import Sequence


def encode_column(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode_column(value: bytes) -> str:
    return value.decode("utf-8", "surrogatepass")


def decode_paths(paths: Sequence[bytes]) -> list[str]:
    """One decoding call for all paths is faster than one for each."""
    return os.fsdecode(b"\0".join(paths)).split("\0") if paths else []
