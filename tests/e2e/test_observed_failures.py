"""The real Claude Code is reminded of a failure in an earlier conversation."""

import os

import pytest

from tests.e2e.agents import Claude

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the scripted commands need bash")


def test_failure_is_recalled_in_next_conversation_until_cause_is_edited(repo, tmp_path):
    def run_conversation(*commands):
        with Claude.model_class() as model:
            agent = Claude(model, home, repo)
            agent.install_stet()
            agent.run_conversation("build it", *map(agent.build_shell, commands))
            return model.get_received_text()

    (home := tmp_path / "home").mkdir()
    repo.write("build.sh", "echo 'error: libvips not found' >&2; exit 1\n")
    reminder = 'output: "error: libvips not found"'
    assert reminder not in run_conversation("sh build.sh 2>&1 | tail", "sh build.sh; echo $?")
    assert reminder in run_conversation("sh build.sh")
    repo.write("build.sh", "echo 'error: libvips not found, so it is skipped'\n")
    assert "stet:" not in run_conversation("sh build.sh")
    assert not (repo.root / ".deadend").exists()
