"""Keeps a `FileWatcher` on each workspace folder, and groups its paths by workspace."""

import os
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable
from functools import cache, partial
from typing import Any

from stet.lsp.session import ServerSession
from stet.lsp.workspaces import EditorWorkspace, is_within
from stet.settings import SETTINGS_FILE_NAME
lazy from stet.lsp.file_watcher import FileWatcher, get_user_settings_path

# Receives paths relative to the workspace's root.
type PathsHandler = Callable[[EditorWorkspace, set[str]], Coroutine[Any, Any, None]]


class WatcherPool:
    """`on_ready` receives all files when a watch starts, and `on_change` the changed ones."""

    def __init__(
        self, session: ServerSession, on_ready: PathsHandler, on_change: PathsHandler
    ) -> None:
        self._session = session
        self._on_ready = on_ready
        self._on_change = on_change
        self._watchers: dict[str, FileWatcher] = {}  # by real path

    def update_watchers(self) -> None:
        """Watch exactly the workspace folders that are not nested in another."""
        roots = {
            workspace_folder.real_path: workspace_folder.root
            for workspace_folder in self._session.workspaces.list_workspace_folders()
        }
        directories = {
            directory
            for directory in roots
            if not any(directory != other and is_within(directory, other) for other in roots)
        }
        for directory in self._watchers.keys() - directories:
            self._watchers.pop(directory).stop_watching()
        for directory in directories - self._watchers.keys():
            watcher = self._watchers[directory] = FileWatcher(
                roots[directory],
                directory,
                on_ready=partial(self._dispatch_paths, self._on_ready),
                on_change=partial(self._dispatch_paths, self._on_change),
                show_warning=self._session.show_warning,
            )
            watcher.start()

    def _dispatch_paths(self, handler: PathsHandler, absolute_paths: Iterable[str]) -> None:
        """Runs on a watcher's thread."""
        workspaces = self._session.workspaces
        find_workspace = cache(workspaces.find_containing_workspace)
        user_settings_path = get_user_settings_path()
        paths_by_workspace: dict[EditorWorkspace, set[str]] = defaultdict(set)
        for absolute_path in absolute_paths:
            if absolute_path == user_settings_path:
                for workspace in workspaces.list_open_workspaces():
                    paths_by_workspace[workspace].add(SETTINGS_FILE_NAME)
                continue
            workspace = find_workspace(os.path.dirname(absolute_path))
            path = absolute_path[len(os.path.join(workspace.root, "")) :]
            paths_by_workspace[workspace].add(path.replace(os.sep, "/"))
        for workspace, paths in paths_by_workspace.items():
            if workspaces.is_open(workspace):
                self._session.start_task_threadsafe(handler, workspace, paths)
