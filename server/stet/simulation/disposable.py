"""The files whose loss does not matter: dependencies, build output, caches, logs and scratch."""

import os
from functools import cache

from stet.filetree.regenerable import is_regenerable
from stet.filetree.worktrees import list_other_worktrees
from stet.git.inventory import Inventory
from stet.paths import has_git_directory
from stet.simulation.build_outputs import (
    BuildOutputs,
    has_generated_header,
    is_compiled_executable,
)
from stet.simulation.environment import read_environment
from stet.simulation.file_system import is_within
from stet.simulation.repository import RepositoryCache

_SYSTEM_TEMPORARY_DIRECTORIES = ("/tmp", "/var/tmp", "/dev", "/proc", "/sys", "/run")
_HOME_CACHES = tuple(
    ".npm .bun/install/cache .local/share/pnpm/store .cargo/registry .cargo/git go/pkg "
    ".m2/repository .m2/wrapper .gradle/caches .gradle/daemon .gradle/wrapper .ivy2/cache "
    ".bundle/cache .nuget/packages Library/Caches".split()
)
_SCRATCH_DIRECTORIES = frozenset({"tmp", ".tmp", "temp"})
_SCRATCH_SUFFIXES = (".log", ".pid", ".tmp", ".sock", ".swp", "nohup.out", ".lcov", ".prof")
_LOCK_FILES = frozenset(
    "package-lock.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb uv.lock poetry.lock Cargo.lock "
    "Gemfile.lock composer.lock Podfile.lock pubspec.lock go.sum mix.lock Pipfile.lock pdm.lock "
    "deno.lock flake.lock packages.lock.json Package.resolved .terraform.lock.hcl".split()
)
# People also keep their own files under these names, so they count only if git ignores them.
_IGNORED_OUTPUT_DIRECTORIES = frozenset(
    "bin vendor deps cache caches log logs gen _gen generated .generated __generated__".split()
)
_IGNORED_OUTPUT_PREFIXES = ("build-", "build_", "dist-")
# Unless git ignores them, these count only at the top of a project.
_PROJECT_OUTPUT_DIRECTORIES = frozenset(
    "build out target obj coverage tmp temp .m2 .gradle .bundle".split()
)


class DisposablePaths:
    """Classifies absolute paths on disk."""

    def __init__(self, workspace_root: str, repositories: RepositoryCache) -> None:
        environment = read_environment()
        self._root = workspace_root
        self._home = os.path.realpath(environment["HOME"])
        self._repositories = repositories
        self._list_worktrees = cache(list_other_worktrees)
        self._outputs = BuildOutputs()
        directories = map(os.path.realpath, (environment["TMPDIR"], *_SYSTEM_TEMPORARY_DIRECTORIES))
        self._temporary_directories = sorted(directories, key=len, reverse=True)

    def is_disposable(self, path: str, *, is_directory: bool) -> bool:
        """For a directory, the result is true only if it is true for every file in it."""
        if is_within(self._root, path) or is_within(self._home, path):
            return False
        if self._is_temporary(path) or os.path.basename(path) in _LOCK_FILES:
            return True
        if any(is_within(path, os.path.join(self._home, name)) for name in _HOME_CACHES):
            return True
        inventory = self._repositories.find_inventory(os.path.dirname(path))
        if is_directory and self._contains_checkout(path, inventory):
            return False
        return self._is_untracked_output(path, inventory, is_directory=is_directory)

    def _contains_checkout(self, directory: str, inventory: Inventory | None) -> bool:
        """A clone or a linked worktree is assessed by its own state, whatever its name."""
        worktrees = self._list_worktrees(inventory.root) if inventory else ()
        return has_git_directory(directory) or any(is_within(root, directory) for root in worktrees)

    def _is_untracked_output(
        self, path: str, inventory: Inventory | None, *, is_directory: bool
    ) -> bool:
        bases = (inventory.root if inventory else None, self._root, self._home)
        base = next(
            (base for base in bases if base and is_within(path, base)), os.path.dirname(path)
        )
        relative_path = os.path.relpath(path, base).replace(os.sep, "/")
        if inventory and inventory.has_tracked_files(relative_path):
            return False
        is_ignored = inventory is not None and not inventory.has_changes(relative_path)
        parts = relative_path.split("/")
        for index, name in enumerate(parts):
            parent, directory = os.path.join(base, *parts[:index]), "/".join(parts[: index + 1])
            is_root = parent == self._root or (inventory is not None and parent == inventory.root)
            is_untracked = not (inventory and inventory.has_tracked_files(directory))
            if is_ignored and self._outputs.is_project_output(parent, "/".join(parts[index:])):
                return True
            if is_untracked and not is_root and self._outputs.is_tool_owned(parent, name):
                return True
            if (is_directory or directory != relative_path) and (
                _is_ignored_output_name(name)
                if is_ignored
                else is_untracked and self._is_output_directory(parent, name, is_root=is_root)
            ):
                return True
        return not is_directory and (
            is_regenerable(parts[-1])
            or path.endswith(_SCRATCH_SUFFIXES)
            or self._outputs.has_source_file(path, is_ignored=is_ignored)
            or (is_ignored and has_generated_header(path))
            or (inventory is not None and is_compiled_executable(path))
        )

    def _is_output_directory(self, parent: str, name: str, *, is_root: bool) -> bool:
        """Classify the untracked directory `name` in `parent`, which git does not ignore."""
        if name in _PROJECT_OUTPUT_DIRECTORIES:
            return is_root or (parent != self._home and self._outputs.has_manifest(parent))
        return name not in _IGNORED_OUTPUT_DIRECTORIES and _is_output_name(name)

    def _is_temporary(self, path: str) -> bool:
        """A child of /tmp that contains the workspace or the home directory is not temporary."""
        for directory in self._temporary_directories:
            if path != directory and is_within(path, directory):
                top_name = os.path.relpath(path, directory).partition(os.sep)[0]
                top_path = os.path.join(directory, top_name)
                is_project = directory in (self._root, self._home)
                return not (
                    is_project or is_within(self._root, top_path) or is_within(self._home, top_path)
                )
        return False


def _is_output_name(name: str) -> bool:
    return name in _SCRATCH_DIRECTORIES or is_regenerable(name, is_directory=True)


def _is_ignored_output_name(name: str) -> bool:
    return (
        _is_output_name(name)
        or name in _IGNORED_OUTPUT_DIRECTORIES
        or name.startswith(_IGNORED_OUTPUT_PREFIXES)
        or name.endswith(".cache")
    )
