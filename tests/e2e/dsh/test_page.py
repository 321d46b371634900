"""stet's browser module in dsh's real page. A start is slow, so each test has many steps."""

import base64
import json
import threading

import pytest
from playwright.sync_api import expect

from tests.e2e.dsh.browser import open_browser
from tests.released.conftest import read_fixture_files
from tests.samples import DAMAGED, ORIGINAL
from tests.support import CHECKOUT, STET, TIMEOUT_SECONDS, wait_until

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)


@pytest.fixture
def released_dsh(dsh):
    """dsh as the released `stet setup dsh` left it. The present `stet setup` has not run."""
    for path, text in read_fixture_files("home.json").items():
        if path.startswith(".dsh/"):
            (file := dsh.home / path).parent.mkdir(parents=True, exist_ok=True)
            with file.open("a") as stream:
                stream.write(text.replace("$STET", STET).replace("$CHECKOUT", str(CHECKOUT)))
    return dsh


def plant_fruit(dsh, browser, fruit):
    steps = dsh.build_write(f"{fruit[0]}.txt", "made\n"), f"I like {fruit.upper()}"
    browser.send_prompt(f"plant {fruit}", *steps)


def count_images(dsh):
    return json.dumps(dsh.model.requests[-1]["messages"]).count('"type": "image"')


def test_edit_action_resends_in_same_chat_and_on_branch(dsh):
    with open_browser(dsh.install_stet()) as browser:
        image = {"name": "red.png", "mimeType": "image/png", "buffer": PNG}
        browser.page.locator("input[type=file]").set_input_files(image)
        expect(browser.page.get_by_role("img", name="red.png")).to_be_visible()
        for fruit in ("apples", "bananas", "cherries"):
            plant_fruit(dsh, browser, fruit)

        # Same chat, keeping the files. A draft survives Escape.
        browser.open_editor("plant cherries")
        browser.dialog.get_by_role("textbox").fill("a draft")
        browser.page.keyboard.press("Escape")
        browser.messages.last.get_by_label("Edit message").click()
        expect(browser.dialog.get_by_role("textbox")).to_have_value("a draft")
        browser.submit_editor("#1 <b>plant dates</b>")
        assert dsh.list_fruits()[-3:] == ["CHERRIES", "cherries", "dates"]
        assert "#1 <b>plant dates</b>" in dsh.model.get_received_text()
        assert dsh.list_new_files() == ["a.txt", "b.txt", "c.txt"]

        # Same chat, reverting the files, except the one that the user has changed.
        dsh.project.write("c.txt", "mine\n")
        browser.open_editor("plant bananas")
        expect(browser.dialog).to_contain_text("Also revert 1 file")
        expect(browser.dialog.get_by_role("listitem").first).to_contain_text("skipc.txt")
        browser.submit_editor("plant elder", revert=True)
        assert dsh.list_fruits()[-2:] == ["bananas", "elder"]
        assert '"b.txt" (deleted)' in dsh.model.get_received_text()
        assert dsh.list_new_files() == ["a.txt", "c.txt"] and dsh.project.read("c.txt") == "mine\n"

        # A branch, keeping the files. The page opens it.
        browser.open_editor("plant bananas")
        dsh.model.add_steps(dsh.build_write("f.txt", "made\n"))
        browser.submit_editor("plant figs", branch=True)
        expect(browser.messages).to_have_count(2)
        assert dsh.list_fruits() == ["apples", "APPLES", "figs"]
        assert dsh.list_new_files() == ["a.txt", "c.txt", "f.txt"]

        # A steering message. The editor waits while the agent runs.
        may_respond, request_count = threading.Event(), len(dsh.model.requests)
        first_write = dsh.build_write("g.txt", "made\n")
        dsh.model.add_steps(lambda: may_respond.wait(TIMEOUT_SECONDS) and first_write)
        dsh.model.add_steps(dsh.build_write("h.txt", "made\n"), "I like HOPS")
        browser.start_prompt("plant grapes")
        wait_until(lambda: len(dsh.model.requests) > request_count)
        browser.start_prompt("plant hops", "Control+Enter")
        browser.open_editor("plant grapes")
        expect(browser.dialog).to_contain_text("still running")
        expect(browser.dialog.get_by_role("button", name="Send")).to_be_disabled()
        may_respond.set()
        expect(browser.dialog).to_contain_text("Also revert 2 files")
        browser.click_dialog_button("Cancel")
        expect(browser.page.locator("[data-chat-flow-kind=steering]")).to_contain_text("hops")
        browser.open_editor("plant hops")
        browser.submit_editor("plant ivy", branch=True, revert=True)
        assert dsh.list_fruits() == ["apples", "APPLES", "figs", "grapes", "ivy"]
        assert dsh.list_new_files() == ["a.txt", "c.txt", "f.txt", "g.txt"]

        # The first message, with its attachment, in a branch that dsh's own action created.
        browser.open_session("plant apples")
        expect(browser.messages).to_have_count(5)
        browser.page.get_by_role("button", name="Branch into a new").first.click()
        expect(browser.messages).to_have_count(1)
        browser.open_editor("plant apples")
        expect(browser.dialog).to_contain_text("With 1 attachment")
        browser.submit_editor("plant juniper", branch=True, revert=True)
        assert (dsh.list_fruits(), count_images(dsh)) == (["juniper"], 1)
        assert dsh.list_new_files() == ["c.txt", "f.txt", "g.txt"]


def test_released_installation_has_summary_and_settings_form(released_dsh):
    dsh = released_dsh
    read, write = dsh.build_read("app.py"), dsh.build_write("app.py", DAMAGED)
    with open_browser(dsh) as browser:
        page = browser.page
        browser.send_prompt("tidy up", read, write, write)
        expect(browser.summaries).to_contain_text("app.py:7")
        expect(browser.summaries).to_contain_text("1 file changed")

        browser.summaries.get_by_role("button", name="Rewind").click()
        expect(browser.dialog).to_contain_text("restoreapp.py")
        assert dsh.project.read("app.py") == DAMAGED
        browser.click_dialog_button("Rewind")
        expect(browser.summaries).to_contain_text("then rewound")
        assert dsh.project.read("app.py") == ORIGINAL
        browser.click_dialog_button("Undo")
        expect(browser.dialog).to_contain_text("Rewind undone")
        assert dsh.project.read("app.py") == DAMAGED
        browser.click_dialog_button("Done")
        expect(browser.summaries).not_to_contain_text("then rewound")
        browser.composer.fill("/rewind #1")
        browser.composer.press("Enter")
        expect(browser.summaries).to_contain_text("then rewound")
        assert dsh.project.read("app.py") == ORIGINAL

        # One invalid value prevents the whole save.
        patch_file = dsh.home / ".dsh/profiles/web/cordis.patch.yml"
        browser.open_settings()
        page.get_by_label("shrinkRatio").fill("half")
        page.get_by_label("extraPatterns").fill("(open")
        browser.select_choice("allowIdenticalRetry", "false")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_contain_text(["from 0 to 1", "missing )"])
        assert "allowIdenticalRetry" not in patch_file.read_text()

        page.get_by_label("shrinkRatio").fill("")
        page.get_by_label("extraPatterns").fill("")
        browser.save_settings()
        browser.open_session("tidy up")
        browser.send_prompt("again", read, write, write)
        assert dsh.project.read("app.py") == ORIGINAL

        browser.open_settings()
        for rule in ("placeholder", "dropped-definition"):
            browser.select_choice(rule, "off")
        browser.save_settings()
        browser.open_session("tidy up")
        browser.send_prompt("once more", write)
        assert dsh.project.read("app.py") == DAMAGED

        # A script that throws, and a component that throws, leave the rest of the page working.
        def break_script(route):
            script = route.fetch().text()
            route.fulfill(
                content_type="text/javascript",
                body=script.replace("ui.IconEditOutlineRegular", "ui.Absent.icon"),
            )

        page.route(lambda url: "client.edit.js" in url, break_script)
        page.route(
            lambda url: "client.settings.js" in url, lambda route: route.fulfill(body="throw 1")
        )
        with page.expect_console_message(lambda message: "settings did not load" in message.text):
            page.reload()
        expect(browser.summaries.first).to_be_visible()
        browser.send_prompt("still there")
        expect(page.locator("[data-chat-flow-kind=user]").last).to_contain_text("still there")
        expect(browser.messages).to_have_count(0)
