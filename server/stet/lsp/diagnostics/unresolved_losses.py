"""Losses that were reported, and whose code has not returned.

A finding can disappear while its code is still missing: the placeholder is deleted, or the finding
is accepted. The baseline then advances past the lost code. Its former value is kept here, so that
the code can still be restored, and the same damage has the same repair when it reappears.
"""

from dataclasses import dataclass
from functools import cached_property

from stet.analysis.analyzer import AnalysisResult
from stet.analysis.models import Finding, Rule
from stet.analysis.source import TextChange
from stet.check.filters import FindingKey
from stet.diff.lines import get_significant_lines
lazy from stet.analysis.removed_lines import Reinsertion, reinsert_indexed_lines

_MAX_LOSSES = 4  # each holds a text, and costs one more check of each edit


@dataclass(frozen=True)
class UnresolvedLoss:
    """`lost_texts` are the parts of `baseline` that findings reported, with `active_keys`.

    `lost_indexes` are the indexes of their lines.
    """

    baseline: str
    active_keys: frozenset[FindingKey]
    lost_texts: frozenset[str]
    lost_indexes: frozenset[int]

    @cached_property
    def lost_lines(self) -> set[str]:
        return get_significant_lines("\n".join(self.lost_texts))

    def reinsert_lines(self, path: str, text: str, excluded_lines: set[str]) -> Reinsertion | None:
        """Reinsert each lost block, unless `text` or `excluded_lines` has its significant lines."""
        change = TextChange(path, self.baseline, text)
        missing_lines = self.lost_lines - excluded_lines - set(change.new.stripped_lines)
        old_lines = change.old.stripped_lines
        indexes = {index for index in self.lost_indexes if old_lines[index] in missing_lines}
        return reinsert_indexed_lines(change, indexes) if indexes else None

    def is_reported_by(self, finding: Finding) -> bool:
        """A placeholder may stand for more lines by now. Other rules would report a manual cut."""
        finding_lines = get_significant_lines(finding.lost_text)
        if finding_lines.isdisjoint(self.lost_lines):
            return False
        return finding.rule == Rule.PLACEHOLDER or finding_lines <= self.lost_lines


def add_loss(
    losses: tuple[UnresolvedLoss, ...], result: AnalysisResult, active_keys: frozenset[FindingKey]
) -> tuple[UnresolvedLoss, ...]:
    """Return `losses`, newest first, with the loss that `result` reports."""
    lost_texts = frozenset(finding.lost_text for finding in result.findings if finding.lost_lines)
    lost_indexes = frozenset({*finding.lost_line_indexes for finding in result.findings})
    baseline = result.change.old.original
    if losses and losses[0].baseline == baseline:
        active_keys |= losses[0].active_keys
        lost_texts |= losses[0].lost_texts
        lost_indexes |= losses[0].lost_indexes
    loss = UnresolvedLoss(baseline, active_keys, lost_texts, lost_indexes)
    return loss, *[other for other in losses if other.baseline != loss.baseline][: _MAX_LOSSES - 1]


def remove_restored_losses(
    losses: tuple[UnresolvedLoss, ...], text: str
) -> tuple[UnresolvedLoss, ...]:
    lines = set(map(str.strip, text.split("\n"))) if losses else set()
    return tuple(loss for loss in losses if not loss.lost_lines <= lines)
