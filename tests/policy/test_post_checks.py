"""After a shell command: the files that it changed."""

import json
import subprocess

import pytest

from tests.hooks.agents import build_tool_call
from tests.samples import DAMAGED, NAMES, ORIGINAL, PLACEHOLDER, build_module

HEREDOC = f"cat > app.py <<'END'\n{DAMAGED}END\n"


@pytest.fixture(autouse=True)
def allow_discards(project):
    """Otherwise most of these commands would be refused before they run."""
    project.write("stet.toml", 'rules.discarded-work = "off"\n')


def run_suggested_command(project, response, cwd="."):
    command = response.model_message.rpartition("run: ")[2]
    subprocess.run(["bash", "-c", command], cwd=project.root / cwd, check=True)


@pytest.mark.parametrize("exit_code", [0, 1])
def test_damaging_command_with_any_exit_code_is_reported(agent, exit_code):
    response = agent.run_command(f"{HEREDOC}exit {exit_code}")
    assert response.decision is None
    assert f"app.py:7: `{PLACEHOLDER.strip()}`" in response.model_message
    assert response.model_message.endswith("stet restore app.py")


@pytest.mark.parametrize("command", [HEREDOC, "sed -i.bak '3,$d' app.py", "sort app.py > app.py"])
def test_suggested_restore_command_recovers_uncommitted_text(claude, repo, command):
    repo.write("app.py", build_module(*NAMES[:2]))
    repo.commit_all()
    repo.write("app.py", ORIGINAL)
    run_suggested_command(repo, claude.run_command(command))
    assert repo.read("app.py") == ORIGINAL


def test_suggested_restore_command_in_subdirectory_quotes_path(claude, project):
    project.write("it's here/$a b.py", ORIGINAL)
    claude.common_fields["cwd"] = str(project.root / "it's here")
    run_suggested_command(project, claude.run_command(": > '$a b.py'"), cwd="it's here")
    assert project.read("it's here/$a b.py") == ORIGINAL


@pytest.mark.parametrize(
    "command",
    [
        "sed -i.bak s/rows/items/g app.py",
        "sed -i.bak '17,$d' app.py",
        "rm app.py",
        "echo passed > tests.log",
        "mv app.py main.py",
        "mv app.py core.py; echo 'from core import *' > app.py",
        "tr -d '\\n' < rows.json > joined; mv joined rows.json",
        f"echo '{PLACEHOLDER}' > new.py",
    ],
)
def test_command_with_ordinary_changes_is_not_reported(claude, project, command):
    project.write("tests.log", "failed\n" * 100)
    project.write("rows.json", json.dumps(list(range(100)), indent=2))
    assert claude.run_command(command).body == {}


def test_command_after_preexisting_damage_is_not_reported(claude, project):
    claude.send_prompt()
    project.write("app.py", DAMAGED)
    assert claude.run_command("echo 'x = 1' >> app.py").body == {}


def test_branch_switch_is_not_reported(claude, repo):
    repo.write("app.py", DAMAGED)
    repo.commit_all()
    repo.run_git("switch", "-qc", "work")
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    assert claude.run_command("git switch -q main").body == {}


def test_damage_committed_by_same_command_is_reported(claude, repo):
    repo.commit_all()
    assert (
        "that call damaged"
        in claude.run_command(f"{HEREDOC}sleep 0.02; git commit -qam tidy").model_message
    )


def test_damage_by_mcp_tool_is_reported(claude, project):
    response = claude.perform_call(
        build_tool_call("mcp__files__write"), lambda: project.write("app.py", DAMAGED)
    )
    assert "damaged 1 file" in response.model_message


def test_report_for_many_files_is_truncated(claude, project):
    for number in range(12):
        project.write(f"f{number}.py", ORIGINAL)
    message = claude.run_command("for f in f*.py; do : > $f; done").model_message
    assert "damaged 12 files" in message and message.count("stet restore") == 8


def test_post_check_on_timeout_reports_unchecked_files(claude, monkeypatch):
    monkeypatch.setattr("stet.policy.damage_report._TIMEOUT_SECONDS", 0)
    assert "did not check 1 changed file" in claude.run_command(HEREDOC).user_message
