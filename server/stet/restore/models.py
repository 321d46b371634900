"""The plan and the outcome of a restore."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from stet.analysis.models import Finding, Repair
from stet.turns.models import RecordedChange


class RestoreAction(StrEnum):
    WRITE = auto()
    DIFF = auto()
    UNDO = auto()


class Proposal(NamedTuple):
    """`repair` resolves `findings` in `text`, which is the file after its verified repairs."""

    findings: list[Finding]
    text: str
    repair: Repair


# Takes the path of a file in its repository and a proposal, and returns whether to apply it.
type ProposalReviewer = Callable[[str, Proposal], bool]


class UnrestoredFinding(NamedTuple):
    """`explanation` is for the user. A proposal for several findings is listed with the last."""

    finding: Finding
    explanation: str
    proposal: Proposal | None = None


def reject_proposal(path: str, proposal: Proposal) -> bool:
    return False


def accept_proposal(path: str, proposal: Proposal) -> bool:
    return True


@dataclass
class RestorePlan:
    """The repair of one file."""

    original_text: str
    restored_text: str
    restored_findings: list[Finding] = field(default_factory=list)
    unrestored_findings: list[UnrestoredFinding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class RestoreOutcome:
    """Paths are relative to the workspace root. `skipped_files` maps a path to the reason.

    `version_changes` write a version from the history, where `plans` repair a text.
    """

    action: RestoreAction
    plans: dict[str, RestorePlan] = field(default_factory=dict)
    version_changes: list[RecordedChange] = field(default_factory=list)
    undone_paths: list[str] = field(default_factory=list)
    skipped_files: dict[str, str] = field(default_factory=dict)
    settings_problems: list[str] = field(default_factory=list)

    @property
    def changed_plans(self) -> dict[str, RestorePlan]:
        return {
            path: plan
            for path, plan in self.plans.items()
            if plan.restored_text != plan.original_text
        }

    @property
    def is_complete(self) -> bool:
        """Whether no file was skipped and no finding remains."""
        return not self.skipped_files and not any(
            plan.unrestored_findings for plan in self.plans.values()
        )
