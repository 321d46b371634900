"""Interactive programs under tmux, driven by keys and read from the screen."""

import json
import os
import re
import shlex

import pytest

from tests.support import find_program, wait_until


class Terminal:
    """Runs `command` in an agent's project and environment, in a tmux server of its own."""

    def __init__(self, agent, name, *command):
        self.agent = agent
        # An absolute socket path may be too long.
        socket_path = os.path.relpath(agent.home / name, agent.project.root)
        self._tmux = [find_program("tmux"), "-u", "-f", os.devnull, "-S", socket_path]
        # From 110 columns on, Claude Code shows a diff panel beside the conversation.
        self.run_tmux("new-session", "-d", "-x", "105", "-y", "250", shlex.join(command))

    def run_tmux(self, *arguments):
        return self.agent.run(*self._tmux, *arguments).stdout

    def close(self):
        self.run_tmux("kill-server")

    def send_keys(self, *keys):
        self.run_tmux("send-keys", *keys)

    def read_screen(self):
        """Return the screen's words, so that line wrapping does not matter."""
        return " ".join(self.run_tmux("capture-pane", "-p").split())

    def wait_for_pattern(self, pattern):
        """Return the match, once the screen has one."""
        try:
            return wait_until(lambda: re.search(pattern, self.read_screen()))
        except AssertionError:
            screen = self.run_tmux("capture-pane", "-p")
            pytest.fail(f"{pattern!r} is not on the screen:\n{re.sub(r'\n+', '\n', screen)}")

    def wait_for_text(self, text):
        self.wait_for_pattern(re.escape(text))


class ClaudeTerminal(Terminal):
    def __init__(self, agent, *arguments, name="claude.tmux"):
        settings = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(agent.project.root): {"hasTrustDialogAccepted": True}},
        }
        if not (agent.home / ".claude.json").exists():
            agent.write_config(".claude.json", json.dumps(settings))
        options = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash,EnterWorktree")
        super().__init__(agent, name, agent.program, *options, *arguments)

    def send_prompt(self, text):
        self.send_keys("-l", text)
        self.wait_for_text(f"❯ {text}")
        self.send_keys("Enter")

    def interrupt_turn(self):
        """Press Esc, and wait until the transcript records it."""

        def count_interrupts():
            transcripts = self.agent.home.glob(".claude/projects/*/*.jsonl")
            return sum(path.read_bytes().count(b"[Request interrupted") for path in transcripts)

        old_count = count_interrupts()
        self.send_keys("Escape")
        wait_until(lambda: count_interrupts() > old_count)
