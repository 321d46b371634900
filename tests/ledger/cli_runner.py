"""Runs `stet deadend` in the test process, which keeps large tables of cases fast."""

import json
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from subprocess import CompletedProcess
from unittest.mock import patch

from stet.cli.main import main

LEDGER = ".deadend/ledger.jsonl"
CLEAR, ERROR, USAGE, BLOCKED, SUSPECT, DECLINED = range(6)


def run_deadend(project, *arguments, cwd="."):
    stdout, stderr = (TextIOWrapper(BytesIO(), "utf-8", write_through=True) for _ in range(2))
    command = ["stet", "deadend", *map(str, arguments)]
    with (
        chdir(project.root / cwd),
        patch.object(sys, "argv", command),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        exit_code = main()
    outputs = (stream.buffer.getvalue().decode() for stream in (stdout, stderr))
    return CompletedProcess(command, exit_code, *outputs)


def run_deadend_json(project, *arguments, cwd="."):
    return json.loads(run_deadend(project, *arguments, "--json", cwd=cwd).stdout)


def record_entry(project, command, *arguments, anchor="package.json", cwd=".", title="it fails"):
    """Record an entry and return it. Creates `anchor` if it does not exist."""
    if not (project.root / cwd / anchor).exists():
        project.write(f"{cwd}/{anchor}", "{}")
    options = ("-t", title, "--cmd", command, "--anchor", anchor)
    return run_deadend_json(project, "record", *options, *arguments, cwd=cwd)["entry"]


def check_command(project, command, *arguments, cwd="."):
    """Return the exit code of `stet deadend check`."""
    return run_deadend(project, "check", "--cmd", command, *arguments, cwd=cwd).returncode
