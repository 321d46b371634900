"""Installs stet as a user would, from the wheels that .ci/install/wheels has downloaded."""

import os
import subprocess
import sys

from tests.support import CHECKOUT, find_program


def run_uv(directory, *arguments):
    """Tools are installed in `directory`/tools, and their commands in `directory`/bin."""
    wheel_directory = CHECKOUT / ".tools" / "wheels"
    options = ["--python", sys.executable, "--no-index", "--find-links", wheel_directory]
    environment = os.environ | {
        "UV_TOOL_DIR": str(directory / "tools"),
        "UV_TOOL_BIN_DIR": str(directory / "bin"),
        "UV_CACHE_DIR": str(directory / "uv-cache"),
        "UV_NO_CONFIG": "1",
    }
    command = [find_program("uv"), *arguments, *options]
    subprocess.run(command, cwd=directory, env=environment, check=True)
