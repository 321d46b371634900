"""Reading a file's current version, saving its content, and recording how it changed."""

import os
import time
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG
lazy from collections.abc import Callable

from stet.files import READ_FLAGS, compute_stat_signature
from stet.paths import list_parent_directories
from stet.storage.blobs import compute_hash, load_blob, save_blob
from stet.storage.journal import (
    ABSENT,
    IGNORED_TOO_LARGE,
    NOT_SNAPSHOTTED,
    TOO_LARGE,
    UNREADABLE,
    UNSAVED_ENTRIES,
    FileObservation,
    FileVersion,
    append_entry,
)
lazy from stet.storage.database import Transaction
lazy from stet.storage.directories import get_directory_mode

MAX_SAVED_FILE_BYTES = 32 * 1024 * 1024
MAX_IGNORED_FILE_BYTES = 4 * 1024 * 1024
# Keyed by the negative mode of a FileVersion.
UNPROTECTED_MESSAGES = frozendict(
    {
        TOO_LARGE.mode: "larger than 32 MB",
        UNREADABLE.mode: "unreadable",
        NOT_SNAPSHOTTED.mode: "ignored or outside the workspace before",
        IGNORED_TOO_LARGE.mode: "ignored and larger than 4 MB",
        UNSAVED_ENTRIES.mode: "ignored files were deleted here that were too many to save",
    }
)
_PROGRAM_DIRECTORY_NAMES = frozenset({"log", "logs", ".logs", ".idea"})
_LOG_OR_DATABASE_EXTENSIONS = frozenset(
    {"log", "out", "err", "pid", "db", "db3", "sqlite", "sqlite3", "duckdb", "rdb", "aof", "wal"}
)
_FINE_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2 * 10**9


def is_one_tick_before(file_time_ns: int, time_ns: int) -> bool:
    """Return whether `file_time_ns` precedes `time_ns` by a full tick of the file system's clock.

    A timestamp in whole seconds indicates a coarse clock.
    """
    return file_time_ns + (_FINE_TICK_NS if file_time_ns % 10**9 else _COARSE_TICK_NS) < time_ns


def is_unmodified_since(status: os.stat_result, time_ns: int) -> bool:
    return is_one_tick_before(max(status.st_mtime_ns, status.st_ctime_ns), time_ns)


def is_log_or_database(path: str) -> bool:
    """Return whether the name suggests a file that a running program keeps writing."""
    *directory_names, file_name = path.lower().split("/")
    extensions = (part.partition("-")[0] for part in file_name.split(".")[1:])
    return not _PROGRAM_DIRECTORY_NAMES.isdisjoint(directory_names) or any(
        extension in _LOG_OR_DATABASE_EXTENSIONS for extension in extensions
    )


def save_file(
    transaction: Transaction, path: str, status: os.stat_result | None = None
) -> FileObservation:
    """Observe `path` and save its content. A snapshot passes the lstat result as `status`."""
    absolute_path = path if status is None and os.path.isabs(path) else f"{transaction.root}/{path}"
    return observe_file(absolute_path, lambda content: save_blob(transaction, content), status)


def read_file_version(root: str, path: str) -> FileVersion:
    """Return the current version without saving it. A file behind a symlink counts as absent."""
    if is_behind_symlink(root, path):
        return ABSENT
    if path.endswith("/"):
        directory = f"{root}/{path}"
        return FileVersion(None, os.stat(directory).st_mode) if os.path.isdir(directory) else ABSENT
    return observe_file(f"{root}/{path}", compute_hash).version


def is_behind_symlink(root: str, path: str) -> bool:
    return any(os.path.islink(f"{root}/{parent}") for parent in list_parent_directories(path))


def observe_file(
    absolute_path: str, hash_content: Callable[[bytes], str], status: os.stat_result | None = None
) -> FileObservation:
    """Read a file, and pass its content or its link target to `hash_content`."""
    now_ns = time.time_ns()
    try:
        status = status or os.lstat(absolute_path)
        if S_ISDIR(status.st_mode):
            return FileObservation(ABSENT)
        if S_ISLNK(status.st_mode):
            content = os.fsencode(os.readlink(absolute_path))
        elif not S_ISREG(status.st_mode):
            return FileObservation(UNREADABLE, compute_stat_signature(status))
        elif (
            status.st_size > MAX_SAVED_FILE_BYTES
            or len(content := _read_content(absolute_path, status)) > MAX_SAVED_FILE_BYTES
        ):
            return FileObservation(TOO_LARGE, compute_stat_signature(status))
    except FileNotFoundError, NotADirectoryError:
        return FileObservation(ABSENT)
    except OSError:
        return FileObservation(UNREADABLE, compute_stat_signature(status) if status else 0)
    # A second write within the same clock tick would not change the signature.
    signature = compute_stat_signature(status) if is_unmodified_since(status, now_ns) else 0
    return FileObservation(FileVersion(hash_content(content), status.st_mode), signature)


def _read_content(absolute_path: str, status: os.stat_result) -> bytes:
    """Make a third of the system calls of `read_regular_file`; they dominate a first snapshot."""
    descriptor = os.open(absolute_path, READ_FLAGS | getattr(os, "O_NOFOLLOW", 0))
    try:
        content = os.read(descriptor, status.st_size + 1)
        if len(content) != status.st_size:  # A concurrent write, or a short read.
            with open(descriptor, "rb", closefd=False) as file:
                content += file.read(MAX_SAVED_FILE_BYTES + 1)
        return content
    finally:
        os.close(descriptor)


def record_if_changed(
    transaction: Transaction, path: str, previous: FileObservation, current: FileObservation
) -> bool:
    """Append a journal entry if the two observations differ, and return whether they do.

    An unprotected file has no content hash, so its stat signatures are compared.
    """
    has_changed = previous.version != current.version or (
        previous.version.is_unprotected and previous.stat_signature != current.stat_signature
    )
    if has_changed:
        append_entry(
            transaction, path, previous.version, current.version, previous.missing_directory_count
        )
    return has_changed


def load_content(transaction: Transaction, version: FileVersion) -> bytes | None:
    """Return the bytes of `version`, or a symlink's target. None if it is absent or unprotected."""
    return load_blob(transaction, version.blob_hash) if version.blob_hash else None


def count_missing_directories(root: str, path: str) -> int:
    """Return the number of parent directories of `path` that do not exist."""
    missing_count = 0
    while (path := path.rpartition("/")[0]) and not os.path.isdir(f"{root}/{path}"):
        missing_count += 1
    return missing_count


def create_parent_directories(transaction: Transaction, path: str) -> None:
    """Create the missing directories above `path`, with the permissions that they last had."""
    if os.path.isabs(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return
    for parent in ("", *list_parent_directories(path)):
        if not os.path.isdir(directory := f"{transaction.root}/{parent}"):
            os.makedirs(directory)
            if mode := get_directory_mode(transaction, parent):
                os.chmod(directory, S_IMODE(mode) | 0o700)  # The owner must be able to fill it.
