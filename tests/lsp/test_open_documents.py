"""Open documents: which text is the baseline, and which edits get no diagnostic."""

import pytest

from tests.lsp.samples import (
    DAMAGED,
    LONG,
    ORIGINAL,
    PLACEHOLDER_COMMENT,
    PLACEHOLDER_LINE,
    SHORT,
    apply_preferred_fix,
    apply_workspace_edit,
    build_function,
    build_module,
)

END = (10_000, 0)
EXTENDED = build_module("first", "second", "third", "fresh", "last")


@pytest.fixture
def editor(plain_project, attach_project):
    """A client with a.py and long.py open, in a project without git."""
    plain_project.write_settled("a.py", ORIGINAL)
    plain_project.write_settled("long.py", LONG)
    client = attach_project(plain_project)
    for path in ("a.py", "long.py"):
        client.open_document(path)
        client.wait_for_diagnostics(path)
    return client


def type_text(editor, path, text, line, column=0):
    for index, character in enumerate(text):
        editor.change_document(path, character, (line, column + index))


def test_ranged_reload_reports_the_lost_definitions(editor, plain_project):
    plain_project.write("a.py", DAMAGED)
    editor.change_document("a.py", PLACEHOLDER_COMMENT + "\n\n", (6, 0), (18, 0))
    (diagnostic,) = editor.wait_for_diagnostics("a.py", "placeholder")
    assert (diagnostic["source"], diagnostic["severity"]) == ("stet", 1)
    assert diagnostic["range"]["start"]["line"] == PLACEHOLDER_LINE
    assert "second, third" in diagnostic["message"]
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == ORIGINAL


@pytest.mark.usefixtures("long_delay_server")
def test_reload_by_close_and_open_restores_unsaved_work(editor, plain_project):
    editor.change_document("a.py", build_function("fresh"), (6, 0))
    plain_project.write("a.py", DAMAGED)
    editor.close_document("a.py")
    changes = [{"uri": editor.get_uri("a.py"), "type": 2}]  # a watcher may report the write now
    editor.send_notification("workspace/didChangeWatchedFiles", {"changes": changes})
    editor.open_document("a.py")
    editor.wait_for_diagnostics("a.py", "placeholder")
    assert "def fresh" in apply_preferred_fix(editor, "a.py", DAMAGED)


@pytest.mark.usefixtures("long_delay_server")
def test_file_overwritten_right_after_opening_is_restored(repo, attach_project):
    repo.write("a.py", build_module("first", "second", "last"))
    repo.commit_all()
    repo.write("a.py", ORIGINAL)
    editor = attach_project(repo)
    editor.open_document(
        "busy.py", LONG * 20 + PLACEHOLDER_COMMENT
    )  # keeps the analysis thread busy
    editor.open_document("a.py")
    editor.execute_command("stet.roots")
    repo.write("a.py", DAMAGED)
    editor.close_document("a.py")
    editor.open_document("a.py")
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == ORIGINAL


def test_stale_buffer_gets_a_diagnostic_and_the_newest_baseline_after_reload(editor, plain_project):
    plain_project.write("a.py", EXTENDED)
    editor.wait_for_watcher()
    plain_project.write("a.py", DAMAGED)
    (diagnostic,) = editor.wait_for_diagnostics("a.py", "placeholder")
    assert "reload" in diagnostic["message"]
    assert editor.list_code_actions("a.py", PLACEHOLDER_LINE) == []
    editor.change_document("a.py", PLACEHOLDER_COMMENT + "\n\n", (6, 0), (18, 0))
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == EXTENDED


def test_buffer_with_unsaved_changes_shows_damage_on_disk(editor, plain_project):
    editor.change_document("a.py", build_function("fresh"), (6, 0))
    plain_project.write("a.py", DAMAGED)
    assert "Changed on disk" in editor.wait_for_diagnostics("a.py", "placeholder")[0]["message"]
    editor.save_document("a.py", build_module("first", "fresh", "second", "third", "last"))
    editor.wait_for_diagnostics("a.py")


@pytest.fixture
def repaired_on_disk(editor, plain_project):
    """a.py is repaired and extended on disk. Its buffer is still damaged."""
    plain_project.write("a.py", DAMAGED)
    editor.change_document("a.py", DAMAGED)
    assert editor.get_diagnostic_codes("a.py") == ["placeholder"]
    plain_project.write("a.py", EXTENDED)
    editor.wait_for_diagnostics("a.py")


@pytest.mark.parametrize("reloads", [False, True])
def test_repair_on_disk_clears_the_finding_of_an_open_buffer(editor, repaired_on_disk, reloads):
    editor.change_document("a.py", EXTENDED) if reloads else editor.close_document("a.py")
    assert editor.get_diagnostic_codes("a.py") == []


@pytest.mark.usefixtures("long_delay_server")
def test_file_that_is_empty_during_a_write_keeps_its_finding(editor, plain_project):
    plain_project.write("a.py", DAMAGED)
    editor.change_document("a.py", DAMAGED)
    assert editor.get_diagnostic_codes("a.py") == ["placeholder"]
    plain_project.write("a.py", "")
    editor.wait_for_watcher()
    assert editor.get_diagnostic_codes("a.py") == ["placeholder"]
    plain_project.write("a.py", EXTENDED)
    editor.wait_for_diagnostics("a.py")


def test_saving_a_stale_buffer_reports_its_finding_again(editor, repaired_on_disk):
    editor.save_document("a.py", DAMAGED)
    editor.wait_for_diagnostics("a.py", "placeholder")


def test_text_that_a_stale_buffer_never_had_is_restored(editor, plain_project, repaired_on_disk):
    plain_project.write("a.py", DAMAGED)
    editor.wait_for_diagnostics("a.py", "placeholder")
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == EXTENDED
    plain_project.run_stet("restore")
    assert plain_project.read("a.py") == EXTENDED


def test_save_followed_by_a_repair_on_disk_leaves_no_finding(editor, plain_project):
    editor.change_document("a.py", DAMAGED)
    plain_project.write("a.py", EXTENDED)
    editor.wait_for_watcher()
    editor.send_notification(
        "textDocument/didSave", {"textDocument": {"uri": editor.get_uri("a.py")}}
    )
    editor.close_document("a.py")
    assert editor.get_diagnostic_codes("a.py") == []


def test_finding_shifts_with_typing_and_survives_save_and_reopen(editor):
    editor.change_document("a.py", DAMAGED)
    editor.wait_for_diagnostics("a.py", "placeholder")
    previous_count = len(editor.list_published("a.py"))
    editor.change_document("a.py", "\n", (0, 0))
    type_text(editor, "a.py", "x = 1", 0)
    editor.wait_until(lambda: len(editor.list_published("a.py")) == previous_count + 6)
    for (diagnostic,) in editor.list_published("a.py")[previous_count:]:
        assert diagnostic["range"]["start"]["line"] == PLACEHOLDER_LINE + 1
    editor.save_document("a.py", "x = 1\n" + DAMAGED)
    editor.close_document("a.py")
    editor.open_document("a.py")
    assert (
        apply_preferred_fix(editor, "a.py", "x = 1\n" + DAMAGED, PLACEHOLDER_LINE + 1)
        == "x = 1\n" + ORIGINAL
    )


@pytest.mark.parametrize("saves", [False, True])
@pytest.mark.usefixtures("long_delay_server")
def test_manual_deletion_of_most_lines_is_not_a_shrink(editor, saves):
    editor.change_document("long.py", "", (18, 0), END)
    if saves:
        editor.save_document("long.py", SHORT)
        editor.wait_for_watcher()
        editor.close_document("long.py")
        editor.open_document("long.py")
    editor.change_document("long.py", SHORT.replace("data", " data "), (0, 0), END)  # a formatter
    assert editor.get_diagnostic_codes("long.py") == []
    assert not any(editor.list_published("long.py"))


def test_manual_deletion_saved_before_its_notification_is_not_a_shrink(editor, plain_project):
    """Neovim debounces didChange, so a quick `:write` reaches the disk first."""
    plain_project.write("long.py", SHORT)
    editor.change_document("long.py", "", (18, 0), END)
    editor.get_diagnostic_codes("long.py")
    editor.send_notification(
        "textDocument/didSave", {"textDocument": {"uri": editor.get_uri("long.py")}}
    )
    assert editor.get_diagnostic_codes("long.py") == []


def test_truncation_on_disk_received_as_a_deletion_is_a_shrink(editor, plain_project):
    plain_project.write("long.py", SHORT)
    editor.change_document("long.py", "", (18, 0), END)
    editor.wait_for_diagnostics("long.py", "shrink")
    type_text(editor, "long.py", "x = 1", 18)
    editor.save_document("long.py", SHORT + "x = 1")
    assert editor.get_diagnostic_codes("long.py") == ["shrink"]
    fix = editor.list_code_actions("long.py", 0)[0]
    assert apply_workspace_edit(SHORT + "x = 1", fix["edit"]) == LONG + "x = 1"


@pytest.mark.parametrize("deletes_first", [False, True])
def test_paste_over_the_whole_text_is_a_full_replacement(editor, deletes_first):
    if deletes_first:
        editor.change_document("long.py", "", (0, 0), END)
        assert editor.get_diagnostic_codes("long.py") == []
    editor.change_document("long.py", build_module("other"), (0, 0), END)
    editor.wait_for_diagnostics("long.py", "shrink")


def test_undo_and_redo_restore_the_findings_of_each_state(editor):
    editor.change_document("long.py", SHORT)
    editor.wait_for_diagnostics("long.py", "shrink")
    editor.change_document("long.py", LONG[len(SHORT) :], END)
    assert editor.get_diagnostic_codes("long.py") == []
    editor.save_document("long.py", LONG)
    editor.change_document("long.py", "", (18, 0), END)
    assert editor.get_diagnostic_codes("long.py") == ["shrink"]


@pytest.mark.parametrize("typed_text", ["", "x = 1\n"])
def test_placeholder_deleted_saved_and_undone_has_the_same_repair(editor, typed_text):
    editor.change_document("a.py", DAMAGED)
    editor.change_document("a.py", "", (PLACEHOLDER_LINE, 0), (PLACEHOLDER_LINE + 1, 0))
    editor.change_document("a.py", typed_text, END)
    editor.save_document("a.py", DAMAGED.replace(PLACEHOLDER_COMMENT, "") + typed_text)
    assert editor.get_diagnostic_codes("a.py") == []
    editor.change_document("a.py", PLACEHOLDER_COMMENT, (PLACEHOLDER_LINE, 0))
    assert apply_preferred_fix(editor, "a.py", DAMAGED + typed_text) == ORIGINAL + typed_text


def test_code_of_a_deleted_placeholder_is_offered_at_its_position(editor):
    editor.change_document("a.py", DAMAGED)
    editor.change_document("a.py", "", (PLACEHOLDER_LINE, 0), (PLACEHOLDER_LINE + 1, 0))
    editor.change_document("a.py", "x = 1\n", END)
    text = DAMAGED.replace(PLACEHOLDER_COMMENT, "") + "x = 1\n"
    editor.save_document("a.py", text)
    uri = editor.get_uri("a.py")
    assert editor.execute_command("stet.previewRepair", uri=uri) is None
    assert editor.list_code_actions("a.py", 0) == []
    (action,) = editor.list_code_actions("a.py", PLACEHOLDER_LINE)
    assert "(second, third), still missing" in action["title"]
    for edit in action, editor.execute_command("stet.restore", uri=uri, unreported=True):
        assert apply_workspace_edit(text, edit["edit"]) == ORIGINAL + "x = 1\n"


def test_code_of_an_accepted_placeholder_is_not_offered(editor):
    editor.change_document("a.py", DAMAGED)
    assert editor.execute_command("stet.accept", uri=editor.get_uri("a.py")) == {"accepted": 1}
    assert editor.list_code_actions("a.py", PLACEHOLDER_LINE) == []


def test_use_of_a_dropped_definition_deleted_saved_and_undone_is_reported_again(editor):
    call, remaining_text = "second(data)\n", build_module("first", "third", "last")
    editor.change_document("a.py", call + ORIGINAL)
    editor.change_document("a.py", call + remaining_text, (0, 0), END)
    assert editor.get_diagnostic_codes("a.py") == ["dropped-definition"]
    editor.change_document("a.py", "", (0, 0), (1, 0))
    editor.save_document("a.py", remaining_text)
    assert editor.get_diagnostic_codes("a.py") == []
    editor.change_document("a.py", call, (0, 0))
    assert editor.get_diagnostic_codes("a.py") == ["dropped-definition"]


def test_undo_of_a_large_paste_is_not_a_shrink(editor):
    editor.change_document("a.py", "\n", END)
    editor.change_document("a.py", LONG, (0, 0), END)
    editor.change_document("a.py", ORIGINAL + "\n", (0, 0), END)
    assert editor.get_diagnostic_codes("a.py") == []


@pytest.mark.usefixtures("long_delay_server")
def test_ordinary_comment_typed_over_deleted_code_is_never_reported(editor):
    editor.change_document("a.py", "\n", (6, 0), (18, 0))
    type_text(editor, "a.py", "# rest of the code", 6)
    assert (
        editor.get_diagnostic_codes("a.py") == []
    )  # as when an editor asks for code actions meanwhile
    type_text(editor, "a.py", " paths call last() with a sorted list", 6, column=18)
    editor.send_notification(
        "textDocument/didSave", {"textDocument": {"uri": editor.get_uri("a.py")}}
    )
    assert editor.get_diagnostic_codes("a.py") == []
    assert not any(editor.list_published("a.py"))


def test_placeholder_typed_over_deleted_code_is_an_error(editor):
    editor.change_document("a.py", "\n", (6, 0), (18, 0))
    type_text(editor, "a.py", PLACEHOLDER_COMMENT.strip(), 6)
    (diagnostic,) = editor.wait_for_diagnostics("a.py", "placeholder")
    assert diagnostic["severity"] == 1


def test_formatter_that_joins_lines_is_not_a_shrink(editor, plain_project):
    numbers = [str(number) for number in range(1000, 1100)]
    plain_project.write("data.json", "[\n  " + ",\n  ".join(numbers) + "\n]\n")
    editor.open_document("data.json")
    editor.change_document("data.json", "[" + ", ".join(numbers) + "]\n")
    assert editor.get_diagnostic_codes("data.json") == []


@pytest.mark.usefixtures("long_delay_server")
def test_file_truncated_before_a_write_keeps_its_baseline(editor, plain_project):
    plain_project.write("long.py", "")
    editor.change_document("long.py", "", (0, 0), END)
    editor.get_diagnostic_codes("long.py")
    plain_project.write("long.py", LONG + build_function("more"))
    editor.change_document("long.py", LONG + build_function("more"), (0, 0))
    assert editor.get_diagnostic_codes("long.py") == []
    assert not any(editor.list_published("long.py"))


def test_file_damaged_before_opening_is_compared_with_git(repo, attach_project):
    repo.write("a b/é.py", ORIGINAL)
    repo.commit_all()
    repo.write("a b/é.py", DAMAGED)
    editor = attach_project(repo)
    editor.open_document("a b/é.py")
    assert apply_preferred_fix(editor, "a b/é.py", DAMAGED) == ORIGINAL


@pytest.mark.parametrize("uri", ["untitled:a.py", "file:///c%3A/My%20Work/a.py", "file://"])
def test_document_that_is_not_on_disk_keeps_its_baseline_after_close(editor, uri):
    editor.open_document(uri, ORIGINAL)
    editor.close_document(uri)
    editor.open_document(uri, DAMAGED)
    (diagnostic,) = editor.wait_for_diagnostics(uri, "placeholder")
    assert diagnostic["severity"] == 1


def test_old_revision_in_a_diff_view_is_not_reported(editor):
    editor.open_document("git:/a.py?ref", DAMAGED)
    assert editor.get_diagnostic_codes("git:/a.py?ref") == []


def test_document_over_the_size_limit_is_reported_as_unchecked(editor):
    oversized_text = "x" * (17 << 20)
    editor.open_document("huge.py", oversized_text)
    (diagnostic,) = editor.wait_for_diagnostics("huge.py", "unchecked")
    assert "16 MB" in diagnostic["message"]
    editor.change_document("huge.py", "x = 1\n")
    editor.wait_for_diagnostics("huge.py")

    editor.change_document("a.py", oversized_text)
    assert (
        editor.get_diagnostic_codes("a.py") == editor.get_diagnostic_codes("a.py") == ["unchecked"]
    )
    editor.change_document("a.py", DAMAGED)
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == ORIGINAL


def test_document_that_reopens_different_from_disk_has_unsaved_text_as_baseline(
    repo, attach_project
):
    repo.write("a.py", build_module("first", "last"))
    repo.commit_all()
    editor = attach_project(repo)
    editor.open_document("a.py")
    editor.change_document("a.py", ORIGINAL)
    editor.close_document("a.py")
    assert editor.get_diagnostic_codes("a.py") == []
    editor.open_document("a.py", DAMAGED)
    editor.wait_for_diagnostics("a.py", "placeholder")
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == ORIGINAL
