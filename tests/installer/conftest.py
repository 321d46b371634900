import os
import shutil
import sys

import pytest

from stet.cli.main import main
from tests.support import STET

AGENT_VARIABLES = (
    "CLAUDE_CONFIG_DIR GEMINI_CLI_HOME GEMINI_CLI_TRUST_WORKSPACE CODEX_HOME COPILOT_HOME DSH_HOME"
    " XDG_CONFIG_HOME"
).split()


@pytest.fixture
def add_program(tmp_path, monkeypatch):
    """Leaves only sh and git on the PATH. `add_program(name)` adds a program there."""
    (directory := tmp_path / "bin").mkdir()
    for name in ("sh", "git"):
        (directory / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(directory))
    return lambda name, target=sys.executable: os.symlink(target, directory / name)


@pytest.fixture
def home(plain_project, add_program, monkeypatch):
    """The home directory and working directory of a user who has no agent."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(plain_project.root))
    for name in AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(plain_project.root)
    return plain_project


@pytest.fixture
def run_stet(monkeypatch, capsys):
    """Runs the command in this process, and returns its status and all that it printed."""

    def run(*arguments, program=STET):
        monkeypatch.setattr(sys, "argv", [str(program), *arguments])
        return main(), "".join(capsys.readouterr())

    return run
