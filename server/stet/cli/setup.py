"""`stet setup [AGENT]`: add stet to an agent's configuration, or remove it."""

import argparse
import os
import sys

from stet.errors import StetError, UsageError
from stet.executable import find_program
from stet.installer.registry import (
    INTEGRATIONS,
    PROJECT_INTEGRATIONS,
    is_agent_installed,
    is_home_directory,
)
from stet.paths import find_workspace_root
from stet.text import sanitize_for_display


def run_command(arguments: list[str]) -> int:
    options = _build_parser().parse_args(arguments)
    project_root = find_workspace_root(os.getcwd()) if options.project else None
    if project_root and is_home_directory(project_root):
        raise UsageError("--project needs a project, and this workspace is your home directory")
    candidates = list(PROJECT_INTEGRATIONS if project_root else INTEGRATIONS)
    names = [options.agent] if options.agent else list(filter(is_agent_installed, candidates))
    if options.remove and not options.agent:
        names = candidates  # An agent may be set up without being installed.
    if not names:
        raise UsageError(
            f"no agent is installed; to set one up anyway, name it: {', '.join(candidates)}"
        )
    failure_count = 0
    for name in names:
        integration = INTEGRATIONS[name]
        apply = (
            integration.remove_integration if options.remove else integration.install_integration
        )
        try:
            print(apply(project_root))
        except (StetError, OSError) as error:
            print(sanitize_for_display(f"stet: {name}: {error}"), file=sys.stderr)
            failure_count += 1
    if not options.remove:
        if not options.agent and (skipped_names := [n for n in candidates if n not in names]):
            print(f"Not installed, so not set up: {', '.join(skipped_names)}.")
        if project_root and failure_count < len(names):
            print("Commit the hooks. They run the `stet` on each user's PATH, or do nothing.")
            if not find_program("stet"):
                print("`stet` is not on your PATH, so they do nothing for you yet.")
    return 2 if failure_count else 0


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stet setup",
        description="Guard an agent in every workspace. The rest of its configuration is kept.",
    )
    parser.add_argument(
        "agent", nargs="?", choices=list(INTEGRATIONS), help="by default, each installed agent"
    )
    parser.add_argument(
        "--project", action="store_true", help="write hooks to this project, for a team to commit"
    )
    parser.add_argument("--remove", action="store_true", help="undo the set-up")
    return parser
