"""Damage and false alarms that depend on what an agent saw, deleted or created earlier."""

import json
import re
import shlex

import pytest

from tests.hooks.agents import ClaudeAgent


def build_functions(start, stop, prefix="handler"):
    return "".join(
        f"def {prefix}_{index}(value):\n    total_{index} = value + {index}\n"
        f"    return total_{index} * 2\n\n\n"
        for index in range(start, stop)
    )


APP = build_functions(0, 30)
USER_CODE = build_functions(0, 4, "user_work")


@pytest.fixture(autouse=True)
def started_turn(claude, repo):
    repo.write("app.py", APP)
    repo.commit_all()
    claude.send_prompt()


def request_write(agent, path, text):
    return agent.send_before(agent.build_write(path, text))


def read_file(agent, path):
    call = {"tool_name": "Read", "tool_input": {"file_path": str(agent.project.root / path)}}
    return agent.perform_call(call, lambda: None)


@pytest.mark.parametrize("see_file", ["write", "read", "cat", "sed"])
def test_write_from_stale_copy_is_denied(claude, project, see_file):
    {
        "write": lambda: claude.save_file("app.py", APP + "\n"),
        "read": lambda: read_file(claude, "app.py"),
        "cat": lambda: claude.run_command("cat app.py | head -500"),
        "sed": lambda: claude.run_command("sed -i 's/value + 1$/value + 100/' app.py"),
    }[see_file]()
    project.write("app.py", USER_CODE + (project.root / "app.py").read_text())
    response = request_write(claude, "app.py", APP + "LIMIT = 2\n")
    assert response.decision == "deny" and "user_work_0" in response.model_message
    assert request_write(claude, "app.py", USER_CODE + APP + "LIMIT = 2\n").body == {}


@pytest.mark.parametrize(
    ("command", "expected_decision"),
    [
        ("cat app.py", None),
        ("mkdir -p d && cd d && sed -n 1,200p ../app.py", None),
        ("cat *.py", None),
        ("cat < app.py", None),
        ("wc -l app.py", "deny"),
        ("grep -n LIMIT app.py", "deny"),
    ],
)
def test_removal_of_user_lines_passes_only_after_reading(
    claude, project, command, expected_decision
):
    claude.save_file("app.py", APP + "LIMIT = 1\n")
    project.write("app.py", USER_CODE + APP + "LIMIT = 1\n")
    claude.run_command(command)
    assert request_write(claude, "app.py", APP + "LIMIT = 2\n").decision == expected_decision


@pytest.mark.parametrize("other_fields", [{"agent_id": "child"}, {"session_id": "two"}])
def test_write_over_other_agent_lines_is_denied(claude, project, other_fields):
    claude.save_file("app.py", APP + "LIMIT = 1\n")
    other = ClaudeAgent(project)
    other.common_fields |= other_fields
    other.save_file("app.py", USER_CODE + APP + "LIMIT = 1\n")
    assert request_write(claude, "app.py", APP + "LIMIT = 2\n").decision == "deny"
    assert request_write(other, "app.py", APP + "LIMIT = 2\n").decision is None


def test_write_that_revives_deleted_lines_is_denied(claude, project):
    claude.save_file("app.py", USER_CODE + APP)
    project.write("app.py", APP)
    assert request_write(claude, "app.py", USER_CODE + APP + "LIMIT = 2\n").decision == "deny"


def test_write_after_formatter_passes(claude, project):
    claude.save_file("a.js", "const names = ['first', 'second']\nrun(names)\n")
    project.write("a.js", 'const names = [\n  "first",\n  "second",\n];\nrun(names);\n')
    assert (
        request_write(claude, "a.js", "const names = ['first', 'second']\nstart(names)\n").body
        == {}
    )


def test_stale_write_over_secret_names_only_key(claude, project):
    claude.save_file(".env", "PORT=1\n")
    project.write(".env", "PORT=1\nTOKEN=k8Jq2mZx91\n")
    message = request_write(claude, ".env", "PORT=2\n").model_message
    assert "TOKEN" in message and "k8Jq" not in message


def test_write_after_deletion_is_compared_with_deleted_file(claude):
    claude.run_command("rm app.py")
    elided_text = build_functions(0, 5) + "# ... rest of the file unchanged ...\n"
    assert "handler_5" in request_write(claude, "app.py", elided_text).model_message
    assert request_write(claude, "app.py", build_functions(0, 5)).decision == "deny"
    assert request_write(claude, "app.py", APP + "LIMIT = 1\n").body == {}
    claude.send_stop()
    claude.send_prompt()
    assert "handler_5" in request_write(claude, "app.py", elided_text + "\n").model_message
    assert request_write(claude, "app.py", build_functions(0, 4)).body == {}


def test_command_after_deletion_is_compared_with_deleted_file(claude):
    claude.run_command("rm app.py")
    assert "shrank" in claude.run_command("echo 'LIMIT = 1' > app.py").model_message


def test_write_after_patch_deletion_is_denied(codex):
    deletion = codex.build_patch("*** Delete File: app.py\n")
    codex.perform_call(deletion, (codex.project.root / "app.py").unlink)
    assert request_write(codex, "app.py", build_functions(0, 5)).decision == "deny"


def test_write_after_rename_passes(claude):
    claude.run_command("mv app.py core.py")
    assert request_write(claude, "app.py", "from core import *\n").body == {}


def test_module_split_passes(claude):
    remainder = "from handlers import *\n\n\n" + build_functions(22, 30)
    assert request_write(claude, "app.py", remainder).decision == "deny"
    claude.save_file("handlers.py", build_functions(0, 22))
    assert request_write(claude, "app.py", remainder).body == {}


def test_only_own_notes_may_shrink(claude, project):
    steps = "".join(f"- [ ] step {index}\n" for index in range(50))
    claude.run_command("seq 1 200 | sed 's/^/FAILED test_/' > out.txt")
    assert claude.run_command("echo '200 passed' > out.txt").body == {}
    for path, text in (
        ("PLAN.md", steps),
        ("SHARED.md", steps.upper()),
        ("own.py", USER_CODE * 3),
    ):
        claude.save_file(path, text)
    project.write("SHARED.md", steps.upper() + "- the user's step\n")
    read_file(claude, "SHARED.md")
    decisions = [
        request_write(claude, path, "done = 1\n").decision
        for path in ("PLAN.md", "SHARED.md", "own.py")
    ]
    assert decisions == [None, "deny", "deny"]


REQUESTED = APP + 'PRICE = "$$5"\n'


@pytest.mark.parametrize(
    ("written_text", "expected_problem"),
    [
        (build_functions(0, 20), "cut off"),
        (REQUESTED[:-200], "cut off"),
        (REQUESTED + "\0" * 50, "NUL"),
        (REQUESTED.replace("$$", "$"), "expanded $$"),
        (REQUESTED.replace('"', "'").replace("\n", "\r\n"), None),
        (USER_CODE + REQUESTED, None),
    ],
    ids=["between lines", "inside a line", "padded", "expanded", "formatted", "user's save"],
)
def test_faulty_tool_is_reported_with_restore_command(
    claude, project, written_text, expected_problem
):
    call = claude.build_edit(
        "app.py", "return total_29 * 2\n\n\n", 'return total_29 * 2\n\n\nPRICE = "$$5"\n'
    )
    message = claude.perform_call(call, lambda: project.write("app.py", written_text)).model_message
    if expected_problem is None:
        assert message == ""
        return
    assert expected_problem in message
    project.run_stet(*shlex.split(re.search(r" (restore .*)", message)[1]))
    assert (project.root / "app.py").read_text() == REQUESTED


def test_merge_conflict_from_git_is_not_reported(claude, repo):
    commit = "git -c user.name=a -c user.email=a@example.com commit -qam"
    claude.run_command(
        f"git switch -qc side && echo 'A = 1' >> app.py && {commit} side"
        f" && git switch -q - && echo 'A = 2' >> app.py && {commit} main"
    )
    response = claude.run_command("git -c user.name=a -c user.email=a@example.com merge side")
    assert "<<<<<<<" in (repo.root / "app.py").read_text()
    assert "damaged" not in response.model_message


def test_placeholder_in_written_notebook_is_denied(claude, project):
    def build_notebook(source):
        cell = {"cell_type": "code", "id": "a", "source": source.splitlines(keepends=True)}
        return json.dumps({"cells": [cell], "metadata": {}}, indent=1)

    project.write("model.ipynb", build_notebook(build_functions(0, 10)))
    source = build_functions(0, 3) + "# ... existing code ...\n\n\n" + build_functions(6, 10)
    assert "handler_3" in request_write(claude, "model.ipynb", build_notebook(source)).model_message


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_file_is_checked_and_restored_in_its_encoding(claude, repo, encoding):
    file = repo.root / "wide.py"
    file.write_bytes(f"\ufeff{APP}".encode(encoding))
    repo.commit_all()
    damaged_text = build_functions(0, 3) + "# ... existing code ...\n\n\n" + build_functions(6, 30)
    assert request_write(claude, "wide.py", damaged_text).decision == "deny"
    file.write_bytes(f"\ufeff{damaged_text}".encode(encoding))
    assert repo.run_stet("restore").returncode == 0
    assert file.read_bytes() == f"\ufeff{APP}".encode(encoding)
