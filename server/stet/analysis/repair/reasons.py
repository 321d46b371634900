"""Why a repair is only proposed (`AmbiguityKind`), or does not exist (`DeclineReason`)."""

from enum import StrEnum
from typing import NamedTuple

from stet.analysis.source import SourceText
from stet.text import sanitize_for_display

_MAX_QUOTE_LENGTH = 80


class AmbiguityKind(StrEnum):
    """Each value completes a sentence whose subject is an old line."""

    AMBIGUOUS_POSITION = "may belong to another placeholder"
    UNCERTAIN_EXTENT = "ends the restored code, but the placeholder may start or end elsewhere"
    DISPLACED = "was not at the position of the placeholder"
    MAY_BE_REPLACED = "may have been replaced by the new code next to the placeholder"
    MAY_BE_ELIDED = "is next to the restored code and stays out, but may have been elided too"
    MAY_BE_REWORDED = "is a heading, and the placeholder may be only its new wording"
    MAY_BE_DELETED = "is outside the placeholder's block, and may have been deleted on purpose"
    LOST_BRANCH = "starts a lost branch, which the placeholder may stand for"
    UNMATCHED_BLOCK = "was in a block that has no match in the new text"
    REWRITTEN = "is also in the new text, in another form"
    MOVED_TO_IMPORT = "stays out, because it seems to have moved to a file that is now imported"
    UNREFERENCED = "defines a name that nothing uses any more"
    UNRESOLVED_NAME = "defines a name that the restored code needs and the new text lacks"
    UNREACHABLE = "leaves its function, so the new code after it never runs"


class Ambiguity(NamedTuple):
    kind: AmbiguityKind
    old_line_index: int

    def format_sentence(self, old: SourceText) -> str:
        quote = sanitize_for_display(old.stripped_lines[self.old_line_index], _MAX_QUOTE_LENGTH)
        return f"Line {self.old_line_index + 1} of the old text, `{quote}`, {self.kind}."


class DeclineReason(StrEnum):
    """Each value is a sentence for the user."""

    NO_MATCHING_BLOCK = "The placeholder's block has no match in the old text."
    EMPTY_BODY = "The placeholder fills a body, and the old text has no code for it."
    PARTIAL_LINE = "The placeholder replaced part of a line, and that part is ambiguous."
    FILE_START = "The lost code must start the file, but new code precedes the placeholder."
    AMBIGUOUS_LOSS = "It is ambiguous which old lines belong here."
    UNEXPLAINED_SHRINK = "The file shrank, and nothing marks where code was lost."
    OVERLAPPING_EDITS = "The repairs of two findings overlap."
    DUPLICATE_CODE = "The result would contain the same code or definition twice."
    SYNTAX_ERROR = "The result would have a new syntax error."
    MIXED_ENCODINGS = "The old text has another encoding, so the result would mix two."
