"""The context in which every service runs."""

from functools import cached_property
lazy from collections.abc import Mapping
lazy from typing import Self

from stet.paths import find_workspace_root, get_relative_path, has_git_directory
from stet.storage.database import Database
lazy from stet.settings import Settings, load_settings


class Workspace:
    """A root directory with its settings and its store.

    `root` is a real path. `overrides` are the settings of an editor or plugin. Nothing is read or
    opened before its first use.
    """

    def __init__(self, root: str, overrides: Mapping[str, object] | None = None) -> None:
        self.root = root
        self.database = Database(root)
        self.overrides = overrides

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.root, self.overrides)

    @property
    def has_git(self) -> bool:
        return has_git_directory(self.root)

    def get_file_workspace(self, path: str) -> Workspace:
        """Return this workspace with the settings for `path`, which differ only in an editor."""
        return self

    def get_relative_path(self, path: str) -> str | None:
        """Return the real `path` relative to the root, or None if it lies outside."""
        return get_relative_path(self.root, path)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()


def find_workspace(directory: str, overrides: Mapping[str, object] | None = None) -> Workspace:
    """Return the workspace that contains `directory`."""
    return Workspace(find_workspace_root(directory), overrides)
