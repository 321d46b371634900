"""The rules and filters for each origin of a change. No other module removes findings."""

from enum import StrEnum, auto
lazy from collections.abc import Callable, Sequence, Set

from stet.analysis.models import ALL_RULES, Finding, Rule, Severity
lazy from stet.analysis.analyzer import AnalysisResult
lazy from stet.analysis.source import TextChange
lazy from stet.check.acceptances import find_accepted_findings
lazy from stet.check.related_changes import RelatedChanges
lazy from stet.workspace import Workspace

# A nearly empty file keeps at most these ratios of its lines and non-whitespace characters.
_NEARLY_EMPTY_LINE_RATIO = 0.15
_NEARLY_EMPTY_CHARACTER_RATIO = 0.3

# These rules check the text that a change adds. The others also check what it omits.
_ADDED_TEXT_RULES = frozenset(
    {
        Rule.PLACEHOLDER,
        Rule.CORRUPT_TEXT,
        Rule.TOOL_ARTIFACT,
        Rule.REDACTED_SECRET,
        Rule.BROKEN_SYNTAX,
        Rule.WEAKENED_TEST,
    }
)

# Identifies a finding across edits: its rule, and the names of a dropped definition.
type FindingKey = tuple[str, ...]
type RuleSelector = Callable[[FilterContext], Set[Rule]]
type FindingFilter = Callable[[Sequence[Finding], FilterContext], Sequence[Finding]]


class ChangeOrigin(StrEnum):
    """How the new text came from the old text."""

    TYPING = auto()  # a user's edit in an editor
    PARTIAL_EDIT = auto()  # an agent's tool call that names the text it replaces
    APPLIED_EDIT = auto()  # a partial edit whose result is known only after the tool call
    FULL_WRITE = auto()  # an agent's tool call that replaces the whole file
    SHELL_COMMAND = auto()  # an agent's shell command
    STORED_FILE = auto()  # a replacement by an unknown writer: on disk, in git or in a buffer
    SAVED_VERSION = auto()  # any number of changes since a snapshot or a saved baseline
    PLACEHOLDER_SCAN = auto()  # the old text is missing, or the new text replaces only part of it


class FilterContext:
    """The arguments of `check_file` that the filters use."""

    def __init__(
        self,
        workspace: Workspace,
        change: TextChange,
        related_changes: RelatedChanges | None,
        active_keys: frozenset[FindingKey],
        former_path: str,
    ) -> None:
        self.workspace = workspace
        self.change = change
        self.related_changes = related_changes
        self.active_keys = active_keys
        self.former_path = former_path


class OriginProfile:
    """Unless `trust_new_allow` is true, a `stet: allow` that the change adds has no effect."""

    def __init__(
        self, select_rules: RuleSelector, *filters: FindingFilter, trust_new_allow: bool
    ) -> None:
        self.select_rules = select_rules
        self.filters = filters
        self.trust_new_allow = trust_new_allow


def get_active_keys(result: AnalysisResult) -> frozenset[FindingKey]:
    """Return the `active_keys` that keep the findings of `result` visible during typing."""
    return frozenset(
        _get_finding_key(finding)
        for finding in result.all_findings
        if finding.rule != Rule.PLACEHOLDER
    )


def _get_finding_key(finding: Finding) -> FindingKey:
    names = finding.lost_names if finding.rule == Rule.DROPPED_DEFINITION else ()
    return finding.rule, *names


def _select_all_rules(context: FilterContext) -> Set[Rule]:
    return ALL_RULES


def _select_placeholder_rule(context: FilterContext) -> Set[Rule]:
    return {Rule.PLACEHOLDER}


def _select_typing_rules(context: FilterContext) -> Set[Rule]:
    """Typing can introduce only placeholders. The other rules recheck the active findings."""
    return ALL_RULES if context.active_keys else {Rule.PLACEHOLDER}


def _select_partial_edit_rules(context: FilterContext) -> Set[Rule]:
    """A partial edit names the text that it removes, but its replacement can be truncated."""
    has_fewer_lines = context.change.line_count_delta < 0
    return _ADDED_TEXT_RULES | {Rule.CUT_OFF} if has_fewer_lines else _ADDED_TEXT_RULES


def _select_saved_version_rules(context: FilterContext) -> Set[Rule]:
    """A user may have shortened the file on purpose since the version was saved."""
    return ALL_RULES - {Rule.SHRINK}


def _remove_accepted(findings: Sequence[Finding], context: FilterContext) -> Sequence[Finding]:
    paths = {context.change.path, context.former_path} - {""}
    result = AnalysisResult(context.change, findings)
    accepted_findings = find_accepted_findings(context.workspace, result, paths)
    return [finding for finding in findings if finding not in accepted_findings]


def _remove_inactive(findings: Sequence[Finding], context: FilterContext) -> Sequence[Finding]:
    return [
        finding
        for finding in findings
        if finding.rule == Rule.PLACEHOLDER or _get_finding_key(finding) in context.active_keys
    ]


def _remove_moved(findings: Sequence[Finding], context: FilterContext) -> Sequence[Finding]:
    """Remove the losses of code that another file has."""
    related_changes, change = context.related_changes, context.change
    if related_changes is None:
        return findings

    def is_moved(finding: Finding) -> bool:
        if finding.rule == Rule.DROPPED_DEFINITION:
            # In other languages, a moved definition must also be imported.
            return change.language.shares_names and related_changes.is_defined_elsewhere(
                change.path, finding
            )
        is_movable = finding.rule in (Rule.SHRINK, Rule.DROPPED_CONTENT, Rule.WEAKENED_TEST)
        return (
            is_movable and finding.lost_lines > 0 and related_changes.is_text_moved(change, finding)
        )

    return [finding for finding in findings if not is_moved(finding)]


def _remove_minor(findings: Sequence[Finding], context: FilterContext) -> Sequence[Finding]:
    """Remove warnings, except `shrink` if the file is nearly empty."""
    return [
        finding
        for finding in findings
        if finding.severity != Severity.WARNING
        or (finding.rule == Rule.SHRINK and _is_nearly_empty(context.change))
    ]


def _is_nearly_empty(change: TextChange) -> bool:
    old, new = change.old, change.new
    return (
        new.text.count("\n") <= old.text.count("\n") * _NEARLY_EMPTY_LINE_RATIO
        and new.character_count <= old.character_count * _NEARLY_EMPTY_CHARACTER_RATIO
    )


_COMMON_FILTERS = _remove_accepted, _remove_moved

ORIGIN_PROFILES = frozendict(
    {
        ChangeOrigin.TYPING: OriginProfile(
            _select_typing_rules, _remove_inactive, *_COMMON_FILTERS, trust_new_allow=True
        ),
        ChangeOrigin.PARTIAL_EDIT: OriginProfile(
            _select_partial_edit_rules, *_COMMON_FILTERS, trust_new_allow=False
        ),
        ChangeOrigin.APPLIED_EDIT: OriginProfile(
            _select_partial_edit_rules, _remove_minor, *_COMMON_FILTERS, trust_new_allow=False
        ),
        ChangeOrigin.FULL_WRITE: OriginProfile(
            _select_all_rules, *_COMMON_FILTERS, trust_new_allow=False
        ),
        ChangeOrigin.SHELL_COMMAND: OriginProfile(
            _select_all_rules, _remove_minor, *_COMMON_FILTERS, trust_new_allow=False
        ),
        ChangeOrigin.STORED_FILE: OriginProfile(
            _select_all_rules, *_COMMON_FILTERS, trust_new_allow=True
        ),
        ChangeOrigin.SAVED_VERSION: OriginProfile(
            _select_saved_version_rules, *_COMMON_FILTERS, trust_new_allow=True
        ),
        ChangeOrigin.PLACEHOLDER_SCAN: OriginProfile(
            _select_placeholder_rule, *_COMMON_FILTERS, trust_new_allow=True
        ),
    }
)
