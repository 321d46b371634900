"""Bounded reads that cannot block, and atomic writes."""

import os
import stat
import sys
lazy from contextlib import suppress

from stet.errors import StetError

# Without O_NONBLOCK, opening a FIFO blocks until it has a writer.
READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class FileTooLargeError(StetError):
    """A file exceeds the reader's size limit."""


def open_regular_file(path: str) -> int | None:
    """Return a read-only descriptor, or None if `path` is absent or not a regular file."""
    if not os.path.isfile(path):
        return None
    descriptor = os.open(path, READ_FLAGS)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return descriptor
    os.close(descriptor)
    return None


def read_regular_file(path: str, max_bytes: int) -> bytes | None:
    """Return the content of `path`, or None if it is absent or not a regular file."""
    descriptor = open_regular_file(path)
    if descriptor is None:
        return None
    with open(descriptor, "rb") as file:
        if os.fstat(descriptor).st_size > max_bytes:
            raise FileTooLargeError(f"larger than {max_bytes >> 20} MB")
        return file.read()


def compute_stat_signature(status: os.stat_result) -> int:
    """Return a number that changes whenever the file does."""
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def read_stat_signature(path: str) -> int | None:
    """Return the signature of `path` without following a link, or None if it is absent."""
    try:
        return compute_stat_signature(os.lstat(path))
    except OSError:
        return None


def copy_owner(path: str, temporary_path: str) -> None:
    """Give `temporary_path` the owner of `path`, so that a write as root keeps the owner."""
    if sys.platform != "win32":
        with suppress(OSError):
            status = os.lstat(path)
            os.chown(temporary_path, status.st_uid, status.st_gid)


def build_temporary_path(path: str) -> str:
    """Return an unused path in the directory of `path`."""
    return os.path.join(os.path.dirname(path), f".stet-{os.urandom(6).hex()}.tmp")


def write_file_atomically(
    path: str, content: bytes, mode: int | None = None, temporary_path: str | None = None
) -> None:
    """Replace the file that `path` resolves to. It keeps its permissions if `mode` is None."""
    real_path = os.path.realpath(path)
    if mode is None and os.path.exists(real_path):
        mode = stat.S_IMODE(os.stat(real_path).st_mode)
    temporary_path = temporary_path or build_temporary_path(real_path)
    try:
        with open(temporary_path, "xb") as file:
            copy_owner(real_path, temporary_path)
            if mode is not None:
                os.chmod(temporary_path, mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary_path, real_path)
    finally:
        if os.path.lexists(temporary_path):
            os.unlink(temporary_path)
