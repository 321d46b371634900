"""Combines the edits of several findings into one validated repair."""

from collections.abc import Sequence
from itertools import pairwise

from stet.analysis.models import Finding, LostCode, Repair, Rule
from stet.analysis.outline.line_patterns import get_line_pattern
from stet.analysis.placeholders.comments import is_code_line
from stet.analysis.repair.reasons import DeclineReason
from stet.analysis.repair.validation import (
    find_remaining_loss,
    list_result_ambiguities,
    validate_repair,
)
from stet.analysis.source import SourceText, TextChange
from stet.diff.edits import TextEdit, apply_edits, merge_edits
from stet.diff.lines import is_significant_line

# If more lines than this vanish away from the placeholders, the change may be a rewrite.
_MAX_UNEXPLAINED_LINES = 40


def build_repair(
    change: TextChange, all_findings: Sequence[Finding], selected_findings: Sequence[Finding]
) -> Repair | str:
    """Return the repair of `selected_findings`, or a sentence that says why there is none."""
    selected = set(selected_findings)
    if any(finding.rule == Rule.SHRINK for finding in selected):
        return DeclineReason.UNEXPLAINED_SHRINK
    local_findings = [finding for finding in all_findings if finding.rule != Rule.SHRINK]
    findings = [finding for finding in local_findings if finding in selected]
    for finding in findings:
        if finding.edits is None:
            return finding.ambiguities[0] if finding.ambiguities else DeclineReason.AMBIGUOUS_LOSS
    if _has_overlapping_edits(findings):
        return DeclineReason.OVERLAPPING_EDITS
    edits = _collect_edits(findings)
    repaired = SourceText(change.path, apply_edits(change.new.original, edits))
    lost_codes = [finding.lost_code for finding in findings if finding.lost_code]
    is_complete = len(findings) == len(local_findings)
    # After a partial repair, the remaining placeholders may be the cause of syntax errors.
    reference_versions = [change.old] if lost_codes and is_complete else [change.old, change.new]
    if (reason := validate_repair(change, repaired, lost_codes, reference_versions)) and (
        is_complete or isinstance(build_repair(change, local_findings, local_findings), str)
    ):
        return reason
    complete = repaired
    if not is_complete:
        complete_text = apply_edits(change.new.original, _collect_edits(local_findings))
        complete = SourceText(change.path, complete_text)
    remaining_loss = find_remaining_loss(change, complete.original)
    ambiguities = [ambiguity for finding in findings for ambiguity in finding.ambiguities]
    placeholders = [finding for finding in findings if finding.rule == Rule.PLACEHOLDER]
    if placeholders and is_complete:
        ambiguities += list_result_ambiguities(change, repaired)
    if remaining_loss:
        restored_count = sum(finding.lost_lines for finding in local_findings)
        ambiguities += _list_loss_ambiguities(
            change.old, placeholders, remaining_loss, restored_count
        )
    notes = [
        f"The placeholder on line {finding.line} also asks for a change, which the repair does"
        f" not make: {finding.text}"
        for finding in placeholders
        if finding.has_instruction
    ]
    if remaining_loss:
        notes.append(
            f"Code vanished elsewhere too, and stays out: {remaining_loss.description},"
            f" from line {remaining_loss.line_indexes[0] + 1} of the old text."
        )
    return Repair(edits, repaired.original, notes, list(dict.fromkeys(ambiguities)))


def _list_loss_ambiguities(
    old: SourceText, placeholders: list[Finding], remaining_loss: LostCode, restored_count: int
) -> list[str]:
    """Return an ambiguity for each of `placeholders` that may also stand for `remaining_loss`."""
    is_rewrite = remaining_loss.line_count > max(restored_count, _MAX_UNEXPLAINED_LINES)
    # An import stays out of an expansion on purpose, if nothing uses it.
    import_pattern = get_line_pattern("importStart")
    remaining_indexes = {
        i for i in remaining_loss.line_indexes if not import_pattern.match(old.stripped_lines[i])
    }
    return [
        f"The placeholder on line {finding.line} may also stand for the code that stays out."
        for finding in placeholders
        if is_rewrite or not finding.lost_lines or _adjoins_loss(old, finding, remaining_indexes)
    ]


def _adjoins_loss(old: SourceText, finding: Finding, remaining_indexes: set[int]) -> bool:
    """Whether only blank lines and delimiters separate the restored lines from a lost line."""
    line_indexes, lines = finding.lost_line_indexes, old.stripped_lines
    for line_range in (range(line_indexes[0] - 1, -1, -1), range(line_indexes[-1] + 1, len(lines))):
        index = next((i for i in line_range if is_significant_line(lines[i])), -1)
        # A single lost comment is usually the heading of the next block.
        if index in remaining_indexes and (
            is_code_line(lines[index]) or index + line_range.step in remaining_indexes
        ):
            return True
    return False


def _has_overlapping_edits(findings: Sequence[Finding]) -> bool:
    """Placeholders may delete the same blank lines. Other rules must edit disjoint ranges."""
    ranges = sorted(
        (edit.start, edit.end, finding.rule == Rule.PLACEHOLDER)
        for finding in findings
        for edit in finding.edits or ()
    )
    return any(
        start < end and not (is_placeholder and is_next_placeholder)
        for (_, end, is_placeholder), (start, _, is_next_placeholder) in pairwise(ranges)
    )


def _collect_edits(findings: Sequence[Finding]) -> list[TextEdit]:
    """Merge the edits of `findings`. Insertions at one offset follow the order of the old text."""
    ordered_findings = sorted(
        findings,
        key=lambda finding: finding.lost_line_indexes[0] if finding.lost_line_indexes else 0,
    )
    return merge_edits(edit for finding in ordered_findings for edit in finding.edits or ())
