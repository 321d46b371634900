"""The official ACP client with the real dsh, directly and through `stet acp`."""

import asyncio
import re

import pytest
from acp import schema

from tests.acp.editor import start_editor
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER
from tests.support import STET, wait_until

PLACEHOLDER_LINE = PLACEHOLDER.strip()
LINK = schema.ResourceContentBlock(type="resource_link", name="spec", uri="file:///spec.md")
DIRECT, PROXIED = (), (STET, "acp", "--")


def start_dsh_editor(dsh, proxy=PROXIED):
    command = (*proxy, dsh.program, "--profile", "acp")
    return start_editor(dsh.project, *command, environment=dsh.environment)


async def send_three_prompts(dsh, editor):
    for fruit, attachments in (("apples", []), ("bananas", [LINK]), ("cherries", [])):
        dsh.model.add_steps(dsh.build_write(f"{fruit[0]}.txt", "made\n"), f"I like {fruit.upper()}")
        await editor.send_prompt(f"plant {fruit}", *attachments)


async def resume_session(dsh, editor):
    directory = str(dsh.project.root)
    await editor.agent.resume_session(session_id=editor.session_id, cwd=directory, mcp_servers=[])


@pytest.mark.parametrize("proxy", [DIRECT, PROXIED], ids=["direct", "proxied"])
async def test_plugin_checks_each_call_and_records_each_turn_once(dsh, proxy):
    dsh.project.write("build.sh", "echo built\n")
    dsh.project.write("lock.txt", "1\n")
    dead_end = ["--cmd", "sh build.sh", "--why", "a bad pin", "--anchor", "lock.txt"]
    dsh.run_stet("deadend", "record", "-t", "build fails", *dead_end)
    write, build = dsh.build_write("app.py", DAMAGED), dsh.build_shell("sh build.sh")
    async with start_dsh_editor(dsh.install_stet(), proxy) as editor:
        dsh.model.add_steps(dsh.build_read("app.py"), write, build)
        assert PLACEHOLDER_LINE in await editor.send_prompt("tidy up")
        assert dsh.project.read("app.py") == ORIGINAL
        _, write_result, build_result = dsh.model.list_tool_results()
        assert PLACEHOLDER_LINE in write_result and "a bad pin" in build_result

        dsh.project.write("lock.txt", "2\n")
        dsh.model.add_steps(
            write, build, dsh.build_edit("app.py", "sorted(save_found)", "save_found")
        )
        assert "wrecked" not in await editor.send_prompt("I mean it")
        assert dsh.project.read("app.py") == DAMAGED.replace("sorted(save_found)", "save_found")
        assert "built" in dsh.model.list_tool_results()[-2]

    assert [turn["prompt"] for turn in dsh.list_turns()] == ["tidy up", "I mean it"]
    assert dsh.run_stet("rewind").returncode == 0
    assert (dsh.project.read("app.py"), dsh.project.read("lock.txt")) == (ORIGINAL, "2\n")


@pytest.mark.parametrize("proxy", [DIRECT, PROXIED], ids=["direct", "proxied"])
async def test_ask_mode_requests_permission_for_every_call(dsh, proxy):
    dsh.add_patch(id="stet", config={"mode": "ask"})
    write = dsh.build_write("app.py", DAMAGED)
    async with start_dsh_editor(dsh.install_stet(), proxy) as editor:
        editor.choices = ["reject_once", "reject_once", "allow_once"]
        dsh.model.add_steps(dsh.build_read("app.py"), write, write)
        await editor.send_prompt("tidy up")
        assert dsh.project.read("app.py") == ORIGINAL
        assert PLACEHOLDER_LINE in dsh.model.list_tool_results()[-1]

        dsh.model.add_steps(write)
        output = await editor.send_prompt("go ahead")
        assert (dsh.project.read("app.py"), editor.choices) == (DAMAGED, [])
        assert "stet: app.py" in output or not proxy  # dsh's own request omits the reason.


async def test_rewind_keeps_user_save_during_failed_edit(dsh):
    def save_and_allow():
        dsh.project.write("app.py", user_text)
        return "allow_once"

    user_text = f"import os\n{ORIGINAL}"
    dsh.add_patch(id="stet", config={"mode": "ask"})
    async with start_dsh_editor(dsh.install_stet()) as editor:
        editor.choices = [save_and_allow]
        dsh.model.add_steps(dsh.build_read("app.py"), dsh.build_write("app.py", DAMAGED))
        await editor.send_prompt("tidy up")
        assert dsh.project.read("app.py") == user_text, dsh.model.list_tool_results()
        await editor.send_prompt("/rewind")
        assert dsh.project.read("app.py") == user_text


async def test_rewind_keeps_user_save_during_declined_command(dsh):
    def save_and_answer():
        dsh.project.write(f"mine{len(editor.permission_requests)}.txt", "mine\n")
        return option_kinds.pop()

    option_kinds = ["reject_once", None]
    escalated_command = dsh.build_shell(
        "touch a", sandbox_permissions="danger-full-access", justification="need"
    )
    async with start_dsh_editor(dsh.install_stet()) as editor:
        editor.choices = [save_and_answer] * 2
        dsh.model.add_steps(escalated_command, escalated_command, dsh.build_shell("touch made.txt"))
        await editor.send_prompt("build")
        await editor.send_prompt("/rewind")
    assert dsh.list_new_files() == ["mine1.txt", "mine2.txt"]


async def test_proxy_without_plugin_reports_damage_after_call(dsh):
    async with start_dsh_editor(dsh) as editor:
        dsh.model.add_steps(dsh.build_read("app.py"), dsh.build_write("app.py", DAMAGED))
        assert "stet restore app.py" in await editor.send_prompt("tidy up")
        await editor.send_prompt("go on")
        assert "stet restore app.py" in dsh.model.get_received_text()
        await editor.send_prompt("/restore")
        assert dsh.project.read("app.py") == ORIGINAL


async def test_chat_commands_run_without_model_and_notify_it(dsh):
    async with start_dsh_editor(dsh.install_stet()) as editor:
        await send_three_prompts(dsh, editor)
        assert editor.list_command_names() == [
            "turns",
            "rewind",
            "restore",
            "history",
            "deadends",
            "edit",
            "branch",
        ]
        assert re.search(
            r"#2  plant bananas\n +added +b.txt\n#3", await editor.send_prompt("/turns")
        )
        await editor.send_prompt("/rewind")
        assert (dsh.list_new_files(), len(dsh.model.requests)) == (["a.txt", "b.txt"], 6)

        editor.choices = ["allow_once"]
        await editor.send_prompt("/edit #2 plant dates")
        assert dsh.list_new_files() == ["a.txt"]
        _, correction = dsh.model.get_received_text().split("I like CHERRIES")
        for expected in ("plant bananas", "plant dates", "spec.md", '"b.txt"', '"c.txt"'):
            assert expected in correction
    assert len(dsh.list_turns()) == 4


@pytest.mark.parametrize("has_plugin", [True, False], ids=["true fork", "new conversation"])
async def test_branch_contains_only_earlier_turns(dsh, has_plugin):
    async with start_dsh_editor(dsh.install_stet() if has_plugin else dsh) as editor:
        await send_three_prompts(dsh, editor)
        original_messages = dsh.model.requests[-1]["messages"]

        editor.choices = ["reject_once"]
        output = await editor.send_prompt("/branch #2 plant dates")
        assert editor.session_id in output and ("new conversation" in output) != has_plugin
        assert dsh.list_fruits() == ["apples", "APPLES", "dates"]
        assert "spec.md" in dsh.model.get_received_text()
        assert len(dsh.model.list_tool_results()) == has_plugin
        assert dsh.list_new_files() == ["a.txt", "b.txt", "c.txt"]

        await editor.send_prompt("plant elderberries")
        await editor.send_prompt("/branch plant figs")
        assert dsh.list_fruits() == ["apples", "APPLES", "dates", "figs"]

        editor.choices = ["allow_once"]
        await editor.send_prompt("/branch #1 plant grapes")
        assert (dsh.list_fruits(), dsh.list_new_files()) == (["grapes"], [])

        await resume_session(dsh, editor)
        await editor.send_prompt("go on")
        assert dsh.model.requests[-1]["messages"][: len(original_messages)] == original_messages
        assert not {"dates", "figs", "grapes"} & set(dsh.list_fruits())


async def test_cancelled_turn_ends_and_can_be_rewound(dsh):
    async with start_dsh_editor(dsh.install_stet()) as editor:
        dsh.model.add_steps(dsh.build_shell("echo made > a.txt; sleep 600", timeoutMs=600_000))
        prompt_task = asyncio.create_task(editor.send_prompt("plant apples"))
        await asyncio.to_thread(wait_until, dsh.list_new_files)
        await editor.agent.cancel(session_id=editor.session_id)
        await prompt_task
        assert editor.stop_reason == "cancelled"
        await editor.send_prompt("/rewind")
        assert dsh.list_new_files() == []


async def test_branch_after_restart_uses_plugin_fork(dsh):
    async with start_dsh_editor(dsh.install_stet()) as first_editor:
        await send_three_prompts(dsh, first_editor)
    async with start_dsh_editor(dsh) as editor:
        editor.session_id = first_editor.session_id
        await resume_session(dsh, editor)
        editor.choices = ["reject_once"]
        assert "new conversation" not in await editor.send_prompt("/branch plant dates")
        assert dsh.list_fruits() == ["apples", "APPLES", "bananas", "BANANAS", "dates"]
