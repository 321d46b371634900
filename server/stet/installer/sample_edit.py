"""The damaging edit that `stet doctor` sends through each integration."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from stet.errors import StetError
from stet.executable import find_program
from stet.installer.hook_commands import build_portable_command, build_shell_arguments
from stet.storage.database import Database
from stet.text import sanitize_for_display

PLACEHOLDER = "# ... existing code ..."
DAMAGED_TEXT = f"def first():\n    return 2\n\n\n{PLACEHOLDER}\n"
_ORIGINAL_TEXT = (
    "def first():\n    return 1\n\n\ndef second(rows):\n    rows.sort()\n    return rows[0]\n"
)


@contextmanager
def create_sample_file() -> Iterator[Path]:
    """Yield a file in a temporary workspace. The workspace and its store are deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="stet-doctor-") as directory:
        root = os.path.realpath(directory)
        Path(root, ".git").mkdir()
        file = Path(root, "sample.py")
        file.write_text(_ORIGINAL_TEXT, encoding="utf-8")
        try:
            yield file
        finally:
            shutil.rmtree(Database(root).directory, ignore_errors=True)


def require_hook_refusal(
    agent_name: str, command: list[str] | None, build_event: Callable[[str], Mapping[str, object]]
) -> str:
    """Send the event for the sample file's path to `command`, and return what was verified.

    `command` is None for a project's hook. The project is untrusted, so the command that stet
    writes there is run in place of the one that it has now. Raises StetError.
    """
    if command is None and not find_program("stet"):
        raise StetError("the project's hooks do nothing, because `stet` is not on the PATH")
    portable_command = build_shell_arguments(build_portable_command(agent_name))
    if cause := _send_sample_edit(command or portable_command, build_event):
        advice = f"run `stet setup {agent_name}` again" if command else "check `stet` on the PATH"
        raise StetError(f"a bad edit was not refused cleanly ({cause}); {advice}")
    summary = ("its" if command else "the project's") + " hook refused a bad edit"
    is_on_path = find_program(agent_name)
    return summary if is_on_path else f"{summary}, though `{agent_name}` is not on the PATH"


def _send_sample_edit(
    command: list[str], build_event: Callable[[str], Mapping[str, object]]
) -> str | None:
    """Return why the edit was not refused, or None. Uses the user's settings and state."""
    with create_sample_file() as file:
        root = str(file.parent)
        try:
            result = subprocess.run(
                command,
                input=json.dumps({"cwd": root, **build_event(str(file))}),
                cwd=root,
                env=os.environ | {"CLAUDE_PROJECT_DIR": root},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=30,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return sanitize_for_display(str(error), 300)
    if failure := re.search(r'stet failed: [^"]*', result.stdout):
        return sanitize_for_display(failure[0], 300)
    if PLACEHOLDER in result.stdout and re.search(r'ecision": "(deny|ask)"', result.stdout):
        return None
    last_error_line = result.stderr.strip().rpartition("\n")[2]
    return sanitize_for_display(last_error_line or "the hook allowed it", 300)
