"""The markers of merge conflicts, search-and-replace blocks and patches."""

import re
lazy from collections.abc import Iterator

from stet.analysis.rules.changed_lines import build_lines_edit
lazy from stet.analysis.models import Finding
lazy from stet.analysis.rules.artifacts.scan import ArtifactScan
lazy from stet.diff.edits import TextEdit
lazy from stet.diff.lines import get_significant_lines

_SEARCH = r"(?:<{3,9}|-{3,9}) (?:SEARCH|ORIGINAL)>?"
_REPLACE = r"(?:>{3,9}|\+{3,9}) (?:REPLACE|UPDATED)"
_SEPARATOR = "======="
_CONFLICT = r"(?:<{7}|>{7}|\|{7})(?: \S.*)?"
_PATCH = (
    r"\*\*\* (?:(?:Begin|End) Patch|End of File|(?:Add|Update|Delete) File: .*)"
    r"|@@(?: -\d+(?:,\d+)? \+\d+(?:,\d+)? @@.*)?|\\ No newline at end of file|:start_line: ?\d+"
)


def find_edit_markers(scan: ArtifactScan) -> Iterator[Finding]:
    if scan.is_fixture:
        return
    matches = scan.match_lines("|".join((_SEARCH, _REPLACE, _SEPARATOR, _CONFLICT, _PATCH)))
    line_indexes = list(filter(scan.is_unindented, matches))
    if not _encloses_old_text(scan, line_indexes):
        line_indexes = scan.select_unquoted(line_indexes)
    # Without a grammar, these lines alone may be the underline of a heading or other markup.
    is_ambiguous = all(scan.lines[index] in (_SEPARATOR, "@@") for index in line_indexes)
    if line_indexes and (scan.has_grammar or not is_ambiguous):
        summary = "This line has a conflict or edit marker."
        yield scan.report_lines(line_indexes, summary, _build_edits(scan, line_indexes))


def _encloses_old_text(scan: ArtifactScan, line_indexes: list[int]) -> bool:
    """Return whether a conflict has old lines on one side, which a quoted example has not."""
    old_lines = get_significant_lines(scan.change.old.text)
    return any(
        not old_lines.isdisjoint(scan.lines[start + 1 : end])
        and re.fullmatch(
            r">{7} [0-9a-f]{7,40}\b.*|>{7} (?:Stashed changes|origin/.*)", scan.lines[end]
        )
        for start, end in zip(line_indexes, line_indexes[2:], strict=False)
        if scan.lines[start].startswith("<<<<<<< ")
    )


def _build_edits(scan: ArtifactScan, line_indexes: list[int]) -> list[TextEdit] | None:
    """Apply search-and-replace blocks, and delete markers that separate no two versions."""
    new, lines = scan.change.new, scan.lines
    old_lines = set(scan.change.old.stripped_lines)
    edits = []
    search_index = None
    for index in line_indexes:
        start = index
        if re.fullmatch(_SEARCH, lines[index]):
            search_index = index
            continue
        if lines[index] == _SEPARATOR and search_index is not None:
            start, search_index = search_index, None
            # A block that was appended to the file, and not applied, leaves its target unchanged.
            if any(
                line in scan.change.added_lines and line in old_lines
                for line in lines[start + 1 : index]
            ):
                return None
        elif search_index is not None:
            continue
        elif lines[index] == _SEPARATOR:
            next_index = next((i for i in range(index + 1, len(lines)) if lines[i]), None)
            if next_index in scan.pending_indexes and next_index not in line_indexes:
                return None
        elif not re.fullmatch(rf"{_REPLACE}|\*\*\* End.*|\\.*", lines[index]):
            return None
        edits.append(build_lines_edit(new, range(start, index + 1)))
    return edits if search_index is None else None
