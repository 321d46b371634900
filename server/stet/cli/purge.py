"""`stet purge`: erase what stet has stored."""

import argparse
import os
import shutil

from stet.installer.config_files import get_backup_directory
from stet.storage.database import get_stores_directory
from stet.text import sanitize_for_display
from stet.workspace import find_workspace


def run_command(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="stet purge",
        description="Erase this workspace's turns, prompts, saved files and acceptances.",
    )
    parser.add_argument("--all", action="store_true", help="erase all that stet has stored")
    if parser.parse_args(arguments).all:
        directories, scope = [get_stores_directory(), get_backup_directory()], "any workspace"
    else:
        workspace = find_workspace(os.getcwd())
        directories, scope = [workspace.database.directory], sanitize_for_display(workspace.root)
    directories = list(filter(os.path.isdir, directories))
    for directory in directories:
        shutil.rmtree(directory)
    print(
        f"Erased all that was stored for {scope}."
        if directories
        else f"Nothing is stored for {scope}."
    )
    return 0
