"""The plugin in the real dsh's headless profile, and its installation."""

import re
from contextlib import suppress

import psutil
import pytest

from tests.e2e.scripted_model import build_tool_call
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, build_function
from tests.support import STET

PLACEHOLDER_LINE = PLACEHOLDER.strip()
EDITED = ORIGINAL.replace("sorted(load_found)", "list(load_found)")


def test_placeholder_is_denied_and_clean_edit_is_applied_and_rewound(dsh):
    dsh.install_stet().run_conversation(
        "tidy up",
        dsh.build_read("app.py"),
        dsh.build_write("app.py", DAMAGED),
        dsh.build_edit("app.py", build_function("parse"), PLACEHOLDER),
        dsh.build_edit("app.py", "sorted(load_found)", "list(load_found)"),
        dsh.build_shell("echo made > made.txt"),
    )
    _, write, edit, clean_edit, _ = dsh.model.list_tool_results()
    assert all("stet refused" in result and PLACEHOLDER_LINE in result for result in (write, edit))
    assert "stet" not in clean_edit.replace(str(dsh.project.root), "")
    assert dsh.project.read("app.py") == EDITED
    assert "stet-deadends" in dsh.model.get_received_text()
    assert [turn["prompt"] for turn in dsh.list_turns()] == ["tidy up"]

    dsh.project.write("mine.txt", "mine\n")
    assert dsh.run_stet("rewind").returncode == 0
    assert dsh.project.run_git("status", "--porcelain") == "?? mine.txt\n"

    (turn,) = dsh.list_turns()
    dsh.options += ("--session-id", turn["session"])
    for prompt in ("go on", "and on"):  # A session that contains a notice can be reopened.
        dsh.run_conversation(prompt)
        assert dsh.model.get_received_text().count('"made.txt" (deleted)') == 1


def test_identical_retry_in_later_response_is_applied_and_restorable(dsh):
    read, write = dsh.build_read("app.py"), dsh.build_write("app.py", DAMAGED)
    process = dsh.install_stet().run_conversation("tidy up", read, [write, write], write)
    refusals = ["stet refused" in result for result in dsh.model.list_tool_results()]
    assert refusals == [False, True, True, False]
    assert dsh.project.read("app.py") == DAMAGED
    assert "repeated" in process.stderr
    assert dsh.run_stet("restore").returncode == 0
    assert dsh.project.read("app.py") == ORIGINAL


def test_repair_mode_writes_and_edits_with_the_repair(dsh):
    dsh.add_patch(id="stet", config={"mode": "repair"})
    header = "def merge(rows, key):\n"
    dsh.install_stet().run_conversation(
        "tidy up",
        dsh.build_read("app.py"),
        dsh.build_write("app.py", DAMAGED.replace("sorted(load_found)", "list(load_found)")),
        dsh.build_edit("app.py", build_function("merge"), f"{header}    {PLACEHOLDER}"),
    )
    _, write, edit = dsh.model.list_tool_results()
    assert "stet repaired" in write and "parse, clean" in write and "stet repaired" in edit
    assert dsh.project.read("app.py") == EDITED.replace("def merge(rows):\n", header)


def test_write_after_reading_user_change_is_not_stale(dsh):
    def edit_as_user():
        dsh.project.write("notes.py", build_function("agent") + build_function("user"))
        return dsh.build_read("notes.py")

    new_text = build_function("agent") + build_function("other")
    first_write = dsh.build_write("notes.py", build_function("agent"))
    steps = first_write, edit_as_user, dsh.build_write("notes.py", new_text)
    dsh.install_stet().run_conversation("replace my function", *steps)
    assert dsh.project.read("notes.py") == new_text


@pytest.mark.parametrize("config", [{"mode": "ask"}, {"allowIdenticalRetry": False}])
def test_entry_settings_apply_and_ask_without_user_denies(dsh, config):
    dsh.add_patch(id="stet", config=config)
    write = dsh.build_write("app.py", DAMAGED)
    dsh.install_stet().run_conversation("tidy up", dsh.build_read("app.py"), write, write)
    assert dsh.project.read("app.py") == ORIGINAL
    assert [PLACEHOLDER_LINE in result for result in dsh.model.list_tool_results()[1:]] == [
        True,
        True,
    ]


def test_invalid_or_missing_entry_setting_falls_back_to_stet_toml(dsh):
    dsh.project.write("stet.toml", "allowIdenticalRetry = false\n")
    dsh.add_patch(id="stet", config={"mode": "aks", "shrinkRation": 1})
    write = dsh.build_write("app.py", DAMAGED)
    process = dsh.install_stet().run_conversation("tidy up", dsh.build_read("app.py"), write, write)
    assert dsh.project.read("app.py") == ORIGINAL
    assert "mode must be" in process.stderr and "shrinkRation is not a setting" in process.stderr


@pytest.mark.usefixtures("sandbox_stet")
def test_dead_end_recorded_by_model_is_denied_until_anchor_changes(dsh):
    dsh.project.write("build.sh", "echo built >> built.txt\n")
    dsh.project.write("lock.txt", "1\n")
    record = "stet deadend record -t 'build fails' --cmd 'sh build.sh' --why 'a bad pin'"
    dsh.install_stet().run_conversation(
        "build it",
        dsh.build_shell(f"{record} --retry 'pin 2' --anchor lock.txt"),
        dsh.build_shell("sh build.sh"),
        dsh.build_shell("echo 2 > lock.txt"),
        dsh.build_shell("sh build.sh"),
    )
    _, denied_result, _, allowed_result = dsh.model.list_tool_results()
    assert "a bad pin" in denied_result and "pin 2" in denied_result
    assert "retired" in allowed_result
    assert dsh.project.read("built.txt") == "built\n"


def test_background_command_success_retires_dead_end(dsh):
    def read_job_output():
        job_id = re.search(r"bash-\w+", dsh.model.list_tool_results()[-1])[0]
        return build_tool_call("job_output", job_id=job_id, wait=True)

    dsh.run_stet(
        "deadend", "record", "-t", "fails", "--cmd", "sh b.sh", "--why", "?", "--anchor", "app.py"
    )
    dsh.project.write("b.sh", "echo built\n")
    dsh.project.write("app.py", EDITED)
    dsh.install_stet().run_conversation(
        "build", dsh.build_shell("sh b.sh", run_in_background=True), read_job_output
    )
    assert ["retired" in result for result in dsh.model.list_tool_results()] == [False, True]


@pytest.mark.usefixtures("sandbox_stet")
def test_model_restores_damage_and_is_notified_of_repeated_failure(dsh):
    def run_suggested_restore():
        return dsh.build_shell(
            re.search(r": (stet restore .*)", dsh.model.list_tool_results()[-1])[1]
        )

    dsh.project.write("new.py", ORIGINAL)
    dsh.project.write("damaged.txt", DAMAGED)
    damaging_command, failing_command = (
        dsh.build_shell("cp damaged.txt new.py; exit 3"),
        dsh.build_shell("cat absent.txt"),
    )
    dsh.install_stet().run_conversation(
        "tidy up",
        damaging_command,
        run_suggested_restore,
        run_suggested_restore,
        failing_command,
        failing_command,
    )
    *restore_results, first_failure, second_failure = dsh.model.list_tool_results()
    assert dsh.project.read("new.py") == ORIGINAL, restore_results
    assert "stet" not in first_failure and "stet deadend record" in second_failure


def test_editor_tool_and_changed_working_directory_are_checked(dsh):
    dsh.add_patch(insert=[{"id": "editor", "name": "@deepseek-ai/dsh-tool-str-replace-editor"}])
    path = str(dsh.project.write("src/lib.py", ORIGINAL))
    replace = {"command": "str_replace", "old_str": build_function("parse"), "new_str": PLACEHOLDER}
    dsh.install_stet().run_conversation(
        "tidy up",
        build_tool_call("working_directory", cd="src"),
        dsh.build_read("lib.py"),
        dsh.build_write("lib.py", DAMAGED),
        build_tool_call("str_replace_editor", path=path, **replace),
        build_tool_call(
            "str_replace_editor", path=path, command="insert", insert_line=4, new_str=PLACEHOLDER
        ),
    )
    assert ["stet refused" in result for result in dsh.model.list_tool_results()[2:]] == [True] * 3
    assert dsh.project.read(path) == ORIGINAL


def test_subagent_call_is_checked_and_attributed_to_parent_turn(dsh):
    steps = (
        dsh.build_read("app.py"),
        dsh.build_write("app.py", DAMAGED),
        dsh.build_write("app.py", EDITED),
    )
    dsh.model.add_steps(*steps, task="tidy up")
    dsh.install_stet().run_conversation(
        "delegate", build_tool_call("subagent", description="Tidy", prompt="tidy up")
    )
    assert any(
        "stet refused" in dsh.model.get_received_text(index)
        for index in range(len(dsh.model.requests))
    )
    assert dsh.project.read("app.py") == EDITED
    (turn,) = dsh.list_turns()
    assert (turn["prompt"], [file["path"] for file in turn["files"]]) == ("delegate", ["app.py"])


def test_killed_server_is_restarted(dsh):
    def kill_server():
        servers = []
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if child.cmdline()[-2:] == [STET, "serve"] and child.parent().cmdline()[-1] == "go":
                    servers.append(child)
        (server,) = servers
        server.kill()
        return dsh.build_write("app.py", DAMAGED)

    dsh.install_stet().run_conversation("go", dsh.build_read("app.py"), kill_server)
    assert "stet refused" in dsh.model.list_tool_results()[1]


def test_missing_program_allows_call_and_is_reported(dsh):
    dsh.install_stet().add_patch(id="stet", program="/absent/stet")
    process = dsh.run_conversation(
        "tidy up", dsh.build_read("app.py"), dsh.build_write("app.py", DAMAGED)
    )
    assert dsh.project.read("app.py") == DAMAGED
    assert "unguarded" in process.stderr
    doctor = dsh.run_stet("doctor")
    assert doctor.returncode == 1 and "/absent/stet" in doctor.stdout


def test_doctor_detects_disabled_plugin(dsh):
    dsh.install_stet().add_patch(id="stet", config={"mode": "ask"})
    assert "live: dsh refused a bad edit" in dsh.run_stet("doctor").stdout
    assert dsh.model.requests == []
    assert not list(dsh.patch_file.parent.glob("sessions/*"))

    dsh.add_patch(id="stet", disabled=True)
    doctor = dsh.run_stet("doctor")
    assert doctor.returncode == 1 and "the plugin is off" in doctor.stdout


def test_package_install_with_setup_checks_each_call_once(dsh):
    dsh.install_package("headless")
    assert "refused a bad edit, in headless only" in dsh.run_stet("doctor").stdout

    write = dsh.build_write("app.py", DAMAGED)
    dsh.install_stet().run_conversation("tidy up", dsh.build_read("app.py"), write, write)
    assert ["stet refused" in result for result in dsh.model.list_tool_results()[1:]] == [
        True,
        False,
    ]
    assert len(dsh.list_turns()) == 1
