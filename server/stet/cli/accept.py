"""`stet accept`: accept findings as intended, list the acceptances, and revoke them."""

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from stet.analysis.analyzer import AnalysisResult
from stet.check import acceptances
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.check.scope import read_text
from stet.check.targets import Targets, resolve_targets
from stet.check.workspace_check import check_workspace
from stet.errors import UsageError
from stet.paths import find_workspace_root
from stet.storage.acceptances import Acceptance
from stet.text import sanitize_for_display
from stet.workspace import Workspace


@dataclass(frozen=True)
class _Selection:
    """The files that one `argument` names, and its line number, if it has one."""

    argument: str
    targets: Targets
    line: int | None


def run_command(arguments: list[str]) -> int:
    options = _build_parser().parse_intermixed_args(arguments)
    if not (options.locations or options.list):
        raise UsageError("name a PATH, or use --list")
    if options.json and not options.list:
        raise UsageError("--json needs --list")
    must_exist = not (options.list or options.revoke)
    selections = [_parse_location(text, must_exist=must_exist) for text in options.locations]
    if options.list:
        _print_acceptances(selections, as_json=options.json)
        return 0
    verb, noun = ("Revoked", "acceptance") if options.revoke else ("Accepted", "finding")
    exit_status = 0
    for selection in selections:
        changed = _revoke_selection(selection) if options.revoke else _accept_selection(selection)
        for acceptance in changed:
            print(verb, _format_acceptance(acceptance))
        if not changed:
            print(sanitize_for_display(f"stet: {selection.argument}: no {noun}"), file=sys.stderr)
            exit_status = 1
    return exit_status


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stet accept",
        description="Accept findings as intended, for editors, `stet check` and agents on this "
        "machine. An acceptance expires when the file no longer has the accepted change.",
        epilog="Exits 0 on success, 1 if a PATH has nothing to accept or revoke, 2 if it "
        "cannot run.",
    )
    parser.add_argument(
        "locations", nargs="*", metavar="PATH[:LINE]", help="a file, a line of it, or a directory"
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--list", action="store_true", help="list the acceptances")
    action.add_argument("--revoke", action="store_true", help="report the findings again")
    parser.add_argument("--json", action="store_true", help="with --list, print JSON")
    return parser


def _parse_location(argument: str, *, must_exist: bool) -> _Selection:
    """An existing file whose name ends in a colon and digits takes precedence over a line."""
    match = None if os.path.lexists(argument) else re.fullmatch(r"(?s)(.+):([0-9]{1,9})", argument)
    path, line = (match[1], int(match[2])) if match else (argument, None)
    targets = resolve_targets(os.getcwd(), [path], must_exist=must_exist)
    # A nested repository has its own store.
    real_path = os.path.realpath(path)
    root = find_workspace_root(real_path, targets.root)
    return _Selection(
        argument,
        targets
        if root == targets.root
        else resolve_targets(root, [real_path], must_exist=must_exist),
        line,
    )


def _accept_selection(selection: _Selection) -> list[Acceptance]:
    accepted = []
    for root, result in _check_targets(selection.targets):
        findings = [item for item in result.all_findings if selection.line in (None, item.line)]
        with Workspace(root) as workspace:
            acceptance_ids = acceptances.accept_findings(workspace, result, findings)
            stored = acceptances.load_acceptances(workspace, result.change.path)
        accepted += [acceptance for acceptance in stored if acceptance.id in acceptance_ids]
    return accepted


def _check_targets(targets: Targets) -> Iterator[tuple[str, AnalysisResult]]:
    """Yield each result with the root of its workspace, which may be a nested repository."""
    with Workspace(targets.root) as workspace:
        report = check_workspace(workspace, targets)
        for path, result in report.results.items():
            prefix = path.removesuffix(result.change.path)
            yield os.path.normpath(os.path.join(targets.root, prefix)), result
        # A named file may have a committed placeholder, as `stet check --all` reports.
        for path in targets.files - report.results.keys():
            if reason := report.unchecked_files.get(path):
                raise UsageError(f"{path} is unchecked: {reason}")
            text = read_text(targets.root, path) or ""
            yield (
                targets.root,
                check_file(workspace, path, None, text, ChangeOrigin.PLACEHOLDER_SCAN),
            )


def _revoke_selection(selection: _Selection) -> list[Acceptance]:
    with Workspace(selection.targets.root) as workspace:
        selected = _select_acceptances(workspace, selection)
        acceptances.revoke_acceptances(workspace, selected)
    return selected


def _select_acceptances(workspace: Workspace, selection: _Selection) -> list[Acceptance]:
    return [
        acceptance
        for acceptance in acceptances.list_acceptances(workspace)
        if selection.targets.is_selected(acceptance.path)
        and selection.line in (None, acceptance.line)
    ]


def _print_acceptances(selections: list[_Selection], *, as_json: bool) -> None:
    listed: list[Acceptance] = []
    for selection in selections or [_Selection("", resolve_targets(os.getcwd(), []), None)]:
        with Workspace(selection.targets.root) as workspace:
            listed += _select_acceptances(workspace, selection)
    if as_json:
        print(json.dumps({"acceptances": list(map(acceptances.serialize_acceptance, listed))}))
    else:
        print("\n".join(map(_format_acceptance, listed)) or "No accepted findings.")


def _format_acceptance(acceptance: Acceptance) -> str:
    location = f"{acceptance.path}:{acceptance.line}" if acceptance.line else acceptance.path
    return sanitize_for_display(f"{location}: {acceptance.summary} [{acceptance.rule}]")
