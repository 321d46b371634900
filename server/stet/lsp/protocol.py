"""JSON-RPC dispatch and the LSP lifecycle, on pygls' stdio transport.

pygls' own dispatch leaves a request unanswered if its parameters are invalid, retains a future for
each notification, coerces command arguments, and splits documents at characters that are not LSP
line endings.
"""

import asyncio
import inspect
import json
import logging
import sys
import threading
from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial
from itertools import count
from typing import Any

from cattrs import Converter
from lsprotocol import converters, types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcParseError,
    JsonRpcRequestCancelled,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import JsonRPCProtocol
from pygls.server import JsonRPCServer

from stet.errors import StetError, UsageError

logger = logging.getLogger(__name__)

type RequestId = int | str
# Receives the parameters as an lsprotocol object. Only a request's handler may be `async`.
type MethodHandler = Callable[[Any], object]


class ClientConnection(JsonRPCProtocol):
    """Answers every request exactly once. Notifications may be sent from any thread."""

    def __init__(self, server: JsonRPCServer, converter: Converter) -> None:
        super().__init__(server, converter)
        self.converter = converter
        self.is_initialized = False
        self.is_shut_down = False
        self._handlers: dict[str, MethodHandler] = {
            types.SHUTDOWN: self._handle_shutdown,
            types.EXIT: self._handle_exit,
            types.CANCEL_REQUEST: self._handle_cancellation,
        }
        self._incoming_requests: dict[RequestId, asyncio.Task[object]] = {}
        self._outgoing_requests: dict[str, asyncio.Future[object]] = {}
        self._request_counter = count(1)
        self._write_lock = threading.Lock()

    def add_handlers(self, handlers: Mapping[str, MethodHandler]) -> None:
        self._handlers |= handlers

    def structure_message(self, data: dict[str, Any]) -> dict[str, Any]:
        """pygls calls this for each nested object too, so `handle_message` does the conversion."""
        return data

    def handle_message(self, message: Any) -> None:
        if not isinstance(message, dict):
            self.send_error(None, JsonRpcInvalidRequest())
        elif "method" not in message and message.keys() & {"result", "error"}:
            self._handle_client_response(message)
        else:
            try:
                params = self._parse_params(message)
            except JsonRpcException as error:
                if "id" in message:
                    self.send_error(message["id"], error)
                return
            if "id" in message:
                self._dispatch_request(message["id"], message["method"], params)
            else:
                self._dispatch_notification(message["method"], params)

    def send_notification(self, method: str, params: object) -> None:
        """`params` is plain JSON or an lsprotocol object."""
        self._write_message(method=method, params=params)

    async def call_client(self, method: str, params: object) -> object:
        """Send a request, and return its result as plain JSON, without validation."""
        request_id = f"stet-{next(self._request_counter)}"
        response = self._outgoing_requests[request_id] = asyncio.Future()
        try:
            params_field = {} if params is None else {"params": params}
            self._write_message(id=request_id, method=method, **params_field)
            return await response
        finally:
            del self._outgoing_requests[request_id]

    def send_error(self, request_id: object, error: JsonRpcException) -> None:
        self._write_message(id=request_id, error={"code": error.code, "message": error.message})

    def _parse_params(self, message: dict[str, Any]) -> object:
        """Validate a request or a notification, and return its typed parameters."""
        method = message.get("method")
        if not isinstance(method, str) or message.get("jsonrpc") != self.VERSION:
            raise JsonRpcInvalidRequest()
        if type(message.get("id", 0)) not in (int, str):
            raise JsonRpcInvalidRequest("id must be an integer or a string")
        if self.is_shut_down and method != types.EXIT:
            raise JsonRpcInvalidRequest("the server has shut down")
        if not self.is_initialized and method not in (types.INITIALIZE, types.EXIT):
            raise JsonRpcServerNotInitialized()
        if method not in self._handlers:
            raise JsonRpcMethodNotFound.of(method)
        message_type = types.METHOD_TO_TYPES[method][0]
        params_type: Any = types.METHOD_TO_TYPES[method][2]
        if ("id" in message) != hasattr(message_type, "id"):
            raise JsonRpcMethodNotFound.of(method)
        # Clients differ in what they send for a method without parameters.
        if params_type is None or method == types.INITIALIZED:
            return None
        try:
            return self.converter.structure(message["params"], params_type)
        except Exception as error:
            raise JsonRpcInvalidParams(f"invalid parameters for {method}") from error

    def _dispatch_notification(self, method: str, params: object) -> None:
        try:
            self._handlers[method](params)
        except Exception:
            logger.exception("the handler of %s failed", method)

    def _dispatch_request(self, request_id: RequestId, method: str, params: object) -> None:
        try:
            result = self._handlers[method](params)
            if inspect.iscoroutine(result):
                task = self._incoming_requests[request_id] = asyncio.create_task(result)
                task.add_done_callback(partial(self._send_task_result, request_id))
            else:
                self._write_message(id=request_id, result=result)
                self.is_initialized |= method == types.INITIALIZE
        except Exception as error:
            self.send_error(request_id, _convert_error(error))

    def _send_task_result(self, request_id: RequestId, task: asyncio.Task[object]) -> None:
        self._incoming_requests.pop(request_id, None)
        try:
            if task.cancelled():
                raise JsonRpcRequestCancelled()
            self._write_message(id=request_id, result=task.result())
        except Exception as error:
            self.send_error(request_id, _convert_error(error))

    def _handle_client_response(self, message: dict[str, Any]) -> None:
        response = self._outgoing_requests.get(str(message.get("id")))
        if response is None or response.done():
            return
        if message.get("error"):
            response.set_exception(JsonRpcInternalError(str(message["error"])))
        else:
            response.set_result(message.get("result"))

    def _handle_cancellation(self, params: types.CancelParams) -> None:
        if task := self._incoming_requests.get(params.id):
            task.cancel()

    def _handle_shutdown(self, params: None) -> None:
        self.is_shut_down = True
        for task in self._incoming_requests.values():
            task.cancel()

    def _handle_exit(self, params: None) -> None:
        sys.exit()  # ends `start_io`, whose caller chooses the exit status

    def _write_message(self, **fields: object) -> None:
        """Raises, and writes nothing, if a field cannot be encoded."""
        body = json.dumps({"jsonrpc": self.VERSION, **fields}, default=self._encode_object).encode()
        assert self.writer
        with self._write_lock:
            try:
                self.writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            except OSError, ValueError:
                logger.debug("the client closed the connection")

    def _encode_object(self, value: object) -> object:
        encoded_value = self.converter.unstructure(value)
        if encoded_value is value:
            raise TypeError(f"{type(value).__name__} is not JSON serializable")
        return encoded_value


class StdioTransport(JsonRPCServer):
    """`start_io` reads messages until the end of the input or the `exit` notification."""

    protocol: ClientConnection

    def __init__(self) -> None:
        super().__init__(ClientConnection, _build_converter)

    def report_server_error(self, error: Exception, source: Any) -> None:
        if isinstance(error, ValueError | RecursionError):
            self.protocol.send_error(None, JsonRpcParseError())
        else:
            logger.error("%s", error, exc_info=error)


def _build_converter() -> Converter:
    """LSP requires that an unknown enumeration value is preserved, and is not an error."""
    converter = converters.get_converter()
    for lsp_type in types.ALL_TYPES_MAP.values():
        if isinstance(lsp_type, type) and issubclass(lsp_type, Enum):
            converter.register_structure_hook(lsp_type, _structure_enum)
    return converter


def _structure_enum(value: object, enum_type: type[Enum]) -> object:
    if isinstance(value, int | str) and value not in enum_type:
        return value
    return enum_type(value)


def _convert_error(error: Exception) -> JsonRpcException:
    if isinstance(error, JsonRpcException):
        return error
    if isinstance(error, UsageError):
        return JsonRpcInvalidParams(str(error))
    if isinstance(error, StetError | OSError):
        return JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value)
    logger.error("a request failed", exc_info=error)
    return JsonRpcInternalError(f"stet failed: {error!r}")
