"""Querying a program that does not exit by itself."""

import os
import re
import subprocess
import threading
from collections.abc import Mapping


def read_output_until(
    command: list[str],
    stdin: str,
    end_pattern: bytes,
    timeout_seconds: float,
    environment: Mapping[str, str] | None = None,
    directory: os.PathLike[str] | None = None,
) -> str:
    """Return the stdout and stderr of `command` until it exits, times out or matches `end_pattern`.

    The process is then terminated. Its stdin stays open, since servers exit at its end.
    """
    with subprocess.Popen(
        command,
        cwd=directory,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
    ) as process:
        assert process.stdin and process.stdout
        timer = threading.Timer(timeout_seconds, process.kill)
        timer.start()
        try:
            process.stdin.write(stdin.encode())
            output = b""
            while not re.search(end_pattern, output) and (chunk := process.stdout.read(1 << 16)):
                output += chunk
        finally:
            # Unlike SIGKILL, SIGTERM reaches the real program behind an npm launcher.
            process.terminate()
            process.wait()
            timer.cancel()
    return output.decode(errors="replace")
