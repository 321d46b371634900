"""Watches one directory tree on a thread, with system notifications or else by polling."""

import os
import platform
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass

lazy import watchfiles

from stet.directories import get_config_directory
from stet.errors import StetError
from stet.files import compute_stat_signature
from stet.filetree.gitignore import find_ignored_paths
from stet.filetree.listing import scan_tree
from stet.lsp.buffer_text import is_valid_unicode
from stet.paths import get_relative_path
from stet.settings import SETTINGS_FILE_NAME

_DEBOUNCE_MILLISECONDS = 100
_MAX_BATCH_MILLISECONDS = 1000
# The kernel's queue may have overflowed during a larger batch.
_MAX_RELIABLE_BATCH_SIZE = 1000
_MIN_POLL_INTERVAL_SECONDS = 1
_MAX_POLL_DUTY_CYCLE = 0.05
# inotify needs a watch for each directory, so ignored ones must be left out. On other platforms
# one watch covers a tree.
_HAS_RECURSIVE_WATCHES = sys.platform in ("darwin", "win32")
_LEDGER_DIRECTORY = ".deadend"


@dataclass(frozen=True)
class _StopCondition:
    """Adapts a function to the `stop_event` parameter of `watchfiles.watch`."""

    is_set: Callable[[], bool]


class FileWatcher(threading.Thread):
    """Watches `directory` in the workspace at `root`. The callbacks receive absolute paths.

    `on_ready` receives all files. `on_change` may also receive ignored and deleted ones.
    """

    def __init__(
        self,
        root: str,
        directory: str,
        on_ready: Callable[[Iterable[str]], None],
        on_change: Callable[[Iterable[str]], None],
        show_warning: Callable[[str], None],
    ) -> None:
        super().__init__(daemon=True)
        self._root = root
        self._directory = directory
        self._on_ready = on_ready
        self._on_change = on_change
        self._show_warning = show_warning
        self._stop_event = threading.Event()
        self._signatures: dict[str, int] = {}
        self._directories: set[str] = set()

    def stop_watching(self) -> None:
        self._stop_event.set()

    def run(self) -> None:
        try:
            self._signatures, self._directories = self._scan_directory()
            self._on_ready(self._signatures)
            try:
                while not (self._stop_event.is_set() or _requires_polling(self._directory)):
                    with suppress(FileNotFoundError):  # deleted before its watch was added
                        self._watch_directories()
                    self._report_rescan()
            except (OSError, RuntimeError) as error:
                self._show_warning(f"cannot watch {self._directory} ({error}); polling it instead")
            self._poll_directory()
        except (OSError, StetError) as error:
            self._show_warning(f"only open files are checked: {error}")

    def _watch_directories(self) -> None:
        """Report changes until the watches must be created again."""
        watched_directories = self._directories
        if not watched_directories:
            self._stop_event.wait(_MIN_POLL_INTERVAL_SECONDS)
            return
        has_rescanned = False

        def should_stop() -> bool:
            # The first call shows that the watches exist. A rescan finds the earlier changes.
            nonlocal has_rescanned
            if not has_rescanned:
                has_rescanned = True
                self._report_rescan()
            return self._stop_event.is_set() or self._directories != watched_directories

        watch_paths = (
            [self._directory] if _HAS_RECURSIVE_WATCHES else filter(_can_watch, watched_directories)
        )
        batches = watchfiles.watch(
            *watch_paths,
            watch_filter=None,
            debounce=_MAX_BATCH_MILLISECONDS,
            step=_DEBOUNCE_MILLISECONDS,
            stop_event=_StopCondition(should_stop),
            rust_timeout=0,
            debug=False,  # it would write to stdout
            force_polling=False,  # its polling misses a second write within the same second
            recursive=_HAS_RECURSIVE_WATCHES,
            ignore_permission_denied=False,  # True would also hide that no watches are left
        )
        with closing(batches):
            for batch in batches:
                paths = {path for _, path in batch if os.path.dirname(path) in watched_directories}
                directories = set(filter(os.path.isdir, paths))
                self._report_paths(paths - directories)
                if any(
                    path in watched_directories and kind != watchfiles.Change.modified
                    for kind, path in batch
                ):
                    return  # a directory that was created again has lost its watch
                if len(batch) > _MAX_RELIABLE_BATCH_SIZE or self._is_listing_affected(
                    paths, directories - watched_directories
                ):
                    self._report_rescan()
                if self._directories != watched_directories:
                    return

    def _poll_directory(self) -> None:
        interval_seconds = 0.0
        while not self._stop_event.wait(interval_seconds):
            start_time = time.monotonic()
            self._report_rescan()
            scan_seconds = time.monotonic() - start_time
            interval_seconds = max(_MIN_POLL_INTERVAL_SECONDS, scan_seconds / _MAX_POLL_DUTY_CYCLE)

    def _is_listing_affected(self, changed_paths: set[str], new_directories: set[str]) -> bool:
        relative_paths = {
            path
            for directory in new_directories
            if (path := get_relative_path(self._root, directory))
        }
        return (
            any(os.path.basename(path) == ".gitignore" for path in changed_paths)
            or _LEDGER_DIRECTORY in relative_paths
            or bool(self._exclude_ignored(relative_paths))
        )

    def _report_paths(self, paths: set[str]) -> None:
        for path in paths:
            try:
                self._signatures[path] = compute_stat_signature(os.lstat(path))
            except OSError:
                self._signatures.pop(path, None)
        if paths:
            self._on_change(paths)

    def _report_rescan(self) -> None:
        old_signatures = self._signatures
        self._signatures, self._directories = self._scan_directory()
        if changed_paths := {path for path, _ in old_signatures.items() ^ self._signatures.items()}:
            self._on_change(changed_paths)

    def _scan_directory(self) -> tuple[dict[str, int], set[str]]:
        """Return the stat signature of each file, and the directories to watch."""
        listing = scan_tree(self._root, get_relative_path(self._root, self._directory) or ".")
        directories = {path.rpartition("/")[0] for path in listing.files}
        directories |= self._expand_directories(listing.directories)
        for directory in list(directories):
            while (directory := directory.rpartition("/")[0]) not in directories:
                directories.add(directory)
        prefix = os.path.join(self._root, "")
        signatures = {
            prefix + path.replace("/", os.sep): compute_stat_signature(status)
            for path, status in listing.files.items()
        }
        # The settings and the ledger are watched even if ignored, or above the watched directory.
        extra_paths = [prefix + SETTINGS_FILE_NAME, get_user_settings_path()]
        if not os.path.islink(prefix + _LEDGER_DIRECTORY):
            with suppress(OSError):
                extra_paths += [entry.path for entry in os.scandir(prefix + _LEDGER_DIRECTORY)]
        for path in extra_paths:
            with suppress(OSError):
                signatures[path] = compute_stat_signature(os.lstat(path))
        absolute_directories = {os.path.normpath(prefix + directory) for directory in directories}
        absolute_directories |= {self._directory, *map(os.path.dirname, extra_paths)}
        return signatures, set(filter(os.path.isdir, absolute_directories))

    def _expand_directories(self, untracked_directories: list[str]) -> set[str]:
        """Add the subdirectories, since a listing omits empty nested ones."""
        directories: set[str] = set()
        current_level = set(untracked_directories)
        while current_level:
            directories |= current_level
            children: set[str] = set()
            for directory in current_level:
                with suppress(OSError), os.scandir(os.path.join(self._root, directory)) as entries:
                    children.update(
                        f"{directory}/{entry.name}".removeprefix("./")
                        for entry in entries
                        if entry.is_dir(follow_symlinks=False)
                    )
            current_level = self._exclude_ignored(children - directories)
        return directories

    def _exclude_ignored(self, paths: set[str]) -> set[str]:
        return paths and paths - find_ignored_paths(self._root, paths)


def get_user_settings_path() -> str:
    return os.path.join(get_config_directory(), SETTINGS_FILE_NAME)


def _requires_polling(directory: str) -> bool:
    """WSL delivers no notifications for the Windows drives, which it mounts under /mnt."""
    if value := os.environ.get("WATCHFILES_FORCE_POLLING"):
        return value.lower() not in ("false", "disable", "disabled")
    return directory.startswith("/mnt/") and "microsoft" in platform.release().lower()


def _can_watch(directory: str) -> bool:
    return is_valid_unicode(directory) and os.access(directory, os.R_OK)
