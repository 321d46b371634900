"""Every request gets a response."""

import pytest

from tests.lsp.client import ResponseError
from tests.lsp.samples import DAMAGED, ORIGINAL
from tests.support import TIMEOUT_SECONDS

INVALID_PARAMS = -32602


@pytest.fixture
def editor(plain_project, attach_project):
    return attach_project(plain_project)


def get_error_code(call, *arguments, **keywords):
    with pytest.raises(ResponseError) as caught:
        call(*arguments, **keywords)
    assert "Traceback" not in str(caught.value)
    return caught.value.code


def test_check_edit_returns_findings_and_repair_without_side_effects(editor, plain_project):
    result = editor.execute_command(
        "stet.checkEdit", path="a.py", oldText=ORIGINAL, newText=DAMAGED
    )
    assert [(f["rule"], f["severity"], f["line"]) for f in result["findings"]] == [
        ("placeholder", "error", 7)
    ]
    assert "a.py" in result["message"] and result["repairedText"] == ORIGINAL
    clean = editor.execute_command("stet.checkEdit", path="a.py", oldText=None, newText=ORIGINAL)
    assert clean == {
        "findings": [],
        "message": "",
        "repairedText": None,
        "proposedText": None,
        "notes": [],
    }
    assert editor.list_published("a.py") == [] and list(plain_project.root.iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    [
        None,
        ["a.py"],
        [{}, {}],
        [{"path": "a.py"}],
        [{"path": 1, "newText": ""}],
        [{"path": "a.py", "newText": None}],
        [{"path": "a.py", "newText": "", "oldText": False}],
        [{"path": "a.py", "newText": "", "root": "/nowhere"}],
        [{"path": "a.py", "newText": "", "jsonrpc": {"jsonrpc": "2.0"}}],
    ],
)
def test_command_with_bad_arguments_returns_invalid_params(editor, arguments):
    params = {"command": "stet.checkEdit", "arguments": arguments}
    assert get_error_code(editor.send_request, "workspace/executeCommand", params) == INVALID_PARAMS


def test_malformed_request_returns_error_code(editor):
    assert get_error_code(editor.execute_command, "stet.nothing") == INVALID_PARAMS
    assert (
        get_error_code(editor.execute_command, "stet.restore", uri="file:///no/such.py")
        == INVALID_PARAMS
    )
    assert get_error_code(editor.send_request, "no/such", {}) == -32601
    for params in (None, [], {"textDocument": 1}):
        assert get_error_code(editor.send_request, "textDocument/hover", params) == INVALID_PARAMS
    for body, code in ((b"{", -32700), (b"\xff", -32700), (b"[" * 100_000, -32700), (b"1", -32600)):
        since = len(editor.received)
        editor.send_bytes(body)
        assert editor.wait_for_message(lambda m: "error" in m, since)["error"]["code"] == code
    editor.send_notification("textDocument/didOpen", {"textDocument": None})
    editor.send_notification("$/cancelRequest", {"id": "unknown"})
    assert editor.list_code_actions("never/opened.py", 10) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("deep.yaml", "".join(f"{' ' * n}k:\n" for n in range(300)) + "# ... rest unchanged ...\n"),
        ("deep.js", "x = " + "[" * 10_000 + "\n// ... existing code ...\n"),
        ("half.py", "x = '\ud83d'\n# ... existing code ...\n"),
    ],
    ids=lambda value: value[:9].encode("ascii", "ignore").decode(),
)
def test_pathological_text_is_analyzed(editor, path, text):
    editor.open_document(path, text)
    editor.wait_for_diagnostics(path, "placeholder")
    assert editor.list_code_actions(path, text.count("\n") - 1)


def test_check_edit_with_ambiguous_repair_returns_proposal_and_notes(editor):
    old_text = "def pay(order):\n    total = add_up(order)\n    bank.charge(order, total)\n"
    new_line = "    gateway.submit(order)\n"
    new_text = f"def pay(order):\n    # ... existing code ...\n{new_line}"
    result = editor.execute_command(
        "stet.checkEdit", path="a.py", oldText=old_text, newText=new_text
    )
    assert (result["repairedText"], result["proposedText"]) == (None, old_text + new_line)
    assert "`bank.charge(order, total)`" in result["notes"][0]


def test_check_edit_of_shrunk_file_offers_no_revert(editor):
    old_text = "".join(f"step_{index}()\n" for index in range(100))
    result = editor.execute_command(
        "stet.checkEdit", path="a.py", oldText=old_text, newText="go()\n"
    )
    assert (result["repairedText"], result["proposedText"]) == (None, None)
    assert "The file shrank" in result["notes"][0]


def test_check_edit_past_size_limit_returns_error_with_path(editor):
    with pytest.raises(ResponseError, match=r"a\.py is unchecked: .* 16 MB"):
        editor.execute_command("stet.checkEdit", path="a.py", newText="x" * (17 << 20))


def test_exit_status_depends_on_prior_shutdown(start_server):
    orderly, abrupt = start_server(), start_server()
    assert orderly.send_request("shutdown") is None
    assert get_error_code(orderly.execute_command, "stet.checkEdit") == -32600
    for client, status in ((orderly, 0), (abrupt, 1)):
        client.send_notification("exit", None)
        assert client.process.wait(TIMEOUT_SECONDS) == status
