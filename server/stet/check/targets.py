"""Resolves path arguments to a workspace root and a selection of its files."""

import os
lazy from collections.abc import Sequence

from stet.errors import UsageError
from stet.paths import find_workspace_root, get_relative_path, has_git_directory


class Targets:
    """Explicitly named `files` and `directories`, relative to `root`. The root itself is ""."""

    def __init__(self, root: str, paths: Sequence[str]) -> None:
        self.root = root
        self.directories = [
            "" if path == "." else path for path in paths if os.path.isdir(f"{root}/{path}")
        ]
        self.files = set(paths).difference(self.directories, ["."])
        self._prefixes = tuple(directory and f"{directory}/" for directory in self.directories)

    def is_selected(self, path: str) -> bool:
        return path in self.files or path.startswith(self._prefixes)

    def narrow_to_repository(self, directory: str) -> Targets:
        """Return the same selection, relative to the repository nested at `directory`."""
        prefix = f"{directory}/"
        nested_paths = [
            path.removeprefix(prefix)
            for path in (*self.files, *self.directories)
            if path.startswith(prefix)
        ]
        nested_root = os.path.join(self.root, directory)
        return Targets(nested_root, ["."] if self.is_selected(prefix) else nested_paths)


def resolve_targets(
    working_directory: str, arguments: Sequence[str], *, must_exist: bool = True
) -> Targets:
    """Resolve path `arguments` against `working_directory`. Raises UsageError.

    Without arguments, selects the whole repository, or outside git `working_directory`.
    """
    working_directory = os.path.realpath(working_directory)
    root = find_workspace_root(working_directory)
    if not arguments:
        path = "." if has_git_directory(root) else _resolve_path(root, working_directory)
        return Targets(root, [path or "."])
    absolute_paths = []
    for argument in arguments:
        joined_path = os.path.join(working_directory, argument)
        if must_exist and not (argument and os.path.lexists(joined_path)):
            raise UsageError(f"{argument}: no such file or directory")
        absolute_paths.append(os.path.abspath(joined_path))
    common_root = _find_common_root(absolute_paths) or root
    are_all_outside = not any(_resolve_path(root, path) for path in absolute_paths)
    if are_all_outside or (has_git_directory(common_root) and not has_git_directory(root)):
        root = common_root
    paths = []
    for argument, absolute_path in zip(arguments, absolute_paths, strict=True):
        if (path := _resolve_path(root, absolute_path)) is None:
            raise UsageError(f"{argument} is outside the workspace {root}")
        paths.append(path)
    return Targets(root, paths)


def _find_common_root(absolute_paths: list[str]) -> str | None:
    directories = [
        path if os.path.isdir(path) else os.path.dirname(path) for path in absolute_paths
    ]
    try:
        return find_workspace_root(os.path.commonpath(directories))
    except ValueError:
        return None  # the paths are on different drives


def _resolve_path(root: str, absolute_path: str) -> str | None:
    """Return the real path relative to `root`, or None if `absolute_path` is outside it.

    A link whose target is outside keeps its own path, so that it is reported under that name.
    """
    if relative_path := get_relative_path(root, absolute_path):
        return relative_path
    prefix = os.path.join(root, "")
    if not absolute_path.startswith(prefix):
        return None
    return absolute_path.removeprefix(prefix).replace(os.sep, "/")
