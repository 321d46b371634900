"""The editor's settings: initialization options, pushed changes and `workspace/configuration`."""

import asyncio
from collections.abc import Callable

from lsprotocol import types

from stet.lsp.session import ServerSession
from stet.settings import SETTING_SCHEMA

_SECTION = "stet"
_PULL_TIMEOUT_SECONDS = 3
_WAIT_TIMEOUT_SECONDS = 1


class EditorConfiguration:
    """Keeps the settings in `session.workspaces` current, and calls `on_update` after a pull."""

    def __init__(self, session: ServerSession, on_update: Callable[[], None]) -> None:
        self.is_watching_enabled = True
        self._session = session
        self._on_update = on_update
        self._initial_settings: dict[str, object] = {}
        self._update_task: asyncio.Task[None] | None = None

    def apply_initialization_options(self, options: object) -> None:
        self._initial_settings = _extract_settings(options)
        self.is_watching_enabled = self._initial_settings.pop("watch", True) is not False
        self._session.workspaces.editor_settings = self._initial_settings

    def apply_pushed_settings(self, settings: object) -> None:
        if isinstance(settings, dict):
            pushed_settings = _extract_settings(settings)
            self._session.workspaces.editor_settings = self._initial_settings | pushed_settings

    def subscribe_to_changes(self) -> None:
        session = self._session
        if session.get_client_capability("workspace.did_change_configuration.dynamic_registration"):
            method = types.WORKSPACE_DID_CHANGE_CONFIGURATION
            params = types.RegistrationParams([types.Registration(id=method, method=method)])
            session.start_task(session.send_request(types.CLIENT_REGISTER_CAPABILITY, params))

    def start_update(self) -> None:
        """Pull the settings of each workspace folder, after any pull that is in progress."""
        self._update_task = self._session.start_task(self._update_settings(self._update_task))

    async def wait_for_update(self) -> None:
        if self._update_task and not self._update_task.done():
            await asyncio.wait([self._update_task], timeout=_WAIT_TIMEOUT_SECONDS)

    async def _update_settings(self, previous_task: asyncio.Task[None] | None) -> None:
        if previous_task and not previous_task.done():
            await asyncio.wait([previous_task])
        if self._session.get_client_capability("workspace.configuration"):
            await self._pull_settings()
        self._on_update()

    async def _pull_settings(self) -> None:
        workspaces = self._session.workspaces
        workspace_folders = workspaces.list_workspace_folders()
        scope_uris = [None, *(workspace_folder.uri for workspace_folder in workspace_folders)]
        params = types.ConfigurationParams(
            [types.ConfigurationItem(scope_uri=uri, section=_SECTION) for uri in scope_uris]
        )
        results = await self._session.send_request(
            types.WORKSPACE_CONFIGURATION, params, _PULL_TIMEOUT_SECONDS
        )
        if isinstance(results, list) and results:
            workspaces.unscoped_settings = _extract_settings(results[0])
            for workspace_folder, result in zip(workspace_folders, results[1:], strict=False):
                workspace_folder.settings = _extract_settings(result)


def _extract_settings(values: object) -> dict[str, object]:
    """Return stet's settings, from the top level or from a section beside other servers'."""
    if not isinstance(values, dict):
        return {}
    for section in (_SECTION, "settings"):
        if isinstance(values.get(section), dict):
            watch_setting = {"watch": values["watch"]} if "watch" in values else {}
            return watch_setting | _extract_settings(values[section])
    # Any other table is the section of another server.
    return {
        key: value
        for key, value in values.items()
        if value is not None and (key in SETTING_SCHEMA or not isinstance(value, dict))
    }
