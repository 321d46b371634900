"""The ways to restore a file's lost code, as LSP edits for code actions and commands."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from lsprotocol import types

from stet.analysis.analyzer import AnalysisResult
from stet.analysis.models import REVERT_WARNING, Finding, Repair, Rule
from stet.analysis.removed_lines import reinsert_lost_lines, reinsert_removed_lines
from stet.analysis.source import TextChange
from stet.diff.edits import TextEdit
from stet.diff.lines import compute_line_edits
from stet.errors import StetError
from stet.lsp.buffer_text import is_valid_unicode
from stet.lsp.diagnostics.conversion import (
    PositionedFinding,
    PositionMapper,
    convert_disk_findings,
)
from stet.lsp.diagnostics.events import DiskChanged
from stet.lsp.diagnostics.file_state import DocumentSnapshot
from stet.lsp.diagnostics.scheduler import DiagnosticScheduler
from stet.lsp.diagnostics.text_state import TextState
from stet.lsp.line_index import PositionEncoding, build_range
from stet.lsp.session import ServerSession
from stet.lsp.unsaved_edits import merge_unsaved_edits

_UNKNOWN_LOSS_NOTE = "With no earlier text, any code that it replaced stays lost."
_LINE_DIFF_AMBIGUITY = "The position of the lines comes from a line diff. Review the result."
_NEARBY_LINE_COUNT = 3  # a line diff may put an insertion on either side of adjacent blank lines


class ContentChangedError(StetError):
    """Not the protocol's ContentModified, which editors hide from the user."""

    def __init__(self) -> None:
        super().__init__("The file has changed since this fix was offered. Ask again.")


class FixKind(StrEnum):
    """The values, except `verified`, are boolean arguments of `stet.restore`."""

    VERIFIED = auto()
    PROPOSED = auto()  # the best repair of the findings, verified or not
    REMOVED = auto()  # also the removed lines that no finding covers
    PREVIOUS = auto()  # the whole baseline
    UNREPORTED = auto()  # lost code whose finding is gone, as after deleting its placeholder


@dataclass(frozen=True)
class Fix:
    """`text` is the result of applying `edits`. `notes` start with any ambiguities."""

    title: str
    edits: list[types.TextEdit]
    text: str
    notes: list[str]
    is_verified: bool


class AnalyzedDocument:
    """A file's findings, and their fixes for `text`, which the editor shows.

    Use it on the analysis thread. `document` and `version` are None if the file is closed. If
    `document` has another text than `state`, the findings are on disk and it has unsaved edits.
    """

    def __init__(
        self,
        state: TextState,
        document: DocumentSnapshot | None,
        uri: str,
        version: int | None,
        encoding: PositionEncoding,
    ) -> None:
        self.result: AnalysisResult = state.get_result()
        self.text = document.text if document else state.text
        self.uri = uri
        self.version = version
        self._state = state
        self._unsaved_document = document if self.text != state.text else None
        self._mapper = PositionMapper(self.text, encoding, is_buffer=bool(document))
        self._finding_mapper = self._mapper
        if self._unsaved_document:
            self._finding_mapper = PositionMapper(state.text, encoding, is_buffer=False)

    @property
    def content_hash(self) -> str:
        """Identifies the texts. `version` cannot, since some editors reset it on a reload."""
        texts = self.text + (self._state.text if self._unsaved_document else "")
        return hashlib.sha256(texts.encode(errors="surrogatepass")).hexdigest()[:16]

    def locate_finding(self, finding: Finding) -> PositionedFinding:
        located = [self._finding_mapper.locate_finding(self._state.summarize_finding(finding))]
        if self._unsaved_document:
            located = convert_disk_findings(located, self._unsaved_document)
        return located[0]

    def build_fix(self, kind: FixKind, findings: Sequence[Finding]) -> Fix | None:
        """Return None if `findings` have no fix of that `kind`, or the editor cannot receive it."""
        match kind:
            case FixKind.VERIFIED:
                fix = self._build_proposed_fix(findings)
                return fix if fix and fix.is_verified else None
            case FixKind.PROPOSED:
                return self._build_proposed_fix(findings)
            case FixKind.REMOVED:
                return self._build_removed_lines_fix()
            case FixKind.PREVIOUS:
                old_text = self.result.change.old.original
                revert = self._build_repair(old_text, [REVERT_WARNING])
                return self._convert_repair("Revert the file to its previous text", revert)
            case FixKind.UNREPORTED:
                return self.build_unreported_loss_fix()

    def build_unreported_loss_fix(self, line_indexes: range | None = None) -> Fix | None:
        """Restore the newest loss without a finding. If given, it must be near `line_indexes`."""
        for reinsertion in self._state.reinsert_unreported_losses():
            title = f"Restore {reinsertion.restored_code.description}, still missing"
            repair = self._build_repair(reinsertion.text, [_LINE_DIFF_AMBIGUITY])
            fix = self._convert_repair(title, repair)
            if fix and (line_indexes is None or _is_near_lines(fix, line_indexes)):
                return fix
        return None

    def _build_proposed_fix(self, findings: Sequence[Finding]) -> Fix | None:
        change = self.result.change
        if repair := self.result.propose_repair(findings):
            is_unknown = any(map(self._state.has_unknown_loss, findings))
            extra_notes = [_UNKNOWN_LOSS_NOTE] if is_unknown else []
            return self._convert_repair(_build_title(findings), repair, extra_notes)
        if (reinsertion := reinsert_lost_lines(change, findings)) is None:
            return None
        # If the change only removed lines, reinserting them has one possible result.
        is_exact = not change.added_lines and reinsertion.text == change.old.original
        repair = self._build_repair(reinsertion.text, [] if is_exact else [_LINE_DIFF_AMBIGUITY])
        return self._convert_repair(f"Restore {reinsertion.restored_code.description}", repair)

    def _build_removed_lines_fix(self) -> Fix | None:
        change, findings = self.result.change, self.result.findings
        title = "Restore all removed code: {}"
        if repair := self.result.propose_repair(findings):
            change, findings = TextChange(change.path, change.old.original, repair.text), ()
            title = "Restore all removed code, with {} that no finding covers"
        if (reinsertion := reinsert_removed_lines(change, findings)) is None:
            return None
        return self._convert_repair(
            title.format(reinsertion.restored_code.description),
            self._build_repair(reinsertion.text, [_LINE_DIFF_AMBIGUITY]),
        )

    def _build_repair(self, text: str, ambiguities: Sequence[str]) -> Repair:
        return Repair(compute_line_edits(self._state.text, text), text, [], ambiguities)

    def _convert_repair(
        self, title: str, repair: Repair, extra_notes: Sequence[str] = ()
    ) -> Fix | None:
        if self._unsaved_document:
            repair = merge_unsaved_edits(repair, self._state.baseline or "", self._unsaved_document)
            title += ", keeping your unsaved edits"
        if not all(self._can_send_text(edit.replacement) for edit in repair.edits):
            return None
        edits = [self._convert_edit(edit) for edit in repair.edits]
        notes = [*repair.ambiguities, *repair.notes, *extra_notes]
        return Fix(title, edits, repair.text, notes, repair.is_verified)

    def _convert_edit(self, edit: TextEdit) -> types.TextEdit:
        mapper, (start, end, replacement) = self._mapper, edit
        if start == 0:
            replacement = replacement.removeprefix(mapper.hidden_prefix)
        elif start == len(self.text) and self.text.endswith("\n"):
            # Neovim adds a blank line to an insertion after the last line ending, so include that.
            start -= 2 if self.text.endswith("\r\n") else 1
            replacement = self.text[start:] + replacement
        lsp_range = build_range(mapper.get_position(start), mapper.get_position(end))
        return types.TextEdit(lsp_range, replacement)

    def _can_send_text(self, text: str) -> bool:
        """Neovim keeps a lone CR within a line of a file, but splits an edit's line there."""
        has_lone_cr = "\r" in text.replace("\r\n", "")
        return is_valid_unicode(text) and (self._mapper.encoding.breaks_at_cr or not has_lone_cr)


async def run_with_findings[T](
    session: ServerSession,
    scheduler: DiagnosticScheduler,
    function: Callable[[AnalyzedDocument], T],
    *,
    include_unreported: bool = False,
) -> T | None:
    """Call `function` on the analysis thread.

    Returns None if the file has no findings, or if they are on disk and a reload would show them.
    With `include_unreported`, an unresolved loss counts as a finding.
    Raises ContentChangedError if the document changes meanwhile.
    """
    document = scheduler.document
    text, version = (document.text, document.version) if document else (None, None)
    if document is None:
        scheduler.submit_event(DiskChanged())
    await scheduler.flush_events()
    report, snapshot = scheduler.report, scheduler.take_snapshot()
    uri, state = session.get_uri(scheduler.target), report.state

    def run_function() -> T | None:
        if state is None or not (state.findings or include_unreported):
            return None
        is_shown = text in (None, state.text) and (report.is_buffer or snapshot is None)
        if not (is_shown or (snapshot and snapshot.has_unsaved_changes and not report.is_buffer)):
            return None
        return function(AnalyzedDocument(state, snapshot, uri, version, session.position_encoding))

    value = await scheduler.run_with_state(run_function)
    if scheduler.document is not document or (document and document.text != text):
        raise ContentChangedError
    return value


def can_send_versioned_edits(session: ServerSession) -> bool:
    return bool(session.get_client_capability("workspace.workspace_edit.document_changes"))


def build_workspace_edit(
    session: ServerSession, document: AnalyzedDocument, fix: Fix
) -> types.WorkspaceEdit:
    if not can_send_versioned_edits(session):
        return types.WorkspaceEdit(changes={document.uri: fix.edits})
    identifier = types.OptionalVersionedTextDocumentIdentifier(document.uri, document.version)
    return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(identifier, fix.edits)])


def _is_near_lines(fix: Fix, line_indexes: range) -> bool:
    return any(
        edit.range.start.line - _NEARBY_LINE_COUNT < line_indexes.stop
        and line_indexes.start <= edit.range.end.line + _NEARBY_LINE_COUNT
        for edit in fix.edits
    )


def _build_title(findings: Sequence[Finding]) -> str:
    if len(findings) > 1:
        return "Restore all in this file"
    finding = findings[0]
    if finding.lost_lines:
        return f"Restore {finding.loss_description}"
    return (
        "Remove the placeholder" if finding.rule == Rule.PLACEHOLDER else f"Repair {finding.rule}"
    )
