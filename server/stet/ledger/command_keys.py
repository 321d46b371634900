"""Hashes of real commands, which identify a command whose stored text is masked.

A key has one hash per command. It allows guessing a weak password, so it is never committed.
"""

from stet.ledger.anchors import AnchorHasher, hash_text
from stet.shell.comparison import get_comparison_key, list_significant_whitespace
from stet.shell.wrappers import normalize_command
lazy from stet.shell.commands import SimpleCommand


def compute_command_key(
    hasher: AnchorHasher, commands: list[SimpleCommand], exit_code: object
) -> str:
    """Return the key of consecutive `commands`, whose line failed with `exit_code`."""
    return " ".join(
        _hash_command(hasher, command, command.get_recorded_form(exit_code), index)
        for index, command in enumerate(commands)
    )


def compute_attempt_key(hasher: AnchorHasher, commands: list[SimpleCommand]) -> str:
    """Return one hash for `commands` without their wrappers, which is unique across ledgers."""
    hashes = [
        _hash_command(hasher, command, normalize_command(command.layers[-1]), index)
        for index, command in enumerate(commands)
    ]
    return hash_text(" ".join([hasher.root, *hashes]))


def find_key_occurrences(
    hasher: AnchorHasher, commands: list[SimpleCommand], key: str
) -> list[list[SimpleCommand]]:
    """Return each run of `commands` that has `key`, with or without its wrappers."""
    hashes = key.split()
    starts = range(len(commands) - len(hashes) + 1)
    return [
        window
        for window in (commands[start : start + len(hashes)] for start in starts)
        if all(
            any(
                _hash_command(hasher, command, normalize_command(layer), index) == hashes[index]
                for layer in command.layers
            )
            for index, command in enumerate(window)
        )
    ]


def _hash_command(hasher: AnchorHasher, command: SimpleCommand, text: str, index: int) -> str:
    parts = (
        hasher.resolve_path(command.directory) or command.directory,
        command.operator if index else "",
        get_comparison_key(text),
        list_significant_whitespace(command.layers[0]),
    )
    return hash_text(ascii(parts))[:32]
