"""Shows the model an entry, once per conversation, when it edits one of the entry's anchors.

This runs on every edit in a workspace with a ledger, so a substring search precedes the parsing.
"""

import json
import os
lazy from collections.abc import Iterable, Iterator

from stet.files import read_stat_signature
from stet.ledger.file import read_ledger_content
from stet.paths import LEDGER_PATH, get_relative_path, list_parent_directories
from stet.policy.models import Decision
lazy from stet.ledger.anchors import AnchorHasher, EntryStatus
lazy from stet.ledger.events import Ledger
lazy from stet.ledger.formatting import MAX_DESCRIBED_ENTRIES, describe_entries
lazy from stet.ledger.models import EntryState
lazy from stet.policy.context import CallContext, OutcomeContext
lazy from stet.policy.dead_ends import report_ledger_errors


def remind_before_edit(context: CallContext) -> Iterator[Decision]:
    return _remind_of_entries(context, [file.real_path for file in context.file_previews])


def remind_after_command(context: OutcomeContext) -> Iterator[Decision]:
    root, changes = context.workspace.root, context.recorded_changes or ()
    return _remind_of_entries(context, [os.path.join(root, change.path) for change in changes])


def _remind_of_entries(context: CallContext, absolute_paths: list[str]) -> Iterator[Decision]:
    for root in context.ledger_roots if absolute_paths else ():
        paths = list(filter(None, (get_relative_path(root, path) for path in absolute_paths)))
        content = read_ledger_content(root)
        covering_paths = {
            covering_path
            for path in paths
            for covering_path in (".", *list_parent_directories(path), path)
        }
        anchor_paths = sorted(_select_mentioned_paths(content, covering_paths))
        signature = read_stat_signature(os.path.join(root, LEDGER_PATH))
        if anchor_paths and context.is_first_occurrence(root, signature, anchor_paths):
            ledger = Ledger(root, content)
            yield from report_ledger_errors(context, ledger.errors)
            yield from _describe_new_entries(context, ledger, set(anchor_paths))


def _select_mentioned_paths(content: bytes, paths: Iterable[str]) -> Iterator[str]:
    """Yield the `paths` that are the `path` of an anchor, in compact or in spaced JSON."""
    for path in paths:
        literals = {json.dumps(path), json.dumps(path, ensure_ascii=False)}
        needles = (f'"path":{space}{literal}' for literal in literals for space in ("", " "))
        if any(needle.encode("utf-8", "backslashreplace") in content for needle in needles):
            yield path


def _describe_new_entries(
    context: CallContext, ledger: Ledger, anchor_paths: set[str]
) -> Iterator[Decision]:
    entries = [
        entry
        for entry in reversed(ledger.list_entries())
        if entry["status"] != EntryState.RETIRED
        and any(anchor["path"] in anchor_paths for anchor in entry["anchors"])
    ]
    hasher = AnchorHasher(ledger.root)
    statuses: list[EntryStatus] = []
    for entry in entries:
        if len(statuses) < MAX_DESCRIBED_ENTRIES and context.is_first_occurrence(entry["id"]):
            statuses.append(EntryStatus(hasher, entry))
    if statuses:
        heading = "stet: these recorded dead ends concern a file that this call changes."
        if len(entries) > MAX_DESCRIBED_ENTRIES:
            heading += f" There are {len(entries)} in all: see `stet deadend list`."
        yield Decision(reason=describe_entries(heading, statuses))
