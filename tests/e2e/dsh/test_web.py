"""The plugin in the real dsh's web profile, through the requests that its page makes."""

import re

import pytest

from tests.e2e.dsh.page import open_page
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER
from tests.support import wait_until

REVERT, KEEP = "Revert the files", "Keep the files"


def send_three_prompts(dsh, page):
    for fruit in ("apples", "bananas", "cherries"):
        dsh.model.add_steps(dsh.build_write(f"{fruit[0]}.txt", "made\n"), f"I like {fruit.upper()}")
        page.send_prompt(f"plant {fruit}")


def test_chat_commands_list_rewind_edit_and_restore(dsh):
    with open_page(dsh.install_stet()) as page:
        send_three_prompts(dsh, page)
        assert re.search(r"#2  plant bananas\n +added +b.txt\n#3", page.run_command("/turns"))
        assert page.run_command("/edit #1") == "plant apples"
        assert "no message #9" in page.run_command("/edit #9 plant dates")
        assert "dead end" in page.run_command("/deadends")
        page.run_command("/rewind")
        assert (dsh.list_new_files(), len(dsh.model.requests)) == (["a.txt", "b.txt"], 6)

        with page.expect_turn():
            page.run_command("/edit #2 plant dates", option_label=REVERT)
        assert "b.txt" in page.question and dsh.list_new_files() == ["a.txt"]
        assert dsh.list_fruits()[-3:] == ["CHERRIES", "bananas", "dates"]

        dsh.project.write("app.py", DAMAGED)
        page.run_command("/restore")
        assert dsh.project.read("app.py") == ORIGINAL


def test_branch_contains_only_earlier_turns(dsh):
    with open_page(dsh.install_stet()) as page:
        send_three_prompts(dsh, page)
        original_session_id, history = page.session_id, dsh.model.requests[-1]["messages"]
        with page.expect_turn():
            report = page.run_command("/branch #2 plant dates", option_label=KEEP)
        assert dsh.list_fruits() == ["apples", "APPLES", "dates"]
        assert dsh.list_new_files() == ["a.txt", "b.txt", "c.txt"]

        page.session_id = re.search(r"into session ([\w-]+)", report)[1]
        with page.expect_turn():
            page.run_command("/branch #1 plant figs", option_label=REVERT)
        assert (dsh.list_fruits(), dsh.list_new_files()) == (["figs"], [])

        page.session_id = original_session_id
        page.send_prompt("go on")
        assert dsh.model.requests[-1]["messages"][: len(history)] == history
        assert not {"dates", "figs"} & set(dsh.list_fruits())


def test_cancelled_turn_ends_and_can_be_rewound(dsh):
    with open_page(dsh.install_stet()) as page:
        dsh.model.add_steps(dsh.build_shell("echo made > a.txt; sleep 600", timeoutMs=600_000))
        page.start_prompt("plant apples")
        wait_until(dsh.list_new_files)
        assert "still running" in page.run_command("/rewind")
        page.call_api("session/cancel", request={"sessionId": page.session_id})
        page.wait_until_idle()
        wait_until(lambda: "running" not in dsh.run_stet("turn", "list").stdout)
        page.run_command("/rewind")
        assert dsh.list_new_files() == []


@pytest.mark.parametrize("entry_id", ["stet", "stet-web"], ids=["dsh plugin add", "stet setup"])
def test_setting_saved_by_plugins_page_applies_to_next_call(dsh, entry_id):
    write = dsh.build_write("app.py", DAMAGED)
    with open_page(
        dsh.install_package("web") if entry_id == "stet" else dsh.install_stet()
    ) as page:
        dsh.model.add_steps(dsh.build_read("app.py"), dsh.build_write("app.py", None), write)
        page.send_prompt("tidy up")
        _, malformed_result, denied_result = dsh.model.list_tool_results()
        assert "stet refused" in denied_result and "stet" not in malformed_result

        forms = page.call_api("settings/describe")["namespaces"]
        (form,) = (form for form in forms if "stet" in form["ns"] and form["autoGenerate"])
        assert "shrinkRatio" in str(form["schema"]) and form["value"] == {}
        assert "dsh-stet-web" in page.read_html()
        page.call_api("settings/update", ns=entry_id, patch={"mode": "ask"})
        dsh.model.add_steps(write)
        with page.expect_turn():
            page.start_prompt("again")
            assert PLACEHOLDER.strip() in page.answer_question("rejected")
        assert dsh.project.read("app.py") == ORIGINAL
    assert (
        "refused a bad edit" + ", in web only" * (entry_id == "stet")
        in dsh.run_stet("doctor").stdout
    )
