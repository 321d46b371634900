"""Colored output for a terminal."""

import os
import sys

lazy from stet.text import decode_text, sanitize_for_display


def apply_style(text: str, *styles: str) -> str:
    """Wrap `text` in the SGR parameters `styles`, unless stdout is a pipe or NO_COLOR is set."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stdout.isatty():
        return text
    # The legacy Windows console prints escape sequences literally. It sets none of these variables.
    if sys.platform == "win32" and not {"WT_SESSION", "TERM_PROGRAM", "TERM"} & os.environ.keys():
        return text
    return f"\x1b[{';'.join(styles)}m{text}\x1b[0m"


def print_bytes(content: bytes) -> None:
    """Write `content` unchanged to a pipe, and without control characters to a terminal."""
    if sys.stdout.isatty():
        for line in decode_text(content).removesuffix("\n").split("\n") if content else ():
            print(sanitize_for_display(line.removesuffix("\r").expandtabs(4)))
    else:
        sys.stdout.buffer.write(content)
