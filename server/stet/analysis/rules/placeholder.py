"""The rule `placeholder`: a comment or an ellipsis stands in for code."""

from stet.analysis.models import Finding, Rule, RuleContext
from stet.analysis.placeholders.detector import MAX_PLACEHOLDER_COUNT, find_placeholders
lazy from stet.analysis.repair.placeholder_resolution import resolve_placeholders

# Well below the detector's limit, so that a repair never covers only some of the placeholders.
_MAX_REPAIRED_COUNT = MAX_PLACEHOLDER_COUNT // 2


def find_findings(context: RuleContext) -> list[Finding]:
    """Return one finding for each line on which new placeholders start."""
    change = context.change
    placeholders = find_placeholders(change, context.settings, context.trust_new_allow)
    if not placeholders:
        return []
    repairs = resolve_placeholders(change, placeholders)
    if len(placeholders) > _MAX_REPAIRED_COUNT:
        reason = f"The change adds more than {_MAX_REPAIRED_COUNT} placeholders."
        repairs = [repair._replace(edits=None, ambiguities=[reason]) for repair in repairs]
    return [
        Finding(
            Rule.PLACEHOLDER,
            change.new,
            group.start,
            group.end,
            text_line_index=group.placeholders[0].line_index,
            lost_code=lost_code,
            edits=edits,
            ambiguities=ambiguities,
            has_instruction=any(placeholder.has_instruction for placeholder in group.placeholders),
            is_in_new_file=not change.old.text,
        )
        for group, lost_code, edits, ambiguities in repairs
    ]
