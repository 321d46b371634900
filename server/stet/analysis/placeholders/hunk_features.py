"""Features of the hunk that contains a comment. Deleted code is the strongest evidence."""

import re
from functools import cached_property

from stet.analysis.placeholders.comments import (
    find_comments,
    is_code_line,
    is_comment_line,
    is_stub,
)
from stet.analysis.placeholders.lexicon import UNKNOWN, tokenize_text
from stet.analysis.placeholders.scoring import (
    WHOLE_FILE_MAX_NEW_LINES,
    WHOLE_FILE_MIN_DELETED_LINES,
)
from stet.analysis.placeholders.text_features import get_text_features
from stet.diff.lines import is_significant_line
lazy from stet.analysis.source import TextChange
lazy from stet.diff.lines import Hunk

_MOSTLY_DELETED_RATIO = 0.7
_SAMPLE_SIZE = 3  # The number of lines or comments that a similarity test reads.
_MIN_HEADER_LENGTH = 4
_MAX_BLOCK_COMMENT_SEARCH_LINES = 40
_BLOCK_COMMENT = (
    r"(?ms)^(?:\{?/\*.*?\*/|<!--.*?-->|--\[\[.*?\]\]|<#.*?#>|\{-.*?-\}|\"{3}.*?\"{3})\}?$"
)


class HunkFeatures:
    """`deleted_count` and `inserted_count` count the lines of code that one hunk deletes and adds.

    `deletion_ratio` ranges from 0, if as much code was added as deleted, to 1, if none was added.
    """

    def __init__(self, change: TextChange, hunk: Hunk) -> None:
        old_range, self.new_range = hunk
        old_lines, new_lines = change.old.stripped_lines, change.new.stripped_lines
        self.added_lines = change.added_lines
        self.has_old_text = bool(change.old.text)
        last_old_line = next(filter(None, (old_lines[i] for i in reversed(old_range))), "")
        self._last_old_comment = last_old_line if is_comment_line(last_old_line) else ""
        self.removed_line_indexes = [i for i in old_range if old_lines[i] in change.removed_lines]
        self._removed_lines = [old_lines[index] for index in self.removed_line_indexes]
        self.deleted_count = self.inserted_count = 0
        self.deletion_ratio = 0.0
        self.is_whole_file = False
        if not self._removed_lines:
            return
        is_counted = is_significant_line if change.language.is_prose else is_code_line
        added_lines = [new_lines[i] for i in self.new_range if new_lines[i] in change.added_lines]
        retained_code = _collect_retained_code(added_lines)
        deleted_lines = [
            line
            for line in _strip_block_comments(self._removed_lines)
            if is_counted(line) and _normalize_code(line) not in retained_code
        ]
        inserted_lines = [
            line
            for line in _strip_block_comments(added_lines)
            if is_counted(line) and not is_stub_line(line)
        ]
        self.deleted_count, self.inserted_count = len(deleted_lines), len(inserted_lines)
        self.is_whole_file = (
            self.deleted_count >= WHOLE_FILE_MIN_DELETED_LINES
            and self.inserted_count <= 1
            and len(new_lines) <= min(len(self.new_range) + 1, WHOLE_FILE_MAX_NEW_LINES)
        )
        self.deletion_ratio = 1.0 if self.is_whole_file else self._compute_ratio(inserted_lines)

    @property
    def is_mostly_deletion(self) -> bool:
        return self.deletion_ratio >= _MOSTLY_DELETED_RATIO

    def is_reworded_comment(self, text: str) -> bool:
        """Return whether the old lines end in a comment with half of its words in `text`."""
        old_words = set(tokenize_text(self._last_old_comment))
        common_words = old_words.intersection(tokenize_text(text))
        return bool(old_words) and 2 * len(common_words) >= len(old_words)

    def has_removed_body(self, header: str) -> bool:
        """Return whether a removed line starts with `header` and continues with code."""
        if len(header) < _MIN_HEADER_LENGTH or not (
            header.endswith("{") or self.is_mostly_deletion
        ):
            return False
        prefix = header.rstrip("[( ")
        return any(
            line.startswith(prefix) and not is_stub_line(line) for line in self._removed_lines
        )

    def has_removed_header(self, code: str) -> bool:
        """Return whether `code` is a prefix or an extension of one of the first removed lines."""
        first_lines = self._removed_code_lines[:_SAMPLE_SIZE] if code else []
        return any(line.startswith(code) or code.startswith(line) for line in first_lines)

    def has_removed_word(self, word: str) -> bool:
        """Return whether the normalized `word` is all or part of a name in the deleted code."""
        if not self.deleted_count:
            return False
        return word in self._removed_words or word.removesuffix("s") in self._removed_words

    def _compute_ratio(self, inserted_lines: list[str]) -> float:
        net_count = self.deleted_count - self.inserted_count
        if net_count <= 0:
            return 0.0
        # A line that was only edited beside the comment replaces no other line.
        if len(inserted_lines) <= _SAMPLE_SIZE:
            inserted_lines = [line for line in inserted_lines if not self._is_edited_line(line)]
        return net_count / (net_count + 1 + len(inserted_lines) / 2) if inserted_lines else 1.0

    def _is_edited_line(self, new_line: str) -> bool:
        """Return whether `new_line` shares half its words with a first or last removed line."""
        words = set(re.findall(r"\w+", new_line))
        lines = self._removed_code_lines[:_SAMPLE_SIZE] + self._removed_code_lines[-_SAMPLE_SIZE:]
        return any(
            2 * len(words & old_words) >= max(len(words), len(old_words))
            for old_words in (set(re.findall(r"\w+", line)) for line in lines)
        )

    @cached_property
    def _removed_code_lines(self) -> list[str]:
        return list(filter(is_code_line, self._removed_lines))

    @cached_property
    def _removed_words(self) -> set[str]:
        return extract_code_words("\n".join(self._removed_code_lines))


def extract_code_words(code: str) -> set[str]:
    """Return the normalized identifiers in `code`, and their camelCase and snake_case parts."""
    code = code.encode("ascii", "replace").decode()
    parts = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", code)
    return set(tokenize_text(f"{code} {parts}"))


def is_stub_line(stripped_line: str) -> bool:
    """Return whether a line is only a stub, a comment, or an empty construct around a comment."""
    comments = find_comments(stripped_line)
    if not comments:
        return is_stub(stripped_line)
    comment = comments[0]
    if comment.is_alone and not comment.delimiter:
        return (
            is_stub(stripped_line)
            or stripped_line.startswith(("...", "…"))
            or _is_bracketed_prose(stripped_line)
        )
    return (
        comment.is_main_content or comment.code_before.endswith((":", "=")) or not comment.delimiter
    )


def _is_bracketed_prose(stripped_line: str) -> bool:
    """Return whether a line is prose in brackets, as opposed to a list or a Lisp form."""
    if not re.match(r"[\[(<].*[^!-~].*[\])>]$", stripped_line):
        return False
    features = get_text_features(stripped_line)
    has_only_known_words = bool(features.words) and not features.has_class(UNKNOWN)
    has_ellipsis = features.has_leading_ellipsis or features.has_trailing_ellipsis
    return features.has_claim or has_ellipsis or has_only_known_words


def _collect_retained_code(added_lines: list[str]) -> set[str]:
    """Return the normalized code in `added_lines`, also if it is commented out or has a comment."""
    return {*map(_normalize_code, added_lines)} | {
        _normalize_code(part)
        for line in added_lines
        for comment in find_comments(line)[:_SAMPLE_SIZE]
        for part in (
            comment.body,
            comment.code_before,
            line.removeprefix(comment.delimiter).strip(),
        )
    }


def _strip_block_comments(lines: list[str]) -> list[str]:
    if len(lines) >= _MAX_BLOCK_COMMENT_SEARCH_LINES:
        return lines
    return re.sub(_BLOCK_COMMENT, "", "\n".join(lines)).split("\n")


def _normalize_code(line: str) -> str:
    """Remove whitespace and any trailing comment from `line`."""
    return "".join(re.split(r"\s(?://|#|--) ", line, maxsplit=1)[0].split())
