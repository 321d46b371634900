"""A git repository during the simulation: its index, new commits, stashes and refs."""

import os
import re
from dataclasses import dataclass, field
from functools import cache, cached_property
lazy from collections.abc import Iterable, Iterator

from stet.filetree.gitignore import find_ignored_paths
from stet.git import revisions
from stet.git.errors import GitError
from stet.git.inventory import Inventory
from stet.paths import has_git_directory
from stet.simulation.file_system import Entry, FileSystem, is_within

# Files by their path in the repository. None is a deletion.
type FileChanges = dict[str, Entry | None]

BRANCH_PREFIX = "refs/heads/"


class RepositoryCache:
    """The repositories on disk, which all runs of one line share."""

    def __init__(self) -> None:
        self.find_inventory = cache(self._find_inventory)

    def _find_inventory(self, directory: str) -> Inventory | None:
        if has_git_directory(directory):
            inventory = Inventory(directory)
            try:
                inventory.statuses  # noqa: B018
            except GitError:
                return None  # git is missing, or rejects the repository. It then holds nothing.
            return inventory
        parent = os.path.dirname(directory)
        return self.find_inventory(parent) if parent != directory else None


@dataclass
class Stash:
    """An entry from before the line has a `commit_id`. One that the line made has `files`."""

    commit_id: str = ""
    files: FileChanges = field(default_factory=dict)


class Repository:
    """Paths are relative to `root`, with `/` separators.

    Only what differs from the initial HEAD is modeled, since a commit holds everything else.
    """

    def __init__(self, inventory: Inventory, files: FileSystem) -> None:
        self.inventory = inventory
        self.root = inventory.root
        self.configuration_changes: dict[str, str] = {}
        # HEAD is `base_revision`, followed by the last `_branch_commit_count` of `commits`.
        self.base_revision = "HEAD"
        self.commits: list[FileChanges] = []
        self._branch_commit_count = 0
        self._kept_commits: list[FileChanges] = []
        # The initial commit id of each ref that the line has deleted or moved.
        self.displaced_refs: dict[str, str] = {}
        # Commits that the line has merged, pushed or named, so that they stay reachable.
        self.kept_commit_ids: list[str] = []
        # The blob ids of the staged versions that a reset removed, and that no file had.
        self.discarded_blobs: dict[str, str] = {}
        self.staged: FileChanges = {
            path: self._create_entry(path, is_on_disk=not status.is_modified)
            if status.index_id
            else None
            for path, status in inventory.statuses.items()
            if status.is_staged
        }
        self._initial_staged = dict(self.staged)
        self._files = files

    @cached_property
    def initial_stash_ids(self) -> list[str]:
        return revisions.list_stashes(self.root)

    @cached_property
    def stashes(self) -> list[Stash]:
        return [Stash(commit_id) for commit_id in self.initial_stash_ids]

    @cached_property
    def refs(self) -> dict[str, str]:
        return revisions.list_refs(self.root)

    @cached_property
    def current_branch(self) -> str:
        return revisions.read_current_branch(self.root)

    def get_setting(self, key: str) -> str:
        return self.configuration_changes.get(key) or self.inventory.configuration.get(key, "")

    def resolve_commit(self, revision: str) -> str | None:
        """Return the newest commit from before the line that `revision` reaches."""
        if (depth := _parse_head_depth(revision)) is not None:
            revision = f"{self.base_revision}~{max(depth - self._branch_commit_count, 0)}"
        return revisions.resolve_objects(self.root, [f"{revision}^{{commit}}"])[0]

    def add_commit(self, changes: FileChanges, *, is_amend: bool = False) -> None:
        if is_amend and self._branch_commit_count:
            self.commits[-1] = self.commits[-1] | changes
            return
        self.commits.append(changes)
        self._branch_commit_count += 1

    def keep_revision(self, revision: str) -> None:
        """Record that a new ref, a merge or a remote keeps `revision` reachable."""
        self.kept_commit_ids += filter(None, [self.resolve_commit(revision)])
        if revision in ("HEAD", self.current_branch):
            self._kept_commits += self.commits

    def switch_branch(self, name: str, revision: str) -> None:
        self._kept_commits += self.commits
        if revision != "HEAD":
            self.base_revision = self.resolve_commit(revision) or revision
            self._branch_commit_count = 0
        self.current_branch = name

    def delete_ref(self, name: str) -> None:
        if name == "refs/stash":
            self.stashes.clear()
        elif name in self.refs:
            self.displaced_refs.setdefault(name, self.refs.pop(name))

    def move_ref(self, name: str, revision: str) -> None:
        """A `revision` that does not exist yet may be fetched first, and moves nothing."""
        if commit_id := self.resolve_commit(revision):
            self.delete_ref(name)
            self.refs[name] = commit_id

    def reset_branch(self, revision: str) -> None:
        """Move HEAD to `revision`. The line's commits that it drops become staged changes."""
        if revision == "HEAD" or not (commit_id := self.resolve_commit(revision)):
            return
        if self.current_branch:
            self.move_ref(BRANCH_PREFIX + self.current_branch, commit_id)
        depth, commit_count = _parse_head_depth(revision), self._branch_commit_count
        for _ in range(commit_count if depth is None else min(depth, commit_count)):
            self.staged = self.commits.pop() | self.staged
            self._branch_commit_count -= 1
        self.base_revision = commit_id

    def is_outdated_on_disk(self, path: str) -> bool:
        """Whether the file `path` has the initial HEAD's version, which a new HEAD replaces."""
        entry = self.get_file(path)
        return (
            self.base_revision != "HEAD"
            and self.inventory.is_committed(path)
            and entry is not None
            and entry.disk_path == self.get_absolute_path(path)
        )

    def get_absolute_path(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def get_relative_path(self, absolute_path: str) -> str:
        return absolute_path[len(self.root) :].replace(os.sep, "/").lstrip("/")

    def get_file(self, path: str) -> Entry | None:
        return self._files.get_entry(self.get_absolute_path(path))

    def set_file(self, path: str, entry: Entry | None) -> None:
        absolute_path = self.get_absolute_path(path)
        self._files.create_directories(os.path.dirname(absolute_path))
        self._files.set_entry(absolute_path, entry)

    def get_head_entry(self, path: str) -> Entry | None:
        for commit in reversed(self.commits):
            if path in commit:
                return commit[path]
        if status := self.inventory.statuses.get(path):
            return Entry() if status.head_id else None
        return (
            self._create_entry(path, is_on_disk=True) if path in self.inventory.index_tags else None
        )

    def get_index_entry(self, path: str) -> Entry | None:
        return self.staged[path] if path in self.staged else self.get_head_entry(path)

    def has_initial_staged_version(self, path: str) -> bool:
        """Whether the index still has the version of `path` that was staged before the line."""
        entry = self.staged.get(path)
        return entry is not None and entry is self._initial_staged.get(path)

    def list_tracked_paths(self) -> list[str]:
        paths = {*self.inventory.index_tags, *self.list_changed_paths()}
        return sorted(
            path for path in paths if self.get_index_entry(path) or self.get_head_entry(path)
        )

    def list_changed_paths(self) -> list[str]:
        """Return the paths that may differ from HEAD. Ignored files are left out."""
        written_paths = {
            self.get_relative_path(file_path)
            for path in list(self._files.changed_paths)
            if is_within(path, self.root)
            for file_path in self._files.iterate_files(path)
        } - self.inventory.statuses.keys()
        new_paths = written_paths - self.inventory.index_tags.keys()
        ignored_paths = find_ignored_paths(self.root, new_paths) if new_paths else set()
        return sorted({*self.inventory.statuses, *self.staged, *(written_paths - ignored_paths)})

    def list_untracked_paths(self) -> list[str]:
        return [
            path
            for path in self.list_changed_paths()
            if not self.get_index_entry(path) and self.get_file(path)
        ]

    def list_modified_paths(self) -> list[str]:
        """Return the paths whose file may differ from its entry in the index."""
        return [
            path
            for path in self.list_changed_paths()
            if (entry := self.get_index_entry(path))
            and not _is_same_entry(entry, self.get_file(path))
        ]

    def stage_files(self, paths: Iterable[str]) -> None:
        for path in paths:
            entry = self.get_file(path)
            if not entry or not entry.is_directory:  # git does not add a nested repository's files.
                self.staged[path] = entry

    def restore_from_index(self, paths: Iterable[str]) -> None:
        for path in paths:
            if entry := self.get_index_entry(path):
                self.set_file(path, entry)

    def restore_from_head(self, paths: Iterable[str]) -> None:
        """Reset the index and the working tree. An untracked file stays."""
        for path in paths:
            head_entry, index_entry = self.get_head_entry(path), self.get_index_entry(path)
            if self.has_initial_staged_version(path) and self.inventory.statuses[path].is_modified:
                self.discarded_blobs[path] = self.inventory.statuses[path].index_id
            self.staged.pop(path, None)
            if head_entry or index_entry:
                self.set_file(path, head_entry)

    def iterate_saved_entries(self) -> Iterator[Entry]:
        """Yield the files that the index, a new commit or a new stash entry holds."""
        stashes = self.stashes if "stashes" in vars(self) else []
        commits = *self.commits, *self._kept_commits
        for changes in (self.staged, *commits, *(stash.files for stash in stashes)):
            yield from filter(None, changes.values())

    def list_dropped_stash_ids(self) -> list[str]:
        if "stashes" not in vars(self):
            return []
        remaining_ids = {*self.kept_commit_ids, *(stash.commit_id for stash in self.stashes)}
        return [commit_id for commit_id in self.initial_stash_ids if commit_id not in remaining_ids]

    def list_kept_commit_ids(self) -> list[str]:
        """Return the commits from before the line that stay reachable, with their ancestors."""
        head_id = None if self.current_branch else self.resolve_commit("HEAD")
        stash_ids = (stash.commit_id for stash in self.stashes)
        return list(filter(None, {*self.refs.values(), *self.kept_commit_ids, *stash_ids, head_id}))

    def _create_entry(self, path: str, *, is_on_disk: bool) -> Entry:
        return Entry(self.get_absolute_path(path) if is_on_disk else None)


def _parse_head_depth(revision: str) -> int | None:
    """Return how many first parents `revision` is behind HEAD, or None if it has another form."""
    if not re.fullmatch(r"(HEAD|@)(~[0-9]{0,9}|\^)*", revision):
        return None
    return sum(int(count or 1) for count in re.findall(r"[~^]([0-9]*)", revision))


def _is_same_entry(first: Entry, second: Entry | None) -> bool:
    return first is second or bool(
        second and first.disk_path and first.disk_path == second.disk_path
    )
