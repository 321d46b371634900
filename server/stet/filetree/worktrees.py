"""The other worktrees of a repository, read from its metadata without running git."""

import os

from stet.files import FileTooLargeError, read_regular_file

_MAX_LINK_BYTES = 4096


def list_other_worktrees(root: str) -> list[str]:
    """Return the real paths of the existing worktrees that share the repository of `root`."""
    common_directory = _find_common_directory(root)
    metadata_directory = os.path.join(common_directory, "worktrees")
    try:
        names = sorted(os.listdir(metadata_directory))
    except OSError:
        return []
    git_paths = [_read_link(os.path.join(metadata_directory, name, "gitdir")) for name in names]
    # Only a directory that links back is a worktree, so that metadata cannot name any other.
    return [
        candidate
        for candidate in map(os.path.dirname, filter(None, [common_directory, *git_paths]))
        if candidate != root and _find_common_directory(candidate) == common_directory
    ]


def is_worktree_created_after(root: str, unix_time: float) -> bool:
    """git writes `commondir` once, and leaves it unchanged when it moves or repairs a worktree."""
    git_directory = _read_link(os.path.join(root, ".git"))
    try:
        return bool(git_directory) and os.stat(f"{git_directory}/commondir").st_mtime > unix_time
    except OSError:
        return False


def _find_common_directory(root: str) -> str:
    """Return the git directory that all worktrees of the repository at `root` share."""
    git_path = os.path.join(root, ".git")
    git_directory = _read_link(git_path) or git_path
    return _read_link(os.path.join(git_directory, "commondir")) or git_directory


def _read_link(path: str) -> str | None:
    """Return the real path that the file `path` names, or None if it is not such a file."""
    try:
        content = read_regular_file(path, _MAX_LINK_BYTES)
    except OSError, FileTooLargeError:
        return None
    if not content or b"\0" in content:
        return None
    target = os.fsdecode(content).removeprefix("gitdir: ").rstrip("\r\n")
    return os.path.realpath(os.path.join(os.path.dirname(path), target))
