"""Commands that fail repeatedly become observed entries, and edits of anchors show entries."""

import json
import secrets
import subprocess
import sys

import pytest

from stet.chat.commands import run_chat_command
from stet.policy.models import Conversation
from tests.hooks.agents import ClaudeAgent
from tests.ledger.cli_runner import (
    BLOCKED,
    CLEAR,
    LEDGER,
    USAGE,
    check_command,
    record_entry,
    run_deadend,
    run_deadend_json,
)

COMMAND = "sh build.sh"
FAILURE = "error: libvips not found\n"
TEST_FAILURE = "E   assert 3 == 4\nFAILED test_app.py::test_sum - assert 3 == 4\n1 failed in 0.1s\n"


@pytest.fixture(autouse=True)
def build_script(project):
    project.write("build.sh", "cat settings.ini; exit 1\n")
    project.write("settings.ini", "")


@pytest.fixture
def later_agent(project):
    return ClaudeAgent(project, "two")


def fail_twice(agent, command=COMMAND, exit_code=1, output=FAILURE):
    return [agent.simulate_command(command, exit_code, output).model_message for _ in range(2)]


def get_reminder(agent, command=COMMAND):
    response = agent.send_before(agent.build_shell(command))
    assert response.decision is None and response.user_message == ""
    return response.model_message


def list_observed(project):
    return run_deadend_json(project, "list", "--observed")


def test_repeated_failure_is_recalled_once_per_conversation(agent, later_agent, project):
    fail_twice(agent)
    project.write("app.py", "unrelated = True\n")
    assert "libvips" in get_reminder(later_agent, f"git status; timeout 9 {COMMAND} 2>&1 | tail")
    assert get_reminder(later_agent) == ""
    assert not (project.root / ".deadend").exists()
    assert check_command(project, COMMAND) == CLEAR


def test_single_or_different_failures_are_not_observed(claude, project):
    claude.simulate_command(COMMAND, 1, FAILURE)
    claude.simulate_command(COMMAND, 1, "error: zlib is too old")
    assert list_observed(project) == []


@pytest.mark.parametrize("path", ["build.sh", "settings.ini", "local.cfg", ".env"])
def test_observed_entry_after_change_of_cause_is_forgotten(claude, later_agent, project, path):
    fail_twice(claude, output="error: VIPS_HOME is unset, and local.cfg does not exist")
    assert len(list_observed(project)) == 1
    project.write(path, "changed\n")
    assert (get_reminder(later_agent), list_observed(project)) == ("", [])


@pytest.mark.parametrize(
    ("line", "output", "is_deleted"),
    [
        ("{}", "done", True),
        ("{} | tail", "done", True),
        ("{} 2>&1 | tee /dev/null | tail -5", "", True),
        ("{} && ./deploy", "done", True),
        ("{} > /dev/null; echo $?", "0", True),
        ("{} | grep passed", "12 passed", True),
        ("{} 2>&1 | grep warning", "warning: unused variable", False),
        ("{} 2>&1 | head -1", "configuring", False),
        ("{} > /dev/null 2>&1; echo finished", "finished", False),
    ],
)
def test_observed_entry_is_deleted_only_if_line_shows_success(
    claude, project, line, output, is_deleted
):
    fail_twice(claude)
    claude.simulate_command(line.format(COMMAND), 0, output)
    assert (list_observed(project) == []) == is_deleted


def test_hidden_exit_code_with_log_of_last_failure_counts_as_failure(claude, project):
    output = "this needs a Fortran compiler\n"
    claude.simulate_command(COMMAND, 1, output)
    claude.simulate_command(f"{COMMAND} | tail", 0, output)
    assert [row["failureCount"] for row in list_observed(project)] == [2]


@pytest.mark.parametrize("is_edited", [False, True])
def test_part_of_log_is_same_failure_unless_file_changed(claude, project, is_edited):
    claude.simulate_command(f"{COMMAND} | tail -1", 0, FAILURE)
    if is_edited:
        claude.save_file("module.py", "value = 1\n")
    claude.simulate_command(f"{COMMAND} | tail -40", 0, f"error: zlib is too old\n{FAILURE}")
    assert len(list_observed(project)) == (0 if is_edited else 1)


@pytest.mark.parametrize(
    "output",
    ["error[E0716]: temporary value dropped while borrowed", "FAILED a.py::test_rate_limit"],
)
def test_lasting_failure_with_word_of_transient_failure_is_observed(claude, project, output):
    fail_twice(claude, output=output)
    assert len(list_observed(project)) == 1


@pytest.mark.parametrize(
    ("line", "output", "is_failure"),
    [
        ("{} 2>&1 | tail -20", FAILURE, True),
        ("{} 2>&1 | grep -v warn | sed 's/a/b/' | head", "a.c:1:2: error: bad token", True),
        ("{} || true", "Traceback (most recent call last):\nKeyError: 'name'", True),
        ("{} | tail -3", TEST_FAILURE, True),
        ("{} | tail -3", "FAIL src/sum.test.js\nTests: 1 failed\nSnapshots: 2 passed", True),
        ("{}; echo $?", "this needs a Fortran compiler\n2\n", True),
        ('{} | tail; echo "exit: $?"', f"{FAILURE}exit: 0\n", True),
        ("{}; echo $?", f"{FAILURE}0\n", False),
        ("{}", FAILURE, False),
        ("{} | tail", "compiled errors.c and error_codes.h\n0 errors, 0 failed", False),
        ("{} | tail", "ERROR the retry handler was called\n12 passed in 0.2s", False),
        ("cat build.log | tail", FAILURE, False),
        ("docker logs web 2>&1 | tail", FAILURE, False),
    ],
)
def test_line_with_exit_code_zero_is_observed_only_if_it_hides_a_failure(
    claude, later_agent, project, line, output, is_failure
):
    first_message, second_message = fail_twice(claude, line.format(COMMAND), 0, output)
    assert (first_message, "same way again" in second_message) == ("", is_failure)
    assert bool(get_reminder(later_agent)) == is_failure
    assert [row["command"] for row in list_observed(project)] == ([COMMAND] if is_failure else [])


@pytest.mark.parametrize(
    ("line", "exit_code", "output"),
    [
        ("curl -f localhost:3000", 7, "curl: (7) Failed to connect to localhost port 3000"),
        ("curl -f localhost:3000", 22, "curl: (22) The requested URL returned error: 503"),
        ("gh pr checks", 8, "build\tpending\t0"),
        ("gh pr checks 12", 8, "build\tpending\t0\nlint\tfail\t3s"),
        ("kubectl get pod web", 1, 'Error from server (NotFound): pods "web" not found'),
        ("./health", 1, "not ready"),
        ("sleep 5; ./health", 1, FAILURE),
        ("timeout 5 ./serve", 124, "listening for requests on port 80"),
    ],
)
def test_polling_gets_no_message(claude, later_agent, line, exit_code, output):
    assert fail_twice(claude, line, exit_code, output) == ["", ""]
    assert get_reminder(later_agent, line) == ""


@pytest.mark.parametrize("output", [FAILURE, TEST_FAILURE])
def test_edit_and_test_loop_gets_no_message(claude, later_agent, output):
    for index, agent in enumerate([claude, claude, claude, later_agent, later_agent]):
        agent.save_file("module.py", f"value = {index}\n")
        assert agent.simulate_command(COMMAND, 1, output).body == agent.before_response.body == {}


def test_failing_test_is_recalled_until_any_source_file_changes(claude, later_agent, project):
    fail_twice(claude, "pytest", 1, TEST_FAILURE)
    project.write("README.md", "text\n")
    assert "assert 3 == 4" in get_reminder(later_agent, "python -m pytest -q")
    project.write("module.py", "fixed = True\n")
    assert get_reminder(ClaudeAgent(project, "three"), "pytest") == ""


def test_missing_program_is_not_recalled_for_another_spelling(claude, later_agent):
    fail_twice(claude, "python app.py", 127, "bash: python: command not found")
    assert get_reminder(later_agent, "python3 app.py") == ""
    assert "not found" in get_reminder(later_agent, "python app.py")


def test_promoted_entry_blocks_and_holds_no_secret(claude, project):
    token = secrets.token_hex(16)
    command = f"{COMMAND} {token}"
    _, advice = fail_twice(claude, f"{command}; echo $?", 0, f"error: {token} has expired\n1\n")
    (row,) = list_observed(project)
    assert f"record --from {row['id']}" in advice and token not in json.dumps(row)
    assert "has expired" in run_deadend(project, "show", row["id"]).stdout
    assert run_deadend(project, "record", "--from", row["id"], "--cmd", "a").returncode == USAGE
    entry = run_deadend_json(project, "record", "--from", row["id"][:7], "--why", "old")["entry"]
    assert (entry["title"], entry["exitCode"], entry["why"]) == ("sh build.sh *** fails", 1, "old")
    assert token not in project.read(LEDGER) and row["id"][3:] not in project.read(LEDGER)
    assert (check_command(project, command), check_command(project, f"{command}0")) == (
        BLOCKED,
        CLEAR,
    )
    assert run_deadend(project, "record", "--from", row["id"]).returncode == USAGE


def test_chat_lists_and_promotes_observed_entry(claude, project):
    def run_deadends(argument):
        return run_chat_command(Conversation("acp", "one", str(project.root)), "deadends", argument)

    fail_twice(claude)
    listing = run_deadends("--observed")
    assert "2 times: error: libvips not found" in listing
    assert "no vips" in run_deadends(f"record {listing.split()[0]} no vips")
    assert "no vips" in run_deadends("list --status active")


def test_language_server_lists_and_promotes_observed_entry(claude, project, start_server):
    fail_twice(claude)
    server = start_server(project.root)
    (row,) = server.execute_command("stet.deadend.list", observed=True)
    assert (row["status"], row["failureCount"]) == ("observed", 2)
    assert server.execute_command("stet.deadend.record", **{"from": row["id"]})["ok"]
    assert server.execute_command("stet.deadend.list", observed=True) == []
    assert check_command(project, COMMAND) == BLOCKED


def test_repeated_edit_failure_gets_advice_until_file_changes(claude, project):
    def fail_edit(old_text):
        event = claude.build_before_event(claude.build_edit("settings.ini", old_text, "new"))
        claude.send_event(event)
        failure = {"hook_event_name": "PostToolUseFailure", "error": "String not found"}
        return claude.send_event(event | failure).model_message

    assert fail_edit("one") == ""
    assert "Read the file again" in fail_edit("two")
    project.write("settings.ini", "changed")
    assert fail_edit("two") == ""


@pytest.mark.parametrize("anchor", ["src/café.py", "src", "."])
def test_entry_is_shown_once_per_conversation_when_anchor_is_edited(
    agent, later_agent, project, anchor
):
    def edit_file(editing_agent, path):
        editing_agent.save_file(path, f"value = '{secrets.token_hex(2)}'\n")
        return editing_agent.before_response.model_message

    project.write("src/café.py", "")
    run_deadend(project, "record", "threads were slower", "--anchor", anchor)
    assert anchor == "." or edit_file(agent, "other.py") == ""
    assert "threads were slower" in edit_file(agent, "src/café.py")
    assert edit_file(agent, "src/café.py") == ""
    assert "threads were slower" in edit_file(later_agent, "src/café.py")


def test_entry_is_shown_when_command_edits_anchor_unless_retired(claude, later_agent, project):
    entry_id = record_entry(project, "make", anchor="settings.ini", title="no linker")["id"]
    assert "no linker" in claude.run_command("echo a >> settings.ini").model_message
    run_deadend(project, "verify", entry_id, "--now-works")
    assert later_agent.run_command("echo a >> settings.ini").body == {}


def test_hooks_that_store_nothing_import_no_detector_or_ledger_parser(claude, project):
    def list_imported_modules(*events):
        script = (
            "import sys; from stet.cli.hook import handle_event\n"
            "for event in sys.argv[1:]: handle_event('claude', event.encode())\n"
            "print(*sys.modules)"
        )
        command = [sys.executable, "-c", script, *map(json.dumps, events)]
        return subprocess.check_output(command, text=True)

    edit_event = claude.build_before_event(claude.build_write("app.py", "value = 1\n"))
    assert "stet.ledger" not in list_imported_modules(edit_event)
    record_entry(project, "deploy --token swordfish", "--symptom", "error: the token expired")
    assert "stet.ledger.events" not in list_imported_modules(edit_event)
    events = []
    for command in ("deploy --token swordfish", COMMAND):
        event = claude.build_before_event(claude.build_shell(command))
        events += [event, event | claude.build_result_fields(event, 1, FAILURE)]
    assert "detect_secrets" not in list_imported_modules(*events)
