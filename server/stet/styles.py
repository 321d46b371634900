"""ANSI SGR parameters for reports. A front end decides whether to apply them."""

lazy from collections.abc import Callable

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"

# Called as `style(text, *styles)`.
type StyleFunction = Callable[[str, *tuple[str, ...]], str]


def ignore_style(text: str, *styles: str) -> str:
    """The `StyleFunction` for plain text."""
    return text
