"""The message that tells a model what is wrong with its change and how to correct it."""

from collections.abc import Sequence

from stet.analysis.models import Finding, Rule
from stet.analysis.source import TextChange
from stet.text import format_count, sanitize_for_display

_MAX_LISTED_FINDINGS = 20
_MAX_QUOTE_LENGTH = 120
_REDUNDANT_PLACEHOLDER = "redundant-placeholder"  # A placeholder that replaced no code.
RULE_DESCRIPTIONS = frozendict(
    {
        Rule.PLACEHOLDER: "A comment or marker stands in for code.",
        Rule.SHRINK: "The file lost most of its lines.",
        Rule.CUT_OFF: "The file stops in the middle of a construct, and its tail is gone.",
        Rule.DROPPED_DEFINITION: "A definition or import is gone that is still used.",
        Rule.CORRUPT_TEXT: "Characters were misdecoded, replaced, padded or cut from a literal.",
        Rule.TOOL_ARTIFACT: "The file contains the markup of a chat or of an agent's tool.",
        Rule.REDACTED_SECRET: "A mask replaced the value of a secret.",
        Rule.STALE_OVERWRITE: "A write reverts lines that changed after the agent read the file.",
        Rule.BROKEN_SYNTAX: "The file no longer parses, or defines a name twice.",
        Rule.WEAKENED_TEST: "Tests were deleted, skipped, or left without effective assertions.",
        Rule.DROPPED_CONTENT: "Sections, keys or exports are gone beside an unrelated change.",
    }
)
_ADVICE = frozendict(
    {
        Rule.PLACEHOLDER: "A placeholder is saved as it is: nothing fills in the code that it"
        " stands for. Write that code out in full, or edit only the lines that change.",
        _REDUNDANT_PLACEHOLDER: "Leave out comments that only say that code is unchanged or"
        " omitted.",
        Rule.CUT_OFF: "The text stops in the middle of a construct, as output does at a token"
        " limit. Do not write the whole file again: make the change as small edits to the complete"
        " file.",
        Rule.DROPPED_DEFINITION: "Keep each definition that is still used, or import it, or remove"
        " its uses too.",
        Rule.CORRUPT_TEXT: "Keep the text that the task does not change byte for byte. Edit only"
        " the lines that change, and preserve the file's encoding and line endings.",
        Rule.TOOL_ARTIFACT: "A file is saved exactly as written. Write only its content, without"
        " the markup, line numbers, escapes or truncation notices of a chat or a tool.",
        Rule.REDACTED_SECRET: "The file has the real value, even if it was shown to you masked."
        " Edit only the lines that change, and leave this one as it is.",
        Rule.STALE_OVERWRITE: "Someone else changed this file after you last read or wrote it."
        " Read it again, and apply your change to its current text.",
        Rule.BROKEN_SYNTAX: "Correct the syntax, and keep one definition of each name.",
        Rule.WEAKENED_TEST: "Make the code pass the tests, or tell the user why a test must go.",
        Rule.DROPPED_CONTENT: "Keep the sections, keys and exports that the task does not change.",
        Rule.SHRINK: "Keep all that the task does not change. To delete this much on purpose, use"
        " edits that name the lines to remove.",
    }
)


def format_message(
    change: TextChange, findings: Sequence[Finding], *, is_secret: bool = False
) -> str:
    """List `findings`, then the advice for each rule. Losses have priority in a truncated list.

    If the file `is_secret`, the message has none of its content.
    """
    path = sanitize_for_display(change.path)
    listed = sorted(findings, key=lambda finding: not finding.lost_lines)[:_MAX_LISTED_FINDINGS]
    listed.sort(key=lambda finding: finding.line)
    lines = [f"stet found {format_count(len(findings), 'problem')} in this change to {path}:"]
    lines += [f"- {_format_finding(change, finding, is_secret)}" for finding in listed]
    if len(findings) > len(listed):
        lines.append(f"- and {len(findings) - len(listed)} more")
    advice_keys = {
        _REDUNDANT_PLACEHOLDER if f.rule == Rule.PLACEHOLDER and not f.lost_lines else f.rule
        for f in findings
    }
    if advice_keys & {Rule.PLACEHOLDER, Rule.CUT_OFF}:
        advice_keys.discard(Rule.SHRINK)
    return "\n".join(lines + [advice for key, advice in _ADVICE.items() if key in advice_keys])


def summarize_finding(finding: Finding, is_secret: bool) -> str:
    """A finding's own summary may quote the file, or name its definitions and keys."""
    if not is_secret:
        return finding.summary
    loss = f" Lost: {format_count(finding.lost_lines, 'line')}." if finding.lost_lines else ""
    return RULE_DESCRIPTIONS[finding.rule] + loss


def _format_finding(change: TextChange, finding: Finding, is_secret: bool) -> str:
    if finding.rule == Rule.SHRINK:
        return f"The file shrank from {change.old.line_count} lines to {change.new.line_count}."
    text = f"line {finding.line}"
    # The model itself wrote a placeholder or a mask.
    if not is_secret or finding.rule in (Rule.PLACEHOLDER, Rule.REDACTED_SECRET):
        text += f", `{sanitize_for_display(finding.text, _MAX_QUOTE_LENGTH)}`"
    text += f": {summarize_finding(finding, is_secret)}"
    if finding.lost_line_indexes:
        text += f" See line {finding.lost_line_indexes[0] + 1} of the old text."
    return text
