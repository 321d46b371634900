"""Simulates a line, and lists the data from before it that is held nowhere afterwards."""

import math
import os
import re
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from stat import S_ISDIR, S_ISREG
lazy from collections.abc import Iterator

from stet.shell.parser import MAX_LINE_LENGTH, parse_script
from stet.simulation.content import SimulationLimitError
from stet.simulation.disposable import DisposablePaths
from stet.simulation.environment import read_environment
from stet.simulation.file_system import Entry
from stet.simulation.interpreter import Interpreter
from stet.simulation.repository import RepositoryCache
from stet.simulation.state import InputStream, Simulation
from stet.text import encode_text
lazy from stet.shell.powershell import parse_powershell

_TIMEOUT_SECONDS = 5
_MAX_RUN_COUNT = 16
MAX_LOST_FILE_COUNT = 20_000
# Inside `.git`, these hold the history, and those the user's settings. The rest is bookkeeping.
_HISTORY_PATHS = ("objects/", "refs/heads/", "refs/stash", "packed-refs", "reftable/", "modules/")
_SETTINGS_PATHS = ("hooks/", "config/")


@dataclass
class Prediction:
    """One way in which the line can run. All paths are from before the line.

    `limit_message` is set if the simulation stopped early, so that more may be lost.
    """

    simulation: Simulation
    survivors: Survivors
    lost_files: list[str]
    lost_git_directories: list[str]
    limit_message: str


class Survivors:
    """Tells which data the file system or git still holds at the end of `simulation`."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._entries_by_disk_path: dict[str, list[Entry]] = defaultdict(list)
        self._copied_names: set[str] = set()
        self._written_texts: set[str] = set()
        self._add_entry(simulation.files.root)
        for repository in simulation.repositories.values():
            for entry in repository.iterate_saved_entries():
                self._add_entry(entry)

    def has_copy(self, name: str) -> bool:
        """`name` is a path, or the id of a stash commit. A directory must survive whole."""
        if name in self._copied_names or any(
            not entry.children for entry in self._entries_by_disk_path.get(name, ())
        ):
            return True
        while (parent := os.path.dirname(name)) != name:
            entries = self._entries_by_disk_path.get(parent, ())
            if parent in self._copied_names or any(
                os.path.basename(name) not in entry.children for entry in entries
            ):
                return True
            name = parent
        return False

    def read_replacement(self, path: str) -> bytes:
        """Return the known part of the content that the file `path` has at the end."""
        entry = self._simulation.files.get_entry(path)
        return _encode_known_text(entry.read_content().text) if entry else b""

    @cached_property
    def written_content(self) -> bytes:
        """The known text of all files that the line writes."""
        return _encode_known_text("\n".join(self._written_texts))

    def _add_entry(self, root_entry: Entry) -> None:
        entries = [root_entry]
        while entries:
            entry = entries.pop()
            if entry.disk_path:
                self._entries_by_disk_path[entry.disk_path].append(entry)
            self._copied_names |= entry.content.copies
            self._written_texts.add(entry.content.text)
            entries += filter(None, entry.children.values())


def _encode_known_text(text: str) -> bytes:
    return encode_text(re.sub("[\ud800-\udc7f\udd00-\udfff]", "\n", text))


def predict_losses(
    line: str, directory: str, workspace_root: str, *, is_powershell: bool = False
) -> Iterator[Prediction]:
    """Yield a prediction for each combination of the conditions that cannot be evaluated."""
    is_too_long = len(line) > MAX_LINE_LENGTH
    nodes = (
        [] if is_too_long else parse_powershell(line) if is_powershell else parse_script(line)[0]
    )
    environment = read_environment()
    cache = RepositoryCache()
    disposable_paths = DisposablePaths(workspace_root, cache)
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    pending_assumptions: deque[list[bool]] = deque([[]])
    for _ in range(_MAX_RUN_COUNT):
        assumptions = pending_assumptions.popleft()
        simulation = Simulation(cache, disposable_paths, deadline, assumptions)
        variables = {name: [value] for name, value in environment.items()}
        limit_message = f"it is longer than {MAX_LINE_LENGTH >> 20} MB" if is_too_long else ""
        try:
            Interpreter(simulation, os.path.realpath(directory), variables).run_process(
                nodes, InputStream()
            )
        except SimulationLimitError as error:
            limit_message = str(error)
        except RecursionError:
            limit_message = "it is nested too deeply"
        yield _build_prediction(simulation, limit_message)
        pending_assumptions += (
            [*assumptions, *[True] * count, False]
            for count in range(min(simulation.assumption_count - len(assumptions), _MAX_RUN_COUNT))
        )
        if limit_message or not pending_assumptions:
            return


def _build_prediction(simulation: Simulation, limit_message: str) -> Prediction:
    simulation.deadline = math.inf
    prediction = Prediction(simulation, Survivors(simulation), [], [], limit_message)
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    # Breadth first, so that a huge directory does not hide the files beside it.
    pending_paths, visited_paths = deque(simulation.files.displaced_paths), set()
    while pending_paths:
        if time.monotonic() > deadline or len(prediction.lost_files) >= MAX_LOST_FILE_COUNT:
            prediction.limit_message = "it affects too many files"
            break
        path = pending_paths.popleft()
        if path not in visited_paths and not prediction.survivors.has_copy(path):
            visited_paths.add(path)
            with suppress(OSError):
                pending_paths += _classify_displaced_path(prediction, path)
    # A repository's settings are assessed with the repository.
    git_prefixes = tuple(os.path.join(path, "") for path in prediction.lost_git_directories)
    prediction.lost_files = [
        path for path in prediction.lost_files if not path.startswith(git_prefixes)
    ]
    return prediction


def _classify_displaced_path(prediction: Prediction, path: str) -> list[str]:
    """Add `path` to `prediction` if it is lost. Return the paths in it that are to be examined."""
    simulation, status = prediction.simulation, os.lstat(path)
    is_directory = S_ISDIR(status.st_mode)
    worktree, separator, inner_path = f"{path}/".replace(os.sep, "/").partition("/.git/")
    git_directory = os.path.normpath(worktree + separator)
    if separator and (
        git_directory in prediction.lost_git_directories or not os.path.isdir(git_directory)
    ):
        return []
    if simulation.is_disposable(
        worktree if separator else path, is_directory=is_directory or bool(separator)
    ):
        return []
    if is_directory:
        return [os.path.join(path, name) for name in sorted(os.listdir(path))]
    if not S_ISREG(status.st_mode) or not status.st_size:
        return []
    if (
        inner_path.startswith(_HISTORY_PATHS)
        and not inner_path.endswith(".lock/")
        and "/tmp_" not in inner_path
    ):
        prediction.lost_git_directories.append(git_directory)
    elif not separator or (
        inner_path.startswith(_SETTINGS_PATHS) and not inner_path.endswith(".sample/")
    ):
        prediction.lost_files += [] if _is_kept(prediction, path) else [path]
    return []


def _is_kept(prediction: Prediction, path: str) -> bool:
    """Whether the line only edits the file `path`, or git has it in HEAD or in the index."""
    replacement = prediction.simulation.files.get_entry(path)
    if replacement and path in replacement.content.sources:
        return True
    if not (repository := prediction.simulation.find_repository(os.path.dirname(path))):
        return False
    relative_path = repository.get_relative_path(path)
    staged_entry = repository.staged.get(relative_path)
    return repository.inventory.is_committed(relative_path) or bool(
        staged_entry and staged_entry.disk_path == path
    )
