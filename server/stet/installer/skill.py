"""The skill that teaches an agent to recover lost work and to use the ledger."""

import os
import re
from contextlib import suppress
from pathlib import Path

from stet.executable import get_stet_shell_command
from stet.installer.config_files import replace_config

_COMMAND_START = re.compile(r"(?:^|(?<=`))stet(?= )", re.MULTILINE)


def install_skill(agent_directory: str) -> None:
    text = Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")
    text = _COMMAND_START.sub(lambda _: get_stet_shell_command(), text)
    replace_config(_get_skill_path(agent_directory), text)


def remove_skill(agent_directory: str) -> None:
    path = Path(_get_skill_path(agent_directory))
    replace_config(str(path), None)
    with suppress(OSError):  # directories that are not empty stay
        path.parent.rmdir()
        path.parent.parent.rmdir()


def _get_skill_path(agent_directory: str) -> str:
    return os.path.join(agent_directory, "skills", "stet-deadends", "SKILL.md")
