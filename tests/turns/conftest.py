import pytest

from tests.samples import ORIGINAL
from tests.turns.agent import Agent
from tests.turns.hooked_agent import HookedAgent


@pytest.fixture
def agent(repo):
    return Agent(repo)


@pytest.fixture
def project(repo, monkeypatch):
    """A repository with `app.py` committed, and some ignore rules."""
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    repo.write("app.py", ORIGINAL)
    repo.write(".gitignore", ".env\n.worktrees/\nnode_modules/\nlocal/\n*.log\n*.db\n")
    repo.commit_all()
    return repo


@pytest.fixture
def claude(project):
    return HookedAgent(project)
