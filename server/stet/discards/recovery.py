"""Whether discarded work is still missing, and the command that brings it back."""

import os
import zlib
from contextlib import suppress

from stet.discards.models import Discard, DiscardKind
from stet.files import FileTooLargeError, read_regular_file
from stet.git import revisions
from stet.git.errors import GitError
from stet.history.versions import format_restore_command, get_store_key, list_versions
from stet.shell.quoting import quote_argument
from stet.storage.database import StoreError, compute_hash
from stet.storage.turn_events import TurnEventKind, list_turn_events
from stet.turns.authorship import split_significant_lines
from stet.turns.file_versions import MAX_SAVED_FILE_BYTES
lazy from stet.workspace import Workspace


def is_still_missing(discard: Discard) -> bool:
    """False if the work was restored, or if the command failed or was declined."""
    try:
        if discard.ref_name:
            tip_ids = [
                *revisions.list_refs(discard.path).values(),
                *revisions.list_stashes(discard.path),
            ]
            return bool(
                revisions.find_unique_commits(discard.path, [discard.object_id], tip_ids)[0]
            )
        if not discard.object_id:
            return not os.path.lexists(discard.path)
        content = read_regular_file(discard.path, MAX_SAVED_FILE_BYTES) or b""
    except GitError, OSError, FileTooLargeError:
        return True
    if not discard.line_checksums:
        return compute_hash(content) != discard.object_id
    missing_checksums = set(discard.line_checksums).difference(
        map(zlib.crc32, split_significant_lines(content))
    )
    return 2 * len(missing_checksums) > len(discard.line_checksums)


def format_recovery_command(
    workspace: Workspace, discard: Discard, directory: str | None
) -> str | None:
    """Return the command to run in `directory`, or None if stet has no copy of the work.

    If `directory` is None, the command works in any directory of the workspace.
    """
    if discard.ref_name:
        git = "git" if discard.path == directory else f"git -C {quote_argument(discard.path)}"
        if discard.kind is DiscardKind.STASH:
            return f"{git} stash store -m restored {discard.object_id}"
        name = discard.ref_name
        with suppress(GitError):
            if f"refs/heads/{name}" in revisions.list_refs(discard.path):  # It was only moved.
                name += f"-{discard.object_id[:7]}"
        return f"{git} branch {quote_argument(name)} {discard.object_id}"
    argument = get_store_key(directory, discard.path) if directory else discard.path
    versions = list_versions(workspace, discard.path)
    version_id = next(
        (version.id for version in versions if version.blob_hash == discard.object_id), None
    )
    return format_restore_command(argument, version_id) if version_id else None


def find_discarded_version(workspace: Workspace, absolute_path: str) -> str | None:
    """Return the id of the version before the file's present one, if a command discarded that."""
    if not workspace.database.is_created:
        return None
    with suppress(StoreError, OSError, FileTooLargeError):
        with workspace.database.open_transaction() as transaction:
            events = list_turn_events(transaction, None, TurnEventKind.DISCARD)
        if blob_hashes := {
            event["object_id"] for event in events if event["path"] == absolute_path
        }:
            present_hash = compute_hash(
                read_regular_file(absolute_path, MAX_SAVED_FILE_BYTES) or b""
            )
            for version in list_versions(workspace, absolute_path):
                if version.blob_hash != present_hash:
                    return version.id if version.blob_hash in blob_hashes else None
    return None
