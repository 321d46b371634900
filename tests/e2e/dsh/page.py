"""Starts dsh's web profile, and sends the API requests of its page without a browser."""

import json
import re
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from websockets.sync.client import connect

from tests.support import TIMEOUT_SECONDS, wait_until


@contextmanager
def open_page(dsh):
    command = [dsh.program, "--profile", "web", "--no-open", "--port", "0"]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        host_process = subprocess.Popen(
            command, cwd=dsh.project.root, env=dsh.environment, **options
        )
        stack.enter_context(host_process)
        stack.callback(host_process.terminate)
        url = next(
            url_match[0]
            for line in host_process.stdout
            if (url_match := re.search(r"http\S+", line))
        )
        yield WebPage(dsh, url, stack)


class WebPage:
    def __init__(self, dsh, url, stack):
        self._dsh = dsh
        self.url = url
        cookies = CookieJar()
        self._open_url = build_opener(ProxyHandler({}), HTTPCookieProcessor(cookies)).open
        self._open_url(url).close()
        self._api_url = url.partition("?")[0] + "api"
        connection = connect(
            f"{self._api_url.replace('http', 'ws')}/remote.mux",
            additional_headers={
                "Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in cookies)
            },
            proxy=None,
            max_queue=None,
            open_timeout=TIMEOUT_SECONDS,
            ping_interval=None,
        )
        self._socket = stack.enter_context(connection)
        open_message = {
            "type": "open",
            "streamId": "s",
            "endpoint": "$events",
            "payload": {"args": {}},
        }
        self._socket.send(json.dumps(open_message))
        self._client_id = self._wait_for_event("ready")["clientId"]
        new_session = self.call_api("session/create", request={"cwd": str(dsh.project.root)})
        self.session_id = new_session["sessionId"]
        wait_until(lambda: "branch" in str(self.call_api("commands/list", agentId=self.session_id)))

    def call_api(self, method, **arguments):
        body = {"type": "client-request", "rpcId": "1", "method": method}
        data = json.dumps(body | {"payload": {"args": arguments}}).encode()
        request = Request(f"{self._api_url}/{method}", data, {"Content-Type": "application/json"})
        with self._open_url(request, timeout=TIMEOUT_SECONDS) as response:
            result = json.load(response)["result"]
        assert result["ok"], result
        return result.get("value")

    def read_html(self):
        with self._open_url(self.url, timeout=TIMEOUT_SECONDS) as response:
            return response.read().decode()

    def start_prompt(self, text, *attachments):
        content = [{"type": "text", "text": text}, *attachments]
        request = {"requestId": str(uuid.uuid4()), "sessionId": self.session_id, "mode": "queue"}
        self.call_api("session/prompt", request=request | {"content": content})

    def send_prompt(self, text, *attachments):
        with self.expect_turn():
            self.start_prompt(text, *attachments)

    @contextmanager
    def expect_turn(self):
        """Wait for the end of the turn that the block starts."""
        request_count = len(self._dsh.model.requests)
        yield
        wait_until(lambda: len(self._dsh.model.requests) > request_count)
        self.wait_until_idle()

    def wait_until_idle(self):
        def is_idle():
            sessions = self.call_api("session/list", _request={})["items"]
            return not any(session["running"] for session in sessions)

        wait_until(is_idle)

    def run_command(self, line, option_label=None):
        """Run a command, and answer its question with the option labelled `option_label`."""
        arguments = {"agentId": self.session_id, "line": line, "submittedAttachments": []}
        with ThreadPoolExecutor() as pool:
            future = pool.submit(self.call_api, "commands/execute", **arguments)
            if option_label:
                self.question = self.answer_question(
                    {"answers": [{"id": "revert", "selected": [option_label]}]}
                )
            return future.result()["result"]["text"]

    def answer_question(self, value):
        """Answer the host's next question with `value`, and return the question as JSON text."""
        event = self._wait_for_event("waterfall")
        outcome = {"kind": "result", "value": value}
        self.call_api(
            "$events/result", clientId=self._client_id, eventId=event["eventId"], outcome=outcome
        )
        return json.dumps(event["request"])

    def _wait_for_event(self, kind):
        while (event := json.loads(self._socket.recv(TIMEOUT_SECONDS))["value"])["type"] != kind:
            pass
        return event
