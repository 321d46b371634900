"""The checks after a call: what did it write to the disk?"""

lazy from collections.abc import Iterator

from stet.policy.models import CallStatus, Decision, ReplaceAction
lazy from stet.policy.applied_edits import report_unexpected_content
lazy from stet.policy.cache import get_cached_value, set_cached_value
lazy from stet.policy.context import OutcomeContext
lazy from stet.policy.damage_report import report_command_damage, report_edit_damage
lazy from stet.storage.blobs import load_blob


def check_changed_files(context: OutcomeContext) -> Iterator[Decision]:
    """Check the changes of a shell command or an opaque tool, which cannot be predicted."""
    if changes := context.recorded_changes:
        yield from report_command_damage(context, changes)


def check_written_files(context: OutcomeContext) -> Iterator[Decision]:
    """Check the files of a file tool whose result differs from the prediction, or had none."""
    for file in context.written_files:
        if file.expected_hash is None:
            yield from _check_inexact_edit(context)
        elif file.is_unexpected and context.outcome.status is not CallStatus.FAILED:
            with file.workspace.database.open_transaction() as transaction:
                expected_content = load_blob(transaction, file.expected_hash)
            yield from report_unexpected_content(context, file.real_path, expected_content)


def _check_inexact_edit(context: OutcomeContext) -> Iterator[Decision]:
    """`file_checks.save_inexact_edit` has saved the old text."""
    action = context.call.action
    if isinstance(action, ReplaceAction) and (
        old_text := get_cached_value(context.workspace, context.call_key)
    ):
        set_cached_value(context.workspace, context.call_key, "")
        yield from report_edit_damage(context, action.path, old_text)
