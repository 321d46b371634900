"""Findings that a user has accepted as intended.

An acceptance matches a finding by its text and its lost lines, so it survives other edits, and any
further loss is reported again. It expires when the file gets a text without the accepted change,
so the same damage is reported again if it is repeated.
"""

import os
import time
from collections import Counter
from contextlib import suppress
from itertools import groupby
lazy from collections.abc import Iterable, Iterator, Sequence

from stet.analysis.models import Finding, Rule
lazy from stet.analysis.analyzer import AnalysisResult
lazy from stet.analysis.source import SourceText, TextChange
lazy from stet.check.scope import UncheckedError, read_text
lazy from stet.diff.lines import get_significant_lines, is_significant_line
lazy from stet.git.errors import GitError
lazy from stet.git.objects import read_git_versions, read_index_mtime_ns
lazy from stet.history.versions import list_versions
lazy from stet.storage.acceptances import (
    Acceptance,
    delete_acceptances,
    insert_acceptance,
    read_acceptances,
)
lazy from stet.storage.database import StoreError
lazy from stet.storage.journal import VersionSource
lazy from stet.text import decode_text, format_timestamp, sanitize_for_display
lazy from stet.workspace import Workspace

_MAX_LATER_VERSIONS = 8


def accept_findings(
    workspace: Workspace, result: AnalysisResult, findings: Iterable[Finding] | None = None
) -> list[int]:
    """Accept `findings`, by default all those of `result`. Return the ids of the acceptances."""
    change, accepted_ns = result.change, time.time_ns()
    # These lines were removed before this change, but a comparison with git counts them as lost.
    previously_removed_lines = {
        line.strip()
        for text in read_git_versions(workspace.root, change.path).texts
        for line in text.split("\n")
    }.difference(change.old.stripped_lines)
    present_lines = set(change.new.stripped_lines)
    acceptances = [
        Acceptance(
            change.path,
            accepted_ns,
            finding.rule,
            finding.line,
            finding.summary,
            _get_finding_text(finding),
            *_find_adjacent_lines(change, finding),
            lost_lines=frozenset(_get_lost_lines(change, finding) | previously_removed_lines),
            missing_lines=frozenset(_get_lost_lines(change, finding) - present_lines),
        )
        for finding in (result.all_findings if findings is None else findings)
    ]
    with workspace.database.open_transaction(write=True) as transaction:
        return [insert_acceptance(transaction, acceptance) for acceptance in acceptances]


def find_accepted_findings(
    workspace: Workspace, result: AnalysisResult, paths: Iterable[str]
) -> set[Finding]:
    """Return the findings of `result` that were accepted under one of `paths`.

    If the store cannot be read, no finding counts as accepted.
    """
    try:
        acceptances = [*list_acceptances(workspace, path) for path in paths if result.findings]
    except StoreError:
        return set()
    return set(_match_acceptances(result, acceptances))


def list_acceptances(workspace: Workspace, path: str | None = None) -> list[Acceptance]:
    """Return the unexpired acceptances of `path`, by default of all files. Raises StoreError."""
    unexpired_acceptances = []
    for stored_path, group in groupby(load_acceptances(workspace, path), lambda item: item.path):
        acceptances = list(group)
        for written_ns, text in _read_later_texts(workspace, stored_path, acceptances):
            applicable = select_applicable(acceptances, text)
            acceptances = [
                item for item in acceptances if item.accepted_ns > written_ns or item in applicable
            ]
        unexpired_acceptances += acceptances
    return unexpired_acceptances


def load_acceptances(workspace: Workspace, path: str | None = None) -> list[Acceptance]:
    """Like `list_acceptances`, but includes those that have expired and are still stored."""
    if not workspace.database.is_created:
        return []
    with workspace.database.open_transaction() as transaction:
        return read_acceptances(transaction, path)


def revoke_acceptances(workspace: Workspace, acceptances: Sequence[Acceptance]) -> None:
    if acceptances:
        with workspace.database.open_transaction(write=True) as transaction:
            delete_acceptances(transaction, [acceptance.id for acceptance in acceptances])


def expire_acceptances(workspace: Workspace, path: str, current_texts: Sequence[str]) -> None:
    """Delete the acceptances of `path` whose change is in none of its `current_texts`."""
    if acceptances := load_acceptances(workspace, path):
        applicable = {*select_applicable(acceptances, text) for text in current_texts}
        revoke_acceptances(workspace, [item for item in acceptances if item not in applicable])


def select_applicable(acceptances: Sequence[Acceptance], text: str) -> set[Acceptance]:
    """Return those whose change `text` still has. A blank text may be an incomplete write."""
    if not text.strip():
        return set(acceptances)
    lines = set(SourceText("", text).stripped_lines)
    # A finding's text is sanitized, and truncated if its line is long.
    max_length = max((len(acceptance.finding_text) for acceptance in acceptances), default=0) or 1
    quoted_lines = {"", *(sanitize_for_display(line, max_length) for line in lines)}
    return {
        acceptance
        for acceptance in acceptances
        if acceptance.finding_text in quoted_lines
        and len(acceptance.missing_lines & lines) <= len(acceptance.missing_lines) / 2
    }


def serialize_acceptance(acceptance: Acceptance) -> dict[str, object]:
    return {
        "id": acceptance.id,
        "path": acceptance.path,
        "line": acceptance.line,
        "rule": acceptance.rule,
        "summary": acceptance.summary,
        "time": format_timestamp(acceptance.accepted_ns / 1e9),
    }


def _read_later_texts(
    workspace: Workspace, path: str, acceptances: Sequence[Acceptance]
) -> Iterator[tuple[int, str]]:
    """Yield the texts that `path` received after one of `acceptances`, each with that time.

    The index and the history show a text even if the file has been overwritten since.
    """
    root, earliest_ns = workspace.root, min(item.accepted_ns for item in acceptances)
    with suppress(OSError, UncheckedError, GitError):
        modified_ns = os.stat(os.path.join(root, path)).st_mtime_ns
        if modified_ns <= earliest_ns:
            return
        yield modified_ns, read_text(root, path) or ""
        for version in list_versions(workspace, path)[:_MAX_LATER_VERSIONS]:
            # A baseline is saved after the write that replaced it.
            if version.time_ns > earliest_ns and version.source != VersionSource.GUARD:
                yield version.time_ns, decode_text(version.load_content())
        if workspace.has_git and (indexed_ns := read_index_mtime_ns(root, path)) > earliest_ns:
            yield indexed_ns, read_git_versions(root, path).index_text or ""


def _match_acceptances(result: AnalysisResult, acceptances: list[Acceptance]) -> list[Finding]:
    if not acceptances:
        return []
    acceptances_by_key: dict[tuple[str, str], list[Acceptance]] = {}
    for acceptance in acceptances:
        key = acceptance.rule, acceptance.finding_text
        acceptances_by_key.setdefault(key, []).append(acceptance)
    change = result.change
    line_counts = Counter(change.new.stripped_lines)

    def is_accepted(finding: Finding) -> bool:
        candidates = acceptances_by_key.get((finding.rule, _get_finding_text(finding)), [])
        if lost_lines := _get_lost_lines(change, finding):
            # After an accepted shrink, the rest may be edited until half of it is lost too.
            tolerance = line_counts.total() - line_counts[""] if finding.rule == Rule.SHRINK else 0
            return any(
                len(lost_lines - candidate.lost_lines) <= tolerance for candidate in candidates
            )
        if line_counts[change.new.stripped_lines[finding.line - 1]] <= len(candidates):
            return bool(candidates)
        # Findings with the same text are distinguished by their adjacent lines.
        line_above, line_below = _find_adjacent_lines(change, finding)
        return any(
            candidate.line_above == line_above or candidate.line_below == line_below
            for candidate in candidates
        )

    return list(filter(is_accepted, result.findings))


def _get_finding_text(finding: Finding) -> str:
    return finding.text if finding.rule == Rule.PLACEHOLDER or not finding.lost_lines else ""


def _get_lost_lines(change: TextChange, finding: Finding) -> set[str]:
    if finding.rule == Rule.SHRINK:
        return set(change.removed_lines)
    return get_significant_lines(finding.lost_text)


def _find_adjacent_lines(change: TextChange, finding: Finding) -> tuple[str, str]:
    """Return the nearest significant line above `finding`, and the nearest one below it."""
    lines, line_index = change.new.stripped_lines, finding.line - 1

    def find_significant_line(indexes: range) -> str:
        return next((lines[index] for index in indexes if is_significant_line(lines[index])), "")

    return (
        find_significant_line(range(line_index - 1, -1, -1)),
        find_significant_line(range(line_index + 1, len(lines))),
    )
