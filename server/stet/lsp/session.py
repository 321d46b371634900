"""The state that the server's features share, and their calls to the client."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.exceptions import JsonRpcException

from stet.errors import StetError
from stet.lsp.documents import DiagnosticTarget, Document
from stet.lsp.line_index import PositionEncoding
from stet.lsp.protocol import ClientConnection
from stet.lsp.workspaces import WorkspaceFile, WorkspaceRegistry

logger = logging.getLogger(__name__)

_WORKER_THREAD_COUNT = 16


class ServerSession:
    """`start_task` and the coroutines need the event loop. Other methods are thread-safe."""

    def __init__(self, connection: ClientConnection) -> None:
        self.workspaces = WorkspaceRegistry(self.show_warning)
        self.documents: dict[str, Document] = {}  # by URI
        self.position_encoding = PositionEncoding()
        self.polled_turn_roots: set[str] = set()
        self._connection = connection
        self._client_capabilities = types.ClientCapabilities()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._executor = ThreadPoolExecutor(_WORKER_THREAD_COUNT)
        self._tasks: set[asyncio.Task[None]] = set()
        # By target, then by owner. Targets without diagnostics are removed.
        self._diagnostics: dict[DiagnosticTarget, dict[str, list[types.Diagnostic]]] = {}
        self._diagnostics_lock = threading.Lock()
        self._shown_warnings: set[str] = set()

    def initialize_client(
        self, capabilities: types.ClientCapabilities, position_encoding: PositionEncoding
    ) -> None:
        """Call this on the event loop."""
        self._client_capabilities = capabilities
        self.position_encoding = position_encoding
        self._loop = asyncio.get_running_loop()

    def get_client_capability(self, name: str) -> Any:
        """`name` is a dotted path, such as `workspace.code_lens.refresh_support`."""
        return get_capability(self._client_capabilities, name)

    def find_document(self, file: WorkspaceFile) -> Document | None:
        documents = list(self.documents.values())
        return next((document for document in documents if document.file == file), None)

    def get_uri(self, target: DiagnosticTarget) -> str:
        if isinstance(target, str):
            return target
        document = self.find_document(target)
        return document.uri if document else self.workspaces.build_uri(target)

    def publish_diagnostics(
        self,
        owner: str,
        target: DiagnosticTarget,
        diagnostics: Iterable[types.Diagnostic],
        version: int | None = None,
    ) -> None:
        """Replace the diagnostics of the feature `owner`, and publish those of all features."""
        with self._diagnostics_lock:
            by_owner = self._diagnostics.pop(target, {}) | {owner: list(diagnostics)}
            if merged_diagnostics := [*part for part in by_owner.values()]:
                self._diagnostics[target] = by_owner
            self.send_notification(
                types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS,
                types.PublishDiagnosticsParams(self.get_uri(target), merged_diagnostics, version),
            )

    def send_notification(self, method: str, params: object) -> None:
        self._connection.send_notification(method, params)

    def show_message(
        self, message: str, message_type: types.MessageType = types.MessageType.Info
    ) -> None:
        params = types.ShowMessageParams(type=message_type, message=message)
        self.send_notification(types.WINDOW_SHOW_MESSAGE, params)

    def show_warning(self, message: str) -> None:
        self.show_message(f"stet: {message}", types.MessageType.Warning)

    def show_warning_once(self, message: str) -> None:
        if message not in self._shown_warnings:
            self._shown_warnings.add(message)
            self.show_warning(message)

    def refresh_code_lenses(self) -> None:
        if self.get_client_capability("workspace.code_lens.refresh_support"):
            self.start_task_threadsafe(self.send_request, types.WORKSPACE_CODE_LENS_REFRESH)

    async def send_request(
        self, method: str, params: object = None, timeout_seconds: float = 10
    ) -> Any:
        """Return the client's result as plain JSON, or None after an error or a timeout."""
        try:
            async with asyncio.timeout(timeout_seconds):
                return await self._connection.call_client(method, params)
        except (JsonRpcException, TimeoutError) as error:
            logger.info("%s failed: %r", method, error)
            return None

    async def run_in_thread[**P, T](
        self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        call = partial(function, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._executor, call)

    def start_task(self, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[None]:
        """Run `coroutine` in the background, and log its exception."""
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._finish_task)
        return task

    def start_task_threadsafe[*Ts](
        self, function: Callable[[*Ts], Coroutine[Any, Any, Any]], *args: *Ts
    ) -> None:
        """`start_task` for other threads. Does nothing after the event loop has closed."""
        assert self._loop
        try:
            self._loop.call_soon_threadsafe(lambda: self.start_task(function(*args)))
        except RuntimeError:
            logger.debug("the event loop is closed")

    def _finish_task(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("%s", error, exc_info=None if isinstance(error, StetError) else error)
