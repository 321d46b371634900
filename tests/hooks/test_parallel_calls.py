"""Identical calls in one model response are no retry. These are the cases that e2e/ omits."""

import json
import threading

import pytest

from tests.hooks.agents import FakeAgent, build_tool_call
from tests.samples import DAMAGED


def write_transcript(project, path, *records):
    return str(project.write(f"../{path}", "".join(f"{json.dumps(r)}\n" for r in records)))


def build_claude_record(message_id, call_id):
    return {"message": {"id": message_id, "content": [{"type": "tool_use", "id": call_id}]}}


def send_calls(agent, call, *call_ids):
    events = (agent.build_before_event(call) | {"tool_use_id": call_id} for call_id in call_ids)
    return [agent.send_event(event).decision for event in events]


@pytest.mark.parametrize(("message_id", "expected_decision"), [("first", "deny"), ("next", None)])
def test_claude_subagent_transcript_is_awaited(claude, project, message_id, expected_decision):
    path, first_record = "session/subagents/agent-7.jsonl", build_claude_record("first", "call_a")
    write_transcript(project, path, first_record)
    transcript_path = write_transcript(project, "session.jsonl")
    claude.common_fields |= {"agent_id": "7", "transcript_path": transcript_path}
    call = claude.build_write("app.py", DAMAGED)
    assert send_calls(claude, call, "call_a") == ["deny"]
    records = first_record, build_claude_record(message_id, "call_b")
    (writer := threading.Timer(0.05, write_transcript, (project, path, *records))).start()
    assert send_calls(claude, call, "call_b") == [expected_decision]
    writer.join()


def test_gemini_subagent_can_retry(gemini, project):
    response = {"timestamp": "", "toolCalls": [{"name": "invoke_agent"}]}
    gemini.common_fields["transcript_path"] = write_transcript(project, "chat.jsonl", response)
    call = gemini.build_write("app.py", DAMAGED)
    assert [gemini.send_before(call).decision for _ in range(2)] == ["deny", None]


def test_vscode_retry_needs_later_response(project):
    records = [
        {"data": {"toolRequests": [{"toolCallId": call_id} for call_id in call_ids]}}
        for call_ids in (["call_a", "call_b"], ["call_c"])
    ]
    vscode = FakeAgent(project)
    vscode.name = "claude"
    vscode.common_fields["transcript_path"] = write_transcript(project, "chat.jsonl", *records)
    call = build_tool_call("create_file", filePath="app.py", content=DAMAGED)
    call_ids = "call_a__vscode-1", "call_b__vscode-2", "call_c__vscode-3"
    assert send_calls(vscode, call, *call_ids) == ["deny", "deny", None]
