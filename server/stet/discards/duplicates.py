"""Finds a copy that stays on disk: a backup, the original of one, or lines that were moved."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property
lazy from collections.abc import Iterable, Sequence

from stet.discards.ownership import Ownership
from stet.files import FileTooLargeError, read_regular_file
from stet.simulation.file_system import FileSystem
from stet.simulation.repository import Repository
from stet.text import MAX_FILE_BYTES
from stet.turns.authorship import split_significant_lines

_MAX_CANDIDATE_COUNT = 50
# Fewer lines can occur in another file by coincidence.
_MIN_MOVED_LINE_COUNT = 5
# A move may rewrite some lines, such as imports.
_MIN_MOVED_FRACTION = 0.9


class DuplicateFinder:
    """Searches a file's directory, and the uncommitted files of `repository`."""

    def __init__(
        self, files: FileSystem, ownership: Ownership, repository: Repository | None
    ) -> None:
        self._files = files
        self._ownership = ownership
        self._index_directory = cache(self._build_directory_index)
        self._uncommitted_files = self._group_survivors_by_size(
            map(repository.get_absolute_path, repository.inventory.statuses) if repository else ()
        )

    def has_duplicate(self, path: str, content: bytes) -> bool:
        indexes = self._index_directory(os.path.dirname(path)), self._uncommitted_files
        candidates = [*index.get(len(content), ()) for index in indexes]
        for other_path in candidates[:_MAX_CANDIDATE_COUNT]:
            with suppress(OSError, FileTooLargeError):
                if (
                    self._are_related(path, other_path)
                    and read_regular_file(other_path, len(content)) == content
                ):
                    return True
        return False

    def has_moved_lines(self, lines: Sequence[bytes]) -> bool:
        """Whether the conversation has written `lines` to other files, or to a patch."""
        distinct_lines = set(lines)
        return len(distinct_lines) >= _MIN_MOVED_LINE_COUNT and (
            len(distinct_lines & self._own_lines) >= _MIN_MOVED_FRACTION * len(distinct_lines)
        )

    @cached_property
    def _own_lines(self) -> set[bytes]:
        """The lines that the conversation wrote to the uncommitted files that stay on disk."""
        paths = [*paths for paths in self._uncommitted_files.values()]
        self._ownership.load_paths(paths)
        lines: set[bytes] = set()
        for path in paths:
            if own_lines := self._ownership.get_authorship(path).own_lines:
                with suppress(OSError, FileTooLargeError):
                    content = read_regular_file(path, MAX_FILE_BYTES) or b""
                    kept_lines = own_lines.intersection(split_significant_lines(content))
                    if path.endswith((".patch", ".diff")):
                        kept_lines = {line[1:].strip() for line in kept_lines if line[:1] == b"+"}
                    lines |= kept_lines
        return lines

    def _are_related(self, *paths: str) -> bool:
        """Two unrelated files can have the same short content, and neither replaces the other."""
        first_name, second_name = map(os.path.basename, paths)
        return (
            os.path.splitext(first_name)[0] in second_name
            or os.path.splitext(second_name)[0] in first_name
            or any(self._ownership.get_authorship(path).is_changed for path in paths)
        )

    def _build_directory_index(self, directory: str) -> dict[int, list[str]]:
        paths = (os.path.join(directory, name) for name in os.listdir(directory))
        return self._group_survivors_by_size(paths)

    def _group_survivors_by_size(self, paths: Iterable[str]) -> dict[int, list[str]]:
        paths_by_size = defaultdict(list)
        for path in paths:
            entry = self._files.get_entry(path)
            if entry and entry.disk_path == path and (status := entry.read_status()):
                paths_by_size[status.st_size].append(path)
        return paths_by_size
