"""The state machine of one file, on disk and in an editor's buffer.

The disk and the buffer each have a `TextState`, since either may be ahead. Loading copies the
disk's state to the buffer, and saving copies it back.
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass

from stet.check import acceptances
from stet.check import baseline as baselines
from stet.check.filters import FindingKey
from stet.check.scope import UncheckedError
from stet.filetree.gitignore import find_ignored_paths
from stet.lsp.buffer_text import is_same_content
from stet.lsp.diagnostics import events
from stet.lsp.diagnostics.delays import DEFAULT_DELAYS, Delays
from stet.lsp.diagnostics.disk_file import DiskFile
from stet.lsp.diagnostics.edit_classifier import EditKind
from stet.lsp.diagnostics.text_state import TextState
from stet.settings import Settings
from stet.workspace import Workspace

_MAX_UNDO_STATES = 8


@dataclass(frozen=True)
class DocumentSnapshot:
    """`saved_text` is the last text that the buffer and the disk shared."""

    text: str
    saved_text: str | None

    @property
    def has_unsaved_changes(self) -> bool:
        return self.saved_text not in (None, self.text)


@dataclass(frozen=True)
class FileReport:
    """`state` is the one whose findings count, and `is_buffer` says which of the two it is.

    For `incomplete_write_seconds` more, the findings, or their absence, may be due to a write that
    is still in progress.
    """

    state: TextState | None = None
    is_buffer: bool = False
    unchecked_reason: str = ""
    incomplete_write_seconds: float = 0

    @property
    def has_unreported_loss(self) -> bool:
        return self.state is not None and self.state.has_unreported_loss


class FileState:
    """Synchronous and not thread-safe. `now` and `clock` give the time as `time.time` does."""

    def __init__(
        self,
        workspace: Workspace,
        path: str,
        delays: Delays = DEFAULT_DELAYS,
        *,
        is_on_disk: bool = True,
        is_exempt: bool = False,
    ) -> None:
        self.path = path
        self.disk_file = DiskFile(
            workspace, path, delays, is_on_disk=is_on_disk, is_exempt=is_exempt
        )
        self._workspace = workspace
        self._settings: Settings | None = None  # with which the findings were computed

        self._buffer: TextState | None = None
        self._is_buffer_stale = False  # it has no unsaved changes, and the disk is ahead
        self._was_loaded_stale = False  # the disk was already ahead when the buffer was loaded
        # By the hash of a text: its baseline and active keys, or None if it had no findings.
        self._undo_states: dict[int, tuple[str | None, frozenset[FindingKey]] | None] = {}
        self._last_reload: events.DocumentReloaded | None = None  # since the last save
        self._buffer_before_load: TextState | None = None
        self._unsaved_close: events.DocumentClosed | None = None  # may be half of a reload
        self._discarded_buffer: TextState | None = None  # closed while it differed from the disk

    @property
    def character_count(self) -> int:
        """The total length of the distinct texts in memory."""
        states = filter(None, (self.disk_file.state, self._buffer, self._discarded_buffer))
        texts = [self.disk_file.cached_text, *[*state.retained_texts for state in states]]
        return sum({id(text): len(text) for text in texts if text}.values())

    def apply_event(self, event: events.FileEvent, now: float) -> None:
        """Raises UncheckedError if a version of the file cannot be checked."""
        match event:
            case events.DocumentOpened():
                self._handle_open(event, now)
            case events.DocumentChanged():
                self._handle_change(event)
            case events.DocumentReloaded():
                self._handle_reload(event, now)
            case events.DocumentSaved():
                self._handle_save(event, now)
            case events.DocumentClosed():
                self._handle_close(event, now)
            case events.DiskChanged():
                self.disk_file.has_observed_write |= event.is_observed_write
                self._reload_from_disk(now)
            case events.SettingsChanged():
                if self._workspace.settings is not self._settings:
                    self._settings = self._workspace.settings
                    self._recheck_states()
            case events.FiltersChanged():
                self._recheck_states()
            case events.AcceptancesChanged():
                self._handle_acceptance_change(event, now)

    def apply_batch(
        self,
        batch: Iterable[events.FileEvent],
        document: DocumentSnapshot | None,
        clock: Callable[[], float],
    ) -> FileReport:
        """Apply the events in order, and report the result. `document` is None if it is closed.

        A difference between `document.text` and the last event's text counts as typing, so small
        edits need no events.
        """
        unchecked_reason = ""
        for event in batch:
            try:
                self.apply_event(event, clock())
            except UncheckedError as error:
                unchecked_reason = str(error)
        if document is None:
            self._release_buffer()
            unchecked_reason = unchecked_reason or self.disk_file.unchecked_reason
        else:
            try:
                unchecked_reason = self._apply_typing(document.text, clock()).unchecked_reason
            except UncheckedError as error:
                unchecked_reason = str(error)
        if unchecked_reason or not (document or self.disk_file.exists):
            return FileReport(unchecked_reason=unchecked_reason)
        state = self._select_state(document.saved_text if document else None)
        if state is None:
            return FileReport()
        return FileReport(
            state,
            is_buffer=state is self._buffer,
            incomplete_write_seconds=self.disk_file.get_incomplete_write_seconds(state, clock()),
        )

    def save_baseline(self) -> None:
        """Save the last text without findings for other processes. May raise StoreError."""
        buffer, disk = None if self._is_buffer_stale else self._buffer, self.disk_file.state
        if damaged := next((state for state in (buffer, disk) if state and state.is_damaged), None):
            text = damaged.baseline
        elif disk and not disk.unchecked_reason and not self.disk_file.is_exempt:
            text = disk.text
        else:
            return
        self.disk_file.save_baseline(text or "")

    def expire_acceptances(self) -> None:
        """Delete those whose change is neither on disk nor in the buffer. May raise StoreError."""
        buffer, disk = None if self._is_buffer_stale else self._buffer, self.disk_file.state
        if texts := [state.text for state in (buffer, disk) if state]:
            acceptances.expire_acceptances(self._workspace, self.path, texts)

    def _handle_acceptance_change(self, event: events.AcceptancesChanged, now: float) -> None:
        if event.revoked and self.disk_file.state is None:
            self._reload_from_disk(now)
        self._recheck_states()
        for state in filter(None, (self.disk_file.state, self._buffer)):
            # The accepted text has become the baseline, possibly in an earlier run.
            if not state.findings and acceptances.select_applicable(event.revoked, state.text):
                state.apply_baseline(
                    baselines.find_baseline_text(self._workspace, self.path, state.text)
                )

    def _handle_open(self, event: events.DocumentOpened, now: float) -> None:
        if self.disk_file.is_on_disk:
            self.disk_file.is_exempt = bool(find_ignored_paths(self._workspace.root, [self.path]))
        close, self._unsaved_close = self._unsaved_close, None
        replaces_unsaved_text = close is not None and close.saved_text != event.text
        self._load_buffer(event.text, now, replaces_unsaved_text=replaces_unsaved_text)

    def _handle_change(self, event: events.DocumentChanged) -> None:
        if (buffer := self._buffer) is None:
            return
        buffer.apply_edit(event.old_text)
        self._record_undo_state(buffer)
        text = event.new_text
        if hash(text) in self._undo_states:  # an undo or a redo
            buffer.restore_state(text, *(self._undo_states[hash(text)] or (text, frozenset())))
        elif event.kind is EditKind.FULL_REPLACEMENT:
            buffer.apply_write(text)
        else:
            if event.kind is EditKind.BLOCK_REPLACEMENT:
                buffer.advance_baseline()
            buffer.apply_edit(text)

    def _handle_reload(self, event: events.DocumentReloaded, now: float) -> None:
        self._last_reload, change = event, event.change
        self._apply_typing(change.old_text, now)
        replaces_unsaved_text = event.saved_text not in (change.old_text, change.new_text)
        self._load_buffer(change.new_text, now, replaces_unsaved_text=replaces_unsaved_text)

    def _handle_save(self, event: events.DocumentSaved, now: float) -> None:
        reload, self._last_reload = self._last_reload, None
        if (
            reload
            and reload.stat_signature == event.stat_signature
            and reload.change.new_text == event.text
        ):
            # It was an edit: the editor wrote the file before the server received didChange.
            self._buffer, self._buffer_before_load = self._buffer_before_load or self._buffer, None
            self._handle_change(reload.change)
        if self._buffer is None:
            return
        self._buffer.apply_edit(event.text)
        self._buffer.commit_baseline()
        self.disk_file.record_save(self._buffer)
        self._was_loaded_stale = False

    def _handle_close(self, event: events.DocumentClosed, now: float) -> None:
        """The buffer's state stays until the batch ends, in case the document is opened again."""
        self._unsaved_close = None if event.text == event.saved_text else event
        self._last_reload = None
        self._apply_typing(event.text, now)
        self._reload_from_disk(now)

    def _apply_typing(self, text: str, now: float) -> TextState:
        """Bring the buffer's state up to `text`, and return it."""
        if self._buffer is None:
            return self._load_buffer(text, now, replaces_unsaved_text=False)
        self._buffer.apply_edit(text)
        return self._buffer

    def _load_buffer(self, text: str, now: float, *, replaces_unsaved_text: bool) -> TextState:
        """The editor opened or reloaded the file. Return the buffer's state."""
        self._reload_from_disk(now)
        disk, discarded_buffer, self._discarded_buffer = (
            self.disk_file.state,
            self._discarded_buffer,
            None,
        )
        equal_disk = (
            disk if disk and self.disk_file.exists and is_same_content(text, disk.text) else None
        )
        self._buffer = buffer = self._buffer or (None if equal_disk else discarded_buffer)
        self._buffer_before_load = copy(buffer)
        has_unique_text = replaces_unsaved_text or self._was_loaded_stale
        self._was_loaded_stale = equal_disk is None
        if buffer and (
            equal_disk is None
            or (has_unique_text and not self.disk_file.is_intentional(equal_disk.text))
        ):
            # The buffer had the newer work, so it provides the baseline.
            change = events.DocumentChanged(buffer.text, text, EditKind.FULL_REPLACEMENT)
            self._handle_change(change)
            if equal_disk:
                self.disk_file.state = buffer.copy_with_text(equal_disk.text)
        elif equal_disk:
            if buffer:
                self._record_undo_state(buffer)
            self._buffer = buffer = equal_disk.copy_with_text(text)
        else:
            self._buffer = buffer = copy(disk) if disk else self.disk_file.create_first_state(text)
            buffer.apply_write(text)
        return buffer

    def _release_buffer(self) -> None:
        buffer, disk, self._unsaved_close = self._buffer, self.disk_file.state, None
        if self.disk_file.exists:
            if buffer and disk and not is_same_content(buffer.text, disk.text):
                self._discarded_buffer = buffer
            self._buffer = self._buffer_before_load = None
            self._undo_states.clear()
        # An analysis is large, so it is cached only while the document is open.
        for state in filter(None, (buffer, disk)):
            state.release_result()

    def _reload_from_disk(self, now: float) -> None:
        if self.disk_file.reload_text(now):
            self._discarded_buffer = None

    def _recheck_states(self) -> None:
        for state in filter(None, (self.disk_file.state, self._buffer)):
            state.recheck_text()

    def _select_state(self, saved_text: str | None) -> TextState | None:
        """Return the state whose findings count."""
        buffer, disk = self._buffer, self.disk_file.state if self.disk_file.exists else None
        was_stale, self._is_buffer_stale = self._is_buffer_stale, False
        if not (buffer and disk):
            return buffer or disk
        # `saved_text` is None if the file was overwritten before the server received didOpen.
        if buffer.text == saved_text or (
            saved_text is None and is_same_content(buffer.text, disk.baseline or "")
        ):
            self._is_buffer_stale = not is_same_content(buffer.text, disk.text)
            if was_stale and not self._is_buffer_stale:  # only the disk saw the texts in between
                self._buffer = disk.copy_with_text(buffer.text)
            return disk if self._is_buffer_stale else self._buffer
        # Unsaved changes prevent a reload, which must not hide new damage on disk.
        is_overwritten = (
            disk.is_damaged
            and saved_text is not None
            and not is_same_content(saved_text, disk.text)
        )
        return disk if is_overwritten and not buffer.is_damaged else buffer

    def _record_undo_state(self, state: TextState) -> None:
        key = hash(state.text)
        self._undo_states.pop(key, None)
        if state.text.strip() and not state.unchecked_reason:
            self._undo_states[key] = (state.baseline, state.active_keys) if state.findings else None
        if len(self._undo_states) > _MAX_UNDO_STATES:
            del self._undo_states[next(iter(self._undo_states))]
