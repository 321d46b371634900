"""The notices with which tools shorten their output, written back in place of the omitted text."""

import re
from functools import cache
from itertools import islice
lazy from collections.abc import Callable, Iterator

from stet.analysis.rules.changed_lines import build_lines_edit
lazy from stet.analysis.models import Finding
lazy from stet.analysis.rules.artifacts.scan import ArtifactScan

_AMOUNT = r"[\d,]+ (?:more )?(?:lines?|chars|characters|tokens|bytes)"
_STATEMENT = (
    rf"(?:(?:\w+:? ){{0,4}}|{_AMOUNT} )truncated\b"
    rf"|(?:{_AMOUNT}|output|lines \d+-\d+) (?:omitted|hidden)"
    r"|omitted \d+ (?:of \d+ )?lines|file has more lines|showing lines \d+|end of file - total"
    r"|(?:response|output) clipped|\d+ more lines|\+\d+ lines \(ctrl.o to expand\)"
)
_DOTS = r"(?:\.{3}|…)"
_DECORATION = rf"(?:{_DOTS}|[-=]{{3}})"
_NOTICE = (
    rf"(?i){_DECORATION}? ?[\[(<] ?{_DOTS}? ?(?:{_STATEMENT})[^\])>]{{0,160}}[\])>]"
    rf"(?: ?{_DECORATION}|<NOTE>.*)?"
    rf"|{_DOTS} ?(?:{_STATEMENT})[\w ]{{0,40}}{_DOTS}?|^warning: truncated output.*"
)
# No author writes these, so they are artifacts even where no text was lost.
_PAGING_NOTICE = r"(?i)end of file - total|file has more lines|response clipped|use .?offset"
_MAX_NOTICES = 50
_MIN_LOST_LENGTH = 6
_MAX_LINE_LENGTH = 20_000


def find_truncation_notices(scan: ArtifactScan) -> Iterator[Finding]:
    new = scan.change.new
    matches = (
        (index, match)
        for index in list(scan.pending_indexes)
        if (match := re.search(_NOTICE, scan.lines[index][:_MAX_LINE_LENGTH]))
    )
    notices = dict(islice(matches, _MAX_NOTICES))
    get_unquoted_indexes = cache(lambda: scan.select_unquoted(notices))  # It needs a parse.
    for index, match in notices.items():
        line = scan.lines[index]
        prefix, suffix = line[: match.start()].strip(), line[match.end() :].strip()
        old_range, new_range = scan.change.get_hunk(index)
        lost_range = _find_lost_range(scan, old_range, prefix, suffix)
        is_alone = sum(1 for other_index in new_range if scan.lines[other_index]) == 1
        is_inline = bool(prefix or suffix)
        if not (
            lost_range
            if is_inline
            else _is_notice_line(scan, index, is_alone, get_unquoted_indexes)
        ):
            continue
        is_exact = is_alone or bool(prefix and len(lost_range) == 1)
        if is_alone and not (prefix and suffix):
            line_range, lost_range = new_range, old_range
        else:
            line_range = range(index, index + 1)
        old_lines = scan.change.old.lines[lost_range.start : lost_range.stop]
        yield scan.report_lines(
            [index],
            "This line has a tool's truncation notice in place of the text.",
            [build_lines_edit(new, line_range, old_lines)] if is_exact else None,
            lost_range,
        )


def _is_notice_line(
    scan: ArtifactScan,
    line_index: int,
    is_alone: bool,
    get_unquoted_indexes: Callable[[], list[int]],
) -> bool:
    """Return whether a line that consists of a notice is no quotation of a tool's output."""
    old_range, new_range = scan.change.get_hunk(line_index)
    is_loss = len(old_range) > len(new_range)
    is_in_code = scan.has_grammar and not scan.is_markup
    if is_loss and is_alone and is_in_code:
        return True
    is_paging = re.search(_PAGING_NOTICE, scan.lines[line_index])
    return bool(is_loss or is_in_code or is_paging) and line_index in get_unquoted_indexes()


def _find_lost_range(scan: ArtifactScan, old_range: range, prefix: str, suffix: str) -> range:
    """Return the old lines from the one that starts with `prefix` to one that ends with `suffix`.

    Return an empty range unless they contain more text, and no notice of their own.
    """
    old_lines = scan.change.old.stripped_lines
    if not prefix and not suffix:
        return old_range
    if not any(map(str.isalnum, prefix + suffix)):
        return range(0)  # A comment, which the rule `placeholder` covers.
    start = next((index for index in old_range if old_lines[index].startswith(prefix)), None)
    if start is None:
        return range(0)
    end = next(
        (index for index in range(start, old_range.stop) if old_lines[index].endswith(suffix)), None
    )
    if end is None:
        return range(0)
    old_text = "\n".join(old_lines[start : end + 1])
    is_lost = len(old_text) - len(prefix + suffix) >= _MIN_LOST_LENGTH
    has_notice = re.search(
        r"(?i)truncat|omitted|more lines|\.\.\.|…", old_lines[start][len(prefix) :]
    )
    return range(start, end + 1) if is_lost and not has_notice else range(0)
