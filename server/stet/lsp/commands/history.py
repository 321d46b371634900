"""The `stet.history.*` commands."""

from stet.errors import UsageError
from stet.history.losses import list_losses
from stet.history.replacement import ReplacementResult, replace_files, undo_last_restore
from stet.history.report import format_version_diff
from stet.history.restoring import is_deleted, plan_deleted_path, plan_version
from stet.history.versions import find_history, find_version, get_store_key
from stet.lsp.commands.arguments import CommandArguments
from stet.lsp.commands.context import CommandContext
from stet.lsp.commands.turns import decode_content, list_unsaved_paths
from stet.paths import resolve_parent_directory
from stet.policy.models import validate_path


class HistoryArguments(CommandArguments, frozen=True):
    uri: str | None = None
    path: str | None = None


class ShowVersionArguments(HistoryArguments, frozen=True, kw_only=True):
    version: str


class RestoreVersionArguments(HistoryArguments, frozen=True):
    version: str | None = None
    undo: bool = False


def list_file_versions(context: CommandContext, arguments: HistoryArguments) -> object:
    _, versions = find_history(context.workspace, _resolve_path(context, arguments))
    return {"versions": [version.to_json() for version in versions]}


def show_version(context: CommandContext, arguments: ShowVersionArguments) -> object:
    path = _resolve_path(context, arguments)
    _, version = find_version(context.workspace, path, arguments.version)
    diff = format_version_diff(context.workspace, path, arguments.version)
    return {"text": decode_content(version.load_content()), "diff": diff.decode(errors="replace")}


def list_recent_losses(context: CommandContext, arguments: CommandArguments) -> object:
    root = context.workspace.root
    return {"losses": [loss.to_json(root) for loss in list_losses(context.workspace)]}


async def restore_version(context: CommandContext, arguments: RestoreVersionArguments) -> object:
    root = context.workspace.root
    unsaved_paths = {get_store_key(root, path) for path in list_unsaved_paths(context)}
    result = await context.session.run_in_thread(_run_restore, context, arguments, unsaved_paths)
    return result.to_json()


def _run_restore(
    context: CommandContext, arguments: RestoreVersionArguments, unsaved_paths: set[str]
) -> ReplacementResult:
    workspace = context.workspace
    if arguments.undo:
        return undo_last_restore(workspace, unsaved_paths)
    path = _resolve_path(context, arguments)
    if arguments.version is not None:
        changes = [plan_version(workspace, path, arguments.version)]
    elif is_deleted(path):
        changes = plan_deleted_path(workspace, path)
    else:
        raise UsageError("version is required unless the path is deleted")
    return replace_files(workspace, changes, unsaved_paths)


def _resolve_path(context: CommandContext, arguments: HistoryArguments) -> str:
    if arguments.uri and (file := context.session.workspaces.locate_file(arguments.uri)):
        return file.absolute_path
    if not arguments.path:
        raise UsageError("uri or path must name a file")
    return resolve_parent_directory(context.workspace.root, validate_path(arguments.path))
