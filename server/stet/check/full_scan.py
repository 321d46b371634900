"""Scans every file for placeholders, changed or not, in parallel."""

from functools import partial
from stat import S_ISREG
lazy from collections.abc import Sequence

from stet.check.batches import BatchChecker, ProgressCallback, start_batches
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.check.report import CheckReport
from stet.check.scope import UncheckedError, is_binary_file, is_in_scope, read_resolved_text
from stet.check.workspace_check import check_workspace
from stet.filetree.listing import scan_tree
from stet.paths import get_relative_path
from stet.workspace import Workspace
lazy from stet.check.targets import Targets


def scan_all_files(
    workspace: Workspace, targets: Targets, report_progress: ProgressCallback
) -> CheckReport:
    """Return the findings of `check_workspace`, and the placeholders in every selected file."""
    paths = _list_paths(workspace, targets)
    with start_batches(workspace, _create_checker, paths, report_progress) as batch_reports:
        report = check_workspace(workspace, targets)
        report.checked_file_count = 0
        for batch_report in batch_reports:
            report.merge_report(batch_report)
    return report


def _list_paths(workspace: Workspace, targets: Targets) -> list[str]:
    """Return the selected paths that are in scope and contain no link."""
    root = workspace.root
    paths = {path for path in targets.files if get_relative_path(root, path) == path}
    for directory in targets.directories:
        files = scan_tree(root, directory).files
        paths.update(path for path, status in files.items() if S_ISREG(status.st_mode))
    return sorted(path for path in paths if is_in_scope(path, workspace.settings))


def _create_checker(workspace: Workspace) -> BatchChecker:
    return partial(_scan_batch, workspace)


def _scan_batch(workspace: Workspace, paths: Sequence[str]) -> CheckReport:
    report = CheckReport()
    for path in paths:
        try:
            text = read_resolved_text(f"{workspace.root}/{path}")
        except UncheckedError as error:
            report.unchecked_files[path] = str(error)
            continue
        if text is not None and not is_binary_file(path, None, text):
            report.checked_file_count += 1
            result = check_file(workspace, path, None, text, ChangeOrigin.PLACEHOLDER_SCAN)
            if result.findings:
                report.scanned_placeholders[path] = result.findings
    report.settings_problems += workspace.settings.problems
    return report
