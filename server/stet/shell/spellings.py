"""The equivalent spellings of a command, from grammars/spellings.json.

Each group has `programs`, and may have `commands` (the aliases of each leading word sequence),
`options` (the long form of each short one) and `quiet` (options that only reduce the output).
"""

import json
from functools import cache
lazy from typing import Any

from stet.directories import get_bundled_path

type _Group = dict[str, Any]


def canonicalize_words(words: list[str]) -> list[str]:
    """Return the standard spelling of the command `words`, without its quiet options."""
    start = next((index for index, word in enumerate(words) if "=" not in word), len(words))
    end = words.index("--", start) if "--" in words[start:] else len(words)
    invocation = words[start:end]
    for group in _load_groups():
        invocation = _replace_aliases(group, invocation)
        if invocation and invocation[0] in group["programs"]:
            options, quiet_options = group.get("options", {}), group.get("quiet", ())
            words_to_keep = [word for word in invocation if word not in quiet_options]
            invocation = _replace_aliases(
                group, [options.get(word, word) for word in words_to_keep]
            )
    return [*words[:start], *invocation, *words[end:]]


def list_alternative_words(line: str) -> list[str]:
    """Return every word that another spelling of a command in `line` may add to it."""
    words: list[str] = []
    for group in _load_groups():
        if any(program in line for program in group["programs"]):
            for command, aliases in group.get("commands", {}).items():
                words += [command, *aliases]
            options = group.get("options", {})
            words += [*options, *options.values(), *group.get("quiet", ())]
    return words


def _replace_aliases(group: _Group, words: list[str]) -> list[str]:
    for command, aliases in group.get("commands", {}).items():
        for alias_words in map(str.split, aliases):
            if words[: len(alias_words)] == alias_words:
                words = command.split() + words[len(alias_words) :]
    return words


@cache
def _load_groups() -> list[_Group]:
    with open(get_bundled_path("grammars", "spellings.json"), "rb") as file:
        groups: list[_Group] = json.load(file)
    return groups
