"""Helpers for the tests of all front ends."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
STET = shutil.which("stet", path=os.path.dirname(sys.executable))
TIMEOUT_SECONDS = 90


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition still false after {TIMEOUT_SECONDS} s"
        time.sleep(0.05)
    return result


def wait_for_clock_tick():
    """Wait until the coarse file-system clock advances, so that new files get a later mtime."""
    now = time.time_ns()
    while True:
        with tempfile.TemporaryFile() as probe:
            if os.fstat(probe.fileno()).st_mtime_ns > now:
                return
        time.sleep(0.001)


def find_program(name):
    """Return the path of a program. If it is missing, the test skips, or fails in CI."""
    path = shutil.which(name, path=f"{CHECKOUT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not installed (.ci/run installs it)")
    return path


def run_with_full_disk(project, max_bytes, *arguments):
    """Run stet with a file size limit of `max_bytes`."""
    resource = pytest.importorskip("resource", reason="needs file size limits")
    return subprocess.run(
        [STET, *arguments],
        cwd=project.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes)),
    )


class Project:
    """A scratch workspace, used as a user would use it."""

    def __init__(self, root):
        self.root = root

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def write_settled(self, path, content):
        """Write atomically with an old mtime, so that the server expects no further writes."""
        temporary_file = self.write(f"../{self.root.name}.draft", content)
        os.utime(temporary_file, (1e9, 1e9))
        temporary_file.replace(self.root / path)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def run_git(self, *arguments):
        return subprocess.run(
            ["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def commit_all(self, message="change"):
        self.run_git("add", "-A")
        self.run_git("commit", "-q", "--allow-empty", "-m", message)

    def run_stet(self, *arguments, cwd=".", stdin=""):
        return subprocess.run(
            [STET, *map(str, arguments)],
            cwd=self.root / cwd,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
