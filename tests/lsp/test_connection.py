"""Initialization, and the values that a client may send."""

import pytest

from tests.lsp.client import ResponseError, build_range
from tests.lsp.samples import DAMAGED, ORIGINAL, PLACEHOLDER_LINE, find_action

RELEASED_COMMANDS = """
    checkEdit previewRepair restore accept roots rewind previewRewind
    turn.begin turn.end turn.list turn.diff gate.before gate.after gate.prompt gate.stop
    chat.commands chat.send chat.run chat.resend deadend.check deadend.record deadend.verify
    deadend.list deadend.show deadend.status deadend.showFile
""".split()


def test_every_released_command_is_advertised_and_rejects_an_unknown_key(
    plain_project, attach_project
):
    editor = attach_project(plain_project)
    names = editor.capabilities["executeCommandProvider"]["commands"]
    assert {f"stet.{name}" for name in RELEASED_COMMANDS} <= set(names)
    for name in names:
        with pytest.raises(ResponseError, match="misspelledKey") as error:
            editor.execute_command(name, misspelledKey=1)
        assert error.value.code == -32602


def test_unknown_enumeration_values_fail_no_request(plain_project, start_server):
    capabilities = {
        "general": {"positionEncodings": ["utf-7", "utf-8"]},
        "workspace": {"symbol": {"symbolKind": {"valueSet": [1, 99]}}},
        "textDocument": {
            "hover": {"contentFormat": ["asciidoc", "markdown"]},
            "publishDiagnostics": {"tagSupport": {"valueSet": [1, 99]}},
        },
    }
    editor = start_server(plain_project.root, capabilities=capabilities, trace="compact")
    assert editor.capabilities["positionEncoding"] == "utf-8"
    editor.open_document("a.py", ORIGINAL)
    editor.change_document("a.py", DAMAGED)
    diagnostic = {"range": build_range((0, 0), (0, 0)), "message": "", "severity": 9, "tags": [9]}
    actions = editor.list_code_actions(
        "a.py", PLACEHOLDER_LINE, diagnostics=[diagnostic], triggerKind=9
    )
    assert find_action(actions, "Restore")["isPreferred"]
    params = {
        "textDocument": {"uri": editor.get_uri("a.py")},
        "position": {"line": PLACEHOLDER_LINE, "character": 0},
    }
    assert editor.send_request("textDocument/hover", params)["contents"]["kind"] == "markdown"


@pytest.mark.parametrize("key", ["rootUri", "rootPath"])
def test_client_without_workspace_folders_gets_its_root_opened(plain_project, start_server, key):
    root = plain_project.root
    editor = start_server(**{key: root.as_uri() if key == "rootUri" else str(root)})
    assert editor.execute_command("stet.roots")["workspaces"] == [root.as_uri()]


def test_cancelled_request_gets_an_error_response(plain_project, start_server):
    editor = start_server(plain_project.root, capabilities={"workspace": {"applyEdit": True}})
    editor.open_document("a.py", ORIGINAL)
    editor.change_document("a.py", DAMAGED)
    editor.request_handlers["workspace/applyEdit"] = lambda params: editor.send_notification(
        "$/cancelRequest", {"id": "restore"}
    )
    params = {"command": "stet.restore", "arguments": [{"uri": editor.get_uri("a.py")}]}
    editor.send_message(id="restore", method="workspace/executeCommand", params=params)
    response = editor.wait_for_message(lambda message: message.get("id") == "restore")
    assert response["error"]["code"] == -32800


def test_watcher_with_forced_polling_reports_consecutive_writes(repo, start_server, monkeypatch):
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")
    repo.write("a.py", ORIGINAL)
    editor = start_server(repo.root)
    editor.wait_for_watcher()
    for _ in range(2):
        repo.write("a.py", DAMAGED)
        editor.wait_for_diagnostics("a.py", "placeholder")
        repo.write("a.py", ORIGINAL)
        editor.wait_for_diagnostics("a.py")
