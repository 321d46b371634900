"""Quick fixes, the hover, and their commands."""

import pytest

from tests.lsp.client import ResponseError, build_range
from tests.lsp.samples import (
    AMBIGUOUS,
    DAMAGED,
    ORIGINAL,
    PLACEHOLDER_COMMENT,
    PLACEHOLDER_LINE,
    apply_preferred_fix,
    apply_workspace_edit,
    build_function,
    build_module,
    find_action,
    get_text_edits,
)


@pytest.fixture
def editor(repo, attach_project):
    repo.write("a.py", ORIGINAL)
    repo.commit_all()
    client = attach_project(repo)
    client.open_document("a.py")
    return client


def request_hover(client, path, line):
    position = {"line": line, "character": 3}
    params = {"textDocument": {"uri": client.get_uri(path)}, "position": position}
    return client.send_request("textDocument/hover", params)


def test_preferred_fix_title_names_restored_definitions(editor):
    editor.change_document("a.py", DAMAGED)
    fix, accept = editor.list_code_actions("a.py", PLACEHOLDER_LINE)
    assert fix["title"] == "Restore 10 lines (second, third)"
    assert fix["isPreferred"] and fix["kind"] == accept["kind"] == "quickfix"
    assert fix["diagnostics"] == editor.wait_for_diagnostics("a.py", "placeholder")
    assert editor.list_code_actions("a.py", 0) == []
    for on_save in ("source", "source.fixAll"):
        assert editor.list_code_actions("a.py", PLACEHOLDER_LINE, only=[on_save]) == []


def test_hover_on_finding_shows_lost_code(editor):
    editor.change_document("a.py", DAMAGED)
    assert (
        build_function("second")
        in request_hover(editor, "a.py", PLACEHOLDER_LINE)["contents"]["value"]
    )
    assert request_hover(editor, "a.py", 0) is None


def test_redundant_placeholder_is_warning_with_removal_fix(editor):
    editor.change_document("a.py", PLACEHOLDER_COMMENT, (6, 0))
    (diagnostic,) = editor.wait_for_diagnostics("a.py", "placeholder")
    assert diagnostic["severity"] == 2
    fix = find_action(editor.list_code_actions("a.py", PLACEHOLDER_LINE), "Remove")
    assert (
        apply_workspace_edit(
            ORIGINAL.replace("def second", PLACEHOLDER_COMMENT + "def second"), fix["edit"]
        )
        == ORIGINAL
    )


def test_placeholder_without_baseline_is_not_reported_as_redundant(plain_project, attach_project):
    plain_project.write("a.py", DAMAGED)
    editor = attach_project(plain_project)
    editor.open_document("a.py")
    for text in (DAMAGED, build_module("first", ..., "last", "added")):
        editor.change_document("a.py", text)
        assert editor.get_diagnostic_codes("a.py") == ["placeholder"]
        fix = find_action(editor.list_code_actions("a.py", PLACEHOLDER_LINE), "Remove")
        assert "stays lost" in fix["title"]
        assert fix["diagnostics"] == editor.list_published("a.py")[-1]
        assert "no earlier text" in fix["diagnostics"][0]["message"]

    editor.change_document("a.py", ORIGINAL + build_function("added"), (0, 0), (10_000, 0))
    assert editor.get_diagnostic_codes("a.py") == []
    editor.change_document("a.py", build_module("first", ..., "second", "third", "last", "added"))
    assert "no code" in editor.wait_for_diagnostics("a.py", "placeholder")[0]["message"]


def test_restore_all_is_one_edit(editor):
    text = build_module(..., "second", ..., "last")
    editor.change_document("a.py", text)
    assert (
        apply_workspace_edit(
            text, find_action(editor.list_code_actions("a.py", 0), "Restore all")["edit"]
        )
        == ORIGINAL
    )
    assert (
        apply_workspace_edit(
            text, editor.execute_command("stet.restore", uri=editor.get_uri("a.py"))["edit"]
        )
        == ORIGINAL
    )


def test_acceptance_covers_one_finding_in_all_front_ends(editor, repo):
    text = build_module(..., "second", ..., "last")
    editor.change_document("a.py", text)
    editor.save_document("a.py", text)
    editor.run_code_action(find_action(editor.list_code_actions("a.py", 0), "Accept this"))
    (remaining,) = editor.wait_for_diagnostics("a.py", "placeholder")
    assert "third" in remaining["message"]
    assert editor.execute_command("stet.accept", uri=editor.get_uri("a.py")) == {"accepted": 1}
    editor.wait_for_diagnostics("a.py")
    assert repo.run_stet("check").returncode == 0
    result = editor.execute_command("stet.checkEdit", path="a.py", oldText=ORIGINAL, newText=text)
    assert result["findings"] == []


def test_fix_for_client_with_document_changes_is_versioned(plain_project, start_server):
    capabilities = {
        "workspace": {"applyEdit": True, "workspaceEdit": {"documentChanges": True}},
        "textDocument": {"hover": {"contentFormat": ["markdown"]}},
    }
    editor = start_server(plain_project.root, capabilities=capabilities)
    editor.open_document("a.py", ORIGINAL.replace("check_second", "x = '```'; check"))
    editor.change_document("a.py", DAMAGED)
    (change,) = editor.list_code_actions("a.py", PLACEHOLDER_LINE)[0]["edit"]["documentChanges"]
    assert change["textDocument"]["version"] == 1
    assert "\n````python\n" in request_hover(editor, "a.py", PLACEHOLDER_LINE)["contents"]["value"]


def test_stale_fix_for_client_without_document_changes_is_rejected(plain_project, start_server):
    edits = []
    editor = start_server(plain_project.root, capabilities={"workspace": {"applyEdit": True}})
    editor.request_handlers["workspace/applyEdit"] = lambda p: (
        edits.append(p["edit"]) or {"applied": True}
    )
    editor.open_document("a.py", ORIGINAL)
    editor.change_document("a.py", DAMAGED)
    stale = editor.list_code_actions("a.py", PLACEHOLDER_LINE)
    editor.change_document("a.py", "x", (1, 4))
    for action in stale:
        with pytest.raises(ResponseError, match="has changed"):
            editor.run_code_action(action)
    assert edits == []
    editor.change_document("a.py", "", (1, 4), (1, 5))
    assert editor.run_code_action(stale[0])["applied"]
    assert apply_workspace_edit(DAMAGED, edits[0]) == ORIGINAL


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
    "false line ends": lambda text: text.replace("def first", "# \f \u2028 \x85 😀\ndef first"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_fix_preserves_file_format(repo, attach_project, form):
    repo.write("a.py", form(ORIGINAL))
    repo.commit_all()
    repo.write("a.py", form(DAMAGED))
    editor = attach_project(repo)
    buffer_text = form(DAMAGED).removeprefix("\ufeff")
    line = buffer_text[: buffer_text.index("# ...")].count("\n")
    editor.open_document("a.py", buffer_text)
    (diagnostic,) = editor.wait_for_diagnostics("a.py", "placeholder")
    assert diagnostic["range"] == build_range((line, 0), (line, len(PLACEHOLDER_COMMENT) - 1))
    assert apply_preferred_fix(editor, "a.py", buffer_text, line) == form(ORIGINAL).removeprefix(
        "\ufeff"
    )


def test_fix_for_latin_1_file_uses_editor_encoding(repo, attach_project):
    whole, damaged = (text.replace("strict=True", "'é'") for text in (ORIGINAL, DAMAGED))
    repo.write("a.py", whole.encode("latin-1"))
    repo.commit_all()
    repo.write("a.py", damaged.encode("latin-1"))
    editor = attach_project(repo)
    editor.wait_for_diagnostics("a.py", "placeholder")
    assert not any(
        "edit" in action for action in editor.list_code_actions("a.py", PLACEHOLDER_LINE)
    )
    editor.open_document("a.py", damaged)
    assert apply_preferred_fix(editor, "a.py", damaged) == whole


def test_fix_in_autocrlf_checkout_keeps_crlf(repo, attach_project):
    repo.run_git("config", "core.autocrlf", "true")
    repo.write("a.py", FORMS["crlf"](ORIGINAL))
    repo.commit_all()
    repo.write("a.py", FORMS["crlf"](DAMAGED))
    editor = attach_project(repo)
    editor.open_document("a.py")
    assert apply_preferred_fix(editor, "a.py", repo.read("a.py")) == FORMS["crlf"](ORIGINAL)


def test_restore_all_handles_the_maximum_placeholder_count(editor):
    count = 1000  # a change with more gets no repair
    editor.open_document(
        "many.py", "".join(f"x{n} = {n}\n{PLACEHOLDER_COMMENT}" for n in range(count))
    )
    editor.wait_for_diagnostics("many.py", *["placeholder"] * count)
    action = find_action(editor.list_code_actions("many.py", 1), "Restore all")
    assert len(get_text_edits(action["edit"])) == count


def test_code_dropped_beside_a_placeholder_has_a_fix_that_restores_all(editor):
    names = ["first", "second", "third", "last", "one", "two", "tail"]
    editor.change_document("a.py", build_module(*names))
    text = build_module("first", ..., "third", "last", "tail", "added")
    editor.change_document("a.py", text)
    fix = find_action(editor.list_code_actions("a.py", PLACEHOLDER_LINE), "all removed code")
    assert "(one, two)" in fix["title"]
    assert apply_workspace_edit(text, fix["edit"]) == build_module(*names, "added")


def test_first_fix_of_a_declined_repair_keeps_the_other_changes(editor):
    added_code = build_function("added")
    text = AMBIGUOUS
    editor.change_document("a.py", text)
    editor.change_document("a.py", "mine = 1\n", (10_000, 0))
    text += "mine = 1\n"
    editor.save_document("a.py", text)
    preview = editor.execute_command("stet.previewRepair", uri=editor.get_uri("a.py"))
    assert preview["repairedText"] is None and preview["notes"]
    actions = editor.list_code_actions("a.py", PLACEHOLDER_LINE)
    assert not any(action.get("isPreferred") for action in actions)
    for fixed_text in (preview["proposedText"], apply_workspace_edit(text, actions[0]["edit"])):
        assert all(
            part in fixed_text for part in ("def second", added_code, "by_agent", "mine = 1")
        )
    revert = find_action(actions, "Revert the file")
    assert "not a repair" in revert["title"]
    assert apply_workspace_edit(text, revert["edit"]) == ORIGINAL
    with pytest.raises(ResponseError, match="no verified repair"):
        editor.execute_command("stet.restore", uri=editor.get_uri("a.py"))
    result = editor.execute_command("stet.restore", uri=editor.get_uri("a.py"), proposed=True)
    assert apply_workspace_edit(text, result["edit"]) == preview["proposedText"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("typed_line_index", [0, 8, 24], ids=["apart", "in the loss", "overlap"])
def test_fix_for_an_overwritten_file_keeps_unsaved_edits(
    repo, attach_project, newline, typed_line_index
):
    repo.write("a.py", ORIGINAL.replace("\n", newline))
    repo.commit_all()
    editor = attach_project(repo)
    editor.open_document("a.py")
    editor.wait_for_diagnostics("a.py")
    editor.change_document("a.py", f"    # typed{newline}", (typed_line_index, 0))
    repo.write("a.py", DAMAGED + "by_agent = 1\n")
    line_ending_notice = ["corrupt-text"] if newline == "\r\n" else []
    diagnostic = editor.wait_for_diagnostics("a.py", "placeholder", *line_ending_notice)[-1]
    assert "unsaved edits" in diagnostic["message"]
    lines = ORIGINAL.splitlines(keepends=True)
    lines.insert(typed_line_index, "    # typed\n")
    buffer_text = "".join(lines).replace("\n", newline)
    fix = editor.list_code_actions("a.py", diagnostic["range"]["start"]["line"])[0]
    fixed_text = apply_workspace_edit(buffer_text, fix["edit"])
    assert fixed_text == f"{buffer_text}by_agent = 1{newline}"
    assert ("both versions are kept" in fix["title"]) == (typed_line_index == 24)
    editor.change_document("a.py", fixed_text)
    editor.save_document("a.py", fixed_text)
    editor.wait_for_diagnostics("a.py")
