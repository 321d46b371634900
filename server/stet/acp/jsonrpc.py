"""JSON-RPC on raw lines. An unmodified message is forwarded byte for byte."""

import itertools
import json
import os
lazy from collections.abc import Callable
lazy from typing import Any

type RpcObject = dict[str, Any]
type RequestId = str | int | float | None
type ResponseHandler = Callable[[RpcMessage], object]

INTERNAL_ERROR = -32603

_ID_PREFIX = f"stet-{os.urandom(6).hex()}"
_id_counter = itertools.count(1)


def generate_id() -> str:
    """Return an id that cannot collide with an id of either peer."""
    return f"{_ID_PREFIX}-{next(_id_counter)}"


def is_generated_id(request_id: RequestId) -> bool:
    return coerce_string(request_id).startswith(_ID_PREFIX)


def get_object(value: object, *keys: str) -> RpcObject:
    """Return the object at the path `keys`, or an empty object: peer input is not validated."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def filter_objects(value: object) -> list[RpcObject]:
    """Return the objects in the array `value`, or an empty list if it is not an array."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def coerce_string(value: object) -> str:
    return value if isinstance(value, str) else ""


class RpcMessage:
    """One parsed line. The proxy forwards it unless a handler sets `is_handled`."""

    __slots__ = ("body", "id", "is_handled", "line", "method", "params")

    def __init__(self, line: bytes) -> None:
        try:
            self.body = get_object(json.loads(line))
        except ValueError, RecursionError:
            self.body = {}
        self.line = line
        self.method = coerce_string(self.body.get("method"))
        self.params = get_object(self.body, "params")
        raw_id = self.body.get("id")
        self.id: RequestId = raw_id if type(raw_id) in (str, int, float) else None
        self.is_handled = False

    @property
    def result(self) -> RpcObject:
        return get_object(self.body, "result")

    @property
    def is_success(self) -> bool:
        return "result" in self.body

    def update_line(self) -> None:
        """Serialize `body` into `line`. Call this after modifying `body`."""
        self.line = _encode_line(self.body)


class Peer:
    """The editor or the agent: its output channel, and the requests that await its response."""

    def __init__(self, write_line: Callable[[bytes], object]) -> None:
        self._write_line = write_line
        self.pending_requests: dict[RequestId, ResponseHandler | None] = {}

    def forward_message(
        self, message: RpcMessage, on_response: ResponseHandler | None = None
    ) -> None:
        """Send `message` to this peer. `on_response` runs before the response is forwarded."""
        message.is_handled = True
        if message.method and message.id is not None:
            self.pending_requests[message.id] = on_response
        self._write_line(message.line)

    def send_notification(self, method: str, params: RpcObject) -> None:
        self._send_message(method=method, params=params)

    def send_result(self, request: RpcMessage, result: RpcObject) -> None:
        request.is_handled = True
        self._send_message(id=request.id, result=result)

    def send_error(self, request_id: RequestId, error_message: str) -> None:
        self._send_message(id=request_id, error={"code": INTERNAL_ERROR, "message": error_message})

    def send_request(self, method: str, params: RpcObject, on_response: ResponseHandler) -> None:
        """Send a request from the proxy. Its response goes to `on_response` only."""
        request_id = generate_id()

        def handle_response(response: RpcMessage) -> None:
            response.is_handled = True
            on_response(response)

        self.pending_requests[request_id] = handle_response
        if method.startswith("_stet/"):
            # dsh rejects an unknown request but ignores a notification, which its plugin answers.
            self.send_notification(method, params | {"id": request_id})
        else:
            self._send_message(id=request_id, method=method, params=params)

    def _send_message(self, **fields: object) -> None:
        self._write_line(_encode_line({"jsonrpc": "2.0", **fields}))


def _encode_line(body: RpcObject) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode() + b"\n"
