"""The entry point of the analysis."""

from functools import cached_property, partial
lazy from collections.abc import Callable, Iterable, Sequence, Set
lazy from typing import Final

from stet.analysis.models import (
    ALL_RULES,
    Finding,
    ProjectView,
    Repair,
    Rule,
    RuleContext,
    Severity,
)
from stet.analysis.rules.registry import RULE_DEFINITIONS, RuleDefinition
lazy from stet.analysis import messages
lazy from stet.analysis.repair import builder
lazy from stet.analysis.source import TextChange
lazy from stet.settings import Settings

_SEVERITIES_BY_LEVEL = frozendict(notice=Severity.INFO, error=Severity.ERROR)


class AnalysisResult:
    """The findings of a change, ordered by line. Immutable: filtering returns another result.

    `findings` are the errors and warnings. `load_notices` runs on the first access to `notices`,
    so a caller that only decides on a tool call never pays for the rules that cannot refuse it.
    """

    def __init__(
        self,
        change: TextChange,
        findings: Iterable[Finding] = (),
        load_notices: Callable[[], Iterable[Finding]] = tuple,
    ) -> None:
        self.change: Final = change
        self.findings: Final = _sort_by_line(findings)
        self._load_notices = load_notices
        self._repairs: dict[tuple[Finding, ...], Repair | str] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process sends its notices, since `load_notices` cannot be pickled."""
        return AnalysisResult, (self.change, self.findings, partial(tuple, self.notices))

    @cached_property
    def notices(self) -> tuple[Finding, ...]:
        return _sort_by_line(self._load_notices())

    @property
    def all_findings(self) -> tuple[Finding, ...]:
        return _sort_by_line(self.findings + self.notices)

    def filter_findings(self, predicate: Callable[[Finding], bool]) -> AnalysisResult:
        """Return a result with only the findings and notices that satisfy `predicate`."""
        return self.select_findings(lambda findings: filter(predicate, findings))

    def select_findings(
        self, select: Callable[[Sequence[Finding]], Iterable[Finding]]
    ) -> AnalysisResult:
        """Return a result with the subsets that `select` returns for the findings and notices."""
        return AnalysisResult(self.change, select(self.findings), lambda: select(self.notices))

    def format_message(self, findings: Sequence[Finding] | None = None) -> str:
        """Tell a model how to correct `findings` (default: `self.findings`), or return ""."""
        selected = self.findings if findings is None else findings
        return messages.format_message(self.change, selected) if selected else ""

    def build_repair(self, findings: Sequence[Finding] | None = None) -> Repair | None:
        """Return the verified repair of `findings` (default: `self.findings`), or None."""
        repair = self.propose_repair(findings)
        return repair if repair and repair.is_verified else None

    def propose_repair(self, findings: Sequence[Finding] | None = None) -> Repair | None:
        """Like `build_repair`, but the result may have ambiguities, and then needs a review."""
        repair = self._resolve_repair(findings)
        return repair if isinstance(repair, Repair) else None

    def get_decline_reason(self, findings: Sequence[Finding] | None = None) -> str:
        """Return the sentence that says why `propose_repair` returns None, or ""."""
        reason = self._resolve_repair(findings)
        return str(reason) if isinstance(reason, str) else ""

    def _resolve_repair(self, findings: Sequence[Finding] | None) -> Repair | str:
        selected = tuple(self.findings if findings is None else findings)
        if not selected:
            return ""
        if selected not in self._repairs:
            all_findings = _sort_by_line(dict.fromkeys(self.findings + selected))
            self._repairs[selected] = builder.build_repair(self.change, all_findings, selected)
        return self._repairs[selected]


def analyze_change(
    change: TextChange,
    settings: Settings,
    rules: Set[Rule] = ALL_RULES,
    *,
    trust_new_allow: bool = True,
    project: ProjectView | None = None,
    seen_text: str | None = None,
) -> AnalysisResult:
    """Apply `rules` to `change`, at the levels that `settings` give them.

    `RuleContext` describes the keyword arguments.
    """
    project = project or ProjectView()

    def apply_definitions(is_notice: bool, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        for definition in RULE_DEFINITIONS:
            level = settings.rule_levels.get(definition.rule) or definition.get_default_level(
                project
            )
            if definition.rule in rules and level != "off" and (level == "notice") == is_notice:
                context = RuleContext(
                    change, settings, trust_new_allow, findings, project, seen_text
                )
                findings += _apply_definition(definition, context, _SEVERITIES_BY_LEVEL.get(level))
        return findings

    findings = apply_definitions(False, ())
    return AnalysisResult(
        change,
        (finding for finding in findings if not finding.is_notice),
        lambda: (finding for finding in apply_definitions(True, findings) if finding.is_notice),
    )


def _apply_definition(
    definition: RuleDefinition, context: RuleContext, severity: Severity | None
) -> tuple[Finding, ...]:
    """If `severity` is None, each finding keeps its own."""
    if any(map(definition.is_suppressed_by, context.earlier_findings)) or not definition.prefilter(
        context
    ):
        return ()
    # For example, a truncation notice is also a placeholder.
    reported_spans = {(finding.start, finding.end) for finding in context.earlier_findings}
    return tuple(
        finding.copy_with_severity(severity or finding.severity)
        for finding in definition.find_findings(context)
        if finding.rule != Rule.PLACEHOLDER or (finding.start, finding.end) not in reported_spans
    )


def _sort_by_line(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: finding.line))
