"""Data that the released commit dc5543d wrote. Never regenerate the files in fixtures/.

store-v1.db.xz is the store of the files in workspace.json, after this sequence:

1. Turn 1 (Claude Code hooks, session "first") appends to app.py, and deletes the uncommitted
   notes.txt and data.bin.
2. Turn 2 (`stet turn`, session "second") adds added.py, and is rewound.
3. Turn 3 is the message "first message" of the chat "chat".
4. The server sees watched.py gain the function `extra`, and then lose three functions.
5. A placeholder in accepted.py is accepted, and one in repaired.py is restored.

home.json is a home directory after `stet setup` for claude, gemini, codex and dsh.
"""

import json
import lzma
import shutil
from functools import cache
from pathlib import Path

import pytest

from stet.storage.database import Database
from tests.support import CHECKOUT, STET, Project

FIXTURES = Path(__file__).with_name("fixtures")


def read_fixture_files(name):
    return json.loads((FIXTURES / name).read_text(encoding="utf-8"))


@cache
def read_released_store():
    return lzma.decompress((FIXTURES / "store-v1.db.xz").read_bytes())


def install_released_store(project):
    """Replace the project's store with the released one."""
    store_path = Path(Database(str(project.root)).path)
    shutil.rmtree(store_path.parent, ignore_errors=True)
    store_path.parent.mkdir(parents=True)
    store_path.write_bytes(read_released_store())


@pytest.fixture
def released_project(repo):
    files = read_fixture_files("workspace.json")
    for path in ("README", "package.json"):
        repo.write(path, files.pop(path))
    repo.commit_all()
    for path, text in files.items():
        repo.write(path, text)
    install_released_store(repo)
    return repo


@pytest.fixture
def released_home(tmp_path, monkeypatch):
    home = Project(tmp_path.resolve() / "home")
    for path, text in read_fixture_files("home.json").items():
        home.write(path, text.replace("$STET", STET).replace("$CHECKOUT", str(CHECKOUT)))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home.root))
    for name in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "CODEX_HOME", "DSH_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return home
