"""The editor's workspace folders, and the workspace that each file belongs to."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pygls.uris import to_fs_path

from stet.errors import UsageError
from stet.paths import find_workspace_root
from stet.settings import Settings, load_settings
from stet.workspace import Workspace

# The kernel's clock for file timestamps lags behind `time.time`.
_FILE_CLOCK_LAG_SECONDS = 0.05


class WorkspaceFolder:
    """An LSP workspace folder. `path` is the editor's form, which may contain a symlink."""

    def __init__(self, uri: str, path: str) -> None:
        self.uri = uri
        self.path = path
        self.real_path = os.path.realpath(path)
        self.root = find_workspace_root(path)
        self.opened_at = time.time() - _FILE_CLOCK_LAG_SECONDS
        self.settings: Mapping[str, object] = {}


class EditorWorkspace(Workspace):
    """A workspace whose settings follow the editor's and the settings files. Thread-safe.

    It may contain several workspace folders, each with its own settings. `settings` are those for
    operations on the whole workspace, and `FileWorkspace` has those for one file.
    """

    def __init__(self, root: str, registry: WorkspaceRegistry) -> None:
        super().__init__(root)
        self._registry = registry
        # By the path of a workspace folder: the fingerprint of its settings, and the settings.
        self._scoped_settings: dict[str | None, tuple[str, Settings]] = {}
        self._reported_problems: list[str] = []
        self._lock = threading.Lock()

    def reload_settings(self) -> Settings:
        """Update and return `settings`."""
        self.settings = self._load_scoped_settings(
            self._registry.find_default_workspace_folder(self.root)
        )
        return self.settings

    def load_file_settings(self, path: str) -> Settings:
        """Return the settings for `path`, which stay the same object until a value changes."""
        absolute_path = os.path.normpath(os.path.join(self.root, path))
        return self._load_scoped_settings(self._registry.find_workspace_folder(absolute_path))

    def get_file_workspace(self, path: str) -> Workspace:
        workspace = FileWorkspace(self, path)
        workspace.reload_settings()
        return workspace

    def pair_with_settings(self, paths: Iterable[str]) -> Iterator[tuple[str, Settings]]:
        """Yield each of `paths` with its settings, which are loaded once per workspace folder."""
        directories = {
            self.get_relative_path(workspace_folder.real_path)
            for workspace_folder in self._registry.list_workspace_folders()
        }
        prefixes = [f"{directory}/" for directory in directories if directory not in (None, ".")]
        scopes = [
            (prefix, self.load_file_settings(prefix))
            for prefix in sorted(["", *prefixes], key=len, reverse=True)
        ]
        for path in paths:
            yield path, next(settings for prefix, settings in scopes if path.startswith(prefix))

    def report_settings_problems(self) -> None:
        """Show a warning for each invalid setting, once."""
        with self._lock:
            previous_problems = self._reported_problems
            problems = [*settings.problems for _, settings in self._scoped_settings.values()]
            self._reported_problems = list(dict.fromkeys(problems))
            for problem in self._reported_problems:
                if problem not in previous_problems:
                    self._registry.show_warning(problem)

    def _load_scoped_settings(self, workspace_folder: WorkspaceFolder | None) -> Settings:
        settings = load_settings(self.root, self._registry.get_settings_overrides(workspace_folder))
        key, fingerprint = workspace_folder.path if workspace_folder else None, repr(vars(settings))
        with self._lock:
            previous = self._scoped_settings.get(key)
            # An equal object is not replaced, since it records the patterns that timed out.
            if previous and previous[0] == fingerprint:
                settings = previous[1]
            self._scoped_settings[key] = fingerprint, settings
        self.report_settings_problems()
        return settings


class FileWorkspace(Workspace):
    """`parent` with the settings for the file at `path`, or its own settings if that is None."""

    def __init__(self, parent: EditorWorkspace, path: str | None) -> None:
        super().__init__(parent.root)
        self.parent = parent
        self.database = parent.database
        self._path = path

    def reload_settings(self) -> None:
        if self._path is None:
            self.settings = self.parent.reload_settings()
        else:
            self.settings = self.parent.load_file_settings(self._path)


@dataclass(frozen=True)
class WorkspaceFile:
    """`path` is relative to the workspace's root, with `/` as the separator."""

    workspace: EditorWorkspace
    path: str

    @property
    def absolute_path(self) -> str:
        return os.path.normpath(os.path.join(self.workspace.root, self.path))


class WorkspaceRegistry:
    """Creates one `EditorWorkspace` per root. Only the event loop modifies the folders."""

    def __init__(self, show_warning: Callable[[str], None]) -> None:
        self.show_warning = show_warning
        self.workspace_folders: dict[str, WorkspaceFolder] = {}
        self.editor_settings: Mapping[str, object] = {}
        self.unscoped_settings: Mapping[str, object] = {}  # for files outside every folder
        self._workspaces: dict[str, EditorWorkspace] = {}

    def add_workspace_folder(self, uri: str) -> None:
        if path := _parse_directory_uri(uri):
            self.workspace_folders[path] = WorkspaceFolder(uri, path)

    def remove_workspace_folder(self, uri: str) -> None:
        if path := _parse_directory_uri(uri):
            self.workspace_folders.pop(path, None)
        # An idle connection would keep the store of a closed folder open.
        for workspace in list(self._workspaces.values()):
            if not self.is_open(workspace):
                workspace.close()

    def list_workspace_folders(self) -> list[WorkspaceFolder]:
        """Return a copy, which a worker thread can iterate safely."""
        return list(self.workspace_folders.values())

    def get_workspace(self, root: str) -> EditorWorkspace:
        if root not in self._workspaces:
            self._workspaces.setdefault(root, EditorWorkspace(root, self))
        return self._workspaces[root]

    def list_open_workspaces(self) -> list[EditorWorkspace]:
        """Return the workspaces of the workspace folders."""
        roots = dict.fromkeys(
            workspace_folder.root for workspace_folder in self.list_workspace_folders()
        )
        return [self.get_workspace(root) for root in roots]

    def is_open(self, workspace: Workspace) -> bool:
        """Return whether `workspace` is that of a workspace folder, or is nested in one."""
        return any(
            is_within(workspace.root, workspace_folder.root)
            for workspace_folder in self.list_workspace_folders()
        )

    def get_open_time(self, workspace: Workspace) -> float:
        return min(
            (
                workspace_folder.opened_at
                for workspace_folder in self.list_workspace_folders()
                if is_within(workspace.root, workspace_folder.root)
            ),
            default=time.time(),
        )

    def find_default_workspace_folder(self, root: str) -> WorkspaceFolder | None:
        """Return the workspace folder that contains `root`, or else the first one below it."""
        return self.find_workspace_folder(root) or next(
            (
                workspace_folder
                for workspace_folder in self.list_workspace_folders()
                if workspace_folder.root == root
            ),
            None,
        )

    def get_settings_overrides(self, workspace_folder: WorkspaceFolder | None) -> dict[str, object]:
        return {
            **self.editor_settings,
            **(workspace_folder.settings if workspace_folder else self.unscoped_settings),
        }

    def find_containing_workspace(self, real_directory: str) -> EditorWorkspace:
        workspace_folder = self.find_workspace_folder(real_directory)
        default_root = workspace_folder.real_path if workspace_folder else None
        return self.get_workspace(find_workspace_root(real_directory, default_root))

    def locate_file(self, uri_or_path: str) -> WorkspaceFile | None:
        """Resolve a URI or an absolute path. Return None if it is not on this disk."""
        if (path := parse_local_path(uri_or_path)) is None:
            return None
        real_path = os.path.realpath(path)
        workspace = self.find_containing_workspace(os.path.dirname(real_path))
        relative_path = workspace.get_relative_path(real_path)
        if not relative_path or relative_path == ".":
            return None
        return WorkspaceFile(workspace, relative_path)

    def build_uri(self, file: WorkspaceFile) -> str:
        """Return the URI of `file`, based on the editor's form of its folder's path."""
        path = file.absolute_path
        if workspace_folder := self.find_workspace_folder(path):
            path = os.path.join(
                workspace_folder.path, os.path.relpath(path, workspace_folder.real_path)
            )
        return Path(path).as_uri()

    def select_workspace(self, root: object, path_hint: object = None) -> EditorWorkspace:
        """Return the workspace of `root`, else that of `path_hint`, else the first open one."""
        if root is None:
            path = parse_local_path(path_hint) if isinstance(path_hint, str) else None
            if path and (workspace_folder := self.find_workspace_folder(os.path.realpath(path))):
                return self.get_workspace(workspace_folder.root)
            if open_workspaces := self.list_open_workspaces():
                return open_workspaces[0]
            return self.find_containing_workspace(os.path.realpath("."))
        path = parse_local_path(root) if isinstance(root, str) else None
        if path is None or not os.path.isdir(path):
            raise UsageError("root must be the absolute path or the URI of a directory")
        real_path = os.path.realpath(path)
        workspace_folders = self.list_workspace_folders()
        if workspace_folders and not any(
            is_within(real_path, workspace_folder.root) for workspace_folder in workspace_folders
        ):
            raise UsageError(f"{path} is not in a workspace folder")
        return self.find_containing_workspace(real_path)

    def find_workspace_folder(self, real_path: str) -> WorkspaceFolder | None:
        """Return the innermost workspace folder that contains `real_path`."""
        return max(
            (
                workspace_folder
                for workspace_folder in self.list_workspace_folders()
                if is_within(real_path, workspace_folder.real_path)
            ),
            key=lambda workspace_folder: len(workspace_folder.real_path),
            default=None,
        )


def parse_local_path(uri_or_path: str) -> str | None:
    """Return an absolute path, or None for another URI scheme or another platform's path."""
    try:
        path = to_fs_path(uri_or_path) if uri_or_path[:5].lower() == "file:" else uri_or_path
        is_valid = path and b"\0" not in os.fsencode(path) and os.path.isabs(path)
    except ValueError:
        return None
    return path if is_valid else None


def is_within(path: str, directory: str) -> bool:
    path, directory = (os.path.normcase(os.path.join(part, "")) for part in (path, directory))
    return path.startswith(directory)


def _parse_directory_uri(uri: str) -> str | None:
    return parse_local_path(uri.rstrip("/")) or parse_local_path(uri)
