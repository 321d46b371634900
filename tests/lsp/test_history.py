"""The history commands, and the user's saves."""

import pytest

from tests.lsp.client import ResponseError
from tests.samples import ORIGINAL
from tests.support import wait_until
from tests.turns.hooked_agent import HookedAgent, run_json


def list_sources(client, path):
    return [
        item["source"]
        for item in client.execute_command("stet.history.list", path=path)["versions"]
    ]


def test_save_during_command_is_kept_unless_it_writes_only_agent_text(repo, attach_project):
    for path in ("typed.txt", "reloaded.txt"):
        repo.write(path, "old\n")
    client, agent = attach_project(repo), HookedAgent(repo)
    client.open_document("typed.txt")
    agent.send_prompt()
    event = agent.begin_call(agent.build_shell("make"))
    repo.write("reloaded.txt", "agent\n")
    client.open_document("reloaded.txt")
    client.send_notification(
        "textDocument/didSave", {"textDocument": {"uri": client.get_uri("reloaded.txt")}}
    )
    client.change_document("typed.txt", "user\n")
    client.save_document("typed.txt", "user\n")
    wait_until(lambda: "editor" in list_sources(client, "typed.txt"))
    agent.end_call(event)
    assert run_json(repo, "rewind") == {"restored": ["reloaded.txt"], "deleted": [], "skipped": []}
    assert repo.read("typed.txt") == "user\n"


def test_history_commands_list_show_restore_and_undo(repo, attach_project):
    for path in ("a.txt", "deleted.txt"):
        repo.write(path, "old\n")
    HookedAgent(repo).run_turn("echo new > a.txt; rm deleted.txt")
    client = attach_project(repo)
    uri = client.get_uri("a.txt")
    version_id = client.execute_command("stet.history.list", uri=uri)["versions"][-1]["id"]
    version = client.execute_command("stet.history.show", uri=uri, version=version_id)
    assert version["text"] == "old\n" and version["diff"].endswith("-old\n+new\n")
    losses = client.execute_command("stet.history.losses")["losses"]
    assert {loss["path"]: loss["version"] for loss in losses} == {
        "a.txt": version_id,
        "deleted.txt": None,
    }
    with pytest.raises(ResponseError, match="has no version"):
        client.execute_command("stet.history.restore", uri=uri, version="0")

    client.open_document("a.txt")
    client.change_document("a.txt", "typed\n")
    result = client.execute_command("stet.history.restore", uri=uri, version=version_id)
    assert "unsaved" in result["skipped"][0]["reason"] and repo.read("a.txt") == "new\n"
    for arguments, exists in (({"path": "deleted.txt"}, True), ({"undo": True}, False)):
        assert client.execute_command("stet.history.restore", **arguments)["restored"] == [
            "deleted.txt"
        ]
        assert (repo.root / "deleted.txt").exists() == exists


def test_rewind_takes_paths_and_force_and_undo_selects_by_id(repo, attach_project):
    HookedAgent(repo).run_turn("touch a b")
    repo.write("a", "user")
    client = attach_project(repo)
    assert client.execute_command("stet.previewRewind")["forcible"] == ["a"]
    assert client.execute_command("stet.rewind", paths=["a"], force=True)["deleted"] == ["a"]
    rewind_id = client.execute_command("stet.previewRewind", undo=True)["id"]
    assert client.execute_command("stet.rewind")["deleted"] == ["b"]
    assert client.execute_command("stet.rewind", undo=True, id=rewind_id)["restored"] == ["a"]
    with pytest.raises(ResponseError, match="already undone"):
        client.execute_command("stet.rewind", undo=True, id=rewind_id)
    assert client.execute_command("stet.rewind", undo=True)["restored"] == ["b"]


def test_restored_short_version_gets_no_diagnostic(repo, attach_project):
    repo.write("app.py", "A = 1\n")
    agent = HookedAgent(repo)
    agent.send_prompt()
    agent.save_file("app.py", ORIGINAL)
    client = attach_project(repo)
    client.wait_for_watcher()
    version_id = client.execute_command("stet.history.list", path="app.py")["versions"][-1]["id"]
    client.execute_command("stet.history.restore", path="app.py", version=version_id)
    client.wait_for_watcher()
    assert (repo.read("app.py"), client.get_diagnostic_codes("app.py")) == ("A = 1\n", [])
