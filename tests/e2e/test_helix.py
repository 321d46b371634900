"""Real Helix under tmux, with editors/helix/languages.toml."""

import os
import re
import shutil
import subprocess
import time
import tomllib

import pytest

from tests.lsp.samples import DAMAGED, ORIGINAL, PLACEHOLDER_LINE
from tests.support import CHECKOUT, STET, TIMEOUT_SECONDS, find_program

LANGUAGES = CHECKOUT / "editors/helix/languages.toml"


@pytest.fixture
def environment(tmp_path):
    (tmp_path / "config/helix").mkdir(parents=True)
    # Alone on the path, so that no server for Python adds its own diagnostics.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/stet").symlink_to(STET)
    return os.environ | {
        "PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}",
        "HOME": str(tmp_path),
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }


class Helix:
    def __init__(self, socket, directory, environment):
        self._command = [find_program("tmux"), "-u", "-f", os.devnull, "-S", socket]
        self._options = {"cwd": directory, "env": environment, "encoding": "utf-8"}

    def run_tmux(self, *arguments):
        return subprocess.check_output([*self._command, *arguments], **self._options)

    def send_keys(self, *keys):
        self.run_tmux("send-keys", *keys)

    def wait_for(self, words):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while words not in (screen := self.run_tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"no {words!r} in\n{screen}"
            time.sleep(0.1)


@pytest.fixture
def helix(repo, tmp_path, environment):
    """With a.py open. It and b.py are committed."""
    repo.write("a.py", ORIGINAL), repo.write("b.py", ORIGINAL)
    repo.commit_all()
    shutil.copy(LANGUAGES, tmp_path / "config/helix")
    statusline = '[editor.statusline]\nright = ["workspace-diagnostics"]\n'
    (tmp_path / "config/helix/config.toml").write_text(statusline)
    # The socket's path is relative, since an absolute one may be too long.
    editor = Helix("../tmux", repo.root, environment)
    editor.run_tmux("new-session", "-d", "-x", "160", "-y", "50", find_program("hx"), "a.py")
    editor.wait_for("def second")
    yield editor
    editor.run_tmux("kill-server")


def test_overwritten_files_are_reported_and_the_open_one_is_restored(helix, repo):
    repo.write("b.py", DAMAGED)
    helix.wait_for("W ● 1")
    helix.send_keys("Space", "D")
    helix.wait_for("b.py")
    helix.send_keys("C-c")

    repo.write("a.py", DAMAGED)
    helix.send_keys(f"{PLACEHOLDER_LINE + 1}G")
    helix.wait_for("Changed on disk")
    helix.send_keys(":reload", "Enter", f"{PLACEHOLDER_LINE + 1}G")
    helix.wait_for("existing code")
    helix.send_keys("Space", "k")
    helix.wait_for("the lost code")
    helix.send_keys("Space", "a")
    helix.wait_for("Restore 10 lines (second, third)")
    helix.send_keys("Enter")
    helix.wait_for("def third")
    helix.send_keys(":write", "Enter")
    helix.wait_for("written")
    assert repo.read("a.py") == ORIGINAL


def test_each_language_keeps_its_own_servers(tmp_path, environment):
    def list_servers():
        """By language. The table gives each further server a row with no name."""
        table = subprocess.check_output(
            [find_program("hx"), "--health", "languages"], cwd=tmp_path, env=environment, text=True
        )
        servers, name = {}, ""
        for row in re.sub(r"\x1b\[[\d;]*m", "", table).splitlines():
            name = row.partition(" ")[0] or name
            servers.setdefault(name, []).extend(re.findall(r"^.{11}[✘✓] (\S+)", row))
        return servers

    defaults = list_servers()
    shutil.copy(LANGUAGES, tmp_path / "config/helix")
    configured = list_servers()
    assert configured.keys() == defaults.keys()
    changed = [name for name in defaults if configured[name] != defaults[name]]
    assert len(changed) == len(tomllib.loads(LANGUAGES.read_text())["language"])
    for name in changed:
        assert configured[name] == [*defaults[name], "stet"]
