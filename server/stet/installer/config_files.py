"""Reading and replacing an agent's configuration files. A replaced file is backed up first."""

import os
import stat

from stet.directories import get_state_directory
from stet.errors import StetError
from stet.files import read_regular_file, write_file_atomically
from stet.paths import get_relative_path
from stet.storage.blobs import compute_hash
from stet.text import decode_text, encode_text

_MAX_CONFIG_BYTES = 16 << 20


class ProjectLinkError(StetError):
    """A project's configuration file resolves to a path outside the project."""


def read_config(path: str) -> str | None:
    """Return the text of `path`, or None if it does not exist."""
    try:
        content = read_regular_file(path, _MAX_CONFIG_BYTES)
    except StetError as error:
        raise StetError(f"{path} is {error}") from error
    if content is None and os.path.exists(path):
        raise StetError(f"{path} is not a regular file")
    return None if content is None else decode_text(content)


def replace_config(path: str, text: str | None) -> None:
    """Write `text` to the file that `path` resolves to, or delete that file if `text` is None."""
    old_text = read_config(path)
    if old_text == text:
        return
    backup_path = _get_backup_path(path)
    if old_text is not None:
        # A rename needs no write permission on the file, so it is checked explicitly.
        if not (os.access(path, os.W_OK) and os.stat(path).st_mode & stat.S_IWUSR):
            raise StetError(f"{path} is read-only; nothing was changed")
        os.makedirs(get_state_directory(), mode=0o700, exist_ok=True)
        os.makedirs(get_backup_directory(), mode=0o700, exist_ok=True)
        write_file_atomically(backup_path, encode_text(old_text), 0o600)
    elif os.path.exists(backup_path):
        os.unlink(backup_path)
    if text is None:
        os.unlink(os.path.realpath(path))
    else:
        os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
        write_file_atomically(path, encode_text(text))


def resolve_project_path(project_root: str, path: str) -> str:
    """Return `path` as an absolute path. A link must not lead out of the untrusted project."""
    absolute_path = os.path.join(project_root, *path.split("/"))
    if get_relative_path(project_root, absolute_path) is None:
        raise ProjectLinkError(f"{absolute_path} is a link that leads out of the project")
    return absolute_path


def read_config_backup(path: str) -> str | None:
    """Return the text of `path` before stet last replaced it, or None if stet created it."""
    return read_config(_get_backup_path(path))


def get_backup_directory() -> str:
    return os.path.join(get_state_directory(), "replaced")


def _get_backup_path(path: str) -> str:
    name = f"{compute_hash(os.fsencode(os.path.abspath(path)))[:12]}-{os.path.basename(path)}"
    return os.path.join(get_backup_directory(), name)
