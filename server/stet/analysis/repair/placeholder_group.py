"""Groups placeholders by line, and describes what else is on that line."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from stet.analysis.models import Placeholder
from stet.analysis.outline.line_patterns import is_exit_statement, is_filler, is_stub
from stet.analysis.repair.rendering import get_line_bounds
from stet.analysis.source import SourceText

IDENTIFIER_PATTERN = re.compile(r"[A-Za-z_]\w+", re.ASCII)


class PlaceholderGroup:
    """The placeholders that start on one line of `new`. They form one finding.

    `start` and `end` are the offsets around all `spans`. `line_start` and `line_end` are the
    offsets around `line_range`, without the last line ending. `mentioned_names` are the words of
    `text` that could be identifiers.
    """

    def __init__(self, new: SourceText, placeholders: list[Placeholder]) -> None:
        self.placeholders = placeholders
        self.text = " ".join(placeholder.text for placeholder in placeholders)
        self.mentioned_names: list[str] = IDENTIFIER_PATTERN.findall(self.text)
        self.spans = [(placeholder.start, placeholder.end) for placeholder in placeholders]
        self.start, self.end = placeholders[0].start, placeholders[-1].end
        last_index = new.get_line_index(max(self.end - 1, self.start))
        self.line_range = range(new.get_line_index(self.start), last_index + 1)
        self.line_start, _, _ = get_line_bounds(new, self.line_range[0])
        _, self.line_end, _ = get_line_bounds(new, last_index)
        self.prefix = new.text[self.line_start : self.start].strip()
        suffix = new.text[self.end : self.line_end].strip()
        self.is_enclosed = bool(self.prefix and suffix.strip(",;"))  # Code is on both sides.
        self.is_standalone = False  # The line has only punctuation besides the placeholders.
        has_stub = False
        # Otherwise there may be code between the placeholders.
        if len(placeholders) == 1 or is_stub(new.text[self.start : placeholders[0].end]):
            code = self.prefix + suffix
            self.is_standalone = code in ("", ",", ";", "{}")
            # No elided code can follow a statement that throws, so that statement is a stub.
            has_stub = is_filler(code) or (
                is_exit_statement(code) and not code.startswith("return")
            )
        self.replaces_line = self.is_standalone or has_stub
        self.masked_spans = [(self.line_start, self.line_end)] if self.replaces_line else self.spans


def group_placeholders(
    new: SourceText, placeholders: Sequence[Placeholder]
) -> list[PlaceholderGroup]:
    """Return the groups of `placeholders` in source order."""
    groups = groupby(
        sorted(placeholders, key=attrgetter("start")),
        lambda placeholder: new.get_line_index(placeholder.start),
    )
    return [PlaceholderGroup(new, list(members)) for _, members in groups]
