import asyncio
import re

import pytest
from acp import RequestError, schema

from tests.acp.editor import build_prompt, join_strings, start_scripted_agent
from tests.support import wait_until

LINK = schema.ResourceContentBlock(type="resource_link", name="spec", uri="file:///spec.md")


async def send_three_prompts(editor):
    await editor.send_prompt(
        build_prompt("apples", ["reply", "first answer"], ["write", "a.txt", "1\n"])
    )
    await editor.send_prompt(
        build_prompt("bananas", ["reply", "second answer"], ["write", "b.txt", "2\n"]), LINK
    )
    await editor.send_prompt(build_prompt("cherries", ["disk", "c.txt", "3\n"]))


def list_file_names(project):
    return sorted(path.name for path in project.root.iterdir())


def get_agent_context(editor):
    """Return the text of the history that the agent had at its last prompt."""
    return join_strings(editor.read_agent_log("history")[-1])


async def test_commands_conflicting_name_is_prefixed(plain_project):
    async with start_scripted_agent(plain_project) as editor:
        assert "No message" in await editor.send_prompt("/turns")
        stet_commands = ["turns", "rewind", "stet-restore", "history", "deadends", "edit", "branch"]
        assert editor.list_command_names() == ["restore", *stet_commands]
        for text in ("/restore", "/turnstile", "see /turns"):
            await editor.send_prompt(text)
            assert editor.read_agent_log("history")[-1][-1] == [{"type": "text", "text": text}]


async def test_rewind_reverts_files_and_notifies_agent_once(plain_project):
    async with start_scripted_agent(plain_project) as editor:
        await send_three_prompts(editor)
        assert re.search(r"#2  bananas.*\n +added +b.txt\n#3", await editor.send_prompt("/turns"))
        await editor.send_prompt("/rewind")
        assert list_file_names(plain_project) == ["a.txt", "b.txt"]
        await editor.send_prompt("/rewind #1")
        assert list_file_names(plain_project) == []
        await editor.send_prompt("/rewind --undo")
        assert list_file_names(plain_project) == ["a.txt", "b.txt"]
        assert len(editor.read_agent_log("history")) == 3

        await editor.send_prompt("next")
        await editor.send_prompt("and next")
        *_, prompt_with_notice, later_prompt = editor.read_agent_log("history")[-1]
        assert '"c.txt" (deleted)' in prompt_with_notice[0]["text"]
        assert len(later_prompt) == 1


async def test_rewind_from_cli_notifies_agent_and_numbers_are_per_chat(plain_project):
    async with start_scripted_agent(plain_project) as editor:
        await editor.send_prompt(build_prompt("other chat", ["write", "other.txt", "0\n"]))
        await editor.create_session()
        await editor.send_prompt(build_prompt("this chat", ["write", "a.txt", "1\n"]))
        assert "#1  this chat" in await editor.send_prompt("/turns")
        assert plain_project.run_stet("rewind").returncode == 0
        await editor.send_prompt("next")
        assert "a.txt" in editor.read_agent_log("history")[-1][-1][0]["text"]
        assert list_file_names(plain_project) == ["other.txt"]


async def test_commands_invalid_argument_reports_error_without_prompting_agent(plain_project):
    async with start_scripted_agent(plain_project) as editor:
        assert "no message has been sent" in await editor.send_prompt("/edit new")
        await editor.send_prompt("``` <b>as typed</b>")
        for command, expected in {
            "/edit": "``````text\n``` <b>as typed</b>\n``````",
            "/edit #7 new": "no message #7",
            "/edit #2: new": "no message #2",
            "/edit #-1 new": "no message #-1",
            "/branch #0 new": "no message #0",
            "/branch #1": "usage: /branch",
            "/rewind everything": "usage",
            "/rewind 'a": "quote",
            "/stet-restore --diff --undo": "usage: /restore",
            "/stet-restore absent.py": "absent.py",
            "/deadends show": "usage: /deadends",
            "/deadends show dd_absent": "dd_absent",
        }.items():
            assert expected in await editor.send_prompt(command)
        assert len(editor.read_agent_log("history")) == 1


async def test_edit_sends_correction_and_lists_skipped_files(plain_project):
    async with start_scripted_agent(plain_project) as editor:
        await send_three_prompts(editor)
        plain_project.write("c.txt", "mine\n")
        editor.choices = ["allow_once"]
        await editor.send_prompt("/edit #2 dates")
        assert re.search(r"delete +b.txt\n +skip +c.txt", editor.permission_requests[0])
        assert list_file_names(plain_project) == ["a.txt", "c.txt"]
        *earlier_prompts, (notice, text, link) = editor.read_agent_log("history")[-1]
        assert earlier_prompts == editor.read_agent_log("history")[-2]
        assert "bananas" in notice["text"]
        assert (text["text"], link["uri"]) == ("dates", LINK.uri)


@pytest.mark.parametrize("agent_flags", [["cursors"], []])
async def test_branch_contains_only_earlier_turns(plain_project, agent_flags):
    async with start_scripted_agent(plain_project, *agent_flags) as editor:
        await editor.agent.set_session_mode(session_id=editor.session_id, mode_id="careful")
        await send_three_prompts(editor)
        original_history = editor.read_agent_log("history")[-1]
        editor.choices = ["reject_once"]
        output = await editor.send_prompt(
            "/branch #2 " + build_prompt("dates", ["write", "d.txt", "4\n"])
        )
        fork_id = editor.read_agent_log("session")[-1]
        assert fork_id != editor.session_id and editor.session_id in output
        assert ("new conversation" in output, "FIRST ANSWER" in get_agent_context(editor)) == (
            not agent_flags,
        ) * 2
        assert all(word in get_agent_context(editor) for word in ("apples", "dates", LINK.uri))
        assert not re.search("bananas|SECOND ANSWER|cherries", get_agent_context(editor))
        assert {"sessionId": fork_id, "modeId": "careful"} in editor.read_agent_log("mode")
        assert list_file_names(plain_project) == ["a.txt", "b.txt", "c.txt", "d.txt"]
        assert "cursor_update" not in join_strings([update for _, update in editor.updates])

        await editor.send_prompt("elderberries")
        assert editor.read_agent_log("session")[-1] == fork_id
        assert re.findall(r"#\d  (\w+)", await editor.send_prompt("/turns")) == [
            "apples",
            "dates",
            "elderberries",
        ]

        editor.choices = ["allow_once"]
        await editor.send_prompt("/branch #1 figs")
        assert editor.read_agent_log("history")[-1] == [[{"type": "text", "text": "figs"}]]
        assert list_file_names(plain_project) == []

        await editor.agent.load_session(
            session_id=editor.session_id, cwd=str(plain_project.root), mcp_servers=[]
        )
        await editor.send_prompt("grapes")
        assert editor.read_agent_log("history")[-1][:-1] == original_history


@pytest.mark.parametrize(
    ("agent_flags", "choice"),
    [(["cursors", "failing-fork"], "allow_once"), (["failing-new"], "allow_once"), ([], None)],
)
async def test_branch_failed_or_cancelled_changes_no_file(plain_project, agent_flags, choice):
    async with start_scripted_agent(plain_project, *agent_flags) as editor:
        await editor.send_prompt(build_prompt("apples", ["write", "a.txt", "1\n"]))
        editor.choices = [choice]
        output = await editor.send_prompt("/branch dates")
        assert "scripted error" in output if choice else editor.stop_reason == "cancelled"
        assert list_file_names(plain_project) == ["a.txt"]
        await editor.send_prompt("go on")
        assert editor.read_agent_log("session") == [editor.session_id] * 2


async def test_branch_keeps_mode_and_transcript_after_failed_prompt(plain_project):
    async with start_scripted_agent(plain_project) as editor:
        await editor.agent.set_session_mode(session_id=editor.session_id, mode_id="bold")
        await editor.send_prompt(build_prompt("apples", ["mode", "plan"]))
        await editor.send_prompt("bananas")
        with pytest.raises(RequestError):
            await editor.send_prompt("/branch overload")
        assert editor.read_agent_log("mode")[-1]["modeId"] == "plan"
        await editor.send_prompt("once more")
        assert editor.read_agent_log("session")[
            -1
        ] != editor.session_id and "apples" in get_agent_context(editor)


async def test_branch_is_cancelled_by_cancel_and_by_next_prompt(plain_project):
    async with start_scripted_agent(plain_project, "hanging-new") as editor:
        await editor.send_prompt(build_prompt("apples", ["write", "a.txt", "1\n"]))
        editor.choices = ["allow_once", permission_requested := asyncio.Event()]
        branch_task = asyncio.create_task(editor.send_prompt("/branch dates"))
        await asyncio.to_thread(wait_until, lambda: editor.read_agent_log("hanging"))
        await editor.agent.cancel(session_id=editor.session_id)
        await branch_task
        assert editor.stop_reason == "cancelled"

        branch_task = asyncio.create_task(editor.send_prompt("/branch figs"))
        await permission_requested.wait()
        await editor.send_prompt("go on")
        await branch_task
        assert list_file_names(plain_project) == ["a.txt"] and not re.search(
            "dates|figs", get_agent_context(editor)
        )


async def test_load_session_imports_messages_sent_without_stet(plain_project):
    for message_number, agent_flags in ((2, []), (3, ["cursors"])):
        async with start_scripted_agent(plain_project, *agent_flags) as editor:
            editor.session_id = "old"
            await editor.agent.load_session(
                session_id="old", cwd=str(plain_project.root), mcp_servers=[]
            )
            await editor.send_prompt("apples")
            assert f"#{message_number}  apples" in await editor.send_prompt("/turns")
            for text in ("dates", "figs"):  # A fork before "dates" would lose the transcript.
                await editor.send_prompt(f"/branch #2 {text}")
                assert "an old prompt" in get_agent_context(
                    editor
                ) and "AN OLD ANSWER" in get_agent_context(editor)
