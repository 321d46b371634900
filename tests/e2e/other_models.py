"""The scripted model for Gemini's API and OpenAI's Responses API."""

import json

from tests.e2e.scripted_model import QuietHandler, ScriptedModel


class _StreamingModel(ScriptedModel):
    def __init__(self):
        super().__init__()
        self._server.RequestHandlerClass = _Handler

    def get_received_text(self, request=-1):
        return "\n".join(_list_strings(self.requests[request][self.history]))


class GeminiModel(_StreamingModel):
    history = "contents"

    def generate_events(self, request):
        parts = [
            {"text": block["text"]}
            if block["type"] == "text"
            else {"functionCall": {"name": block["name"], "args": block["input"]}}
            for block in self.build_content(request)
        ]
        content = {"role": "model", "parts": parts}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


class ResponsesModel(_StreamingModel):
    """A call whose one argument is `input` goes to a free-form tool, such as apply_patch."""

    history = "input"

    def generate_events(self, request):
        yield {"type": "response.created", "response": {"id": "response"}}
        for block in self.build_content(request):
            if block["type"] == "text":
                content = [{"type": "output_text", "text": block["text"]}]
                item = {"type": "message", "role": "assistant", "content": content}
            elif list(block["input"]) == ["input"]:
                item = {"type": "custom_tool_call", **block["input"]}
            else:
                item = {"type": "function_call", "arguments": json.dumps(block["input"])}
            if block["type"] != "text":
                item |= {"name": block["name"], "call_id": block["id"]}
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": "response"}}


class _Handler(QuietHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content_type = "text/event-stream"
        events = list(self.server.model.generate_events(request))
        reply = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        if ":generateContent" in self.path:
            content_type, reply = "application/json", json.dumps(events[0])
        self.send_reply(content_type, reply)


def _list_strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _list_strings(part)
