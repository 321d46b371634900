"""Runs the agent, relays lines in both directions, and terminates the agent's process group."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from stet.acp.jsonrpc import Peer, is_generated_id
from stet.acp.watchdog import Watchdog

_EXIT_TIMEOUT_SECONDS = 3  # from the end of a stream to SIGTERM
_KILL_TIMEOUT_SECONDS = 1  # from a termination signal to SIGKILL
_DRAIN_TIMEOUT_SECONDS = 30

type LineHandler = Callable[[bytes], None]


class AgentProcess:
    """Connects the agent, a child process, with the editor on this process's stdio."""

    def __init__(self, command: list[str]) -> None:
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self.watchdog = Watchdog(self._process.pid)
        # Without a queue, a reader could deadlock with an agent that is blocked on its own output.
        self._agent_input: SimpleQueue[bytes | None] = SimpleQueue()
        self._output_lock = threading.Lock()
        self._has_unterminated_line = False
        self._editor_disconnected = threading.Event()
        self.agent = Peer(self._agent_input.put)
        self.editor = Peer(self._write_to_editor)

    def relay_until_exit(
        self,
        on_editor_line: LineHandler,
        on_agent_line: LineHandler,
        on_agent_exit: Callable[[], None],
    ) -> int:
        """Relay lines until the agent exits, and return its exit status."""
        for signal_name in ("SIGTERM", "SIGINT", "SIGHUP"):
            if hasattr(signal, signal_name):
                signal.signal(getattr(signal, signal_name), self._forward_signal)
        start_daemon_thread(self._write_agent_input)
        start_daemon_thread(self._read_editor_lines, on_editor_line)
        reader_thread = start_daemon_thread(self._read_agent_lines, on_agent_line)
        exit_status = self._process.wait()
        self._kill_process_group()  # A descendant may still hold the agent's stdout open.
        reader_thread.join(_DRAIN_TIMEOUT_SECONDS)
        on_agent_exit()
        self.watchdog.stop_process()
        if not self._editor_disconnected.is_set():
            for request_id in list(self.agent.pending_requests):
                if not is_generated_id(request_id):
                    self.editor.send_error(request_id, f"the agent ended with status {exit_status}")
        return exit_status

    def _read_editor_lines(self, on_line: LineHandler) -> None:
        with suppress(OSError), open(0, "rb", closefd=False) as stdin:
            for line in stdin:
                on_line(line)
        self._handle_editor_disconnect()

    def _read_agent_lines(self, on_line: LineHandler) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            on_line(line)
        start_daemon_thread(self._terminate_agent, _EXIT_TIMEOUT_SECONDS)

    def _write_agent_input(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            for line in iter(self._agent_input.get, None):
                pipe.write(line)
                pipe.flush()

    def _write_to_editor(self, line: bytes) -> None:
        with self._output_lock:
            unwritten_bytes = memoryview(b"\n" + line if self._has_unterminated_line else line)
            self._has_unterminated_line = not line.endswith(b"\n")
            try:
                while unwritten_bytes:
                    unwritten_bytes = unwritten_bytes[os.write(1, unwritten_bytes) :]
            except OSError:
                self._handle_editor_disconnect()

    def _handle_editor_disconnect(self) -> None:
        if not self._editor_disconnected.is_set():
            self._editor_disconnected.set()
            self._agent_input.put(None)
            start_daemon_thread(self._terminate_agent, _EXIT_TIMEOUT_SECONDS)

    def _terminate_agent(self, delay_seconds: float, signal_number: int = signal.SIGTERM) -> None:
        time.sleep(delay_seconds)
        self._kill_process_group(signal_number)
        time.sleep(_KILL_TIMEOUT_SECONDS)
        self._kill_process_group()

    def _forward_signal(self, signal_number: int, _frame: object) -> None:
        start_daemon_thread(self._terminate_agent, 0, signal_number)

    def _kill_process_group(self, signal_number: int | None = None) -> None:
        if sys.platform == "win32":
            if self._process.poll() is None:
                command = ["taskkill", "/T", "/F", "/PID", str(self._process.pid)]
                subprocess.run(command, capture_output=True)
        else:
            with suppress(OSError):
                os.killpg(self._process.pid, signal_number or signal.SIGKILL)


def start_daemon_thread(target: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread
