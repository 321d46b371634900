"""Computes the restored text of one file, without writing it."""

from stet.analysis.models import REVERT_WARNING, Finding, Repair, Rule
from stet.check.baseline import find_baseline_text
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.git.objects import apply_checkout_filters, find_filter_names
from stet.restore.history_recovery import MAX_INDIVIDUAL_REPAIRS, recover_from_history
from stet.restore.models import Proposal, ProposalReviewer, RestorePlan, UnrestoredFinding
from stet.restore.proposals import list_proposals
lazy from stet.analysis.analyzer import AnalysisResult
lazy from stet.check.related_changes import RelatedChanges
lazy from stet.workspace import Workspace

_NEW_FILE_NOTE = (
    "no earlier text of this file is known; if code was left out here, it is still missing"
)
_NO_BASELINE = "No earlier text that contains the code is known."
_ONLY_PROPOSED = "The repair is only a proposal."
_ONLY_SHRUNK = f"To revert the file to its previous text, name it. {REVERT_WARNING}"


def plan_changed_file(
    workspace: Workspace,
    path: str,
    text: str,
    result: AnalysisResult,
    related_changes: RelatedChanges | None,
    reviewer: ProposalReviewer,
) -> RestorePlan:
    """Plan the repair of the findings in `result`, other than a shrink."""
    builder = _PlanBuilder(workspace, path, text, related_changes, reviewer)
    builder.repair_change(builder.convert_baseline(result))
    return builder.plan


def plan_named_file(
    workspace: Workspace,
    path: str,
    text: str,
    result: AnalysisResult | None,
    related_changes: RelatedChanges | None,
    reviewer: ProposalReviewer,
) -> RestorePlan:
    """Plan the repair of a file that the user named. `result` is None if it has no findings.

    Also recovers code from the file's history, and reverts to its baseline if it only shrank.
    """
    builder = _PlanBuilder(workspace, path, text, related_changes, reviewer)
    builder.repair_with_history(result and builder.convert_baseline(result))
    return builder.plan


class _PlanBuilder:
    """Applies successive repairs to `plan.restored_text`."""

    def __init__(
        self,
        workspace: Workspace,
        path: str,
        text: str,
        related_changes: RelatedChanges | None,
        reviewer: ProposalReviewer,
    ) -> None:
        self.plan = RestorePlan(text, text)
        self._workspace = workspace
        self._path = path
        self._related_changes = related_changes
        self._reviewer = reviewer
        self._rejected_keys: set[tuple[str, ...]] = set()

    def convert_baseline(self, result: AnalysisResult) -> AnalysisResult:
        """Recheck if git stores the baseline in another form, as with `working-tree-encoding`."""
        baseline_text = result.change.old.original
        converted_text = apply_checkout_filters(self._workspace.root, self._path, baseline_text)
        if converted_text.splitlines() == baseline_text.splitlines():
            return result
        return self._check_against(converted_text)

    def repair_change(self, result: AnalysisResult) -> None:
        plan, baseline_text = self.plan, result.change.old.original
        if not baseline_text and not self._can_read_git_text():
            # The placeholder may be the only evidence of a loss, so it is not removed.
            self._add_unrestored(list(result.findings), _NO_BASELINE)
            return
        # A placeholder hides a `shrink`, which then remains if the repair restores too little.
        was_shrunk = any(f.rule == Rule.SHRINK or f.lost_lines for f in result.findings)
        self._apply_repair(result, _partition_shrinks(result)[1])
        if not baseline_text and any(f.rule == Rule.PLACEHOLDER for f in plan.restored_findings):
            plan.notes.append(_NEW_FILE_NOTE)
        if plan.restored_text != result.change.new.original:
            result = self._check_against(baseline_text)
        if self._review_proposals(result, _partition_shrinks(result)[1]):
            result = self._check_against(baseline_text)
        remaining_shrinks, remaining_findings = _partition_shrinks(result)
        plan.unrestored_findings += _explain_findings(result, remaining_findings)
        if was_shrunk:
            self._add_unrestored(remaining_shrinks, _ONLY_SHRUNK)

    def repair_with_history(self, result: AnalysisResult | None) -> None:
        plan = self.plan
        if result:
            # A placeholder that seems redundant may be a reworded older one, so it is kept until
            # the history has been searched.
            _, findings = _partition_shrinks(result)
            self._apply_repair(result, [finding for finding in findings if finding.lost_lines])
        recovery = recover_from_history(
            self._workspace, self._path, plan.restored_text, has_new_damage=result is not None
        )
        if recovery.recovered_text != plan.restored_text:
            self._repair_placeholders(recovery.recovered_text)
        if recovery.ambiguous_baseline is not None:
            self._repair_placeholders(recovery.ambiguous_baseline)
        if result:
            plan.unrestored_findings.clear()
            self.repair_change(self._check_against(result.change.old.original))
        self._remove_redundant_placeholders(recovery.redundant_placeholders)
        if not plan.restored_findings and all(
            item.finding.rule == Rule.SHRINK for item in plan.unrestored_findings
        ):
            self._revert_shrink(result)

    def _can_read_git_text(self) -> bool:
        """A filter may store the text in a form that stet cannot convert back."""
        return self._workspace.has_git and not find_filter_names(self._workspace.root, [self._path])

    def _check_against(
        self, old_text: str | None, origin: ChangeOrigin = ChangeOrigin.STORED_FILE
    ) -> AnalysisResult:
        return check_file(
            self._workspace,
            self._path,
            old_text or None,
            self.plan.restored_text,
            origin,
            related_changes=self._related_changes,
        )

    def _add_unrestored(self, findings: list[Finding], explanation: str) -> None:
        self.plan.unrestored_findings += [UnrestoredFinding(f, explanation) for f in findings]

    def _apply_repair(self, result: AnalysisResult, findings: list[Finding]) -> None:
        """Repair all `findings`, or failing that, those that have a verified repair."""
        repair = result.build_repair(findings)
        if repair is None and 1 < len(findings) <= MAX_INDIVIDUAL_REPAIRS:
            findings = [finding for finding in findings if result.build_repair([finding])]
            repair = result.build_repair(findings)
        if repair:
            self._record_repair(repair, findings)

    def _review_proposals(self, result: AnalysisResult, findings: list[Finding]) -> bool:
        """Apply the proposals that the reviewer accepts. Return whether the text has changed."""
        accepted_findings = [
            finding
            for proposal in list_proposals(result, findings)
            if self._is_accepted(proposal)
            for finding in proposal.findings
        ]
        if repair := result.propose_repair(accepted_findings):
            self._record_repair(repair, accepted_findings)
        return repair is not None

    def _is_accepted(self, proposal: Proposal) -> bool:
        """Several baselines may lead to one proposal, and the reviewer sees it only once."""
        key = tuple(finding.text + finding.lost_text for finding in proposal.findings)
        if proposal.repair.is_verified or (
            key not in self._rejected_keys and self._reviewer(self._path, proposal)
        ):
            return True
        self._rejected_keys.add(key)
        return False

    def _record_repair(self, repair: Repair, findings: list[Finding]) -> None:
        plan = self.plan
        plan.restored_text = repair.text
        plan.restored_findings += findings
        plan.notes += [
            note for note in (*repair.ambiguities, *repair.notes) if note not in plan.notes
        ]

    def _repair_placeholders(self, old_text: str) -> None:
        def find_losses() -> tuple[AnalysisResult, list[Finding]]:
            result = self._check_against(old_text, ChangeOrigin.PLACEHOLDER_SCAN)
            return result, [finding for finding in result.findings if finding.lost_lines]

        self._apply_repair(*find_losses())
        self._review_proposals(*find_losses())
        self.plan.unrestored_findings = _explain_findings(*find_losses())

    def _remove_redundant_placeholders(self, redundant_texts: set[str]) -> None:
        """Remove the placeholders in `redundant_texts`, and report the others as unrestored."""
        reported_texts = {item.finding.text for item in self.plan.unrestored_findings}
        removable_texts = redundant_texts - reported_texts
        result = self._check_against(None, ChangeOrigin.PLACEHOLDER_SCAN)
        self._apply_repair(
            result, [finding for finding in result.findings if finding.text in removable_texts]
        )
        result = self._check_against(None, ChangeOrigin.PLACEHOLDER_SCAN)
        self._add_unrestored(
            [finding for finding in result.findings if finding.text not in reported_texts],
            _NO_BASELINE,
        )

    def _revert_shrink(self, result: AnalysisResult | None) -> None:
        workspace, plan = self._workspace, self.plan
        baseline_text = (
            result.change.old.original
            if result
            else find_baseline_text(workspace, self._path, plan.restored_text)
        )
        shrinks, _ = _partition_shrinks(self._check_against(baseline_text))
        if baseline_text and shrinks:
            plan.restored_text = apply_checkout_filters(workspace.root, self._path, baseline_text)
            plan.restored_findings, plan.unrestored_findings = shrinks, []
            plan.notes.append(REVERT_WARNING)


def _explain_findings(result: AnalysisResult, findings: list[Finding]) -> list[UnrestoredFinding]:
    """Pair each of `findings` with its proposal, or with the reason why it has none."""
    proposals = list_proposals(result, findings)
    proposed_findings = {finding for proposal in proposals for finding in proposal.findings}
    proposals_by_finding = {proposal.findings[-1]: proposal for proposal in proposals}
    is_individual = len(findings) <= MAX_INDIVIDUAL_REPAIRS
    return [
        UnrestoredFinding(finding, _ONLY_PROPOSED, proposals_by_finding.get(finding))
        if finding in proposed_findings
        else UnrestoredFinding(
            finding,
            result.get_decline_reason([finding] if is_individual else findings)
            or result.get_decline_reason(findings),
        )
        for finding in findings
    ]


def _partition_shrinks(result: AnalysisResult) -> tuple[list[Finding], list[Finding]]:
    """Return the `shrink` findings of `result`, and its other findings."""
    return (
        [finding for finding in result.findings if finding.rule == Rule.SHRINK],
        [finding for finding in result.findings if finding.rule != Rule.SHRINK],
    )
