"""The rule `discarded-work` and the turn summary, through the hooks and the CLI."""

import os
import shlex
import shutil
import subprocess

import pytest

from stet.history import recording
from tests.discards.sandbox import Sandbox
from tests.hooks.agents import AGENT_CLASSES, ClaudeAgent
from tests.samples import ORIGINAL
from tests.support import STET, Project, wait_for_clock_tick

USER_TEXT = ORIGINAL + "def user_work():\n    return 'only copy'\n"


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    setup = f"""
    printf %s {shlex.quote(ORIGINAL)} > app.py
    printf '.env\\nlocal/\\n' > .gitignore
    echo 'git reset -q --hard; git clean -qfd' > reset.sh
    git init -qb main --template= && git add -A && git commit -qm initial
    """
    return Sandbox(tmp_path_factory.mktemp("template"), (), setup).root


@pytest.fixture
def project(plain_project, template_directory, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("PATH", f"{os.path.dirname(STET)}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    shutil.copytree(template_directory, plain_project.root, dirs_exist_ok=True)
    return plain_project


@pytest.fixture
def agent(project):
    return ClaudeAgent(project)


def run_shell(project, command):
    subprocess.run(["bash", "-c", command], cwd=project.root, check=True, capture_output=True)
    wait_for_clock_tick()


def send_command(agent, command):
    return agent.send_before(agent.build_shell(command))


def confirm_command(agent, command):
    assert send_command(agent, command).decision == "deny"
    return agent.run_command(command)


@pytest.mark.parametrize(
    ("own_command", "command"),
    [
        ("echo 1 > new.py; echo '}' >> app.py", "git checkout . && git clean -fd"),
        ("sed -i 2d app.py", "git restore app.py"),
        ("mkdir local ~/probe; echo 1 | tee local/a .env > ~/probe/a", "rm -r local .env ~/probe"),
        ("echo 1 > new.py; git stash -u", "git stash drop"),
        (
            "git switch -c a; echo 1 > a; git add a; git commit -m a; git switch -",
            "git branch -D a",
        ),
        ("echo 1 >> app.py; git commit -am a", "git reset --hard HEAD~1"),
        ("git init -q clone; git -C clone commit --allow-empty -m a", "rm -rf clone"),
    ],
)
def test_own_work_from_an_earlier_turn_is_discarded_silently(agent, own_command, command):
    agent.send_prompt()
    agent.run_command(own_command)
    agent.send_prompt()
    assert send_command(ClaudeAgent(agent.project, "other"), command).decision == "deny"
    assert agent.run_command(command).body == agent.before_response.body == {}
    assert agent.send_stop().body == {}


@pytest.mark.parametrize(
    ("user_command", "own_command", "command"),
    [
        ("echo user >> app.py", "echo agent >> app.py", "git checkout app.py"),
        ("echo user >> app.py", "git stash", "git stash drop"),
        ("echo user >> app.py", "git stash; git stash pop", "git reset --hard"),
        ("echo user > a.md", "mv a.md b.md", "rm b.md"),
        (
            "echo user > a.md",
            "git switch -c a; git add .; git commit -m a; git switch -",
            "git branch -D a",
        ),
        ("echo A=user > .env", "echo B=1 >> .env", "rm .env"),
        ("echo user > ~/a.md", "mv ~/a.md ~/b.md", "rm ~/b.md"),
        ("sed -i 2d app.py", "touch other", "git checkout ."),
        (
            "echo user >> app.py; git add .; git show HEAD:app.py > app.py",
            "touch other",
            "git reset --hard",
        ),
        (
            "git update-index --skip-worktree app.py; echo user >> app.py",
            "touch other",
            "rm app.py",
        ),
    ],
)
def test_user_work_stays_protected_after_agent_touches_it(
    agent, user_command, own_command, command
):
    run_shell(agent.project, user_command)
    agent.send_prompt()
    agent.run_command(own_command)
    assert send_command(agent, command).decision == "deny"


def test_user_edit_of_own_file_during_turn_is_protected(agent):
    agent.send_prompt()
    agent.save_file("new.py", "agent = 1\n")
    agent.project.write("new.py", "agent = 1\nuser = 2\n")
    assert "new.py (1 line)" in send_command(agent, "rm new.py").model_message


@pytest.mark.parametrize(
    ("own_command", "command"),
    [
        ("cp app.py backup.txt", "git checkout app.py"),
        ("cp app.py backup.txt", "rm backup.txt"),
        ("git stash; git stash apply", "git stash drop"),
        ("git stash; git stash apply", "git checkout ."),
        ("touch other", "git diff > ~/app.patch && git checkout ."),
        ("touch other", "gzip app.py"),
        ("touch other", "git stash"),
    ],
)
def test_work_with_another_copy_passes_silently(agent, own_command, command):
    agent.project.write("app.py", USER_TEXT)
    agent.send_prompt()
    agent.run_command(own_command)
    assert agent.run_command(command).body == agent.before_response.body == {}


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("../home/thesis/draft.md", "rm -rf ~/thesis"),
        ("../home/.bashrc", "echo 'alias a=b' > ~/.bashrc"),
        (".env", "cp reset.sh .env"),
        ("app.py", "git checkout -- ."),
    ],
)
def test_confirmed_command_is_undone_by_plain_restore(agent, path, command):
    agent.project.write(path, USER_TEXT)
    agent.send_prompt()
    confirm_command(agent, command)
    assert "Discarded" in agent.send_stop().user_message
    assert agent.project.run_stet("restore", path).returncode == 0
    assert agent.project.read(path) == USER_TEXT


@pytest.mark.parametrize(
    ("user_command", "command"),
    [
        ("echo user >> app.py; git stash", "git stash clear"),
        (
            "git switch -c a; echo user >> app.py; git commit -am a",
            "git switch main; git branch -D a",
        ),
        ("echo user >> app.py; git add .; git show HEAD:app.py > app.py", "git reset --hard"),
    ],
)
def test_summary_command_restores_git_object(agent, user_command, command):
    run_shell(agent.project, user_command)
    agent.send_prompt()
    confirm_command(agent, command)
    summary_lines = agent.send_stop().user_message.split("\n")
    run_shell(agent.project, summary_lines[1].partition("To restore it: ")[2])
    assert send_command(ClaudeAgent(agent.project, "other"), command).decision == "deny"


def test_summary_command_restores_commits_of_moved_branch(agent):
    run_shell(agent.project, "echo user >> app.py; git commit -am a")
    agent.send_prompt()
    confirm_command(agent, "git reset --hard HEAD~1")
    summary_line = agent.send_stop().user_message.split("\n")[1]
    assert "branch main (unmerged commits, 1 line)" in summary_line
    run_shell(agent.project, summary_line.partition("To restore it: ")[2])
    run_shell(agent.project, "git grep -w user $(git rev-list --branches)")


@pytest.mark.parametrize("command", ["rm -rf .git", "rm -rf ../project", "rm large.bin"])
def test_unsavable_target_is_not_confirmed_by_retry(agent, monkeypatch, command):
    monkeypatch.setattr(recording, "MAX_SAVED_FILE_BYTES", 10)
    agent.project.write("large.bin", b"\0" * 11)
    responses = [send_command(agent, command) for _ in range(2)]
    assert [response.decision for response in responses] == ["deny", "deny"]
    assert "stet cannot save" in responses[1].model_message


def test_retry_after_target_changed_is_refused_again(agent):
    for text in ("first\n", "second\n"):
        agent.project.write("a.md", text)
        assert send_command(agent, "rm a.md").decision == "deny"


def test_ask_mode_leads_with_one_line_and_declined_call_has_no_summary(agent):
    agent.project.write("stet.toml", 'mode = "ask"\n')
    agent.project.write(".env", "KEY=secret\n")
    agent.send_prompt()
    response = send_command(agent, "rm .env")
    assert response.decision == "ask"
    assert response.model_message.startswith("stet: The command discards .env (1 line).\n")
    assert "secret" not in str(response.body)
    assert agent.send_stop().body == {}


@pytest.mark.parametrize(("level", "has_summary"), [("off", False), ("notice", True)])
def test_rule_level_lets_command_pass(agent, level, has_summary):
    agent.project.write("stet.toml", f'[rules]\ndiscarded-work = "{level}"\n')
    agent.project.write("a.md", "user\n")
    agent.send_prompt()
    agent.run_command("rm a.md")
    assert bool(agent.send_stop().user_message) == has_summary


@pytest.mark.parametrize("name", ["app.py", "-a b's $(c)\n\udcff.py"])
def test_loss_by_script_is_reported_with_working_restore_command(agent, name):
    agent.project.write(name, USER_TEXT)
    agent.send_prompt()
    _, line = agent.run_command("sh reset.sh").model_message.split("\n")
    run_shell(agent.project, line[line.index("stet restore") :])
    assert agent.project.read(name) == USER_TEXT
    assert agent.send_stop().body == {}


@pytest.mark.parametrize("agent_class", AGENT_CLASSES)
def test_summary_lists_discard_damage_and_retry_once(project, agent_class):
    agent = agent_class(project)
    project.write("notes.md", "one\ntwo\n")
    agent.send_prompt()
    confirm_command(agent, "rm notes.md")
    agent.run_command("sed -i '3,$c # ... rest of the code unchanged ...' app.py")
    response = agent.send_stop()
    labels = [line.partition(":")[0] for line in response.user_message.split("\n")]
    assert labels == [
        "stet",
        "Discarded",
        "Still damaged",
        "Confirmed by a retry",
        "To restore the lost code",
        "To undo the whole turn",
    ]
    assert "notes.md (2 lines)" in response.user_message
    assert list(response.body) == ["systemMessage"]
    assert agent.send_stop().body == {}


def test_summary_omits_damage_that_the_turn_repaired(agent):
    agent.send_prompt()
    assert "damaged" in agent.run_command("sed -i '3,$d' app.py").model_message
    agent.run_command("git checkout app.py")
    assert agent.send_stop().body == {}


def test_summary_covers_the_part_of_a_turn_in_a_worktree(agent):
    run_shell(agent.project, "git worktree add ../linked; echo user > ../linked/a.md")
    agent.send_prompt()
    linked_agent = ClaudeAgent(Project(agent.project.root.with_name("linked")))
    confirm_command(linked_agent, "rm a.md")
    summary = agent.send_stop().user_message
    assert f"in {linked_agent.project.root}\nDiscarded: a.md (1 line)" in summary


def test_nested_repositories_are_assessed_by_their_own_state(agent):
    setup = "git clone . ../upstream; git clone ../upstream clone"
    setup += "; git -c protocol.file.allow=always submodule add ../upstream sub"
    setup += "; echo user >> sub/app.py"
    run_shell(agent.project, setup)
    assert send_command(agent, "rm -rf clone").body == {}
    for command in ("git submodule deinit -f sub", "git reset --hard --recurse-submodules"):
        assert "sub/app.py (1 line)" in send_command(agent, command).model_message
    run_shell(agent.project, "git -C clone commit --allow-empty -m local")
    assert "clone/.git (the repository" in send_command(agent, "rm -rf clone").model_message


@pytest.mark.parametrize(
    ("path", "expected_decision"),
    [(".m2/settings.xml", "deny"), ("tmp/notes.md", "deny"), (".m2/repository/a.jar", None)],
)
def test_only_caches_in_home_directory_are_disposable(agent, path, expected_decision):
    agent.project.write(f"../home/{path}", "user\n")
    assert send_command(agent, f"rm ~/{path}").decision == expected_decision


@pytest.mark.parametrize(
    ("own_command", "command", "expected_decision"),
    [
        ("head -n -3 app.py > a.py; tail -n 3 app.py > b.py", "rm app.py", None),
        ("head -n -3 app.py > a.py; tail -n 3 app.py > b.py", "rm app.py b.py", "deny"),
        ("git diff > work.patch", "git checkout app.py", None),
    ],
)
def test_lines_moved_by_earlier_call_count_as_copy(agent, own_command, command, expected_decision):
    agent.project.write("app.py", ORIGINAL + "".join(f"user_{index} = 1\n" for index in range(6)))
    agent.send_prompt()
    agent.run_command(own_command)
    assert send_command(agent, command).decision == expected_decision


@pytest.mark.parametrize(
    ("worktree", "command"),
    [
        ("local/fix-cache", "git worktree remove --force local/fix-cache"),
        ("local/tmp/feature", "rm -rf local/tmp"),
    ],
)
def test_dirty_worktree_with_name_of_output_directory_is_protected(agent, worktree, command):
    run_shell(agent.project, f"git worktree add {worktree}; echo user > {worktree}/a.md")
    assert f"{worktree}/a.md (1 line)" in send_command(agent, command).model_message
