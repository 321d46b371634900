"""Decides whether two shell commands are the same attempt."""

import os
import re
from itertools import pairwise
lazy import fnmatch
lazy import glob

from stet.shell.commands import SimpleCommand, split_program, split_words
from stet.shell.spellings import canonicalize_words
from stet.text import normalize_unicode
lazy from stet.shell.words import ExpansionText, list_literals, parse_words

_PROGRAMS_WITH_SUBCOMMANDS = frozenset(
    "apt apt-get brew bun bundle cargo composer conda deno docker docker-compose dotnet dsh gem gh "
    "git go gradle helm kubectl make mvn npm pip pip3 pnpm poetry terraform tofu uv yarn".split()
)
_PAGER_PROGRAMS = frozenset({"cat", "head", "less", "more", "tail", "tee"})


def get_command_family(command: SimpleCommand) -> str:
    """Return the program, followed by the subcommand for programs such as npm and git."""
    program, arguments = split_program(command.words)
    if program in _PROGRAMS_WITH_SUBCOMMANDS and arguments and not arguments[0].startswith("-"):
        return f"{program} {arguments[0]}"
    return program


def get_primary_commands(commands: list[SimpleCommand]) -> list[SimpleCommand]:
    """Return `commands` without directory changes and pagers such as `| tail`, if any remain."""
    primary_commands = [
        command
        for previous_command, command in pairwise([*commands[:1], *commands])
        if not command.changes_directory and not _is_pager(command, previous_command)
    ]
    return primary_commands or commands


def strip_quotes(text: str) -> str:
    """Remove all quotes and backslashes, for a substring test that needs no parsing."""
    return normalize_unicode(text).replace('"', "").replace("'", "").replace("\\", "")


def get_comparison_key(text: str) -> tuple[list[str], list[str]]:
    """Return a value that is equal for two spellings of one command.

    Quoting matters only where it prevents an expansion, since adding such quotes is often the fix.
    """
    words = canonicalize_words(split_words(normalize_unicode(text)))
    return words, _list_active_metacharacters(text)


def is_same_command(first: str, second: str, directory: str | None) -> bool:
    """Compare two commands that run in `directory`."""
    return first == second or (
        get_comparison_key(first) == get_comparison_key(second)
        and _check_non_ascii_paths(first, directory) == _check_non_ascii_paths(second, directory)
    )


def matches_command_pattern(pattern: str, text: str, wildcard: str) -> bool:
    """Whether `text` is the command `pattern`, in which `wildcard` is any part of one word."""
    pattern_words, words = get_comparison_key(pattern)[0], get_comparison_key(text)[0]
    return len(pattern_words) == len(words) and all(
        fnmatch.fnmatchcase(word, "*".join(map(glob.escape, pattern_word.split(wildcard))))
        for pattern_word, word in zip(pattern_words, words, strict=True)
    )


def list_significant_whitespace(text: str) -> list[str]:
    """Return the whitespace runs in quotes and here-documents, other than single spaces."""
    if not has_irregular_whitespace(text):
        return []
    command, _, document = text.partition(" << ")
    literals = [*(word.text for word in parse_words(command)), document]
    return [
        whitespace
        for literal in literals
        for whitespace in re.findall(r"\s+", literal.strip())
        if whitespace != " "
    ]


def has_irregular_whitespace(text: str) -> bool:
    """Whether anything but single spaces separates the words of `text`."""
    return " ".join(text.split()) != text.strip()


def _is_pager(command: SimpleCommand, previous_command: SimpleCommand) -> bool:
    # In `echo x | tee file` and `| sudo tee file`, writing the file is the purpose of the line.
    is_file_write = command.program == "tee" and (
        previous_command.only_prints or command.layers[0].startswith("sudo ")
    )
    return command.operator == "|" and command.program in _PAGER_PROGRAMS and not is_file_write


def _check_non_ascii_paths(text: str, directory: str | None) -> list[bool]:
    """Return whether each non-ASCII name in `text` exists in `directory`.

    Most file systems distinguish Unicode normalization forms, so only one form may name the file.
    """
    names = [name for word in split_words(text) for name in re.split("[=:]", word)]
    return [
        os.path.lexists(os.path.join(directory or "", name)) for name in names if not name.isascii()
    ]


def _list_active_metacharacters(text: str) -> list[str]:
    """Return the characters that the shell interprets. Those in double quotes get a `"` prefix."""
    metacharacters: list[str] = []
    for literal in (literal for word in parse_words(text) for literal in list_literals(word)):
        if isinstance(literal, ExpansionText):
            metacharacters.append('"' * literal.is_quoted + literal.text[0])
        elif not literal.is_quoted:
            metacharacters += filter("*?[{~<>|&;".__contains__, literal.text)
    return metacharacters
