"""Findings at their positions in a document. Small edits shift them without a new analysis."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from lsprotocol import types
from pygls.uris import from_fs_path

from stet.analysis.models import Severity
from stet.directories import get_bundled_path
from stet.lsp.diagnostics.file_state import DocumentSnapshot, FileReport
from stet.lsp.diagnostics.text_state import FindingSummary
from stet.lsp.documents import ContentChange
from stet.lsp.line_index import LineIndex, Position, PositionEncoding, build_range

_UNCHECKED_CODE = "unchecked"
_NON_RULE_SECTIONS = {
    _UNCHECKED_CODE: ("language-server.md", "diagnostics"),
    "dead-end": ("dead-ends.md", "dead-ends"),
}
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.INFO: types.DiagnosticSeverity.Information,
}


@dataclass(frozen=True)
class PositionedFinding:
    start: Position
    end: Position
    summary: FindingSummary

    def to_diagnostic(self) -> types.Diagnostic:
        return types.Diagnostic(
            range=build_range(self.start, self.end),
            message=self.summary.message,
            severity=_SEVERITIES[self.summary.severity],
            code=self.summary.code,
            code_description=build_code_description(self.summary.code),
            source="stet",
        )

    def has_common_line(self, start: Position, end: Position) -> bool:
        return self.start[0] <= end[0] and start[0] <= self.end[0]


class PositionMapper:
    """Converts offsets in `text` to positions. An editor strips the BOM of a file that it opens."""

    def __init__(self, text: str, encoding: PositionEncoding, *, is_buffer: bool) -> None:
        self.encoding = encoding
        self.hidden_prefix = "\ufeff" if not is_buffer and text.startswith("\ufeff") else ""
        self._line_index = LineIndex(text.removeprefix(self.hidden_prefix), encoding)

    def get_position(self, offset: int) -> Position:
        return self._line_index.get_position(max(offset - len(self.hidden_prefix), 0))

    def locate_finding(self, summary: FindingSummary) -> PositionedFinding:
        start, end = self.get_position(summary.start), self.get_position(summary.end)
        if start == end:  # an empty range is hard to see and to hover over
            line = self._line_index.lines[start[0]].rstrip("\r\n")
            start, end = (start[0], 0), (start[0], self.encoding.measure_width(line))
        return PositionedFinding(start, end, summary)


@cache
def build_code_description(code: str) -> types.CodeDescription:
    """Link a diagnostic `code` to the copy of the manual that is installed with the server."""
    page, heading = _NON_RULE_SECTIONS.get(code, ("rules.md", code))
    # `Path.as_uri` would import `urllib.request` before the first diagnostic.
    return types.CodeDescription(f"{from_fs_path(get_bundled_path('docs', page))}#{heading}")


def convert_report(
    report: FileReport, document: DocumentSnapshot | None, encoding: PositionEncoding
) -> list[PositionedFinding]:
    """`document` is None if the file is closed."""
    if report.unchecked_reason:
        message = f"stet left this file unchecked: {report.unchecked_reason}."
        summary = FindingSummary(_UNCHECKED_CODE, Severity.WARNING, 0, 0, message)
        return [PositionedFinding((0, 0), (0, 0), summary)]
    if report.state is None or not report.state.findings:
        return []
    mapper = PositionMapper(report.state.text, encoding, is_buffer=report.is_buffer)
    findings = [mapper.locate_finding(summary) for summary in report.state.findings]
    if document is None or report.is_buffer:
        return findings
    return convert_disk_findings(findings, document)


def convert_disk_findings(
    findings: list[PositionedFinding], document: DocumentSnapshot
) -> list[PositionedFinding]:
    """Show the `findings` of the file on disk in a `document` that has another text."""
    last_line_index = document.text.count("\n")
    if document.has_unsaved_changes:
        prefix = "Changed on disk, under your unsaved edits; saving overwrites that change."
    else:
        prefix = "Changed on disk; reload to fix it."
    return [
        PositionedFinding(
            position := (min(finding.start[0], last_line_index), 0),
            position,
            replace(finding.summary, message=f"{prefix} {finding.summary.message}"),
        )
        for finding in findings
    ]


def shift_findings(
    findings: list[PositionedFinding], changes: Iterable[ContentChange], encoding: PositionEncoding
) -> list[PositionedFinding]:
    """Return `findings` at their positions after `changes`."""
    for change in changes if findings else ():
        *full_lines, last_line = encoding.split_lines(change.inserted_text)
        column = encoding.measure_width(last_line) + (0 if full_lines else change.start[1])
        new_end = change.start[0] + len(full_lines), column
        findings = [_shift_finding(finding, change, new_end) for finding in findings]
    return findings


def _shift_finding(
    finding: PositionedFinding, change: ContentChange, new_end: Position
) -> PositionedFinding:
    """`new_end` is the end of the inserted text."""

    def shift_position(position: Position) -> Position:
        if position < change.end:
            return min(position, change.start)
        if position[0] == change.end[0]:
            return new_end[0], new_end[1] + position[1] - change.end[1]
        return position[0] + new_end[0] - change.end[0], position[1]

    if finding.end <= change.start:
        return finding
    start, end = shift_position(finding.start), shift_position(finding.end)
    return PositionedFinding(start, end, finding.summary)
