"""The user's work that a command line would discard."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
lazy from collections.abc import Iterable, Iterator

from stet.discards.duplicates import DuplicateFinder
from stet.discards.git_objects import is_repository_unique, iterate_object_discards
from stet.discards.models import Discard, DiscardKind, build_file_discard
from stet.discards.ownership import Ownership, list_replaced_lines
from stet.files import FileTooLargeError, read_regular_file
from stet.git import revisions
from stet.git.objects import read_blobs
from stet.simulation.file_system import is_within
from stet.simulation.prediction import Prediction, predict_losses
from stet.simulation.repository import Repository
from stet.turns.authorship import split_significant_lines
from stet.turns.file_versions import MAX_SAVED_FILE_BYTES
lazy from stet.workspace import Workspace

_MAX_READ_BYTES = 256 << 20


@dataclass
class LineAssessment:
    """`displaced_paths` are all that the line deletes, moves or overwrites, harmlessly or not.

    `limit_message` tells why the assessment is incomplete, if it is.
    """

    discards: list[Discard] = field(default_factory=list)
    displaced_paths: list[str] = field(default_factory=list)
    limit_message: str = ""


def assess_line(
    workspace: Workspace, session_id: str, line: str, directory: str, *, is_powershell: bool = False
) -> LineAssessment:
    """Combine the discards of all ways in which `line` can run."""
    ownership = Ownership(workspace, session_id)
    discards: dict[tuple[str, ...], Discard] = {}
    displaced_paths: dict[str, None] = {}
    limit_message = ""
    for prediction in predict_losses(line, directory, workspace.root, is_powershell=is_powershell):
        displaced_paths |= prediction.simulation.files.displaced_paths
        limit_message = prediction.limit_message
        new_paths = [path for path in prediction.lost_files if (path, "") not in discards]
        for discard in _iterate_discards(prediction, ownership, new_paths):
            discards.setdefault((discard.path, discard.ref_name), discard)
    return LineAssessment(list(discards.values()), list(displaced_paths), limit_message)


def _iterate_discards(
    prediction: Prediction, ownership: Ownership, paths: list[str]
) -> Iterator[Discard]:
    for git_directory in prediction.lost_git_directories:
        if is_repository_unique(ownership, git_directory):
            yield Discard(DiscardKind.REPOSITORY, git_directory)
    ownership.load_paths(paths)
    paths_by_repository = defaultdict(list)
    for path in paths:
        repository = prediction.simulation.find_repository(os.path.dirname(path))
        paths_by_repository[repository].append(path)
    for repository, repository_paths in paths_by_repository.items():
        assessor = _FileAssessor(prediction, ownership, repository)
        yield from assessor.iterate_discards(repository_paths)
    for repository in list(prediction.simulation.repositories.values()):
        yield from iterate_object_discards(prediction, ownership, repository)


class _FileAssessor:
    """Assesses the lost files of one repository, or with None, those in no repository."""

    def __init__(
        self, prediction: Prediction, ownership: Ownership, repository: Repository | None
    ) -> None:
        self._prediction = prediction
        self._ownership = ownership
        self._repository = repository
        self._remaining_bytes = _MAX_READ_BYTES
        self._written_lines = set(split_significant_lines(prediction.survivors.written_content))
        self._duplicates = DuplicateFinder(prediction.simulation.files, ownership, repository)

    def iterate_discards(self, paths: list[str]) -> Iterator[Discard]:
        paths = [path for path in paths if not self._is_own_unsnapshotted_file(path)]
        contents = {
            path: content for path in paths if (content := self._read_file(path)) is not None
        }
        for path in paths:
            if path not in contents and not self._ownership.get_authorship(path).is_created:
                yield Discard(DiscardKind.FILE, path)
        committed_contents = self._read_committed_contents(contents)
        discards = [
            discard
            for path, content in contents.items()
            if (discard := self._assess_file(path, content, committed_contents.get(path, [])))
            and not self._duplicates.has_duplicate(path, content)
        ]
        held_paths = self._find_paths_held_by_git([discard.path for discard in discards])
        yield from (discard for discard in discards if discard.path not in held_paths)

    def _read_file(self, path: str) -> bytes | None:
        with suppress(OSError, FileTooLargeError):
            content = read_regular_file(path, min(MAX_SAVED_FILE_BYTES, self._remaining_bytes))
            self._remaining_bytes -= len(content or b"")
            return content
        return None

    def _is_own_unsnapshotted_file(self, path: str) -> bool:
        repository, root = self._repository, self._ownership.workspace.root
        if repository and repository.root == root:
            relative_path = repository.get_relative_path(path)
            is_snapshotted = relative_path in repository.inventory.statuses
        else:
            is_snapshotted = not repository and is_within(path, root)
        return not is_snapshotted and self._ownership.is_created_in_own_call(path)

    def _read_committed_contents(self, paths: Iterable[str]) -> dict[str, list[bytes | None]]:
        """Return each file's versions in HEAD and, if it stays there, in the index."""
        contents: dict[str, list[bytes | None]] = defaultdict(list)
        if repository := self._repository:
            requests = []
            for path in paths:
                relative_path = repository.get_relative_path(path)
                if repository.inventory.has_tracked_files(relative_path):
                    requests.append((path, f"HEAD:{relative_path}"))
                if repository.has_initial_staged_version(relative_path):
                    requests.append((path, f":0:{relative_path}"))
            blobs = read_blobs(repository.root, [name for _, name in requests])
            for (path, _), blob in zip(requests, blobs, strict=True):
                contents[path].append(blob)
        return contents

    def _assess_file(
        self, path: str, content: bytes, committed_contents: list[bytes | None]
    ) -> Discard | None:
        replacement = self._prediction.survivors.read_replacement(path)
        if content == replacement or self._is_unresolved_conflict(path, content):
            return None
        if user_lines := self._ownership.list_user_lines(path, content, committed_contents):
            lost_lines = list_replaced_lines(user_lines, content, replacement)
            is_moved = self._written_lines.issuperset(lost_lines)
            is_moved = is_moved or self._duplicates.has_moved_lines(lost_lines)
            return None if is_moved else build_file_discard(path, content, lost_lines)
        # A change that only deletes, moves or indents lines is the user's work too.
        is_own_change = self._ownership.get_authorship(path).is_changed
        is_user_change = any(committed_contents) and not is_own_change
        return build_file_discard(path, content, []) if is_user_change else None

    def _is_unresolved_conflict(self, path: str, content: bytes) -> bool:
        """git can write such a file again."""
        repository = self._repository
        status = (
            repository.inventory.statuses.get(repository.get_relative_path(path))
            if repository
            else None
        )
        return status is not None and status.letters == "UU" and b"\n=======" in content

    def _find_paths_held_by_git(self, paths: list[str]) -> set[str]:
        if not (repository := self._repository) or not paths:
            return set()
        blob_ids = revisions.compute_blob_ids(repository.root, paths)
        held_ids = revisions.find_reachable_blobs(
            repository.root, set(blob_ids.values()), repository.list_kept_commit_ids
        )
        return {path for path, blob_id in blob_ids.items() if blob_id in held_ids}
