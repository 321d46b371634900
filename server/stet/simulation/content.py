"""What the simulation knows about the data in a file or a pipe."""

from dataclasses import dataclass
lazy from collections.abc import Iterable

# Stands for text that is known only at run time. No decoded file name or file contains it.
UNKNOWN = "\udc00"
MAX_TEXT_LENGTH = 1 << 20


class SimulationLimitError(Exception):
    """The line needs more time, memory or nesting than the simulation allows."""


@dataclass(frozen=True)
class Content:
    """`copies` and `sources` name data from before the line: paths on disk, or stash commits.

    All of `copies` can be recovered from this content. It was only computed from `sources`.
    """

    text: str = UNKNOWN
    copies: frozenset[str] = frozenset()
    sources: frozenset[str] = frozenset()

    def derive_output(self, text: str = UNKNOWN) -> Content:
        """Return the output of a filter that reads this content and writes `text`."""
        return Content(text, sources=self.sources | self.copies)

    def exclude_path(self, path: str) -> Content:
        """Return what a reader gets if `path` is truncated while it is being read."""
        if path not in self.copies and path not in self.sources:
            return self
        return Content(UNKNOWN, self.copies - {path}, self.sources - {path})


EMPTY = Content("")


def concatenate_contents(contents: Iterable[Content]) -> Content:
    items = list(contents)
    is_too_long = sum(len(item.text) for item in items) > MAX_TEXT_LENGTH
    return Content(
        UNKNOWN if is_too_long else "".join(item.text for item in items),
        frozenset().union(*(item.copies for item in items)),
        frozenset().union(*(item.sources for item in items)),
    )


def join_lines(lines: Iterable[str], terminator: str = "\n") -> str:
    return "".join(line + terminator for line in lines)


def split_lines(text: str, terminator: str = "\n") -> list[str]:
    return text.removesuffix(terminator).split(terminator) if text else []
