"""Commands that end without an event. Only Claude Code's transcript records how."""

import json
from datetime import UTC, datetime

import pytest

from tests.samples import ORIGINAL
from tests.support import wait_for_clock_tick
from tests.turns.hooked_agent import HookedAgent, run_cli, run_json, run_shell

INTERRUPT_FIELDS = {"toolCallEnded": "stopped_during_run"}


@pytest.fixture
def end_command_without_event(project, claude):
    """Begins a shell call. The returned function writes its result to the transcript."""
    transcript = project.write("../transcript.jsonl", "")
    claude.common_fields["transcript_path"] = str(transcript)
    project.write("notes.md", "only copy\n")
    claude.send_prompt()
    event = claude.begin_call(claude.build_shell("make"))

    def write_result(fields):
        block = {"type": "tool_result", "tool_use_id": event["tool_use_id"]}
        record = {"message": {"content": [block]}, "timestamp": datetime.now(UTC).isoformat()}
        transcript.write_text(json.dumps(record | fields) + "\n")
        wait_for_clock_tick()

    return write_result


@pytest.mark.parametrize("has_next_prompt", [False, True])
def test_rewind_reverts_changes_before_interrupt_and_keeps_later_ones(
    project, claude, end_command_without_event, has_next_prompt
):
    run_shell(project, "rm notes.md; echo 1 >> app.py; mkdir d; echo 1 > d/a; echo 1 > both")
    end_command_without_event(INTERRUPT_FIELDS)
    run_shell(project, "echo user >> both")
    if has_next_prompt:
        claude.send_prompt("undo that")
    report = run_json(project, "rewind")
    assert (report["restored"], report["deleted"]) == (["app.py", "notes.md"], ["d/a"])
    assert (project.read("app.py"), project.read("both")) == (ORIGINAL, "1\nuser\n")


@pytest.mark.parametrize(
    "fields", [{"toolDenialBeforeRun": True}, INTERRUPT_FIELDS | {"timestamp": None}]
)
def test_user_edit_before_declined_call_or_unknown_time_is_kept(
    project, end_command_without_event, fields
):
    project.write("app.py", "USER = 1\n")
    end_command_without_event(fields)
    assert run_cli(project, "rewind").exit_code == 1
    assert project.read("app.py") == "USER = 1\n"


def test_directory_renamed_after_interrupt_is_kept(project, end_command_without_event):
    run_shell(project, "mkdir old; mv notes.md old")
    end_command_without_event(INTERRUPT_FIELDS)
    run_shell(project, "mv old new")
    assert run_json(project, "rewind")["deleted"] == []


def test_interrupted_command_takes_no_change_from_other_session(project, end_command_without_event):
    HookedAgent(project, "two").run_turn("echo 1 > other.txt")
    end_command_without_event(INTERRUPT_FIELDS)
    assert run_json(project, "rewind", "--session", "one")["deleted"] == []
    assert run_json(project, "rewind", "--session", "two")["deleted"] == ["other.txt"]


def test_next_prompt_reports_loss_of_interrupted_command_once(
    project, claude, end_command_without_event
):
    run_shell(project, "rm notes.md")
    end_command_without_event(INTERRUPT_FIELDS)
    response = claude.send_prompt("carry on")
    assert "summary of turn 1\nDiscarded: notes.md (1 line)" in response.user_message
    assert "the interrupted command discarded" in response.model_message
    assert f"restore {project.root / 'notes.md'} --version" in response.model_message
    assert claude.send_stop().body == claude.send_prompt("and now?").body == {}


@pytest.mark.parametrize(
    ("agent_command", "user_command"),
    [
        ("echo 1 >> app.py", "true"),
        ("true", "rm notes.md"),
        ("rm notes.md", "echo 'only copy' > notes.md"),
    ],
)
def test_next_prompt_is_silent_if_interrupted_command_lost_nothing(
    project, claude, end_command_without_event, agent_command, user_command
):
    run_shell(project, agent_command)
    end_command_without_event(INTERRUPT_FIELDS)
    run_shell(project, user_command)
    assert claude.send_prompt("carry on").body == {}
