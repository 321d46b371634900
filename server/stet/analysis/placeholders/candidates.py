"""Selects the lines to score. Most edits have none, and then need neither a diff nor a parse."""

import re
import time
from functools import cache, lru_cache
from itertools import filterfalse
lazy from collections.abc import Iterator

lazy import regex

lazy from stet.analysis.placeholders.comments import MAX_COMMENT_LENGTH, find_comments
lazy from stet.analysis.placeholders.lexicon import has_cue, is_heading
lazy from stet.analysis.placeholders.scoring import (
    MIN_CANDIDATE_SCORE,
    WHOLE_FILE_MAX_NEW_LINES,
    WHOLE_FILE_MIN_DELETED_LINES,
)
lazy from stet.analysis.placeholders.text_evidence import can_reach_score
lazy from stet.analysis.placeholders.text_features import get_text_features
lazy from stet.analysis.source import TextChange
lazy from stet.settings import Settings

# A placeholder that the old text already had is reported if it now replaces this many lines.
REUSED_PLACEHOLDER_MIN_LINES = 5

# Each pattern matches from where `find_comments` may find a comment to the end of the line, and is
# tried only if its substring occurs. They are separate because `re` searches quickly for one
# literal prefix, but slowly for an alternation.
_COMMENT_PATTERNS = (
    ("#", r"#.*"),
    ("/", r"/[/*].*"),
    ("--", r"--.*"),
    ("..", r"\.\.\..*"),
    (". .", r"\. \. \..*"),
    (";;", r";;.*"),
    ("* ", r"\*(?<=[(@]\*).*"),
    ("{", r"\{[-{][ !].*"),
)
# Comments that are recognized only at the start of a line, and the prefixes of such lines.
_LINE_START_PATTERN = r"""(?m)\n\s*+(?:[;%!*':].*|"{3}.*|[\[(<][^={};"`\n]*+$)"""
_LINE_START_PREFIXES = (*";%!*':[(<", '"""')
_MAX_PRESCAN_LENGTH = 2000  # characters
_BARE_PROSE = r"[^={};\"` ]*+ [^={};\"`]++(?<=[\w.,)\]>*])"
_UNICODE_ELLIPSIS = "…|⋯|⋮|。。|・・|··"
_ELLIPSIS_COMMENT = r"(?://|/\*|#|--) ?(?:\.\.\.|…).*"
# The CPU time for `extraPatterns`: a total that the patterns share, plus some for each line.
_PATTERNS_TIMEOUT_SECONDS = 0.25
_TIMEOUT_SECONDS_PER_LINE = 0.00005
_MIN_TIMEOUT_SECONDS = 1e-6

_compile_pattern = cache(re.compile)


class CandidateLines:
    """The stripped lines of the new text whose text alone could make them placeholders.

    Each line is tested on demand, since the detector may stop before the last one.
    """

    def __init__(self, change: TextChange) -> None:
        self._results: dict[str, bool | None] = dict.fromkeys(iterate_comment_lines(change))
        self._deletion_bounds = compute_deletion_bounds(change) if self._results else (0, False)

    def __contains__(self, line: object) -> bool:
        if (result := self._results.get(str(line), False)) is None:
            result = _can_reach_threshold(str(line), *self._deletion_bounds)
            self._results[str(line)] = result
        return result

    def __bool__(self) -> bool:
        return any(line in self for line in self._results)


@lru_cache(maxsize=1)  # The prefilter and the detector both need them.
def find_candidate_lines(change: TextChange) -> CandidateLines:
    return CandidateLines(change)


def iterate_comment_lines(change: TextChange) -> Iterator[str]:
    """Yield the stripped lines of the new text that have a comment or prose with a cue."""
    removed_count = len(change.removed_lines)
    if change.language.is_prose and removed_count < 2:
        return
    lines = _find_lines_with_comments("\n" + change.added_text)
    if removed_count:
        lines.update(filter(_compile_pattern(_BARE_PROSE).fullmatch, change.added_lines))
    if removed_count >= REUSED_PLACEHOLDER_MIN_LINES and "..." in change.new.text:
        # A placeholder from the old text may have been reused to replace code.
        ellipsis_lines = change.new.find_lines_containing("...")
        lines.update(filter(_compile_pattern(_ELLIPSIS_COMMENT).search, ellipsis_lines))
    yield from (line for line in lines if _has_cue(line, removed_count))


def compute_deletion_bounds(change: TextChange) -> tuple[int, bool]:
    """Return the most lines that one hunk can delete, and whether it may replace the whole file."""
    if not change.removed_lines:
        return 0, False
    # `removed_lines` has net counts, but a hunk deletes each copy of such a line that it contains.
    max_count = len([line for line in change.old.stripped_lines if line in change.removed_lines])
    is_short = change.new.text.count("\n") < WHOLE_FILE_MAX_NEW_LINES
    return max_count, is_short and max_count >= WHOLE_FILE_MIN_DELETED_LINES


def match_extra_patterns(change: TextChange, settings: Settings) -> dict[str, int]:
    """Return the added lines that `extraPatterns` match, with the column in the stripped line.

    A pattern that times out is disabled, which records it in `settings.problems`.
    """
    if not settings.extra_patterns:
        return {}
    columns: dict[str, int] = {}
    targets = [(line, 0, line) for line in change.added_lines]
    targets += [
        (line, comment.start, comment.body)
        for line in change.added_lines
        for comment in find_comments(line)
        if comment.delimiter
    ]
    timeout_seconds = _PATTERNS_TIMEOUT_SECONDS / len(settings.extra_patterns)
    timeout_seconds += _TIMEOUT_SECONDS_PER_LINE * len(targets)
    for pattern in settings.extra_patterns:
        search = regex.compile(pattern, regex.IGNORECASE).search
        deadline = time.thread_time() + timeout_seconds
        try:
            for line, column, text in targets:
                remaining_seconds = max(deadline - time.thread_time(), _MIN_TIMEOUT_SECONDS)
                if match := search(text, timeout=remaining_seconds):
                    columns[line] = column or match.start()
        except TimeoutError:
            settings.disable_pattern(pattern)
    return columns


def _find_lines_with_comments(text: str) -> set[str]:
    # Compiling a pattern takes longer than the rest of a clean edit's analysis.
    patterns = [pattern for substring, pattern in _COMMENT_PATTERNS if substring in text]
    if len(text) > _MAX_PRESCAN_LENGTH or any(
        line.lstrip().startswith(_LINE_START_PREFIXES) for line in text.split("\n")
    ):
        patterns.append(_LINE_START_PATTERN)
    lines = {
        text[text.rfind("\n", 0, match.end()) : match.end()].strip()
        for pattern in patterns
        for match in _compile_pattern(pattern).finditer(text)
    }
    if not text.isascii():
        lines.update(map(str.strip, filterfalse(str.isascii, text.split("\n"))))
    return lines


def _has_cue(line: str, removed_count: int) -> bool:
    return (
        "..." in line
        or ". . ." in line
        or has_cue(line)
        or (not line.isascii() and bool(re.search(_UNICODE_ELLIPSIS, line)))
        or (removed_count > 2 and is_heading(line))
    )


def _can_reach_threshold(line: str, max_deleted_count: int, may_replace_file: bool) -> bool:
    for comment in find_comments(line):
        if len(comment.body) >= MAX_COMMENT_LENGTH:
            continue
        if may_replace_file:
            return True  # So few lines remain that all of them are scored.
        features = get_text_features(comment.body)
        is_plausible = comment.delimiter or features.has_elision_punctuation or features.has_claim
        if is_plausible and can_reach_score(features, max_deleted_count, MIN_CANDIDATE_SCORE):
            return True
    return False
