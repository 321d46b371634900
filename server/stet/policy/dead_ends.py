"""Checks a command against the ledger before it runs, and updates the ledger with its result."""

lazy import copy
lazy from collections.abc import Iterator, Sequence

from stet.policy.cache import compute_key, get_cached_value, set_cached_value
from stet.policy.models import Decision
from stet.storage.policy import delete_effect_approvals
lazy from stet.executable import get_stet_shell_command
lazy from stet.ledger.anchors import AnchorHasher
lazy from stet.ledger.file import find_ledger_root
lazy from stet.ledger.fingerprint import fingerprint_text
lazy from stet.ledger.formatting import (
    describe_entries,
    format_ledger_errors,
    get_safe_id,
    quote_text,
)
lazy from stet.ledger.log_matcher import LogMatcher
lazy from stet.ledger.matching import EntryMatch
lazy from stet.ledger.models import DeclinedError
lazy from stet.ledger.recording import repin_entry, retire_entry
lazy from stet.policy.context import CallContext, OutcomeContext
lazy from stet.policy.decisions import Violation

_MAX_RETEST_MESSAGES = 6
_MAX_TITLE_LENGTH = 160


def check_command(context: CallContext) -> Iterator[Decision | Violation]:
    """A match with an active entry is a violation. A match with a suspect one is only advice."""
    if (lookup := context.dead_end_lookup) is None:
        return
    yield from report_ledger_errors(context, lookup.errors)
    matches = lookup.matches
    for match in matches:
        if not match.may_change_before:
            anchors_key = _compute_anchors_key(match)
            set_cached_value(context.workspace, _compute_cache_key(context, match), anchors_key)
    if active_matches := [match for match in matches if not match.stale_reasons]:
        yield _build_violation(context, active_matches)
    elif matches:
        heading = (
            "stet: this command failed before, but that may no longer hold, so it is a retest."
        )
        yield Decision(reason=describe_entries(heading, matches))


def report_ledger_errors(context: CallContext, errors: list[str]) -> Iterator[Decision]:
    """Tell the user about unreadable lines of the ledger, once per conversation."""
    if errors and context.is_first_occurrence(errors):
        yield Decision(note="\n".join(format_ledger_errors(errors)))


def record_retest_results(context: OutcomeContext) -> Iterator[Decision]:
    """Retire or repin each matched entry for which the outcome is conclusive."""
    if not (matches := context.dead_end_matches):
        return
    directory, outcome = context.start_directory, context.outcome
    hasher = AnchorHasher(find_ledger_root(directory))
    log_matcher = LogMatcher(hasher, directory, fingerprint_text(outcome.output))
    messages, inconclusive_matches = [], []
    for match in matches:
        if outcome.exit_code == 0 and match.determines_exit_code and not match.unconfirmed_key:
            retire_entry(directory, match.entry["id"], "the command succeeded")
            messages.append(f"stet: that worked, so dead end {get_safe_id(match)} is retired.")
        elif log_matcher.matches_entry(match.entry) and _has_tested_current_anchors(context, match):
            if match.unconfirmed_key:
                hasher.private_fingerprints.add_command_key(
                    match.entry["id"], match.unconfirmed_key
                )
            try:
                if match.stale_reasons:
                    repin_entry(directory, match.entry["id"], "the command failed the same way")
            except DeclinedError:
                continue  # All its anchors are deleted, so the entry stays suspect.
            repinned_match = copy.copy(match)
            repinned_match.stale_reasons = []
            heading = "stet: this dead end still fails the same way."
            messages.append(describe_entries(heading, [repinned_match]))
        else:
            inconclusive_matches.append(match)
    if inconclusive_matches:
        heading = (
            "stet cannot tell from this run whether a recorded dead end still holds. If you can,"
            f" run `{get_stet_shell_command()} deadend verify"
            f" {get_safe_id(inconclusive_matches[0])}` with --still-fails or --now-works."
        )
        messages.append(describe_entries(heading, inconclusive_matches))
    yield from (Decision(reason=message) for message in messages[:_MAX_RETEST_MESSAGES])
    with context.workspace.database.open_transaction(write=True) as transaction:
        delete_effect_approvals(transaction, _compute_effect_keys(matches))


def _build_violation(context: CallContext, matches: Sequence[EntryMatch]) -> Violation:
    heading = "This command is a recorded dead end, and nothing that it depends on has changed."
    advice = "Take another approach, or first change the cause."
    title = quote_text(matches[0].entry["title"], _MAX_TITLE_LENGTH)
    entry_versions = [(match.entry["id"], match.entry["updatedAt"]) for match in matches]
    return Violation(
        reason=f"{describe_entries(heading, matches)}\n{advice}",
        summary=f"The command is a recorded dead end: {title}",
        retry_key=compute_key(context.call.cwd, context.call.action, entry_versions),
        effect_keys=_compute_effect_keys(matches),
        settings=context.workspace.settings,
    )


def _has_tested_current_anchors(context: CallContext, match: EntryMatch) -> bool:
    """False after `git stash; make; git stash pop`, or if an anchor was edited during the run."""
    if not match.stale_reasons:
        return True
    if initial_key := get_cached_value(context.workspace, _compute_cache_key(context, match)):
        return initial_key == _compute_anchors_key(match)
    return not match.may_change_after


def _compute_effect_keys(matches: Sequence[EntryMatch]) -> list[str]:
    """Interceptors may quote a command differently, but it matches the same entries at each."""
    return [compute_key("dead end", match.entry["id"]) for match in matches]


def _compute_cache_key(context: CallContext, match: EntryMatch) -> str:
    return compute_key(context.call_key, match.entry["id"])


def _compute_anchors_key(match: EntryMatch) -> str:
    return compute_key(*(anchor_check.current_hash for anchor_check in match.anchor_checks))
