"""Dispatches to a command's module. Only that module is imported: start-up dominates a hook."""

import importlib
import os
import sys

from stet import __version__
from stet.errors import StetError
lazy from stet.text import sanitize_for_display

# Each command is the module of that name in this package, with a `run_command` function.
COMMAND_SUMMARIES = {
    "check": "find placeholders and lost code in changed files",
    "restore": "restore lost code",
    "history": "list a file's versions, or what was deleted or discarded",
    "accept": "accept a finding as intended, or revoke that",
    "deadend": "record and look up what failed",
    "turn": "begin, end, list and compare an agent's turns",
    "rewind": "revert a turn's changes to the files",
    "setup": "guard each installed agent, or the one named",
    "doctor": "verify that each integration is live",
    "purge": "erase what stet has stored",
    "serve": "run the language server on stdio",
    "acp": "run an ACP agent behind stet",
    "hook": "handle one hook event of an agent",
}


def main() -> int:
    command_name, *arguments = sys.argv[1:] or ["--help"]
    if command_name in ("-h", "--help"):
        print(_format_usage())
        return 0
    if command_name in ("-V", "--version"):
        print(f"stet {__version__}")
        return 0
    if command_name not in COMMAND_SUMMARIES:
        print(f"stet: unknown command {command_name!r}\n\n{_format_usage()}", file=sys.stderr)
        return 2
    for stream in (sys.stdout, sys.stderr):
        # A legacy code page or an undecodable file name must not abort a report.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        exit_status: int = importlib.import_module(f"stet.cli.{command_name}").run_command(
            arguments
        )
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (StetError, OSError) as error:
        message = "\n".join(map(sanitize_for_display, str(error).split("\n")))
        print("stet:", message, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return exit_status


def _format_usage() -> str:
    rows = "\n".join(f"  {name:9}{summary}" for name, summary in COMMAND_SUMMARIES.items())
    return f"usage: stet COMMAND [--help]\n\n{rows}"
