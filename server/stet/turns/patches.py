"""Formatting a turn's changes as a git patch."""

from stet.diff.unified import format_labeled_diff, quote_path
from stet.text import is_binary
from stet.turns.file_versions import UNPROTECTED_MESSAGES
from stet.turns.models import RecordedChange


def format_patch(change: RecordedChange) -> str:
    """Return one file's section of the patch."""
    old_label, new_label = quote_path(f"a/{change.path}"), quote_path(f"b/{change.path}")
    header = f"diff --git {old_label} {new_label}\n"
    if (lowest_mode := min(change.old_mode, change.new_mode)) < 0:
        return f"{header}Not saved: {UNPROTECTED_MESSAGES[lowest_mode]}\n"
    if change.is_ignored:
        return f"{header}Not shown: the file is ignored; `stet history` lists its versions\n"
    if not change.old_mode:
        header += f"new file mode {change.new_mode:o}\n"
        old_label = "/dev/null"
    elif not change.new_mode:
        header += f"deleted file mode {change.old_mode:o}\n"
        new_label = "/dev/null"
    elif change.old_mode != change.new_mode:
        header += f"old mode {change.old_mode:o}\nnew mode {change.new_mode:o}\n"
    old_content, new_content = change.old_content or b"", change.new_content or b""
    if old_content == new_content:
        return header
    if is_binary(old_content) or is_binary(new_content):
        return f"{header}Binary files {old_label} and {new_label} differ\n"
    return header + format_labeled_diff(old_label, new_label, old_content, new_content)
