"""`stet doctor`: verify that each integration is live."""

import argparse
import os
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from stet import __version__
from stet.cli.output import apply_style
from stet.directories import get_config_directory
from stet.errors import StetError
from stet.filetree.listing import list_files
from stet.history.disk_usage import describe_disk_usage
from stet.installer.config_files import ProjectLinkError
from stet.installer.registry import INTEGRATIONS, is_home_directory
from stet.ledger.service import list_unmasked_entries
from stet.settings import SETTINGS_FILE_NAME
from stet.styles import DIM, GREEN, RED, YELLOW
from stet.text import format_count, sanitize_for_display
from stet.workspace import find_workspace


class Health(StrEnum):
    LIVE = "live"
    ABSENT = "not set up"
    UNREAD = "not read"
    BROKEN = "BROKEN"
    WARNING = "warning"


_STYLES = {
    Health.LIVE: GREEN,
    Health.ABSENT: DIM,
    Health.UNREAD: YELLOW,
    Health.BROKEN: RED,
    Health.WARNING: RED,
}


def run_command(arguments: list[str]) -> int:
    argparse.ArgumentParser(
        prog="stet doctor",
        description="Send a damaging edit through each integration, in a temporary directory.",
        epilog="Exits with 1 if an integration does not refuse it, or a setting is invalid.",
    ).parse_args(arguments)
    print(f"stet {__version__}")
    workspace = find_workspace(os.getcwd())
    project_roots = [None] if is_home_directory(workspace.root) else [None, workspace.root]
    results = []
    for name in INTEGRATIONS:
        checks = list(filter(None, (_check_integration(name, root) for root in project_roots)))
        for health, detail in checks or [(Health.ABSENT, f"`stet setup {name}` guards it")]:
            results.append(_print_result(name, health, detail))
    for problem in workspace.settings.problems:
        results.append(_print_result("settings", Health.BROKEN, problem))
    for path in _find_unread_settings(workspace.root, include_nested=workspace.has_git):
        detail = f"{path}; this workspace's settings are in {Path(workspace.root, path.name)}"
        _print_result("settings", Health.UNREAD, detail)
    if warning := _check_ledger():
        _print_result("ledger", Health.WARNING, warning)
    for line in describe_disk_usage(workspace):
        print(f"{'store':9}{sanitize_for_display(line)}")
    return 1 if Health.BROKEN in results else 0


def _check_integration(name: str, project_root: str | None) -> tuple[Health, str] | None:
    """Return None if the integration is not set up."""
    try:
        summary = INTEGRATIONS[name].verify_installation(project_root)
    except ProjectLinkError:
        return None
    except (StetError, OSError) as error:
        return Health.BROKEN, str(error)
    return (Health.LIVE, summary) if summary else None


def _find_unread_settings(root: str, *, include_nested: bool) -> list[Path]:
    """Return the settings files above and below `root`. Without git, one below is a workspace."""
    directories = {Path.cwd(), *Path.cwd().parents}
    with suppress(StetError):  # The tree is too large to list.
        for path in list_files(root) if include_nested else ():
            if os.path.basename(path) == SETTINGS_FILE_NAME:
                directories.add(Path(root, path).parent)
    directories -= {Path(root), Path(get_config_directory()).resolve()}
    paths = (directory / SETTINGS_FILE_NAME for directory in directories)
    return sorted(filter(os.path.isfile, paths))


def _check_ledger() -> str | None:
    try:
        entry_ids = list_unmasked_entries(os.getcwd())
    except (StetError, OSError) as error:
        return str(error)
    count = format_count(len(entry_ids), "dead end")
    return f"{count} may hold a secret; `stet deadend gc` masks it" if entry_ids else None


def _print_result(name: str, health: Health, detail: str) -> Health:
    label = apply_style(health, _STYLES[health])
    print(f"{name:9}{label}: {sanitize_for_display(detail)}", flush=True)
    return health
