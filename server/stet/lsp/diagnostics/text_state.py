"""The current text of a file, on disk or in a buffer, with its baseline and its findings."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

from stet.analysis.analyzer import AnalysisResult
from stet.analysis.models import NO_BASELINE_SUMMARY, Finding, Severity
from stet.analysis.source import TextChange
from stet.check.acceptances import load_acceptances
from stet.check.baseline import advance_baseline
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin, FindingKey, get_active_keys
from stet.check.related_changes import find_related_changes
from stet.check.scope import UncheckedError
from stet.diff.lines import get_significant_lines
from stet.lsp.buffer_text import convert_representation
from stet.lsp.diagnostics.unresolved_losses import (
    UnresolvedLoss,
    add_loss,
    remove_restored_losses,
)
from stet.workspace import Workspace
lazy from stet.analysis.removed_lines import Reinsertion
lazy from stet.storage.database import StoreError


@dataclass(frozen=True)
class FindingSummary:
    """What a diagnostic needs of a finding, which holds several copies of both texts."""

    code: str
    severity: Severity
    start: int
    end: int
    message: str
    lost_text: str = ""


class TextState:
    """`baseline` advances only when `text` is replaced, so new settings can check `text` again.

    Typing can introduce only placeholders. A finding of another rule comes from a full write. Its
    key then stays in `active_keys`, and it is reported for as long as the analyzer still finds it.
    `findings` includes the notices.
    """

    def __init__(self, workspace: Workspace, path: str, baseline: str | None) -> None:
        self.baseline = baseline
        self.text = baseline or ""
        self.findings: list[FindingSummary] = []
        self.active_keys: frozenset[FindingKey] = frozenset()
        self.unchecked_reason = ""
        self.has_unreported_loss = False  # some lost code has no finding any more
        self._workspace = workspace
        self._path = path
        self._written_text: str | None = None  # of the last full write, until it is committed
        self._initial_placeholders: frozenset[str] = frozenset()  # older than any baseline
        self._cached_result: AnalysisResult | None = None
        self._notice_keys: frozenset[FindingKey] = frozenset()
        self._losses: tuple[UnresolvedLoss, ...] = ()

    @property
    def is_damaged(self) -> bool:
        return any(finding.severity != Severity.INFO for finding in self.findings)

    @property
    def retained_texts(self) -> list[str]:
        return [self.text, self.baseline or "", *(loss.baseline for loss in self._losses)]

    def apply_write(self, text: str) -> None:
        """Replace the whole text, and apply all rules."""
        # A text that is only extended may have been the first part of a slow write.
        if not text.startswith(self.text):
            self.advance_baseline()
        self.text = self._written_text = text
        self.recheck_text()

    def apply_edit(self, text: str) -> None:
        """Apply a manual edit."""
        if text == self.text:
            return
        if self._written_text == self.text and self.text.strip():
            self.commit_baseline()
        self.text, previous_notice_keys = text, self._notice_keys
        self._store_result(self._check_current_text())
        # A notice that was resolved stays inactive, or later typing would raise it again.
        self.active_keys -= previous_notice_keys - self._notice_keys

    def restore_state(
        self, text: str, baseline: str | None, active_keys: frozenset[FindingKey] = frozenset()
    ) -> None:
        """Return to an earlier state."""
        self.text, self.baseline, self.active_keys = text, baseline, active_keys
        self._written_text = None
        self._store_result(self._check_current_text())

    def reinterpret_as_edit(self) -> None:
        """The last write was a manual edit, so what it removed is not a loss."""
        self._losses = tuple(loss for loss in self._losses if loss.baseline != self.baseline)
        self.restore_state(self.text, self.baseline)

    def copy_with_text(self, text: str) -> Self:
        """Return a copy for `text`, the disk's or the editor's form of the same content."""
        state = copy(self)
        if text != self.text:
            baseline = self.baseline and convert_representation(self.baseline, self.text, text)
            state._losses = tuple(
                replace(loss, baseline=convert_representation(loss.baseline, self.text, text))
                for loss in self._losses
            )
            state.restore_state(text, baseline if self.findings else text, self.active_keys)
        return state

    def apply_baseline(self, baseline: str | None) -> None:
        """Check the text with all rules, as if it had just been written over `baseline`."""
        self.baseline, self._written_text = baseline, self.text
        self.recheck_text()

    def commit_baseline(self) -> None:
        """Make the text the baseline, unless it has findings or is unchecked."""
        if not self.findings and not self.unchecked_reason:
            self.baseline, self._written_text = self.text, None
            self.active_keys = frozenset()
            self._initial_placeholders = frozenset()

    def advance_baseline(self) -> None:
        """Call this before the text is replaced. A damaged text counts as repaired."""
        if not self.text.strip():
            return
        self.commit_baseline()
        if self.findings:
            self.baseline = advance_baseline(self.baseline, self.text, self.get_result())

    def recheck_text(self) -> None:
        """Compute the findings again, with the current settings and filters."""
        if self._written_text is not None:
            result = self._check_text(self.baseline, self._written_text, ChangeOrigin.STORED_FILE)
            self.active_keys = get_active_keys(result)
            if self._written_text == self.text:
                self._store_result(result)
                return
        self._store_result(self._check_current_text())

    def get_result(self) -> AnalysisResult:
        """Return the analysis behind `findings`. It is computed again if it was released."""
        return self._cached_result or self._check_current_text()

    def release_result(self) -> None:
        self._cached_result = None

    def reinsert_unreported_losses(self) -> list[Reinsertion]:
        """Return one result per loss that has no finding and no acceptance, newest first."""
        excluded_lines = self._get_reported_lines()
        with suppress(StoreError):
            acceptances = load_acceptances(self._workspace, self._path)
            excluded_lines |= {*acceptance.missing_lines for acceptance in acceptances}
        return [
            reinsertion
            for loss in self._losses
            if (reinsertion := loss.reinsert_lines(self._path, self.text, excluded_lines))
        ]

    def has_unknown_loss(self, finding: Finding) -> bool:
        """Return whether `finding` is a placeholder that predates every known baseline."""
        return not finding.lost_lines and finding.text in self._initial_placeholders

    def summarize_finding(self, finding: Finding) -> FindingSummary:
        message = NO_BASELINE_SUMMARY if self.has_unknown_loss(finding) else finding.summary
        return FindingSummary(
            finding.rule, finding.severity, finding.start, finding.end, message, finding.lost_text
        )

    def _check_current_text(self) -> AnalysisResult:
        return self._check_text(self.baseline, self.text, ChangeOrigin.TYPING, self.active_keys)

    def _check_text(
        self,
        baseline: str | None,
        text: str,
        origin: ChangeOrigin,
        active_keys: frozenset[FindingKey] = frozenset(),
    ) -> AnalysisResult:
        self._cached_result, self.unchecked_reason = None, ""
        try:
            return check_file(
                self._workspace,
                self._path,
                baseline,
                text,
                origin,
                related_changes=find_related_changes(self._workspace, [self._path]),
                active_keys=active_keys,
            )
        except UncheckedError as error:
            self.unchecked_reason = str(error)
            return AnalysisResult(TextChange(self._path, "", ""))

    def _store_result(self, result: AnalysisResult) -> None:
        if any(finding.lost_lines for finding in result.findings):
            self._losses = add_loss(self._losses, result, self.active_keys)
        else:
            result = self._resume_loss() or result
        if self.baseline is None:
            self._initial_placeholders = frozenset(finding.text for finding in result.findings)
        self.findings = [self.summarize_finding(finding) for finding in result.all_findings]
        self._notice_keys = get_active_keys(AnalysisResult(result.change, result.notices))
        self._cached_result = result if self.findings else None
        reported_lines = self._get_reported_lines()
        self.has_unreported_loss = any(loss.lost_lines - reported_lines for loss in self._losses)

    def _get_reported_lines(self) -> set[str]:
        return {*get_significant_lines(finding.lost_text) for finding in self.findings}

    def _resume_loss(self) -> AnalysisResult | None:
        """If the text shows an unresolved loss again, return to its baseline and its findings."""
        self._losses = remove_restored_losses(self._losses, self.text)
        for loss in self._losses:
            active_keys = self.active_keys | loss.active_keys
            if (loss.baseline, active_keys) == (self.baseline, self.active_keys):
                continue  # the caller has just made this check
            result = self._check_text(loss.baseline, self.text, ChangeOrigin.TYPING, active_keys)
            if any(map(loss.is_reported_by, result.findings)):
                self.baseline, self.active_keys = loss.baseline, active_keys
                self._written_text = None
                return result
        return None
