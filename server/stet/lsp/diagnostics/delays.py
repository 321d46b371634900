"""The debounce delays of diagnostics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Delays:
    """All values are in seconds."""

    # Half a comment may read like a placeholder, so typing has the longest debounce delay.
    typing: float = 1.2
    small_edit: float = 0.2
    reload: float = 0.05
    # Some editors reload a document by closing and opening it.
    close: float = 0.3
    # How long a writer may pause after truncating a file, and between two parts of its content.
    empty_write: float = 2.0
    partial_write: float = 0.8


DEFAULT_DELAYS = Delays()
