"""The rule `discarded-work` before and after a call. Most calls end at the tests in this module."""

lazy from collections.abc import Iterator

from stet.policy.models import ShellAction
lazy from stet.policy.context import CallContext, OutcomeContext
lazy from stet.policy.decisions import Violation
lazy from stet.policy.discard_report import report_observed_discards, report_predicted_discards
lazy from stet.policy.models import Decision
lazy from stet.shell.prefilter import may_discard_files


def check_command(context: CallContext) -> Iterator[Decision | Violation]:
    action = context.call.action
    if isinstance(action, ShellAction) and (
        action.is_powershell or may_discard_files(action.command, context.call.cwd)
    ):
        yield from report_predicted_discards(context, action)


def check_changes(context: OutcomeContext) -> Iterator[Decision]:
    changes = context.recorded_changes or ()
    if any(change.old_content for change in changes):
        yield from report_observed_discards(context, changes)
