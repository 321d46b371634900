"""`stet serve`"""

import argparse
import gc
import sys
from functools import partial
from threading import Thread

from stet.lsp.diagnostics.delays import DEFAULT_DELAYS, Delays
from stet.syntax.spans import scan_syntax
lazy from stet.lsp.server import run_server

# The longest time for which an analysis thread keeps the GIL while a keystroke waits for it.
_SWITCH_INTERVAL_SECONDS = 0.0005


def run_command(arguments: list[str], delays: Delays = DEFAULT_DELAYS) -> int:
    parser = argparse.ArgumentParser(
        "stet serve",
        description="Run the language server on stdio.",
        formatter_class=partial(argparse.HelpFormatter, width=80),  # the default imports shutil
    )
    parser.add_argument(
        "--stdio", action="store_true", help="accepted; stdio is the only transport"
    )
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)
    parser.parse_args(arguments)

    # A trivial parse starts the parser's process, on another core, while the server is imported.
    Thread(target=scan_syntax, args=("any.json", "{}")).start()
    output_stream, sys.stdout = sys.stdout, sys.stderr  # a stray print must not corrupt the stream
    gc.disable()  # nearly all objects that imports create live as long as the server
    start_server = run_server  # resolves the lazy import
    gc.freeze()
    gc.enable()
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    return start_server(sys.stdin.buffer, output_stream.buffer, delays)
