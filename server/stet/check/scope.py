"""Decides which files are checked, and reads them."""

import os

from stet.errors import StetError
from stet.files import open_regular_file
from stet.paths import get_relative_path
from stet.text import (
    BINARY_PROBE_LENGTH,
    BOM,
    MAX_FILE_BYTES,
    UTF_16_BOMS,
    decode_file_text,
    encode_text,
)
lazy from stet.settings import Settings
lazy from stet.syntax.languages import get_language

_EXCLUDED_DIRECTORIES = frozenset(
    ".git .deadend node_modules bower_components site-packages .venv .yarn __pycache__"
    " __generated__ __snapshots__ third_party third-party _vendor".split()
)
# Under any other parent, as in src/pages/vendor/, "vendor" may be a term of the application.
_VENDOR_PARENTS = ("", "assets", "static", "public", "lib", "js", "css")
_GENERATED_SUFFIXES = tuple(
    ".lock .lockfile .lock.json .lock.hcl -lock.json -lock.yaml npm-shrinkwrap.json go.sum"
    " go.work.sum package.resolved .min.js .min.mjs .min.css .js.map .mjs.map .css.map .ts.map"
    " .snap .pb.go .pb.cc .pb.h _pb2.py _pb2.pyi _pb2_grpc.py .g.dart .freezed.dart .designer.cs"
    " .g.cs".split()
)


class UncheckedError(StetError):
    """A file in scope cannot be checked. The message is the reason; the caller adds the path."""


def is_in_scope(path: str, settings: Settings) -> bool:
    """Return False if the relative `path` is ignored, vendored, or named like a generated file."""
    lowercase_path = path.lower()
    directories = lowercase_path.split("/")[:-1]
    is_vendored = (
        "vendor" in directories
        and ["", *directories][directories.index("vendor")] in _VENDOR_PARENTS
    )
    return not (
        is_vendored
        or lowercase_path.endswith(_GENERATED_SUFFIXES)
        or not _EXCLUDED_DIRECTORIES.isdisjoint(directories)
        or settings.is_ignored(path)
    )


def is_binary_file(path: str, old_text: str | None, new_text: str) -> bool:
    """NUL characters in a file that was text, or in a new source file, are damage instead."""
    if old_text:
        return "\0" in old_text[:BINARY_PROBE_LENGTH]
    language = get_language(path)
    is_padded = "\0" not in new_text.rstrip("\0") and (language.parser or language.is_prose)
    return "\0" in new_text[:BINARY_PROBE_LENGTH] and not is_padded


def read_text(root: str, path: str) -> str | None:
    """Return the text of `path`, or None if it is missing, binary or not a regular file.

    Raises UncheckedError.
    """
    if get_relative_path(root, path) is None:
        raise UncheckedError("it is a link that leads out of the workspace")
    return read_resolved_text(os.path.join(root, path))


def read_resolved_text(absolute_path: str) -> str | None:
    """Like `read_text`, for a path that is known to resolve inside the workspace."""
    try:
        descriptor = open_regular_file(absolute_path)
        if descriptor is None:
            return None
        with open(descriptor, "rb") as file:
            size = os.fstat(descriptor).st_size
            content = file.read(size if size <= MAX_FILE_BYTES else BINARY_PROBE_LENGTH)
        return decode_file_content(content, size)
    except OSError as error:
        raise UncheckedError(f"it cannot be read: {error.strerror}") from error


def decode_file_content(content: bytes, size: int | None = None) -> str | None:
    """Decode `content`, or return None if it is binary. Raises UncheckedError.

    If `content` is only a prefix of the file, `size` is the size of the whole file.
    """
    text = decode_file_text(content)
    if text is None and content.startswith((*UTF_16_BOMS, b"\0\0\xfe\xff")):
        raise UncheckedError("it is saved as UTF-32, or as malformed UTF-16; save it as UTF-8")
    size = len(content) if size is None else size
    if text is None or (size > MAX_FILE_BYTES and "\0" in text):
        return None
    check_file_size(size)
    return text


def encode_file_text(absolute_path: str, text: str) -> bytes:
    """Encode `text` as UTF-16 if it has a BOM and the file is in that encoding, else as UTF-8."""
    if text.startswith(BOM) and (descriptor := open_regular_file(absolute_path)) is not None:
        with open(descriptor, "rb") as file:
            if (bom := file.read(2)) in UTF_16_BOMS:
                return text.encode("utf-16-le" if bom == UTF_16_BOMS[0] else "utf-16-be", "replace")
    return encode_text(text)


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UncheckedError(f"it is larger than {MAX_FILE_BYTES >> 20} MB")
