"""The directories that stet uses outside a workspace."""

import os
import sys

lazy import platformdirs


def get_state_directory() -> str:
    """Return the private directory that holds the state of all workspaces."""
    is_default_on_macos = sys.platform == "darwin" and not os.environ.get("STET_HOME")
    if is_default_on_macos and os.path.isdir(directory := get_sandbox_state_directory()):
        return directory
    return _get_user_directory("XDG_STATE_HOME", "~/.local/state", is_roaming=False)


def get_sandbox_state_directory() -> str:
    """Return the state directory on macOS once `stet setup gemini` has moved it for the sandbox."""
    return os.path.expanduser("~/.cache/stet")


def get_config_directory() -> str:
    """Return the directory of the user's stet.toml."""
    return _get_user_directory("XDG_CONFIG_HOME", "~/.config", is_roaming=True)


def get_bundled_path(*parts: str) -> str:
    """Return the path of a data file that ships with stet. `parts` start at the project root."""
    package_directory = os.path.dirname(__file__)
    wheel_directory = os.path.join(package_directory, "bundled")
    if os.path.isdir(wheel_directory):
        return os.path.join(wheel_directory, *parts)
    return os.path.join(os.path.dirname(os.path.dirname(package_directory)), *parts)


def _get_user_directory(xdg_variable: str, xdg_default: str, *, is_roaming: bool) -> str:
    """platformdirs serves only Windows, which needs a system call.

    On Linux its import takes a fifth of a hook's budget. On macOS it follows the XDG variables,
    which an editor started from the Dock lacks, so it would use another store than a terminal.
    """
    if stet_home := os.environ.get("STET_HOME"):
        return os.path.abspath(os.path.expanduser(stet_home))
    if sys.platform == "win32":
        return platformdirs.user_data_dir("stet", appauthor=False, roaming=is_roaming)
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support/stet")
    return os.path.join(os.path.expanduser(os.environ.get(xdg_variable) or xdg_default), "stet")
