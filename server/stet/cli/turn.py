"""`stet turn`: begin, end, list and diff an agent's turns."""

import argparse
import gc
import json
import os
import sys
from functools import partial
lazy from dataclasses import replace
lazy from datetime import datetime

from stet.text import encode_text, format_count, sanitize_for_display
from stet.turns.history import (
    describe_turn_boundary,
    get_unprotected_files,
    list_turn_changes,
    list_turns,
)
from stet.workspace import Workspace, find_workspace
lazy from stet.cli.output import print_bytes
lazy from stet.filetree.gitignore import find_ignored_paths
lazy from stet.turns.lifecycle import begin_turn, end_turn
lazy from stet.turns.models import TurnSummary
lazy from stet.turns.patches import format_patch

_MAX_LISTED_FILES = 20


def run_command(arguments: list[str]) -> int:
    gc.disable()  # A snapshot creates many objects and no cycles, and the process is short-lived.
    options = _build_parser().parse_args(arguments)
    with find_workspace(os.getcwd()) as workspace:
        if options.action == "list":
            _print_turns(workspace, options)
        elif options.action == "diff":
            _print_diff(workspace, options)
        else:
            _record_boundary(workspace, options)
    return 0


def _build_parser() -> argparse.ArgumentParser:
    # Querying the terminal width would import shutil, which costs 5% of a snapshot's time.
    formatter = partial(argparse.HelpFormatter, width=80)
    parser = argparse.ArgumentParser(
        prog="stet turn", description="Record an agent's turns.", formatter_class=formatter
    )
    subparsers = parser.add_subparsers(dest="action", required=True)
    for name, summary in (
        ("begin", "take a snapshot, and open a turn"),
        ("end", "take a snapshot, and close the turn"),
        ("list", "show each turn's message and files"),
        ("diff", "show what a turn changed"),
    ):
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, formatter_class=formatter
        )
        subparser.add_argument("--session", metavar="ID", help="the conversation")
        if name in ("begin", "end"):
            subparser.add_argument(
                "--prompt", metavar="TEXT", default="", help="the user's message"
            )
        if name == "diff":
            subparser.add_argument("number", nargs="?", type=int, metavar="N", help="default: last")
        else:
            subparser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _record_boundary(workspace: Workspace, options: argparse.Namespace) -> None:
    for problem in workspace.settings.problems:
        print(f"stet: {problem}", file=sys.stderr)
    is_begin = options.action == "begin"
    turn_number = (
        begin_turn(workspace, options.session or "", options.prompt)
        if is_begin
        else end_turn(workspace, options.session, options.prompt)
    )
    if options.json:
        print(json.dumps(describe_turn_boundary(workspace, turn_number)))
    elif turn_number is None:
        print("No turn is running.")
    else:
        print(f"Turn {turn_number} {'began' if is_begin else 'ended'}.")
        _print_unprotected_files(get_unprotected_files(workspace, turn_number))


def _print_turns(workspace: Workspace, options: argparse.Namespace) -> None:
    turns = list_turns(workspace, options.session)
    if options.json:
        print(json.dumps({"turns": [turn.to_json() for turn in turns]}))
    elif not turns:
        print("No turns yet. `stet setup AGENT` or `stet turn begin` starts recording them.")
    else:
        for turn in turns:
            _print_turn(turn)


def _print_turn(turn: TurnSummary) -> None:
    details = [f"{datetime.fromtimestamp(turn.began_at):%Y-%m-%d %H:%M}"]
    if turn.session_id:
        details.append(f"session {sanitize_for_display(turn.session_id, 60)}")
    if turn.is_rewound:
        details.append("rewound")
    elif turn.ended_at is None:
        details.append("running")
    prompt = sanitize_for_display(turn.prompt, 100) or "(no message)"
    print(f"#{turn.number}  {prompt}  [{', '.join(details)}]")
    for file in turn.files[:_MAX_LISTED_FILES]:
        suffix = f"  ({file.attribution_issue.message})" if file.attribution_issue else ""
        print(f"  {file.kind:12}{sanitize_for_display(file.path)}{suffix}")
    if (omitted_count := len(turn.files) - _MAX_LISTED_FILES) > 0:
        print(f"  and {format_count(omitted_count, 'more file')}")
    _print_unprotected_files(turn.unprotected_files)


def _print_unprotected_files(messages_by_path: dict[str, str]) -> None:
    for path, message in sorted(messages_by_path.items()):
        print(f"  unprotected {sanitize_for_display(path)}  ({message})")


def _print_diff(workspace: Workspace, options: argparse.Namespace) -> None:
    _, changes = list_turn_changes(workspace, options.number, options.session)
    # The store marks a change as ignored only if a snapshot found it, and not a file tool's.
    ignored_paths = find_ignored_paths(workspace.root, (change.path for change in changes))
    for change in changes:
        is_ignored = change.is_ignored or change.path in ignored_paths
        print_bytes(encode_text(format_patch(replace(change, is_ignored=is_ignored))))
