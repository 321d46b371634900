"""Routes the editor's and the watchers' notifications to each file's scheduler."""

import asyncio
from collections import defaultdict
from functools import partial
from itertools import batched
from urllib.parse import unquote

from stet.analysis.models import Rule
from stet.lsp.diagnostics import events, file_selection
from stet.lsp.diagnostics.acceptance_sync import AcceptanceSync
from stet.lsp.diagnostics.delays import Delays
from stet.lsp.diagnostics.edit_classifier import EditKind, classify_edit
from stet.lsp.diagnostics.file_state import FileState
from stet.lsp.diagnostics.scheduler import DiagnosticScheduler, run_on_analysis_thread
from stet.lsp.documents import ContentChange, DiagnosticTarget, Document
from stet.lsp.session import ServerSession
from stet.lsp.workspaces import EditorWorkspace, FileWorkspace, WorkspaceFile
from stet.settings import SETTINGS_FILE_NAME

_MAX_CHECKED_AT_START = 500
_MAX_CHECKED_AFTER_GIT = 10
# Between two batches, the analysis thread is free for open documents.
_CACHE_BATCH_SIZE = 50
# The time in which the didOpen notifications that follow `initialized` arrive.
_INITIAL_DOCUMENTS_SECONDS = 0.02


class DiagnosticManager:
    """Lives on the event loop."""

    def __init__(self, session: ServerSession, delays: Delays) -> None:
        self.acceptances = AcceptanceSync(session, self._get_path_scheduler)
        self._session = session
        self._delays = delays
        # The least recently used comes first.
        self._schedulers: dict[DiagnosticTarget, DiagnosticScheduler] = {}
        # The paths that changed while the `ignore` setting matched them.
        self._ignored_paths: dict[EditorWorkspace, set[str]] = defaultdict(set)
        self._pending_files: set[DiagnosticTarget] = set()  # changed on disk, and not yet checked
        # Batches of paths are classified one at a time, so that a file's latest change decides.
        self._batch_locks: dict[EditorWorkspace, asyncio.Lock] = defaultdict(asyncio.Lock)

    def find_scheduler(self, target: DiagnosticTarget) -> DiagnosticScheduler | None:
        return self._schedulers.get(target)

    def get_scheduler(self, target: DiagnosticTarget) -> DiagnosticScheduler:
        """Create the scheduler if necessary, and mark it as the most recently used."""
        scheduler = self._schedulers.pop(target, None) or self._create_scheduler(target)
        self._schedulers[target] = scheduler
        return scheduler

    def handle_document_open(self, document: Document) -> None:
        self.get_scheduler(document.target).submit_open(document)

    def handle_document_change(
        self, document: Document, old_text: str, changes: list[ContentChange]
    ) -> None:
        if (scheduler := self._find_document_scheduler(document)) is None:
            return
        change = events.DocumentChanged(old_text, document.text, classify_edit(old_text, changes))
        saved_text = document.saved_text
        # LSP has no notification for a reload: it arrives as an edit that results in the disk text.
        if document.detect_disk_sync() or (
            change.kind > EditKind.SMALL and document.text == saved_text
        ):
            reload = events.DocumentReloaded(change, saved_text, document.saved_signature)
            scheduler.submit_reload(reload)
        else:
            scheduler.submit_change(change, changes)

    def handle_document_save(self, document: Document) -> None:
        if scheduler := self._find_document_scheduler(document):
            scheduler.submit_save(document)

    def handle_document_close(self, document: Document) -> None:
        if scheduler := self._find_document_scheduler(document):
            scheduler.submit_close(document)
            # The same file may also be open through a symlink.
            if other_document := document.file and self._session.find_document(document.file):
                scheduler.submit_open(other_document)
            self._evict_idle_schedulers()

    async def handle_configuration_change(self) -> None:
        for target, scheduler in list(self._schedulers.items()):
            if scheduler.document or self._session.workspaces.is_open(scheduler.workspace):
                _submit_settings_change(scheduler)
            else:
                self._remove_closed_file(target)
        self.acceptances.stop_polling(
            {scheduler.workspace for scheduler in self._schedulers.values()}
            | set(self._session.workspaces.list_open_workspaces())
        )
        await self._check_ignored_paths()

    async def handle_file_changes(self, workspace: EditorWorkspace, paths: set[str]) -> None:
        if SETTINGS_FILE_NAME in paths:
            await self._session.run_in_thread(workspace.reload_settings)  # shows problems at once
            for scheduler in self._schedulers.values():
                _submit_settings_change(scheduler)
            await self._check_ignored_paths()
        await self._check_changed_paths(workspace, paths)
        # A definition that one file dropped may have moved to a changed file.
        for scheduler in self._schedulers.values():
            if scheduler.workspace is workspace and any(
                finding.summary.code == Rule.DROPPED_DEFINITION for finding in scheduler.findings
            ):
                scheduler.submit_event(events.FiltersChanged())

    async def handle_watch_start(self, workspace: EditorWorkspace, paths: set[str]) -> None:
        """Cache the uncommitted texts among `paths`, and report existing damage."""
        async with self._batch_locks[workspace]:
            paths = await self._session.run_in_thread(
                file_selection.select_uncommitted, workspace, paths
            )
            await self._record_ignored_paths(workspace, paths)
            cached_files, possibly_damaged_files = await self._cache_disk_texts(workspace, paths)
        # An open file was checked with its didOpen, and another check would delay typing.
        open_files = [
            target
            for target, scheduler in self._schedulers.items()
            if scheduler.workspace is workspace
            and scheduler.document
            and not scheduler.document.is_disk_unchanged()
        ]
        candidate_files = cached_files if workspace.has_git else possibly_damaged_files
        closed_files = [file for file in candidate_files if not self._is_open(file)]
        for target in [*open_files, *closed_files[:_MAX_CHECKED_AT_START]]:
            await self._check_disk_file(target, events.DiskChanged())

    async def refresh_pending_files(self) -> None:
        """Check the small files that have queued events, such as the editor's first documents."""
        await asyncio.sleep(_INITIAL_DOCUMENTS_SECONDS)
        for scheduler in list(self._schedulers.values()):
            if not (scheduler.is_idle or scheduler.is_large):
                await scheduler.refresh_diagnostics()

    async def _check_changed_paths(self, workspace: EditorWorkspace, paths: set[str]) -> None:
        await self._record_ignored_paths(workspace, paths)
        open_paths = {path for path in paths if self._is_open(WorkspaceFile(workspace, path))}
        async with self._batch_locks[workspace]:
            written_paths, merged_paths = await self._session.run_in_thread(
                file_selection.partition_by_writer, workspace, paths - open_paths
            )
            for path in paths - open_paths - written_paths:
                self._remove_closed_file(WorkspaceFile(workspace, path))
            merged_files, _ = await self._cache_disk_texts(workspace, merged_paths)
        files = [WorkspaceFile(workspace, path) for path in [*open_paths, *sorted(written_paths)]]
        self._pending_files.update(files)
        for file in files:
            if file in self._pending_files:  # else a later batch has checked or removed it
                self._pending_files.remove(file)
                await self._check_disk_file(file, events.DiskChanged(is_observed_write=True))
        # Checking a file saves its text as a baseline for other processes.
        for file in merged_files[:_MAX_CHECKED_AFTER_GIT]:
            await self._check_disk_file(file, events.DiskChanged())
        self._evict_idle_schedulers()

    async def _check_disk_file(self, target: DiagnosticTarget, event: events.DiskChanged) -> None:
        scheduler = self.get_scheduler(target)
        document = scheduler.document
        if document and document.text != document.saved_text and document.detect_disk_sync():
            scheduler.submit_save(document)  # the editor sends no didSave
        scheduler.submit_event(event)
        if not scheduler.is_large:
            await scheduler.refresh_diagnostics()

    async def _cache_disk_texts(
        self, workspace: EditorWorkspace, paths: set[str]
    ) -> tuple[list[WorkspaceFile], list[WorkspaceFile]]:
        """Return the cached files, newest first, and those among them that may be damaged."""
        opened_at = self._session.workspaces.get_open_time(workspace)
        cacheable_paths = await self._session.run_in_thread(
            file_selection.select_cacheable, workspace, paths
        )
        files = [WorkspaceFile(workspace, path) for path in cacheable_paths]
        # In reverse, so that the newest file is evicted last.
        disk_files = {file: self.get_scheduler(file).state.disk_file for file in reversed(files)}

        def cache_batch(batch: tuple[WorkspaceFile, ...]) -> list[WorkspaceFile]:
            # A file may have had findings in an earlier run, or been written before its watch.
            return [
                file
                for file in batch
                if disk_files[file].cache_text()
                or disk_files[file].read_modification_time() > opened_at
            ]

        possibly_damaged_files = []
        for batch in batched(files, _CACHE_BATCH_SIZE, strict=False):
            possibly_damaged_files += await run_on_analysis_thread(partial(cache_batch, batch))
        return files, possibly_damaged_files

    async def _record_ignored_paths(self, workspace: EditorWorkspace, paths: set[str]) -> None:
        if ignored_paths := await self._session.run_in_thread(
            file_selection.select_ignored_by_settings, workspace, paths
        ):
            self._ignored_paths[workspace] |= ignored_paths

    async def _check_ignored_paths(self) -> None:
        """After a change of settings, check the paths that are no longer ignored."""
        ignored_paths, self._ignored_paths = self._ignored_paths, defaultdict(set)
        for workspace, paths in ignored_paths.items():
            if self._session.workspaces.is_open(workspace):
                await self._check_changed_paths(workspace, paths)

    def _create_scheduler(self, target: DiagnosticTarget) -> DiagnosticScheduler:
        if isinstance(target, WorkspaceFile):
            workspace = FileWorkspace(target.workspace, target.path)
            state = FileState(workspace, target.path, self._delays)
        else:
            workspace = FileWorkspace(self._session.workspaces.select_workspace(None), None)
            path = unquote(target.partition("?")[0])
            # Other schemes are for texts that nobody is writing, such as a revision in a diff view.
            is_exempt = not target.lower().startswith(("file:", "untitled:"))
            state = FileState(workspace, path, self._delays, is_on_disk=False, is_exempt=is_exempt)
        self.acceptances.start_polling(workspace.parent)
        return DiagnosticScheduler(self._session, target, workspace, state, self._delays)

    def _get_path_scheduler(self, workspace: EditorWorkspace, path: str) -> DiagnosticScheduler:
        """The `path` of a document that is not on this disk is derived from its URI."""
        for scheduler in self._schedulers.values():
            if scheduler.workspace is workspace and scheduler.state.path == path:
                return scheduler
        return self.get_scheduler(WorkspaceFile(workspace, path))

    def _find_document_scheduler(self, document: Document) -> DiagnosticScheduler | None:
        scheduler = self._schedulers.get(document.target)
        return scheduler if scheduler and scheduler.document is document else None

    def _is_open(self, target: DiagnosticTarget) -> bool:
        scheduler = self._schedulers.get(target)
        return scheduler is not None and scheduler.document is not None

    def _remove_closed_file(self, target: DiagnosticTarget) -> None:
        if not self._is_open(target):
            self._pending_files.discard(target)
            if scheduler := self._schedulers.pop(target, None):
                scheduler.stop_publishing()

    def _evict_idle_schedulers(self) -> None:
        evictable_schedulers = [
            scheduler
            for scheduler in self._schedulers.values()
            if scheduler.is_idle and not scheduler.document and not scheduler.findings
        ]
        character_count = 0
        for file_count, scheduler in enumerate(reversed(evictable_schedulers), start=1):
            character_count += scheduler.state.character_count
            if (
                character_count > file_selection.MAX_CACHED_CHARACTERS
                or file_count > file_selection.MAX_CACHED_FILES
            ):
                del self._schedulers[scheduler.target]


def _submit_settings_change(scheduler: DiagnosticScheduler) -> None:
    if scheduler.document or scheduler.state.disk_file.state or scheduler.findings:
        scheduler.submit_event(events.SettingsChanged())
