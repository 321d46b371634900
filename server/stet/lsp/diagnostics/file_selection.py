"""Selects the files on disk that the server tracks. These functions block."""

import os
from collections.abc import Iterable
from contextlib import suppress

from stet.check.scope import is_in_scope
from stet.filetree.gitignore import find_ignored_paths
from stet.git.errors import GitError
from stet.lsp.workspaces import EditorWorkspace
lazy from stet.git.provenance import find_paths_written_by_git
lazy from stet.git.status import list_uncommitted_changes

# Limits for the texts of closed files in memory. Beyond them, baselines come from the store or git.
MAX_CACHED_CHARACTERS = 24_000_000
MAX_CACHED_FILES = 5000


def partition_by_writer(workspace: EditorWorkspace, paths: set[str]) -> tuple[set[str], set[str]]:
    """Return the paths to check, and those that git wrote but left uncommitted, as in a merge."""
    candidates = _select_in_scope(workspace, paths)
    candidates -= find_ignored_paths(workspace.root, candidates)
    git_paths = find_paths_written_by_git(workspace.root, candidates)
    return candidates - git_paths, git_paths and select_uncommitted(workspace, git_paths)


def select_uncommitted(workspace: EditorWorkspace, paths: set[str]) -> set[str]:
    """Return all `paths` if git cannot tell."""
    with suppress(GitError):
        if workspace.has_git:
            return paths & list_uncommitted_changes(workspace.root).files.keys()
    return paths


def select_ignored_by_settings(workspace: EditorWorkspace, paths: set[str]) -> set[str]:
    return {
        path for path, settings in workspace.pair_with_settings(paths) if settings.is_ignored(path)
    }


def select_cacheable(workspace: EditorWorkspace, paths: set[str]) -> list[str]:
    """Return the paths in scope, newest first, within the limits of the cache."""
    files = []
    for path in _select_in_scope(workspace, paths):
        with suppress(OSError):
            status = os.stat(os.path.join(workspace.root, path))
            files.append((-status.st_mtime_ns, path, status.st_size))
    selected_paths, remaining_size = [], MAX_CACHED_CHARACTERS
    for _, path, size in sorted(files)[:MAX_CACHED_FILES]:
        if size <= remaining_size // 2:
            selected_paths.append(path)
            remaining_size -= size
    return selected_paths


def _select_in_scope(workspace: EditorWorkspace, paths: Iterable[str]) -> set[str]:
    """Symlinks are skipped, since their targets are checked."""
    prefix = os.path.join(workspace.root, "")
    return {
        path
        for path, settings in workspace.pair_with_settings(paths)
        if is_in_scope(path, settings) and not os.path.islink(prefix + path)
    }
