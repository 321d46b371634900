"""Decisions on violations: denial, identical retries and ask mode."""

import pytest

from stet.storage.database import Database
from tests.hooks.agents import ClaudeAgent
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, SHRUNK, build_function


def list_decisions(agent, *calls):
    return [agent.send_before(call).decision for call in calls]


def test_retry_of_identical_write_passes_once(agent):
    call = agent.build_write("app.py", DAMAGED)
    assert list_decisions(agent, call, call, call) == ["deny", None, "deny"]
    assert "repeated" in agent.send_before(call).user_message


def test_retry_of_identical_edit_passes(agent):
    call = agent.build_edit("app.py", build_function("merge"), PLACEHOLDER)
    assert list_decisions(agent, call, call) == ["deny", None]


def test_retry_after_other_calls_passes(claude):
    first, second = claude.build_write("app.py", DAMAGED), claude.build_write("app.py", SHRUNK)
    assert list_decisions(claude, first, second, first) == ["deny", "deny", None]


def test_retry_that_passes_saves_old_text(claude, project):
    claude.send_before(claude.build_write("app.py", DAMAGED))
    claude.save_file("app.py", DAMAGED)
    assert project.run_stet("restore", "app.py").returncode == 0
    assert project.read("app.py") == ORIGINAL


def test_redelivered_event_gets_same_decision(agent):
    first, second = (
        agent.build_before_event(agent.build_write("app.py", DAMAGED)) for _ in range(2)
    )
    responses = [
        agent.send_event(event).decision for event in (first, first, second, second, first)
    ]
    assert responses == ["deny", "deny", None, None, "deny"]


def test_retry_with_changed_call_or_file_is_denied(claude, project):
    assert claude.send_before(claude.build_write("app.py", DAMAGED)).decision == "deny"
    assert claude.send_before(claude.build_write("app.py", f"{DAMAGED}\n")).decision == "deny"
    project.write("app.py", f"import os\n{ORIGINAL}")
    assert claude.send_before(claude.build_write("app.py", DAMAGED)).decision == "deny"


def test_retry_with_different_edit_and_same_result_is_denied(claude):
    narrow = claude.build_edit("app.py", build_function("merge"), PLACEHOLDER)
    wide = claude.build_edit("app.py", f"\n{build_function('merge')}", f"\n{PLACEHOLDER}")
    assert list_decisions(claude, narrow, wide) == ["deny", "deny"]


def test_retry_from_other_conversation_or_subagent_is_denied(claude, project):
    call = claude.build_write("app.py", DAMAGED)
    claude.send_before(call)
    assert ClaudeAgent(project, "two").send_before(call).decision == "deny"
    assert claude.send_before(call | {"agent_id": "explorer"}).decision == "deny"


def test_retry_when_disabled_is_denied(agent, project):
    project.write("stet.toml", "allowIdenticalRetry = false")
    call = agent.build_write("app.py", DAMAGED)
    assert list_decisions(agent, call, call) == ["deny", "deny"]
    assert "final" in agent.send_before(call).model_message


def test_ask_mode_on_retry_asks_again(claude, project):
    project.write("stet.toml", 'mode = "ask"')
    call = claude.build_write("app.py", DAMAGED)
    assert list_decisions(claude, call, call, call) == ["ask"] * 3
    assert PLACEHOLDER.strip() in claude.send_before(call).model_message


def test_ask_mode_without_prompt_support_denies(codex, project):
    project.write("stet.toml", 'mode = "ask"')
    call = codex.build_write("app.py", DAMAGED)
    assert list_decisions(codex, call, call) == ["deny", "deny"]
    assert "cannot be asked" in codex.send_before(call).model_message


@pytest.mark.parametrize("strict_setting", ['mode = "ask"', "allowIdenticalRetry = false"])
def test_changed_setting_applies_to_next_call(codex, stet_home, strict_setting):
    call = codex.build_write("app.py", DAMAGED)
    codex.send_before(call)
    (stet_home / "stet.toml").write_text(strict_setting)
    assert codex.send_before(call).decision == "deny"


def test_corrupt_store_passes_clean_write_and_denies_damaging_write(claude, project):
    claude.save_file("other.py", ORIGINAL)
    for suffix in ("", "-wal"):
        with open(Database(str(project.root)).path + suffix, "wb") as file:
            file.write(b"corrupt" * 100)
    clean = claude.send_before(claude.build_write("other.py", f"{ORIGINAL}\n"))
    assert clean.decision is None and "stet purge" in clean.user_message
    damaging = claude.send_before(claude.build_write("app.py", DAMAGED))
    assert damaging.decision == "deny" and "cannot save the old text" in damaging.model_message
