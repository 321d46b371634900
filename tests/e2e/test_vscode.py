"""The packaged extension in real VS Code, used with the mouse and the keyboard."""

import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from stet.settings import SETTING_SCHEMA, Settings
from tests.e2e.activity import play_turn, record_repeated_failure
from tests.e2e.vscode import EXTENSION, install_extension, open_window
from tests.lsp import samples
from tests.samples import DAMAGED, ORIGINAL, SHRUNK
from tests.support import STET, Project, wait_until

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    return install_extension(tmp_path_factory.mktemp("extension"))


@pytest.fixture
def vscode(extensions, tmp_path):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            open_window(tmp_path / "vscode", extensions, *arguments, **options)
        )


def list_dead_ends(project):
    return json.loads(project.run_stet("deadend", "list", "--all", "--json").stdout)


def test_settings_page_matches_server_defaults():
    manifest = json.loads((EXTENSION / "package.json").read_text(encoding="utf-8"))
    properties = manifest["contributes"]["configuration"]["properties"]
    defaults = {
        f"stet.{key}": getattr(Settings, name) for key, (name, *_) in SETTING_SCHEMA.items()
    }
    expected = json.loads(json.dumps(defaults | {"stet.path": ""}, default=dict))
    assert {key: setting["default"] for key, setting in properties.items()} == expected


def test_lost_code_is_restored_and_a_turn_is_rewound(repo, vscode):
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    window = vscode(repo.root)
    window.wait_for_server()
    window.open_file("app.py")
    window.show_panel()
    expect(window.get_view("Dead Ends")).to_contain_text("No dead ends yet")
    expect(window.get_view("Turns")).to_contain_text("stet setup")
    repo.run_stet("deadend", "record", "-t", "it hangs", "--cmd", "pytest", "--anchor", "app.py")
    expect(window.get_row("Blocking")).to_be_visible()

    intended = ORIGINAL + "# tidied\n"
    repo.run_stet("turn", "begin", "--prompt", "Tidy up")
    expect(window.get_row("Tidy up")).to_contain_text("#1 · running · Tidy up")
    repo.write("app.py", DAMAGED + "# tidied\n")
    repo.write("notes.txt", "a note\n")
    repo.run_stet("turn", "end")
    expect(window.page.locator(".squiggly-error")).to_be_visible()
    expect(window.status).to_contain_text("1 finding")
    expect(window.get_row("Suspect")).to_be_visible()
    expect(window.get_row("it hangs")).to_contain_text("app.py changed")
    expect(window.lens).to_contain_text("1 suspect")
    hover = window.show_hover(window.get_line("existing code").get_by_text("existing"))
    expect(hover).to_contain_text("def parse(rows)")

    expect(window.get_row("Tidy up")).to_contain_text("1 loss")
    window.capture_screenshots("finding")
    hover.get_by_role("link", name="placeholder").click()
    expect(window.tab).to_contain_text("Preview rules.md")
    window.tab.get_by_role("button", name="Close").click()

    window.apply_quick_fix("existing code", "Restore")
    expect(window.status).not_to_contain_text("finding")
    window.page.keyboard.press("Control+s")
    wait_until(lambda: repo.read("app.py") == intended)

    window.get_row("notes.txt", "Turns").click()
    expect(window.diff).to_contain_text("a note")

    # The repair came after the turn, so the rewind leaves that file alone.
    window.click_button(window.get_row("Tidy up"), "Rewind to Before This Turn")
    expect(window.dialog).to_contain_text("app.py (it has changed since)")
    window.click_button(window.dialog, "Rewind")
    expect(window.get_row("Tidy up")).to_contain_text("#1 · 1 of 2 rewound")
    assert not (repo.root / "notes.txt").exists()
    assert repo.read("app.py") == intended

    window.click_button(window.get_view("Turns"), "Undo the Last Rewind")
    window.click_button(window.dialog, "Undo")
    expect(window.get_row("Tidy up")).not_to_contain_text("rewound")
    assert repo.read("notes.txt") == "a note\n"


def test_previews_change_nothing_until_they_are_confirmed(repo, vscode):
    repo.write("src/app.py", ORIGINAL)
    repo.write("list.txt", "one\n\n\n\ntwo\n")
    repo.commit_all()
    play_turn(repo, "Shorten", {"src/app.py": DAMAGED, "list.txt": "1\n\n\n\ntwo\n"})
    repo.write("list.txt", "1\n\n\n\nmine\n")
    window = vscode(repo.root / "src")  # below the root, which the paths of turns start from

    expect(window.status).to_contain_text("1 finding")
    window.status.click()
    window.get_choice("app.py:7").click()
    window.apply_quick_fix("existing code", "Preview")
    expect(window.diff).to_contain_text("def parse(rows)")
    expect(window.status).to_contain_text("1 finding")
    window.page.get_by_role("button", name="Apply Repair").click()
    expect(window.page.locator(".tab", has_text="repaired")).to_have_count(0)
    expect(window.diff).to_have_count(0)
    expect(window.get_line("def parse")).to_be_visible()

    window.run_command("stet: Rewind the Last Turn")
    expect(window.dialog).to_contain_text("src/app.py (it has unsaved changes")
    window.click_button(window.dialog, "Cancel")
    window.run_command("File: Revert File")
    expect(window.status).to_contain_text("1 finding")

    window.run_command("stet: Rewind the Last Turn")
    window.click_button(window.dialog, "Try a Merge")
    expect(window.dialog).not_to_contain_text("Skips")
    window.click_button(window.dialog, "Show Changes")
    expect(window.page.locator(".multiDiffEditor")).to_contain_text("def parse(rows)")
    assert repo.read("src/app.py") == DAMAGED
    window.capture_screenshots("changes")
    window.page.locator(".multiDiffEntry", has_text="list").get_by_label("Open File").click()
    expect(window.tab).to_have_text("list.txt")
    expect(window.get_line("mine")).to_be_visible()
    expect(window.page.locator(".tab", has_text="list (rewind")).to_have_count(0)
    window.run_command("stet: Rewind the Last Turn")
    window.click_button(window.dialog, "Try a Merge")
    expect(window.dialog).not_to_contain_text("Skips")
    window.click_button(window.dialog, "Rewind")
    expect(window.get_notification("Rewound turn 1")).to_be_visible()
    assert (repo.read("src/app.py"), repo.read("list.txt")) == (ORIGINAL, "one\n\n\n\nmine\n")
    # The finding holds for the buffer until VS Code reloads it, which a hidden one may put off.
    window.open_file("app.py")
    expect(window.diff).to_have_count(0)
    expect(window.get_line("def parse")).to_be_visible()
    expect(window.status).not_to_contain_text("finding")


def test_each_workspace_folder_has_own_settings_and_dead_ends(tmp_path, vscode):
    one, two = (Project(tmp_path.resolve() / name) for name in ("one", "two ü"))
    for project in (one, two):
        project.write("app.py", ORIGINAL)
        project.write("Makefile", "all:\n")
        project.write("stet.toml", "minLinesForShrink = 500\n")
        project.run_git("init", "-q")
        project.commit_all()
    two.write(".vscode/settings.json", '{"stet.minLinesForShrink": 10}')
    both = tmp_path / "both.code-workspace"
    both.write_text(json.dumps({"folders": [{"path": str(p.root)} for p in (one, two)]}))
    window = vscode(both)
    window.wait_for_server()

    one.write("app.py", SHRUNK)
    two.write("app.py", SHRUNK)
    expect(window.status).to_contain_text("1 finding")

    title = "[make](command:workbench.action.quit) <b>fails</b>"
    window.run_command("stet: Record a Dead End")
    window.get_choice("two ü").click()
    window.fill_input("What does not work", title)
    window.fill_input("Which command", "make all")
    window.fill_input("Why", "no compiler")
    window.fill_input("instead", "")
    expect(window.get_choice("Makefile")).to_contain_text("suggested")
    expect(window.get_choice("stet.toml")).to_be_visible()  # neither suggested nor open
    window.page.keyboard.press("Enter")
    window.show_panel()
    window.get_row(title).click()
    window.get_row("Makefile", "Dead Ends").click()
    expect(window.tab).to_contain_text("Makefile")
    assert list_dead_ends(one) == []

    window.run_command("stet: Record a Dead End")
    window.get_choice("two ü").click()
    for question, text in (
        ("not work", title),
        ("command", "make all"),
        ("Why", ""),
        ("instead", ""),
    ):
        window.fill_input(question, text)
    expect(window.get_choice("Makefile")).to_contain_text("suggested")
    window.page.keyboard.press("Enter")
    expect(window.get_notification("already recorded as “[make]")).to_be_visible()
    expect(window.get_row("dd_")).to_be_visible()

    two.write("Makefile", "all: more\n")
    expect(window.get_row("Suspect")).to_be_visible()
    expect(window.get_row("no compiler")).to_have_count(0)
    window.lens.filter(has_text="1 suspect").click()
    expect(window.get_row("no compiler")).to_be_visible()
    window.click_button(window.get_row(title), "Still Fails")
    expect(window.get_row("Blocking")).to_be_visible()
    window.click_button(window.get_row(title), "Works Now")
    expect(window.get_row("Retired")).to_be_visible()
    expect(window.lens).to_have_count(0)
    assert [(e["title"], e["status"]) for e in list_dead_ends(two)] == [(title, "retired")]

    # By now a default of the Settings page would have overridden the first folder's stet.toml.
    expect(window.status).to_contain_text("1 finding")
    two.write(".vscode/settings.json", "{}")
    expect(window.status).not_to_contain_text("finding")


def test_workspace_executable_setting_requires_trust(plain_project, vscode):
    plain_project.write(".vscode/settings.json", '{"stet.path": "./own-stet"}')
    window = vscode(
        plain_project.root, {"security.workspace.trust.startupPrompt": "never"}, trusted=False
    )
    expect(window.page.locator(".statusbar")).to_contain_text("Restricted Mode")
    window.run_command("Workspaces: Manage Workspace Trust")
    trust = window.page.locator(".workspace-trust-editor").get_by_role("button", name="Trust")
    expect(trust.first).to_be_visible()
    expect(window.status).to_have_count(0)
    trust.first.click()

    missing = window.get_notification(f"There is no {plain_project.root}/own-stet")
    expect(missing).to_contain_text("uv tool install .")
    expect(window.status).to_contain_text("off")
    (plain_project.root / "own-stet").symlink_to(STET)
    window.click_button(missing, "Try Again")
    window.wait_for_server()

    plain_project.write(".vscode/settings.json", '{"stet.path": "other-stet"}')
    expect(window.get_notification("“other-stet” is not on PATH")).to_be_visible()
    expect(window.status).to_contain_text("off")
    plain_project.write(".vscode/settings.json", "{}")
    window.wait_for_server()
    expect(window.get_notification("failed")).to_have_count(0)


def test_damage_by_an_in_editor_agent_is_reviewed_accepted_and_revoked(repo, vscode):
    repo.write("app.py", samples.build_module("first", "last"))
    repo.commit_all()
    repo.write("app.py", samples.ORIGINAL)
    repo.write(".git/agent-edit.txt", samples.AMBIGUOUS)
    window = vscode(repo.root)
    window.wait_for_server()
    window.open_file("app.py")
    window.show_panel()
    window.toggle_view("Accepted Findings")
    window.run_command("Agent: Apply Edit")
    expect(window.status).to_contain_text("2 findings")
    assert repo.read("app.py") == samples.ORIGINAL

    expect(window.open_quick_fix("existing code", "(proposed)").first).to_be_visible()
    window.capture_screenshots("quick-fixes")
    window.page.keyboard.press("Escape")
    window.apply_quick_fix("existing code", "Accept all")
    expect(window.status).not_to_contain_text("finding")
    expect(window.get_row("app.py:7")).to_be_visible()
    window.capture_screenshots("acceptances")
    window.click_button(window.get_notification("accepted 2 findings"), "Undo")
    expect(window.status).to_contain_text("2 findings")
    window.apply_quick_fix("existing code", "Accept this")
    expect(window.status).not_to_contain_text("finding")  # both stand for the same lines
    window.click_button(window.get_row("app.py:7"), "Revoke Acceptance")
    expect(window.status).to_contain_text("2 findings")

    window.run_command("stet: Preview Repair")
    expect(window.tab).to_contain_text("proposed")
    expect(window.page.get_by_role("button", name="Apply Repair")).to_be_visible()
    window.capture_screenshots("proposal")
    window.run_command("stet: Compare with Previous Text")
    window.page.get_by_role("button", name="Revert Whole File").click()
    expect(window.dialog).to_contain_text("not a repair")
    window.click_button(window.dialog, "Cancel")
    hunk = window.diff.locator(".gutterItem").first
    window.hover_until_visible(hunk, hunk.get_by_label("Revert Block")).click()
    window.page.keyboard.press("Control+s")
    wait_until(lambda: "def second" in repo.read("app.py") and "by_agent" in repo.read("app.py"))


def test_files_are_restored_from_history_and_rewound_one_by_one(repo, vscode):
    names = ["one.txt", "two.txt", "edited.txt"]
    for name in names:
        repo.write(name, "before\n")
    repo.commit_all()
    repo.write("app.py", ORIGINAL)
    repo.write("notes.txt", "my notes\n")
    record_repeated_failure(repo)
    play_turn(repo, "Clean up", {"app.py": SHRUNK, "notes.txt": None})
    prompt = "Rename the settings in all three of the text files, and update the comments"
    play_turn(repo, prompt, dict.fromkeys(names, "after\n"))
    repo.write("edited.txt", "by the user\n")
    window = vscode(repo.root)
    window.wait_for_server()
    window.open_file("app.py")
    window.show_panel()
    window.toggle_view("Deleted and Discarded")

    version = window.get_row(f"{len(ORIGINAL)} bytes", "File History").first
    version.click()
    expect(window.diff).to_contain_text("def parse(rows)")
    expect(window.get_row("notes.txt", "Deleted and Discarded")).to_contain_text("deleted")
    window.capture_screenshots("history")
    window.click_button(version, "Restore This Version")
    wait_until(lambda: repo.read("app.py") == ORIGINAL)
    window.click_button(
        window.get_row("notes.txt", "Deleted and Discarded"), "Restore This Version"
    )
    expect(window.get_notification("Restored notes.txt")).to_be_visible()
    assert repo.read("notes.txt") == "my notes\n"

    for view_name in ("File History", "Deleted and Discarded"):
        window.toggle_view(view_name)
    window.click_button(window.get_row("failed 2 times"), "Record in the Ledger")
    for question, text in (("What does not work", "No compiler"), ("Why", ""), ("instead", "")):
        window.fill_input(question, text)
    expect(window.get_row("Blocking")).to_be_visible()
    assert [entry["title"] for entry in list_dead_ends(repo)] == ["No compiler"]

    window.run_command("Notifications: Clear All Notifications")
    window.click_button(window.get_row("one.txt", "Turns"), "Rewind This File")
    window.click_button(window.dialog, "Rewind")
    expect(window.get_row(prompt)).to_contain_text("1 of 3 rewound")
    window.click_button(window.get_row(prompt), "Rewind to Before This Turn")
    expect(window.dialog).to_contain_text("edited.txt (it has changed since)")
    window.capture_screenshots("rewind")
    window.click_button(window.dialog, "Choose Files…")
    window.get_choice("two.txt").click()
    window.get_choice("edited.txt").click()
    window.capture_screenshots("file-picker")
    window.page.locator(".quick-input-widget").get_by_role("button", name="OK").click()
    window.click_button(window.dialog, "Rewind")
    expect(window.get_row(prompt)).to_contain_text("2 of 3 rewound")
    assert [repo.read(name) for name in names] == ["before\n", "after\n", "before\n"]

    # The button of the first notification never reverts the second rewind.
    window.run_command("Notifications: Show Notifications")
    window.click_button(window.get_notification("one.txt changed").last, "Undo")
    expect(window.dialog).to_contain_text("one.txt")
    window.click_button(window.dialog, "Undo")
    wait_until(lambda: repo.read("one.txt") == "after\n")
    assert repo.read("edited.txt") == "before\n"
