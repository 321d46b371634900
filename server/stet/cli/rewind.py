"""`stet rewind`: revert the file changes of a turn."""

import argparse
import json
import os

from stet.errors import UsageError
from stet.turns.rewind.service import rewind_conversation
from stet.workspace import find_workspace


def run_command(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="stet rewind",
        description="Revert the last turn that changed a file, or turn N and the later turns of "
        "its conversation.",
    )
    parser.add_argument("number", nargs="?", type=int, metavar="N", help="see `stet turn list`")
    parser.add_argument("--session", metavar="ID", help="the conversation")
    parser.add_argument(
        "--path", action="append", default=[], help="only this file or directory; repeatable"
    )
    parser.add_argument("--dry-run", action="store_true", help="only show what would happen")
    parser.add_argument("--merge", action="store_true", help="merge into files modified later")
    parser.add_argument("--force", action="store_true", help="also revert the skipped files")
    parser.add_argument("--undo", action="store_true", help="undo the last rewind")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)
    if "" in options.path:
        raise UsageError("--path is empty; name a file or a directory")
    with find_workspace(os.getcwd()) as workspace:
        report = rewind_conversation(
            workspace,
            options.number,
            options.session,
            dry_run=options.dry_run,
            merge=options.merge,
            force=options.force,
            undo=options.undo,
            paths=[os.path.join(os.getcwd(), path) for path in options.path],
        )
    print(json.dumps(report.to_json()) if options.json else report.format_text())
    return 1 if report.skipped_files else 0
