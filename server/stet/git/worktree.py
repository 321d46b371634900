"""Asking git which paths of a working tree it ignores."""

import os
lazy from collections.abc import Callable, Iterable

from stet.git.command import run_git_listing


def list_worktree_entries(
    root: str, pathspecs: Iterable[str], while_running: Callable[[], object]
) -> list[str]:
    """Return the tracked files, and the untracked files and directories that are not ignored.

    An untracked directory is one entry that ends with `/`, even if it is empty.
    """
    return _run_ls_files(root, ("--cached", "--directory"), pathspecs, while_running)


def list_untracked_files(
    root: str, pathspecs: Iterable[str], while_running: Callable[[], object]
) -> list[str]:
    """Return the untracked files that are not ignored. A nested repository is one entry."""
    return _run_ls_files(root, (), pathspecs, while_running)


def run_check_ignore(root: str, paths: Iterable[str], *, include_tracked: bool) -> set[str]:
    """Return the `paths` that git ignores. With `include_tracked`, the index is not consulted."""
    # check-ignore rejects literal pathspecs; "./" keeps a leading colon literal.
    arguments = ["--no-literal-pathspecs", "check-ignore", "-z", "--stdin"]
    if include_tracked:
        arguments.append("--no-index")
    stdin = os.fsencode("".join(f"./{path}\0" for path in paths))
    return {path.removeprefix("./") for path in run_git_listing(root, *arguments, stdin=stdin)}


def _run_ls_files(
    root: str, options: Iterable[str], pathspecs: Iterable[str], while_running: Callable[[], object]
) -> list[str]:
    arguments = ["ls-files", "-z", "--others", "--exclude-standard", *options, "--", *pathspecs]
    return run_git_listing(root, *arguments, while_running=while_running)
