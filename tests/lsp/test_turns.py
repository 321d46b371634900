import pytest

from tests.lsp.client import Client, ResponseError


def test_turn_commands_record_diff_and_rewind(repo, request):
    for path in ("a.txt", "b.txt"):
        repo.write(path, "old\n")
    client = Client(repo.root)
    request.addfinalizer(client.stop)
    assert client.execute_command("stet.turn.list") == {"turns": []}
    assert client.execute_command("stet.turn.begin", session="s", prompt="go")["number"] == 1
    for path in ("a.txt", "b.txt"):
        repo.write(path, "new\n")
    repo.write("c.bin", b"\0\xff")
    client.execute_command("stet.turn.end", session="s")

    (turn,) = client.execute_command("stet.turn.list")["turns"]
    assert [file["path"] for file in turn["files"]] == ["a.txt", "b.txt", "c.bin"]
    turn_diff = client.execute_command("stet.turn.diff", turn=1, path="a.txt")
    assert turn_diff["files"] == [{"path": "a.txt", "oldText": "old\n", "newText": "new\n"}]
    assert "-old\n+new\n" in turn_diff["diff"]

    client.open_document("a.txt")
    client.open_document("b.txt")
    client.change_document("b.txt", "typed\n")
    preview = client.execute_command("stet.rewind", dryRun=True)
    assert preview == client.execute_command("stet.rewind")
    assert (preview["restored"], preview["deleted"]) == (["a.txt"], ["c.bin"])
    assert "unsaved" in preview["skipped"][0]["reason"]
    assert (repo.read("a.txt"), repo.read("b.txt")) == ("old\n", "new\n")
    # A buffer that the editor has not reloaded from disk yet does not count as unsaved.
    assert client.execute_command("stet.rewind", undo=True)["restored"] == ["a.txt", "c.bin"]

    for invalid_arguments in ({"turn": "1"}, {"turn": 9}, {"undo": True, "merge": True}):
        with pytest.raises(ResponseError) as error_info:
            client.execute_command("stet.rewind", **invalid_arguments)
        assert error_info.value.code == -32602


def test_turn_list_subscribes_to_external_changes(repo, request):
    client = Client(repo.root)
    request.addfinalizer(client.stop)
    client.execute_command("stet.turn.list")
    repo.run_stet("turn", "begin")
    notification = client.wait_for_message(
        lambda message: message.get("method") == "stet/turnsChanged"
    )
    assert notification["params"] == {"root": str(repo.root)}


def test_preview_rewind_returns_merged_text_without_writing(repo, start_server):
    repo.write("a.txt", "one\n\n\n\ntwo\n")
    client = start_server(repo.root)
    for text in ("1\n\n\n\ntwo\n", "I\n\n\n\ntwo\n"):
        client.execute_command("stet.turn.begin")
        repo.write("a.txt", text)
        client.execute_command("stet.turn.end")
    user_text = "I\n\n\n\nmine\n"
    repo.write("a.txt", user_text)

    plain_preview = client.execute_command("stet.previewRewind", turn=1)
    assert (plain_preview["turns"], plain_preview["restored"], plain_preview["worthMerging"]) == (
        [1, 2],
        [],
        True,
    )
    merged_preview = client.execute_command("stet.previewRewind", turn=1, merge=True, texts=True)
    assert merged_preview["files"] == [
        {"path": "a.txt", "oldText": user_text, "newText": "one\n\n\n\nmine\n"}
    ]
    assert repo.read("a.txt") == user_text


def test_turn_commands_return_released_keys(repo, start_server):
    repo.write("a.txt", "old\n")
    client = start_server(repo.root)
    assert client.execute_command("stet.turn.begin") == {"number": 1, "unprotected": []}
    repo.write("a.txt", "new\n")
    assert client.execute_command("stet.turn.end") == {"number": 1, "unprotected": []}

    (turn,) = client.execute_command("stet.turn.list")["turns"]
    assert turn.pop("began") <= turn.pop("ended")
    assert turn == {
        "number": 1,
        "session": "",
        "prompt": "",
        "rewound": False,
        "files": [{"path": "a.txt", "change": "modified", "doubt": None}],
        "unprotected": [],
    }
    assert set(client.execute_command("stet.turn.diff")) == {"number", "diff", "files"}
    report = {"restored": ["a.txt"], "deleted": [], "skipped": []}
    assert client.execute_command("stet.previewRewind", texts=True) == report | {
        "turns": [1],
        "worthMerging": False,
        "files": [{"path": "a.txt", "oldText": "new\n", "newText": "old\n"}],
    }
    assert client.execute_command("stet.rewind") == report


def test_summary_of_a_turn_without_tool_calls_lists_discarded_files(repo, attach_project):
    server = attach_project(repo)
    repo.write("committed.md", "in git\n")
    repo.commit_all()
    repo.write("notes.md", "first note\nsecond note\n")
    repo.write("moved.md", "a moved note\n")
    server.execute_command("stet.turn.begin")
    repo.write("scratch.md", "written by the agent\n")
    server.execute_command("stet.turn.end")
    server.execute_command("stet.turn.begin")
    for name in ("committed.md", "notes.md", "scratch.md"):
        (repo.root / name).unlink()
    (repo.root / "moved.md").rename(repo.root / "renamed.md")
    server.execute_command("stet.turn.end")
    (discard,) = server.execute_command("stet.turn.summary")["discarded"]
    assert (discard["name"], discard["lines"]) == ("notes.md", 2)
    assert "restore" in discard["command"]
    server.execute_command("stet.history.restore", path="notes.md")
    assert server.execute_command("stet.turn.summary")["discarded"] == []
