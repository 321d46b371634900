"""An agent with hooks behind a proxy: only the first of the two interceptors decides on a call."""

import pytest

from stet.policy.handlers import handle_before_call, handle_prompt
from stet.policy.models import Conversation, ToolCall, WriteAction
from tests.samples import DAMAGED, NAMES, SHRUNK, build_module


@pytest.fixture
def write_through_proxy(project):
    conversation = Conversation("acp", "editor-session", str(project.root))
    handle_prompt(conversation, "refactor")
    return lambda text: handle_before_call(ToolCall(conversation, WriteAction("app.py", text))).kind


def test_retry_approved_by_hook_passes_proxy_once(claude, write_through_proxy):
    for _ in range(2):
        claude.send_before(claude.build_write("app.py", DAMAGED))
    assert [write_through_proxy(DAMAGED), write_through_proxy(DAMAGED)] == ["pass", "deny"]


def test_deletion_approved_as_edit_passes_proxy_as_write(claude, write_through_proxy):
    assert (
        claude.send_before(
            claude.build_edit("app.py", build_module(*NAMES[1:-1]) + "\n\n", "")
        ).body
        == {}
    )
    assert write_through_proxy(SHRUNK) == "pass"


def test_write_denied_by_hook_is_denied_by_proxy(claude, write_through_proxy):
    claude.send_before(claude.build_write("app.py", DAMAGED))
    assert write_through_proxy(DAMAGED) == "deny"
