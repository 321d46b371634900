"""Observed entries: commands that failed twice in the same way, kept in the private store.

The store has one record per command. It has an `entry` from the second failure on, in the format
of a ledger entry. Ids and keys cover unmasked text, so a promoted entry gets a new id.
"""

import os

from stet.errors import UsageError
from stet.ledger.anchors import AnchorHasher, EntryStatus, get_current_system
from stet.ledger.models import OBSERVED_ID_PREFIX, EntryState, JsonObject
from stet.storage.ledger import delete_observed_failures, list_observed_failures
from stet.text import sanitize_for_display
from stet.workspace import find_workspace
lazy from stet.ledger.anchor_suggestions import infer_anchors
lazy from stet.ledger.attempts import Attempt, is_test_failure
lazy from stet.ledger.events import create_timestamp
lazy from stet.ledger.failures import Failure
lazy from stet.ledger.fingerprint import LogFingerprint
lazy from stet.ledger.masking.service import extend_for_storage, load_masker
lazy from stet.shell.commands import SimpleCommand

_MAX_TITLE_COMMAND_LENGTH = 80


class ObservedStatus(EntryStatus):
    """An observed entry compared with the current files. It applies without `stale_reasons`."""

    __slots__ = ("record",)

    def __init__(self, hasher: AnchorHasher, record: JsonObject) -> None:
        super().__init__(hasher, record["entry"] | {"failureCount": record["failureCount"]})
        self.record = record

    @property
    def state(self) -> EntryState:
        return EntryState.OBSERVED

    @property
    def failure(self) -> Failure:
        return Failure(self.record["fields"], self.record["commandKey"], self.record["logDigest"])


def describe_failure(
    hasher: AnchorHasher,
    attempt: Attempt,
    line: str,
    directory: str,
    exit_code: int | None,
    fingerprint: LogFingerprint,
) -> JsonObject:
    """Return the fields of a record that stay the same while the command fails in the same way."""
    command, *other_commands = attempt.commands
    if not other_commands and command.directory and hasher.resolve_path(command.directory):
        line, directory = command.layers[0], command.directory
    failure = Failure.from_line(hasher.root, directory, line, exit_code, fingerprint)
    masker = extend_for_storage(load_masker(directory), failure.list_texts())
    return {
        "fields": failure.build_masked_fields(masker),
        "commandKey": failure.command_key,
        "logDigest": failure.log_digest,
        "isTestFailure": is_test_failure(fingerprint),
    }


def build_observed_entry(
    hasher: AnchorHasher,
    record: JsonObject,
    commands: list[SimpleCommand],
    fingerprint: LogFingerprint,
    edited_paths: list[str],
) -> JsonObject:
    """Return the entry of `record`, anchored to the current files.

    `edited_paths` are absolute. They were changed to fix the failure, so they are anchors too.
    """
    previous_entry, fields, timestamp = (
        record.get("entry", {}),
        record["fields"],
        create_timestamp(),
    )
    directory = commands[0].directory or hasher.root
    command_text = "\n".join(command.layers[0] for command in commands)
    paths, absent_paths = infer_anchors(hasher.root, directory, command_text, fingerprint)
    paths += filter(None, map(hasher.resolve_path, edited_paths))
    anchors = [anchor for path in dict.fromkeys(paths) if (anchor := hasher.build_anchor(path))]
    return {
        "id": OBSERVED_ID_PREFIX + record["key"][:12],
        "title": f"{sanitize_for_display(fields['normalized'], _MAX_TITLE_COMMAND_LENGTH)} fails",
        **fields,
        **dict.fromkeys(("why", "retry", "retiredAt", "retireReason")),
        **{key: [] for key in ("evidence", "tags", "notes", "history")},
        "anchors": anchors,
        "absent": absent_paths,
        "systems": [get_current_system()],
        "status": EntryState.OBSERVED.value,
        "createdAt": previous_entry.get("createdAt", timestamp),
        "updatedAt": timestamp,
    }


def list_observed_entries(root: str) -> list[ObservedStatus]:
    """Return the observed entries of the ledger at `root`, newest first, including stale ones."""
    with find_workspace(root) as workspace:
        if not workspace.database.is_created:
            return []
        with workspace.database.open_transaction() as transaction:
            records = list_observed_failures(transaction)
    hasher = AnchorHasher(root)
    statuses = [
        ObservedStatus(hasher, record)
        for record in records
        if "entry" in record and record["root"] == root
    ]
    return sorted(statuses, key=lambda status: status.entry["updatedAt"], reverse=True)


def find_observed_entry(root: str, id_prefix: str) -> ObservedStatus:
    """Return the only observed entry whose id starts with `id_prefix`; `ob_` is optional."""
    prefixes = (id_prefix, OBSERVED_ID_PREFIX + id_prefix)
    statuses = [
        status for status in list_observed_entries(root) if status.entry["id"].startswith(prefixes)
    ]
    if not id_prefix or len(statuses) != 1:
        quantity = "more than one" if id_prefix and statuses else "no"
        raise UsageError(
            f"{quantity} observed entry has the id {sanitize_for_display(id_prefix, 80)!r};"
            " see `stet deadend list --observed`"
        )
    return statuses[0]


def list_anchor_paths(root: str, status: ObservedStatus) -> list[str]:
    """Return the absolute paths of the anchors that existed when the command failed."""
    return [os.path.join(root, anchor["path"]) for anchor in status.entry["anchors"]]


def delete_observed_entry(root: str, status: ObservedStatus) -> None:
    with (
        find_workspace(root) as workspace,
        workspace.database.open_transaction(write=True) as transaction,
    ):
        delete_observed_failures(transaction, [status.record["key"]])
