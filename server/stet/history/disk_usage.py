"""The disk use of the stores, for `stet doctor`."""

from stet.storage.database import get_stores_directory
from stet.storage.stores import find_removed_workspace, get_store_bytes, list_store_directories
from stet.text import format_count
from stet.workspace import Workspace


def describe_disk_usage(workspace: Workspace) -> list[str]:
    """Return a line with the totals, and one for each store whose workspace is gone."""
    stores_directory = get_stores_directory()
    sizes = {path: get_store_bytes(path) for path in list_store_directories(stores_directory)}
    own_size = _format_size(sizes.get(workspace.database.directory, 0))
    lines = [
        f"{own_size} of {workspace.settings.store_budget_mb} MB for this workspace; "
        f"{_format_size(sum(sizes.values()))} for {format_count(len(sizes), 'workspace')} "
        f"in {stores_directory}"
    ]
    for directory, size in sorted(sizes.items(), key=lambda item: -item[1]):
        if removed_workspace := find_removed_workspace(directory):
            path, is_worktree = removed_workspace
            advice = "is removed 30 days after its last use" if is_worktree else "can be deleted"
            lines.append(
                f"{path} no longer exists; its store {directory} ({_format_size(size)}) {advice}"
            )
    return lines


def _format_size(byte_count: int) -> str:
    return f"{byte_count / (1 << 20):.1f} MB"
