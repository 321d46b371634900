"""Finds the files that a completed call has damaged, and tells the model how to restore them."""

import os
import time
lazy from collections.abc import Iterator, Sequence

from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.check.scope import UncheckedError, decode_file_content, is_in_scope
from stet.policy.edit_simulation import FilePreview, read_file_preview
from stet.policy.file_checks import group_related_changes, remove_scratch_findings, report_unchecked
from stet.policy.models import Decision
from stet.policy.seen_files import load_deleted_text
from stet.text import format_count, sanitize_for_display
lazy from stet.analysis.messages import summarize_finding
lazy from stet.analysis.models import Finding, Rule
lazy from stet.check.baseline import save_baseline
lazy from stet.executable import get_stet_shell_command
lazy from stet.git.provenance import find_paths_written_by_git
lazy from stet.history.versions import format_restore_command
lazy from stet.policy.context import CallContext, OutcomeContext
lazy from stet.turns.models import RecordedChange

type _FindingsByFile = dict[FilePreview, Sequence[Finding]]

_LOG_EXTENSIONS = {".log", ".out"}  # Every run truncates these files.
_TIMEOUT_SECONDS = 15  # An agent discards the response of a hook that takes too long.
_MAX_RECREATED_FILES = 200
_MAX_REPORTED_FILES = 8
_MAX_FINDINGS_PER_FILE = 3
_MAX_QUOTE_LENGTH = 160


def report_command_damage(
    context: OutcomeContext, changes: Sequence[RecordedChange]
) -> Iterator[Decision]:
    """Check the text files that a command rewrote.

    New files with the same extensions are included, because code may have moved to them.
    """
    root = context.workspace.root
    changes = [change for change in changes if not change.is_ignored]  # They may be secret.
    created_paths = [change.path for change in changes if change.old_content is None]
    deleted_texts = {
        path: text
        for path in created_paths[:_MAX_RECREATED_FILES]
        if (text := load_deleted_text(context, os.path.join(root, path)))
    }
    extensions = {
        _get_extension(change.path)
        for change in changes
        if change.old_content or change.path in deleted_texts
    }
    extensions -= _LOG_EXTENSIONS
    files = []
    for change in changes:
        if change.new_content is None or _get_extension(change.path) not in extensions:
            continue
        file = FilePreview(root, os.path.join(root, change.path))
        try:
            if is_in_scope(file.path, context.get_workspace(file.root).settings):
                file.old_text = deleted_texts.get(change.path)
                if change.old_content is not None:
                    file.old_text = decode_file_content(change.old_content)
                file.new_text = decode_file_content(change.new_content)
                files.append(file)
        except UncheckedError as error:
            if change.old_content is not None:
                yield report_unchecked(file.path, str(error))
    yield from _report_damage(context, files, ChangeOrigin.SHELL_COMMAND, context.next_directory)


def report_edit_damage(context: CallContext, path: str, old_text: str) -> Iterator[Decision]:
    """Check the current text of the edited file at `path` against `old_text`."""
    file = read_file_preview(context.workspace.root, context.call.cwd, path)
    file.old_text, file.new_text = old_text, file.old_text
    return _report_damage(context, [file], ChangeOrigin.APPLIED_EDIT, next_cwd=None)


def _report_damage(
    context: CallContext, files: Sequence[FilePreview], origin: ChangeOrigin, next_cwd: str | None
) -> Iterator[Decision]:
    """`next_cwd` is the real path of the directory in which the next command runs, if known."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    related_changes_by_root = group_related_changes(context, files)
    findings_by_file: _FindingsByFile = {}
    for index, file in enumerate(files):
        if time.monotonic() >= deadline:
            remaining_files = format_count(len(files) - index, "changed file")
            yield report_unchecked(remaining_files, "the check timed out, so run `stet check`")
            break
        if file.old_text is None or file.new_text is None:
            continue  # A new file has lost nothing.
        try:
            result = check_file(
                context.get_workspace(file.root),
                file.path,
                file.old_text,
                file.new_text,
                origin,
                related_changes=related_changes_by_root[file.root],
            )
        except UncheckedError as error:
            yield report_unchecked(file.path, str(error))
            continue
        if findings := remove_scratch_findings(
            context, result, context.get_workspace(file.root)
        ).findings:
            findings_by_file[file] = findings
    if findings_by_file := _exclude_files_written_by_git(findings_by_file):
        yield Decision(reason=_format_report(findings_by_file, next_cwd))
    for file in findings_by_file:
        save_baseline(context.get_workspace(file.root), file.path, file.old_text or "")


def _exclude_files_written_by_git(findings_by_file: _FindingsByFile) -> _FindingsByFile:
    excluded_files = {
        (root, path)
        for root in {file.root for file in findings_by_file}
        for path in find_paths_written_by_git(
            root, [file.path for file in findings_by_file if file.root == root]
        )
    }
    return {
        file: findings
        for file, findings in findings_by_file.items()
        if (file.root, file.path) not in excluded_files
    }


def _format_report(findings_by_file: _FindingsByFile, next_cwd: str | None) -> str:
    stet_command = get_stet_shell_command()
    lines = [f"stet: that call damaged {format_count(len(findings_by_file), 'file')}."]
    for file, findings in list(findings_by_file.items())[:_MAX_REPORTED_FILES]:
        lines += [_format_finding(file, finding) for finding in findings[:_MAX_FINDINGS_PER_FILE]]
        command = format_restore_command(file.path if next_cwd == file.root else file.real_path)
        lines.append(f"To restore the lost code, run: {command}")
    if len(findings_by_file) > _MAX_REPORTED_FILES:
        lines.append(f"`{stet_command} check` lists the others.")
    return "\n".join(lines)


def _format_finding(file: FilePreview, finding: Finding) -> str:
    location = f"{sanitize_for_display(file.path)}:{finding.line}:"
    if finding.rule is Rule.SHRINK or file.is_secret:
        return f"{location} {summarize_finding(finding, file.is_secret)}"
    return f"{location} `{sanitize_for_display(finding.text, _MAX_QUOTE_LENGTH)}` {finding.summary}"


def _get_extension(path: str) -> str:
    return os.path.splitext(path)[1]
