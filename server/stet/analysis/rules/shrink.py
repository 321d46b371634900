"""The rule `shrink`: a change left too few of the file's lines."""

from stet.analysis.models import Finding, LostCode, Rule, RuleContext
lazy from stet.diff.edits import TextEdit

_REFORMAT_CHARACTER_RATIO = 0.9  # A file that keeps this much was reformatted to fewer lines.


def find_findings(context: RuleContext) -> list[Finding]:
    change, settings = context.change, context.settings
    old, new = change.old, change.new
    old_count, new_count = old.line_count, new.line_count
    # The lines that a more specific rule reports as lost do not count.
    explained_count = len(context.explained_indexes)
    if (
        old_count < settings.min_lines_for_shrink
        or new_count + explained_count >= old_count * settings.shrink_ratio
    ):
        return []
    if new.character_count >= old.character_count * _REFORMAT_CHARACTER_RATIO:
        return []
    removed_line_indexes = [
        index for index, line in enumerate(old.stripped_lines) if line in change.removed_lines
    ]
    lost_code = LostCode(old, removed_line_indexes, line_count=old_count - new_count)
    finding = Finding(
        Rule.SHRINK,
        new,
        0,
        len(new.lines[0].removesuffix("\r")),
        summary=f"The file shrank by {lost_code.description}.",
        lost_code=lost_code,
        edits=[TextEdit(0, len(new.original), old.original)],
    )
    return [finding]
