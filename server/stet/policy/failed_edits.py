"""Tells the model when its edits of an unchanged file fail repeatedly with the same error."""

lazy from collections.abc import Iterator

from stet.policy.cache import compute_key, get_cached_value, set_cached_value
from stet.policy.models import Decision
lazy from stet.ledger.formatting import quote_text
lazy from stet.policy.context import OutcomeContext

_MAX_PATH_LENGTH = 200


def check_failed_edit(context: OutcomeContext) -> Iterator[Decision]:
    """Runs after a file tool has failed. A successful edit changes the key, so none is reset."""
    files = context.file_previews
    # The lines after the first quote the tool's input, which differs between attempts.
    error = context.outcome.output.strip().partition("\n")[0]
    contents = [(file.real_path, file.old_text) for file in files]
    key = compute_key("failed edit", context.conversation.session_id, contents, error)
    attempt_id = context.call.attempt_id
    previous_attempt_id = get_cached_value(context.workspace, key)
    set_cached_value(context.workspace, key, attempt_id)
    is_redelivery = bool(attempt_id) and previous_attempt_id == attempt_id
    if files and previous_attempt_id is not None and not is_redelivery:
        yield Decision(
            reason=f"stet: an edit of {quote_text(files[0].path, _MAX_PATH_LENGTH)} failed the same"
            " way again, and the file has not changed in between. Read the file again, and copy"
            " the text to replace from what it contains now. Do not rewrite it from memory."
        )
