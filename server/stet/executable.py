"""Locating programs, including this installation of stet, whatever the working directory."""

import os
import sys
lazy import shlex


def find_program(name: str) -> str | None:
    """Return the absolute path of the program `name` on PATH.

    Unlike `shutil.which` and `subprocess`, this never searches the working directory, which
    Windows does by default. That directory may be an untrusted repository.
    """
    suffixes = (".exe", ".cmd", ".bat") if os.name == "nt" else ("",)
    for directory in filter(os.path.isabs, os.get_exec_path()):
        for suffix in suffixes:
            path = os.path.join(directory, name + suffix)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def get_stet_command() -> list[str]:
    """Symbolic links are not resolved, since an installer's link stays valid after an upgrade."""
    script_path = os.path.abspath(sys.argv[0])
    if os.path.basename(script_path) in ("stet", "stet.exe"):
        return [script_path]
    # Without -P, a `stet` or `json` module in the user's repository would be imported.
    return [sys.executable, "-P", "-m", "stet"]


def get_stet_shell_command() -> str:
    """Return the command to suggest to a model, whose PATH may lack stet's virtual environment."""
    return "stet" if find_program("stet") else join_shell_words(get_stet_command())


def join_shell_words(words: list[str]) -> str:
    return shlex.join(word.replace(os.sep, "/") for word in words)
