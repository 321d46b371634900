"""`stet restore`: restore lost code."""

import argparse
import os
import sys

from stet.cli.output import apply_style
from stet.restore.models import (
    Proposal,
    ProposalReviewer,
    RestoreAction,
    accept_proposal,
    reject_proposal,
)
from stet.restore.report import format_diff, format_diff_lines, format_proposal, format_report
from stet.restore.service import run_restore
from stet.text import encode_text, sanitize_for_display


def run_command(arguments: list[str]) -> int:
    options = _build_parser().parse_intermixed_args(arguments)
    outcome = run_restore(
        os.getcwd(),
        options.paths,
        options.action,
        version_id=options.version,
        reviewer=_select_reviewer(options),
    )
    for problem in outcome.settings_problems:
        print(f"stet: {problem}", file=sys.stderr)
    report_stream = sys.stdout
    if outcome.action == RestoreAction.DIFF:
        _print_diff(format_diff(outcome))
        report_stream = sys.stderr  # stdout must stay valid input for `git apply`
    for line in format_report(outcome, apply_style):
        print(line, file=report_stream)
    return 0 if outcome.is_complete else 1


def _select_reviewer(options: argparse.Namespace) -> ProposalReviewer:
    if options.force:
        return accept_proposal
    is_interactive = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    return (
        _ask_user if is_interactive and options.action == RestoreAction.WRITE else reject_proposal
    )


def _ask_user(path: str, proposal: Proposal) -> bool:
    print(f"{sanitize_for_display(path)}:{proposal.findings[0].line}: proposed repair")
    print(*format_proposal(path, proposal, apply_style), sep="\n")
    print("Apply it? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _print_diff(diff: str) -> None:
    """Print `diff` in color to a terminal, or byte for byte to a pipe."""
    if sys.stdout.isatty():
        for line in format_diff_lines(diff, apply_style):
            print(line)
    else:
        sys.stdout.buffer.write(encode_text(diff))
    sys.stdout.flush()


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stet restore",
        description="Apply the verified repairs of every file with a finding, and show the "
        "proposed ones. For a named file, also recover what a committed placeholder replaced. "
        "If it only shrank, revert it, which also drops the intended change. "
        "For a deleted file or directory, write its last versions.",
        epilog="Exits 0 on success, 1 if findings remain or a file was skipped, 2 if it "
        "cannot run.",
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="only these files and directories")
    parser.add_argument("--version", metavar="ID", help="write this version; see `stet history`")
    parser.add_argument("--force", action="store_true", help="also apply the proposed repairs")
    group = parser.add_mutually_exclusive_group()
    for action, help_text in (
        (RestoreAction.DIFF, "show the repair, and change nothing"),
        (RestoreAction.UNDO, "revert the last restore"),
    ):
        group.add_argument(
            f"--{action}", action="store_const", dest="action", const=action, help=help_text
        )
    parser.set_defaults(action=RestoreAction.WRITE)
    return parser
