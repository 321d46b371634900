"""The command lines that start `stet hook`.

Each exits with 0 if stet is not installed, because some agents treat a failure as a denial.
"""

import os

from stet.executable import find_program, get_stet_command, join_shell_words


def build_posix_command(agent_name: str) -> str:
    return f"{join_shell_words(get_stet_command())} hook {agent_name} || exit 0"


def build_powershell_command(agent_name: str) -> str:
    quoted_words = " ".join("'" + word.replace("'", "''") + "'" for word in get_stet_command())
    return f"try {{ & {quoted_words} hook {agent_name} }} catch {{}}; exit 0"


def build_portable_command(agent_name: str) -> str:
    """For a committed file: it has no absolute path, and runs in both sh and PowerShell.

    The redirection hides "command not found". PowerShell reads its target as an unset variable.
    """
    return f"stet hook {agent_name} 2>${{null-/dev/null}}; exit 0"


def build_shell_arguments(command: str) -> list[str]:
    """Return the process arguments with which an agent runs `command` on this system."""
    if os.name == "nt" and not command.endswith("|| exit 0"):
        return [find_program("powershell") or "powershell", "-NoProfile", "-Command", command]
    return [find_program("sh") or "/bin/sh", "-c", command]
