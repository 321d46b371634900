"""Separates the user's work from what git holds and from what the conversation made."""

import os
from contextlib import suppress
from functools import cache, cached_property
lazy from collections.abc import Iterable

from stet.filetree.creation_time import read_creation_time_ns
from stet.history.versions import get_store_key, list_versions
from stet.paths import find_workspace_root
from stet.turns.authorship import (
    Authorship,
    list_call_periods,
    list_paths_created_by_others,
    read_authorship,
    split_significant_lines,
)
lazy from stet.workspace import Workspace

# File timestamps come from a coarse clock, which lags the system time by up to one tick.
_CLOCK_TICK_SECONDS = 0.004
_MAX_COMPARED_VERSIONS = 20


class Ownership:
    """Paths are absolute."""

    def __init__(self, workspace: Workspace, session_id: str) -> None:
        self.workspace = workspace
        self._session_id = session_id
        self._authorships: dict[str, Authorship] = {}
        self._find_root = cache(find_workspace_root)
        self._other_paths_by_root: dict[str, set[str]] = {}

    def load_paths(self, paths: Iterable[str]) -> None:
        """Read the authorship of `paths` in one transaction."""
        keys = {
            path: get_store_key(self.workspace.root, path)
            for path in paths
            if path not in self._authorships
        }
        authorships = (
            read_authorship(self.workspace, self._session_id, keys.values()) if keys else {}
        )
        self._authorships |= {path: authorships[key] for path, key in keys.items()}

    def get_authorship(self, path: str) -> Authorship:
        self.load_paths([path])
        return self._authorships[path]

    def list_user_lines(
        self, path: str, content: bytes, held_contents: Iterable[bytes | None]
    ) -> list[bytes]:
        """Return the lines of `content` that others wrote, and that none of `held_contents` has."""
        held_lines = {
            line for held in held_contents for line in split_significant_lines(held or b"")
        }
        return self.get_authorship(path).list_foreign_lines(content, held_lines)

    def select_observed_lines(self, path: str, lines: list[bytes]) -> list[bytes]:
        """Return the `lines` that a recent version of `path` in the history has."""
        versions = list_versions(self.workspace, path)[:_MAX_COMPARED_VERSIONS] if lines else []
        observed_lines = {
            line for version in versions for line in split_significant_lines(version.load_content())
        }
        return [line for line in lines if line in observed_lines]

    def is_created_in_own_call(self, path: str) -> bool:
        """Judge by timestamps a file or directory that no snapshot covers.

        A file must also be unchanged since those calls, and must not replace an older one.
        """
        with suppress(OSError):
            status = os.lstat(path)
            creation_time_ns = read_creation_time_ns(path, status) if self._call_periods else 0
            return (
                self._is_in_own_call(creation_time_ns)
                and (os.path.isdir(path) or self._is_in_own_call(status.st_ctime_ns))
                and all(
                    version.time_ns >= creation_time_ns
                    for version in list_versions(self.workspace, path)
                )
                and not self._is_created_by_other_conversation(path)
            )
        return False

    def _is_created_by_other_conversation(self, path: str) -> bool:
        """Another agent may work during this one's calls, usually in a worktree of its own."""
        root = self._find_root(os.path.dirname(path), self.workspace.root)
        if root not in self._other_paths_by_root:
            first_call_time = min(start for start, _ in self._call_periods)
            with Workspace(root) as workspace:
                self._other_paths_by_root[root] = list_paths_created_by_others(
                    workspace, self._session_id, first_call_time
                )
        return get_store_key(root, path) in self._other_paths_by_root[root]

    def _is_in_own_call(self, time_ns: int) -> bool:
        return any(
            start - _CLOCK_TICK_SECONDS <= time_ns / 1e9 <= end for start, end in self._call_periods
        )

    @cached_property
    def _call_periods(self) -> list[tuple[float, float]]:
        return list_call_periods(self.workspace, self._session_id)


def list_replaced_lines(
    user_lines: list[bytes], old_content: bytes, new_content: bytes
) -> list[bytes]:
    """Return the `user_lines` that `new_content` lacks, unless it is an edit of `old_content`.

    An edit keeps most of them, and has a new line for each one that it removes.
    """
    new_lines = set(split_significant_lines(new_content))
    lost_lines = [line for line in user_lines if line not in new_lines]
    added_count = len(new_lines.difference(split_significant_lines(old_content)))
    is_edit = 2 * len(lost_lines) <= len(user_lines) and len(lost_lines) <= added_count
    return [] if is_edit else lost_lines
