"""Checks the changed files of a workspace, for `stet check` and `stet restore`."""

from functools import partial
lazy from collections.abc import Sequence

from stet.check.batches import ProgressCallback, start_batches
from stet.check.changed_files import (
    UnloadedFile,
    iterate_text_changes,
    list_target_changes,
    load_changed_files,
)
from stet.check.related_changes import RelatedChanges
from stet.check.scope import is_binary_file, is_in_scope
from stet.text import is_generated
from stet.workspace import Workspace
lazy from stet.check.baseline import check_changed_file
lazy from stet.check.renames import RenameDetector
lazy from stet.check.report import CheckReport
lazy from stet.check.targets import Targets
lazy from stet.git.status import ChangeListing


def check_workspace(
    workspace: Workspace,
    targets: Targets,
    *,
    staged: bool = False,
    since: str | None = None,
    report_progress: ProgressCallback | None = None,
) -> CheckReport:
    """Check each changed or named file among `targets`, including nested repositories.

    `staged` compares the index with HEAD, and `since` the work tree with that revision's merge
    base. Both use git's versions only, and do not enter nested repositories.
    """

    def preload_dependencies() -> object:
        """Resolve the lazy imports and the settings, which takes about as long as `git status`."""
        return check_changed_file, CheckReport, workspace.settings

    listing = list_target_changes(
        targets, staged=staged, since=since, while_running=preload_dependencies
    )
    settings = workspace.settings
    is_git_only = staged or since is not None
    related_changes = _create_related_changes(workspace, targets, listing, staged)
    report = CheckReport(related_changes={workspace.root: related_changes})
    for path in targets.files:
        if not is_in_scope(path, settings):
            report.skipped_files[path] = "it is ignored, generated or vendored"
    paths = [
        path for path in listing.files if targets.is_selected(path) and is_in_scope(path, settings)
    ]
    create_checker = partial(_ChangeChecker, targets, listing, staged, is_git_only)
    with start_batches(workspace, create_checker, paths, report_progress) as batch_reports:
        for batch_report in batch_reports:
            report.merge_report(batch_report)
    report.merge_report(CheckReport(settings_problems=settings.problems))
    for directory in () if is_git_only else sorted(listing.nested_repositories):
        nested_targets, prefix = targets.narrow_to_repository(directory), f"{directory}/"
        if (nested_targets.files or nested_targets.directories) and is_in_scope(prefix, settings):
            with Workspace(nested_targets.root) as nested_workspace:
                report.merge_report(check_workspace(nested_workspace, nested_targets), prefix)
    return report


class _ChangeChecker:
    """Checks batches of the files in `listing`. They share what is loaded from other files."""

    def __init__(
        self,
        targets: Targets,
        listing: ChangeListing,
        staged: bool,
        is_git_only: bool,
        workspace: Workspace,
    ) -> None:
        self._targets = targets
        self._listing = listing
        self._staged = staged
        self._is_git_only = is_git_only
        self._workspace = workspace
        self._related_changes = _create_related_changes(workspace, targets, listing, staged)
        self._rename_detector = RenameDetector(targets.root, listing.deleted_files)

    def __call__(self, paths: Sequence[str]) -> CheckReport:
        report, targets = CheckReport(), self._targets
        entries = [self._listing.files[path] for path in paths]
        for file in load_changed_files(
            targets, entries, self._rename_detector, staged=self._staged
        ):
            if isinstance(file, UnloadedFile):
                if file.error:
                    report.unchecked_files[file.path] = str(file.error)
                elif file.path in targets.files:
                    report.skipped_files[file.path] = "it is not a text file"
                continue
            path = file.entry.path
            if is_binary_file(path, file.git_versions.head_text, file.text):
                if path in targets.files:
                    report.skipped_files[path] = "it is not a text file"
                continue
            if path in targets.files and is_generated(file.git_versions.head_text or file.text):
                report.skipped_files[path] = "its header marks it as generated"
                continue
            report.checked_file_count += 1
            result = check_changed_file(
                self._workspace,
                file,
                use_saved_versions=not self._is_git_only,
                related_changes=self._related_changes,
            )
            if result.all_findings:
                report.results[path] = result
        report.settings_problems += self._workspace.settings.problems
        return report


def _create_related_changes(
    workspace: Workspace, targets: Targets, listing: ChangeListing, staged: bool
) -> RelatedChanges:
    """A definition may have moved to any changed file, whether or not it is among `targets`."""
    load_changes = partial(iterate_text_changes, targets, listing, staged=staged)
    return RelatedChanges(workspace, load_changes, is_complete=True)
