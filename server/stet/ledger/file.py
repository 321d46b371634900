"""Locates, reads and writes `.deadend/ledger.jsonl`."""

import json
import os
lazy from contextlib import AbstractContextManager

lazy from filelock import FileLock, Timeout

from stet.errors import StetError, UsageError
from stet.paths import LEDGER_DIRECTORY, LEDGER_PATH, find_workspace_root, get_relative_path
lazy from stet.files import FileTooLargeError, read_regular_file, write_file_atomically
lazy from stet.ledger.events import Ledger, build_record_event
lazy from stet.ledger.models import JsonObject
lazy from stet.text import sanitize_for_display

MAX_LEDGER_BYTES = 128 << 20
# The lock is next to the ledger, because writers may have different state directories.
_LOCK_PATH = f"{LEDGER_DIRECTORY}/ledger.lock"
_LOCK_TIMEOUT_SECONDS = 60
_REQUIRED_LINES = {
    ".gitattributes": [b"ledger.jsonl merge=union"],
    ".gitignore": [b"*.lock", b"*.tmp"],
}


def find_ledger_root(directory: str) -> str:
    """Return the nearest ancestor of `directory` that has a ledger, or else the workspace root."""
    workspace_root = find_workspace_root(directory)
    ancestor = os.path.realpath(directory)
    while len(ancestor) > len(workspace_root) and not os.path.isdir(
        os.path.join(ancestor, LEDGER_DIRECTORY)
    ):
        ancestor = os.path.dirname(ancestor)
    return ancestor


def has_ledger(directory: str) -> bool:
    return os.path.exists(os.path.join(find_ledger_root(directory), LEDGER_PATH))


def read_ledger_content(root: str) -> bytes:
    """Read the ledger of `root`. Readers need no lock, because a rewrite is atomic."""
    try:
        return read_regular_file(_get_checked_path(root, LEDGER_PATH), MAX_LEDGER_BYTES) or b""
    except FileTooLargeError as error:
        raise StetError(f"{LEDGER_PATH} is {error}") from error


def load_ledger(root: str) -> Ledger:
    return Ledger(root, read_ledger_content(root))


def find_entry(ledger: Ledger, id_prefix: str) -> JsonObject:
    """Return the only entry whose id starts with `id_prefix`, in which `dd_` is optional."""
    if id_prefix in ledger.entries:
        return ledger.entries[id_prefix]
    prefixes = (id_prefix, f"dd_{id_prefix}")
    entry_ids = [entry_id for entry_id in ledger.entries if entry_id.startswith(prefixes)]
    if not id_prefix or not entry_ids:
        raise UsageError(f"no dead end has the id {sanitize_for_display(id_prefix, 80)!r}")
    if len(entry_ids) > 1:
        candidates = sanitize_for_display(", ".join(entry_ids), 200)
        raise UsageError(f"the id prefix {id_prefix!r} is ambiguous: {candidates}")
    return ledger.entries[entry_ids[0]]


def create_ledger_files(root: str) -> bool:
    """Create what is missing in `.deadend/`. Returns whether its git configuration changed."""
    os.makedirs(os.path.dirname(_get_checked_path(root, LEDGER_PATH)), exist_ok=True)
    has_changed = False
    for name, required_lines in _REQUIRED_LINES.items():
        path = _get_checked_path(root, f"{LEDGER_DIRECTORY}/{name}")
        existing_lines = (read_regular_file(path, MAX_LEDGER_BYTES) or b"").splitlines()
        if missing_lines := [line for line in required_lines if line not in existing_lines]:
            write_file_atomically(path, b"\n".join([*existing_lines, *missing_lines, b""]))
            has_changed = True
    with open(_get_checked_path(root, LEDGER_PATH), "ab"):
        return has_changed


def lock_ledger(root: str) -> AbstractContextManager[object]:
    """Acquire the lock that a writer holds from its read to its write.

    The operating system releases the lock if the writer is killed.
    """
    create_ledger_files(root)
    lock = FileLock(_get_checked_path(root, _LOCK_PATH))
    try:
        return lock.acquire(_LOCK_TIMEOUT_SECONDS, poll_interval=0.01)
    except Timeout as error:
        message = f"timed out after {_LOCK_TIMEOUT_SECONDS} seconds waiting for {_LOCK_PATH}"
        raise StetError(message) from error


def append_event(root: str, event: JsonObject) -> None:
    """Append `event` on a new line, even if the last line is incomplete. Requires the lock."""
    line = _serialize_event(event)
    with open(_get_checked_path(root, LEDGER_PATH), "a+b", buffering=0) as file:
        if size := file.seek(0, os.SEEK_END):
            if size + len(line) > MAX_LEDGER_BYTES:
                raise StetError(f"{LEDGER_PATH} is full; run `stet deadend gc --drop-retired`")
            file.seek(size - 1)
            if file.read(1) != b"\n":
                line = b"\n" + line
        if file.write(line) != len(line):
            file.truncate(size)  # a partial line would be reported as invalid on every read
            raise StetError(f"cannot append to {LEDGER_PATH}: the disk is full")
        os.fsync(file.fileno())


def serialize_ledger(ledger: Ledger) -> bytes:
    """Return the compacted form: one record event per entry, then the invalid lines unchanged."""
    record_lines = [_serialize_event(build_record_event(entry)) for entry in ledger.list_entries()]
    return b"".join(record_lines + [line.content + b"\n" for line in ledger.invalid_lines])


def rewrite_ledger(ledger: Ledger) -> None:
    """Replace the file with its compacted form. Requires the lock since `ledger` was loaded."""
    write_file_atomically(_get_checked_path(ledger.root, LEDGER_PATH), serialize_ledger(ledger))


def _serialize_event(event: JsonObject) -> bytes:
    text = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    for separator in "\x85\u2028\u2029":  # some readers treat these as line breaks
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    # `backslashreplace` writes a lone surrogate as its JSON escape.
    return text.encode("utf-8", "backslashreplace") + b"\n"


def _get_checked_path(root: str, relative_path: str) -> str:
    """Return the absolute path. Rejects symbolic links, since a cloned one may point anywhere."""
    path = os.path.join(root, relative_path)
    if os.path.islink(path) or get_relative_path(root, path) != relative_path:
        raise StetError(f"refusing to use {relative_path}: its path contains a symbolic link")
    if os.path.exists(path) and not os.path.isfile(path):
        raise StetError(f"{relative_path} is not a regular file")
    return path
