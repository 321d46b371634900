"""The output formats of `stet check`. Each formatter yields the lines to print."""

import os
lazy import json
lazy from collections.abc import Iterator
lazy from urllib.parse import quote

from stet import __version__
from stet.cli.output import apply_style
from stet.styles import GREEN
from stet.text import format_count, sanitize_for_display
lazy from stet.analysis.messages import RULE_DESCRIPTIONS
lazy from stet.check.report import CheckReport, format_file_notice, format_finding

_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def _format_text(report: CheckReport) -> Iterator[str]:
    findings = report.list_findings()
    for item in findings:
        yield from format_finding(item.path, item.finding, item.summary, apply_style)
    for path, reason in sorted(report.unchecked_files.items()):
        yield format_file_notice(path, "unchecked", reason, apply_style)
    unchecked_suffix = ""
    if report.unchecked_files:
        unchecked_suffix = f" {format_count(len(report.unchecked_files), 'file')} unchecked."
    if not findings:
        summary = f"No findings in {format_count(report.checked_file_count, 'file')}."
        yield summary + unchecked_suffix if unchecked_suffix else apply_style(summary, GREEN)
        return
    file_count = format_count(len({item.path for item in findings}), "file")
    yield f"\n{format_count(len(findings), 'finding')} in {file_count}.{unchecked_suffix}"
    yield "`stet restore PATH` restores the lost code; `--diff` previews that."


def _format_json(report: CheckReport) -> Iterator[str]:
    document: dict[str, object] = {
        "findings": [
            {"path": item.path, **item.finding.to_json()} for item in report.list_findings()
        ]
    }
    if report.unchecked_files:
        document["unchecked"] = [
            {"path": path, "reason": reason}
            for path, reason in sorted(report.unchecked_files.items())
        ]
    yield json.dumps(document, indent=2)


def _format_github(report: CheckReport) -> Iterator[str]:
    """Yield GitHub Actions workflow commands."""

    def escape_value(text: str, delimiters: str = "") -> str:
        return text.translate({ord(char): f"%{ord(char):02X}" for char in "%\r\n" + delimiters})

    for item in report.list_findings():
        finding, escaped_path = item.finding, escape_value(item.path, ":,")
        properties = f"file={escaped_path},line={finding.line},title=stet {finding.rule}"
        message = escape_value(sanitize_for_display(item.summary))
        command = "notice" if finding.is_notice else finding.severity
        yield f"::{command} {properties}::{message}"
    for path, reason in sorted(report.unchecked_files.items()):
        properties = f"file={escape_value(path, ':,')},title=stet"
        yield f"::warning {properties}::Unchecked: {escape_value(reason)}"


def _format_sarif(report: CheckReport) -> Iterator[str]:
    def build_locations(path: str, **properties: object) -> list[object]:
        artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
        return [{"physicalLocation": {"artifactLocation": artifact, **properties}}]

    results = [
        {
            "ruleId": item.finding.rule,
            "level": "note" if item.finding.is_notice else item.finding.severity,
            "message": {"text": sanitize_for_display(item.summary)},
            "locations": build_locations(
                item.path,
                region={"startLine": item.finding.line, "snippet": {"text": item.finding.text}},
            ),
            "properties": {"lostLines": item.finding.lost_lines},
        }
        for item in report.list_findings()
    ]
    notifications = [
        {
            "level": "warning",
            "message": {"text": f"Unchecked: {reason}"},
            "locations": build_locations(path),
        }
        for path, reason in sorted(report.unchecked_files.items())
    ]
    rules = [
        {"id": rule, "shortDescription": {"text": text}} for rule, text in RULE_DESCRIPTIONS.items()
    ]
    run = {
        "tool": {"driver": {"name": "stet", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    yield json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


FORMATTERS = frozendict(
    text=_format_text, json=_format_json, github=_format_github, sarif=_format_sarif
)
