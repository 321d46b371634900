"""The restore use case, for the command line and the chat."""

import os
import shlex
from contextlib import ExitStack
from stat import S_IFREG
lazy from collections.abc import Sequence

from stet.analysis.models import Rule
from stet.check.scope import encode_file_text, read_text
from stet.check.targets import Targets, resolve_targets
from stet.check.workspace_check import check_workspace
from stet.errors import UsageError
from stet.history.replacement import replace_files, undo_last_restore
from stet.history.restoring import is_deleted, plan_deleted_path, plan_version
from stet.paths import find_workspace_root, has_git_directory, resolve_parent_directory
from stet.restore.models import ProposalReviewer, RestoreAction, RestoreOutcome, reject_proposal
from stet.storage.database import StoreError
from stet.turns.models import RecordedChange
from stet.workspace import Workspace
lazy from stet.discards.recovery import find_discarded_version
lazy from stet.restore.planner import plan_changed_file, plan_named_file

__all__ = ["RestoreAction", "run_restore"]


def run_restore(
    directory: str,
    paths: Sequence[str],
    action: RestoreAction = RestoreAction.WRITE,
    *,
    version_id: str | None = None,
    reviewer: ProposalReviewer = reject_proposal,
) -> RestoreOutcome:
    """Restore `paths`, which are relative to `directory`; by default every damaged file.

    A deleted path gets its last versions, and a file gets the text that a command has just
    discarded. With `version_id`, the one path gets that version.
    A proposed repair is applied only if `reviewer` accepts it.
    """
    if action == RestoreAction.UNDO and (paths or version_id is not None):
        raise UsageError("--undo reverts the whole of the last restore, and takes no path")
    if version_id is not None and len(paths) != 1:
        raise UsageError("--version needs exactly one path")
    history_paths = _select_history_paths(directory, paths, version_id)
    repair_paths = [path for path in paths if path not in history_paths]
    targets = resolve_targets(directory, repair_paths)
    with Workspace(targets.root) as workspace:
        if action == RestoreAction.UNDO:
            result = undo_last_restore(workspace)
            return RestoreOutcome(
                action, undone_paths=result.replaced_paths, skipped_files=result.skipped_files
            )
        outcome = RestoreOutcome(action)
        if repair_paths or not paths:
            outcome = _plan_restore(workspace, targets, action, reviewer)
        changes_by_path = {
            change.path: change
            for absolute_path, selected_id in history_paths.values()
            for change in (
                plan_deleted_path(workspace, absolute_path)
                if selected_id is None
                else [plan_version(workspace, absolute_path, selected_id)]
            )
            if change.old_content != change.new_content
        }
        outcome.version_changes = list(changes_by_path.values())
        if action == RestoreAction.WRITE:
            try:
                _write_outcome(workspace, outcome)
            except StoreError as error:
                options = [] if version_id is None else ["--version", version_id]
                command = shlex.join(["stet", "restore", "--diff", *options, *paths])
                hint = f"In an agent's sandbox, make the same repair with: {command} | git apply"
                raise StoreError(f"{error}\n{hint}") from error
    return outcome


def _select_history_paths(
    directory: str, paths: Sequence[str], version_id: str | None
) -> dict[str, tuple[str, str | None]]:
    """Map each path that comes from the history to its absolute form and its version, if any."""
    history_paths = {}
    with Workspace(find_workspace_root(directory)) as workspace:
        for path in filter(None, paths):
            absolute_path = resolve_parent_directory(directory, path)
            if version_id is not None or is_deleted(absolute_path):
                history_paths[path] = absolute_path, version_id
            elif discarded_id := find_discarded_version(workspace, absolute_path):
                history_paths[path] = absolute_path, discarded_id
    return history_paths


def _write_outcome(workspace: Workspace, outcome: RestoreOutcome) -> None:
    """Write the planned files, and move those that cannot be written to `skipped_files`."""

    def encode_plan(path: str, text: str) -> bytes:
        return encode_file_text(os.path.join(workspace.root, path), text)

    repairs = [
        RecordedChange(
            path,
            encode_plan(path, plan.original_text),
            encode_plan(path, plan.restored_text),
            S_IFREG,
            S_IFREG,
        )
        for path, plan in outcome.changed_plans.items()
    ]
    skipped_files = replace_files(workspace, [*repairs, *outcome.version_changes]).skipped_files
    outcome.skipped_files |= skipped_files
    outcome.plans = {
        path: plan for path, plan in outcome.plans.items() if path not in skipped_files
    }
    outcome.version_changes = [
        change for change in outcome.version_changes if change.path not in skipped_files
    ]


def _plan_restore(
    workspace: Workspace, targets: Targets, action: RestoreAction, reviewer: ProposalReviewer
) -> RestoreOutcome:
    report = check_workspace(workspace, targets)
    outcome = RestoreOutcome(
        action,
        skipped_files=report.unchecked_files | report.skipped_files,
        settings_problems=report.settings_problems,
    )
    workspaces = {workspace.root: workspace}
    with ExitStack() as stack:
        for path in sorted((report.results.keys() | targets.files) - outcome.skipped_files.keys()):
            root, nested_path = _find_repository(workspace, path)
            if root not in workspaces:
                workspaces[root] = stack.enter_context(Workspace(root))
            result, related_changes = report.results.get(path), report.related_changes.get(root)
            text = result.change.new.original if result else read_text(root, nested_path) or ""
            arguments = workspaces[root], nested_path, text
            if path in targets.files:
                outcome.plans[path] = plan_named_file(*arguments, result, related_changes, reviewer)
            elif result:
                outcome.plans[path] = plan_changed_file(
                    *arguments, result, related_changes, reviewer
                )
    if action == RestoreAction.DIFF:
        for path, plan in list(outcome.plans.items()):
            if any(finding.rule == Rule.REDACTED_SECRET for finding in plan.restored_findings):
                del outcome.plans[path]
                outcome.skipped_files[path] = "the diff would show a secret; omit --diff"
    return outcome


def _find_repository(workspace: Workspace, path: str) -> tuple[str, str]:
    """Return the root of the innermost repository that contains `path`, and the path within it."""
    nested_root = find_workspace_root(os.path.dirname(os.path.join(workspace.root, path)))
    directory = workspace.get_relative_path(nested_root)
    if directory in (None, ".") or not has_git_directory(nested_root):
        return workspace.root, path
    return nested_root, path.removeprefix(f"{directory}/")
