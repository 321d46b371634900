"""Quick fixes that restore lost code or accept a finding."""

from collections.abc import Iterator, Mapping, Sequence

from lsprotocol import types

from stet.analysis.models import Finding, Rule
from stet.lsp import fixes
from stet.lsp.diagnostics.scheduler import DiagnosticScheduler
from stet.lsp.fixes import AnalyzedDocument, ContentChangedError, Fix, FixKind
from stet.lsp.line_index import Position
from stet.lsp.session import ServerSession

_MAX_FINDINGS_PER_REQUEST = 20


async def list_quick_fixes(
    session: ServerSession, scheduler: DiagnosticScheduler, start: Position, end: Position
) -> list[types.CodeAction]:
    """Return the actions for the findings on the lines from `start` to `end`."""
    if not (
        scheduler.is_outdated
        or scheduler.report.has_unreported_loss
        or any(finding.has_common_line(start, end) for finding in scheduler.findings)
    ):
        return []

    def build_actions(document: AnalyzedDocument) -> list[types.CodeAction]:
        findings = [
            finding
            for finding in document.result.all_findings
            if document.locate_finding(finding).has_common_line(start, end)
        ][:_MAX_FINDINGS_PER_REQUEST]
        builder = _ActionBuilder(session, document)
        if not findings:
            return builder.build_unreported_loss_actions(start, end)
        return [*builder.build_restore_actions(findings), *builder.build_accept_actions(findings)]

    try:
        actions = await fixes.run_with_findings(
            session, scheduler, build_actions, include_unreported=True
        )
    except ContentChangedError:
        return []
    return actions or []


class _ActionBuilder:
    def __init__(self, session: ServerSession, document: AnalyzedDocument) -> None:
        self._session = session
        self._document = document
        self._content_hash = document.content_hash

    def build_restore_actions(self, findings: Sequence[Finding]) -> Iterator[types.CodeAction]:
        """The narrowest fix comes first. A fix with the result of an earlier one is omitted."""
        document, file_findings = self._document, self._document.result.findings
        offered_texts: set[str] = set()

        def build_action(kind: FixKind, finding: Finding | None) -> Iterator[types.CodeAction]:
            fix = document.build_fix(kind, [finding] if finding else file_findings)
            if fix and fix.text not in offered_texts:
                offered_texts.add(fix.text)
                selector = _build_selector(finding) if finding else {}
                yield self._build_fix_action(fix, kind, finding, findings, selector)

        # The other rules name the lost code more precisely than `shrink`.
        for finding in sorted(findings, key=lambda finding: finding.rule == Rule.SHRINK):
            yield from build_action(FixKind.PROPOSED, finding)
        if len(file_findings) > 1:
            yield from build_action(FixKind.PROPOSED, None)
        if losses := [finding for finding in findings if finding.lost_lines]:
            yield from build_action(FixKind.REMOVED, None)
            if not all(document.result.build_repair([finding]) for finding in losses):
                yield from build_action(FixKind.PREVIOUS, None)

    def build_unreported_loss_actions(
        self, start: Position, end: Position
    ) -> list[types.CodeAction]:
        """Offer the code whose finding is gone, if it belongs near `start` to `end`."""
        if (fix := self._document.build_unreported_loss_fix(range(start[0], end[0] + 1))) is None:
            return []
        selector = {"line": fix.edits[0].range.start.line + 1}
        return [self._build_fix_action(fix, FixKind.UNREPORTED, None, (), selector)]

    def build_accept_actions(self, findings: Sequence[Finding]) -> Iterator[types.CodeAction]:
        for finding in findings:
            subject = "the shorter file" if finding.rule == Rule.SHRINK else "this change"
            title = f"Accept {subject} as intended"
            yield self._build_accept_action(title, [finding], _build_selector(finding))
        if len(self._document.result.all_findings) > 1:
            yield self._build_accept_action("Accept all in this file as intended", findings, {})

    def _build_fix_action(
        self,
        fix: Fix,
        kind: FixKind,
        finding: Finding | None,
        range_findings: Sequence[Finding],
        selector: Mapping[str, object],
    ) -> types.CodeAction:
        """`finding` is None for a fix of the whole file."""
        session, document = self._session, self._document
        is_proposal = kind is FixKind.PROPOSED and not fix.is_verified
        title = f"{fix.title} (proposed)" if is_proposal else fix.title
        if fix.notes:
            title += f" – {' '.join(fix.notes)}"
        action = self._build_action(title, [finding] if finding else range_findings)
        action.is_preferred = (fix.is_verified and finding is not None) or None
        # If the client cannot reject a stale edit, a command lets the server reject it.
        is_versioned = document.version is not None and fixes.can_send_versioned_edits(session)
        if not is_versioned and session.get_client_capability("workspace.apply_edit"):
            arguments = {kind.value: True, **selector}
            action.command = self._build_command(title, "stet.restore", arguments)
        else:
            action.edit = fixes.build_workspace_edit(session, document, fix)
        return action

    def _build_accept_action(
        self, title: str, findings: Sequence[Finding], arguments: Mapping[str, object]
    ) -> types.CodeAction:
        action = self._build_action(title, findings)
        action.command = self._build_command(title, "stet.accept", arguments)
        return action

    def _build_action(self, title: str, findings: Sequence[Finding]) -> types.CodeAction:
        diagnostics = [
            self._document.locate_finding(finding).to_diagnostic() for finding in findings
        ]
        return types.CodeAction(title, types.CodeActionKind.QuickFix, diagnostics)

    def _build_command(
        self, title: str, name: str, arguments: Mapping[str, object]
    ) -> types.Command:
        argument = {"uri": self._document.uri, "stamp": self._content_hash, **arguments}
        return types.Command(title=title, command=name, arguments=[argument])


def _build_selector(finding: Finding) -> dict[str, object]:
    return {"line": finding.line, "rule": finding.rule}
