"""The handlers of LSP methods. Each decodes its parameters and calls the features."""

import logging
from collections import defaultdict
from collections.abc import Awaitable
from typing import BinaryIO

from lsprotocol import types
from pygls.capabilities import ServerCapabilitiesBuilder
from pygls.uris import from_fs_path

from stet import __version__
from stet.errors import StetError
from stet.lsp.commands import dispatch
from stet.lsp.configuration import EditorConfiguration
from stet.lsp.diagnostics.delays import Delays
from stet.lsp.diagnostics.manager import DiagnosticManager
from stet.lsp.documents import ContentChange, Document
from stet.lsp.ledger_features import LedgerFeatures
from stet.lsp.line_index import PositionEncoding, unpack_range
from stet.lsp.protocol import ClientConnection, StdioTransport
from stet.lsp.session import ServerSession
from stet.lsp.watcher_pool import WatcherPool
from stet.lsp.workspaces import EditorWorkspace
lazy from stet.lsp import code_actions, hover
lazy from stet.lsp.commands.context import CommandContext
lazy from stet.lsp.editor_saves import record_save

logger = logging.getLogger(__name__)

# Every code action is a quick fix, so that no editor applies it on save.
_CODE_ACTION_KIND = types.CodeActionKind.QuickFix


class LanguageServer:
    """The handlers run on the event loop."""

    def __init__(self, connection: ClientConnection, delays: Delays) -> None:
        self._session = session = ServerSession(connection)
        self._diagnostics = DiagnosticManager(session, delays)
        self._ledger_features = LedgerFeatures(session)
        self._configuration = EditorConfiguration(session, self._apply_configuration)
        self._watchers = WatcherPool(
            session, self._diagnostics.handle_watch_start, self._handle_file_changes
        )
        connection.add_handlers(
            {
                types.INITIALIZE: self._handle_initialize,
                types.INITIALIZED: self._handle_initialized,
                types.WORKSPACE_DID_CHANGE_CONFIGURATION: self._handle_configuration_change,
                types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: self._handle_workspace_folder_change,
                types.WORKSPACE_DID_CHANGE_WATCHED_FILES: self._handle_watched_file_change,
                types.WORKSPACE_EXECUTE_COMMAND: self._execute_command,
                types.TEXT_DOCUMENT_DID_OPEN: self._handle_document_open,
                types.TEXT_DOCUMENT_DID_CHANGE: self._handle_document_change,
                types.TEXT_DOCUMENT_DID_SAVE: self._handle_document_save,
                types.TEXT_DOCUMENT_DID_CLOSE: self._handle_document_close,
                types.TEXT_DOCUMENT_CODE_ACTION: self._list_code_actions,
                types.TEXT_DOCUMENT_CODE_LENS: self._list_code_lenses,
                types.TEXT_DOCUMENT_HOVER: self._build_hover,
            }
        )

    def _handle_initialize(self, params: types.InitializeParams) -> types.InitializeResult:
        encoding_kind = types.PositionEncodingKind(
            ServerCapabilitiesBuilder.choose_position_encoding(params.capabilities)
        )
        is_neovim = params.client_info is not None and params.client_info.name == "Neovim"
        self._session.initialize_client(
            params.capabilities, PositionEncoding(encoding_kind.value, breaks_at_cr=not is_neovim)
        )
        self._configuration.apply_initialization_options(params.initialization_options)
        for uri in _list_workspace_folder_uris(params):
            self._session.workspaces.add_workspace_folder(uri)
        return types.InitializeResult(
            _build_capabilities(encoding_kind), types.ServerInfo("stet", __version__)
        )

    def _handle_initialized(self, params: None) -> None:
        self._configuration.subscribe_to_changes()
        self._configuration.start_update()

    def _handle_configuration_change(self, params: types.DidChangeConfigurationParams) -> None:
        self._configuration.apply_pushed_settings(params.settings)
        self._configuration.start_update()

    def _handle_workspace_folder_change(
        self, params: types.DidChangeWorkspaceFoldersParams
    ) -> None:
        for workspace_folder in params.event.removed:
            self._session.workspaces.remove_workspace_folder(workspace_folder.uri)
        for workspace_folder in params.event.added:
            self._session.workspaces.add_workspace_folder(workspace_folder.uri)
        self._configuration.start_update()

    def _apply_configuration(self) -> None:
        """Called after any change of the workspace folders or of the editor's settings."""
        session = self._session
        for workspace in session.workspaces.list_open_workspaces():
            session.start_task(session.run_in_thread(workspace.reload_settings))  # shows problems
        if self._configuration.is_watching_enabled:
            session.start_task(self._update_watchers())
        session.start_task(self._diagnostics.handle_configuration_change())

    async def _update_watchers(self) -> None:
        # Listing a large directory would delay the documents that the editor opens at its start.
        await self._diagnostics.refresh_pending_files()
        self._watchers.update_watchers()

    def _handle_watched_file_change(self, params: types.DidChangeWatchedFilesParams) -> None:
        """The server does not register for these, but a client may see changes that it cannot."""
        self._report_changed_uris([change.uri for change in params.changes])

    def _report_changed_uris(self, uris: list[str]) -> None:
        paths_by_workspace: dict[EditorWorkspace, set[str]] = defaultdict(set)
        for uri in uris:
            if file := self._session.workspaces.locate_file(uri):
                paths_by_workspace[file.workspace].add(file.path)
        for workspace, paths in paths_by_workspace.items():
            self._session.start_task(self._handle_file_changes(workspace, paths))

    async def _handle_file_changes(self, workspace: EditorWorkspace, paths: set[str]) -> None:
        session = self._session
        session.start_task(
            session.run_in_thread(self._ledger_features.handle_file_changes, workspace, paths)
        )
        await self._diagnostics.handle_file_changes(workspace, paths)

    def _handle_document_open(self, params: types.DidOpenTextDocumentParams) -> None:
        session, item = self._session, params.text_document
        file = session.workspaces.locate_file(item.uri)
        document = Document(item.uri, file, item.version, item.text, session.position_encoding)
        session.documents[item.uri] = document
        self._diagnostics.handle_document_open(document)

    def _handle_document_change(self, params: types.DidChangeTextDocumentParams) -> None:
        if document := self._session.documents.get(params.text_document.uri):
            document.version = params.text_document.version
            old_text = document.text
            changes = [_apply_content_change(document, event) for event in params.content_changes]
            self._diagnostics.handle_document_change(document, old_text, changes)

    def _handle_document_save(self, params: types.DidSaveTextDocumentParams) -> None:
        document = self._session.documents.get(params.text_document.uri)
        has_edits = document is not None and document.is_save_of_edits()
        if document and document.mark_saved():
            if has_edits and document.file:
                task = self._session.run_in_thread(record_save, document.file, document.text)
                self._session.start_task(task)
            self._diagnostics.handle_document_save(document)
        self._report_changed_uris([params.text_document.uri])

    def _handle_document_close(self, params: types.DidCloseTextDocumentParams) -> None:
        if document := self._session.documents.pop(params.text_document.uri, None):
            self._diagnostics.handle_document_close(document)

    async def _execute_command(self, params: types.ExecuteCommandParams) -> object:
        call = dispatch.parse_command(params, self._session.workspaces)
        await self._configuration.wait_for_update()
        context = CommandContext(
            self._session, call.workspace, self._diagnostics, self._ledger_features
        )
        return await dispatch.run_command(call, context)

    async def _list_code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        if params.context.only and {"", _CODE_ACTION_KIND}.isdisjoint(params.context.only):
            return []
        session, uri = self._session, params.text_document.uri
        file = session.workspaces.locate_file(uri)
        actions = await _ignore_failure(
            session.run_in_thread(self._ledger_features.list_code_actions, file, params)
        )
        if scheduler := self._diagnostics.find_scheduler(file or uri):
            start, end = unpack_range(params.range)
            actions += await _ignore_failure(
                code_actions.list_quick_fixes(session, scheduler, start, end)
            )
        return actions

    async def _list_code_lenses(self, params: types.CodeLensParams) -> list[types.CodeLens]:
        file = self._session.workspaces.locate_file(params.text_document.uri)
        return await _ignore_failure(
            self._session.run_in_thread(self._ledger_features.list_code_lenses, file, params)
        )

    async def _build_hover(self, params: types.HoverParams) -> types.Hover | None:
        uri = params.text_document.uri
        target = self._session.workspaces.locate_file(uri) or uri
        if (scheduler := self._diagnostics.find_scheduler(target)) is None:
            return None
        position = params.position.line, params.position.character
        return await hover.build_hover(self._session, scheduler, position)


def run_server(input_stream: BinaryIO, output_stream: BinaryIO, delays: Delays) -> int:
    """Serve one client, and return the exit status: 0 only if it sent `shutdown`."""
    transport = StdioTransport()
    LanguageServer(transport.protocol, delays)
    transport.start_io(input_stream, output_stream)
    return 0 if transport.protocol.is_shut_down else 1


def _build_capabilities(position_encoding: types.PositionEncodingKind) -> types.ServerCapabilities:
    return types.ServerCapabilities(
        position_encoding=position_encoding,
        text_document_sync=types.TextDocumentSyncOptions(
            open_close=True, change=types.TextDocumentSyncKind.Incremental, save=True
        ),
        hover_provider=True,
        code_action_provider=types.CodeActionOptions(code_action_kinds=[_CODE_ACTION_KIND]),
        code_lens_provider=types.CodeLensOptions(resolve_provider=False),
        execute_command_provider=types.ExecuteCommandOptions(dispatch.list_command_names()),
        workspace=types.WorkspaceOptions(
            workspace_folders=types.WorkspaceFoldersServerCapabilities(
                supported=True, change_notifications=True
            )
        ),
    )


def _list_workspace_folder_uris(params: types.InitializeParams) -> list[str]:
    """`rootUri` and `rootPath` are the predecessors of `workspaceFolders`."""
    if params.workspace_folders:
        return [workspace_folder.uri for workspace_folder in params.workspace_folders]
    root_uri = params.root_uri or (params.root_path and from_fs_path(params.root_path))
    return [root_uri] if root_uri else []


def _apply_content_change(
    document: Document, event: types.TextDocumentContentChangeEvent
) -> ContentChange:
    if isinstance(event, types.TextDocumentContentChangePartial):
        return document.replace_range(*unpack_range(event.range), event.text)
    return document.replace_text(event.text)


async def _ignore_failure[T](items: Awaitable[list[T]]) -> list[T]:
    """Editors send these requests unprompted, so one feature's error must not hide the others."""
    try:
        return await items
    except (StetError, OSError) as error:
        logger.warning("%s", error)
        return []
