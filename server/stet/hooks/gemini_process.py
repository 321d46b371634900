"""Inspects the Gemini CLI process that runs this hook, because no event tells its mode."""

import os
from contextlib import suppress

import psutil

_ACP_OPTIONS = ("--acp", "--experimental-acp")
_NON_INTERACTIVE_OPTIONS = ("-p", "--prompt", *_ACP_OPTIONS)


def is_acp_mode() -> bool:
    """In that mode, Gemini CLI runs no tool hooks."""
    return not _find_process()[1].isdisjoint(_ACP_OPTIONS)


def is_interactive() -> bool:
    """Otherwise, Gemini CLI blocks indefinitely on an "ask" decision."""
    process, options = _find_process()
    if process is None:
        return True
    stdin_path = f"/proc/{process.pid}/fd/0"
    is_piped = os.path.exists(stdin_path) and "/dev/pts" not in os.path.realpath(stdin_path)
    has_terminal = os.name == "nt" or process.terminal() is not None
    return has_terminal and not is_piped and options.isdisjoint(_NON_INTERACTIVE_OPTIONS)


def _find_process() -> tuple[psutil.Process | None, set[str]]:
    """Return the nearest ancestor that is Gemini CLI, and the names of its options."""
    for parent in psutil.Process().parents():
        with suppress(psutil.Error):
            arguments = parent.cmdline()
            names = [os.path.basename(argument) for argument in arguments[:4]]
            # A shell that launches this hook has "gemini" among its arguments too.
            if "hook" not in names and any(name.startswith("gemini") for name in names):
                return parent, {argument.partition("=")[0] for argument in arguments}
    return None, set()
