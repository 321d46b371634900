"""`mode = "repair"`: runs a call with its verified repair, in place of refusing it."""

lazy from collections.abc import Iterator, Sequence

from stet.policy.cache import compute_key, get_cached_value, set_cached_value
from stet.policy.context import CallContext, OutcomeContext
from stet.policy.models import CallStatus, Decision
lazy from stet.analysis.analyzer import AnalysisResult
lazy from stet.analysis.models import Finding, Repair, Rule
lazy from stet.policy.action_rewriting import rewrite_action
lazy from stet.policy.approvals import record_clean_call
lazy from stet.policy.decisions import Violation
lazy from stet.policy.edit_simulation import FilePreview
lazy from stet.policy.file_checks import check_file_changes
lazy from stet.settings import Mode
lazy from stet.text import sanitize_for_display

_MAX_LISTED_FINDINGS = 20


def repair_call(context: CallContext, violations: Sequence[Violation]) -> Iterator[Decision]:
    """Yield a pass with the repaired action if that resolves all `violations`, else nothing."""
    modes = {context.workspace.settings.mode, *(item.settings.mode for item in violations)}
    is_enabled = modes == {Mode.REPAIR} and context.conversation.can_rewrite_input
    if not is_enabled or not all(violation.results for violation in violations):
        return
    results = {file: result for item in violations for file, result in item.results.items()}
    repairs = {
        file: repair
        for file, result in results.items()
        if not file.is_secret and (repair := _build_automatic_repair(result))
    }
    texts = {file: repair.text for file, repair in repairs.items()}
    if len(repairs) < len(results) or not (action := rewrite_action(context.call, texts)):
        return
    with CallContext(context.call.replace_action(action), context.workspace) as repaired_context:
        if not _has_expected_result(repaired_context, context.file_previews, texts):
            return
        lines = [
            f"{sanitize_for_display(file.path)}: {line}"
            for file, result in results.items()
            for line in _describe_repair(result, repairs[file])
        ]
        set_cached_value(context.workspace, _get_report_key(repaired_context), "\n".join(lines))
    # Copilot CLI's permission request, which a proxy checks next, still has the original text.
    record_clean_call(context)
    note = "\n".join(f"stet repaired this write. {line}" for line in lines)
    yield Decision(note=note, repaired_action=action)


def report_repair(context: OutcomeContext) -> Iterator[Decision]:
    """Tell the model only now, since the user may have declined the repaired call."""
    if report := get_cached_value(context.workspace, _get_report_key(context)):
        set_cached_value(context.workspace, _get_report_key(context), "")
        if context.outcome.status is not CallStatus.FAILED:
            yield Decision(
                reason=f"stet repaired this call before it ran:\n{report}\nThe file differs from"
                " the text that you sent. Do not write it again, and read it before you edit it."
            )


def _build_automatic_repair(result: AnalysisResult) -> Repair | None:
    repair = None if any(map(_needs_model, result.findings)) else result.build_repair()
    # Bytes that are not UTF-8 cannot be sent to the agent.
    return (
        repair if repair and repair.text.encode(errors="ignore").decode() == repair.text else None
    )


def _needs_model(finding: Finding) -> bool:
    """Only the model can write code that never existed, and it must not be sent a secret."""
    return finding.has_instruction or finding.is_in_new_file or finding.rule == Rule.REDACTED_SECRET


def _has_expected_result(
    context: CallContext, original_files: list[FilePreview], texts: dict[FilePreview, str]
) -> bool:
    """Whether the repaired call writes `texts`, changes nothing else, and passes the checks."""
    expected_texts = {file.real_path: texts.get(file, file.new_text) for file in original_files}
    if {file.real_path: file.new_text for file in context.file_previews} != expected_texts:
        return False
    return all(isinstance(result, Decision) for result in check_file_changes(context))


def _describe_repair(result: AnalysisResult, repair: Repair) -> list[str]:
    findings = [finding for finding in result.findings if finding.rule != Rule.SHRINK]
    lines = [
        f"restored {finding.loss_description} at line {finding.line}."
        if finding.lost_lines
        else f"corrected line {finding.line}. {finding.summary}"
        for finding in findings[:_MAX_LISTED_FINDINGS]
    ]
    if len(findings) > len(lines):
        lines.append(f"and {len(findings) - len(lines)} more.")
    return lines + repair.notes


def _get_report_key(context: CallContext) -> str:
    return compute_key(context.call_key, "repair")
