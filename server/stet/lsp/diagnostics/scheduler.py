"""Debounces one file's events, applies them on an analysis thread, and publishes the result."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from stet.errors import StetError
from stet.lsp.diagnostics import events
from stet.lsp.diagnostics.conversion import PositionedFinding, convert_report, shift_findings
from stet.lsp.diagnostics.delays import Delays
from stet.lsp.diagnostics.edit_classifier import EditKind
from stet.lsp.diagnostics.file_state import DocumentSnapshot, FileReport, FileState
from stet.lsp.documents import ContentChange, DiagnosticTarget, Document
from stet.lsp.line_index import Position
from stet.lsp.session import ServerSession
from stet.lsp.workspaces import FileWorkspace
from stet.text import LARGE_FILE_BYTES

logger = logging.getLogger(__name__)

_DIAGNOSTIC_OWNER = "guard"
# Each queued edit holds two texts. Further edits count as typing.
_MAX_QUEUED_EDITS = 16
# With more findings, publishing on each keystroke is slower than waiting for the analysis.
_MAX_SHIFTED_FINDINGS = 200
_BUSY_RETRY_SECONDS = 0.01

_SMALL_FILE_EXECUTOR = ThreadPoolExecutor(1)
_LARGE_FILE_EXECUTOR = ThreadPoolExecutor(1)


async def run_on_analysis_thread[T](function: Callable[[], T], *, is_large: bool = False) -> T:
    """Large files have their own thread, so that they delay no other file."""
    executor = _LARGE_FILE_EXECUTOR if is_large else _SMALL_FILE_EXECUTOR
    return await asyncio.get_running_loop().run_in_executor(executor, function)


class DiagnosticScheduler:
    """Lives on the event loop. `state` is modified only on an analysis thread."""

    def __init__(
        self,
        session: ServerSession,
        target: DiagnosticTarget,
        file_workspace: FileWorkspace,
        state: FileState,
        delays: Delays,
    ) -> None:
        self.target = target
        self.workspace = file_workspace.parent
        self.state = state
        self.document: Document | None = None
        self.findings: list[PositionedFinding] = []  # as last published
        self.is_outdated = False  # the positions in `findings` do not fit the document
        self.report = FileReport()  # from which `findings` were computed
        self._file_workspace = file_workspace
        self._session = session
        self._delays = delays
        self._events: list[events.FileEvent] = []
        self._is_disposed = False
        self._reopen_deadline = 0.0
        self._refresh_timer: asyncio.TimerHandle | None = None
        self._typing_timer: asyncio.TimerHandle | None = None
        self._cursor: Position = (0, 0)
        # The small edits since the running analysis began, or None if its result is obsolete.
        self._concurrent_changes: list[ContentChange] | None = None
        self._refresh_lock = asyncio.Lock()
        self._state_lock = threading.Lock()  # a file that grows or shrinks changes its thread

    @property
    def is_idle(self) -> bool:
        return not (self._events or self._refresh_timer or self._refresh_lock.locked())

    @property
    def is_large(self) -> bool:
        document_length = len(self.document.text) if self.document else 0
        size = max(document_length, self.state.character_count // 2, self._read_file_size())
        return size > LARGE_FILE_BYTES

    def take_snapshot(self) -> DocumentSnapshot | None:
        document = self.document
        return DocumentSnapshot(document.text, document.saved_text) if document else None

    async def run_with_state[T](self, function: Callable[[], T]) -> T:
        """Call `function` on the analysis thread, with exclusive access to `state`."""

        def run_locked() -> T:
            with self._state_lock:
                return function()

        return await run_on_analysis_thread(run_locked, is_large=self.is_large)

    def submit_event(self, event: events.FileEvent, delay_seconds: float = 0) -> None:
        self._events.append(event)
        self._invalidate_analysis(delay_seconds)

    def submit_open(self, document: Document) -> None:
        self.document, self.is_outdated = document, True
        self.submit_event(events.DocumentOpened(document.text))

    def submit_change(self, event: events.DocumentChanged, changes: list[ContentChange]) -> None:
        self._cancel_typing_timer()
        touches_finding = any(
            finding.has_common_line(change.start, change.end)
            for change in changes
            for finding in self.findings
        )
        if event.kind is EditKind.KEYSTROKE and not touches_finding:
            self._debounce_typing(changes, self._delays.typing)
        elif event.kind is EditKind.KEYSTROKE or (
            event.kind is EditKind.SMALL and self.findings and not touches_finding
        ):
            self._debounce_typing(changes, self._delays.small_edit)
        else:
            if event.kind > EditKind.SMALL and len(self._events) < _MAX_QUEUED_EDITS:
                self._events.append(event)
            self.is_outdated = True
            self._invalidate_analysis(0)

    def submit_reload(self, event: events.DocumentReloaded) -> None:
        self._cancel_typing_timer()
        self.is_outdated = True
        self.submit_event(event, self._delays.reload)

    def submit_save(self, document: Document) -> None:
        self._cancel_typing_timer()
        self.submit_event(events.DocumentSaved(document.text, document.saved_signature))

    def submit_close(self, document: Document) -> None:
        self._cancel_typing_timer()
        self.document = None
        self._reopen_deadline = time.monotonic() + self._delays.close
        self._events.append(events.DocumentClosed(document.text, document.saved_text))
        self._invalidate_analysis(self._delays.close)

    def stop_publishing(self) -> None:
        """Clear the diagnostics, and publish no more."""
        if self._refresh_timer:
            self._refresh_timer.cancel()
        self._events, self._is_disposed = [], True
        if self.findings:
            self.findings = []
            self._publish_findings()

    async def flush_events(self) -> None:
        """Refresh until no event arrives during the analysis."""
        while not await self.refresh_diagnostics():
            pass

    async def refresh_diagnostics(self) -> bool:
        """Apply the queued events and publish. Return False if a new event made that obsolete."""
        async with self._refresh_lock:
            while self.document is None and time.monotonic() < self._reopen_deadline:
                await asyncio.sleep(self._delays.reload)
            if self._refresh_timer:
                self._refresh_timer.cancel()
            batch, self._events, self._refresh_timer = self._events, [], None
            document, snapshot, self._concurrent_changes = self.document, self.take_snapshot(), []
            report, findings = await self.run_with_state(lambda: self._run_batch(batch, snapshot))
            changes, self._concurrent_changes = self._concurrent_changes, None
            if self._is_disposed:
                return True  # nothing would ever clear these findings
            if changes is None:
                return False  # the new event has scheduled its own refresh
            if report.incomplete_write_seconds and (findings or self.findings):
                self.submit_event(events.DiskChanged(), report.incomplete_write_seconds)
                return True
            self.report = report if findings or report.has_unreported_loss else FileReport()
            self._update_findings(
                findings, changes, must_publish=self.is_outdated and bool(document)
            )
            if batch and not self.findings:
                await self.run_with_state(self._update_store)
            return True

    def _update_findings(
        self, findings: list[PositionedFinding], changes: list[ContentChange], *, must_publish: bool
    ) -> None:
        findings = shift_findings(findings, changes, self._session.position_encoding)
        findings = [finding for finding in findings if not self._is_being_typed(finding)]
        has_changed = _get_display_values(findings) != _get_display_values(self.findings)
        self.findings, self.is_outdated = findings, False
        if must_publish or has_changed:
            self._publish_findings()

    def _is_being_typed(self, finding: PositionedFinding) -> bool:
        """A new finding at the cursor waits for a pause in typing, whatever began the analysis."""
        if self._typing_timer is None or not finding.has_common_line(self._cursor, self._cursor):
            return False
        return not any(other.has_common_line(finding.start, finding.end) for other in self.findings)

    def _debounce_typing(self, changes: list[ContentChange], delay_seconds: float) -> None:
        """Shift the published findings now, and analyze after a pause."""
        if self._concurrent_changes is not None:
            self._concurrent_changes += changes
        if not self.is_outdated:
            self.findings = shift_findings(self.findings, changes, self._session.position_encoding)
            if len(self.findings) <= _MAX_SHIFTED_FINDINGS:
                self._publish_findings()
            else:
                self.is_outdated = True
        self._cursor = changes[-1].start if changes else (0, 0)
        loop = asyncio.get_running_loop()
        self._typing_timer = loop.call_later(delay_seconds, self._handle_typing_pause)

    def _handle_typing_pause(self) -> None:
        self._typing_timer = None
        self._schedule_refresh(0)

    def _cancel_typing_timer(self) -> None:
        if self._typing_timer:
            self._typing_timer.cancel()
            self._typing_timer = None

    def _invalidate_analysis(self, delay_seconds: float) -> None:
        self._concurrent_changes = None
        self._schedule_refresh(delay_seconds)

    def _schedule_refresh(self, delay_seconds: float) -> None:
        if self._refresh_timer:
            self._refresh_timer.cancel()
        loop = asyncio.get_running_loop()
        self._refresh_timer = loop.call_later(delay_seconds, self._start_refresh)

    def _start_refresh(self) -> None:
        if self._refresh_lock.locked():
            self._schedule_refresh(_BUSY_RETRY_SECONDS)
        else:
            self._refresh_timer = None
            self._session.start_task(self.refresh_diagnostics())

    def _publish_findings(self) -> None:
        diagnostics = [finding.to_diagnostic() for finding in self.findings]
        version = self.document.version if self.document else None
        self._session.publish_diagnostics(_DIAGNOSTIC_OWNER, self.target, diagnostics, version)

    def _read_file_size(self) -> int:
        try:
            return 0 if isinstance(self.target, str) else os.path.getsize(self.target.absolute_path)
        except OSError, ValueError:
            return 0

    # The methods below run on an analysis thread.

    def _run_batch(
        self, batch: list[events.FileEvent], document: DocumentSnapshot | None
    ) -> tuple[FileReport, list[PositionedFinding]]:
        self._file_workspace.reload_settings()
        try:
            report = self.state.apply_batch([events.SettingsChanged(), *batch], document, time.time)
        except Exception as error:
            logger.exception("the analysis of %s failed", self.state.path)
            report = FileReport(unchecked_reason=f"stet failed ({error!r})")
        self.workspace.report_settings_problems()  # a pattern may have timed out
        if report.state and report.state.findings:
            self._update_store()
        return report, convert_report(report, document, self._session.position_encoding)

    def _update_store(self) -> None:
        try:
            self.state.save_baseline()
            self.state.expire_acceptances()
        except StetError as error:
            self._session.show_warning_once(f"{error}. Texts are kept only until the server stops.")


def _get_display_values(findings: list[PositionedFinding]) -> list[object]:
    return [
        (finding.start, finding.end, finding.summary.code, finding.summary.message)
        for finding in findings
    ]
