"""The existing paths that a command line names. They show where it may work, and what it may move.

The line is only split into words, so that a path inside a script or a string is found too.
"""

import os
from itertools import islice
lazy import glob

from stet.shell.commands import split_words

_MAX_COMMAND_LENGTH = 10_000
_MAX_PATH_COUNT = 200
_SEPARATORS = str.maketrans(dict.fromkeys("\"'`;&|()<>=,\0", " "))


def list_named_paths(command: str, directory: str) -> list[str]:
    """Return the real paths. A word may be relative to `directory`, or to one that `cd` enters."""
    command = command[:_MAX_COMMAND_LENGTH]
    words = command.translate(_SEPARATORS).split()
    words += [word for word in split_words(command) if " " in word and "\0" not in word]
    base_directories = [directory]
    paths: dict[str, None] = {}
    for previous_word, word in zip(["", *words], words, strict=False):
        word = os.path.expandvars(os.path.expanduser(word))
        for path in [*_expand_word(base, word) for base in base_directories]:
            paths[path := os.path.realpath(path)] = None
            if previous_word in ("cd", "pushd") and path not in base_directories:
                base_directories = [*base_directories[-3:], path]
        if len(paths) >= _MAX_PATH_COUNT:
            break
    return list(paths)


def _expand_word(directory: str, word: str) -> list[str]:
    path = os.path.join(directory, word)
    if os.path.lexists(path):
        return [path]
    parent, name = os.path.split(path)
    if "*" in name and "/" in word and os.path.isdir(parent):
        return list(islice(glob.iglob(os.path.join(glob.escape(parent), name)), _MAX_PATH_COUNT))
    return []
