"""The notices of `corrupt-text`: an edit also converted line endings, the BOM or typography.

A change that consists only of such a conversion is taken as intended.
"""

import re
import unicodedata
from collections.abc import Iterator

from stet.analysis.models import Finding, Rule, RuleContext
from stet.analysis.rules.changed_lines import (
    build_content_edit,
    build_line_finding,
    is_subsequence,
    list_added_indexes,
    list_removed_indexes,
    pair_changed_lines,
)
from stet.analysis.source import TextChange
from stet.diff.edits import TextEdit
from stet.text import BOM, strip_bom

_ENDING_NAMES = frozendict({"\r\n": "CRLF", "\n": "LF"})


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    return [
        *_find_converted_endings(change),
        *_find_converted_bom(change),
        *_find_flattened_lines(change),
    ]


def _find_converted_endings(change: TextChange) -> Iterator[Finding]:
    """Report a file that had one kind of line ending, and now has the other kind too."""
    old_text, new_text = change.old.original, change.new.original
    if "\r" not in old_text and "\r" not in new_text:
        return
    old_endings = set(re.findall(r"\r?\n", old_text))
    if len(old_endings) != 1:
        return
    (ending,) = old_endings
    matches = [match for match in re.finditer(r"\r?\n", new_text) if match[0] != ending]
    if matches:
        names = f"from {_ENDING_NAMES[ending]} to {_ENDING_NAMES[matches[0][0]]}"
        yield build_line_finding(
            Rule.CORRUPT_TEXT,
            change,
            [change.new.get_line_index(matches[0].start())],
            f"The edit also changed the line endings {names}.",
            [TextEdit(*match.span(), ending) for match in matches],
        )


def _find_converted_bom(change: TextChange) -> Iterator[Finding]:
    had_bom, new_text = change.old.original.startswith(BOM), change.new.original
    # Without a BOM, only non-ASCII text can be misread.
    if had_bom == new_text.startswith(BOM) or (had_bom and strip_bom(new_text).isascii()):
        return
    edit = TextEdit(0, 0, BOM) if had_bom else TextEdit(0, len(BOM), "")
    summary = f"The edit also {'removed the' if had_bom else 'added a'} byte order mark."
    yield build_line_finding(Rule.CORRUPT_TEXT, change, [0], summary, [edit])


def _find_flattened_lines(change: TextChange) -> Iterator[Finding]:
    if all(map(str.isascii, change.removed_lines)):
        return
    old_lines, new_lines = change.old.stripped_lines, change.new.stripped_lines
    pairs = {
        index: old_index
        for index, old_index in pair_changed_lines(change, _get_letters).items()
        if _is_flattened(old_lines[old_index], new_lines[index])
    }
    changed_count = max(len(list_added_indexes(change)), len(list_removed_indexes(change)))
    if 0 < len(pairs) < changed_count:
        yield build_line_finding(
            Rule.CORRUPT_TEXT,
            change,
            pairs,
            "This line differs only in that it lost non-ASCII characters.",
            [
                build_content_edit(change.new, index, old_lines[pairs[index]])
                for index in sorted(pairs)
            ],
            pairs.values(),
        )


def _remove_unicode_escapes(line: str) -> str:
    return re.sub(r"\\u(?!00[0-7])[0-9a-fA-F]{4}", "", line)


def _get_letters(line: str) -> str:
    """Return the ASCII consonants and digits, which neither an accent nor an escape affects."""
    return re.sub(r"(?ai)[\W_aeiouycnsz]", "", _remove_unicode_escapes(line))


def _is_flattened(old_line: str, new_line: str) -> bool:
    """Return whether only non-ASCII characters were dropped, escaped or approximated."""
    old_rest, new_rest = (re.sub(r"[\x00-\x7f]", "", line) for line in (old_line, new_line))
    if len(new_rest) >= len(old_rest) or not is_subsequence(new_rest, old_rest):
        return False
    if not is_subsequence(re.sub(r"[^!-~]", "", old_line), new_line):
        return False
    # Removing letters of a non-Latin script changes the wording, unless they became escapes.
    return _remove_unicode_escapes(new_line) != new_line or all(
        not character.isalpha() or "LATIN" in unicodedata.name(character, "")
        for character in old_rest
        if old_rest.count(character) > new_rest.count(character)
    )
