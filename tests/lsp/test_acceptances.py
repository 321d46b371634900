"""Acceptances in the editor: undo, listing, revocation and expiry."""

import pytest

from tests.lsp.samples import (
    DAMAGED,
    LONG,
    ORIGINAL,
    SHORT,
    apply_preferred_fix,
    build_module,
)


@pytest.fixture
def editor(repo, attach_project):
    """A placeholder has replaced uncommitted code in the open file a.py."""
    repo.write("a.py", build_module("first", "last"))
    repo.commit_all()
    repo.write("a.py", ORIGINAL)
    client = attach_project(repo)
    client.open_document("a.py")
    client.wait_for_diagnostics("a.py")
    repo.write("a.py", DAMAGED)
    client.change_document("a.py", DAMAGED)
    client.wait_for_diagnostics("a.py", "placeholder")
    return client


def accept_file(editor, path="a.py"):
    assert editor.execute_command("stet.accept", uri=editor.get_uri(path)) == {"accepted": 1}
    assert editor.get_diagnostic_codes(path) == []


def list_acceptances(editor):
    return editor.execute_command("stet.acceptance.list")["acceptances"]


def test_revocation_after_typing_and_saving_offers_the_uncommitted_code(editor):
    accept_file(editor)
    editor.wait_for_notice("stet accept --revoke")
    editor.change_document("a.py", "x = 1\n", (10_000, 0))
    editor.save_document("a.py", DAMAGED + "x = 1\n")
    (acceptance,) = list_acceptances(editor)
    assert (acceptance["path"], acceptance["line"]) == ("a.py", 7)
    for expected_count in (1, 0):
        arguments = {"uri": editor.get_uri("a.py"), "id": acceptance["id"]}
        result = editor.execute_command("stet.acceptance.revoke", **arguments)
        assert result == {"revoked": expected_count}
    assert apply_preferred_fix(editor, "a.py", DAMAGED + "x = 1\n") == ORIGINAL + "x = 1\n"


def test_revocation_in_a_later_run_offers_the_uncommitted_code(editor, repo, start_server):
    accept_file(editor)
    editor.save_document("a.py", DAMAGED)
    assert editor.get_diagnostic_codes("a.py") == []
    later_editor = start_server(repo.root)
    later_editor.open_document("a.py")
    assert later_editor.get_diagnostic_codes("a.py") == []
    later_editor.execute_command("stet.acceptance.revoke", uri=editor.get_uri("a.py"))
    assert apply_preferred_fix(later_editor, "a.py", DAMAGED) == ORIGINAL


def test_acceptance_from_the_command_line_updates_the_diagnostics(editor, repo):
    assert repo.run_stet("accept", "a.py").returncode == 0
    editor.wait_for_diagnostics("a.py")
    assert repo.run_stet("accept", "--revoke", "a.py").returncode == 0
    editor.wait_for_diagnostics("a.py", "placeholder")
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == ORIGINAL


def test_acceptance_expires_when_the_editor_sees_the_code_return(editor, repo):
    accept_file(editor)
    for text, expected_codes in ((ORIGINAL, []), (DAMAGED, ["placeholder"])):
        repo.write("a.py", text)
        editor.change_document("a.py", text)
        assert editor.get_diagnostic_codes("a.py") == expected_codes
    assert list_acceptances(editor) == []


def test_undo_button_revokes_the_acceptance(plain_project, start_server):
    editor = start_server(plain_project.root, capabilities={"window": {"showMessage": {}}})
    editor.request_handlers["window/showMessageRequest"] = lambda params: params["actions"][0]
    editor.open_document("untitled:a.py", LONG)
    editor.change_document("untitled:a.py", SHORT)
    editor.wait_for_diagnostics("untitled:a.py", "shrink")
    editor.execute_command("stet.accept", uri="untitled:a.py")
    editor.wait_for_message(lambda message: message.get("method") == "window/showMessageRequest")
    editor.wait_for_diagnostics("untitled:a.py", "shrink")
    assert [] in editor.list_published("untitled:a.py")[-2:]
