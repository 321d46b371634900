"""Deciding which paths are ignored: by git, or else by reading the .gitignore files."""

import os
import posixpath
from itertools import pairwise
lazy from collections.abc import Callable, Iterable

from stet.files import FileTooLargeError, read_regular_file
from stet.filetree.errors import TreeTooLargeError
from stet.git.errors import GitError, GitTimeoutError
from stet.git.worktree import run_check_ignore
from stet.paths import has_git_directory, list_parent_directories
from stet.text import decode_text, strip_bom
lazy from stet.globs import GlobList

_MAX_GITIGNORE_BYTES = 1 << 20


def find_ignored_paths(
    root: str, paths: Iterable[str], *, include_tracked: bool = False
) -> set[str]:
    """Return the `paths` that an ignore rule excludes from a listing. They need not exist.

    With `include_tracked`, also return those that would be excluded if git did not track them.
    A nested repository applies its own rules, unless it is itself ignored.
    """
    unique_paths = set(paths)
    ignored_paths = {path for path in unique_paths if ".git" in path.split("/")}
    groups = _group_by_boundary(root, unique_paths - ignored_paths)
    ignored_keys = _match_ignore_rules(root, list(groups), include_tracked) if groups else set()
    for key, members in groups.items():
        inner_paths = {path[len(key) + 1 :] for path in members if path != key}
        if key in ignored_keys:
            ignored_paths.update(members)
        elif inner_paths:
            boundary = os.path.join(root, key)
            if not os.path.islink(boundary):
                inner_paths = find_ignored_paths(
                    boundary, inner_paths, include_tracked=include_tracked
                )
            ignored_paths.update(f"{key}/{path}" for path in inner_paths)
    return ignored_paths


def _group_by_boundary(root: str, paths: Iterable[str]) -> dict[str, list[str]]:
    """Key each path by its outermost parent that is a symlink or a repository, or by itself."""
    is_boundary: dict[str, bool] = {}
    groups: dict[str, list[str]] = {}
    for path in paths:
        for key in (*list_parent_directories(path), path):
            if key != path and key not in is_boundary:
                absolute_path = os.path.join(root, key)
                is_boundary[key] = os.path.islink(absolute_path) or has_git_directory(absolute_path)
            if key == path or is_boundary[key]:
                groups.setdefault(key, []).append(path)
                break
    return groups


def _match_ignore_rules(root: str, paths: list[str], include_tracked: bool) -> set[str]:
    if has_git_directory(root):
        try:
            return run_check_ignore(root, paths, include_tracked=include_tracked)
        except GitTimeoutError as error:
            raise TreeTooLargeError(str(error)) from None
        except GitError:
            pass  # git is missing or rejects the repository. The .gitignore files still apply.
    rules = IgnoreRules.from_disk(root)
    return {
        path for path in paths if rules.is_ignored(path, os.path.isdir(os.path.join(root, path)))
    }


class IgnoreRules:
    """The .gitignore files of a tree, evaluated without git.

    `read_file` returns the content of a .gitignore file, given its root-relative path.
    """

    def __init__(self, read_file: Callable[[str], bytes | None]) -> None:
        self._read_file = read_file
        self._globs_by_directory: dict[str, GlobList | None] = {}

    @classmethod
    def from_disk(cls, root: str) -> IgnoreRules:
        def read_file(path: str) -> bytes | None:
            absolute_path = os.path.join(root, path)
            if os.path.islink(absolute_path):
                return None
            try:
                return read_regular_file(absolute_path, _MAX_GITIGNORE_BYTES)
            except OSError, FileTooLargeError:
                return None

        return cls(read_file)

    def is_ignored(self, path: str, is_directory: bool = False) -> bool:
        """Return whether `path` or one of its parent directories is ignored."""
        return any(
            not self.filter_entries(parent, {child: is_directory or child != path})
            for parent, child in pairwise(("", *list_parent_directories(path), path))
        )

    def filter_entries(self, directory: str, is_directory_by_path: dict[str, bool]) -> list[str]:
        """Return the paths, all directly inside `directory`, that are not ignored."""
        # The innermost .gitignore that matches a path decides.
        ancestors = dict.fromkeys((directory, *reversed(list_parent_directories(directory)), ""))
        layers = [
            (len(posixpath.join(ancestor, "")), globs)
            for ancestor in ancestors
            if (globs := self._load_globs(ancestor))
        ]

        def is_excluded(path: str) -> bool:
            matches = (globs.match_path(path[prefix_length:]) for prefix_length, globs in layers)
            return next((match for match in matches if match is not None), False)

        if not layers:
            return list(is_directory_by_path)
        return [
            path
            for path, is_directory in is_directory_by_path.items()
            if not is_excluded(f"{path}/" if is_directory else path)
        ]

    def _load_globs(self, directory: str) -> GlobList | None:
        if directory not in self._globs_by_directory:
            content = self._read_file(posixpath.join(directory, ".gitignore"))
            self._globs_by_directory[directory] = _parse_gitignore(content) if content else None
        return self._globs_by_directory[directory]


def _parse_gitignore(content: bytes) -> GlobList:
    """Skip malformed lines, as git does."""
    lines = strip_bom(decode_text(content)).replace("\r\n", "\n").split("\n")
    try:
        return GlobList(lines)
    except ValueError:
        return GlobList(filter(_is_valid_glob, lines))


def _is_valid_glob(line: str) -> bool:
    try:
        GlobList([line])
    except ValueError:
        return False
    return True
