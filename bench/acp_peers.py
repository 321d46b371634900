"""A minimal ACP editor and agent. Run as a script, this module is the agent."""

import json
import subprocess
import sys


def encode_line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


class MinimalEditor:
    def __init__(self, command, directory, environment=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(command, cwd=directory, env=environment, **pipes)
        self.send_request("initialize", protocolVersion=1, clientCapabilities={})
        self.session_id = self.send_request("session/new", cwd=str(directory), mcpServers=[])[
            "sessionId"
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def send_prompt(self, text):
        prompt = [{"type": "text", "text": text}]
        self.send_request("session/prompt", sessionId=self.session_id, prompt=prompt)

    def send_request(self, method, **params):
        """Wait for the result, and respond to the agent's requests with an empty result."""
        self._send_message(id="editor", method=method, params=params)
        for message in map(json.loads, self._process.stdout):
            if "method" not in message:
                return message["result"]
            if "id" in message:
                self._send_message(id=message["id"], result={})
        raise RuntimeError(f"the agent exited during {method}")

    def _send_message(self, **message):
        self._process.stdin.write(encode_line(**message))
        self._process.stdin.flush()


def run_agent():
    """Before responding to a request, send its `message` parameter `repeat_count` times."""
    for request in map(json.loads, sys.stdin.buffer):
        if message := request["params"].get("message"):
            sys.stdout.buffer.write(encode_line(**message) * request["params"]["repeat_count"])
            sys.stdout.buffer.flush()
            if "id" in message:
                assert "result" in json.loads(sys.stdin.buffer.readline())
        result = {"protocolVersion": 1, "sessionId": "bench", "stopReason": "end_turn"}
        sys.stdout.buffer.write(encode_line(id=request["id"], result=result))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    run_agent()
