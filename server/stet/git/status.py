"""Lists the files that differ from a commit."""

import os
import re
from dataclasses import dataclass, field
lazy from collections.abc import Callable

from stet.errors import UsageError
from stet.git.command import run_git, run_git_listing, split_nul_fields
from stet.git.errors import GitError
from stet.paths import get_relative_path, has_git_directory
lazy from stet.git.raw_diff import parse_raw_diff_record

_SUBMODULE_MODE = "160000"
_DELETED_MODE = "000000"


@dataclass(frozen=True)
class StatusEntry:
    """A changed file.

    `commit_object` and `index_object` name its content in the commit and in the index, and are
    empty where it has none. `former_path` is empty unless the file was renamed.
    """

    path: str
    commit_object: str = ""
    index_object: str = ""
    former_path: str = ""
    # The file holds one part of a file that was split, so most of `commit_object` is elsewhere.
    is_split_part: bool = False


@dataclass
class ChangeListing:
    """`files` is keyed by path. The files of `nested_repositories` are not listed."""

    files: dict[str, StatusEntry] = field(default_factory=dict)
    deleted_files: list[StatusEntry] = field(default_factory=list)
    nested_repositories: set[str] = field(default_factory=set)

    def add_entry(self, entry: StatusEntry, new_mode: str = "") -> None:
        if new_mode == _SUBMODULE_MODE or entry.path.endswith("/"):
            self.nested_repositories.add(entry.path.rstrip("/"))
        elif new_mode != _DELETED_MODE:
            self.files.setdefault(entry.path, entry)
        elif entry.commit_object or entry.index_object:
            self.deleted_files.append(entry)


def list_uncommitted_changes(
    root: str, *, staged_only: bool = False, while_running: Callable[[], object] | None = None
) -> ChangeListing:
    """Compare HEAD with the work tree and its untracked files, or if `staged_only` with the index.

    `while_running` is called while git runs.
    """
    untracked_option = f"--untracked-files={'no' if staged_only else 'all'}"
    options = "--porcelain=v2", "-z", "--find-renames", untracked_option
    listing = ChangeListing()
    records = iter(run_git_listing(root, "status", *options, while_running=while_running))
    for record in records:
        if record[0] == "?":
            listing.add_entry(StatusEntry(record[2:]))
        elif record[0] == "u" and not staged_only:
            *_, ours_mode, _, work_tree_mode, _, ours_id, _, path = record.split(" ", 10)
            listing.add_entry(StatusEntry(path, _get_blob_name(ours_mode, ours_id)), work_tree_mode)
        elif record[0] in "12":
            is_rename = record[0] == "2"
            _, status, _, *modes, head_id, index_id, path = record.split(" ", 8)
            head_mode, index_mode, work_tree_mode = modes
            entry = StatusEntry(
                path.partition(" ")[2] if is_rename else path,
                _get_blob_name(head_mode, head_id),
                _get_blob_name(index_mode, index_id),
                next(records) if is_rename else "",
            )
            if not staged_only:
                listing.add_entry(entry, work_tree_mode)
            elif status[0] != "." and (entry.index_object or status[0] == "D"):
                listing.add_entry(entry, index_mode)
    if not staged_only:
        listing.nested_repositories.update(list_submodules(root))
    return listing


def list_submodules(root: str) -> list[str]:
    """Return the submodules that are checked out. `run_git` does not look for changes in them."""
    output = b"\0" + run_git(root, "ls-files", "--stage", "-z")
    paths = map(os.fsdecode, re.findall(rb"\x00160000 [^\t]+\t([^\x00]+)", output))
    return [
        path
        for path in paths
        if has_git_directory(os.path.join(root, path)) and get_relative_path(root, path) == path
    ]


def list_changes_since(root: str, revision: str) -> ChangeListing:
    """Compare the merge base of HEAD and `revision` with the work tree and its untracked files."""
    merge_base = _find_merge_base(root, revision)
    output = run_git(root, "diff-index", "-z", "--find-renames", merge_base, "--")
    listing = ChangeListing()
    fields = iter(split_nul_fields(output))
    for header in fields:
        record = parse_raw_diff_record(header, fields)
        entry = StatusEntry(
            record.new_path,
            _get_blob_name(record.old_mode, record.old_blob_id),
            former_path="" if record.old_path == record.new_path else record.old_path,
        )
        listing.add_entry(entry, record.new_mode)
    for path in run_git_listing(root, "ls-files", "-z", "--others", "--exclude-standard"):
        listing.add_entry(StatusEntry(path))
    return listing


def _find_merge_base(root: str, revision: str) -> str:
    options = "--verify", "--quiet", "--end-of-options"
    try:
        output = run_git(root, "rev-parse", *options, f"{revision}^{{commit}}")
    except GitError as error:
        raise UsageError(
            f"git knows no commit {revision!r}; a shallow clone may need `git fetch --unshallow`"
        ) from error
    commit_id = os.fsdecode(output).strip()
    try:
        return os.fsdecode(run_git(root, "merge-base", commit_id, "HEAD")).strip()
    except GitError:
        return commit_id  # this clone has no common ancestor


def _get_blob_name(mode: str, object_id: str) -> str:
    """Return `object_id` if it is the content of a regular file, else an empty string."""
    return object_id if mode.startswith("100") and object_id.strip("0") else ""
