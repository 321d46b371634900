"""Requests that block a worker thread until the response arrives or the user cancels."""

from queue import SimpleQueue

from stet.acp.jsonrpc import Peer, RpcMessage, RpcObject, get_object
from stet.acp.session import ProxySession
from stet.errors import StetError


class PromptCancelledError(Exception):
    """The user cancelled the prompt."""


def request_result(session: ProxySession, peer: Peer, method: str, params: RpcObject) -> RpcObject:
    """Send a request to `peer` and wait for its result. Deadlocks if called on a reader thread."""
    response_queue: SimpleQueue[RpcMessage | None] = SimpleQueue()
    session.response_queues.append(response_queue)
    if session.is_cancelled:
        response_queue.put(None)
    else:
        peer.send_request(method, params, response_queue.put)
    response = response_queue.get()
    session.response_queues.remove(response_queue)
    if response is None:
        raise PromptCancelledError
    if not response.is_success:
        raise StetError(f"{method} failed: {get_object(response.body, 'error').get('message')}")
    return response.result


def cancel_requests(session: ProxySession) -> None:
    """Make every `request_result` call of the current prompt raise PromptCancelledError."""
    session.is_cancelled = True
    for response_queue in list(session.response_queues):
        response_queue.put(None)


def cancel_chat_command(session: ProxySession) -> None:
    """Cancel and join the running chat command, so it reverts no files during the next prompt."""
    if session.command_thread and session.command_thread.is_alive():
        cancel_requests(session)
        session.command_thread.join()
