"""`stet history`: list and show the versions of a file, or list recent losses."""

import argparse
import gc
import json
import os
import sys
from functools import partial

from stet.history.versions import find_history, find_version
from stet.paths import resolve_parent_directory
from stet.workspace import Workspace, find_workspace
lazy from stet.cli.output import print_bytes
lazy from stet.history.losses import list_losses
lazy from stet.history.report import format_losses, format_version_diff, format_versions


def run_command(arguments: list[str]) -> int:
    gc.disable()  # A long history creates many objects and no cycles.
    parser = _build_parser()
    options = parser.parse_args(arguments)
    if options.path is None and (options.show is not None or options.diff is not None):
        parser.error("--show and --diff need a PATH")
    directory = os.getcwd()
    with find_workspace(directory) as workspace:
        if options.path is not None:
            _print_file(workspace, resolve_parent_directory(directory, options.path), options)
        elif options.json:
            losses = list_losses(workspace)
            print(json.dumps({"losses": [loss.to_json(directory) for loss in losses]}))
        else:
            print(format_losses(list_losses(workspace), directory))
    return 0


def _print_file(workspace: Workspace, absolute_path: str, options: argparse.Namespace) -> None:
    if options.show is not None:
        print_bytes(find_version(workspace, absolute_path, options.show)[1].load_content())
    elif options.diff is not None:
        print_bytes(format_version_diff(workspace, absolute_path, options.diff))
    else:
        _, versions = find_history(workspace, absolute_path)
        if options.json:
            print(json.dumps({"versions": [version.to_json() for version in versions]}))
        else:
            sys.stdout.write(format_versions(options.path, versions) + "\n")


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stet history",
        description="List the versions of a file, newest first. Without PATH, list recently "
        "deleted files and discarded uncommitted text.",
        formatter_class=partial(argparse.HelpFormatter, width=80),  # Avoids importing shutil.
    )
    parser.add_argument("path", nargs="?", metavar="PATH", help="a file, which may be deleted")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--json", action="store_true", help="print JSON")
    group.add_argument("--show", metavar="ID", help="print that version")
    group.add_argument("--diff", metavar="ID", help="compare that version with the present file")
    return parser
