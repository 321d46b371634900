"""Taking a snapshot: observing every file of the workspace, and recording the changes."""

import os
import time
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import filterfalse
lazy from collections.abc import Iterator

from stet.directories import get_state_directory
from stet.files import compute_stat_signature, read_stat_signature
from stet.filetree.errors import TreeTooLargeError
from stet.paths import get_relative_path, has_git_directory, list_parent_directories
from stet.storage.database import Transaction, get_stores_directory
from stet.storage.journal import (
    ABSENT,
    IGNORED_TOO_LARGE,
    FileObservation,
    VersionSource,
    append_entry,
    append_versions,
    get_last_entry_id,
    get_observation,
    save_observations,
)
from stet.turns.file_versions import (
    MAX_IGNORED_FILE_BYTES,
    MAX_SAVED_FILE_BYTES,
    record_if_changed,
    save_file,
)
from stet.workspace import Workspace
lazy from stet.filetree.listing import scan_tree
lazy from stet.filetree.regenerable import is_regenerable
lazy from stet.filetree.worktrees import list_other_worktrees
lazy from stet.storage.directories import save_directory_states
lazy from stet.storage.intervals import get_active_turn_number, has_open_tree_interval
lazy from stet.storage.snapshots import (
    SnapshotRecord,
    delete_observations,
    get_ignored_paths,
    get_last_snapshot,
    get_last_unignored_entry_id,
    get_stat_signatures,
    has_pending_rewind,
    list_active_interval_paths,
    mark_ignored_entries,
    save_snapshot,
    set_ignored_flags,
)
lazy from stet.turns.directories import (
    MAX_IGNORED_FILE_COUNT,
    DirectoryScanner,
    is_environment_file,
    is_worth_saving,
)
lazy from stet.turns.formatters import attribute_formatter_changes
lazy from stet.turns.git_changes import record_git_changes
lazy from stet.turns.interrupts import close_interrupted_calls
lazy from stet.turns.new_files import record_new_files
lazy from stet.turns.rewind_finalization import finalize_pending_rewinds

MAX_SNAPSHOT_BYTES = 2 << 30
_RENAMED_SIGNATURE = -1  # hash() never returns -1, so no stat signature has this value.


@contextmanager
def open_snapshot_transaction(
    workspace: Workspace,
    *,
    defer_size_error: bool = False,
    is_turn_boundary: bool = False,
    source: str = VersionSource.SNAPSHOT,
) -> Iterator[Transaction]:
    """Open a write transaction and take a snapshot in it.

    With `defer_size_error`, TreeTooLargeError is raised only after the block has been committed.
    """
    if not defer_size_error:
        _reject_home_directory(workspace.root)  # Before the transaction creates a store.
    size_error = None
    with workspace.database.open_transaction(write=True) as transaction:
        try:
            take_snapshot(transaction, is_turn_boundary=is_turn_boundary, source=source)
        except TreeTooLargeError as error:
            if not defer_size_error:
                raise
            size_error = error
        yield transaction
    if size_error:
        raise size_error


def get_workspace_revision(workspace: Workspace, *, refresh: bool = True) -> int:
    """Return a number that stays the same while no file changes, other than an ignored one.

    Directly after another snapshot, such as that of `end_shell_call`, `refresh=False` avoids
    taking a second one.
    """
    with (
        open_snapshot_transaction(workspace) if refresh else workspace.database.open_transaction()
    ) as transaction:
        return get_last_unignored_entry_id(transaction)


def take_snapshot(
    transaction: Transaction,
    *,
    is_turn_boundary: bool = False,
    source: str = VersionSource.SNAPSHOT,
) -> None:
    """Observe the listed files, the small ignored files, and the directories.

    A file that has become ignored is observed at least until a snapshot with `is_turn_boundary`.
    New versions enter the history under `source`.
    """
    _reject_home_directory(transaction.root)
    if has_pending_rewind(transaction):
        finalize_pending_rewinds(transaction)
    started_at_ns, first_entry_id = time.time_ns(), get_last_entry_id(transaction)
    previous_snapshot = get_last_snapshot(transaction)
    observer = _TreeObserver(transaction)
    observer.observe_known_and_listed_files(previous_snapshot)
    observer.observe_ignored_files()
    observer.save_results(source, first_entry_id)
    observer.forget_files(is_turn_boundary=is_turn_boundary)
    listing = observer.listing
    repositories = record_git_changes(transaction, listing.repositories, previous_snapshot)
    last_entry_id = get_last_entry_id(transaction)
    if last_entry_id > first_entry_id and source != VersionSource.COMMAND:
        attribute_formatter_changes(transaction, first_entry_id)
    if source != VersionSource.COMMAND and has_open_tree_interval(transaction):
        close_interrupted_calls(transaction)
    save_snapshot(
        transaction, SnapshotRecord(started_at_ns, last_entry_id, listing.directories, repositories)
    )


class _TreeObserver:
    """The stages of one snapshot. A file is "known" if an earlier observation of it is stored."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._root = root = transaction.root
        self._excluded_directories = _list_excluded_directories(root)
        self.listing = scan_tree(
            root,
            load_signatures=lambda: self._signatures,
            excluded_repositories=self._excluded_directories,
        )
        if get_relative_path(root, get_state_directory()) is not None:
            self.listing.exclude_prefixes(tuple(f"{path}/" for path in self._excluded_directories))
        self._old_ignored_paths = get_ignored_paths(transaction)
        self._ignored_paths: set[str] = set()
        self._absent_paths: set[str] = set()
        self._observations: dict[str, FileObservation] = {}  # Those that differ from the stored.
        self._new_paths: list[str] = []
        self._has_symlink_component = cache(self._find_symlink_component)

    @cached_property
    def _signatures(self) -> dict[str, int]:
        """Those of the known files. The listing loads them while git is running."""
        return get_stat_signatures(self._transaction)

    def _is_excluded(self, path: str) -> bool:
        return any(path.startswith(f"{directory}/") for directory in self._excluded_directories)

    def _find_symlink_component(self, directory: str) -> bool:
        return bool(directory) and (
            os.path.islink(f"{self._root}/{directory}")
            or self._has_symlink_component(directory.rpartition("/")[0])
        )

    def observe_known_and_listed_files(self, previous_snapshot: SnapshotRecord) -> None:
        files, signatures = self.listing.files, self._signatures
        stale_paths = [
            path
            for path, status in files.items()
            if signatures.get(path) != compute_stat_signature(status)
        ]
        _reject_oversized_snapshot(self._root, [files[path].st_size for path in stale_paths])
        renamed_paths = _find_case_renames(self._root, stale_paths, signatures)
        signatures.update(dict.fromkeys(renamed_paths, _RENAMED_SIGNATURE))
        unlisted_paths = {*filterfalse(self.listing.paths.__contains__, signatures), *renamed_paths}
        for path in dict.fromkeys([*stale_paths, *sorted(unlisted_paths)]):
            self._observe_file(path)
        self._ignored_paths = unlisted_paths - self._absent_paths
        self._new_paths = [path for path in stale_paths if path in self._observations]
        new_versions = {
            path: self._observations[path].version for path in stale_paths if path not in signatures
        }
        if new_versions and previous_snapshot.taken_at_ns:
            record_new_files(self._transaction, previous_snapshot, signatures, new_versions)

    def _observe_file(self, path: str) -> None:
        """Save `path` unless it is unchanged, and record the change if it is known."""
        transaction, signature = self._transaction, self._signatures.get(path)
        if signature == _RENAMED_SIGNATURE or self._has_symlink_component(path.rpartition("/")[0]):
            current = FileObservation(ABSENT)
        elif status := self.listing.files.get(path):
            current = save_file(transaction, path, status)
        elif signature == read_stat_signature(f"{self._root}/{path}"):
            return
        else:
            current = self._save_ignored_file(path)
        previous = None if signature is None else get_observation(transaction, path)
        has_changed = previous is None or record_if_changed(transaction, path, previous, current)
        if current.version.is_absent:
            self._absent_paths.add(path)
        # An absent file keeps its stored count of missing directories.
        if current != previous and (has_changed or not current.version.is_absent):
            self._observations[path] = current

    def _save_ignored_file(self, path: str) -> FileObservation:
        try:
            status = os.lstat(f"{self._root}/{path}")
        except OSError:
            return save_file(self._transaction, path)
        is_newly_ignored = path in self._signatures and path not in self._old_ignored_paths
        if status.st_size > MAX_IGNORED_FILE_BYTES and not is_newly_ignored:
            return FileObservation(IGNORED_TOO_LARGE, compute_stat_signature(status))
        return save_file(self._transaction, path, status)

    def observe_ignored_files(self) -> None:
        scanner = DirectoryScanner(
            self._transaction,
            self.listing.paths,
            self._ignored_paths,
            self.listing.repositories,
            self._excluded_directories,
        )
        is_first_scan = scanner.is_first_scan
        for path in scanner.scan_directories(
            self.listing.paths if is_first_scan else self._new_paths
        ):
            if path in self._signatures:
                continue  # The old spelling of a name, or a file created just now.
            self._observations[path] = observation = self._save_ignored_file(path)
            self._ignored_paths.add(path)
            if not is_first_scan and not observation.version.is_absent:
                append_entry(self._transaction, path, ABSENT, observation.version)

    def save_results(self, source: str, first_entry_id: int) -> None:
        transaction = self._transaction
        save_observations(transaction, self._observations)
        versions = {path: observation.version for path, observation in self._observations.items()}
        if versions:
            append_versions(transaction, versions, source, get_active_turn_number(transaction))
        new_ignored_paths = self._ignored_paths - self._old_ignored_paths
        set_ignored_flags(transaction, new_ignored_paths, is_ignored=True)
        if self._ignored_paths or self._old_ignored_paths:
            mark_ignored_entries(transaction, first_entry_id)
        listed_paths = (path for path in self._old_ignored_paths if path in self.listing.paths)
        set_ignored_flags(transaction, listed_paths, is_ignored=False)

    def forget_files(self, *, is_turn_boundary: bool) -> None:
        """Stop observing deleted files and, between turns, ignored files past the limits."""
        obsolete_paths = set(self._absent_paths)
        if is_turn_boundary:
            kept_paths = sorted(
                (
                    path
                    for path in self._ignored_paths
                    if is_worth_saving(path) and not self._is_excluded(path)
                ),
                key=lambda path: (path.count("/"), path),
            )
            surplus_paths = self._ignored_paths.difference(
                kept_paths[:MAX_IGNORED_FILE_COUNT],
                [path for path in kept_paths if is_environment_file(path)],
            )
            obsolete_paths |= surplus_paths
            parents = {*list_parent_directories(path) for path in surplus_paths}
            save_directory_states(
                self._transaction,
                {parent: None for parent in parents if is_regenerable(parent, is_directory=True)},
            )
        if obsolete_paths:
            # A path that a running turn's file tool named stays observed.
            obsolete_paths.difference_update(list_active_interval_paths(self._transaction))
            delete_observations(self._transaction, obsolete_paths)


def _list_excluded_directories(root: str) -> list[str]:
    """Return the directories inside `root` that are other worktrees, or hold stet's stores."""
    directories = [*list_other_worktrees(root), get_stores_directory()]
    return list(filter(None, (get_relative_path(root, directory) for directory in directories)))


def _find_case_renames(root: str, stale_paths: list[str], signatures: dict[str, int]) -> set[str]:
    """Return the old names of files renamed by case, which still resolve if case is ignored."""
    lowercase_new_paths = {path.lower() for path in stale_paths if path not in signatures}
    renamed_paths = set()
    for path in signatures if lowercase_new_paths else ():
        if path.lower() in lowercase_new_paths and os.path.lexists(f"{root}/{path}"):
            components = (part.rpartition("/") for part in (*list_parent_directories(path), path))
            if any(name not in os.listdir(f"{root}/{parent}") for parent, _, name in components):
                renamed_paths.add(path)
    return renamed_paths


def _reject_home_directory(root: str) -> None:
    home = os.path.realpath(os.path.expanduser("~"))
    # A project may contain a temporary home directory, so other ancestors of `home` are allowed.
    if root in (home, os.path.dirname(root)) or (
        root == os.path.dirname(home) and not has_git_directory(root)
    ):
        raise TreeTooLargeError(
            f"{root} is or contains your home directory, which stet takes no snapshots of; "
            "work in a project directory"
        )


def _reject_oversized_snapshot(root: str, file_sizes: list[int]) -> None:
    if sum(size for size in file_sizes if size <= MAX_SAVED_FILE_BYTES) > MAX_SNAPSHOT_BYTES:
        raise TreeTooLargeError(
            f"a snapshot of {root} would have to save more than {MAX_SNAPSHOT_BYTES >> 30} GB; "
            "add data and build output to .gitignore"
        )
