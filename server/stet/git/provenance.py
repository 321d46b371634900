"""Detects files that git wrote (switch, pull, stash, rebase, reset, merge).

When git writes a file, the object exists first, then the file, and then the index is updated.
`git add` and `git commit` give the opposite order: the object is newer than the file.
"""

import os
lazy from collections.abc import Iterable

from stet.git.command import run_git
from stet.git.errors import GitError
from stet.paths import has_git_directory

_MERGE_STATE_FILES = ("ORIG_HEAD", "AUTO_MERGE", "MERGE_HEAD", "REBASE_HEAD", "MERGE_MSG")
_MERGE_WINDOW_NS = 1_000_000_000


def find_paths_written_by_git(root: str, paths: Iterable[str]) -> set[str]:
    """Return the `paths` whose content on disk git wrote. Each call runs git three times."""
    file_paths = [path for path in paths if path.isprintable() and os.path.isfile(f"{root}/{path}")]
    if not file_paths or not has_git_directory(root):
        return set()
    try:
        return _compare_write_order(root, file_paths)
    except GitError:
        return set()


def _compare_write_order(root: str, paths: list[str]) -> set[str]:
    git_directory, objects_directory = (
        os.path.join(root, directory)
        for directory in _read_output_lines(root, "rev-parse", "--git-dir", "--git-path", "objects")
    )
    # git may still be running, so read these in the order in which it writes them.
    file_mtimes_ns = {path: _read_mtime_ns(root, path) for path in paths}
    is_index_locked = os.path.exists(os.path.join(git_directory, "index.lock"))
    index_mtime_ns = _read_mtime_ns(git_directory, "index")
    paths = [path for path in paths if is_index_locked or file_mtimes_ns[path] <= index_mtime_ns]
    if not paths:
        return set()
    blob_ids = _read_output_lines(
        root, "hash-object", "--stdin-paths", input_lines=[f"./{path}" for path in paths]
    )
    object_names = [*blob_ids, *(f":0:{path}" for path in paths)]
    resolved_ids = _read_output_lines(
        root, "cat-file", "--batch-check=%(objectname)", input_lines=object_names
    )
    merge_mtimes_ns = [_read_mtime_ns(git_directory, name) for name in _MERGE_STATE_FILES]

    def is_written_by_git(path: str, blob_id: str, resolved_id: str, index_blob_id: str) -> bool:
        # Nearly every repository contains the empty blob, so its existence is no evidence.
        if resolved_id != blob_id or (index_blob_id != blob_id and not _read_size(root, path)):
            return False
        # A packed object has no loose file. It gets 0, and so counts as older.
        object_mtime_ns = _read_mtime_ns(objects_directory, blob_id[:2], blob_id[2:])
        if object_mtime_ns == file_mtimes_ns[path]:  # the same clock tick
            return any(abs(object_mtime_ns - mtime) < _MERGE_WINDOW_NS for mtime in merge_mtimes_ns)
        return object_mtime_ns < file_mtimes_ns[path]

    records = zip(paths, blob_ids, resolved_ids, resolved_ids[len(paths) :], strict=False)
    return {record[0] for record in records if is_written_by_git(*record)}


def _read_output_lines(root: str, *arguments: str, input_lines: Iterable[str] = ()) -> list[str]:
    stdin = os.fsencode("".join(f"{line}\n" for line in input_lines))
    return os.fsdecode(run_git(root, *arguments, stdin=stdin)).split("\n")[:-1]


def _read_mtime_ns(*path_parts: str) -> int:
    try:
        return os.stat(os.path.join(*path_parts)).st_mtime_ns
    except OSError:
        return 0


def _read_size(root: str, path: str) -> int:
    try:
        return os.path.getsize(os.path.join(root, path))
    except OSError:
        return 0
