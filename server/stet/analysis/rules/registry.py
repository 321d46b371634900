"""The table of rules.

To add a rule:

1. Add a `Rule` member in `models.py`, its name in `settings.py`, and its texts in `messages.py`.
2. Write a module in this package with `find_findings(context) -> list[Finding]`.
3. Write its prefilter in `prefilters.py`.
4. Add it to `RULE_DEFINITIONS`.
"""

lazy from collections.abc import Callable

from stet.analysis import prefilters
from stet.analysis.models import Finding, ProjectView, Rule, RuleContext
lazy from stet.analysis.rules import (
    broken_syntax,
    converted_format,
    corrupt_text,
    cut_off,
    dropped_binding,
    dropped_content,
    dropped_definition,
    imported_definition,
    isolated_deletion,
    placeholder,
    redacted_secret,
    shrink,
    stale_overwrite,
    tool_artifact,
    weakened_test,
)


class RuleDefinition:
    """`find_findings` runs only if `prefilter` is true and no earlier finding suppresses it.

    `prefilter` runs for every edit, so it must need neither a diff nor a parse. A rule may have
    several definitions. `get_default_level` returns "notice", or "" if each finding keeps its own
    severity. Notices run after all other definitions, and only on demand.
    """

    def __init__(
        self,
        rule: Rule,
        prefilter: Callable[[RuleContext], bool],
        find_findings: Callable[[RuleContext], list[Finding]],
        is_suppressed_by: Callable[[Finding], bool] = lambda finding: False,
        get_default_level: Callable[[ProjectView], str] = lambda project: "",
    ) -> None:
        self.rule = rule
        self.prefilter = prefilter
        self.find_findings = find_findings
        self.is_suppressed_by = is_suppressed_by
        self.get_default_level = get_default_level


def _corrupts_lines(finding: Finding) -> bool:
    """Return whether `finding` makes a comparison of lines meaningless."""
    is_corruption = (
        finding.rule in (Rule.TOOL_ARTIFACT, Rule.CORRUPT_TEXT) and not finding.is_notice
    )
    return is_corruption and finding.lost_lines > 0


def _invalidates_structure(finding: Finding) -> bool:
    """Return whether `finding` makes the definitions and uses of the new text unreliable."""
    return finding.rule == Rule.CUT_OFF or _corrupts_lines(finding)


def _explains_loss(finding: Finding) -> bool:
    is_elision = finding.rule in (Rule.PLACEHOLDER, Rule.SHRINK, Rule.STALE_OVERWRITE)
    return (is_elision and finding.lost_lines > 0) or _invalidates_structure(finding)


def _explains_syntax_error(finding: Finding) -> bool:
    return (
        finding.rule in (Rule.PLACEHOLDER, Rule.CUT_OFF, Rule.TOOL_ARTIFACT, Rule.CORRUPT_TEXT)
        and not finding.is_notice
    )


def _get_notice_level(project: ProjectView) -> str:
    return "notice"


# From the most specific rule to the least. Each lambda defers an import until its first call.
RULE_DEFINITIONS = (
    RuleDefinition(
        Rule.TOOL_ARTIFACT,
        prefilters.may_have_artifact,
        lambda context: tool_artifact.find_findings(context),
    ),
    RuleDefinition(
        Rule.REDACTED_SECRET,
        prefilters.may_have_masked_secret,
        lambda context: redacted_secret.find_findings(context),
        _corrupts_lines,
    ),
    RuleDefinition(
        Rule.CORRUPT_TEXT,
        prefilters.may_have_corrupt_text,
        lambda context: corrupt_text.find_findings(context),
        _corrupts_lines,
    ),
    RuleDefinition(
        Rule.PLACEHOLDER,
        prefilters.may_have_placeholder,
        lambda context: placeholder.find_findings(context),
    ),
    RuleDefinition(
        Rule.CUT_OFF,
        prefilters.may_be_cut_off,
        lambda context: cut_off.find_findings(context),
        _corrupts_lines,
    ),
    RuleDefinition(
        Rule.STALE_OVERWRITE,
        prefilters.may_be_stale,
        lambda context: stale_overwrite.find_findings(context),
        _invalidates_structure,
    ),
    RuleDefinition(
        Rule.DROPPED_DEFINITION,
        prefilters.may_drop_definition,
        lambda context: dropped_definition.find_findings(context),
        _invalidates_structure,
    ),
    RuleDefinition(
        Rule.DROPPED_DEFINITION,
        prefilters.may_drop_binding,
        lambda context: dropped_binding.find_findings(context),
        _invalidates_structure,
    ),
    RuleDefinition(
        Rule.DROPPED_DEFINITION,
        prefilters.may_drop_export,
        lambda context: imported_definition.find_findings(context),
        _invalidates_structure,
        # Inside a turn, the next edit may update the importing file.
        lambda project: "" if project.is_complete else "notice",
    ),
    RuleDefinition(
        Rule.SHRINK, prefilters.may_shrink, lambda context: shrink.find_findings(context)
    ),
    RuleDefinition(
        Rule.BROKEN_SYNTAX,
        prefilters.is_edit,
        lambda context: broken_syntax.find_findings(context),
        _explains_syntax_error,
        _get_notice_level,
    ),
    RuleDefinition(
        Rule.DROPPED_DEFINITION,
        prefilters.is_content_edit,
        lambda context: dropped_binding.find_variable_findings(context),
        lambda finding: _explains_loss(finding) or finding.rule == Rule.DROPPED_DEFINITION,
        _get_notice_level,
    ),
    RuleDefinition(
        Rule.WEAKENED_TEST,
        prefilters.may_weaken_test,
        lambda context: weakened_test.find_findings(context),
        _explains_loss,
        _get_notice_level,
    ),
    RuleDefinition(
        Rule.DROPPED_CONTENT,
        prefilters.may_drop_content,
        lambda context: dropped_content.find_findings(context),
        lambda finding: (
            _explains_loss(finding) or finding.rule in (Rule.BROKEN_SYNTAX, Rule.WEAKENED_TEST)
        ),
        _get_notice_level,
    ),
    RuleDefinition(
        Rule.DROPPED_CONTENT,
        prefilters.may_drop_content,
        lambda context: isolated_deletion.find_findings(context),
        lambda finding: True,
        _get_notice_level,
    ),
    RuleDefinition(
        Rule.CORRUPT_TEXT,
        prefilters.is_content_edit,
        lambda context: converted_format.find_findings(context),
        _corrupts_lines,
        _get_notice_level,
    ),
)
