"""A model on loopback that speaks Anthropic's Messages API, follows a script, and logs requests."""

import itertools
import json
import threading
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def build_tool_call(tool, **arguments):
    """A step that calls a tool."""
    return {"type": "tool_use", "name": tool, "input": arguments}


class ScriptedModel:
    """Answers each request with the next step, and with "done" when there is none.

    A step is a tool call, a list of calls, a text, or a function that returns one of those when
    called. A request that offers no tools (a title, a summary) uses up no step.
    """

    def __init__(self):
        self.requests = []
        self._scripts = defaultdict(deque)
        self._numbers = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add_steps(self, *steps, task=""):
        """With `task`, the steps are for the conversation that opens with it: a subagent's."""
        self._scripts[task].extend(steps)

    def set_steps(self, *steps):
        self._scripts[""] = deque(steps)

    def get_received_text(self, request=-1):
        """All the text in a request's messages."""
        return _extract_text(self.requests[request]["messages"])

    def list_tool_results(self, request=-1):
        """The text of each tool result in a request, oldest first."""
        return [
            _extract_text(block)
            for message in self.requests[request]["messages"]
            for block in message["content"]
            if isinstance(block, dict) and block["type"] == "tool_result"
        ]

    def build_content(self, request):
        step = "done"
        if request.get("tools"):
            self.requests.append(request)
            first_message = _extract_text(request.get("messages", [])[:1])
            task = max(
                (task for task in self._scripts if task in first_message), key=len, default=""
            )
            step = self._scripts[task].popleft() if self._scripts[task] else step
        step = step() if callable(step) else step
        if isinstance(step, str):
            return [{"type": "text", "text": step}]
        calls = step if isinstance(step, list) else [step]
        return [{**call, "id": f"toolu_{next(self._numbers)}"} for call in calls]

    def build_message(self, request):
        blocks = self.build_content(request)
        return {
            "id": f"msg_{next(self._numbers)}",
            "type": "message",
            "role": "assistant",
            "model": request.get("model"),
            "content": blocks,
            "stop_reason": "end_turn" if blocks[0]["type"] == "text" else "tool_use",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }


class QuietHandler(BaseHTTPRequestHandler):
    def send_reply(self, content_type, reply):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


class _Handler(QuietHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.partition("?")[0].endswith("/messages"):
            self.send_error(404)
            return
        request = json.loads(body)
        message = self.server.model.build_message(request)
        content_type, reply = "application/json", json.dumps(message)
        if request.get("stream"):
            content_type = "text/event-stream"
            reply = "".join(
                f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _generate_events(message)
            )
        self.send_reply(content_type, reply)


def _generate_events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _extract_text(content):
    if isinstance(content, list):
        return "\n".join(filter(None, map(_extract_text, content)))
    if isinstance(content, dict):
        return content.get("text") or _extract_text(content.get("content", ""))
    return content
