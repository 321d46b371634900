"""Read-only queries on refs, stashes, trees, and the reachability of content."""

import os
lazy from collections.abc import Callable, Collection, Iterable, Sequence

from stet.git.command import run_git, split_nul_fields

_TIMEOUT_SECONDS = 20
# Content that only older commits hold is not recognized.
_MAX_SEARCHED_COMMITS = 1000


def _read_lines(root: str, *arguments: str, input_lines: Iterable[str] = ()) -> list[str]:
    stdin = os.fsencode("".join(f"{line}\n" for line in input_lines))
    output = run_git(root, *arguments, stdin=stdin, timeout_seconds=_TIMEOUT_SECONDS)
    return os.fsdecode(output).split("\n")[:-1]


def resolve_objects(root: str, names: Sequence[str]) -> list[str | None]:
    """Return the object id of each name, or None if the repository has no such object."""
    safe_names = (name if name.isprintable() else "" for name in names)
    lines = _read_lines(root, "cat-file", "--batch-check=%(objectname)", input_lines=safe_names)
    return [line if line.isalnum() else None for line in lines]


def list_refs(root: str) -> dict[str, str]:
    """Map the full name of each ref, except the stash, to its object id."""
    lines = _read_lines(root, "for-each-ref", "--format=%(refname) %(objectname)")
    return {name: object_id for name, object_id in map(str.split, lines) if name != "refs/stash"}


def read_current_branch(root: str) -> str:
    """Return "" if HEAD is detached."""
    return "".join(_read_lines(root, "branch", "--show-current"))


def list_stashes(root: str) -> list[str]:
    """Return the commit ids of the stash entries, newest first."""
    return _read_lines(root, "rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--")


def list_stash_subjects(root: str) -> dict[str, str]:
    """Map the commit id of each stash entry to its description."""
    options = "--walk-reflogs", "--ignore-missing", "--format=%H %gs"
    lines = _read_lines(root, "log", *options, "refs/stash", "--")
    return {commit_id: subject for commit_id, _, subject in (line.partition(" ") for line in lines)}


def list_worktrees(root: str) -> list[str]:
    """Return the paths of all worktrees, the main one first."""
    lines = _read_lines(root, "worktree", "list", "--porcelain")
    paths = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    return list(map(os.path.realpath, paths))


def find_git_path(root: str, name: str) -> str:
    """Return the path of the file `name` in the repository's git directory."""
    return os.path.join(root, "".join(_read_lines(root, "rev-parse", "--git-path", name)))


def list_tree(root: str, commit_id: str | None) -> dict[str, str]:
    """Map each file of a commit to its blob id. None stands for the empty tree."""
    output = run_git(root, "ls-tree", "-rz", commit_id) if commit_id else b""
    records = (record.split("\t", 1) for record in split_nul_fields(output))
    return {path: header.split()[2] for header, path in records if header.startswith("100")}


def list_stash_files(root: str, commit_id: str) -> dict[str, tuple[str | None, str]]:
    """Map each file that a stash entry changes or adds to its old and its new blob id."""
    base_id, untracked_id = resolve_objects(root, [f"{commit_id}^1", f"{commit_id}^3"])
    return compare_trees(root, base_id, commit_id) | compare_trees(root, None, untracked_id)


def compare_trees(
    root: str, old_id: str | None, new_id: str | None
) -> dict[str, tuple[str | None, str]]:
    """Map each file that `new_id` changes or adds to its old and its new blob id."""
    old_blobs = list_tree(root, old_id)
    return {
        path: (old_blobs.get(path), blob_id)
        for path, blob_id in list_tree(root, new_id).items()
        if old_blobs.get(path) != blob_id
    }


def find_unique_commits(
    root: str, commit_ids: Iterable[str], kept_ids: Iterable[str]
) -> tuple[list[str], str | None]:
    """Return the commits that only `commit_ids` reach, and their newest ancestor in `kept_ids`."""
    revisions = [*commit_ids, *(f"^{kept_id}" for kept_id in kept_ids)]
    lines = _read_lines(root, "rev-list", "--boundary", "--stdin", input_lines=revisions)
    boundary_ids = (line[1:] for line in lines if line.startswith("-"))
    return [line for line in lines if not line.startswith("-")], next(boundary_ids, None)


def compute_blob_ids(root: str, absolute_paths: Sequence[str]) -> dict[str, str]:
    """Return the id that each file would have in git, after the conversion of its line endings."""
    paths = [path for path in absolute_paths if path.isprintable()]
    blob_ids = _read_lines(root, "hash-object", "--stdin-paths", input_lines=paths) if paths else []
    return dict(zip(paths, blob_ids, strict=True))


def find_reachable_blobs(
    root: str, blob_ids: Collection[str], list_tip_ids: Callable[[], Collection[str]]
) -> set[str]:
    """Return the `blob_ids` that the commits of `list_tip_ids` or their recent ancestors hold."""
    existing_ids = set(filter(None, resolve_objects(root, list(blob_ids)))) if blob_ids else set()
    missing_ids = set(existing_ids)
    tip_ids = list_tip_ids() if existing_ids else ()
    for option in ("--no-walk", f"--max-count={_MAX_SEARCHED_COMMITS}"):
        if missing_ids and tip_ids:
            arguments = "--objects", "--no-object-names", "--missing=allow-any", option, "--stdin"
            missing_ids -= set(_read_lines(root, "rev-list", *arguments, input_lines=tip_ids))
    return existing_ids - missing_ids


def list_tip_ids(root: str) -> list[str]:
    """Return the commits of all refs and stash entries, and of HEAD and ORIG_HEAD."""
    head_ids = resolve_objects(root, ["HEAD", "ORIG_HEAD"])
    return [*list_refs(root).values(), *list_stashes(root), *filter(None, head_ids)]
