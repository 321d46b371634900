"""The proposed repairs of a file, one for each finding so that each can be accepted alone."""

from stet.analysis.analyzer import AnalysisResult
from stet.analysis.models import Finding, Rule
from stet.restore.history_recovery import MAX_INDIVIDUAL_REPAIRS
from stet.restore.models import Proposal


def list_proposals(result: AnalysisResult, findings: list[Finding]) -> list[Proposal]:
    """Return the proposals for those of `findings` that have a repair."""

    def build_proposals(selections: list[list[Finding]]) -> list[Proposal]:
        return [
            Proposal(selection, result.change.new.original, repair)
            for selection in selections
            if (repair := result.propose_repair(selection))
        ]

    # A proposal is printed, so it must not contain a secret.
    findings = [f for f in findings if f.edits is not None and f.rule != Rule.REDACTED_SECRET]
    if len(findings) <= MAX_INDIVIDUAL_REPAIRS:
        proposals = build_proposals([[finding] for finding in findings])
        # Otherwise the ambiguity is about the combined result.
        if not any(proposal.repair.is_verified for proposal in proposals):
            return proposals
    return build_proposals([findings])
