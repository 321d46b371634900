"""The inputs and outputs of the rules.

Every edit hook imports this module, so the records are plain classes, which load faster than
dataclasses. `Final` makes them immutable for the type checker.
"""

from enum import StrEnum
lazy import copy
lazy from collections.abc import Iterable, Sequence
lazy from typing import Final

from stet.text import format_count, sanitize_for_display
lazy from stet.analysis.source import SourceText, TextChange
lazy from stet.diff.edits import TextEdit
lazy from stet.settings import Settings

NO_BASELINE_SUMMARY = (
    "This placeholder may have replaced code, but stet has no earlier text of the file. "
    "Write that code out, or remove the placeholder."
)
REVERT_WARNING = "Reverting the whole file is not a repair: it also drops the intended change."

_MAX_LISTED_NAMES = 6
_MAX_NAME_LENGTH = 60
_MAX_TEXT_LENGTH = 300


class Rule(StrEnum):
    """The values are public: they appear in reports, diagnostics and the store."""

    PLACEHOLDER = "placeholder"
    SHRINK = "shrink"
    CUT_OFF = "cut-off"
    DROPPED_DEFINITION = "dropped-definition"
    CORRUPT_TEXT = "corrupt-text"
    TOOL_ARTIFACT = "tool-artifact"
    REDACTED_SECRET = "redacted-secret"
    STALE_OVERWRITE = "stale-overwrite"
    BROKEN_SYNTAX = "broken-syntax"
    WEAKENED_TEST = "weakened-test"
    DROPPED_CONTENT = "dropped-content"


ALL_RULES = frozenset(Rule)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"  # A notice, which never refuses a tool call.


class LostCode:
    """Lines of the old text that a change lost. Several findings may share one instance.

    `names` are the definitions in those lines. `line_count` defaults to the number of lines.
    """

    def __init__(
        self,
        old: SourceText,
        line_indexes: Sequence[int],
        names: Sequence[str] = (),
        line_count: int | None = None,
    ) -> None:
        self.line_indexes: Final = line_indexes
        self.names: Final = names
        self.line_count: Final = len(line_indexes) if line_count is None else line_count
        self.text: Final = "\n".join([old.lines[i].removesuffix("\r") for i in line_indexes])

    @property
    def description(self) -> str:
        """For example "42 lines (parse_header, parse_body)"."""
        names = f" ({format_name_list(self.names)})" if self.names else ""
        return format_count(self.line_count, "line") + names


class Finding:
    """One violation of a rule, from offset `start` to `end` of the new text.

    `line` is the 1-based number of its first line. `text` quotes that line, or the line at
    `text_line_index`. `edits` repair it but are not validated yet; None means that there is no
    repair. `ambiguities` are the reasons why `edits` are only a proposal, one sentence each.
    `has_instruction` is true for a placeholder that also asks for a change.
    `summary` is one sentence for a diagnostic or a report; a placeholder's is derived.
    """

    def __init__(
        self,
        rule: Rule,
        new: SourceText,
        start: int,
        end: int,
        *,
        summary: str = "",
        text_line_index: int | None = None,
        lost_code: LostCode | None = None,
        edits: Sequence[TextEdit] | None = None,
        ambiguities: Sequence[str] = (),
        has_instruction: bool = False,
        is_in_new_file: bool = False,
    ) -> None:
        line_index = new.get_line_index(start)
        quoted_line = new.stripped_lines[line_index if text_line_index is None else text_line_index]
        self.rule: Final = rule
        self.start: Final = start
        self.end: Final = end
        self.line: Final = line_index + 1
        self.text: Final = sanitize_for_display(quoted_line, _MAX_TEXT_LENGTH)
        self.lost_code: Final = lost_code
        self.edits: Final = edits
        self.ambiguities: Final = ambiguities
        self.has_instruction: Final = has_instruction
        self.is_in_new_file: Final = is_in_new_file
        self.summary: Final = summary or self._describe_placeholder()
        is_warning = rule == Rule.SHRINK or (rule == Rule.PLACEHOLDER and not self.lost_lines)
        self._severity = Severity.WARNING if is_warning else Severity.ERROR

    @property
    def lost_lines(self) -> int:
        return self.lost_code.line_count if self.lost_code else 0

    @property
    def lost_line_indexes(self) -> Sequence[int]:
        return self.lost_code.line_indexes if self.lost_code else ()

    @property
    def lost_names(self) -> Sequence[str]:
        return self.lost_code.names if self.lost_code else ()

    @property
    def lost_text(self) -> str:
        return self.lost_code.text if self.lost_code else ""

    @property
    def severity(self) -> Severity:
        return self._severity

    @property
    def is_notice(self) -> bool:
        return self._severity == Severity.INFO

    @property
    def loss_description(self) -> str:
        return self.lost_code.description if self.lost_code else format_count(0, "line")

    def copy_with_severity(self, severity: Severity) -> Finding:
        finding = copy.copy(self)
        finding._severity = severity
        return finding

    def _describe_placeholder(self) -> str:
        if self.lost_lines:
            return f"This placeholder replaced {self.loss_description}."
        if self.is_in_new_file:
            return NO_BASELINE_SUMMARY
        return "This placeholder stands for no code. Remove it."

    def to_json(self) -> dict[str, object]:
        return {
            "rule": self.rule.value,
            "severity": self.severity.value,
            "line": self.line,
            "text": self.text,
            "lostLines": self.lost_lines,
        }


class Repair:
    """`edits` apply to the new text, and are ordered and disjoint.

    `text` is their result. `notes` tell the user what the repair does not restore or change.
    A repair with `ambiguities` is a proposal. Each is a sentence that names lines to review.
    """

    def __init__(
        self, edits: list[TextEdit], text: str, notes: list[str], ambiguities: Sequence[str] = ()
    ) -> None:
        self.edits: Final = edits
        self.text: Final = text
        self.notes: Final = notes
        self.ambiguities: Final = list(ambiguities)

    @property
    def is_verified(self) -> bool:
        """Whether the repair may be applied without review."""
        return not self.ambiguities


class Placeholder:
    """A placeholder from offset `start` to `end` of the new text, comment delimiters included.

    `text` excludes the delimiters. `removed_line_indexes` are the old lines that its hunk removed.
    `has_instruction` is true if it also asks for a change ("as before, but call the new helper").
    `line_index` is the line that was scored, since a placeholder may span several.
    """

    def __init__(
        self,
        start: int,
        end: int,
        text: str,
        removed_line_indexes: list[int],
        has_instruction: bool,
        line_index: int,
    ) -> None:
        self.start: Final = start
        self.end: Final = end
        self.text: Final = text
        self.removed_line_indexes: Final = removed_line_indexes
        self.has_instruction: Final = has_instruction
        self.line_index: Final = line_index


class ProjectView:
    """What the rules can know about other files. This base class knows none.

    `is_complete` is true if the change is final, so that no later edit will update other files.
    """

    is_complete = False

    def search_files(
        self, words: Sequence[str], extensions: Sequence[str]
    ) -> Iterable[tuple[str, str]]:
        """Return the path and text of each file with one of `extensions` and one of `words`."""
        return ()


class RuleContext:
    """The input of a rule and of its prefilter.

    If `trust_new_allow` is false, a `stet: allow` that `change` adds is ignored. `seen_text` is
    the text that the author of `change` last read or wrote, if that is known.
    `earlier_findings` come from the rules that ran before, so that a loss is reported once.
    """

    def __init__(
        self,
        change: TextChange,
        settings: Settings,
        trust_new_allow: bool,
        earlier_findings: tuple[Finding, ...],
        project: ProjectView,
        seen_text: str | None,
    ) -> None:
        self.change: Final = change
        self.settings: Final = settings
        self.trust_new_allow: Final = trust_new_allow
        self.earlier_findings: Final = earlier_findings
        self.project: Final = project
        self.seen_text: Final = seen_text

    @property
    def explained_indexes(self) -> set[int]:
        """The indexes of the old lines whose loss an earlier finding reports."""
        return {index for finding in self.earlier_findings for index in finding.lost_line_indexes}


def format_name_list(names: Sequence[str]) -> str:
    """Join the first few `names`, and append the number of the others."""
    text = ", ".join(sanitize_for_display(n, _MAX_NAME_LENGTH) for n in names[:_MAX_LISTED_NAMES])
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text
