"""Cleans up after the proxy is killed. Editors use SIGKILL, so this takes a separate process.

The watchdog is a shell that waits for its stdin to close and then kills the agent's process
group. If turns were running, it executes this module to end them.
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress

lazy from stet.acp.session import ProxySession
lazy from stet.policy.handlers import handle_stop
lazy from stet.policy.models import Conversation

_SCRIPT = """
group=$1; shift
while read -r line; do turns=$line; done
PATH=/bin:/usr/bin sleep 1
kill -s KILL -- "-$group"
[ -z "$turns" ] || exec "$@" "$turns"
"""


class Watchdog:
    def __init__(self, process_group_id: int) -> None:
        self.running_sessions: set[ProxySession] = set()
        self._write_lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        if sys.platform != "win32":
            end_turns_command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "sh", str(process_group_id), *end_turns_command],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def add_session(self, session: ProxySession) -> None:
        self.running_sessions.add(session)
        self._write_running_turns()

    def remove_session(self, session: ProxySession) -> None:
        self.running_sessions.discard(session)
        self._write_running_turns()

    def stop_process(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _write_running_turns(self) -> None:
        with self._write_lock, suppress(OSError):
            turns = [
                (session.agent_session_id, session.directory)
                for session in list(self.running_sessions)
            ]
            if self._process and self._process.stdin:
                self._process.stdin.write(f"{json.dumps(turns) if turns else ''}\n".encode())


if __name__ == "__main__":
    for session_id, directory in json.loads(sys.argv[1]):
        handle_stop(Conversation("acp", session_id, directory))
