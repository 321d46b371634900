"""The files of a workspace that git does not ignore, with or without git.

Paths are relative to the root and use `/`. Nested repositories are entered; symlinks never are.
"""

import os
import posixpath
from functools import cached_property
from itertools import filterfalse
from stat import S_ISDIR, S_ISLNK, S_ISREG
lazy from collections.abc import Callable, Collection

from stet.files import compute_stat_signature
from stet.filetree.errors import TreeTooLargeError
from stet.filetree.gitignore import IgnoreRules, find_ignored_paths
from stet.git.errors import GitError, GitTimeoutError
from stet.git.worktree import list_untracked_files, list_worktree_entries
from stet.paths import has_git_directory, list_parent_directories

__all__ = ["MAX_FILE_COUNT", "FileListing", "TreeTooLargeError", "list_files", "scan_tree"]

MAX_FILE_COUNT = 200_000
_MAX_PATHSPEC_COUNT = 50


class FileListing:
    """The `paths` of the files, the `repositories`, and the untracked `directories`.

    `files` has the lstat result of each of `paths`, except those that still have a known signature.
    """

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.files: dict[str, os.stat_result] = {}
        self.repositories: list[str] = []
        self.directories: list[str] = []

    def exclude_prefixes(self, prefixes: tuple[str, ...]) -> None:
        """Remove the files whose path starts with one of `prefixes`."""
        for path in [path for path in self.paths if path.startswith(prefixes)] if prefixes else ():
            self.remove_file(path)

    def remove_file(self, path: str) -> None:
        self.paths.discard(path)
        self.files.pop(path, None)


def list_files(root: str, directory: str = ".", max_file_count: int = MAX_FILE_COUNT) -> list[str]:
    """Return the regular files and symlinks below `directory`, tracked or not, sorted."""
    return sorted(scan_tree(root, directory, max_file_count=max_file_count).files)


def scan_tree(
    root: str,
    directory: str = ".",
    load_signatures: Callable[[], dict[str, int]] = dict,
    max_file_count: int = MAX_FILE_COUNT,
    excluded_repositories: Collection[str] = (),
) -> FileListing:
    """List the tree below `directory`. Raises TreeTooLargeError past `max_file_count` entries.

    `load_signatures` returns the stat signatures of the known files. It is called once, and those
    files are compared while git runs, which hides most of git's latency.
    """
    scanner = _TreeScanner(root, load_signatures, max_file_count, excluded_repositories)
    return scanner.scan_path(directory)


class _TreeScanner:
    """The state of one `scan_tree` call."""

    def __init__(
        self,
        root: str,
        load_signatures: Callable[[], dict[str, int]],
        max_file_count: int,
        excluded_repositories: Collection[str],
    ) -> None:
        self._excluded_repositories = excluded_repositories
        self._root_prefix = os.path.join(root, "")
        self._load_signatures = load_signatures
        self._max_file_count = max_file_count
        self._listing = FileListing()
        self._symlinks: list[str] = []

    def scan_path(self, path: str) -> FileListing:
        path = posixpath.normpath(path)
        parents = list_parent_directories(path)
        if ".git" in path.split("/") or any(map(self._is_symlink, parents)):
            return self._listing
        if path == ".":
            self._scan_directory("")
        elif repositories := list(filter(self._is_repository, ("", *parents))):
            self._scan_with_git(repositories[-1], path)
        else:
            self._scan_without_git(path)
        # git's index still lists the files of a directory that was replaced by a symlink.
        self._listing.exclude_prefixes(
            tuple(f"{link}/" for link in self._symlinks if os.path.isdir(self._root_prefix + link))
        )
        return self._listing

    def _is_symlink(self, path: str) -> bool:
        return os.path.islink(self._root_prefix + path)

    def _is_repository(self, directory: str) -> bool:
        return has_git_directory(self._root_prefix + directory)

    def _has_entries(self, directory: str) -> bool:
        try:
            return bool(os.listdir(self._root_prefix + directory))
        except OSError:
            return False

    def _scan_directory(self, directory: str) -> None:
        if directory in self._excluded_repositories:
            return
        if self._is_repository(directory):
            self._listing.repositories.append(directory)
            self._scan_with_git(directory, directory)
        else:
            self._walk_directory(directory)

    def _scan_with_git(self, repository: str, path: str) -> None:
        try:
            # Only the first listing includes empty directories, but it omits the contents of
            # untracked ones.
            directories = self._add_from_git(list_worktree_entries, repository, [path])
            nested_repositories = set(filter(self._is_repository, directories))
            untracked_directories = [
                directory
                for directory in directories
                if directory not in nested_repositories and self._has_entries(directory)
            ]
            if len(untracked_directories) > _MAX_PATHSPEC_COUNT:
                untracked_directories = [path]
            if untracked_directories:
                nested_repositories.update(
                    self._add_from_git(list_untracked_files, repository, untracked_directories)
                )
        except GitTimeoutError as error:
            raise TreeTooLargeError(str(error)) from None
        except GitError:
            # git is missing or rejects the repository. The .gitignore files still apply.
            if path == repository:
                self._walk_directory(path)
            else:
                self._scan_without_git(path)
            return
        for nested_repository in sorted(nested_repositories - {repository}):
            self._scan_directory(nested_repository)

    def _add_from_git(
        self,
        list_paths: Callable[[str, list[str], Callable[[], object]], list[str]],
        repository: str,
        paths: list[str],
    ) -> list[str]:
        """Add the files that `list_paths` finds below `paths`, and return the directories."""
        prefix = posixpath.join(repository, "")
        pathspecs = [path[len(prefix) :] for path in paths if path != repository]
        entries = list_paths(
            self._root_prefix + repository, pathspecs, lambda: self._unchanged_files
        )
        return self._add_paths([prefix + entry for entry in entries] if prefix else entries)

    @cached_property
    def _unchanged_files(self) -> dict[str, int]:
        """The known regular files that still have their signature.

        Their lstat results are not kept, since allocating them would take half as long again.
        """
        signatures, root_prefix, lstat = self._load_signatures(), self._root_prefix, os.lstat
        unchanged_files = signatures.copy()
        for path, signature in signatures.items():
            try:
                status = lstat(root_prefix + path)
                if compute_stat_signature(status) == signature and S_ISREG(status.st_mode):
                    continue
            except OSError:
                pass
            del unchanged_files[path]
        return unchanged_files

    def _scan_without_git(self, path: str) -> None:
        if not find_ignored_paths(self._root_prefix, [path]):
            for directory in self._add_paths([path]):
                self._scan_directory(directory)

    def _walk_directory(self, top_directory: str) -> None:
        rules = IgnoreRules.from_disk(self._root_prefix)
        pending_directories = [top_directory]
        while pending_directories:
            directory = pending_directories.pop()
            prefix = posixpath.join(directory, "")
            try:
                with os.scandir(self._root_prefix + directory) as entries:
                    is_directory_by_path = {
                        prefix + entry.name: entry.is_dir(follow_symlinks=False)
                        for entry in entries
                    }
            except OSError:
                continue
            has_git_entry = is_directory_by_path.pop(f"{prefix}.git", None) is not None
            if has_git_entry and directory != top_directory:
                self._scan_directory(directory)
            else:
                paths = rules.filter_entries(directory, is_directory_by_path)
                pending_directories += self._add_paths(paths)

    def _add_paths(self, paths: list[str]) -> list[str]:
        """Add `paths` to the listing, and return those that are directories."""
        self._check_entry_count(len(paths))
        listing, directories = self._listing, []
        listing.paths.update(paths)
        for path in filterfalse(self._unchanged_files.__contains__, paths):
            try:
                status = os.lstat(self._root_prefix + path)
            except OSError:
                listing.remove_file(path)
                continue
            if S_ISREG(status.st_mode):
                listing.files[path] = status
            elif S_ISLNK(status.st_mode):
                listing.files[path] = status
                self._symlinks.append(path)
            else:
                listing.remove_file(path)
                if S_ISDIR(status.st_mode):
                    directories.append(path.removesuffix("/").removesuffix("/."))
        listing.directories += directories
        self._check_entry_count(len(listing.paths) + len(listing.directories))
        return directories

    def _check_entry_count(self, entry_count: int) -> None:
        if entry_count > self._max_file_count:
            raise TreeTooLargeError(
                f"{self._root_prefix} contains more than {self._max_file_count:,} files and "
                "directories that are not ignored; open a project directory, or add to .gitignore"
            )
