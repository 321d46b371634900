"""`stet check`: find placeholders and lost code in changed files."""

import argparse
import os
import sys

from stet.check.targets import resolve_targets
from stet.check.workspace_check import check_workspace
from stet.cli.check_formats import FORMATTERS
from stet.text import sanitize_for_display
from stet.workspace import Workspace
lazy from stet.analysis.models import Finding, Rule, Severity
lazy from stet.check.full_scan import scan_all_files


def run_command(arguments: list[str]) -> int:
    options = _build_parser().parse_intermixed_args(arguments)
    if options.pre_commit:
        options.since = os.environ.get("PRE_COMMIT_FROM_REF")
        options.staged = options.since is None
    if not options.staged:
        # git sets these variables for its hooks, and they are wrong for a nested repository.
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
            os.environ.pop(name, None)
    # The index may contain a file that is missing from the work tree.
    targets = resolve_targets(os.getcwd(), options.paths, must_exist=not options.staged)
    with Workspace(targets.root) as workspace:
        if options.all:
            report = scan_all_files(workspace, targets, _print_progress)
        else:
            report = check_workspace(
                workspace,
                targets,
                staged=options.staged,
                since=options.since,
                report_progress=_print_progress,
            )
            # pre-commit passes unchanged files only for `--all-files` and `--files`.
            has_changes = report.checked_file_count or report.unchecked_files
            if options.pre_commit and options.paths and not has_changes:
                report = scan_all_files(workspace, targets, _print_progress)
    for problem in report.settings_problems:
        print(f"stet: {problem}", file=sys.stderr)
    _print_file_reasons("skipped", report.skipped_files)
    if options.format != "text":
        _print_file_reasons("unchecked", report.unchecked_files)
    for line in FORMATTERS[options.format](report):
        print(line)
    has_no_files = not (report.checked_file_count or report.unchecked_files)
    if has_no_files and options.format == "text" and not (options.all or options.paths):
        print("`stet check --all` looks at unchanged files too.")
    has_failures = any(
        options.strict or _is_failure(item.finding) for item in report.list_findings()
    )
    return 1 if has_failures or report.unchecked_files else 0


def _is_failure(finding: Finding) -> bool:
    """Return whether `finding` fails the check without `--strict`."""
    is_shrink_warning = finding.rule == Rule.SHRINK and finding.severity == Severity.WARNING
    return not (finding.is_notice or is_shrink_warning)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stet check",
        description="Find placeholders and lost code. By default, compare the work tree and its "
        "untracked files with HEAD.",
        epilog="Exits 0 on success, 1 for findings or an unchecked file, 2 if it cannot run.",
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="only these files and directories")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--staged", action="store_true", help="check what would be committed")
    mode.add_argument("--since", metavar="REV", help="check all changes since a commit")
    mode.add_argument(
        "--pre-commit", action="store_true", help="check the change that pre-commit selects"
    )
    mode.add_argument("--all", action="store_true", help="find placeholders in unchanged files too")
    parser.add_argument(
        "--strict", action="store_true", help="also fail for notices and for a file that shrank"
    )
    parser.add_argument("--format", choices=FORMATTERS, default="text")
    return parser


def _print_file_reasons(label: str, reasons: dict[str, str]) -> None:
    for path, reason in sorted(reasons.items()):
        print(sanitize_for_display(f"stet: {path}: {label}: {reason}"), file=sys.stderr)


def _print_progress(checked_count: int, total_count: int) -> None:
    if sys.stderr.isatty():
        line = f"Checked {checked_count:,} of {total_count:,} files"
        if checked_count >= total_count:
            line = " " * len(line) + "\r"
        print(f"\r{line}", end="", file=sys.stderr, flush=True)
