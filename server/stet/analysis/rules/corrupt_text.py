"""The rule `corrupt-text`: characters were misdecoded, replaced, padded or cut from a literal."""

import re
from contextlib import suppress
lazy import unicodedata
lazy from collections.abc import Iterator

lazy import ftfy

from stet.analysis.models import Finding, Rule, RuleContext
from stet.analysis.prefilters import has_mojibake_lead, iterate_shortened_lines
from stet.analysis.rules.changed_lines import (
    build_content_edit,
    build_line_finding,
    get_common_prefix_length,
    is_sample_path,
    is_subsequence,
    list_added_indexes,
    list_removed_indexes,
    pair_changed_lines,
)
lazy from stet.analysis.source import TextChange
lazy from stet.diff.edits import TextEdit

# The default code pages of Windows and its console, with which tools misread UTF-8.
_LEGACY_ENCODINGS = (
    "cp1252 latin-1 cp1251 cp1250 cp437 cp850 cp866 mac-roman gbk cp932 cp949 cp950".split()
)
# What a lossy conversion leaves of a character: U+FFFD, a question mark or a control character.
_SUBSTITUTE = r"[\ufffd?\x01-\x08\x0b\x0e-\x1a\x1c-\x1f]"
_ENCODING_TOPIC = (
    r"(?i)mojibake|garbled|mis-?(?:de|en)cod|ftfy|latin-?1|1252|fffd|replacement.char|lossy"
    r"|(?:invalid|malformed|broken|double).{0,12}(?:utf|byte|encod|unicode)"
    r"|encoding (?:issue|error)"
)
_QUOTED_SAMPLE = r"""`[^`]*`|\[[^\]]*\\[ux][^\]]*\]|(["'/(\[])[^\x00-\x7f]{1,4}["'/)\]]"""
# Nothing, dots, or a label such as BASE64_DATA_HERE.
_ELISION = (
    r"(?i)|[\[<(]?[\w .…-]{0,40}(?:\.\.\.|…|here|placeholder|base64|data|omitted|same|existing)"
    r"[\w …-]{0,40}(?:\.\.\.)?[\]>)]?|\.\.\.\w*"
)
_MIN_LOST_LENGTH = 32
_MIN_OPAQUE_LENGTH = 80


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    if "\0" in change.added_text:
        return [_build_nul_finding(change)]
    return [*_find_corrupt_characters(change), *_find_cut_literals(change)]


def _build_nul_finding(change: TextChange) -> Finding:
    text = change.new.original
    start = text.index("\0")
    line_index = change.new.get_line_index(start)
    # Padding is removable only if it follows a complete text, and overwrote none.
    old_tail = change.old.text.rstrip().rpartition("\n")[2].strip()
    is_padding = not text[start:].strip("\0\r\n")
    is_complete = text[:start].rstrip().endswith(old_tail)
    edits = [TextEdit(start, len(text), "")] if is_padding and is_complete else None
    summary = "The file is padded with NUL bytes." if is_padding else "This line has NUL bytes."
    lost_indexes = () if edits else list_removed_indexes(change)
    return build_line_finding(Rule.CORRUPT_TEXT, change, [line_index], summary, edits, lost_indexes)


def _find_corrupt_characters(change: TextChange) -> Iterator[Finding]:
    old_lines, new_lines = change.old.stripped_lines, change.new.stripped_lines
    encoding = _detect_misreading(change)
    old_indexes = _pair_corrupt_lines(change, encoding)
    is_file_corrupt = bool(old_indexes or encoding)
    contents = {index: old_lines[old_index] for index, old_index in old_indexes.items()}
    is_exact = True
    for index in list_added_indexes(change):
        line = new_lines[index]
        if index in contents or line.isascii():
            continue
        if encoding and (content := _undo_misreading(line, encoding)):
            contents[index] = content
        elif _has_corrupt_sequence(line, is_file_corrupt):
            contents[index] = _fix_mojibake(line)
            is_exact &= "\ufffd" not in contents[index]
    if not contents or (not is_file_corrupt and _may_quote_corruption(change)):
        return
    edits = [build_content_edit(change.new, *item) for item in sorted(contents.items())]
    yield build_line_finding(
        Rule.CORRUPT_TEXT,
        change,
        contents,
        "This line has characters that a wrong encoding corrupted.",
        edits if is_exact else None,
        old_indexes.values(),
    )


def _detect_misreading(change: TextChange) -> str:
    """Return the legacy encoding that turns the most removed words into added ones, or ""."""
    removed_words, added_words = (
        {
            word
            for line in lines
            if not line.isascii()
            for word in line.split(" ")
            if not word.isascii()
        }
        for lines in (change.removed_lines, change.added_lines)
    )
    misread_words = {_normalize_misreading(word) for word in added_words - removed_words}
    counts = {
        encoding: sum(
            1
            for word in removed_words - added_words
            if _misread_text(word, encoding) in misread_words
        )
        for encoding in (_LEGACY_ENCODINGS if misread_words else ())
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ""


def _pair_corrupt_lines(change: TextChange, encoding: str) -> dict[int, int]:
    """Map the index of each added line that is a corrupt copy of a removed line to that line's."""
    old_lines, new_lines = change.old.stripped_lines, change.new.stripped_lines
    if all(map(str.isascii, change.removed_lines)):
        return {}
    pairs = {
        new_index: old_index
        for new_index, old_index in pair_changed_lines(change, _get_ascii_skeleton).items()
        if _has_substitutes(old_lines[old_index], new_lines[new_index])
    }
    if encoding:
        old_indexes = {
            _misread_text(old_lines[index], encoding): index
            for index in list_removed_indexes(change)
        }
        pairs |= {
            index: old_indexes[key]
            for index in list_added_indexes(change)
            if (key := _normalize_misreading(new_lines[index])) in old_indexes
        }
    return pairs


def _get_ascii_skeleton(line: str) -> str:
    return re.sub(r"[^!->@-~]", "", line)


def _has_substitutes(old_line: str, new_line: str) -> bool:
    """Return whether `new_line` has substitutes where `old_line` has non-ASCII characters."""
    old_line, new_line = (unicodedata.normalize("NFKC", line) for line in (old_line, new_line))
    if new_line.count("\ufffd") > old_line.count("\ufffd"):
        return not old_line.isascii()
    old_rest, new_rest = (re.sub(_SUBSTITUTE, "", line) for line in (old_line, new_line))
    lost_count = len(old_rest) - len(new_rest)
    substitute_count = len(new_line) - len(new_rest) - (len(old_line) - len(old_rest))
    return (
        0 < lost_count <= 3 * substitute_count  # A character has up to 3 undecoded bytes.
        and is_subsequence(new_rest, old_rest)
        and old_rest.split() != new_rest.split()
        and "\ufffd" not in old_line
    )


def _misread_text(text: str, encoding: str) -> str | None:
    """Return the normalized result of decoding the UTF-8 of `text` with `encoding`.

    Return None if that changes nothing, or if `text` has undecoded bytes: it is in a legacy
    encoding itself, and decoding it is a correct conversion.
    """
    with suppress(UnicodeEncodeError):
        misreading = _normalize_misreading(text.encode().decode(encoding, "replace"))
        return None if misreading.isascii() else misreading
    return None


def _undo_misreading(line: str, encoding: str) -> str | None:
    with suppress(UnicodeError):
        return line.encode(encoding).decode()
    return None


def _normalize_misreading(line: str) -> str:
    """Remove the characters in which decoders differ for a byte that an encoding lacks."""
    return re.sub(r"[\s\ufffd?\x80-\x9f]", "", line)


def _has_corrupt_sequence(line: str, is_file_corrupt: bool) -> bool:
    """A sequence in quotation marks is a sample, unless other lines of the file are corrupt."""
    if line.isascii():
        return False
    if not is_file_corrupt:
        line = re.sub(_QUOTED_SAMPLE, "", line)
    if "\ufffd" in line:
        return True
    return has_mojibake_lead(line) and _fix_mojibake(line) != line


def _fix_mojibake(line: str) -> str:
    # The default also rewrites parts of a line, which is a guess.
    config = ftfy.TextFixerConfig(decode_inconsistent_utf8=False, fix_c1_controls=False)
    return ftfy.fix_encoding_and_explain(line, config).text


def _may_quote_corruption(change: TextChange) -> bool:
    """Return whether the file is a sample, discusses encodings, or was corrupt already."""
    old = change.old
    return (
        is_sample_path(change.path)
        or change.path.endswith((".jsonl", ".log", ".csv", ".tsv"))  # They quote other texts.
        or bool(re.search(_ENCODING_TOPIC, change.new.text))
        or any(_has_corrupt_sequence(line, is_file_corrupt=True) for line in old.stripped_lines)
    )


def _find_cut_literals(change: TextChange) -> Iterator[Finding]:
    for old_line, new_line in iterate_shortened_lines(change):
        if _is_cut_literal(old_line, new_line):
            index = change.new.stripped_lines.index(new_line)
            lost_count = len(old_line) - len(new_line)
            yield build_line_finding(
                Rule.CORRUPT_TEXT,
                change,
                [index],
                f"The literal on this line is cut short by {lost_count} characters.",
                [build_content_edit(change.new, index, old_line)],
                [change.old.stripped_lines.index(old_line)],
            )


def _is_cut_literal(old_line: str, new_line: str) -> bool:
    """Return whether `new_line` omits part of encoded data, or elides part of a list of numbers."""
    start = get_common_prefix_length(old_line, new_line)
    suffix_length = get_common_prefix_length(old_line[start:][::-1], new_line[start:][::-1])
    lost_text = old_line[start : len(old_line) - suffix_length]
    replacement = new_line[start : len(new_line) - suffix_length].strip(" =")
    if len(lost_text) < _MIN_LOST_LENGTH or not re.fullmatch(_ELISION, replacement):
        return False
    if not replacement:  # Without a marker, only a part of one long token is a loss.
        tokens = re.finditer(r"[\w+/=-]+", old_line, re.ASCII)
        token = next((match for match in tokens if match.start() < start < match.end()), None)
        if not token or token.end() < start + len(lost_text) or len(token[0]) < _MIN_OPAQUE_LENGTH:
            return False
    elif len(lost_text) < _MIN_OPAQUE_LENGTH or not re.fullmatch(
        r"[\w+/=%.,\s\\-]+", lost_text, re.ASCII
    ):
        return False
    # Identifiers, paths and sentences have few digits, and many separators.
    digit_count, separator_count = (
        sum(map(str.isdigit, lost_text)),
        sum(map(lost_text.count, "/_-. ")),
    )
    return 4 * digit_count > len(lost_text) or (
        digit_count > 0 and 14 * separator_count < len(lost_text)
    )
