"""A test on the words of a line that spares most commands the simulation."""

import os

from stet.shell.commands import list_commands
from stet.shell.nodes import ShellNodeKind
from stet.shell.parser import parse_line

_DESTRUCTIVE_WORDS = frozenset(
    "rm unlink rimraf del-cli shred truncate dd tee sponge mv cp install rsync ln -delete "
    "pwsh powershell cmd".split()
)
# These programs overwrite a file only if a later option has this letter.
_OVERWRITING_OPTIONS = frozendict({"sed": "i", "gsed": "i", "sort": "o", "curl": "o", "wget": "o"})
# These git subcommands discard nothing. Any other may be an alias.
_SAFE_GIT_SUBCOMMANDS = frozenset(
    "add blame cherry-pick clone commit config describe diff fetch grep init log ls-files merge "
    "pull push rebase remote rev-parse show status tag".split()
)
_PACKAGE_MANAGERS = frozenset("npm pnpm yarn bun pip pip3 cargo go bundle poetry apt-get".split())
# These run text as a script, whose redirections `list_commands` may not see.
_SCRIPT_WORDS = frozenset("sh bash zsh dash ksh ash eval trap source".split())
_WORD_SEPARATORS = str.maketrans(";&|()<>{}`=/", " " * 12, "'\"\\")
_HARMLESS_REDIRECTIONS = (">>", ">&1", ">&2", ">/dev/null", "> /dev/null")


def may_discard_files(line: str, directory: str) -> bool:
    """False if no word or redirection of the Bash `line`, run in `directory`, can destroy data."""
    words = line.translate(_WORD_SEPARATORS).replace(".exe", "").split()
    if _has_destructive_word(words):
        return True
    remaining_text = line
    for redirection in _HARMLESS_REDIRECTIONS:
        remaining_text = remaining_text.replace(redirection, " ")
    if ">" not in remaining_text:
        return False
    nodes = parse_line(line)
    has_function = any(node.kind is ShellNodeKind.FUNCTION for node in nodes)
    if not nodes or has_function or not _SCRIPT_WORDS.isdisjoint(words):
        return True
    return any(
        path is None or os.path.lexists(path) or not os.path.isdir(os.path.dirname(path))
        for command in list_commands(line, directory)
        for path in command.output_paths
    )


def _has_destructive_word(words: list[str]) -> bool:
    option_letters: set[str] = set()
    for previous_word, word in zip(["", *words], words, strict=False):
        if word == "install" and previous_word in _PACKAGE_MANAGERS:
            continue
        if (
            word in _DESTRUCTIVE_WORDS
            or (previous_word == "git" and word not in _SAFE_GIT_SUBCOMMANDS)
            or (word.startswith("-") and not option_letters.isdisjoint(word.lower()))
        ):
            return True
        option_letters.update(_OVERWRITING_OPTIONS.get(word, ""))
    return False
