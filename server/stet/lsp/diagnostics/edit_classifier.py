"""Distinguishes a user's typing from a full replacement, by the size and form of an edit."""

from collections.abc import Sequence
from enum import IntEnum

from stet.lsp.documents import ContentChange

_MAX_KEYSTROKE_LENGTH = 4
_MAX_SMALL_EDIT_LENGTH = 200
_MIN_FULL_SYNC_LINE_BREAKS = 3
_MIN_FULL_REPLACEMENT_RATIO = 0.9


class EditKind(IntEnum):
    """Ordered by size."""

    KEYSTROKE = 0
    SMALL = 1  # within one line, such as a completion
    BLOCK = 2  # only inserts or only deletes, such as a paste or a cut
    BLOCK_REPLACEMENT = 3
    FULL_REPLACEMENT = 4


def classify_edit(old_text: str, changes: Sequence[ContentChange]) -> EditKind:
    """Classify the `changes` of one didChange notification to `old_text`."""
    removed_text = "".join(change.removed_text for change in changes).strip()
    inserted_text = "".join(change.inserted_text for change in changes).strip()
    changed_text = removed_text + inserted_text
    if len(changed_text) <= _MAX_KEYSTROKE_LENGTH:
        return EditKind.KEYSTROKE
    if "\n" not in changed_text and len(changed_text) <= _MAX_SMALL_EDIT_LENGTH:
        return EditKind.SMALL
    is_full_sync = any(change.is_full_sync for change in changes)
    if is_full_sync and removed_text.count("\n") >= _MIN_FULL_SYNC_LINE_BREAKS:
        return EditKind.FULL_REPLACEMENT
    # Typing over a selection is a manual deletion.
    if len(inserted_text) <= _MAX_KEYSTROKE_LENGTH:
        return EditKind.BLOCK
    if len(removed_text) >= _MIN_FULL_REPLACEMENT_RATIO * len(old_text.strip()):
        return EditKind.FULL_REPLACEMENT
    return EditKind.BLOCK_REPLACEMENT if removed_text else EditKind.BLOCK
