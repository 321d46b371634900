"""Recording a save that the language server saw. It is the user's, whatever call is running."""

import time
from stat import S_IFREG

from stet.paths import get_relative_path, list_ancestors
from stet.storage.attribution import get_last_path_entry, mark_user_change
from stet.storage.blobs import save_blob
from stet.storage.database import Database, Transaction
from stet.storage.journal import (
    ABSENT,
    FileObservation,
    FileVersion,
    VersionSource,
    append_versions,
    get_observation,
    save_observations,
)
from stet.storage.snapshots import get_last_snapshot
from stet.storage.versions import set_version_source
from stet.turns.file_versions import record_if_changed, save_file
from stet.turns.retention import enforce_store_budget
lazy from stet.workspace import Workspace

_MAX_NOTIFICATION_DELAY_SECONDS = 60


def record_editor_save(workspace: Workspace, path: str, replaced_content: bytes | None) -> None:
    """Record the present content of `path` as the user's, also in an enclosing workspace.

    `replaced_content` is what the editor saved, if the file no longer has that content.
    """
    with workspace.database.open_transaction(write=True) as transaction:
        _record_save(transaction, path, replaced_content)
        enforce_store_budget(transaction, workspace.settings.store_budget_mb)
    for database in map(Database, list_ancestors(workspace.root)[1:]):
        if database.is_created:
            with database.open_transaction(write=True) as transaction:
                repository = get_relative_path(database.root, workspace.root)
                if repository in get_last_snapshot(transaction).repositories:
                    _record_save(transaction, f"{repository}/{path}", replaced_content)


def _record_save(transaction: Transaction, path: str, replaced_content: bytes | None) -> None:
    previous, current = get_observation(transaction, path), save_file(transaction, path)
    if replaced_content is not None:
        mode = current.version.mode if current.version.is_regular_file else S_IFREG
        version = FileVersion(save_blob(transaction, replaced_content), mode)
        append_versions(transaction, {path: version}, VersionSource.EDITOR)
    append_versions(transaction, {path: current.version}, VersionSource.EDITOR)
    if previous is None and not get_last_snapshot(transaction).taken_at_ns:
        return  # No turn is recorded here, so the history suffices.
    if record_if_changed(transaction, path, previous or FileObservation(ABSENT), current):
        save_observations(transaction, {path: current})
    # The entry is either the one just appended, or that of a hook which saw the save first.
    entry = get_last_path_entry(transaction, path)
    if entry and time.time() - entry.observed_at < _MAX_NOTIFICATION_DELAY_SECONDS:
        mark_user_change(transaction, entry.id)
        set_version_source(transaction, path, current.version, VersionSource.EDITOR)
