"""The `stet.turn.*` and rewind commands, and the `stet/turnsChanged` notification."""

import os

from stet.lsp.commands.arguments import CommandArguments
from stet.lsp.commands.context import CommandContext
from stet.lsp.session import ServerSession
from stet.lsp.store_polling import poll_store
from stet.text import encode_text, is_binary
from stet.turns import history, lifecycle
from stet.turns.models import RecordedChange
from stet.workspace import Workspace
lazy from stet.turns.patches import format_patch
lazy from stet.turns.rewind.service import rewind_conversation

_TURNS_CHANGED_METHOD = "stet/turnsChanged"


class BeginTurnArguments(CommandArguments, frozen=True):
    session: str = ""
    prompt: str = ""


class EndTurnArguments(CommandArguments, frozen=True):
    session: str | None = None
    prompt: str = ""


class ListTurnsArguments(CommandArguments, frozen=True):
    session: str | None = None


class TurnSelectionArguments(CommandArguments, frozen=True):
    turn: int | None = None
    session: str | None = None


class DiffTurnArguments(TurnSelectionArguments, frozen=True):
    path: str | None = None


class RewindArguments(TurnSelectionArguments, frozen=True):
    dry_run: bool = False
    merge: bool = False
    force: bool = False
    paths: tuple[str, ...] = ()
    undo: bool = False
    id: str | None = None


class PreviewRewindArguments(TurnSelectionArguments, frozen=True):
    merge: bool = False
    force: bool = False
    paths: tuple[str, ...] = ()
    undo: bool = False
    id: str | None = None
    texts: bool = False


def begin_turn(context: CommandContext, arguments: BeginTurnArguments) -> object:
    context.workspace.reload_settings()
    turn_number = lifecycle.begin_turn(context.workspace, arguments.session, arguments.prompt)
    return history.describe_turn_boundary(context.workspace, turn_number)


def end_turn(context: CommandContext, arguments: EndTurnArguments) -> object:
    context.workspace.reload_settings()
    turn_number = lifecycle.end_turn(context.workspace, arguments.session, arguments.prompt)
    return history.describe_turn_boundary(context.workspace, turn_number)


async def list_turns(context: CommandContext, arguments: ListTurnsArguments) -> object:
    """List the turns, and subscribe the client to `stet/turnsChanged` for this workspace."""
    session, workspace = context.session, context.workspace
    if workspace.root not in session.polled_turn_roots:
        revision = await session.run_in_thread(history.get_history_revision, workspace)
        session.polled_turn_roots.add(workspace.root)
        session.start_task(_poll_turns(session, workspace, revision))
    turns = await session.run_in_thread(history.list_turns, workspace, arguments.session)
    return {"turns": [turn.to_json() for turn in turns]}


def diff_turn(context: CommandContext, arguments: DiffTurnArguments) -> object:
    path = arguments.path
    if path is not None and os.path.isabs(path):
        path = context.workspace.get_relative_path(path) or path
    turn_number, changes = history.list_turn_changes(
        context.workspace, arguments.turn, arguments.session, path
    )
    patch = encode_text("".join(map(format_patch, changes))).decode(errors="replace")
    return {"number": turn_number, "diff": patch, "files": _serialize_changes(changes)}


async def rewind_turn(context: CommandContext, arguments: RewindArguments) -> object:
    report = await context.session.run_in_thread(
        rewind_conversation,
        context.workspace,
        arguments.turn,
        arguments.session,
        dry_run=arguments.dry_run,
        merge=arguments.merge,
        force=arguments.force,
        paths=arguments.paths,
        undo=arguments.undo,
        undo_id=arguments.id,
        unsaved_paths=list_unsaved_paths(context),
    )
    return report.to_json()


async def preview_rewind(context: CommandContext, arguments: PreviewRewindArguments) -> object:
    """Return a dry run, with the details that an editor shows in its confirmation dialog."""
    report = await context.session.run_in_thread(
        rewind_conversation,
        context.workspace,
        arguments.turn,
        arguments.session,
        dry_run=True,
        merge=arguments.merge,
        force=arguments.force,
        paths=arguments.paths,
        undo=arguments.undo,
        unsaved_paths=list_unsaved_paths(context),
        undo_id=arguments.id,
        include_contents=arguments.texts,
    )
    details = {"id": report.is_undo and str(report.undone_batch), "forcible": report.forcible_paths}
    return report.to_json() | {
        "turns": report.turn_numbers,
        **{name: value for name, value in details.items() if value},
        "worthMerging": report.can_merge(),
        "files": _serialize_changes(report.content_changes),
    }


def list_unsaved_paths(context: CommandContext) -> set[str]:
    """Return absolute paths, since a rewind also reaches nested repositories and worktrees."""
    return {
        document.file.absolute_path
        for document in context.session.documents.values()
        if document.file and document.has_unsaved_changes()
    }


async def _poll_turns(session: ServerSession, workspace: Workspace, last_revision: object) -> None:
    """Detect turns of any process."""

    async def notify_if_changed() -> None:
        nonlocal last_revision
        revision = await session.run_in_thread(history.get_history_revision, workspace)
        if revision != last_revision:
            last_revision = revision
            session.send_notification(_TURNS_CHANGED_METHOD, {"root": workspace.root})

    await poll_store(workspace, notify_if_changed)


def _serialize_changes(changes: list[RecordedChange]) -> list[dict[str, str | None]]:
    return [
        {
            "path": change.path,
            "oldText": decode_content(change.old_content),
            "newText": decode_content(change.new_content),
        }
        for change in changes
    ]


def decode_content(content: bytes | None) -> str | None:
    return None if content is None or is_binary(content) else content.decode(errors="replace")
