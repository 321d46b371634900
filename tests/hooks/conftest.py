import pytest

from tests.hooks.agents import AGENT_CLASSES, ClaudeAgent, CodexAgent, GeminiAgent
from tests.samples import ORIGINAL


@pytest.fixture
def project(plain_project, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    plain_project.write("app.py", ORIGINAL)
    return plain_project


@pytest.fixture(params=AGENT_CLASSES, ids=lambda agent_class: agent_class.name)
def agent(request, project):
    return request.param(project)


@pytest.fixture
def claude(project):
    return ClaudeAgent(project)


@pytest.fixture
def gemini(project):
    return GeminiAgent(project)


@pytest.fixture
def codex(project):
    return CodexAgent(project)
