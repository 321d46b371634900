"""The result of checking many files, and the text form of a finding."""

from dataclasses import dataclass, field
lazy from collections.abc import Iterator

from stet.analysis.analyzer import AnalysisResult
from stet.analysis.models import Finding, Rule, Severity
from stet.check.related_changes import RelatedChanges
from stet.styles import BOLD, DIM, RED, YELLOW, StyleFunction
from stet.text import sanitize_for_display

_EXISTING_PLACEHOLDER_SUMMARY = (
    "This placeholder is already committed, so the code it replaced may be in git's history."
)


@dataclass(frozen=True)
class ReportedFinding:
    path: str
    finding: Finding
    summary: str


@dataclass
class CheckReport:
    """Paths are relative to the workspace root."""

    # Only files with findings or notices have a result.
    results: dict[str, AnalysisResult] = field(default_factory=dict)
    # The placeholders that a full scan found in each file's current text.
    scanned_placeholders: dict[str, tuple[Finding, ...]] = field(default_factory=dict)
    # Reasons, for files in scope that could not be checked.
    unchecked_files: dict[str, str] = field(default_factory=dict)
    # Reasons, for named files that are out of scope.
    skipped_files: dict[str, str] = field(default_factory=dict)
    settings_problems: list[str] = field(default_factory=list)
    # By the absolute root of the workspace and of each nested repository.
    related_changes: dict[str, RelatedChanges] = field(default_factory=dict)
    checked_file_count: int = 0

    def list_findings(self) -> list[ReportedFinding]:
        """Return all findings, by path and line. One that a change introduced is listed once."""
        findings = [
            ReportedFinding(path, finding, finding.summary)
            for path, result in self.results.items()
            for finding in result.all_findings
        ]
        locations = {(item.path, item.finding.rule, item.finding.line) for item in findings}
        findings += [
            ReportedFinding(path, finding, _EXISTING_PLACEHOLDER_SUMMARY)
            for path, placeholders in self.scanned_placeholders.items()
            for finding in placeholders
            if (path, finding.rule, finding.line) not in locations
        ]
        return sorted(findings, key=lambda item: (item.path, item.finding.line))

    def merge_report(self, other: CheckReport, path_prefix: str = "") -> None:
        """Add the contents of `other`, with `path_prefix` before each of its paths."""

        def add_prefix[Value](values: dict[str, Value]) -> dict[str, Value]:
            return {path_prefix + path: value for path, value in values.items()}

        self.results |= add_prefix(other.results)
        self.scanned_placeholders |= add_prefix(other.scanned_placeholders)
        self.unchecked_files |= add_prefix(other.unchecked_files)
        self.skipped_files |= add_prefix(other.skipped_files)
        self.settings_problems += [
            problem for problem in other.settings_problems if problem not in self.settings_problems
        ]
        self.related_changes |= other.related_changes
        self.checked_file_count += other.checked_file_count


def format_finding(
    path: str, finding: Finding, summary: str, style: StyleFunction
) -> Iterator[str]:
    """Yield a compiler-style diagnostic, followed by the source line."""
    location = style(f"{sanitize_for_display(path)}:{finding.line}:", BOLD)
    color = RED if finding.severity == Severity.ERROR else YELLOW
    severity, rule = style(f"{finding.severity}:", BOLD, color), style(f"[{finding.rule}]", DIM)
    yield f"{location} {severity} {sanitize_for_display(summary)} {rule}"
    if finding.rule != Rule.SHRINK:
        yield f"{style(f'{finding.line:6} |', DIM)} {sanitize_for_display(finding.text)}"


def format_file_notice(path: str, label: str, message: str, style: StyleFunction) -> str:
    """Return `PATH: LABEL: MESSAGE`."""
    styled_path = style(f"{sanitize_for_display(path)}:", BOLD)
    return f"{styled_path} {style(f'{label}:', BOLD, YELLOW)} {sanitize_for_display(message)}"
