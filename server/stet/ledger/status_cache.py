"""Keeps entry statuses current for an editor, rehashing only the anchors of changed files."""

import os
from collections.abc import Collection

from stet.files import read_stat_signature
from stet.filetree.gitignore import find_ignored_paths
from stet.ledger.anchors import (
    AnchorHasher,
    AnchorState,
    EntryStatus,
    is_ledger_path,
    is_within_anchor,
)
from stet.ledger.file import load_ledger
from stet.ledger.models import EntryState
from stet.paths import LEDGER_PATH, find_workspace_root, get_relative_path, list_parent_directories

_MAX_CAUSE_CANDIDATES = 20  # per anchor; testing a candidate may run git


class EntryStatusCache:
    """The statuses of the entries that are not retired. Paths are relative to the ledger root."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._hasher = AnchorHasher(root)
        self._statuses: dict[str, EntryStatus] = {}
        self._cause_paths: dict[str, str] = {}  # by id, the file that made the entry suspect
        self._ledger_signature: int | None = None

    def refresh_statuses(self, changed_paths: Collection[str] = ()) -> bool:
        """Apply changes to the ledger and to `changed_paths`. Returns whether a status changed."""
        ledger_signature = read_stat_signature(os.path.join(self.root, LEDGER_PATH))
        has_ledger_changed = ledger_signature != self._ledger_signature
        if not has_ledger_changed and not changed_paths:
            return False
        old_statuses = self._statuses
        if has_ledger_changed:
            all_entries = load_ledger(self.root).entries.values()
            entries = [entry for entry in all_entries if entry["status"] != EntryState.RETIRED]
        else:
            entries = [status.entry for status in old_statuses.values()]
        self._hasher = AnchorHasher(self.root, self._hasher)
        changes_by_anchor = _group_by_anchor(changed_paths)
        self._statuses = {}
        for entry in entries:
            status = old_statuses.get(entry["id"])
            if (
                status is None
                or status.entry != entry
                or any(path in changes_by_anchor for path in status.anchor_paths)
            ):
                status = EntryStatus(self._hasher, entry)
                self._update_cause(status, changes_by_anchor)
            self._statuses[entry["id"]] = status
        self._ledger_signature = ledger_signature
        return has_ledger_changed or any(
            _list_current_hashes(old_statuses[entry_id]) != _list_current_hashes(status)
            for entry_id, status in self._statuses.items()
        )

    def find_anchored_entries(self, path: str) -> list[EntryStatus]:
        """Return the entries anchored to the file `path`, or to a directory that includes it."""
        all_matches = [
            status
            for status in self._statuses.values()
            if any(is_within_anchor(path, anchor_path) for anchor_path in status.anchor_paths)
        ]
        exact_matches = [status for status in all_matches if path in status.anchor_paths]
        if all_matches == exact_matches or self._is_in_directory_hash(path):
            return all_matches
        return exact_matches

    def group_suspect_entries(self) -> dict[str, list[EntryStatus]]:
        """Group entries by the file whose change made them suspect. Each has at most one file."""
        statuses_by_path: dict[str, list[EntryStatus]] = {}
        for entry_id, path in self._cause_paths.items():
            if entry_id in self._statuses:
                statuses_by_path.setdefault(path, []).append(self._statuses[entry_id])
        return statuses_by_path

    def _update_cause(self, status: EntryStatus, changes_by_anchor: dict[str, list[str]]) -> None:
        """Choose the file that made the entry suspect, preferring the previous choice."""
        entry_id = status.entry["id"]
        previous_cause = self._cause_paths.pop(entry_id, None)
        changed_anchors = [
            check.path for check in status.anchor_checks if check.state is AnchorState.CHANGED
        ]
        candidates = [
            (previous_cause, anchor_path)
            for anchor_path in changed_anchors
            if previous_cause and is_within_anchor(previous_cause, anchor_path)
        ]
        candidates += [
            (path, anchor_path)
            for anchor_path in changed_anchors
            for path in changes_by_anchor.get(anchor_path, [])[:_MAX_CAUSE_CANDIDATES]
        ]
        for path, anchor_path in candidates:
            if os.path.isfile(os.path.join(self.root, path)) and (
                path in (anchor_path, previous_cause) or self._is_in_directory_hash(path)
            ):
                self._cause_paths[entry_id] = path
                return

    def _is_in_directory_hash(self, path: str) -> bool:
        """Whether directory anchors include `path`: it is neither ignored nor in a ledger."""
        workspace_root = find_workspace_root(self.root)
        workspace_path = get_relative_path(workspace_root, os.path.join(self.root, path))
        if not workspace_path or is_ledger_path(path):
            return False
        return not find_ignored_paths(workspace_root, {workspace_path})


def _list_current_hashes(status: EntryStatus) -> list[str | None]:
    return [check.current_hash for check in status.anchor_checks]


def _group_by_anchor(paths: Collection[str]) -> dict[str, list[str]]:
    """Group `paths` under every anchor path that would include them."""
    paths_by_anchor: dict[str, list[str]] = {}
    for path in sorted(paths):
        if not is_ledger_path(path):
            for anchor_path in (".", *list_parent_directories(path), path):
                paths_by_anchor.setdefault(anchor_path, []).append(path)
    return paths_by_anchor
