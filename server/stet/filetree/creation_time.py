"""A file's creation time. Unlike its other timestamps, it survives a move and cannot be set."""

import os
import sys
lazy import ctypes
lazy import struct

# From statx(2), the only call that reports it on Linux. Not every Python build has `os.statx`.
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX_STRUCT_BYTES = 256
_MASK_AND_BTIME_FORMAT = "=I76xqI"


def read_creation_time_ns(path: str, status: os.stat_result) -> int:
    """Fall back to the modification time in `status` if the file system has no creation time."""
    if sys.platform == "linux":
        buffer = ctypes.create_string_buffer(_STATX_STRUCT_BYTES)
        if statx := getattr(ctypes.pythonapi, "statx", None):
            statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, buffer)
        mask, seconds, nanoseconds = struct.unpack_from(_MASK_AND_BTIME_FORMAT, buffer)
        has_creation_time = mask & _STATX_BTIME and seconds
        return seconds * 10**9 + nanoseconds if has_creation_time else status.st_mtime_ns
    if sys.platform == "win32":
        return status.st_ctime_ns
    return int(status.st_birthtime * 10**9)
