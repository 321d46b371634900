"""Shared code. Each `bench/TOPIC.py` has `run_benchmarks(inputs)`, which yields `Row`s."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

STET = shutil.which("stet", path=os.path.dirname(sys.executable))
BARE_PYTHON = [sys.executable, "-c", "import json"]


@dataclass
class Row:
    """One figure beside its baseline. With no baseline, `target` bounds the figure itself."""

    name: str
    value: float
    baseline: float | None = None
    baseline_name: str = ""
    target: float | None = None
    unit: str = "ms"

    @property
    def score(self):
        return self.value if self.baseline is None else self.value / self.baseline


@dataclass
class Inputs:
    """Clones of real projects, and a scratch directory that is removed afterwards."""

    large: Path
    histories: list[Path]
    scratch: Path

    def create_directory(self):
        return Path(tempfile.mkdtemp(dir=self.scratch)).resolve()

    def create_checkout(self, source=None):
        """A fresh work tree of `source`, by default the large project."""
        target = self.create_directory()
        run(["git", "clone", "-q", "--shared", source or self.large, target])
        return target


def run(command, cwd=None, stdin=b"", allowed=(0,)):
    result = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True)
    if result.returncode not in allowed:
        raise RuntimeError(f"{command} exited {result.returncode}: {result.stderr.decode()}")
    return result.stdout


def measure_milliseconds(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def measure_cpu_milliseconds(action):
    """Return the user and system time of the processes that `action` runs, with their children."""
    start = os.times()
    action()
    end = os.times()
    return 1000 * (
        end.children_user + end.children_system - start.children_user - start.children_system
    )


def measure_medians(*actions, rounds=21):
    """Return each action's median time. The actions alternate, so that noise affects all."""
    times = [[measure_milliseconds(action) for action in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]
