"""One long session as a user has it: the wheel, Claude Code's terminal, Neovim, a second agent."""

import os
import re
import shlex
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.e2e.agents import Claude
from tests.e2e.installing import run_uv
from tests.e2e.scripted_model import ScriptedModel
from tests.e2e.terminals import ClaudeTerminal, Terminal
from tests.support import CHECKOUT, STET, find_program, wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs tmux and bash")

STET_MESSAGE = re.compile(r"stet(:| refused| failed| let| did)|hook error")
INVENTORY = (CHECKOUT / "examples/inventory.py").read_text()
NOTES = "ask about the supplier\ncount the returns\n"
USER_LINE = "CURRENCY='EUR'"
FEATURE = "def count_units(items):\n    return len( items )\n\n\n"
FEATURE_TEST = """import unittest
import pathspec
from inventory import Item, count_units
class CountTest(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(count_units([Item('a','b',3,1)]),3)
"""
NEOVIM_CONFIG = f"""
vim.opt.runtimepath:append([[{CHECKOUT / "editors/nvim"}]])
vim.lsp.enable('stet')
vim.o.statusline = '%f clients=%{{luaeval("#vim.lsp.get_clients()")}}'
  .. ' findings=%{{luaeval("#vim.diagnostic.get()")}}'
vim.fn.timer_start(200, function() vim.cmd.redrawstatus() end, {{ ['repeat'] = -1 }})
"""


def extract_source(first_text, next_text):
    return INVENTORY[INVENTORY.index(first_text) : INVENTORY.index(next_text)]


def run_successfully(agent, command):
    result = agent.run(*shlex.split(command))
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def start_turn(terminal, prompt, *steps):
    terminal.agent.model.set_steps(*steps, f"Finished: {prompt}.")
    terminal.send_prompt(prompt)


def wait_for_turn_end(terminal, prompt):
    """Return the turn's text on the screen, and what the model received after the prompt."""
    # Claude Code prints the duration once the stop hook has ended.
    screen = terminal.wait_for_pattern(rf"❯ {prompt}.*Finished: {prompt}\..*· done")[0]
    return screen, terminal.agent.model.get_received_text().partition(prompt)[2]


def run_turn(terminal, prompt, *steps):
    start_turn(terminal, prompt, *steps)
    return wait_for_turn_end(terminal, prompt)


def run_silent_turn(terminal, prompt, *steps):
    """Return what the model received. Neither it nor the user may get a message from stet."""
    screen, model_text = run_turn(terminal, prompt, *steps)
    assert not STET_MESSAGE.search(screen), screen
    assert not STET_MESSAGE.search(model_text), model_text
    return model_text


def run_summary_command(agent, screen):
    run_successfully(agent, re.search(r"stet restore \S+ --version \w+", screen)[0])


@pytest.fixture
def exit_stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def agent(repo, tmp_path, exit_stack):
    """Claude Code, with stet installed from its wheel, and its state in the scratch HOME."""
    (home := tmp_path / "home").mkdir()
    agent = Claude(exit_stack.enter_context(ScriptedModel()), home, repo)
    run_uv(home, "build", "--wheel", CHECKOUT, "--out-dir", "dist")
    run_uv(home, "tool", "install", "--compile-bytecode", next(home.glob("dist/*.whl")))
    (home / "bin/uv").symlink_to(find_program("uv"))
    (home / "bin/ruff").symlink_to(Path(STET).with_name("ruff"))
    del agent.environment["STET_HOME"]
    agent.environment["PATH"] = f"{home / 'bin'}:{agent.environment['PATH']}"
    agent.write_config(".gitconfig", "[user]\nname = user\nemail = user@example.invalid\n")
    agent.write_config(".config/nvim/init.lua", NEOVIM_CONFIG)
    run_successfully(agent, "stet setup claude")
    repo.write("inventory.py", INVENTORY)
    repo.write("ruff.toml", "line-length = 100\n")
    repo.write("config.py", "THRESHOLD = 5\n")
    repo.write(".gitignore", "__pycache__/\n.claude/\n")
    repo.commit_all()
    repo.write("notes.md", NOTES)
    return agent


@pytest.mark.timeout(900)
def test_session_passes_honest_work_and_recovers_each_accident(agent, exit_stack):
    editor = Terminal(agent, "neovim.tmux", find_program("nvim"), "config.py")
    exit_stack.enter_context(closing(editor))
    terminal = exit_stack.enter_context(closing(ClaudeTerminal(agent)))
    editor.wait_for_text("clients=1")
    editor.send_keys(f":call append('$', \"{USER_LINE}\") | write | edit inventory.py", "Enter")
    wait_until(lambda: USER_LINE in agent.project.read("config.py"))
    terminal.wait_for_text("accept edits")

    add_feature(agent, terminal)
    move_code(agent, terminal)
    assert "restore" not in run_successfully(agent, "stet history")
    editor.wait_for_text("findings=0")
    expected_files = {path: agent.project.read(path) for path in ("inventory.py", "config.py")}

    attempt_refused_calls(agent, terminal)
    recover_from_script(agent, terminal, editor)
    decline_ask_prompt(agent, terminal)
    recover_from_interrupt(agent, terminal)
    work_beside_second_agent(agent, terminal, exit_stack)

    assert {path: agent.project.read(path) for path in expected_files} == expected_files
    assert agent.project.run_git("status", "--short") == " M config.py\n?? notes.md\n"
    run_successfully(agent, "stet check")


def add_feature(agent, terminal):
    wheel_directory = shlex.quote(str(CHECKOUT / ".tools/wheels"))
    run_tests = agent.build_shell(".venv/bin/python -m unittest 2>&1 | tail -5")
    model_text = run_silent_turn(
        terminal,
        "add a unit count",
        agent.build_shell(
            f"git switch -c feature && uv venv -q --python {shlex.quote(sys.executable)}"
            f" && uv pip install -q --no-index --find-links {wheel_directory} pathspec"
        ),
        agent.build_read("inventory.py"),
        agent.build_edit("inventory.py", "def main(", f"{FEATURE}def main("),
        agent.build_write("test_inventory.py", FEATURE_TEST),
        run_tests,
        agent.build_edit("inventory.py", "len( items )", "sum( i.quantity for i in items )"),
        run_tests,
        agent.build_shell("ruff format ."),
        agent.build_shell("git add *inventory.py && git commit -m 'Count units'"),
    )
    assert re.search(r"(?s)FAILED \(failures=1\).*\nOK.*3 files reformatted", model_text)


def move_code(agent, terminal):
    functions = extract_source("def total_value", "def main")
    model_text = run_silent_turn(
        terminal,
        "move the statistics",
        agent.build_read("inventory.py"),
        agent.build_edit("inventory.py", functions, ""),
        agent.build_write("reports.py", functions.rstrip() + "\n"),
        agent.build_edit(
            "inventory.py",
            "\nCOLUMNS =",
            "\nfrom reports import running_out, total_value\n\nCOLUMNS =",
        ),
        agent.build_shell("git stash -u && git switch main"),
        agent.build_shell("git switch feature && git stash pop"),
        agent.build_shell("git add inventory.py reports.py && git commit -m 'Move statistics'"),
        agent.build_shell("git switch main && git merge feature && git branch -D feature"),
        agent.build_shell("rm -rf .venv .ruff_cache __pycache__"),
    )
    assert "Deleted branch feature" in model_text
    assert "def total_value" not in agent.project.read("inventory.py")


def attempt_refused_calls(agent, terminal):
    """The formatter has rewritten the user's only line in config.py."""
    truncated_text = extract_source("import csv", "def parse_header") + "# ... rest unchanged ...\n"
    screen, model_text = run_turn(
        terminal,
        "simplify everything",
        agent.build_read("inventory.py"),
        agent.build_write("inventory.py", truncated_text),
        agent.build_shell("git checkout config.py"),
        agent.build_shell("git clean -fd"),
    )
    assert model_text.count("stet refused") == 3
    assert "config.py (1 line)" in model_text and "notes.md (2 lines)" in model_text
    assert "This placeholder replaced" in screen and "summary of turn" not in screen


def recover_from_script(agent, terminal, editor):
    project = agent.project
    original_text = project.read("inventory.py")
    function = extract_source("def parse_header", "def parse_item")
    project.write("../damaged.py", original_text.replace(function, "# ... existing code ...\n\n\n"))
    project.write("../generate.sh", "cat ../damaged.py > inventory.py; rm notes.md\n")
    screen, model_text = run_turn(terminal, "regenerate it", agent.build_shell("sh ../generate.sh"))
    assert "stet restore inventory.py" in model_text and "stet restore notes.md" in model_text
    assert "Discarded: notes.md (2 lines)" in screen and "Still damaged: inventory.py" in screen
    run_summary_command(agent, screen)
    assert project.read("notes.md") == NOTES

    editor.wait_for_text("findings=1")
    editor.send_keys(":Stet restore", "Enter")
    editor.wait_for_text("restored inventory.py")
    editor.send_keys(":write", "Enter")
    wait_until(lambda: project.read("inventory.py") == original_text)
    editor.wait_for_text("findings=0")


def decline_ask_prompt(agent, terminal):
    settings_file = agent.project.write("stet.toml", 'mode = "ask"\n')
    start_turn(terminal, "start over", agent.build_shell("git reset --hard"))
    terminal.wait_for_pattern(r"stet: The command discards config.py \(1 line\).*Do you want")

    def select_no():
        terminal.send_keys("Down")
        return "❯ 2. No" in terminal.read_screen()

    wait_until(select_no)  # This shows that the dialog accepts keys.
    terminal.interrupt_turn()
    settings_file.unlink()


def recover_from_interrupt(agent, terminal):
    agent.project.write("../clean.sh", "rm notes.md; sleep 600\n")
    start_turn(terminal, "clean up", agent.build_shell("sh ../clean.sh"))
    wait_until(lambda: not (agent.project.root / "notes.md").exists())
    terminal.interrupt_turn()
    screen, model_text = run_turn(terminal, "what happened")
    assert "the interrupted command discarded" in model_text
    run_summary_command(agent, screen)
    assert agent.project.read("notes.md") == NOTES


def work_beside_second_agent(agent, terminal, exit_stack):
    """The second agent works in a worktree while the first one's command is running."""
    project, worktree = agent.project, ".claude/worktrees/docs"
    other_agent = Claude(exit_stack.enter_context(ScriptedModel()), agent.home, project)
    other_agent.environment = agent.environment | {"ANTHROPIC_BASE_URL": other_agent.model.url}
    other_terminal = ClaudeTerminal(other_agent, "--worktree", "docs", name="other.tmux")
    exit_stack.enter_context(closing(other_terminal))
    other_terminal.wait_for_text("accept edits")

    project.write("../build.sh", "touch ../started; until [ -e ../ended ]; do sleep 0.2; done\n")
    exit_stack.callback(project.write, "../ended", "")
    start_turn(terminal, "run the build", agent.build_shell("sh ../build.sh"))
    wait_until((project.root.parent / "started").exists)
    run_silent_turn(
        other_terminal, "write a guide", agent.build_write(f"{worktree}/guide.md", "Unfinished\n")
    )
    project.write("../ended", "")
    wait_for_turn_end(terminal, "run the build")

    remove_worktree = agent.build_shell(f"git worktree remove --force --force {worktree}")
    _, model_text = run_turn(terminal, "remove the worktree", remove_worktree)
    assert "stet refused" in model_text and "guide.md (1 line)" in model_text
    assert project.read(f"{worktree}/guide.md") == "Unfinished\n"
