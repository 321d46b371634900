"""Read-only queries on a working tree: what is tracked, what differs, and what `clean` removes."""

import codecs
import os
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
lazy from collections.abc import Sequence

from stet.git.command import run_git, run_git_listing

_DRY_RUN_PREFIX = b"Would remove "
_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class PathStatus:
    """The two status letters of `git status`, and the object ids, which are "" where absent."""

    letters: str
    head_id: str = ""
    index_id: str = ""

    @property
    def is_untracked(self) -> bool:
        return self.letters == "??"

    @property
    def is_staged(self) -> bool:
        return self.letters[0] not in ".?"

    @property
    def is_modified(self) -> bool:
        """Whether the working tree differs from the index."""
        return self.letters[1] not in ".?"


class Inventory:
    """The working tree at `root`. Paths are relative to it. Each query runs git at most once."""

    def __init__(self, root: str) -> None:
        self.root = root

    @cached_property
    def statuses(self) -> dict[str, PathStatus]:
        """Each path that differs from HEAD and is not ignored. A nested repository is one path."""
        options = "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all"
        statuses: dict[str, PathStatus] = {}
        for record in run_git_listing(self.root, "status", *options, "--ignore-submodules=all"):
            if record[0] == "?":
                statuses.setdefault(record[2:].rstrip("/"), PathStatus("??"))
            elif record[0] == "1":
                _, letters, *_, head_id, index_id, path = record.split(" ", 8)
                statuses[path] = PathStatus(
                    letters, _clear_null_id(head_id), _clear_null_id(index_id)
                )
            elif record[0] == "u":
                *_, ours_id, _, path = record.split(" ", 10)
                statuses[path] = PathStatus("UU", _clear_null_id(ours_id), _clear_null_id(ours_id))
        return statuses

    @cached_property
    def index_tags(self) -> dict[str, str]:
        """The tag of each path in the index. `git status` examines only those tagged H."""
        return {record[2:]: record[0] for record in run_git_listing(self.root, "ls-files", "-zv")}

    @cached_property
    def _sorted_index_paths(self) -> list[str]:
        return sorted(self.index_tags)

    @cached_property
    def _sorted_status_paths(self) -> list[str]:
        return sorted(self.statuses)

    def has_tracked_files(self, path: str) -> bool:
        """Whether the index has the file `path`, or a file below it."""
        return path in self.index_tags or _has_prefix(self._sorted_index_paths, f"{path}/")

    def has_changes(self, path: str) -> bool:
        return path in self.statuses or _has_prefix(self._sorted_status_paths, f"{path}/")

    def is_committed(self, path: str) -> bool:
        """Whether HEAD has the file `path` as it is on disk."""
        return self.index_tags.get(path) == "H" and path not in self.statuses

    def list_ignored_files(self) -> list[str]:
        options = "--others", "--ignored", "--exclude-standard"
        return run_git_listing(self.root, "ls-files", "-z", *options)

    def list_clean_targets(
        self, prefix: str, flags: str, excludes: Sequence[str], pathspecs: Sequence[str]
    ) -> list[str]:
        """Return the absolute paths that `git clean` removes in the subdirectory `prefix`.

        `flags` are letters of `dfxX`.
        """
        directory = os.path.join(self.root, prefix)
        output = run_git(
            self.root,
            *("--no-literal-pathspecs", "-C", directory, "-c", "core.quotePath=true"),
            *("clean", "--dry-run", *(f"-{flag}" for flag in flags if flag in "dfxX")),
            *(f"--exclude={pattern}" for pattern in excludes),
            *("--", *pathspecs),
            timeout_seconds=_TIMEOUT_SECONDS,
            success_codes=(0, 128),
        )
        return [
            os.path.normpath(
                os.path.join(directory, _unquote_path(line.removeprefix(_DRY_RUN_PREFIX)))
            )
            for line in output.split(b"\n")
            if line.startswith(_DRY_RUN_PREFIX)
        ]

    @cached_property
    def configuration(self) -> dict[str, str]:
        records = run_git_listing(self.root, "config", "--list", "-z")
        return {key: value for key, _, value in (record.partition("\n") for record in records)}


def _clear_null_id(object_id: str) -> str:
    return object_id if object_id.strip("0") else ""


def _has_prefix(sorted_paths: list[str], prefix: str) -> bool:
    index = bisect_left(sorted_paths, prefix)
    return index < len(sorted_paths) and sorted_paths[index].startswith(prefix)


def _unquote_path(text: bytes) -> str:
    return os.fsdecode(codecs.escape_decode(text[1:-1])[0] if text.startswith(b'"') else text)
