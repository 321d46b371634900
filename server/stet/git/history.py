"""Reads a file's commit history and the reflog."""

import re
from dataclasses import dataclass

from stet.git.command import run_git, split_nul_fields
from stet.git.errors import GitError
from stet.git.objects import decode_blob, read_blobs
from stet.git.raw_diff import parse_raw_diff_record
from stet.paths import has_git_directory

_MAX_COMMITS = 2000


@dataclass(frozen=True)
class FileCommit:
    """One commit's change to a file. `previous_commit_ns` is 0 for the oldest listed commit."""

    previous_commit_ns: int
    old_blob_id: str
    new_blob_id: str


def list_file_commits(root: str, path: str) -> list[FileCommit]:
    """Return the commits that changed `path`, newest first, following renames."""
    if not has_git_directory(root):
        return []
    # A damaged file can be less similar to its previous version than git's default of 50%.
    options = ["--follow", "--find-renames=20%", "--raw", "--no-abbrev", "-z", "--format=%ct"]
    options += ["--no-show-signature", f"-{_MAX_COMMITS}"]
    # git exits with 128 if there is no commit, or at the first missing object of a partial clone.
    output = run_git(root, "log", *options, "--", path, success_codes=(0, 128))
    commit_times_ns, records = [], []
    commit_time_ns = 0
    fields = iter(split_nul_fields(output))
    for field in fields:
        if field.lstrip().startswith(":"):
            commit_times_ns.append(commit_time_ns)
            records.append(parse_raw_diff_record(field, fields))
        else:
            commit_time_ns = int(field) * 10**9
    return [
        FileCommit(previous_commit_ns, record.old_blob_id, record.new_blob_id)
        for previous_commit_ns, record in zip([*commit_times_ns[1:], 0], records, strict=False)
    ]


def read_text_before_commit(root: str, path: str, modified_seconds: float) -> str | None:
    """Return the text of `path` before HEAD's last move.

    Returns None unless that move was a commit made at or after `modified_seconds`.
    """
    try:
        reflog_entry = run_git(root, "reflog", "-1", "--date=unix", "--format=%gd %gs")
        match = re.match(rb"HEAD@\{(\d+)\} commit(?: \(amend\))?:", reflog_entry)
        if match and int(match[1]) >= int(modified_seconds):
            return decode_blob(read_blobs(root, [f"HEAD@{{1}}:{path}"])[0])
    except GitError:
        pass
    return None
