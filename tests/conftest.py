import compileall
import os

import pytest
from hypothesis import settings

from tests.support import CHECKOUT, STET, Project
lazy from tests.lsp.client import Client

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Under PYTHONDONTWRITEBYTECODE, each stet subprocess would otherwise compile its source."""
    compileall.compile_dir(CHECKOUT / "server", quiet=1)
    # Suggested commands name `stet` only if it is on PATH, as it is after an installation.
    os.environ["PATH"] = os.path.dirname(STET) + os.pathsep + os.environ["PATH"]


@pytest.fixture(autouse=True)
def stet_home(tmp_path_factory, monkeypatch):
    """Isolates every test from the user's own state, settings and git configuration."""
    home = tmp_path_factory.mktemp("stet-home")
    monkeypatch.setenv("STET_HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    return home


@pytest.fixture
def plain_project(tmp_path):
    """A workspace without git."""
    root = tmp_path.resolve() / "project"
    root.mkdir()
    return Project(root)


@pytest.fixture
def repo(plain_project):
    """A workspace that is a git repository with no commit yet."""
    plain_project.run_git("init", "-q", "-b", "main")
    return plain_project


@pytest.fixture
def start_server():
    """`start_server(*workspace_folders)` runs `stet serve` and returns its Client."""
    clients = []

    def start(*workspace_folders, **options):
        clients.append(Client(*workspace_folders, **options))
        return clients[-1]

    yield start
    for client in clients:
        client.stop()
