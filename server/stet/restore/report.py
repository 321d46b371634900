"""The text report of a restore."""

lazy from collections.abc import Iterator

from stet.analysis.models import Finding, Rule
from stet.check.report import format_file_notice, format_finding
from stet.restore.models import Proposal, RestoreAction, RestoreOutcome
from stet.styles import BOLD, CYAN, DIM, GREEN, RED, StyleFunction, ignore_style
from stet.text import encode_text, sanitize_for_display
lazy from stet.diff.unified import format_unified_diff
lazy from stet.turns.patches import format_patch

_MAX_LOST_LINES = 200
_MAX_LINE_LENGTH = 1000
_DIFF_STYLES = frozendict({"+": GREEN, "-": RED, "@": CYAN})


def format_outcome(outcome: RestoreOutcome) -> str:
    """Return the settings problems, the diff if one was requested, and the report as plain text."""
    lines = [f"stet: {problem}" for problem in outcome.settings_problems]
    if outcome.action == RestoreAction.DIFF:
        # Bytes that are not UTF-8 cannot be sent to a client.
        diff = encode_text(format_diff(outcome)).decode(errors="replace")
        lines += diff.split("\n")[:-1]
    return "\n".join([*lines, *format_report(outcome, ignore_style)])


def format_diff(outcome: RestoreOutcome) -> str:
    """Return the planned changes as a patch for `git apply`."""
    version_patches = "".join(map(format_patch, outcome.version_changes))
    return version_patches + "".join(
        format_unified_diff(path, encode_text(plan.original_text), encode_text(plan.restored_text))
        for path, plan in outcome.changed_plans.items()
    )


def format_report(outcome: RestoreOutcome, style: StyleFunction) -> Iterator[str]:
    """Yield the lines that describe what was restored, not restored and skipped."""
    for path in outcome.undone_paths:
        yield f"{sanitize_for_display(path)}: reverted to its content before the restore"
    for change in outcome.version_changes:
        verb = "restored" if outcome.action == RestoreAction.WRITE else "would restore"
        subject = "the deleted file" if change.old_content is None else "that version"
        yield f"{style(f'{sanitize_for_display(change.path)}:', BOLD)} {verb} {subject}"
    for path, plan in outcome.plans.items():
        styled_path = style(f"{sanitize_for_display(path)}:", BOLD)
        for finding in plan.restored_findings:
            yield f"{styled_path} {sanitize_for_display(_describe_repair(finding, outcome.action))}"
        for note in plan.notes:
            yield format_file_notice(path, "note", note, style)
        for finding, explanation, proposal in plan.unrestored_findings:
            yield from format_finding(path, finding, finding.summary, style)
            yield f"  Not restored. {explanation}"
            if proposal:
                yield from format_proposal(path, proposal, style)
            elif finding.rule != Rule.SHRINK:
                yield from _format_lost_lines(finding.lost_text, style)
    for path, message in sorted(outcome.skipped_files.items()):
        yield format_file_notice(path, "skipped", message, style)
    if any(item.proposal for plan in outcome.plans.values() for item in plan.unrestored_findings):
        yield "`stet restore --force` applies the proposals."
    if outcome.changed_plans or outcome.version_changes:
        if outcome.action == RestoreAction.WRITE:
            yield "`stet restore --undo` reverts this restore."
    elif outcome.is_complete and outcome.action != RestoreAction.UNDO:
        yield "Nothing to restore."


def format_proposal(path: str, proposal: Proposal, style: StyleFunction) -> Iterator[str]:
    """Yield the ambiguities of `proposal`, and then its hunks."""
    yield from (f"  {ambiguity}" for ambiguity in proposal.repair.ambiguities)
    diff = format_unified_diff(path, encode_text(proposal.text), encode_text(proposal.repair.text))
    yield from (f"  {line}" for line in list(format_diff_lines(diff, style))[2:])


def format_diff_lines(diff: str, style: StyleFunction) -> Iterator[str]:
    """Yield the lines of `diff` for display, which is no longer a valid patch."""
    for line in diff.split("\n")[:-1]:
        yield style(_format_source_line(line), _DIFF_STYLES.get(line[0], "0"))


def _format_source_line(line: str) -> str:
    return sanitize_for_display(line.rstrip("\r\n").expandtabs(4), _MAX_LINE_LENGTH)


def _describe_repair(finding: Finding, action: RestoreAction) -> str:
    is_written = action == RestoreAction.WRITE
    if finding.rule == Rule.SHRINK:
        return f"{'reverted' if is_written else 'would revert'} to the previous text"
    if finding.lost_lines:
        return f"{'restored' if is_written else 'would restore'} {finding.loss_description}"
    if finding.rule == Rule.PLACEHOLDER:
        return (
            f"{'removed' if is_written else 'would remove'} a redundant placeholder: {finding.text}"
        )
    return f"{'repaired' if is_written else 'would repair'} line {finding.line}: {finding.summary}"


def _format_lost_lines(lost_text: str, style: StyleFunction) -> Iterator[str]:
    if not lost_text.strip():
        return
    lines, gutter = lost_text.rstrip().split("\n"), style("       |", DIM)
    yield "  The old lines, to choose from:"
    for line in lines[:_MAX_LOST_LINES]:
        yield f"{gutter} {_format_source_line(line)}"
    if len(lines) > _MAX_LOST_LINES:
        yield f"{gutter} and {len(lines) - _MAX_LOST_LINES} more"
