"""The policy's entry points: one handler for each event, which lists the steps that it runs.

To add a rule, write a check or a step (see `pipeline`) in a module of its own and list it here.
A hook is a new process for every event, so each module is imported only when it is listed.

Each handler takes an optional `workspace`, whose database connection it reuses.
"""

from stet.policy.context import CallContext, OutcomeContext, RequestContext
from stet.policy.models import (
    CallOutcome,
    CallStatus,
    Conversation,
    Decision,
    DecisionKind,
    OpaqueAction,
    PatchAction,
    ReadAction,
    ShellAction,
    ToolCall,
    merge_decisions,
)
from stet.policy.pipeline import Step, run_checks, run_steps
lazy from stet.policy import (
    anchor_reminders,
    approvals,
    auto_repair,
    cache,
    dead_ends,
    failed_edits,
    file_checks,
    post_checks,
    repeated_failures,
    seen_files,
    shell_checks,
    turn_events,
    turn_tracking,
)
lazy from stet.settings import Mode
lazy from stet.workspace import Workspace


def handle_before_call(call: ToolCall, workspace: Workspace | None = None) -> Decision:
    """Decide on a call that is about to run. The agent must wait for the decision."""
    steps: list[Step[CallContext]]
    with CallContext(call, workspace) as context:
        match call.action:
            case ReadAction():
                return Decision()
            case ShellAction() | OpaqueAction():
                checks = [dead_ends.check_command]
                steps = [CallContext.save_start_directory, turn_tracking.record_command_start]
                if not context.is_read_only:
                    checks.insert(0, shell_checks.check_command)
                    steps.append(repeated_failures.remind_of_observed_failure)
            case _:
                checks = [file_checks.check_file_changes]
                steps = [turn_tracking.record_write_start, file_checks.save_inexact_edit]
                if isinstance(call.action, PatchAction):
                    steps.append(seen_files.record_patch_deletions)
                if context.ledger_roots:
                    steps.append(anchor_reminders.remind_before_edit)
        decision = run_checks(context, checks)
        if decision.kind is DecisionKind.DENY:
            return decision
        if decision.repaired_action:
            repaired_call = call.replace_action(decision.repaired_action)
            return merge_decisions(decision, handle_before_call(repaired_call, context.workspace))
        return merge_decisions(decision, run_steps(context, steps))


def handle_after_call(
    call: ToolCall, outcome: CallOutcome, workspace: Workspace | None = None
) -> Decision:
    """Process the outcome of a call that was not denied. The decision is always a pass."""
    steps: list[Step[OutcomeContext]]
    with OutcomeContext(call, outcome, workspace) as context:
        if outcome.status is CallStatus.DECLINED:
            return run_steps(
                context, [turn_tracking.record_declined_call, approvals.revoke_approvals]
            )
        match call.action:
            case ReadAction():
                steps = [seen_files.record_read]
            case ShellAction() | OpaqueAction():
                steps = [
                    post_checks.check_changed_files,
                    seen_files.record_command_files,
                    dead_ends.record_retest_results,
                    repeated_failures.observe_outcome,
                ]
                if not context.is_read_only:
                    steps[:0] = turn_tracking.record_new_worktrees, shell_checks.check_changes
                if context.ledger_roots:
                    steps.append(anchor_reminders.remind_after_command)
            case _:
                steps = [
                    turn_tracking.record_write_end,
                    post_checks.check_written_files,
                    seen_files.record_written_files,
                ]
                if outcome.status is CallStatus.FAILED:
                    steps.append(failed_edits.check_failed_edit)
                if context.workspace.settings.mode == Mode.REPAIR:
                    steps.append(auto_repair.report_repair)
        return run_steps(context, steps)


def handle_prompt(
    conversation: Conversation,
    text: str,
    workspace: Workspace | None = None,
    *,
    report_rewinds: bool = True,
) -> Decision:
    """Begin a turn for a user's message, unless another interceptor has just begun it."""
    with RequestContext(conversation, workspace) as context:
        return run_steps(
            context,
            [
                turn_tracking.record_linked_turn_ends,
                lambda context: turn_tracking.record_turn_start(context, text),
                *([turn_tracking.report_rewinds] if report_rewinds else []),
                approvals.reset_approvals,
                seen_files.clear_deletions,
                lambda context: cache.delete_expired_state(context.workspace),
            ],
        )


def handle_stop(conversation: Conversation, workspace: Workspace | None = None) -> Decision:
    """End the turn, because the agent has finished its response."""
    with RequestContext(conversation, workspace) as context:
        steps = [turn_tracking.record_linked_turn_ends, turn_tracking.record_turn_end]
        return run_steps(context, [*steps, turn_events.report_turn])


def handle_session_end(conversation: Conversation, workspace: Workspace | None = None) -> Decision:
    """End an interrupted turn, because its conversation was cleared or its agent exits."""
    with RequestContext(conversation, workspace) as context:
        steps = [turn_tracking.record_linked_turn_ends, turn_tracking.record_turn_end]
        return run_steps(context, steps)
