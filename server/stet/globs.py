"""gitignore-style globs, matched with a timeout."""

import re
from collections.abc import Iterable

import regex
from pathspec import GitIgnoreSpec

_MATCH_TIMEOUT_SECONDS = 0.05


class GlobList:
    """Globs of which the last match decides. A malformed glob raises ValueError."""

    def __init__(self, lines: Iterable[str]) -> None:
        # pathspec translates and `regex` matches, because `re` has no timeout.
        try:
            self._rules = [
                (regex.compile(pattern.regex.pattern), pattern.include)
                for pattern in GitIgnoreSpec.from_lines(lines, backend="simple").patterns
                if pattern.regex is not None
            ]
        except (re.error, regex.error) as error:
            raise ValueError(str(error).partition(" at position")[0]) from error

    def match_path(self, path: str) -> bool | None:
        """Return True if `path` is excluded, False if re-included, and None if nothing matches.

        The path of a directory must end with `/`. A glob that times out is disabled.
        """
        for rule in reversed(self._rules):
            pattern, is_exclusion = rule
            try:
                if pattern.search(path, timeout=_MATCH_TIMEOUT_SECONDS):
                    return bool(is_exclusion)
            except TimeoutError:
                self._rules = [other for other in self._rules if other is not rule]
        return None
