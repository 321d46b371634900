"""`stet.checkEdit`."""

import os

from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.check.scope import UncheckedError
from stet.errors import UsageError
from stet.lsp.commands.arguments import CommandArguments
from stet.lsp.commands.context import CommandContext
from stet.lsp.workspaces import FileWorkspace, parse_local_path
from stet.text import sanitize_for_display


class CheckEditArguments(CommandArguments, frozen=True):
    path: str
    new_text: str
    old_text: str | None = None


def check_edit(context: CommandContext, arguments: CheckEditArguments) -> dict[str, object]:
    """Check a whole-file write, without changing or recording anything."""
    path = arguments.path
    if not path or "\0" in path:
        raise UsageError("path must name a file")
    if absolute_path := parse_local_path(path):
        path = context.workspace.get_relative_path(absolute_path) or absolute_path
    else:
        path = os.path.normpath(path).replace(os.sep, "/")
    workspace = FileWorkspace(context.workspace, path)
    workspace.reload_settings()
    try:
        result = check_file(
            workspace, path, arguments.old_text, arguments.new_text, ChangeOrigin.STORED_FILE
        )
    except UncheckedError as error:
        raise UncheckedError(f"{sanitize_for_display(path, 200)} is unchecked: {error}") from error
    repairable_findings = result.findings or result.notices
    repair = result.propose_repair(repairable_findings)
    notes = [*repair.ambiguities, *repair.notes] if repair else []
    if reason := result.get_decline_reason(repairable_findings):
        notes.append(reason)
    return {
        "findings": [finding.to_json() for finding in result.all_findings],
        "message": result.format_message(result.all_findings),
        "repairedText": repair.text if repair and repair.is_verified else None,
        "proposedText": repair.text if repair and not repair.is_verified else None,
        "notes": notes,
    }
