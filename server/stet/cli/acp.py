"""`stet acp`: run an ACP agent behind the proxy."""

import os
import signal
import subprocess
import sys
lazy import shutil

from stet.acp.agent_process import AgentProcess
from stet.errors import StetError, UsageError
lazy from stet.acp.proxy import Proxy  # Loaded after the spawn, in parallel with the agent.

_USAGE = "usage: stet acp -- AGENT_COMMAND..."


def run_command(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(f"{_USAGE}\n\nRun as a proxy between an ACP editor, on stdio, and its agent.")
        return 0
    command = arguments[1:] if arguments[:1] == ["--"] else arguments
    if not command:
        raise UsageError(f"AGENT_COMMAND is required\n{_USAGE}")
    if sys.platform == "win32":
        command[0] = shutil.which(command[0]) or command[0]  # npm installs agents as .cmd files.
    try:
        if os.isatty(0):
            # An editor authenticates the user by running the agent's command in a terminal.
            print("stet: stdin is a terminal, so the agent runs without the proxy", file=sys.stderr)
            return subprocess.call(command)
        process = AgentProcess(command)
    except OSError as error:
        raise StetError(f"cannot start {command[0]}: {error.strerror}") from error

    proxy = Proxy(process.editor, process.agent, process.watchdog)
    exit_status = process.relay_until_exit(
        proxy.handle_editor_line, proxy.handle_agent_line, proxy.handle_agent_exit
    )
    if exit_status < 0:
        signal_number = -exit_status
        if signal_number != signal.SIGKILL:
            signal.signal(signal_number, signal.SIG_DFL)
        os.kill(os.getpid(), signal_number)
    # A normal interpreter shutdown would block on the thread that reads stdin.
    os._exit(exit_status)
