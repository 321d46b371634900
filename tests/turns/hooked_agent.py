"""Claude Code's hooks and stet's command line, both run in the test process for speed."""

import gc
import io
import json
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

from stet.cli.main import main
from tests.hooks.agents import ClaudeAgent


@dataclass
class CommandResult:
    exit_code: int
    stdout: bytes
    stderr: str

    @property
    def text(self):
        return self.stdout.decode()


def run_cli(project, *arguments, cwd="."):
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8") for _ in range(2))
    with (
        chdir(project.root / cwd),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        patch.object(sys, "argv", ["stet", *map(str, arguments)]),
    ):
        exit_code = main()
    gc.enable()
    stdout.flush()
    stderr.flush()
    return CommandResult(exit_code, stdout.buffer.getvalue(), stderr.buffer.getvalue().decode())


def run_json(project, *arguments, cwd="."):
    return json.loads(run_cli(project, *arguments, "--json", cwd=cwd).stdout)


def map_version_ids(project, path):
    """Map the bytes of each version of `path`, newest first, to its id."""
    version_ids = [version["id"] for version in run_json(project, "history", path)["versions"]]
    return {run_cli(project, "history", path, "--show", key).stdout: key for key in version_ids}


def run_shell(project, command, cwd="."):
    """Run `command` as the user, or as a tool whose events the test sends."""
    subprocess.run(
        ["bash", "-ec", command], cwd=project.root / cwd, check=True, capture_output=True
    )


class HookedAgent(ClaudeAgent):
    """Repeats a refused call, which confirms it."""

    def enter_directory(self, directory):
        self.common_fields["cwd"] = str(self.project.root / directory)

    def begin_call(self, call):
        """Return the event, for `end_call`."""
        for _ in range(2):
            event = self.build_before_event(call)
            response = self.send_event(event)
            assert "stet failed" not in response.user_message
            if response.decision is None:
                return event
        raise AssertionError(response.model_message)

    def end_call(self, event):
        response = self.send_event(event | {"hook_event_name": "PostToolUse", "tool_response": {}})
        assert "stet failed" not in response.user_message
        return response

    def perform_call(self, call, execute):
        event = self.begin_call(call)
        execute()
        return self.end_call(event)

    def run_command(self, command):
        directory = self.common_fields["cwd"]
        call = self.build_shell(command)
        return self.perform_call(call, lambda: run_shell(self.project, command, directory))

    def run_turn(self, *commands, prompt=None):
        self.send_prompt(prompt or " && ".join(commands))
        for command in commands:
            self.run_command(command)
        self.send_stop()
