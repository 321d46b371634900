"""The language table in grammars/languages.json, and lookup by file name."""

import json
from functools import cache

from stet.directories import get_bundled_path


class Language:
    """One entry of the table. CONTRIBUTING.md describes the fields.

    `file_patterns` are extensions and whole file names. `ellipsis_syntax` is where a bare `...` is
    valid: "anywhere", "margin" (the first column) or "". `shares_names` is true if a file can use
    the definitions of another without an import.
    """

    def __init__(
        self,
        name: str,
        file_patterns: tuple[str, ...] = (),
        parser: str = "",
        lexer: str = "",
        comment_prefix: str = "",
        ellipsis_syntax: str = "",
        is_prose: bool = False,
        shares_names: bool = False,
    ) -> None:
        self.name = name
        self.file_patterns = file_patterns
        self.parser = parser
        self.lexer = lexer
        self.comment_prefix = comment_prefix
        self.ellipsis_syntax = ellipsis_syntax
        self.is_prose = is_prose
        self.shares_names = shares_names


UNKNOWN_LANGUAGE = Language("unknown")
_TEMPLATE_EXTENSIONS = (".tmpl", ".tpl", ".template", ".j2", ".jinja", ".tt", ".in")


def get_language(path: str) -> Language:
    file_name = get_file_name(path).lower()
    extension = file_name[file_name.rfind(".") :]
    # A template of source code does not parse, but a template of prose is still prose.
    if extension in _TEMPLATE_EXTENSIONS:
        language = get_language(file_name.removesuffix(extension))
        return language if language.is_prose else UNKNOWN_LANGUAGE
    languages = _index_languages_by_pattern()
    return languages.get(file_name) or languages.get(extension) or UNKNOWN_LANGUAGE


def get_file_name(path: str) -> str:
    """Return the last component of `path`, which may use either separator."""
    return path.replace("\\", "/").rpartition("/")[2]


@cache
def load_languages() -> dict[str, Language]:
    """Return all languages by name."""
    with open(get_bundled_path("grammars", "languages.json"), "rb") as file:
        entries = json.load(file)
    return {
        entry["name"]: Language(
            name=entry["name"],
            file_patterns=tuple(entry["files"].split()),
            parser=entry.get("parser", ""),
            lexer=entry.get("lexer", ""),
            comment_prefix=entry.get("comment", ""),
            ellipsis_syntax=entry.get("dots", ""),
            is_prose=entry.get("prose", False),
            shares_names=entry.get("shares_names", False),
        )
        for entry in entries
    }


@cache
def _index_languages_by_pattern() -> dict[str, Language]:
    return {
        pattern: language
        for language in load_languages().values()
        for pattern in language.file_patterns
    }
