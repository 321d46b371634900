"""The input of a git subcommand's model, and pathspec matching."""

import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
lazy from collections.abc import Callable, Iterable, Sequence

from stet.simulation.content import UNKNOWN
from stet.simulation.file_system import is_within
from stet.simulation.options import Options, parse_options
from stet.simulation.repository import Repository
from stet.simulation.state import Invocation, Result


@dataclass(frozen=True)
class _Pathspec:
    """`pattern` is relative to the repository's root."""

    pattern: str
    magic_words: frozenset[str]

    def is_match(self, path: str) -> bool:
        pattern = self.pattern
        if "icase" in self.magic_words:
            path, pattern = path.lower(), pattern.lower()
        if not pattern or path == pattern or path.startswith(f"{pattern}/"):
            return True
        if "glob" in self.magic_words:
            return PurePosixPath(path).full_match(pattern)
        return "literal" not in self.magic_words and fnmatchcase(path, pattern)


@dataclass(frozen=True)
class GitCall:
    """`invocation` has the subcommand's name and arguments, and the directory after any `-C`."""

    invocation: Invocation
    repository: Repository

    @property
    def prefix(self) -> str:
        """The working directory, relative to the repository's root."""
        return self.repository.get_relative_path(self.invocation.shell.directory)

    def parse_options(self, value_options: str = "") -> Options:
        options = parse_options(self.invocation.arguments, f"{value_options} pathspec-from-file")
        if source := options.get_value("pathspec-from-file"):
            text = self.invocation.read_inputs([source])[0].text
            options.operands += filter(None, re.split("[\n\0]", text))
        return options

    def select_paths(self, paths: Iterable[str], pathspecs: Sequence[str]) -> list[str]:
        """Return the `paths` that match `pathspecs`; all of them if there is none."""
        specs = list(map(self._parse_pathspec, pathspecs))
        excludes = [spec for spec in specs if "exclude" in spec.magic_words]
        includes = [spec for spec in specs if spec not in excludes]
        self.invocation.shell.simulation.check_deadline()
        return [
            path
            for path in paths
            if (not includes or any(spec.is_match(path) for spec in includes))
            and not any(spec.is_match(path) for spec in excludes)
        ]

    def has_unmatched_pathspec(self, paths: Sequence[str], pathspecs: Sequence[str]) -> bool:
        """If so, git fails before it changes anything."""
        return any(
            UNKNOWN not in pathspec and not any(map(spec.is_match, paths))
            for pathspec in pathspecs
            if "exclude" not in (spec := self._parse_pathspec(pathspec)).magic_words
        )

    def _parse_pathspec(self, text: str) -> _Pathspec:
        magic_words: list[str] = []
        if match := re.match(r":(?:\(([^)]*)\)|([/!^]*):?)", text):
            short_words = ["top" if character == "/" else "exclude" for character in match[2] or ""]
            magic_words, text = [*(match[1] or "").split(","), *short_words], text[match.end() :]
        root = self.repository.root
        base = root if "top" in magic_words else self.invocation.shell.directory
        path = os.path.normpath(os.path.join(base, text))
        if not is_within(path, root):  # An absolute path may contain a symbolic link.
            path = self.invocation.resolve_path(text) or UNKNOWN
        pattern = self.repository.get_relative_path(path) if is_within(path, root) else UNKNOWN
        return _Pathspec(pattern, frozenset(magic_words))


type Subcommand = Callable[[GitCall], Result]
