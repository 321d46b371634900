"""Real agents: a refused command, its retry, the turn summary, and the recovery."""

import re
import shlex

import pytest

from tests.e2e.agents import Claude
from tests.e2e.dsh.agent import Dsh
from tests.samples import ORIGINAL

USER_TEXT = f"{ORIGINAL}USER_WORK = 1\n"


@pytest.mark.parametrize("agent_class", [Claude, Dsh], ids=lambda agent_class: agent_class.name)
def test_refused_command_is_confirmed_summarized_and_restored(agent_class, repo, tmp_path):
    (home := tmp_path / "home").mkdir()
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    repo.write("app.py", USER_TEXT)
    with agent_class.model_class() as model:
        agent = agent_class(model, home, repo)
        agent.install_stet()
        command = agent.build_shell("git show HEAD:app.py > app.py")
        process = agent.run_conversation("start over", command, command)
        refusal, retry_result = model.list_tool_results()
    assert "stet refused" in refusal and "app.py (1 line)" in refusal
    assert "stet refused" not in retry_result
    assert repo.read("app.py") == ORIGINAL
    summary_pattern = r"Discarded: app.py \(1 line\)\. To restore it: (.*? --version \w+)"
    restore_command = re.search(summary_pattern, process.stdout + process.stderr)[1]
    assert agent.run(*shlex.split(restore_command)).returncode == 0
    assert repo.read("app.py") == USER_TEXT
