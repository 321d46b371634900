"""The user's work that a completed command has discarded, according to the snapshot."""

import os
import re
from contextlib import suppress
from functools import cache
from itertools import batched
lazy from collections.abc import Iterator, Sequence

from stet.discards.models import Discard, build_file_discard
from stet.discards.ownership import Ownership
from stet.git.errors import GitError
from stet.git.objects import read_blobs
from stet.git.stored_contents import find_stored_contents
from stet.history.versions import get_store_key
from stet.paths import find_workspace_root, has_git_directory
from stet.text import is_binary
from stet.turns.authorship import split_significant_lines
lazy from stet.simulation.disposable import DisposablePaths
lazy from stet.simulation.repository import RepositoryCache
lazy from stet.turns.models import RecordedChange
lazy from stet.workspace import Workspace


def iterate_observed_discards(
    workspace: Workspace, session_id: str, changes: Sequence[RecordedChange]
) -> Iterator[Discard]:
    """Yield each file that was deleted, reverted or replaced, and lost all the user's lines."""
    ownership = Ownership(workspace, session_id)

    @cache
    def get_current_lines() -> set[bytes]:
        """Lines that any changed file has now were moved or kept."""
        return {*split_significant_lines(change.new_content or b"") for change in changes}

    # A compressor or a backup renames a file by adding an extension.
    renamed_paths = {
        os.path.splitext(change.path)[0] for change in changes if change.old_content is None
    }
    changes_by_root: dict[str, dict[str, RecordedChange]] = {}
    for change in changes:
        old_content = change.old_content or b""
        if change.path not in renamed_paths and (
            is_binary(old_content)
            or not get_current_lines().issuperset(split_significant_lines(old_content))
        ):
            path = os.path.normpath(os.path.join(workspace.root, change.path))
            changes_by_root.setdefault(
                find_workspace_root(os.path.dirname(path), workspace.root), {}
            )[path] = change
    for root, changes_by_path in changes_by_root.items():
        committed_contents = _read_committed_contents(root, list(changes_by_path))
        discarding_changes = {
            path: change
            for path, change in changes_by_path.items()
            if _is_discarding_change(change, committed_contents[path])
        }
        ownership.load_paths(discarding_changes)
        lost_lines_by_path = {}
        for path, change in discarding_changes.items():
            user_lines = ownership.list_user_lines(
                path, change.old_content or b"", committed_contents[path]
            )
            lost_lines = [line for line in user_lines if line not in get_current_lines()]
            if 2 * len(lost_lines) > len(user_lines):
                lost_lines_by_path[path] = lost_lines
        if not lost_lines_by_path:
            continue
        disposable_paths = DisposablePaths(workspace.root, RepositoryCache())
        contents = {
            path: changes_by_path[path].old_content or b""
            for path in lost_lines_by_path
            if not disposable_paths.is_disposable(path, is_directory=False)
        }
        stored_contents = find_stored_contents(root, contents.values())
        for path, content in contents.items():
            if content not in stored_contents:
                yield build_file_discard(path, content, lost_lines_by_path[path])


def _is_discarding_change(
    change: RecordedChange, committed_contents: Sequence[bytes | None]
) -> bool:
    """False for an edit, a formatter's pass, and an update of a binary or an ignored file."""
    old_content, new_content = change.old_content or b"", change.new_content or b""
    if is_binary(old_content):
        return not new_content.strip() or new_content in committed_contents
    new_lines = split_significant_lines(new_content)
    if not new_lines or any(
        new_lines == split_significant_lines(content or b"") for content in committed_contents
    ):
        return True
    if change.is_ignored:
        return False
    old_words = set(re.findall(rb"\w+", old_content))
    return 4 * len(old_words.intersection(re.findall(rb"\w+", new_content))) < len(old_words)


def _read_committed_contents(root: str, paths: list[str]) -> dict[str, Sequence[bytes | None]]:
    """Return each file's versions in HEAD and in the index."""
    with suppress(GitError):
        if has_git_directory(root):
            names = [
                f"{revision}:{get_store_key(root, path)}"
                for path in paths
                for revision in ("HEAD", ":0")
            ]
            return dict(zip(paths, batched(read_blobs(root, names), 2, strict=True), strict=True))
    return dict.fromkeys(paths, ())
