"""The files in git's index."""

from stet.git.command import run_git_listing


def list_tracked_files(directory: str, pathspec: str) -> list[str]:
    """Return the tracked files below `pathspec`. Both are relative to `directory`."""
    return run_git_listing(directory, "ls-files", "-z", "--", pathspec)
