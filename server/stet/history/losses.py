"""Finding recently deleted files and discarded uncommitted text."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum, auto
lazy from collections.abc import Sequence

from stet.filetree.errors import TreeTooLargeError
from stet.git.errors import GitError
from stet.git.objects import read_blobs
from stet.git.stored_contents import find_stored_contents
from stet.history.versions import find_version_id, format_restore_command, get_store_key
from stet.paths import list_parent_directories
from stet.storage.attribution import ChangeCause, JournalEntry, list_recent_entries
from stet.storage.blobs import load_blob
from stet.storage.database import StoreError, Transaction
from stet.storage.snapshots import get_blob_hashes
from stet.storage.versions import get_deletion_times, get_unobserved_paths, list_version_rows
from stet.text import format_count, format_timestamp, is_binary
from stet.turns.authorship import split_significant_lines
from stet.turns.file_versions import is_log_or_database, load_content
from stet.turns.snapshot import open_snapshot_transaction
lazy from stet.turns.tokens import is_reformatted
lazy from stet.workspace import Workspace

_RECENT_SECONDS = 14 * 24 * 3600
_MAX_EXAMINED_CHANGES = 500
_MAX_LOSSES = 50
_MAX_REVISED_LINES = 5


class LossKind(StrEnum):
    DELETED = auto()
    DISCARDED = auto()


@dataclass(frozen=True)
class Loss:
    """`path` is relative to `root`, or absolute. `extent` counts the lost files or lines."""

    root: str
    path: str
    kind: LossKind
    time: float
    extent: str
    version_id: str | None = None

    def format_command(self, directory: str) -> str:
        """Return the command that restores the loss when it is run in `directory`."""
        absolute_path = os.path.join(self.root, self.path)
        path = get_store_key(os.path.realpath(directory), absolute_path)
        return format_restore_command(path or ".", self.version_id)

    def to_json(self, directory: str) -> dict[str, object]:
        return {
            "path": self.path,
            "kind": self.kind.value,
            "version": self.version_id,
            "time": format_timestamp(self.time),
            "command": self.format_command(directory),
        }


def list_losses(workspace: Workspace) -> list[Loss]:
    """Return the losses of the last two weeks that are not restored, newest first."""
    if not workspace.database.is_created:
        return []
    with suppress(TreeTooLargeError), open_snapshot_transaction(workspace):
        pass  # An interrupted command's changes are not recorded yet.
    since_time = time.time() - _RECENT_SECONDS
    with workspace.database.open_transaction() as transaction:
        entries = list_recent_entries(transaction, since_time)
        losses = _list_deletions(transaction, since_time, entries)
        discarded_texts = _list_discarded_texts(transaction, entries)
    for entry, content, line_count in discarded_texts:
        if version_id := find_version_id(workspace, entry.path, content):
            extent = format_count(line_count, "uncommitted line")
            kind = LossKind.DISCARDED
            losses.append(
                Loss(workspace.root, entry.path, kind, entry.observed_at, extent, version_id)
            )
    return sorted(losses, key=lambda loss: (-loss.time, loss.path))[:_MAX_LOSSES]


def _list_deletions(
    transaction: Transaction, since_time: float, entries: list[JournalEntry]
) -> list[Loss]:
    """A directory that is deleted as a whole is one loss."""
    root = transaction.root
    times = {
        path: seen_ns / 10**9
        for path, seen_ns in get_unobserved_paths(transaction, int(since_time * 10**9)).items()
        if not os.path.lexists(os.path.join(root, path))
    }
    times |= get_deletion_times(transaction, times)
    for path in _find_harmless_deletions(transaction, entries):
        times.pop(path, None)
    times_by_top_path: dict[str, list[float]] = {}
    for path, deleted_at in times.items():
        if list_version_rows(transaction, path):
            top_path = next(
                candidate
                for candidate in (*list_parent_directories(path), path)
                if candidate == path or not os.path.lexists(os.path.join(root, candidate))
            )
            times_by_top_path.setdefault(top_path, []).append(deleted_at)
    return [
        Loss(root, path, LossKind.DELETED, max(file_times), format_count(len(file_times), "file"))
        for path, file_times in times_by_top_path.items()
    ]


def _find_harmless_deletions(transaction: Transaction, entries: list[JournalEntry]) -> set[str]:
    """Return the paths that were moved, rewound, or removed by git with committed content."""
    last_entries = {entry.path: entry for entry in entries}.values()
    deletions = [entry for entry in last_entries if entry.new_version.is_absent]
    present_hashes = get_blob_hashes(transaction)
    moved_hashes = {
        entry.new_version.blob_hash
        for entry in last_entries
        if entry.old_version.is_absent and entry.path in present_hashes
    }
    contents_by_path = {}
    for entry in deletions:
        if entry.cause == ChangeCause.GIT:
            with suppress(StoreError):
                contents_by_path[entry.path] = load_content(transaction, entry.old_version) or b""
    stored_contents = find_stored_contents(transaction.root, contents_by_path.values())
    return {
        entry.path
        for entry in deletions
        if entry.cause == ChangeCause.REWIND
        or entry.old_version.blob_hash in moved_hashes
        or contents_by_path.get(entry.path) in stored_contents
    }


def _list_discarded_texts(
    transaction: Transaction, entries: list[JournalEntry]
) -> list[tuple[JournalEntry, bytes, int]]:
    """Return the changes that removed a file's uncommitted lines, of which some are missing.

    Each comes with its old content and the number of lines that are still missing.
    """
    root, present_hashes = transaction.root, get_blob_hashes(transaction)
    rewrites = [
        entry
        for entry in entries
        if entry.path in present_hashes
        and entry.cause not in (ChangeCause.REWIND, ChangeCause.USER)
        and not (entry.is_ignored and is_log_or_database(entry.path))
    ]
    rewritten_paths = {entry.path for entry in rewrites if entry.old_version.is_regular_file}
    rewrites = [entry for entry in rewrites if entry.path in rewritten_paths]
    changes = []
    for entry in rewrites[-_MAX_EXAMINED_CHANGES:]:
        with suppress(StoreError):  # The content was deleted to meet the budget.
            old_content = load_content(transaction, entry.old_version) or b""
            if not is_binary(old_content):
                new_content = load_content(transaction, entry.new_version) or b""
                changes.append((entry, old_content, new_content))
    paths = list({entry.path for entry, _, _ in changes})
    head_contents: Sequence[bytes | None] = [None] * len(paths)
    with suppress(GitError):
        head_contents = read_blobs(root, [f"HEAD:{path}" for path in paths])
    histories = {}
    for path, head_content in zip(paths, head_contents, strict=True):
        rows = list_version_rows(transaction, path)
        with suppress(StoreError):
            histories[path] = _LineHistory(
                path,
                present_lines=_get_line_set(load_blob(transaction, present_hashes[path])),
                committed_lines=_get_line_set(head_content or b""),
                turn_hashes={
                    blob_hash for blob_hash, _, _, turn_number, _, _ in rows if turn_number
                },
            )
    stored_contents = find_stored_contents(root, (content for _, content, _ in changes))
    discarded_texts = {}
    for entry, old_content, new_content in changes:
        if history := histories.get(entry.path):
            if old_content in stored_contents:
                history.committed_lines |= _get_line_set(old_content)
            lost_count = history.replay_change(
                old_content, new_content, entry.new_version.blob_hash
            )
            if lost_count and entry.old_version.is_regular_file:
                discarded_texts[entry.path, old_content] = (entry, old_content, lost_count)
    return list(discarded_texts.values())


@dataclass
class _LineHistory:
    """The origin of a file's lines. `turn_hashes` identify the contents that a turn wrote."""

    path: str
    present_lines: set[bytes]
    committed_lines: set[bytes]
    turn_hashes: set[str]
    seen_lines: set[bytes] = field(default_factory=set)
    turn_lines: set[bytes] = field(default_factory=set)

    def replay_change(self, old_content: bytes, new_content: bytes, new_hash: str | None) -> int:
        """Return how many uncommitted lines are still missing, or 0 if the change is an edit."""
        old_lines, new_lines = _get_line_set(old_content), _get_line_set(new_content)
        self.seen_lines |= old_lines
        written_lines = new_lines - self.seen_lines if new_hash in self.turn_hashes else set()
        self.seen_lines |= new_lines
        self.turn_lines |= written_lines
        uncommitted_lines = old_lines - self.committed_lines
        lost_count = len(uncommitted_lines - self.present_lines)
        if not lost_count or _is_partly_kept(uncommitted_lines, new_lines):
            return 0
        # A later commit may hold the lines that an agent kept while it revised its own.
        is_own_revision = (
            written_lines
            and uncommitted_lines <= self.turn_lines
            and (
                len(uncommitted_lines) <= _MAX_REVISED_LINES
                or _is_partly_kept(old_lines & self.turn_lines, new_lines)
            )
        )
        is_edit = is_own_revision or is_reformatted(self.path, old_content, new_content)
        return 0 if is_edit else lost_count


def _get_line_set(content: bytes) -> set[bytes]:
    return set(split_significant_lines(content))


def _is_partly_kept(old_lines: set[bytes], new_lines: set[bytes]) -> bool:
    """A few lines, such as a closing brace, also occur in any replacement."""
    return len(old_lines & new_lines) * 4 > len(old_lines)
