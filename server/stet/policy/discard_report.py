"""Tells the model which of the user's work a command would discard, or has discarded."""

import json
from functools import partial
lazy from collections.abc import Iterator, Sequence
lazy from pathlib import PurePath

from stet.policy.cache import compute_key, get_cached_value, set_cached_value
from stet.policy.models import Decision, ShellAction
from stet.text import format_count, sanitize_for_display
lazy from stet.discards.models import RULE_NAME, Discard, DiscardKind
lazy from stet.discards.observed import iterate_observed_discards
lazy from stet.discards.predicted import assess_line
lazy from stet.discards.recovery import format_recovery_command
lazy from stet.executable import get_stet_shell_command
lazy from stet.files import read_stat_signature
lazy from stet.history.recording import find_unsavable_paths, save_contents, save_files
lazy from stet.history.versions import get_store_key
lazy from stet.policy.context import CallContext, OutcomeContext
lazy from stet.policy.decisions import Violation
lazy from stet.policy.turn_events import record_discards
lazy from stet.turns.models import RecordedChange
lazy from stet.workspace import Workspace

_MAX_LISTED_DISCARDS = 10
_MAX_SUMMARY_DISCARDS = 3
_ALTERNATIVES = frozendict(
    {
        "file": (
            "To set files aside, use `git stash push --include-untracked -- PATH...` or move them."
            " To remove only your own work, name narrower paths or edit the files."
        ),
        "staged_version": "To keep staged changes, use `git stash`.",
        "stash": "Leave the stash entry, or apply it with `git stash pop`.",
        "branch": "Leave the branch, or merge, push or tag it first.",
        "repository": "Leave `.git` in place.",
    }
)


def report_predicted_discards(
    context: CallContext, action: ShellAction
) -> Iterator[Decision | Violation]:
    workspace = context.workspace
    level = workspace.settings.rule_levels.get(RULE_NAME)
    if level == "off":
        return
    assessment = assess_line(
        workspace,
        context.conversation.session_id,
        action.command,
        context.call.cwd,
        is_powershell=action.is_powershell,
    )
    discards = assessment.discards
    if assessment.limit_message and not discards:
        yield Decision(note=f"stet did not check all of this command: {assessment.limit_message}.")
    if discards and level == "notice":
        _save_targets(context, discards)
    elif discards:
        yield _build_violation(context, discards, assessment.limit_message)
    # The line may keep a copy where no snapshot shows it, such as in an archive. This write
    # comes last, so that a locked or full store cannot suppress the violation.
    if assessment.displaced_paths:
        paths = {
            "displaced": assessment.displaced_paths,
            "discarded": [item.path for item in discards],
        }
        set_cached_value(workspace, _compute_paths_key(context), json.dumps(paths))


def report_observed_discards(
    context: OutcomeContext, changes: Sequence[RecordedChange]
) -> Iterator[Decision]:
    workspace = context.workspace
    if workspace.settings.rule_levels.get(RULE_NAME) == "off":
        return
    paths = json.loads(get_cached_value(workspace, _compute_paths_key(context)) or "{}")
    displaced_paths, predicted_paths = (
        set(paths.get("displaced", ())),
        set(paths.get("discarded", ())),
    )
    discards = [
        discard
        for discard in iterate_observed_discards(
            workspace, context.conversation.session_id, changes
        )
        if discard.path in predicted_paths
        or displaced_paths.isdisjoint([discard.path, *map(str, PurePath(discard.path).parents)])
    ]
    if not discards:
        return
    record_discards(context, discards)
    yield Decision(
        reason=format_observed_discards(workspace, discards, "that call", context.next_directory)
    )


def format_observed_discards(
    workspace: Workspace, discards: Sequence[Discard], subject: str, directory: str | None
) -> str:
    """`subject` names what discarded the work. The recovery commands run in `directory`."""
    lines = [
        f"stet: {subject} discarded the user's work in {format_count(len(discards), 'file')}."
        " Unless the user asked for that, restore it:"
    ]
    for discard in discards[:_MAX_LISTED_DISCARDS]:
        command = format_recovery_command(workspace, discard, directory)
        lines.append(
            f"{discard.format_description(workspace.root)}: {command or 'stet has no copy'}"
        )
    if len(discards) > _MAX_LISTED_DISCARDS:
        lines.append(f"`{get_stet_shell_command()} history` lists the others.")
    return "\n".join(lines)


def _compute_paths_key(context: CallContext) -> str:
    return compute_key(context.call_key, "displaced paths")


def _build_violation(
    context: CallContext, discards: Sequence[Discard], limit_message: str
) -> Violation:
    root = context.workspace.root
    descriptions = [discard.format_description(root) for discard in discards]
    lines = [
        "The command would discard work that exists nowhere else, and that you did not create"
        f" [{RULE_NAME}]:",
        *(f"  {item}" for item in _truncate_list(descriptions, _MAX_LISTED_DISCARDS)),
        *dict.fromkeys(_ALTERNATIVES[discard.kind] for discard in discards),
    ]
    identities = sorted(map(_identify_discard, discards))
    short_list = ", ".join(_truncate_list(descriptions, _MAX_SUMMARY_DISCARDS))
    return Violation(
        reason="\n".join(lines),
        summary=f"The command discards {short_list}.",
        retry_key=compute_key(context.call.cwd, context.call.action, identities),
        effect_keys=[compute_key(RULE_NAME, identities)],
        settings=context.workspace.settings,
        save_targets=[partial(_save_targets, context, discards)],
        unsavable_reason=_find_unsavable_reason(root, discards) or limit_message,
    )


def _identify_discard(discard: Discard) -> tuple[str, str]:
    """A file that is too large to read has no hash."""
    is_unread = discard.kind is DiscardKind.FILE and not discard.object_id
    return discard.path, str(read_stat_signature(discard.path)) if is_unread else discard.object_id


def _truncate_list(items: list[str], max_count: int) -> list[str]:
    return (
        items
        if len(items) <= max_count
        else [*items[:max_count], f"and {len(items) - max_count} more"]
    )


def _find_unsavable_reason(root: str, discards: Sequence[Discard]) -> str:
    if any(discard.kind is DiscardKind.REPOSITORY for discard in discards):
        return "it deletes a git repository"
    for path, reason in find_unsavable_paths(_list_file_paths(discards)).items():
        return f"{sanitize_for_display(get_store_key(root, path))}: {reason}"
    return ""


def _list_file_paths(discards: Sequence[Discard]) -> list[str]:
    return [discard.path for discard in discards if discard.kind is DiscardKind.FILE]


def _save_targets(context: CallContext, discards: Sequence[Discard]) -> None:
    save_contents(
        context.workspace,
        {path: content for discard in discards for path, content in discard.git_files.items()},
    )
    save_files(context.workspace, _list_file_paths(discards))
    record_discards(context, discards)
