"""The stores of all workspaces: their disk use, and removing those of removed worktrees."""

import json
import os
import time
from contextlib import closing, suppress
from functools import partial
lazy import shutil
lazy import sqlite3
lazy from urllib.request import pathname2url

_DESCRIPTION_NAME = "workspace.json"
_REMOVED_WORKTREE_SECONDS = 30 * 24 * 3600


def write_store_description(store_directory: str, root: str) -> None:
    """Record whose store this is, so that it can be identified after the workspace is deleted."""
    git_link = b""
    with suppress(OSError):
        if os.path.isfile(git_path := os.path.join(root, ".git")):
            with open(git_path, "rb") as git_file:
                git_link = git_file.read(4096)
    description_path = os.path.join(store_directory, _DESCRIPTION_NAME)
    opener = partial(os.open, mode=0o600)
    with open(description_path, "w", encoding="utf-8", opener=opener) as file:
        json.dump({"root": root, "worktree": _is_worktree_link(os.fsdecode(git_link))}, file)


def list_store_directories(stores_directory: str) -> list[str]:
    try:
        return [entry.path for entry in os.scandir(stores_directory) if entry.is_dir()]
    except OSError:
        return []


def get_store_bytes(store_directory: str) -> int:
    return sum(status.st_size for status in _list_file_statuses(store_directory))


def find_removed_workspace(store_directory: str) -> tuple[str, bool] | None:
    """If the store's workspace is gone, return its path and whether it was a worktree."""
    try:
        with open(os.path.join(store_directory, _DESCRIPTION_NAME), encoding="utf-8") as file:
            description = json.load(file)
        path, is_worktree = description["root"], description["worktree"]
    except OSError, ValueError:
        path = _read_git_directory(store_directory)
        is_worktree = _is_worktree_link(path)
        path = os.path.dirname(path) if os.path.basename(path) == ".git" else path
    return (path, is_worktree) if path and not os.path.lexists(path) else None


def delete_expired_stores(stores_directory: str) -> None:
    """Delete the stores of removed worktrees that have not been written for 30 days."""
    expired_before = time.time() - _REMOVED_WORKTREE_SECONDS
    for directory in list_store_directories(stores_directory):
        statuses = _list_file_statuses(directory)
        if statuses and all(status.st_mtime < expired_before for status in statuses):
            removed_workspace = find_removed_workspace(directory)
            if removed_workspace and removed_workspace[1]:
                shutil.rmtree(directory, ignore_errors=True)


def _list_file_statuses(store_directory: str) -> list[os.stat_result]:
    """The shared-memory index is left out, because a reader writes it too."""
    statuses = []
    for name in ("state.db", "state.db-wal"):
        with suppress(OSError):
            statuses.append(os.stat(os.path.join(store_directory, name)))
    return statuses


def _is_worktree_link(git_directory: str) -> bool:
    return os.path.basename(os.path.dirname(git_directory.strip())) == "worktrees"


def _read_git_directory(store_directory: str) -> str:
    """A store of version 1 has no description, but its last snapshot names its repository."""
    url = f"file:{pathname2url(os.path.join(store_directory, 'state.db'))}?immutable=1"
    with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(url, uri=True)) as connection:
        for (repositories,) in connection.execute("SELECT repositories FROM snapshot"):
            return str(json.loads(repositories).get("", {}).get("folder", ""))
    return ""
