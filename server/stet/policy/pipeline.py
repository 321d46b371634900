"""Runs a handler's checks and steps, and merges their results into one decision.

A step is a function of the context that returns None or yields decisions, which carry advice for
the model or notes for the user. A check may also yield violations. Each runs in isolation: an
exception becomes a note for the user, what it has yielded is kept, and the others still run.
"""

lazy from collections.abc import Callable, Iterable, Iterator

from stet.errors import StetError
from stet.policy.cache import is_first_occurrence
from stet.policy.models import Decision, merge_decisions
from stet.text import sanitize_for_display
lazy from stet.filetree.errors import TreeTooLargeError
lazy from stet.policy.approvals import record_clean_call
lazy from stet.policy.auto_repair import repair_call
lazy from stet.policy.context import CallContext, RequestContext
lazy from stet.policy.decisions import Violation, decide_violations

type Step[Context] = Callable[[Context], Iterable[Decision] | None]
type Check = Callable[[CallContext], Iterable[Decision | Violation]]

_MAX_ERROR_LENGTH = 500


def run_steps[Context: RequestContext](
    context: Context, steps: Iterable[Step[Context]]
) -> Decision:
    """Run `steps` in order, then report the problems in any settings that were loaded."""
    all_steps: list[Step[Context]] = [*steps, _report_settings_problems]
    return merge_decisions(
        *(decision for step in all_steps for decision in _run_isolated(context, step))
    )


def run_checks(context: CallContext, checks: Iterable[Check]) -> Decision:
    """Run `checks` and decide on their violations together, so that one retry overrides all."""
    decisions, violations = [], []
    for check in checks:
        for result in _run_isolated(context, check):
            if isinstance(result, Decision):
                decisions.append(result)
            else:
                violations.append(result)
    if not violations:
        return merge_decisions(run_steps(context, [record_clean_call]), *decisions)
    decision = run_steps(context, [lambda context: repair_call(context, violations)])
    if decision.repaired_action:
        return merge_decisions(decision, *decisions)
    refusal = run_steps(context, [lambda context: decide_violations(context, violations)])
    return merge_decisions(refusal, decision, *decisions)


def format_internal_error(error: BaseException) -> str:
    """Describe `error` to the user. `stet doctor` searches hook output for the prefix."""
    cause = str(error) if isinstance(error, StetError) else f"{type(error).__name__}: {error}"
    return f"stet failed: {sanitize_for_display(cause, _MAX_ERROR_LENGTH)}"


def _run_isolated[Context: RequestContext, Result](
    context: Context, step: Callable[[Context], Iterable[Result] | None]
) -> Iterator[Result | Decision]:
    try:
        yield from step(context) or ()
    except TreeTooLargeError as error:
        note = f"stet cannot rewind here, nor check what commands change: {error}"
        yield _report_once(context, note)
    except Exception as error:
        yield Decision(note=format_internal_error(error))


def _report_settings_problems(context: RequestContext) -> Iterator[Decision]:
    for problem in context.list_settings_problems():
        yield _report_once(context, f"stet: {problem}")


def _report_once(context: RequestContext, note: str) -> Decision:
    """Show `note` once per conversation, because every call would produce it again."""
    try:
        if not is_first_occurrence(context.workspace, context.conversation.session_id, note):
            return Decision()
    except StetError as error:
        return Decision(note=f"{note}\n{format_internal_error(error)}")
    return Decision(note=note)
