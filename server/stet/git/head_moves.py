"""Finding the files that git changed by moving HEAD, as in a branch switch, a pull or a merge."""

import os
from itertools import pairwise

from stet.files import read_stat_signature
from stet.git.command import run_git, split_nul_fields
from stet.text import decode_text
lazy from stet.git.raw_diff import parse_raw_diff_record

# The files in a git directory of which at least one changes when HEAD moves or a merge starts.
_STATE_FILES = (
    "HEAD",
    "logs/HEAD",
    "ORIG_HEAD",
    "MERGE_HEAD",
    "COMMIT_EDITMSG",
    "reftable/tables.list",
)
_SPARSE_FILES = ("info/sparse-checkout", "config.worktree")
# Reflog subjects of commands that move HEAD, but whose file changes belong to whoever ran them.
_AUTHORED_SUBJECTS = (
    "commit:",
    "commit (initial",
    "commit (amend",
    "reset",
    "revert",
    "cherry-pick",
    "am:",
)
_READ_REFLOG_LENGTH = 500
_STORED_REFLOG_LENGTH = 5


class RepositoryState:
    """The commits HEAD and MERGE_HEAD, each empty if absent, and HEAD's reflog, newest first.

    `sparse_signature` changes with the sparse-checkout settings. It is None if it is unknown.
    """

    def __init__(
        self,
        git_directory: str,
        signature: int,
        head: str,
        merge_head: str,
        reflog: list[str],
        sparse_signature: int | None = None,
    ) -> None:
        self.git_directory = git_directory
        self.signature = signature
        self.head = head
        self.merge_head = merge_head
        self.reflog = reflog
        self.sparse_signature = sparse_signature

    def is_current(self) -> bool:
        """Return whether the repository is still in this state, without running git."""
        return (self.signature, self.sparse_signature) == (
            _compute_signature(self.git_directory, _STATE_FILES),
            _compute_signature(self.git_directory, _SPARSE_FILES),
        )

    def truncate_reflog(self) -> RepositoryState:
        """Return a copy with just enough reflog entries to locate this state in a later reflog."""
        reflog = self.reflog[:_STORED_REFLOG_LENGTH]
        return RepositoryState(
            self.git_directory,
            self.signature,
            self.head,
            self.merge_head,
            reflog,
            self.sparse_signature,
        )

    def build_earlier_state(self, head: str, reflog: list[str]) -> RepositoryState:
        """Return the state of this repository when it was at `head`. That is never current."""
        return RepositoryState(self.git_directory, 0, head, "", reflog, self.sparse_signature)


def read_repository_state(root: str) -> RepositoryState:
    git_directory = os.fsdecode(run_git(root, "rev-parse", "--absolute-git-dir")).removesuffix("\n")
    signature = _compute_signature(git_directory, _STATE_FILES)
    sparse_signature = _compute_signature(git_directory, _SPARSE_FILES)
    lines = _split_lines(run_git(root, "cat-file", "--batch-check", stdin=b"HEAD\nMERGE_HEAD\n"))
    head, merge_head = ("" if line.endswith("missing") else line.split()[0] for line in lines)
    reflog = _read_reflog(root) if head else []
    return RepositoryState(git_directory, signature, head, merge_head, reflog, sparse_signature)


def find_paths_changed_by_git(
    root: str, old_state: RepositoryState, new_state: RepositoryState
) -> dict[str, tuple[str, ...]]:
    """Map each path whose committed content git's moves of HEAD changed to its two blob ids."""
    first_objects: dict[str, tuple[str, str]] = {}
    last_objects: dict[str, tuple[str, str]] = {}
    for start, end in _list_head_moves(root, old_state, new_state):
        start = start or _split_lines(run_git(root, "hash-object", "-t", "tree", "--stdin"))[0]
        output = run_git(root, "diff-tree", "-r", "-z", "--no-renames", start, end)
        fields = iter(split_nul_fields(output))
        for header in fields:
            record = parse_raw_diff_record(header, fields)
            first_objects.setdefault(record.new_path, (record.old_mode, record.old_blob_id))
            last_objects[record.new_path] = (record.new_mode, record.new_blob_id)
    return {
        path: (first_object[1], last_objects[path][1])
        for path, first_object in first_objects.items()
        if first_object != last_objects[path]
    }


def read_sparse_flags(root: str) -> dict[str, bool]:
    """Map each path in the index to whether a sparse checkout leaves it out."""
    fields = split_nul_fields(run_git(root, "ls-files", "-z", "-t"))
    return {field[2:]: field[0] == "S" for field in fields}


def _list_head_moves(
    root: str, old_state: RepositoryState, new_state: RepositoryState
) -> list[tuple[str, str]]:
    """Return the (start, end) commits of each move. `start` is empty on an unborn branch."""
    old_reflog, reflog = old_state.reflog, new_state.reflog
    if old_reflog:
        offsets = (i for i in range(len(reflog)) if reflog[i : i + len(old_reflog)] == old_reflog)
        reflog = reflog[: next(offsets, 0)]
    entries = [line.split(" ", 2) for line in reversed(reflog)]
    # A move that the reflog does not explain is attributed to git: skipping a file loses no data.
    positions = [[old_state.head, ""], *entries, [new_state.head, ""]]
    moves = [
        (start[0], end[0])
        for start, end in pairwise(positions)
        if end[0] and start[0] != end[0] and not end[-1].startswith(_AUTHORED_SUBJECTS)
    ]
    if new_state.merge_head and new_state.merge_head != old_state.merge_head:
        # A merge that stops at a conflict has changed the files, but not HEAD.
        output = run_git(root, "merge-base", new_state.head, new_state.merge_head)
        moves.append((_split_lines(output)[0], new_state.merge_head))
    return moves


def _read_reflog(root: str) -> list[str]:
    options = ("-g", f"-{_READ_REFLOG_LENGTH}", "--no-show-signature", "--date=unix")
    return _split_lines(run_git(root, "log", *options, "--format=%H %gd %gs", "HEAD", "--"))


def _compute_signature(git_directory: str, names: tuple[str, ...]) -> int:
    paths = (os.path.join(git_directory, name) for name in names)
    return hash(tuple(read_stat_signature(path) or 0 for path in paths))


def _split_lines(output: bytes) -> list[str]:
    return decode_text(output).split("\n")[:-1]
