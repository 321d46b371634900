"""Detects renames that git misses: after a plain `mv`, or when the file is also badly damaged."""

import posixpath
from collections import Counter
from dataclasses import replace
from functools import cached_property

from stet.diff.lines import get_significant_lines
from stet.git.objects import decode_blob, read_blobs
lazy from stet.git.status import StatusEntry

_MAX_DELETED_FILES = 1000  # git's own limit for rename detection


class RenameDetector:
    """An inverted index from significant lines to the deleted files that contained them."""

    def __init__(self, root: str, deleted_files: list[StatusEntry]) -> None:
        self._root = root
        self._entries = deleted_files[:_MAX_DELETED_FILES]
        self._line_counts: list[int] = []

    @cached_property
    def _indexes_by_line(self) -> dict[str, list[int]]:
        indexes_by_line: dict[str, list[int]] = {}
        names = [entry.index_object or entry.commit_object for entry in self._entries]
        for index, blob in enumerate(read_blobs(self._root, names)):
            lines = get_significant_lines(decode_blob(blob) or "")
            self._line_counts.append(len(lines))
            for line in lines:
                indexes_by_line.setdefault(line, []).append(index)
        return indexes_by_line

    def resolve_rename(self, entry: StatusEntry, text: str) -> StatusEntry:
        """Return the new file `entry` as a rename, if half of `text` came from one deleted file."""
        lines = get_significant_lines(text) if self._entries else set()
        shared_counts = Counter(
            index for line in lines for index in self._indexes_by_line.get(line, ())
        )
        for index, shared_count in shared_counts.most_common(1):
            if shared_count > 1 and 2 * shared_count >= len(lines):
                source = self._entries[index]
                has_same_name = posixpath.basename(source.path) == posixpath.basename(entry.path)
                return replace(
                    entry,
                    commit_object=source.index_object or source.commit_object,
                    former_path=source.former_path or source.path,
                    is_split_part=2 * shared_count < self._line_counts[index] and not has_same_name,
                )
        return entry
