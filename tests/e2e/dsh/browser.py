"""dsh's real page in Chromium."""

from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.e2e.dsh.page import open_page
from tests.e2e.vscode import BROWSER_FLAGS
from tests.support import TIMEOUT_SECONDS, find_program


@contextmanager
def open_browser(dsh, **page_options):
    """Start dsh's web profile, and open a new chat in the project."""
    chromium_path = find_program("chromium")
    boot_fix_path = str(Path(__file__).with_name("boot_fix.js"))
    dsh.add_patch(insert=[{"id": "boot-fix", "name": boot_fix_path}])
    dsh.add_patch(id="office-to-pdf", disabled=True)
    dsh.add_patch(id="ui-settings-general", config={"welcomeNoticeVersion": "2026-09-28.1"})
    with open_page(dsh) as api, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path, args=BROWSER_FLAGS)
        page = browser.new_page(locale="en-US", reduced_motion="reduce", **page_options)
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
        api.call_api("workspace/create", request={"path": str(dsh.project.root)})
        page.goto(api.url)
        # The composer discards input until the page has opened a session.
        expect(page.get_by_role("treeitem", selected=True)).to_be_visible()
        expect(page.get_by_role("button", name="Select model, current")).to_be_visible()
        expect(page.get_by_role("button", name="Add files or run commands")).to_be_enabled()
        yield BrowserPage(dsh, api, page)
        browser.close()


class BrowserPage:
    def __init__(self, dsh, api, page):
        self._dsh = dsh
        self.api = api
        self.page = page
        self.composer = page.locator("[contenteditable=true]")
        self.dialog = page.get_by_role("dialog")
        self.messages = page.locator(".stet-message")
        self.summaries = page.get_by_role("region", name="stet's turn summary")

    def start_prompt(self, text, key="Enter"):
        self.composer.fill(text)
        expect(self.composer).to_have_text(text)
        with self.page.expect_response("**/session/prompt"):
            self.composer.press(key)

    def send_prompt(self, text, *steps):
        self._dsh.model.add_steps(*steps)
        with self.api.expect_turn():
            self.start_prompt(text)

    def open_editor(self, text):
        """Open the editor of the last message that contains `text`."""
        self.messages.filter(has_text=text).last.get_by_label("Edit message").click()
        expect(self.dialog.get_by_role("textbox")).to_have_value(text)

    def submit_editor(self, text, *, branch=False, revert=False):
        """Send `text` from the open editor, and wait until the page shows it."""
        self.dialog.get_by_role("textbox").fill(text)
        if branch:
            self.dialog.get_by_role("tab", name="New branch").click()
        if revert:
            self.dialog.get_by_role("checkbox").check()
        with self.api.expect_turn():
            self.click_dialog_button("Send")
        expect(self.dialog).to_be_hidden()
        expect(self.messages.last).to_contain_text(text)

    def click_dialog_button(self, name):
        self.dialog.get_by_role("button", name=name, exact=True).click()

    def open_session(self, title):
        self.page.get_by_role("treeitem", name=title).click()

    def open_settings(self):
        self.page.get_by_role("button", name="Plugins", exact=True).click()
        self.page.get_by_role("button", name="View stet", exact=True).click()

    def select_choice(self, setting, label):
        choices = self.page.get_by_role("tablist", name=setting, exact=True)
        choices.get_by_role("tab", name=label).click()

    def save_settings(self):
        with self.page.expect_response("**/settings/mutate"):
            self.page.get_by_role("button", name="Save").click()
        expect(self.page.get_by_role("button", name="Save")).to_be_disabled()
