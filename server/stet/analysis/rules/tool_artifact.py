"""The rule `tool-artifact`: the file contains the markup of a chat or of an agent's tool."""

from stet.analysis.models import Finding, RuleContext
from stet.analysis.rules.artifacts import edit_markers, encoded_lines, truncation, wrappers
from stet.analysis.rules.artifacts.scan import ArtifactScan

# These formats record other texts, including the output of tools.
_TRANSCRIPT_SUFFIXES = tuple(
    ".diff .patch .rej .orig .log .out .stdout .stderr .expected .golden .jsonl".split()
)


def find_findings(context: RuleContext) -> list[Finding]:
    """Return the findings of each kind of artifact. An earlier kind takes precedence on a line."""
    if context.change.path.endswith(_TRANSCRIPT_SUFFIXES):
        return []
    scan = ArtifactScan(context.change)
    return [
        *wrappers.find_injected_blocks(scan),
        *wrappers.find_tool_tags(scan),
        *wrappers.find_fences(scan),
        *wrappers.find_chat_preamble(scan),
        *edit_markers.find_edit_markers(scan),
        *encoded_lines.find_line_numbers(scan),
        *encoded_lines.find_escaped_lines(scan),
        *encoded_lines.find_diff_prefixes(scan),
        *truncation.find_truncation_notices(scan),
    ]
