"""Observing the directories of a snapshot: their modes, and the ignored files in them.

An entry of a directory that the file listing lacks is ignored. Only directories whose stat
signature has changed are read, so git is not asked and an unchanged tree costs one lstat for each.
"""

import os
import time
from stat import S_ISDIR, S_ISLNK, S_ISREG
lazy from collections.abc import Collection, Iterable

from stet.files import compute_stat_signature
from stet.filetree.regenerable import is_regenerable
from stet.paths import has_git_directory
from stet.storage.directories import DirectoryState, get_directory_states, save_directory_states
from stet.storage.journal import ABSENT, UNSAVED_ENTRIES, FileVersion, append_entry
from stet.turns.file_versions import MAX_IGNORED_FILE_BYTES, is_unmodified_since
lazy from stet.storage.database import Transaction

MAX_IGNORED_FILE_COUNT = 2000
_MAX_DIRECTORY_ENTRIES = 500
_MAX_DIRECTORY_BYTES = 32 << 20


def is_environment_file(path: str) -> bool:
    """Such a file is saved wherever it is, and whatever the number of other ignored files."""
    name = path.rpartition("/")[2]
    return name.startswith(".env") or name.endswith(".env")


def is_worth_saving(ignored_path: str) -> bool:
    return not is_regenerable(ignored_path) or is_environment_file(ignored_path)


class DirectoryScanner:
    """One snapshot's pass over the directories.

    `ignored_paths` are the ignored files that are already observed. The `excluded_directories` are
    never entered, and of the nested repositories only the listed `repositories` are.
    """

    def __init__(
        self,
        transaction: Transaction,
        listed_paths: Collection[str],
        ignored_paths: Collection[str],
        repositories: Collection[str],
        excluded_directories: Collection[str],
    ) -> None:
        self._transaction = transaction
        self._root_prefix = os.path.join(transaction.root, "")
        self._listed_paths = listed_paths
        self._ignored_paths = ignored_paths
        self._repositories = repositories
        self._excluded_directories = excluded_directories
        self._free_count = MAX_IGNORED_FILE_COUNT - len(ignored_paths)
        self._started_at_ns = time.time_ns()
        self._old_states = get_directory_states(transaction)
        self._new_states: dict[str, DirectoryState | None] = {}
        self._directories = {"", *self._old_states}
        self._listed_directories: set[str] = set()
        self._pending_directories: list[str] = []
        self._new_files: dict[str, os.stat_result] = {}

    @property
    def is_first_scan(self) -> bool:
        return not self._old_states

    def scan_directories(self, new_listed_paths: Iterable[str]) -> dict[str, os.stat_result]:
        """Record the changes to directories, and return the ignored files that are new."""
        for directory in {path.rpartition("/")[0] for path in new_listed_paths}:
            while directory and directory not in self._listed_directories:
                self._listed_directories.add(directory)
                directory = directory.rpartition("/")[0]
        self._directories |= self._listed_directories
        removed_directories: set[str] = set()
        for directory in sorted(self._directories):  # Each comes after its parent.
            is_orphan = removed_directories and directory.rpartition("/")[0] in removed_directories
            if is_orphan or not self._scan_directory(directory):
                removed_directories.add(directory)
                self._record_removal(directory)
        while self._pending_directories:
            self._scan_directory(self._pending_directories.pop())
        save_directory_states(self._transaction, self._new_states)
        return self._new_files

    def _scan_directory(self, directory: str) -> bool:
        """Return False if `directory` is no longer a directory of this workspace."""
        try:
            status = os.lstat(self._root_prefix + directory)
        except OSError:
            return False
        signature = compute_stat_signature(status)
        old_state = self._old_states.get(directory)
        if old_state and old_state[0] == signature and directory not in self._listed_directories:
            return True
        if not S_ISDIR(status.st_mode) or self._is_excluded(directory):
            return False
        _, old_mode, unsaved_count, is_oversized = old_state or (0, status.st_mode, 0, False)
        if old_mode != status.st_mode:
            versions = FileVersion(None, old_mode), FileVersion(None, status.st_mode)
            self._append_entry(directory, *versions)
        paths = self._list_unknown_entries(directory)
        if len(paths) < unsaved_count:
            self._append_entry(directory, UNSAVED_ENTRIES, UNSAVED_ENTRIES)
        is_oversized = is_oversized and bool(paths) and directory not in self._listed_directories
        self._new_states[directory] = (
            signature if is_unmodified_since(status, self._started_at_ns) else 0,
            status.st_mode,
            len(paths) if is_oversized else self._add_entries(paths),
            is_oversized,
        )
        return True

    def _is_excluded(self, directory: str) -> bool:
        """A repository that the listing did not enter is ignored, or is another worktree."""
        return directory in self._excluded_directories or (
            bool(directory)
            and directory not in self._repositories
            and directory not in self._listed_directories
            and has_git_directory(self._root_prefix + directory)
        )

    def _list_unknown_entries(self, directory: str) -> list[str]:
        try:
            names = os.listdir(self._root_prefix + directory)
        except OSError:
            return []
        prefix = directory and f"{directory}/"
        paths = [path for name in names if (path := prefix + name) not in self._listed_paths]
        return sorted(
            path
            for path in paths
            if path not in self._directories
            and path not in self._ignored_paths
            and path != f"{prefix}.git"
            and self._is_candidate(path)
        )

    def _is_candidate(self, path: str) -> bool:
        if not is_regenerable(path, is_directory=True):
            return not is_regenerable(path)
        return is_worth_saving(path) and not os.path.isdir(self._root_prefix + path)

    def _add_entries(self, paths: list[str]) -> int:
        """Add the ignored `paths` of one directory. Return the number that do not fit."""
        unsaved_count = 0
        for path in paths:
            has_room = self._free_count > 0 and len(paths) <= _MAX_DIRECTORY_ENTRIES
            if not has_room and not is_environment_file(path):
                unsaved_count += 1
                continue
            try:
                status = os.lstat(self._root_prefix + path)
            except OSError:
                continue
            if S_ISREG(status.st_mode) or S_ISLNK(status.st_mode):
                self._new_files[path] = status
                self._free_count -= 1
            elif S_ISDIR(status.st_mode) and not self._is_excluded(path):
                self._directories.add(path)
                if self._is_small_tree(path):
                    self._pending_directories.append(path)
                else:
                    entry_count = len(self._list_unknown_entries(path))
                    self._new_states[path] = (0, status.st_mode, entry_count, True)
        return unsaved_count

    def _is_small_tree(self, top_directory: str) -> bool:
        entry_count = byte_count = 0
        pending_directories = [top_directory]
        while pending_directories:
            directory = pending_directories.pop()
            try:
                with os.scandir(self._root_prefix + directory) as entries:
                    for entry in entries:
                        path = f"{directory}/{entry.name}"
                        if not entry.is_dir(follow_symlinks=False):
                            size = entry.stat(follow_symlinks=False).st_size
                            byte_count += size if size <= MAX_IGNORED_FILE_BYTES else 0
                        elif self._is_candidate(path) and not self._is_excluded(path):
                            pending_directories.append(path)
                        entry_count += 1
                        if (
                            entry_count > _MAX_DIRECTORY_ENTRIES
                            or byte_count > _MAX_DIRECTORY_BYTES
                        ):
                            return False
            except OSError:
                continue
        return True

    def _record_removal(self, directory: str) -> None:
        if old_state := self._old_states.get(directory):
            self._new_states[directory] = None
            if old_state[2] and not os.path.isdir(self._root_prefix + directory):
                self._append_entry(directory, UNSAVED_ENTRIES, ABSENT)

    def _append_entry(
        self, directory: str, old_version: FileVersion, new_version: FileVersion
    ) -> None:
        append_entry(self._transaction, f"{directory or '.'}/", old_version, new_version)
