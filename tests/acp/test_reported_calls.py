"""The proxy alone attributes changes by the tool calls that the agent reports."""

import os

import pytest

from stet.turns.editor_saves import record_editor_save
from stet.workspace import Workspace
from tests.acp.editor import Editor, build_prompt, start_scripted_agent
from tests.samples import ORIGINAL


@pytest.fixture
def project(repo):
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    return repo


async def test_rewind_skips_change_outside_reported_calls(plain_project, monkeypatch):
    write_text_file = Editor.write_text_file

    async def write_with_user_edit(editor, session_id, path, content, **options):
        plain_project.write("user.txt", "user")
        return await write_text_file(editor, session_id, path, content, **options)

    monkeypatch.setattr(Editor, "write_text_file", write_with_user_edit)
    async with start_scripted_agent(plain_project) as editor:
        steps = [["disk", "agent.txt", "agent"], ["write", "editor.txt", "agent"]]
        await editor.send_prompt(build_prompt("work", *steps))
        output = await editor.send_prompt("/rewind")
    assert "user.txt: it changed outside" in output
    assert [path.name for path in plain_project.root.iterdir()] == ["user.txt"]


def build_call(call_id, kind, *paths, status="completed", **fields):
    locations = [{"path": path} for path in paths]
    return ["notify", call_id, {"kind": kind, "status": status, "locations": locations, **fields}]


async def run_and_rewind(project, *steps, choices=()):
    """Return the output of the turn and of the rewind, and the notices that the model received."""
    async with start_scripted_agent(project) as editor:
        editor.choices = list(choices)
        turn_output = await editor.send_prompt(build_prompt("work", *steps))
        rewind_output = await editor.send_prompt("/rewind")
        await editor.send_prompt("next")
        return turn_output, rewind_output, editor.read_agent_log("history")[-1][-1][0]["text"]


TRUNCATION = ["shell", "sed -i '3,$d' app.py"]
# Its time is after the start of any call, however slowly the test runs.
RECENT_TRUNCATION = ["shell", "sed -i '3,$d' app.py && touch -d '+1 hour' app.py"]
SYNCHRONIZATION = ["synchronize", "app.py"]
COMMAND_START = build_call("command", "execute", status="in_progress")
COMMAND_END = build_call("command", "execute")
TERMINAL_END = build_call("command", "execute", content=[{"type": "terminal", "terminalId": "0"}])
EDIT = [["shell", "echo agent > agent.txt"], build_call("edit", "edit", "agent.txt")]


@pytest.mark.skipif(os.name == "nt", reason="the scripted commands need sh")
class TestAgentThatDoesNotWait:
    @pytest.mark.parametrize(
        "steps",
        [
            [RECENT_TRUNCATION, COMMAND_START, COMMAND_END],
            [RECENT_TRUNCATION, *EDIT, SYNCHRONIZATION, COMMAND_START, COMMAND_END],
            [COMMAND_START, RECENT_TRUNCATION, ["propose-run", "touch other.txt"], COMMAND_END],
            [RECENT_TRUNCATION, COMMAND_START],
        ],
        ids=["late", "after-earlier-snapshot", "parallel-permission", "unfinished"],
    )
    async def test_change_before_notification_belongs_to_turn(self, project, steps):
        summary, _, notices = await run_and_rewind(project, *steps, choices=["allow_once"])
        assert "app.py" in summary.partition("summary of turn 1")[2]
        assert notices.count("stet restore app.py") == 1
        assert project.read("app.py") == ORIGINAL
        assert not project.run_git("status", "--porcelain")

    @pytest.mark.parametrize(
        ("steps", "choice"),
        [
            ([], None),
            ([SYNCHRONIZATION, ["shell", "sleep 0.6"], COMMAND_START, COMMAND_END], None),
            ([build_call("list", "execute", rawInput={"command": "ls"})], None),
            ([build_call("failure", "edit", "app.py", status="failed")], None),
            ([["run", "touch other.txt"], TERMINAL_END], None),
            ([["propose-run", "touch other.txt"]], "allow_once"),
            ([["propose-run", "touch other.txt"]], "reject_once"),
        ],
        ids=[
            "edit",
            "later-command",
            "read-only",
            "failed-edit",
            "terminal",
            "permitted",
            "declined",
        ],
    )
    async def test_change_that_no_call_can_explain_is_kept(self, project, steps, choice):
        _, output, notices = await run_and_rewind(
            project, TRUNCATION, *steps, *EDIT, choices=[choice]
        )
        assert "app.py: it changed outside" in output
        assert "stet restore" not in notices
        assert project.run_git("status", "--porcelain").split() == ["M", "app.py"]

    async def test_patch_that_names_only_destination_owns_move(self, project):
        move = ["shell", "mv app.py moved.py"]
        await run_and_rewind(project, move, build_call("patch", "edit", "moved.py"))
        assert not project.run_git("status", "--porcelain")

    async def test_save_before_write_through_editor_is_kept(self, project):
        steps = ["shell", "echo user > notes.txt"], ["replace", "notes.txt", "user\nagent\n"]
        async with start_scripted_agent(project) as editor:
            await editor.send_prompt(build_prompt("work", *steps))
            await editor.send_prompt("/rewind --merge")
        assert project.read("notes.txt") == "user\n"

    async def test_save_that_language_server_saw_is_kept(self, project, monkeypatch):
        async def save_in_editor(editor, **_):
            project.write("user.txt", "user")
            with Workspace(str(project.root)) as workspace:
                record_editor_save(workspace, "user.txt", None)
            return {"content": ""}

        monkeypatch.setattr(Editor, "read_text_file", save_in_editor)
        await run_and_rewind(
            project, SYNCHRONIZATION, RECENT_TRUNCATION, COMMAND_START, COMMAND_END
        )
        assert project.run_git("status", "--porcelain").split() == ["??", "user.txt"]
