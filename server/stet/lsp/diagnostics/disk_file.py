"""A file as the server last read it from disk, and its baseline in the store."""

import os
from contextlib import suppress

from stet.analysis.models import Rule
from stet.check import baseline as baselines
from stet.check.scope import UncheckedError, is_in_scope, read_text
from stet.lsp.buffer_text import is_same_content
from stet.lsp.diagnostics.delays import Delays
from stet.lsp.diagnostics.text_state import TextState
from stet.workspace import Workspace
lazy from stet.git.provenance import find_paths_written_by_git
lazy from stet.turns.history import is_written_by_rewind


class DiskFile:
    """`state` is None before the first check, and outlives the file's deletion.

    The first text of a file that `is_exempt`, such as one that git ignores, is its baseline.
    """

    def __init__(
        self, workspace: Workspace, path: str, delays: Delays, *, is_on_disk: bool, is_exempt: bool
    ) -> None:
        self.is_on_disk = is_on_disk
        self.is_exempt = is_exempt
        self.state: TextState | None = None
        self.exists = False
        self.unchecked_reason = ""
        self.has_observed_write = False
        self.cached_text: str | None = None  # read before the first check
        self._workspace = workspace
        self._path = path
        self._delays = delays
        self._text_hash: int | None = None
        self._saved_baseline_hash: int | None = None
        self._modified_at = 0.0

    def read_modification_time(self) -> float:
        try:
            return os.path.getmtime(os.path.join(self._workspace.root, self._path))
        except OSError:
            return 0

    def cache_text(self) -> bool:
        """Read the file without checking it. Return True if the saved baseline is another text."""
        if self.state is None and self.cached_text is None:
            with suppress(UncheckedError):
                self.cached_text = read_text(self._workspace.root, self._path)
        return self._load_saved_baseline() not in (None, self.cached_text)

    def reload_text(self, now: float) -> bool:
        """Read and check the file. Return True if its text is new."""
        self.unchecked_reason, text = "", None
        if self.is_on_disk and is_in_scope(self._path, self._workspace.settings):
            try:
                text = read_text(self._workspace.root, self._path)
            except UncheckedError as error:
                self.unchecked_reason = str(error)
        self.exists = text is not None
        if text is None:
            return False
        disk, is_new_text = self.state, hash(text) != self._text_hash
        if disk is None or is_new_text:
            disk = self._apply_write(text, now)
        # A server, possibly in an earlier run, saw the user write exactly this text. An agent's
        # text that has only notices is saved as a baseline too, which must not clear them.
        is_own_baseline = hash(text) == self._saved_baseline_hash and not disk.is_damaged
        if disk.active_keys and not is_own_baseline and self._load_saved_baseline() == text:
            disk.reinterpret_as_edit()
            self._saved_baseline_hash = hash(text)
        return is_new_text

    def record_save(self, buffer: TextState) -> None:
        """The editor has saved the text of `buffer`."""
        text = None
        with suppress(UncheckedError):
            text = read_text(self._workspace.root, self._path) if self.is_on_disk else None
        is_saved_text = text is not None and is_same_content(buffer.text, text)
        self.state = buffer.copy_with_text(text if text and is_saved_text else buffer.text)
        self.exists, self._modified_at = text is not None, 0
        # Any other text was written after the save. It is checked again even if it was read before.
        self._text_hash = hash(text) if is_saved_text else None

    def save_baseline(self, text: str) -> None:
        """Store `text` for other processes, unless it is stored already. May raise StoreError."""
        if self.is_on_disk and text.strip() and hash(text) != self._saved_baseline_hash:
            with suppress(UnicodeEncodeError):  # a lone surrogate, which no file can contain
                baselines.save_baseline(self._workspace, self._path, text)
            self._saved_baseline_hash = hash(text)

    def get_incomplete_write_seconds(self, state: TextState, now: float) -> float:
        is_truncated = state is self.state and not state.text
        has_placeholder = any(finding.code == Rule.PLACEHOLDER for finding in state.findings)
        if has_placeholder or not (state.findings or is_truncated):
            return 0
        if not (self.state and is_same_content(state.text, self.state.text)):
            return 0  # the text came from an edit in the buffer
        delay = self._delays.partial_write if state.text.strip() else self._delays.empty_write
        return max(0, self._modified_at + delay - now)

    def is_intentional(self, disk_text: str) -> bool:
        """Return whether git or a rewind wrote `disk_text`."""
        if find_paths_written_by_git(self._workspace.root, [self._path]):
            return True
        return is_written_by_rewind(self._workspace, self._path, disk_text)

    def create_first_state(self, text: str) -> TextState:
        if self.cached_text not in (None, text):
            return self._create_state(self.cached_text)
        if self.is_exempt or not self.is_on_disk:
            return self._create_state(text if self.is_exempt else None)
        baseline = baselines.find_baseline_text(self._workspace, self._path, text)
        if baseline == text and self.has_observed_write:  # some agents commit each edit at once
            modified_at = self.read_modification_time()
            parent_text = baselines.find_text_before_commit(
                self._workspace, self._path, modified_at
            )
            baseline = parent_text or baseline
        self._saved_baseline_hash = hash(baseline)
        return self._create_state(text if baseline == text else baseline)  # shares the string

    def _apply_write(self, text: str, now: float) -> TextState:
        # A file that is being truncated loses its content before its modification time changes.
        self._modified_at = min(now, self.read_modification_time()) if text else now
        self._text_hash = hash(text)
        self.state = self.state or self.create_first_state(text)
        self.cached_text = None
        self.state.apply_write(text)
        if self.state.findings and self.is_intentional(text):
            self.state = self._create_state(text)
        elif (
            self.state.is_damaged
            and self.state.baseline is None
            and (baseline := baselines.find_renamed_baseline(self._workspace, self._path))
        ):
            self.state = self._create_state(baseline)
            self.state.restore_state(text, baseline)
        return self.state

    def _create_state(self, baseline: str | None) -> TextState:
        return TextState(self._workspace, self._path, baseline)

    def _load_saved_baseline(self) -> str | None:
        return baselines.load_saved_baseline(self._workspace, self._path)
