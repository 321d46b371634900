"""Observes commands that fail repeatedly, and reminds the model of them. Nothing here blocks."""

import os
lazy import shlex
lazy from collections.abc import Iterator

from stet.policy.cache import compute_key
from stet.policy.models import Decision, ShellAction
from stet.storage.ledger import (
    delete_observed_failures,
    get_observed_failure,
    has_observed_failures,
    list_paths_changed_since,
    set_observed_failure,
)
lazy from stet.executable import get_stet_shell_command
lazy from stet.ledger.anchors import AnchorHasher
lazy from stet.ledger.attempts import Attempt
lazy from stet.ledger.command_keys import compute_attempt_key
lazy from stet.ledger.file import find_ledger_root
lazy from stet.ledger.fingerprint import LogFingerprint, fingerprint_text
lazy from stet.ledger.formatting import describe_entries
lazy from stet.ledger.line_matcher import has_failed_spelling
lazy from stet.ledger.models import JsonObject
lazy from stet.ledger.observed import (
    ObservedStatus,
    build_observed_entry,
    describe_failure,
)
lazy from stet.policy.context import CallContext, OutcomeContext
lazy from stet.shell.commands import list_commands
lazy from stet.turns.snapshot import get_workspace_revision

_MAX_QUOTED_COMMAND_LENGTH = 300
_MAX_EDITED_PATH_COUNT = 20
_ANCHORED_LIFETIME_SECONDS = 90 * 24 * 3600
_UNANCHORED_LIFETIME_SECONDS = 7 * 24 * 3600
# These programs report "false" as a nonzero exit code without output.
_PREDICATE_PROGRAMS = frozenset("[ [[ cmp diff egrep grep pgrep rg test which".split())
_DOCUMENT_SUFFIXES = (".md", ".rst", ".adoc")
_STATUS_HIDING_CHARACTERS = frozenset("|;&\n(")


def remind_of_observed_failure(context: CallContext) -> Iterator[Decision]:
    """Show an observed entry once per conversation. Runs after the call's snapshot."""
    action = context.call.action
    if not isinstance(action, ShellAction) or not _has_records(context):
        return
    attempt, hasher = _parse_attempt(context, action)
    record = _load_record(context, compute_attempt_key(hasher, attempt.commands))
    if record is None or "entry" not in record or context.dead_end_matches:
        return
    status = ObservedStatus(hasher, record)
    if (
        not status.stale_reasons
        and has_failed_spelling(status.entry, attempt.commands[0])
        and not _may_be_fixed(context, record)
        and context.is_first_occurrence(record["key"], record["signature"])
    ):
        heading = (
            f"stet: this command failed {record['failureCount']} times before with this error, and"
            " the files that it seems to depend on have not changed. It runs anyway."
        )
        yield Decision(reason=describe_entries(heading, [status]))


def observe_outcome(context: OutcomeContext) -> Iterator[Decision]:
    """Count a failure, or forget the command after a success."""
    action, outcome = context.call.action, context.outcome
    if not isinstance(action, ShellAction) or outcome.exit_code is None:
        return
    if outcome.exit_code == 0 and (
        context.is_read_only
        or (_STATUS_HIDING_CHARACTERS.isdisjoint(action.command) and not _has_records(context))
    ):
        return
    attempt, hasher = _parse_attempt(context, action)
    exit_code, output = attempt.resolve_outcome(outcome.exit_code, outcome.output)
    if exit_code == 0:
        if not _has_records(context):
            return
        if not _repeats_recorded_log(context, hasher, attempt, output):
            _forget_attempt(
                context, hasher, attempt, attempt.confirms_success(action.command, output)
            )
            return
        exit_code = None
    fingerprint = fingerprint_text(output)
    words = action.command.split()
    if (
        context.dead_end_matches
        or (not output.strip() and not _PREDICATE_PROGRAMS.isdisjoint(words))
        or attempt.is_polling(exit_code, output, fingerprint)
    ):
        return
    key = compute_attempt_key(hasher, attempt.commands)
    previous_record = _load_record(context, key)
    if previous_record and _is_duplicate_report(context, previous_record):
        return
    revision = get_workspace_revision(context.workspace, refresh=context.recorded_changes is None)
    edited_paths = _list_edited_paths(context, previous_record) if previous_record else []
    signature = fingerprint.digest or compute_key(output)
    if previous_record and not edited_paths and _is_partial_match(previous_record, fingerprint):
        signature = previous_record["signature"]
    record = _count_failure(context, previous_record, signature)
    record.setdefault("lineDigests", fingerprint.line_digests)
    record |= {"key": key, "root": hasher.root, "revision": revision}
    if previous_record is None or record["failureCount"] == 1:
        _save_record(context, record)
        return
    if fingerprint.digest and not context.is_read_only:
        if previous_record["session"] == record["session"]:
            paths = list(dict.fromkeys(edited_paths + record["editedPaths"]))
            record["editedPaths"] = paths[:_MAX_EDITED_PATH_COUNT]
        if "entry" not in record:
            line, directory = action.command, context.start_directory
            record |= describe_failure(hasher, attempt, line, directory, exit_code, fingerprint)
        paths = [os.path.join(context.workspace.root, path) for path in record["editedPaths"]]
        record["entry"] = build_observed_entry(hasher, record, attempt.commands, fingerprint, paths)
    _save_record(context, record)
    if not edited_paths and record["failureCount"] > previous_record["failureCount"]:
        yield Decision(reason=_format_advice(action.command, exit_code, record.get("entry")))


def _parse_attempt(context: CallContext, action: ShellAction) -> tuple[Attempt, AnchorHasher]:
    directory = os.path.realpath(context.start_directory)
    commands = list_commands(
        action.command, directory, "powershell" if action.is_powershell else "bash"
    )
    return Attempt(commands), AnchorHasher(find_ledger_root(directory))


def _may_be_fixed(context: CallContext, record: JsonObject) -> bool:
    """Whether a file that is no anchor has changed, and may be the fix in an edit-and-test loop."""
    paths = _list_changed_paths(context, record)
    if record["session"] == context.conversation.session_id:
        return bool(paths)
    return record["isTestFailure"] and not all(path.endswith(_DOCUMENT_SUFFIXES) for path in paths)


def _repeats_recorded_log(
    context: CallContext, hasher: AnchorHasher, attempt: Attempt, output: str
) -> bool:
    """Whether a run with a hidden exit code printed the log of the command's last failure."""
    if not attempt.hides_exit_code:
        return False
    record = _load_record(context, compute_attempt_key(hasher, attempt.commands))
    return record is not None and record["signature"] == fingerprint_text(output).digest


def _is_partial_match(record: JsonObject, fingerprint: LogFingerprint) -> bool:
    """Whether one log is a part of the other, as with `| tail -5` and then `| tail -40`."""
    shorter, longer = sorted((record["lineDigests"], fingerprint.line_digests), key=len)
    return bool(shorter) and set(shorter).issubset(longer)


def _forget_attempt(
    context: CallContext, hasher: AnchorHasher, attempt: Attempt, is_confirmed: bool
) -> None:
    """Delete the record of each command that exited with 0, and of `attempt` if confirmed."""
    groups = [[command] for command in attempt.commands if command.determines_exit_code]
    if is_confirmed:
        groups.append(attempt.commands)
    keys = [compute_attempt_key(hasher, commands) for commands in groups]
    with context.workspace.database.open_transaction(write=True) as transaction:
        delete_observed_failures(transaction, keys)


def _is_duplicate_report(context: CallContext, record: JsonObject) -> bool:
    """True for a redelivered event, and for a proxy's report while the agent's hooks report too."""
    conversation, attempt_id = context.conversation, context.call.attempt_id
    if conversation.is_proxy and not record["isProxy"]:
        return context.is_first_occurrence(record["key"], record["attempt"], record["failureCount"])
    is_same_source = record["session"] == conversation.session_id
    return is_same_source and bool(attempt_id) and record["attempt"] == attempt_id


def _count_failure(
    context: OutcomeContext, previous_record: JsonObject | None, signature: str
) -> JsonObject:
    """Return the record after this failure. Another `signature` starts a new count."""
    conversation = context.conversation
    record: JsonObject = {"signature": signature, "failureCount": 1, "editedPaths": []}
    if previous_record and previous_record["signature"] == signature:
        record = dict(previous_record)
        if conversation.is_proxy or not record["isProxy"]:  # else the proxy has counted this call
            record["failureCount"] += 1
    return record | {
        "session": conversation.session_id,
        "attempt": context.call.attempt_id,
        "isProxy": conversation.is_proxy,
    }


def _list_edited_paths(context: OutcomeContext, record: JsonObject) -> list[str]:
    """Return the files that changed since the failure in `record`, except the command's output."""
    output_paths = {change.path for change in context.recorded_changes or ()}
    return [path for path in _list_changed_paths(context, record) if path not in output_paths]


def _list_changed_paths(context: CallContext, record: JsonObject) -> list[str]:
    with context.workspace.database.open_transaction() as transaction:
        return list_paths_changed_since(transaction, record["revision"])


def _has_records(context: CallContext) -> bool:
    if not context.workspace.database.is_created:
        return False
    with context.workspace.database.open_transaction() as transaction:
        return has_observed_failures(transaction)


def _load_record(context: CallContext, key: str) -> JsonObject | None:
    with context.workspace.database.open_transaction() as transaction:
        return get_observed_failure(transaction, key)


def _save_record(context: CallContext, record: JsonObject) -> None:
    is_anchored = bool(record.get("entry", {}).get("anchors"))
    lifetime_seconds = _ANCHORED_LIFETIME_SECONDS if is_anchored else _UNANCHORED_LIFETIME_SECONDS
    with context.workspace.database.open_transaction(write=True) as transaction:
        set_observed_failure(transaction, record["key"], record, lifetime_seconds)


def _format_advice(command: str, exit_code: int | None, entry: JsonObject | None) -> str:
    if entry and entry["anchors"]:
        options = f"--from {entry['id']} -t TITLE"
    else:
        is_quotable = len(command) <= _MAX_QUOTED_COMMAND_LENGTH and command.isprintable()
        options = (
            f"-t TITLE --cmd {shlex.quote(command) if is_quotable else 'COMMAND'}"
            f"{f' --exit {exit_code}' if exit_code else ''} --anchor FILE_IT_DEPENDS_ON"
        )
    return (
        "stet: this command failed the same way again, and no file has changed in between. Try"
        " another approach. If the cause will last, record the dead end so that nobody repeats it:"
        f"\n{get_stet_shell_command()} deadend record {options} --why REASON --retry WHAT_TO_TRY"
    )
