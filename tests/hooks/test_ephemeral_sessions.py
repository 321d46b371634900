"""Codex sessions without a transcript: codex-acp's title generator, and `exec --ephemeral`."""

import json

from tests.hooks.agents import CodexAgent


def test_ephemeral_session_has_turn_only_if_it_calls_tool(project):
    for session_id in ("task", "title"):
        codex = CodexAgent(project, session_id)
        codex.common_fields["transcript_path"] = None
        codex.send_prompt(session_id)
        if session_id == "task":
            codex.save_file("new.py", "x = 1\n")
        codex.send_stop()
    turns = json.loads(project.run_stet("turn", "list", "--json").stdout)["turns"]
    assert [turn["prompt"] for turn in turns] == ["task"]
    assert json.loads(project.run_stet("rewind", "--json").stdout)["deleted"] == ["new.py"]
