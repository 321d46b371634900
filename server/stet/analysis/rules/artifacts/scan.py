"""The added lines of a change, and whether the file quotes each as data."""

import re
from functools import cached_property
lazy from collections.abc import Iterable, Sequence

from stet.analysis.models import Finding, Rule
from stet.analysis.rules.changed_lines import build_line_finding, is_sample_path, list_added_indexes
from stet.analysis.source import SourceText, TextChange
lazy from stet.diff.edits import TextEdit
lazy from stet.syntax.spans import RegionKind

_MARKUP_LANGUAGES = ("html", "svelte", "vue", "xml")


class ArtifactScan:
    """`pending_indexes` are the added lines that no finding covers yet."""

    def __init__(self, change: TextChange) -> None:
        self.change = change
        self.lines = change.new.stripped_lines
        self.pending_indexes = dict.fromkeys(list_added_indexes(change))
        self._covered_indexes: set[int] = set()
        self.is_markup = change.language.name in _MARKUP_LANGUAGES
        self.has_grammar = bool(change.language.parser)

    @property
    def is_fixture(self) -> bool:
        """Whether this is a new data file of a test or an example, which may contain anything."""
        return not (self.has_grammar or self.change.old.text) and is_sample_path(self.change.path)

    @property
    def content_indexes(self) -> list[int]:
        """The indexes of the non-blank lines that no finding covers."""
        return [
            index
            for index, line in enumerate(self.lines)
            if line and index not in self._covered_indexes
        ]

    def match_lines(self, pattern: str) -> dict[int, re.Match[str]]:
        """Return the pending lines that match `pattern` completely, without surrounding space."""
        return {
            index: match
            for index in self.pending_indexes
            if (match := re.fullmatch(pattern, self.lines[index]))
        }

    def is_unindented(self, line_index: int) -> bool:
        line = self.change.new.lines[line_index]
        return line.startswith(self.lines[line_index]) or line_index == 0

    def select_unquoted(self, line_indexes: Iterable[int]) -> list[int]:
        """Return those of `line_indexes` that are in no string, comment or Markdown code block."""
        line_indexes = list(line_indexes)
        if not line_indexes:
            return []
        if not self.has_grammar:
            line_indexes = [index for index in line_indexes if index not in self.fenced_indexes]
            if self.change.language.is_prose or not line_indexes:
                return line_indexes
        # The artifacts themselves would mislead the parser, so a neutral word replaces them.
        new = self.change.new
        lines = list(new.lines)
        for index in line_indexes:
            lines[index] = lines[index].replace(self.lines[index], "x" * len(self.lines[index]))
        syntax = SourceText(new.path, "\n".join(lines)).syntax
        return [
            index
            for index in line_indexes
            if syntax.get_region(new.line_offsets[index] + lines[index].find("x"))[2]
            in (RegionKind.CODE, RegionKind.TEXT)
        ]

    def report_lines(
        self,
        line_indexes: Sequence[int],
        summary: str,
        edits: Sequence[TextEdit] | None,
        lost_indexes: Iterable[int] = (),
        other_indexes: Iterable[int] = (),
    ) -> Finding:
        """Return a finding that covers `line_indexes`, and `other_indexes` without a mention."""
        for index in (*line_indexes, *other_indexes):
            self.pending_indexes.pop(index, None)
            self._covered_indexes.add(index)
        return build_line_finding(
            Rule.TOOL_ARTIFACT, self.change, line_indexes, summary, edits, lost_indexes
        )

    @cached_property
    def fenced_indexes(self) -> set[int]:
        """The lines inside a Markdown code block that is closed."""
        indexes: set[int] = set()
        opening_fence, start = "", 0
        for index, line in enumerate(self.lines):
            if not line.startswith(("```", "~~~")) or index in self._covered_indexes:
                continue
            if not opening_fence:
                opening_fence, start = line[: len(line) - len(line.lstrip(line[0]))], index
            elif line.startswith(opening_fence) and not line.strip(line[0]):
                indexes.update(range(start + 1, index))
                opening_fence = ""
        return indexes
