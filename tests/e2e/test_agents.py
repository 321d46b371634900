"""Set-up, overrides and each agent's peculiarities. `test_agent_features` has the main scenario."""

import json
import os
import re
import shutil

import pytest

from stet.cli.main import main
from tests.acp.editor import start_editor
from tests.e2e.agents import Claude, Codex, Copilot, Gemini, OpenCode
from tests.e2e.conversations import run_steps
from tests.e2e.scripted_model import build_tool_call
from tests.ledger.cli_runner import CLEAR, check_command, record_entry
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, build_function
from tests.support import STET

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the scripted commands need bash")


@pytest.fixture(
    params=[Claude, Gemini, Codex, OpenCode, Copilot], ids=lambda agent_class: agent_class.name
)
def agent(request, repo, tmp_path):
    (home := tmp_path / "home").mkdir()
    repo.write("app.py", ORIGINAL)
    with request.param.model_class() as model:
        yield request.param(model, home, repo)


def only_agent(agent_class):
    return pytest.mark.parametrize("agent", [agent_class], ids=[agent_class.name], indirect=True)


def list_prompts(repo):
    turns = json.loads(repo.run_stet("turn", "list", "--json").stdout)["turns"]
    return [turn["prompt"] for turn in turns]


def test_retry_restore_ledger_and_uninstallation(agent, repo, tmp_path, monkeypatch):
    def generate_steps():
        yield agent.build_read("app.py")
        edit = agent.build_edit("app.py", build_function("parse"), PLACEHOLDER)
        yield edit
        assert repo.read("app.py") == ORIGINAL
        yield edit
        assert repo.read("app.py") == ORIGINAL.replace(build_function("parse"), PLACEHOLDER)
        repo.write("app.py", ORIGINAL)

        received_text = yield agent.build_shell("sh truncate.sh")
        yield agent.build_shell(re.findall(r"\S*stet restore app\.py", received_text)[-1])
        assert repo.read("app.py") == ORIGINAL

        repo.write("web/package.json", "[]")
        assert "is retired" in (yield agent.build_shell("sh build.sh", "web"))
        failing_call = agent.build_shell("echo 'Error: no luck'; exit 3")
        assert "the same way again" not in (yield failing_call)
        assert "the same way again" in (yield failing_call)

        repo.write("stet.toml", 'mode = "ask"')  # Nobody can be asked in a headless run.
        yield agent.build_read("app.py")
        for _ in range(2):
            received_text = yield agent.build_write("app.py", DAMAGED)
        assert "(parse, clean)" in received_text and repo.read("app.py") == ORIGINAL

        os.unlink(stet_copy)
        yield agent.build_write("app.py", DAMAGED)
        assert repo.read("app.py") == DAMAGED

    repo.write("truncate.sh", "sed -i '3,$d' app.py; false\n")
    repo.write("web/build.sh", "true\n")
    record_entry(repo, "sh build.sh", cwd="web")
    repo.commit_all()
    stet_copy = shutil.copy(STET, tmp_path / "stet")
    monkeypatch.setattr(agent, "run_stet", lambda *arguments: agent.run(stet_copy, *arguments))
    agent.install_stet()
    run_steps(agent, generate_steps())
    assert check_command(repo, "sh build.sh", cwd="web") == CLEAR
    assert "stet-deadends" in json.dumps(agent.model.requests[0])


def test_project_hooks_guard_alone_and_beside_other_hooks(agent, repo):
    def generate_steps():
        yield agent.build_read("app.py")
        assert "stet refused" in (yield agent.build_write("app.py", DAMAGED))
        assert repo.read("app.py") == ORIGINAL

    agent.environment["PATH"] += f":{os.path.dirname(STET)}"
    # Copilot CLI also runs a project's Claude Code hooks, so it reports each event twice.
    for name in {agent.name, "claude"}:
        assert agent.run_stet("setup", name, "--project").returncode == 0
    if isinstance(agent, Codex | Copilot):
        assert "untrusted" in agent.run_stet("doctor").stdout
    agent.trust_project()
    assert f"{agent.name:9}live" in agent.run_stet("doctor").stdout
    run_steps(agent, generate_steps())
    assert list_prompts(repo) == ["tidy"]


@only_agent(Claude)
def test_hook_without_shell_denies_and_grants_no_permission(agent, repo, monkeypatch):
    def generate_steps():
        yield agent.build_read("app.py")
        assert "stet refused" in (yield agent.build_write("app.py", DAMAGED))
        yield agent.build_write("new.py", ORIGINAL)
        assert "permission" in agent.model.list_tool_results()[-1]

    monkeypatch.setattr("stet.installer.hooks._IS_WINDOWS", True)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(agent.home / ".claude"))
    monkeypatch.setattr("sys.argv", [STET, "setup", "claude"])
    assert main() == 0
    agent.options = ("--permission-mode", "default", "-p")
    run_steps(agent, generate_steps())
    assert not (repo.root / "new.py").exists()


@only_agent(Claude)
async def test_proxy_checks_replace_all_in_claude_permission_request(agent, repo):
    repo.write("app.py", text := ORIGINAL + build_function("merge"))
    edit = agent.build_edit("app.py", build_function("merge"), PLACEHOLDER)
    edit["input"]["replace_all"] = True
    agent.model.add_steps(agent.build_read("app.py"), edit)
    command = (STET, "acp", "--", *agent.build_acp_command())
    async with start_editor(repo, *command, environment=agent.environment) as editor:
        await editor.agent.set_session_mode(session_id=editor.session_id, mode_id="default")
        assert "stet refused" in await editor.send_prompt("tidy")
    assert (repo.read("app.py"), editor.permission_requests) == (text, [])


@only_agent(Gemini)
def test_paths_that_gemini_corrects_are_guarded_and_recorded(agent, repo):
    def generate_steps():
        yield agent.build_write("@app.py", DAMAGED)
        yield agent.build_edit("rates.py", build_function("merge"), PLACEHOLDER)
        assert repo.read("app.py") == repo.read("src/rates.py") == ORIGINAL
        yield agent.build_edit("rates.py", "def rank(rows):", "def rank(rows=()):")

    repo.write("src/rates.py", ORIGINAL)
    agent.install_stet()
    run_steps(agent, generate_steps())
    assert json.loads(agent.run_stet("rewind", "--json").stdout)["restored"] == ["src/rates.py"]
    del agent.environment["GEMINI_CLI_TRUST_WORKSPACE"]
    assert "untrusted" in agent.run_stet("doctor").stdout


@only_agent(Gemini)
async def test_gemini_acp_turn_without_proxy_rewinds(agent, repo):
    agent.install_stet()
    agent.model.add_steps(agent.build_write("app.py", DAMAGED))
    command = agent.build_acp_command()
    async with start_editor(repo, *command, environment=agent.environment) as editor:
        editor.choices = ["allow_once"]
        await editor.send_prompt("tidy")
    assert json.loads(agent.run_stet("rewind", "--json").stdout)["restored"] == ["app.py"]


@only_agent(Codex)
def test_patch_through_shell_counts_as_one_call(agent, repo):
    def generate_steps():
        patch = agent.build_write("app.py", DAMAGED)["input"]["input"]
        received_text = yield agent.build_shell(f"apply_patch <<'EOF'\n{patch}EOF")
        assert "stet refused" in received_text and repo.read("app.py") == ORIGINAL
        yield agent.build_shell(f"apply_patch <<'EOF'\n{patch}EOF")
        assert repo.read("app.py") == DAMAGED

    agent.run_stet("setup", "codex")
    doctor = agent.run_stet("doctor")
    assert doctor.returncode == 1 and "/hooks" in doctor.stdout
    agent.install_stet()
    run_steps(agent, generate_steps())


@only_agent(OpenCode)
def test_patches_of_opencode_subagent_belong_to_user_turn(agent, repo):
    def build_patch(path, text):
        added_lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added_lines}*** End Patch"
        return build_tool_call("apply_patch", patchText=patch)

    agent.install_stet()
    agent.options = ("run", "--model", "local/gpt-5.5")
    agent.model.add_steps(
        build_patch("app.py", DAMAGED), build_patch("new.py", "x = 1"), task="dig"
    )
    agent.run_conversation(
        "tidy", build_tool_call("task", description="a", prompt="dig", subagent_type="general")
    )
    assert repo.read("app.py") == ORIGINAL and list_prompts(repo) == ["tidy"]
    assert json.loads(agent.run_stet("rewind", "--json").stdout)["deleted"] == ["new.py"]
