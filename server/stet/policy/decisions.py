"""Decides on a call with violations: deny it, ask the user, or let an identical retry pass."""

from dataclasses import dataclass, field
lazy from collections.abc import Callable, Iterator, Mapping, Sequence

from stet.policy.approvals import check_prior_approval, record_approval
from stet.policy.cache import compute_key
from stet.policy.context import CallContext
from stet.policy.models import Decision, DecisionKind
from stet.settings import Mode, Settings
from stet.storage.database import StoreError
from stet.storage.policy import add_decision, list_decisions
lazy from stet.analysis.analyzer import AnalysisResult
lazy from stet.check.baseline import save_baseline
lazy from stet.policy.edit_simulation import FilePreview
lazy from stet.policy.turn_events import record_confirmed_retry

_MAX_REASON_LENGTH = 8000  # Claude Code truncates a hook's text at 10,000 characters.


@dataclass(frozen=True)
class Violation:
    """A check's reason for stopping a call."""

    reason: str  # For the model: what is wrong and what to do instead.
    summary: str  # For the user: one line.
    retry_key: str  # Equal for an identical call in an unchanged workspace.
    effect_keys: Sequence[str]  # Equal for one call at every interceptor; see `approvals`.
    settings: Settings  # Those of the affected workspace.
    # The damaged files. Their old text is saved if the call may run.
    results: Mapping[FilePreview, AnalysisResult] = field(default_factory=dict)
    save_targets: Sequence[Callable[[], None]] = ()  # These are called if the call may run.
    unsavable_reason: str = ""  # If set, the loss cannot be undone, and no retry confirms it.


def decide_violations(context: CallContext, violations: Sequence[Violation]) -> Iterator[Decision]:
    """Yield the decision on a call. If the store fails, a call that damages files is denied."""
    violation = _merge_violations(violations)
    try:
        yield _decide_violation(context, violation)
    except StoreError:
        if violation.results or violation.save_targets:
            yield _build_denial(
                violation, "A repeat is refused too: stet cannot save the old text."
            )
        raise


def _merge_violations(violations: Sequence[Violation]) -> Violation:
    reason = "\n".join(violation.reason for violation in violations)
    return Violation(
        reason if len(reason) <= _MAX_REASON_LENGTH else f"{reason[:_MAX_REASON_LENGTH]}…",
        violations[0].summary,
        compute_key(*(violation.retry_key for violation in violations)),
        [effect_key for violation in violations for effect_key in violation.effect_keys],
        violations[0].settings,
        {file: result for item in violations for file, result in item.results.items()},
        [save_targets for item in violations for save_targets in item.save_targets],
        "; ".join(item.unsavable_reason for item in violations if item.unsavable_reason),
    )


def _decide_violation(context: CallContext, violation: Violation) -> Decision:
    kind, has_prior_approval = _record_attempt(context, violation)
    if kind is DecisionKind.DENY:
        return _build_denial(violation, _describe_retry_policy(violation))
    if has_prior_approval:
        return Decision()
    for file in violation.results:
        if file.old_text is not None:
            save_baseline(context.get_workspace(file.root), file.path, file.old_text)
    for save_targets in violation.save_targets:
        save_targets()
    if kind is DecisionKind.ASK:
        # An agent's prompt may show only the start of the reason.
        warning = " stet cannot undo this." if violation.unsavable_reason else ""
        note = f"stet: {violation.summary}{warning}"
        reason = f"{note}\nThe user decides. stet's message to the agent:\n{violation.reason}"
        return Decision(kind, reason, note)
    record_confirmed_retry(context, violation.summary)
    return Decision(
        note=f"stet let a refused call through, as it was repeated. {violation.summary}"
    )


def _record_attempt(context: CallContext, violation: Violation) -> tuple[DecisionKind, bool]:
    """Return the kind of decision, and whether an earlier interceptor has approved the call.

    One transaction reads and writes the history, so only one of two concurrent retries passes.
    """
    call, conversation, settings = context.call, context.conversation, violation.settings
    should_ask = settings.mode == Mode.ASK and (
        conversation.can_ask() if callable(conversation.can_ask) else conversation.can_ask
    )
    history_key = compute_key(
        conversation.session_id,
        conversation.agent_id,
        conversation.interceptor,
        violation.retry_key,
    )
    attempt_key = call.attempt_id.encode(errors="backslashreplace").decode()
    with context.workspace.database.open_transaction(write=True) as transaction:
        history = list_decisions(transaction, history_key)
        if call.attempt_id and (stored_kind := dict(history).get(attempt_key)):
            return DecisionKind(stored_kind), False  # The same event was delivered twice.
        last_attempt_key, last_kind = history[-1] if history else ("", "")
        is_retry = last_kind == DecisionKind.DENY and not call.is_same_response(last_attempt_key)
        has_prior_approval = check_prior_approval(transaction, conversation, violation.effect_keys)
        if has_prior_approval or (is_retry and _is_retry_allowed(violation)):
            kind = DecisionKind.PASS
        else:
            kind = DecisionKind.ASK if should_ask else DecisionKind.DENY
        add_decision(transaction, history_key, attempt_key, kind.value)
        if kind is not DecisionKind.DENY:
            record_approval(transaction, conversation, violation.effect_keys)
    return kind, has_prior_approval


def _is_retry_allowed(violation: Violation) -> bool:
    settings = violation.settings
    is_enabled = settings.allow_identical_retry and settings.mode != Mode.ASK
    return is_enabled and not violation.unsavable_reason


def _describe_retry_policy(violation: Violation) -> str:
    if violation.unsavable_reason:
        return (
            f"A repeat is refused too: stet cannot save this first ({violation.unsavable_reason})."
            " If it is needed, ask the user to run the command."
        )
    if _is_retry_allowed(violation):
        return "If you really mean it, repeat the identical call, and it will go through once."
    if violation.settings.mode == Mode.ASK:
        return "Only the user can allow it, and cannot be asked here. A repeat is refused too."
    return "This refusal is final: a repeat is refused too."


def _build_denial(violation: Violation, retry_policy: str) -> Decision:
    heading = "stet refused this call; nothing was run or changed."
    return Decision(DecisionKind.DENY, f"{heading}\n{violation.reason}\n{retry_policy}")
