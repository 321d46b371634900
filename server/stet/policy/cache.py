"""Values that one event stores for a later one, which another process may handle."""

from stet.storage.database import compute_hash
from stet.storage.encoding import encode_column
from stet.storage.policy import delete_expired_rows, get_cache_entry, set_cache_entry
lazy from stet.workspace import Workspace


def compute_key(*parts: object) -> str:
    """Hash the string forms of `parts`, which must be the same in every process."""
    return compute_hash(encode_column("\0".join(map(str, parts))))


def get_cached_value(workspace: Workspace, key: str) -> str | None:
    if not workspace.database.is_created:
        return None
    with workspace.database.open_transaction() as transaction:
        return get_cache_entry(transaction, key)


def set_cached_value(workspace: Workspace, key: str, value: str) -> None:
    with workspace.database.open_transaction(write=True) as transaction:
        set_cache_entry(transaction, key, value)


def is_first_occurrence(workspace: Workspace, *parts: object) -> bool:
    """Return True the first time that it is called with `parts`, so that a message appears once."""
    key = compute_key(*parts)
    if get_cached_value(workspace, key) is not None:
        return False
    set_cached_value(workspace, key, "")
    return True


def delete_expired_state(workspace: Workspace) -> None:
    with workspace.database.open_transaction(write=True) as transaction:
        delete_expired_rows(transaction)
