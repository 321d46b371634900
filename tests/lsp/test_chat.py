"""The `stet.chat.*` commands. Plugins depend on their exact argument and result keys."""

import pytest

from tests.lsp.client import ResponseError
from tests.samples import DAMAGED, ORIGINAL


@pytest.fixture
def execute_chat_command(repo, start_server):
    client = start_server(repo.root)
    conversation = {"door": "dsh", "session": "original", "folder": str(repo.root)}

    def execute_command(command, overrides=None, **arguments):
        return client.execute_command(
            command, conversation=conversation | (overrides or {}), **arguments
        )

    return execute_command


def test_chat_commands_returns_name_description_and_hint(repo, start_server):
    commands = start_server(repo.root).execute_command("stet.chat.commands")
    names = [command["name"] for command in commands]
    assert names == ["turns", "rewind", "restore", "history", "deadends", "edit", "branch"]
    assert all(list(command) == ["name", "description", "hint"] for command in commands)


def test_chat_branch_returns_resend_plan_and_reverts_files(repo, execute_chat_command):
    attachments = [{"type": "image", "name": None}]
    decision = execute_chat_command(
        "stet.chat.send", text="apples", attachments=attachments, anchor=7
    )
    assert decision == {"decision": "pass", "reason": "", "note": ""}
    write = {"action": {"kind": "write", "path": "a.txt", "content": "1\n"}, "id": "call"}
    execute_chat_command("stet.gate.before", **write)
    repo.write("a.txt", "1\n")
    execute_chat_command("stet.gate.after", **write)
    execute_chat_command("stet.gate.stop")
    assert execute_chat_command("stet.chat.run", name="edit") == {"text": "apples"}

    result = execute_chat_command("stet.chat.run", name="branch", argument="#1 dates")
    assert "a.txt" in result["resend"]["question"].pop("detail")
    assert result == {
        "resend": {
            "number": 1,
            "text": "dates",
            "attachments": attachments,
            "anchor": 7,
            "question": {
                "title": "1 file changed since message #1. Revert too?",
                "revert": "Revert the files",
                "keep": "Keep the files",
            },
        }
    }
    report = execute_chat_command("stet.chat.resend", number=1, revert=True, fork="fork")
    assert "into session fork" in report and not (repo.root / "a.txt").exists()


def test_chat_run_while_busy_allows_only_read_only_commands(execute_chat_command):
    assert "dead end" in execute_chat_command("stet.chat.run", name="deadends", busy=True)["text"]
    with pytest.raises(ResponseError, match="repeat /restore"):
        execute_chat_command("stet.chat.run", name="restore", busy=True)


def test_chat_restore_error_is_returned_as_text(execute_chat_command):
    result = execute_chat_command("stet.chat.run", name="restore", argument="absent.txt")
    assert result["text"].startswith("stet: absent.txt")


def record_turn(repo, execute_chat_command, text, anchor):
    """Record a message whose turn creates the file `text`.txt."""
    execute_chat_command("stet.chat.send", text=text, anchor=anchor)
    write = {"action": {"kind": "write", "path": f"{text}.txt", "content": "1\n"}, "id": text}
    execute_chat_command("stet.gate.before", **write)
    repo.write(f"{text}.txt", "1\n")
    execute_chat_command("stet.gate.after", **write)
    execute_chat_command("stet.gate.stop")


def build_log(*texts):
    return [
        {"text": text, "anchor": index * 10, "seq": index * 10 + 5}
        for index, text in enumerate(texts)
    ]


def test_chat_sync_inserts_unrecorded_messages_once(repo, execute_chat_command):
    record_turn(repo, execute_chat_command, "again", anchor=12)
    record_turn(repo, execute_chat_command, "cancelled", anchor=17)
    record_turn(repo, execute_chat_command, "last", anchor=30)
    log = build_log("again", "again", "unrecorded", "last")
    for _ in range(2):
        assert execute_chat_command("stet.chat.sync", messages=log) == [1, 2, 3, 5]
    summaries = [execute_chat_command("stet.chat.summary", numbers=[number]) for number in (1, 2)]
    assert [summary["fileCount"] for summary in summaries] == [0, 1]


def test_chat_sync_copies_inherited_turns_from_parent(repo, execute_chat_command):
    record_turn(repo, execute_chat_command, "first", anchor=0)
    record_turn(repo, execute_chat_command, "second", anchor=10)
    fork = {"session": "fork"}
    log = build_log("first", "second")
    execute_chat_command("stet.chat.sync", fork, messages=log, parent="original")
    report = execute_chat_command("stet.chat.rewind", fork, number=2)
    assert report["deleted"] == ["second.txt"] and (repo.root / "first.txt").exists()


def test_chat_rewind_previews_reverts_and_undoes(repo, execute_chat_command):
    record_turn(repo, execute_chat_command, "first", anchor=0)
    path = repo.root / "first.txt"
    preview = execute_chat_command("stet.chat.rewind", number=1, dryRun=True)
    assert preview["deleted"] == ["first.txt"] and path.exists()
    report = execute_chat_command("stet.chat.rewind", number=1)
    undo_id = report.pop("undoId")
    assert report == preview and not path.exists()
    assert execute_chat_command("stet.chat.summary", numbers=[1])["rewound"]
    with pytest.raises(ResponseError, match="id '1' is unknown"):
        execute_chat_command("stet.chat.rewind", number=1, undoId="1")
    execute_chat_command("stet.chat.rewind", number=1, undoId=undo_id)
    assert path.exists() and not execute_chat_command("stet.chat.summary", numbers=[1])["rewound"]
    with pytest.raises(ResponseError, match="no message #2"):
        execute_chat_command("stet.chat.rewind", number=2)


def test_chat_summary_attributes_damage_to_its_own_turn(repo, execute_chat_command):
    repo.write("app.py", ORIGINAL)
    for text in (ORIGINAL + "LIMIT = 1\n", DAMAGED):
        command = {"action": {"kind": "shell", "command": "./generate"}, "id": str(len(text))}
        execute_chat_command("stet.chat.send", text=f"write {len(text)} characters")
        execute_chat_command("stet.gate.before", **command)
        repo.write("app.py", text)
        execute_chat_command("stet.gate.after", **command)
        execute_chat_command("stet.gate.stop")
    first, second = (execute_chat_command("stet.chat.summary", numbers=[n]) for n in (1, 2))
    assert first == {"text": "", "fileCount": 1, "rewound": False}
    assert "app.py:7" in second["text"]
