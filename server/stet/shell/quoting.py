"""Quoting of the arguments of a suggested command."""

import os
lazy import shlex


def quote_argument(text: str) -> str:
    """Return one printable shell word that expands to `text`, whatever bytes it holds."""
    if text.isprintable():
        return shlex.quote(text)
    characters = (
        character
        if character.isprintable() and character not in "'\\"
        else "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
        for character in text
    )
    return f"$'{''.join(characters)}'"


def quote_path(path: str) -> str:
    """Quote `path` so that no program takes it for an option."""
    return quote_argument(f"./{path}" if path.startswith("-") else path)
