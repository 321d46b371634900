"""How the results of independent checks are combined."""

import pytest

from stet.policy.context import CallContext
from stet.policy.decisions import Violation
from stet.policy.models import Conversation, Decision, ShellAction, ToolCall
from stet.policy.pipeline import run_checks


@pytest.fixture
def decide_call(project):
    def run_with_checks(*checks):
        call = ToolCall(Conversation("claude", "one", str(project.root)), ShellAction("make"))
        with CallContext(call, None) as context:
            return run_checks(context, checks)

    return run_with_checks


def build_check(name):
    return lambda context: [Violation(name, name, name, [name], context.workspace.settings)]


def test_run_checks_with_two_violations_reports_both_and_passes_one_retry(decide_call):
    decisions = [decide_call(build_check("first"), build_check("second")) for _ in range(3)]
    assert [decision.kind for decision in decisions] == ["deny", "pass", "deny"]
    assert "first\nsecond" in decisions[0].reason


def test_run_checks_after_exception_keeps_results_and_runs_remaining_checks(decide_call):
    def raise_after_advice(context):
        yield Decision(reason="advice")
        raise ValueError("broken check")

    decision = decide_call(raise_after_advice, build_check("violation"))
    assert decision.kind == "deny"
    assert "violation" in decision.reason and decision.reason.endswith("advice")
    assert decision.note == "stet failed: ValueError: broken check"
