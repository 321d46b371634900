import asyncio
import json
import os
import sys

import pytest

from stet.acp.tool_call_conversion import parse_diff_actions
from tests.acp.editor import (
    DAMAGED,
    ORIGINAL,
    PLACEHOLDER,
    build_prompt,
    join_strings,
    start_scripted_agent,
)
from tests.hooks.agents import ClaudeAgent
from tests.support import wait_until


@pytest.fixture
def project(plain_project):
    plain_project.write("app.py", ORIGINAL)
    return plain_project


def list_turns(project):
    return json.loads(project.run_stet("turn", "list", "--json").stdout)["turns"]


def record_dead_end(project):
    project.write("lock.txt", "1\n")
    options = ["--cmd", "sh build.sh", "--why", "the pin is wrong", "--anchor", "lock.txt"]
    assert project.run_stet("deadend", "record", "-t", "build fails", *options).returncode == 0


async def test_write_with_placeholder_is_denied_until_retried(project):
    async with start_scripted_agent(project) as editor:
        output = await editor.send_prompt(build_prompt("tidy", ["write", "app.py", DAMAGED]))
        assert project.read("app.py") == ORIGINAL
        assert PLACEHOLDER in output
        assert PLACEHOLDER in editor.read_agent_log("response")[-1]["error"]["message"]

        await editor.send_prompt(build_prompt("really", ["write", "app.py", DAMAGED]))
        assert project.read("app.py") == DAMAGED


async def test_write_shrink_is_denied_only_for_full_write(project):
    truncated_text = ORIGINAL[: ORIGINAL.index("def step_3")]
    async with start_scripted_agent(project) as editor:
        await editor.send_prompt(build_prompt("cut", ["write", "app.py", truncated_text]))
        assert project.read("app.py") == ORIGINAL
        await editor.send_prompt(build_prompt("cut", ["replace", "app.py", truncated_text + "\n"]))
        assert project.read("app.py") == truncated_text + "\n"


async def test_permission_request_with_placeholder_is_rejected_once(project):
    async with start_scripted_agent(project) as editor:
        # The repetition is no retry, because the model has not received the reason yet.
        steps = [["propose", "app.py", DAMAGED]] * 2
        output = await editor.send_prompt(build_prompt("tidy", *steps))
        assert PLACEHOLDER in output
        assert editor.permission_requests == []
        assert editor.read_agent_log("response")[-1]["result"]["outcome"]["optionId"] == "no"

        # The user approves the retry, and the write that follows is not analyzed again.
        editor.choices = ["allow_once"]
        await editor.send_prompt(build_prompt("really", ["propose", "app.py", DAMAGED]))
        assert "stet refused" in editor.read_agent_log("history")[-1][-1][0]["text"]
        assert project.read("app.py") == DAMAGED


@pytest.mark.parametrize("step_kind", ["write", "propose"])
async def test_ask_mode_requests_permission_once_per_call(project, step_kind):
    project.write("stet.toml", 'mode = "ask"\n')
    async with start_scripted_agent(project) as editor:
        editor.choices = ["reject_once", "allow_once"]
        await editor.send_prompt(build_prompt("tidy", [step_kind, "app.py", DAMAGED]))
        assert project.read("app.py") == ORIGINAL
        await editor.send_prompt(build_prompt("again", [step_kind, "app.py", DAMAGED]))
        assert project.read("app.py") == DAMAGED
        assert [PLACEHOLDER in request_text for request_text in editor.permission_requests] == [
            True,
            True,
        ]


async def test_rewind_keeps_user_save_during_failed_call_with_hooks(project):
    def save_and_allow():
        hooks = ClaudeAgent(project, editor.session_id)
        hooks.send_before(hooks.build_write("app.py", f"{ORIGINAL}x = 1\n"))
        project.write("app.py", f"{ORIGINAL}mine = 1\n")
        return "allow_once"

    async with start_scripted_agent(project) as editor:
        editor.choices = [save_and_allow]
        await editor.send_prompt(
            build_prompt("add", ["propose-and-fail", "app.py", f"{ORIGINAL}x = 1\n"])
        )
        await editor.send_prompt("/rewind")
        assert project.read("app.py") == f"{ORIGINAL}mine = 1\n"


async def test_terminal_dead_end_is_denied_until_anchor_changes(project):
    project.write("build.sh", "echo built\n")
    record_dead_end(project)
    async with start_scripted_agent(project) as editor:
        assert "this run" not in await editor.send_prompt(
            build_prompt("build", ["propose-run", "sh build.sh"])
        )
        await editor.send_prompt(build_prompt("build", ["run", "sh build.sh"]))
        assert editor.terminal_processes == editor.permission_requests == []
        assert all(
            "the pin is wrong" in join_strings(response)
            for response in editor.read_agent_log("response")
        )

        project.write("lock.txt", "2\n")
        await editor.send_prompt(build_prompt("build", ["run", "sh build.sh"]))
        assert "retired" in editor.read_agent_log("response")[-2]["result"]["output"]
        assert "retired  build fails" in await editor.send_prompt("/deadends --all")
        assert "build fails" not in await editor.send_prompt("/deadends")
        (entry,) = json.loads(project.run_stet("deadend", "list", "--all", "--json").stdout)
        assert "the pin is wrong" in await editor.send_prompt(f"/deadends show {entry['id']}")


async def test_terminal_damage_is_reported_in_command_output_and_summary(project):
    project.write("damaged.txt", DAMAGED)
    project.write("generate.sh", "cp damaged.txt app.py\n")
    async with start_scripted_agent(project) as editor:
        output = await editor.send_prompt(build_prompt("tidy", ["run", "sh generate.sh"]))
        assert "stet restore app.py" in output
        assert "summary of turn 1" in output and "Still damaged: app.py" in output
        assert "stet restore app.py" in editor.read_agent_log("response")[-2]["result"]["output"]


async def test_direct_disk_write_is_reported_and_restorable(project):
    project.write("stet/__main__.py", "raise SystemExit('the repository ran')\n")
    project.write("stet/__init__.py", "")
    async with start_scripted_agent(project) as editor:
        assert "stet restore app.py" in await editor.send_prompt(
            build_prompt("tidy", ["disk", "app.py", DAMAGED])
        )
        await editor.send_prompt("go on")
        assert "stet restore app.py" in join_strings(editor.read_agent_log("history")[-1][-1])

        diff_output = await editor.send_prompt("/stet-restore --diff app.py")
        assert "+def step_14(value):" in diff_output and project.read("app.py") == DAMAGED
        assert "restored" in await editor.send_prompt("/stet-restore")
        assert project.read("app.py").rstrip() == ORIGINAL.replace("+ 0", "- 1").rstrip()
        await editor.send_prompt("/stet-restore --undo")
        assert project.read("app.py") == DAMAGED
    assert len(list_turns(project)) == 2


async def test_write_without_store_proceeds_with_error_report(project, monkeypatch):
    monkeypatch.setenv("STET_HOME", str(project.write("../a-file", "")))
    async with start_scripted_agent(project) as editor:
        output = await editor.send_prompt(build_prompt("add", ["write", "new.py", "x = 1\n"]))
        assert project.read("new.py") == "x = 1\n"
        assert "stet failed" in output
        assert "store" in await editor.send_prompt("/turns")


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("pid_index", [0, 1], ids=["agent", "proxy"])
async def test_killed_process_ends_turn_so_rewind_keeps_later_edits(project, pid_index):
    pid_file = project.write("../pids", "")
    async with start_scripted_agent(project) as editor:
        steps = ["write", "a.txt", "1\n"], ["hang", "../pids"]
        prompt_task = asyncio.create_task(editor.send_prompt(build_prompt("add", *steps)))
        os.kill(
            int((await asyncio.to_thread(wait_until, pid_file.read_text)).split()[pid_index]), 9
        )
        await asyncio.gather(prompt_task, return_exceptions=True)
    wait_until(lambda: list_turns(project)[0]["ended"])
    project.write("mine.txt", "mine\n")
    assert json.loads(project.run_stet("rewind", "--json").stdout)["deleted"] == ["a.txt"]


def test_permission_request_for_replace_all_keeps_flag(project):
    diff = {"type": "diff", "path": "app.py", "oldText": "return", "newText": PLACEHOLDER}
    tool_call = {"content": [diff], "rawInput": {"old_string": "return", "replace_all": True}}
    (action,) = parse_diff_actions(tool_call, str(project.root))
    assert action.replacements[0].replace_all


async def test_proxy_checks_and_records_calls_that_hooks_do_not_report(project):
    def report_prompt_and_reject():
        ClaudeAgent(project, editor.session_id).send_prompt("tidy")
        return "reject_once"

    async with start_scripted_agent(project) as editor:
        editor.choices = [report_prompt_and_reject]
        steps = ["propose-run", "ls"], ["disk", "app.py", DAMAGED]
        assert "stet restore app.py" in await editor.send_prompt(build_prompt("tidy", *steps))
        await editor.send_prompt("/rewind")
        assert project.read("app.py") == ORIGINAL
