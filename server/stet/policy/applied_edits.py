"""Compares what a file tool wrote with what it was asked to write.

Tools truncate files, pad them, re-encode them, and expand `$` patterns in a replacement. Other
differences pass, because a formatter or the user may also have changed the file.
"""

import re
from collections.abc import Iterator

from stet.analysis.messages import summarize_finding
from stet.analysis.source import TextChange
from stet.check.baseline import save_baseline
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.check.scope import is_in_scope
from stet.history.versions import find_version_id, format_restore_command
from stet.policy.context import OutcomeContext
from stet.policy.edit_simulation import read_file_preview
from stet.policy.models import Decision
from stet.text import decode_file_text, encode_text, format_count, sanitize_for_display

# The patterns that JavaScript's `String.replace` expands in a replacement.
_REPLACEMENT_PATTERN = r"\$[$&`']"


def report_unexpected_content(
    context: OutcomeContext, real_path: str, expected_content: bytes
) -> Iterator[Decision]:
    file = read_file_preview(context.workspace.root, context.call.cwd, real_path)
    workspace, expected_text = context.get_workspace(file.root), decode_file_text(expected_content)
    if (
        expected_text is None
        or file.old_text is None
        or not is_in_scope(file.path, workspace.settings)
    ):
        return
    result = check_file(
        workspace, file.path, expected_text, file.old_text, ChangeOrigin.APPLIED_EDIT
    )
    problem = _describe_tool_fault(result.change) or " ".join(
        f"Line {finding.line}: {summarize_finding(finding, file.is_secret)}"
        for finding in result.findings[:1]
    )
    if not problem:
        return
    save_baseline(workspace, file.path, expected_text)
    version_id = find_version_id(workspace, file.path, encode_text(expected_text))
    yield Decision(
        reason=f"stet: that call damaged {sanitize_for_display(file.path)}, which does not have the"
        f" requested text. {problem}\nTo get the requested text, run:"
        f" {format_restore_command(file.real_path, version_id)}"
    )


def _describe_tool_fault(change: TextChange) -> str:
    """`change` leads from the requested text to the written one. Return "" for no known fault."""
    requested, written = ("".join(source.text.split()) for source in (change.old, change.new))
    written = written.rstrip("\0\ufffd")
    if requested.startswith(written) and re.search(r"[\w)\]}]", requested[len(written) :]):
        missing_count = max(change.old.line_count - change.new.line_count, 1)
        return f"The file is cut off, and lacks its last {format_count(missing_count, 'line')}."
    for line in change.removed_lines:
        match = re.search(_REPLACEMENT_PATTERN, line)
        # A formatter may split the line and change its quotes.
        if match and _strip_format(line) not in _strip_format(change.new.text):
            return f"The tool expanded {match[0]} in the new text."
    return ""


def _strip_format(text: str) -> str:
    return re.sub(r"""[\s"'`(),;]""", "", text)
