"""Keeps diagnostics in step with the acceptances in the store, which any process may change."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from lsprotocol import types

from stet.lsp.diagnostics import events
from stet.lsp.diagnostics.scheduler import DiagnosticScheduler
from stet.lsp.session import ServerSession
from stet.lsp.store_polling import poll_store
from stet.lsp.workspaces import EditorWorkspace
from stet.text import format_count, sanitize_for_display
lazy from stet.check import acceptances
lazy from stet.storage.acceptances import Acceptance

_ACCEPTANCES_CHANGED_METHOD = "stet/acceptancesChanged"
_UNDO_TITLE = "Undo"
_UNDO_TIMEOUT_SECONDS = 24 * 3600  # a notification stays open until the user closes it


class AcceptanceSync:
    """Lives on the event loop. `get_scheduler` returns that of a path in a workspace."""

    def __init__(
        self,
        session: ServerSession,
        get_scheduler: Callable[[EditorWorkspace, str], DiagnosticScheduler],
    ) -> None:
        self._session = session
        self._get_scheduler = get_scheduler
        self._polling_tasks: dict[EditorWorkspace, asyncio.Task[None]] = {}
        self._known_acceptances: dict[EditorWorkspace, set[Acceptance]] = defaultdict(set)
        self._lock = asyncio.Lock()

    def start_polling(self, workspace: EditorWorkspace) -> None:
        if workspace not in self._polling_tasks:
            polling = poll_store(workspace, partial(self.apply_changes, workspace))
            self._polling_tasks[workspace] = self._session.start_task(polling)

    def stop_polling(self, used_workspaces: set[EditorWorkspace]) -> None:
        """Stop polling all but `used_workspaces`."""
        for workspace in self._polling_tasks.keys() - used_workspaces:
            self._polling_tasks.pop(workspace).cancel()

    async def apply_changes(self, workspace: EditorWorkspace) -> None:
        """Check again each file whose acceptances have changed since the last call."""
        async with self._lock:
            current = set(
                await self._session.run_in_thread(acceptances.load_acceptances, workspace)
            )
            known, self._known_acceptances[workspace] = self._known_acceptances[workspace], current
        for path in {acceptance.path for acceptance in known ^ current}:
            revoked = tuple(acceptance for acceptance in known - current if acceptance.path == path)
            scheduler = self._get_scheduler(workspace, path)
            scheduler.submit_event(events.AcceptancesChanged(revoked))
            await scheduler.flush_events()
        if known != current:
            self._session.send_notification(_ACCEPTANCES_CHANGED_METHOD, {"root": workspace.root})

    async def revoke_acceptances(
        self, workspace: EditorWorkspace, path: str, acceptance_ids: Sequence[int] | None
    ) -> int:
        """Revoke `acceptance_ids` of `path`, or all if that is None. Return their number."""
        await self.apply_changes(workspace)
        selected = [
            acceptance
            for acceptance in self._known_acceptances[workspace]
            if acceptance.path == path
            and (acceptance_ids is None or acceptance.id in acceptance_ids)
        ]
        await self._session.run_in_thread(acceptances.revoke_acceptances, workspace, selected)
        await self.apply_changes(workspace)
        return len(selected)

    async def offer_undo(
        self, workspace: EditorWorkspace, path: str, acceptance_ids: Sequence[int]
    ) -> None:
        """Confirm new acceptances to the user, with a button if the client can show one."""
        session = self._session
        # VS Code would render `[text](target)` in a file's name as a link.
        name = sanitize_for_display(path, 200).replace("](", "] (")
        message = f"stet: accepted {format_count(len(acceptance_ids), 'finding')} in {name}."
        if not session.get_client_capability("window.show_message"):
            session.show_message(f"{message} `stet accept --revoke PATH` reverts that.")
            return
        params = types.ShowMessageRequestParams(
            type=types.MessageType.Info,
            message=message,
            actions=[types.MessageActionItem(_UNDO_TITLE)],
        )
        if await session.send_request(
            types.WINDOW_SHOW_MESSAGE_REQUEST, params, _UNDO_TIMEOUT_SECONDS
        ):
            await self.revoke_acceptances(workspace, path, acceptance_ids)
