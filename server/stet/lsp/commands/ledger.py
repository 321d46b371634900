"""The `stet.deadend.*` commands, whose results equal `stet deadend --json`, and `stet.roots`."""

import os
import re
from typing import Literal

import msgspec

from stet.errors import UsageError
from stet.ledger import service
from stet.ledger.file import find_ledger_root
from stet.ledger.models import JsonObject
from stet.lsp.commands.arguments import CommandArguments, NoArguments
from stet.lsp.commands.context import CommandContext
from stet.lsp.workspaces import WorkspaceFile, parse_local_path


class LedgerArguments(CommandArguments, kw_only=True, frozen=True):
    cwd: str = "."


class LogArguments(LedgerArguments, kw_only=True, frozen=True):
    log: str | None = None  # The output of a failure, or the path of a file that contains it.
    symptom: str | None = None


class CheckDeadEndArguments(LogArguments, frozen=True):
    command: str | None = None
    title: str | None = None
    shell: Literal["bash", "powershell"] = "bash"


class RecordDeadEndArguments(LogArguments, frozen=True):
    title: str = ""
    observed_id: str | None = msgspec.field(default=None, name="from")
    command: str | None = None
    exit_code: int | None = msgspec.field(default=None, name="exit")
    why: str | None = None
    retry: str | None = None
    anchors: tuple[str, ...] = ()
    unanchored: bool = False
    evidence: tuple[str, ...] = ()
    evidences: tuple[str, ...] = ()  # An alias of `evidence`.
    tags: tuple[str, ...] = ()
    force: bool = False


class VerifyDeadEndArguments(LogArguments, frozen=True):
    entry_id: str = msgspec.field(name="id")
    still_fails: bool = False
    now_works: bool = False
    note: str | None = None


class ListDeadEndsArguments(LedgerArguments, frozen=True):
    status: str | None = None
    include_retired: bool = msgspec.field(default=False, name="all")
    observed: bool = False


class ShowDeadEndArguments(LedgerArguments, frozen=True):
    entry_id: str = msgspec.field(name="id")


class ShowFileArguments(CommandArguments, frozen=True):
    uri: str
    quiet: bool = False


def check_dead_end(context: CommandContext, arguments: CheckDeadEndArguments) -> object:
    directory = _resolve_directory(context, arguments)
    log_path, symptom = _resolve_log(directory, arguments)
    return service.check_attempt(
        directory,
        command=arguments.command,
        log=log_path,
        symptom=symptom,
        title=arguments.title,
        shell=arguments.shell,
    )


def record_dead_end(context: CommandContext, arguments: RecordDeadEndArguments) -> object:
    directory = _resolve_directory(context, arguments)
    log_path, symptom = _resolve_log(directory, arguments)
    result = service.record_dead_end(
        directory,
        title=arguments.title,
        observed_id=arguments.observed_id,
        command=arguments.command,
        exit_code=arguments.exit_code,
        log=log_path,
        symptom=symptom,
        why=arguments.why,
        retry=arguments.retry,
        anchors=[parse_local_path(anchor) or anchor for anchor in arguments.anchors],
        unanchored=arguments.unanchored,
        evidence=[*arguments.evidence, *arguments.evidences],
        tags=arguments.tags,
        force=arguments.force,
    )
    _refresh_unless_declined(context, directory, result)
    return result


def verify_dead_end(context: CommandContext, arguments: VerifyDeadEndArguments) -> object:
    if arguments.still_fails == arguments.now_works:
        raise UsageError("exactly one of stillFails and nowWorks must be true")
    directory = _resolve_directory(context, arguments)
    log_path, symptom = _resolve_log(directory, arguments)
    result = service.verify_dead_end(
        directory,
        arguments.entry_id,
        still_fails=arguments.still_fails,
        now_works=arguments.now_works,
        log=log_path,
        symptom=symptom,
        note=arguments.note,
    )
    _refresh_unless_declined(context, directory, result)
    return result


def list_dead_ends(context: CommandContext, arguments: ListDeadEndsArguments) -> object:
    entries, _ = service.list_dead_ends(
        _resolve_directory(context, arguments),
        status=arguments.status,
        include_retired=arguments.include_retired,
        observed=arguments.observed,
    )
    return entries


def show_dead_end(context: CommandContext, arguments: ShowDeadEndArguments) -> object:
    details, _ = service.show_dead_end(_resolve_directory(context, arguments), arguments.entry_id)
    return details


def get_ledger_status(context: CommandContext, arguments: LedgerArguments) -> object:
    return service.summarize_ledger(_resolve_directory(context, arguments))


def show_file_dead_ends(context: CommandContext, arguments: ShowFileArguments) -> object:
    if (file := context.session.workspaces.locate_file(arguments.uri)) is None:
        raise UsageError("uri must name a file")
    statuses = context.ledger_features.find_anchored_entries(file)
    if not arguments.quiet:
        context.ledger_features.show_entries(statuses)
    return [status.to_json() for status in statuses]


def list_roots(context: CommandContext, arguments: NoArguments) -> object:
    """Return the URIs of the directories that turn paths and anchor paths are relative to."""
    registry = context.session.workspaces
    ledger_roots = dict.fromkeys(
        find_ledger_root(workspace_folder.real_path)
        for workspace_folder in registry.list_workspace_folders()
    )
    return {
        "workspaces": [
            registry.build_uri(WorkspaceFile(workspace, "."))
            for workspace in registry.list_open_workspaces()
        ],
        "ledgers": [
            registry.build_uri(WorkspaceFile(context.workspace, root)) for root in ledger_roots
        ],
    }


def _resolve_directory(context: CommandContext, arguments: LedgerArguments) -> str:
    cwd = arguments.cwd
    directory = parse_local_path(cwd) or os.path.join(context.workspace.root, cwd)
    if not os.path.isdir(directory):
        raise UsageError("cwd must be a directory")
    # Raises UsageError for a directory outside the editor's workspace folders.
    context.session.workspaces.select_workspace(directory)
    return directory


def _resolve_log(directory: str, arguments: LogArguments) -> tuple[str | None, str | None]:
    """Return (path of the log file, text of the log), of which at most one is not None."""
    if arguments.log is None:
        return None, arguments.symptom
    log_path = parse_local_path(arguments.log) or os.path.join(directory, arguments.log)
    if os.path.isfile(log_path):
        return log_path, None
    if re.fullmatch(r"\S+\.(?:log|txt|out)", arguments.log):
        raise UsageError(f"cannot read {arguments.log}")
    return None, arguments.log


def _refresh_unless_declined(context: CommandContext, directory: str, result: JsonObject) -> None:
    if result.get("ok", True):
        context.ledger_features.refresh_ledger(find_ledger_root(directory))
