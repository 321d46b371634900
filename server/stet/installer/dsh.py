"""stet's plugin in DeepSeek Harness: one row in the patch file that every profile reads.

dsh's Plugins page can edit only the rows of the web profile, so a second row there holds settings.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stet.directories import get_bundled_path
from stet.errors import StetError
from stet.executable import find_program, get_stet_command
from stet.installer.config_files import read_config, read_config_backup, replace_config
from stet.installer.dsh_patch import (
    PLUGIN_ROW_ID,
    SETTINGS_ROW_ID,
    PatchRow,
    delete_row,
    read_row,
    upsert_row,
)
from stet.installer.dsh_verification import PROFILE_ARGUMENTS, verify_profile, verify_server
from stet.installer.skill import install_skill, remove_skill

_WEB_PROFILE = ("profiles", "web")


def install_integration() -> str:
    plugin_path = get_bundled_path("editors", "dsh", "index.js")
    # dsh converts a path to a URL, and then fails to find the row when the page saves it.
    settings_url = Path(get_bundled_path("editors", "dsh", "settings.js")).as_uri()
    with _read_patch_file() as (path, text):
        text = upsert_row(text, PatchRow(PLUGIN_ROW_ID, plugin_path, get_stet_command()))
    with _read_patch_file(*_WEB_PROFILE) as (web_path, web_text):
        web_text = upsert_row(web_text, PatchRow(SETTINGS_ROW_ID, settings_url, []))
    replace_config(path, text)
    replace_config(web_path, web_text)
    install_skill(get_dsh_home())
    return f"DeepSeek Harness is set up, from its next start: the plugin's row is in {path}."


def remove_integration() -> str:
    was_set_up = _remove_row()
    if _remove_row(*_WEB_PROFILE):
        web_directory = os.path.join(get_dsh_home(), *_WEB_PROFILE)
        with suppress(OSError):  # directories that are not empty stay
            os.rmdir(web_directory)
            os.rmdir(os.path.dirname(web_directory))
    remove_skill(get_dsh_home())
    if not was_set_up:
        return "DeepSeek Harness was not set up."
    return f"Removed stet's plugin from {get_dsh_home()}."


def verify_installation() -> str | None:
    with _read_patch_file() as (_, text):
        row = read_row(text) if "stet" in text else None
    profiles = list(filter(_has_plugin_package, PROFILE_ARGUMENTS)) or (["acp"] if row else [])
    if not profiles:
        return None
    if executable := find_program("dsh"):
        for profile in profiles:
            verify_profile(executable, get_dsh_home(), profile)
        scope = "" if row else f", in {' and '.join(profiles)} only"
        return f"dsh refused a bad edit{scope}"
    if row and not os.path.exists(os.path.join(get_dsh_home(), row.module)):
        raise StetError(f"its plugin {row.module} is missing; run `stet setup dsh` again")
    verify_server((row and row.command) or ["stet"])
    return "the plugin's server refused a bad edit, though `dsh` is not on the PATH"


def get_dsh_home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("DSH_HOME", "").strip() or "~/.dsh"))


@contextmanager
def _read_patch_file(*directories: str) -> Iterator[tuple[str, str]]:
    """Yield (path, text). A ValueError in the block becomes a StetError that names the path."""
    path = os.path.join(get_dsh_home(), *directories, "cordis.patch.yml")
    try:
        yield path, read_config(path) or ""
    except ValueError as error:
        raise StetError(f"cannot use {path}: {error}") from error


def _remove_row(*directories: str) -> bool:
    with _read_patch_file(*directories) as (path, text):
        if row := read_row(text):
            backup = read_config_backup(path)
            can_restore_backup = _is_only_addition(row, backup or "", text)
            replace_config(path, backup if can_restore_backup else delete_row(text))
    return row is not None


def _is_only_addition(row: PatchRow, old_text: str, new_text: str) -> bool:
    with suppress(ValueError):
        return read_row(old_text) is None and upsert_row(old_text, row) == new_text
    return False


def _has_plugin_package(profile: str) -> bool:
    """Whether `dsh plugin add` has installed the plugin in `profile`."""
    manifest = read_config(os.path.join(get_dsh_home(), "profiles", profile, "package.json"))
    return '"dsh-stet"' in (manifest or "")
