"""Runs parsers in a worker process, so that a crash or a hang fails only one call.

Grammars are native code, and lexers are regular expressions without a timeout. A worker serves
calls until it dies or its parent exits. Large texts use a second worker, so that they do not delay
small ones. `concurrent.futures` is no substitute, since it has no timeout per call.
"""

import atexit
import importlib
import marshal
import os
import sys
lazy import faulthandler
lazy import gc
lazy import signal
lazy import subprocess
lazy import threading
lazy from typing import IO, Any

from stet.errors import StetError
from stet.text import LARGE_FILE_BYTES

# The worker uses the parent's `sys.path`, and never imports from the working directory.
_BOOTSTRAP_CODE = (
    "import sys; sys.path[:] = sys.argv[1:];"
    " from stet.syntax.worker import serve_calls; serve_calls()"
)
_LENGTH_PREFIX_BYTES = 8
_WALL_TIME_FACTOR = 1 if sys.platform == "win32" else 10  # Windows has no CPU timer.


class ParserFailedError(StetError):
    """The parser crashed, raised an exception or timed out."""


class _Worker:
    """A worker process that starts on first use and restarts after a failure."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def call_function(
        self, function_name: str, arguments: tuple[object, ...], timeout_seconds: float
    ) -> Any:
        with self._lock:
            try:
                process = self._ensure_process()
                assert process.stdin and process.stdout
                _send_message(process.stdin, (function_name, arguments, timeout_seconds))
                return _receive_message(process.stdout)
            except (OSError, EOFError) as error:
                self.stop()
                raise ParserFailedError(
                    f"{function_name} crashed or timed out after {timeout_seconds:g} seconds"
                ) from error
            except BaseException:
                self.stop()  # Otherwise the next call would read this call's response.
                raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.communicate()

    def _ensure_process(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-S", "-c", _BOOTSTRAP_CODE, *filter(None, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        return self._process


# The key is (parent process id, is for large texts), so that a fork starts separate workers.
_workers: dict[tuple[int, bool], _Worker] = {}


def run_in_worker(function_name: str, *arguments: object, timeout_seconds: float) -> Any:
    """Call `function_name`, given as "module.function", in a worker process.

    `arguments` and the result must be built-in values that `marshal` supports.
    """
    is_large = any(
        isinstance(argument, str | bytes) and len(argument) > LARGE_FILE_BYTES
        for argument in arguments
    )
    worker = _workers.setdefault((os.getpid(), is_large), _Worker())
    return worker.call_function(function_name, arguments, timeout_seconds)


def serve_calls() -> None:
    """Run the main loop of a worker process."""
    gc.disable()  # Parse results have no reference cycles, and scanning their nodes is slow.
    while True:
        function_name, arguments, timeout_seconds = _receive_message(sys.stdin.buffer)
        module_name, _, attribute_name = function_name.rpartition(".")
        function = getattr(importlib.import_module(module_name), attribute_name)
        # Both timers end the process even while a grammar holds the GIL.
        faulthandler.dump_traceback_later(timeout_seconds * _WALL_TIME_FACTOR, exit=True)
        _set_cpu_timer(timeout_seconds)
        result = function(*arguments)
        _set_cpu_timer(0)
        faulthandler.cancel_dump_traceback_later()
        _send_message(sys.stdout.buffer, result)


def _set_cpu_timer(seconds: float) -> None:
    """Limit the CPU time, so that a loaded machine changes no finding. 0 cancels the timer."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


@atexit.register
def _stop_workers() -> None:
    for is_large in (False, True):
        if worker := _workers.get((os.getpid(), is_large)):
            worker.stop()


def _send_message(stream: IO[bytes], value: Any) -> None:
    payload = marshal.dumps(value)
    stream.write(len(payload).to_bytes(_LENGTH_PREFIX_BYTES) + payload)
    stream.flush()


def _receive_message(stream: IO[bytes]) -> Any:
    return marshal.loads(stream.read(int.from_bytes(stream.read(_LENGTH_PREFIX_BYTES))))
