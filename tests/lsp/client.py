"""A plain LSP client for `stet serve`. It has no capabilities unless a test gives it some."""

import json
import subprocess
import threading
from contextlib import suppress

from tests.support import STET, TIMEOUT_SECONDS


class ResponseError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Client:
    """Paths are relative to the first workspace folder. `request_handlers` is keyed by method."""

    def __init__(
        self, *workspace_folders, capabilities=None, options=None, command=None, **initialize
    ):
        self.root = workspace_folders[0] if workspace_folders else None
        self.received = []
        self.request_handlers = {}
        self.versions = {}
        self._published = {}
        self._last_id = self._canary_count = 0
        self._watched = None
        self._message_received = threading.Condition()
        self._send_lock = threading.Lock()
        self.process = subprocess.Popen(
            command or [STET, "serve"], cwd=self.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.request_handlers.update(initialize.pop("request_handlers", {}))
        threading.Thread(target=self._read_messages, daemon=True).start()
        params = {
            "processId": None,
            "rootUri": self.root and self.root.as_uri(),
            "workspaceFolders": [{"uri": f.as_uri(), "name": f.name} for f in workspace_folders],
            "capabilities": capabilities or {},
            "initializationOptions": options,
        }
        self.capabilities = self.send_request("initialize", params | initialize)["capabilities"]
        self.send_notification("initialized", {})

    def send_bytes(self, body):
        with self._send_lock:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self.process.stdin.flush()

    def send_message(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def send_notification(self, method, params):
        self.send_message(method=method, params=params)

    def send_request(self, method, params=None):
        self._last_id = request_id = self._last_id + 1
        start_index = len(self.received)
        self.send_message(id=request_id, method=method, params=params)
        reply = self.wait_for_message(
            lambda m: m.get("id") == request_id and "method" not in m, start_index
        )
        if "error" in reply:
            raise ResponseError(reply["error"])
        return reply["result"]

    def execute_command(self, name, /, **argument):
        return self.send_request(
            "workspace/executeCommand", {"command": name, "arguments": [argument]}
        )

    def wait_until(self, condition):
        """Return the first true result of `condition`, which is evaluated after each message."""
        with self._message_received:
            result = self._message_received.wait_for(condition, TIMEOUT_SECONDS)
        assert result, f"timed out; the last messages were {self.received[-3:]}"
        return result

    def wait_for_message(self, matches, start_index=0):
        return self.wait_until(lambda: next(filter(matches, self.received[start_index:]), None))

    def wait_for_notice(self, words):
        """Return the first window/showMessage that contains `words`."""
        return self.wait_for_message(
            lambda m: m.get("method") == "window/showMessage" and words in m["params"]["message"]
        )["params"]["message"]

    def get_uri(self, path):
        return path if ":" in str(path) else (self.root / path).as_uri()

    def open_document(self, path, text=None):
        text = (self.root / path).read_bytes().decode() if text is None else text
        self.versions[self.get_uri(path)] = 0
        item = {"uri": self.get_uri(path), "languageId": "", "version": 0, "text": text}
        self.send_notification("textDocument/didOpen", {"textDocument": item})

    def change_document(self, path, text, start=None, end=None):
        """Replace a range of (line, character) pairs, or the whole document, with `text`."""
        uri = self.get_uri(path)
        self.versions[uri] += 1
        change = {"text": text} | ({"range": build_range(start, end or start)} if start else {})
        document = {"uri": uri, "version": self.versions[uri]}
        self.send_notification(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
        )

    def save_document(self, path, text):
        (self.root / path).write_bytes(text.encode())
        self.send_notification(
            "textDocument/didSave", {"textDocument": {"uri": self.get_uri(path)}}
        )

    def close_document(self, path):
        del self.versions[self.get_uri(path)]
        self.send_notification(
            "textDocument/didClose", {"textDocument": {"uri": self.get_uri(path)}}
        )

    def list_published(self, path):
        """Return every published list of diagnostics for `path`, oldest first."""
        return [params["diagnostics"] for params in self._published.get(self.get_uri(path), [])]

    def wait_for_diagnostics(self, path, *codes):
        """Wait until the diagnostics of `path` have exactly `codes`, and return them."""

        def get_latest():
            lists = self.list_published(path)
            return lists and sorted(d["code"] for d in lists[-1]) == sorted(codes) and lists[-1:]

        return self.wait_until(get_latest)[0]

    def get_diagnostic_codes(self, path):
        """Return the diagnostic codes once the server has analyzed the current text."""
        self.execute_command("stet.previewRepair", uri=self.get_uri(path))
        return sorted(d["code"] for d in [[], *self.list_published(path)][-1])

    def wait_for_watcher(self):
        """Wait until the server watches the disk and has processed all earlier changes."""
        self.execute_command(
            "stet.roots"
        )  # the workspace must be open before the canary is written
        if self._watched != self.root:
            self._watched = self.root
            self._await_canary()  # this one may be reported before the initial scan
        self._await_canary()

    def _await_canary(self):
        self._canary_count += 1
        canary = self.root / f"~canary{self._canary_count}.py"
        canary.write_text("value = 1\n# ... existing code ...\n")
        self.wait_for_diagnostics(canary.name, "placeholder")
        canary.unlink()

    def list_code_actions(self, path, line, **context):
        params = {
            "textDocument": {"uri": self.get_uri(path)},
            "range": build_range((line, 0), (line, 0)),
            "context": {"diagnostics": [], **context},
        }
        return self.send_request("textDocument/codeAction", params)

    def run_code_action(self, action):
        """Run the command of a code action or a lens."""
        command = action["command"] if isinstance(action["command"], dict) else action
        return self.execute_command(command["command"], **command["arguments"][0])

    def stop(self):
        if self.process.poll() is None:
            self.process.stdin.close()
            try:
                self.process.wait(TIMEOUT_SECONDS)
            finally:
                self.process.kill()

    def _read_messages(self):
        stream = self.process.stdout
        while header := stream.readline():
            while stream.readline().strip():
                pass
            message = json.loads(stream.read(int(header.split(b":")[1])))
            method = message.get("method")
            if method and "id" in message:
                handler = self.request_handlers.get(method, lambda params: None)
                result = handler(message.get("params"))
                with suppress(ValueError, BrokenPipeError):  # the test has ended
                    self.send_message(id=message["id"], result=result)
            with self._message_received:
                if method == "textDocument/publishDiagnostics":
                    params = message["params"]
                    self._published.setdefault(params["uri"], []).append(params)
                self.received.append(message)
                self._message_received.notify_all()
        stream.close()


def build_range(start, end):
    return {
        "start": {"line": start[0], "character": start[1]},
        "end": {"line": end[0], "character": end[1]},
    }
