"""Lines in the form in which a tool shows or transports them: numbered, escaped or as a diff.

The evidence is that decoding the lines restores removed lines, or removes syntax errors.
"""

import re
from itertools import groupby
lazy import html
lazy from collections.abc import Callable, Iterator, Mapping

from stet.analysis.prefilters import ESCAPE_SEQUENCES, has_unquoted_substring
from stet.analysis.rules.changed_lines import (
    build_lines_edit,
    get_content_span,
    list_removed_indexes,
)
lazy from stet.analysis.models import Finding
lazy from stet.analysis.rules.artifacts.scan import ArtifactScan
lazy from stet.analysis.source import SourceText
lazy from stet.diff.edits import TextEdit, apply_edits
lazy from stet.syntax.spans import RegionKind

type _DecodedLines = Mapping[int, list[str]]  # The lines that replace the line at each index.

_LINE_NUMBER = r"( *)L?(\d{1,7})(?:(→|\t| ?[|│] ?|: ?|[#:]\w{2,4}[|:]| )(.*))?\r?"
_TABLE_SUFFIXES = (".csv", ".dat", ".psv", ".tab", ".tsv")
_MIN_RUN_LENGTH = 3
_PADDED_WIDTH = 6  # of the numbers that `cat -n` prints
_ESCAPED_CHARACTERS = frozendict({"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"})


def find_line_numbers(scan: ArtifactScan) -> Iterator[Finding]:
    lines = scan.change.new.lines
    matches = {
        index: match
        for index in scan.pending_indexes
        if (match := re.fullmatch(_LINE_NUMBER, lines[index].removesuffix("\r")))
    }
    decoded_lines: dict[int, list[str]] = {}
    for _, items in groupby(matches.items(), key=lambda item: int(item[1][2]) - item[0]):
        run = dict(items)
        if _is_numbered_listing(scan, run):
            decoded_lines |= {index: [text] for index, text in _strip_numbers(run).items()}
    if decoded_lines:
        yield _report_decoded(scan, decoded_lines, "This line has a line-number prefix.")


def _strip_numbers(run: Mapping[int, re.Match[str]]) -> dict[int, str]:
    """A space after the separator belongs to it only if every line with content has that space."""
    is_spaced = all(match[3].endswith(" ") for match in run.values() if match[4])
    return {
        index: (" " if match[4] and match[3].endswith(" ") and not is_spaced else "")
        + (match[4] or "")
        for index, match in run.items()
    }


def _is_numbered_listing(scan: ArtifactScan, run: Mapping[int, re.Match[str]]) -> bool:
    """`run` has the lines with consecutive numbers, by index."""
    change = scan.change
    matches = [match for match in run.values() if match[4] and match[4].strip()]
    if not matches:
        return False
    first_match = matches[0]
    is_padded = len(first_match[1] + first_match[2]) == _PADDED_WIDTH and first_match[3] in (
        "\t",
        "|",
    )
    is_tool_format = first_match[3] == "→" or is_padded
    if not is_tool_format and change.path.endswith(_TABLE_SUFFIXES):
        return False
    old_lines = change.old.stripped_lines
    restored_matches = [match for match in matches if match[4].strip() in change.removed_lines]
    if 2 * len(restored_matches) > len(matches):
        return is_tool_format or (
            len(run) >= _MIN_RUN_LENGTH
            and all(
                old_lines[int(match[2]) - 1 : int(match[2])] == [match[4].strip()]
                for match in restored_matches[:1]
            )
        )
    if len(run) < _MIN_RUN_LENGTH:
        return False
    if len(run) >= change.new.line_count:
        return is_tool_format or (scan.has_grammar and change.language.name != "yaml")
    is_invalid = restored_matches and len(change.new.syntax.errors) > len(change.old.syntax.errors)
    return bool((is_tool_format or is_invalid) and scan.has_grammar and scan.select_unquoted(run))


def find_escaped_lines(scan: ArtifactScan) -> Iterator[Finding]:
    """Find lines with backslash escapes or HTML entities where the characters themselves belong."""
    new = scan.change.new
    decoders: dict[str, list[Callable[[str], str]]] = {
        "escape sequences": [_unescape_backslashes, lambda line: line.replace("\\n", "\n")],
        "HTML entities": [
            lambda line: re.sub(
                r"&(?:lt|gt|amp|quot|#39|#x27);", lambda match: html.unescape(match[0]), line
            )
        ],
    }
    for description, functions in decoders.items():
        readings = [
            {
                index: text.split("\n")
                for index in scan.pending_indexes
                if (text := decode(new.lines[index])) != new.lines[index]
            }
            for decode in functions
        ]
        reading = max(readings, key=lambda reading: len(_list_restored_lines(scan, reading)))
        if decoded_lines := _select_escaped(scan, reading):
            # A removed line with a backslash that is not restored may have been decoded too far.
            is_exact = not any(
                "\\" in line
                for line in scan.change.removed_lines.keys()
                - _list_restored_lines(scan, decoded_lines)
            )
            summary = f"This line has {description} in place of the characters."
            yield _report_decoded(scan, decoded_lines, summary, is_exact=is_exact)


def _unescape_backslashes(line: str) -> str:
    """Decode `line` as the content of a string literal, or as a whole literal with line feeds."""
    if re.fullmatch(r'"(?:[^"\\]|\\.)*+"', line) and "\\n" in line:
        line = line[1:-1]
    text = re.sub(
        r"\\(?:u([0-9a-fA-F]{4})|(.))",
        lambda match: (
            chr(int(match[1], 16)) if match[1] else _ESCAPED_CHARACTERS.get(match[2], match[0])
        ),
        line,
    )
    return re.sub("[\ud800-\udbff][\udc00-\udfff]", _join_surrogates, text)


def _join_surrogates(match: re.Match[str]) -> str:
    return match[0].encode("utf-16", "surrogatepass").decode("utf-16")


def _select_escaped(scan: ArtifactScan, reading: _DecodedLines) -> _DecodedLines:
    """Return the lines of `reading` that are escaped by mistake."""
    change = scan.change
    restored_counts = {
        index: len(_list_restored_lines(scan, {index: lines})) for index, lines in reading.items()
    }
    restoring = {index: reading[index] for index, count in restored_counts.items() if count}
    # Escapes inside a line's strings are correct, unless other lines are escaped by mistake.
    unquoted = {
        index: lines
        for index, lines in reading.items()
        if any(has_unquoted_substring(scan.lines[index], text) for text in ESCAPE_SEQUENCES)
    }
    is_code = scan.has_grammar and not scan.is_markup
    is_one_line = change.new.line_count == 1
    restored_count, old_count = (
        sum(restored_counts.values()),
        len(set(change.old.stripped_lines) - {""}),
    )
    if (
        restored_count >= _MIN_RUN_LENGTH
        and 2 * restored_count > old_count
        and (is_one_line or not is_code)
    ):
        return reading  # Most of the file is escaped.
    if is_one_line:
        return {index: lines for index, lines in unquoted.items() if len(lines) > _MIN_RUN_LENGTH}
    restoring_indexes = [index for index in unquoted if index in restoring]
    quote_count = sum(1 for index in restoring_indexes if re.match(r'[^"]*\\"', scan.lines[index]))
    if not is_code:
        is_escaped = scan.is_markup and quote_count > 1
        return {
            index: reading[index]
            for index in restoring_indexes
            if is_escaped or restored_counts[index] >= _MIN_RUN_LENGTH
        }
    is_escaped = bool(unquoted) and (
        _removes_syntax_errors(scan, unquoted | restoring)
        or any(_has_escape_in_code(change.new, index) for index in restoring_indexes)
    )
    return unquoted | restoring if is_escaped else {}


def _has_escape_in_code(source: SourceText, line_index: int) -> bool:
    # An entity in JSX text is outside the text's span.
    may_have_markup = source.language.name in ("javascript", "php", "tsx")
    match = re.search(
        r'\\[n"]' if may_have_markup else r'\\[n"]|&(?:lt|gt|amp|quot);',
        source.stripped_lines[line_index],
    )
    start, _ = get_content_span(source, line_index)
    return (
        match is not None and source.syntax.get_region(start + match.start())[2] == RegionKind.CODE
    )


def find_diff_prefixes(scan: ArtifactScan) -> Iterator[Finding]:
    """Find lines of code that start with the `+` or `-` of a diff."""
    lines, old_lines = scan.change.new.lines, set(scan.change.old.stripped_lines)
    decoded_lines = {
        index: [lines[index][1:]]
        for index in scan.pending_indexes
        if re.match(r"\+(?!\+)", lines[index])
    }
    if not decoded_lines or not scan.has_grammar or scan.is_markup:
        return
    decoded_lines |= {
        index: []
        for index in scan.pending_indexes
        if lines[index].startswith("-") and lines[index][1:].strip() in old_lines
    }
    decoded_lines = {index: decoded_lines[index] for index in scan.select_unquoted(decoded_lines)}
    is_whole_file = len(decoded_lines) == len(scan.content_indexes)
    if decoded_lines and (is_whole_file or _removes_syntax_errors(scan, decoded_lines)):
        yield _report_decoded(scan, decoded_lines, "This line has the prefix of a diff.")


def _list_restored_lines(scan: ArtifactScan, decoded_lines: _DecodedLines) -> set[str]:
    """Return the removed lines that decoding restores."""
    stripped_lines = {line.strip() for lines in decoded_lines.values() for line in lines}
    return stripped_lines & scan.change.removed_lines.keys()


def _removes_syntax_errors(scan: ArtifactScan, decoded_lines: _DecodedLines) -> bool:
    old, new = scan.change.old, scan.change.new
    if not new.syntax.errors or len(new.syntax.errors) <= len(old.syntax.errors):
        return False
    decoded = SourceText(new.path, apply_edits(new.original, _build_edits(scan, decoded_lines)))
    return decoded.syntax.is_parsed and len(decoded.syntax.errors) <= len(old.syntax.errors)


def _build_edits(scan: ArtifactScan, decoded_lines: _DecodedLines) -> list[TextEdit]:
    return [
        build_lines_edit(scan.change.new, range(index, index + 1), lines)
        for index, lines in sorted(decoded_lines.items())
    ]


def _report_decoded(
    scan: ArtifactScan, decoded_lines: _DecodedLines, summary: str, *, is_exact: bool = True
) -> Finding:
    restored_lines, old_lines = (
        _list_restored_lines(scan, decoded_lines),
        scan.change.old.stripped_lines,
    )
    return scan.report_lines(
        list(decoded_lines),
        summary,
        _build_edits(scan, decoded_lines) if is_exact else None,
        [
            index
            for index in list_removed_indexes(scan.change)
            if old_lines[index] in restored_lines
        ],
    )
