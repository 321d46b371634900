"""Reports, with the next prompt, the losses of a turn that ended without a stop event."""

lazy from collections.abc import Iterator

from stet.policy.discard_report import format_observed_discards
from stet.policy.models import Decision
from stet.policy.turn_events import report_once, store_discards
lazy from stet.discards.models import RULE_NAME
lazy from stet.discards.observed import iterate_observed_discards
lazy from stet.discards.recovery import is_still_missing
lazy from stet.policy.context import RequestContext
lazy from stet.policy.turn_report import build_turn_report
lazy from stet.turns.history import list_interrupted_changes


def report_interrupted_turn(context: RequestContext, turn_number: int) -> Iterator[Decision]:
    """Check the interrupted command, which had no event after it, and summarize the turn."""
    workspace = context.workspace
    changes = list_interrupted_changes(workspace, turn_number)
    if changes and workspace.settings.rule_levels.get(RULE_NAME) != "off":
        observed = iterate_observed_discards(workspace, context.conversation.session_id, changes)
        if discards := list(filter(is_still_missing, observed)):
            store_discards(workspace, turn_number, discards)
            subject = "the interrupted command"
            yield Decision(
                reason=format_observed_discards(workspace, discards, subject, directory=None)
            )
    yield from report_once(context, build_turn_report(workspace, turn_number).format_text())
