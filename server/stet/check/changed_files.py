"""Lists the changed files among some targets, and loads their texts."""

import os
from dataclasses import dataclass
from itertools import batched
lazy from collections.abc import Callable, Iterator, Sequence

from stet.check.scope import UncheckedError, decode_file_content, read_text
from stet.errors import UsageError
from stet.git.objects import (
    GitVersions,
    find_filter_names,
    read_blob_texts,
    read_blobs,
    read_filtered_versions,
)
from stet.git.status import ChangeListing, StatusEntry, list_changes_since, list_uncommitted_changes
from stet.paths import get_relative_path, has_git_directory, list_parent_directories
lazy from stet.analysis.source import TextChange
lazy from stet.check.renames import RenameDetector
lazy from stet.check.targets import Targets
lazy from stet.filetree.listing import list_files

_BATCH_SIZE = 200  # files whose texts are in memory at once
_MISSING_BLOB_REASON = (
    "this partial clone lacks its old text; `git diff` against that commit fetches it"
)


@dataclass(frozen=True)
class LoadedFile:
    """A changed text file. With `--since`, `git_versions.head_text` is that of the merge base."""

    entry: StatusEntry
    git_versions: GitVersions
    text: str


@dataclass(frozen=True)
class UnloadedFile:
    """A changed file that could not be read, or if `error` is None, that is not a text file."""

    path: str
    error: UncheckedError | None = None


def list_target_changes(
    targets: Targets,
    *,
    staged: bool = False,
    since: str | None = None,
    while_running: Callable[[], object] | None = None,
) -> ChangeListing:
    """List all changes that git reports, and every named file. Without git, every file is new.

    `while_running` may be called while git runs.
    """
    root = targets.root
    has_git = has_git_directory(root)
    if not has_git:
        if staged or since is not None:
            raise UsageError(f"--staged and --since need a git repository, and {root} is in none")
        listing = ChangeListing()
        unlisted_paths = targets.files.union(
            *(list_files(root, directory) for directory in targets.directories)
        )
    elif since is not None:
        listing = list_changes_since(root, since)
        unlisted_paths = targets.files.difference(listing.files)
    else:
        listing = list_uncommitted_changes(root, staged_only=staged, while_running=while_running)
        # git does not list a file that is ignored or marked `assume-unchanged`.
        unlisted_paths = set() if staged else targets.files.difference(listing.files)
    for path in unlisted_paths:
        if repository := _find_nested_repository(root, path):
            listing.nested_repositories.add(repository)
        else:
            listing.add_entry(StatusEntry(path, f"HEAD:{path}" if has_git else ""))
    return listing


def load_changed_files(
    targets: Targets,
    entries: Sequence[StatusEntry],
    rename_detector: RenameDetector | None,
    *,
    staged: bool = False,
) -> Iterator[LoadedFile | UnloadedFile]:
    """Load each of `entries` from the work tree, or if `staged` from the index.

    `rename_detector` may turn a new file into a rename.
    """
    root = targets.root
    for batch in batched(entries, _BATCH_SIZE, strict=False):
        index_blobs = iter(
            read_blobs(root, [entry.index_object for entry in batch] if staged else [])
        )
        new_texts: list[tuple[StatusEntry, str]] = []
        for entry in batch:
            try:
                if staged:
                    text = decode_file_content(next(index_blobs) or b"")
                else:
                    text = _read_work_tree_text(targets, entry)
            except UncheckedError as error:
                yield UnloadedFile(entry.path, error)
                continue
            if text is None:
                yield UnloadedFile(entry.path)
            elif rename_detector and not entry.commit_object:
                new_texts.append((rename_detector.resolve_rename(entry, text), text))
            else:
                new_texts.append((entry, text))
        names = {
            name for entry, _ in new_texts for name in (entry.commit_object, entry.index_object)
        }
        git_texts = read_blob_texts(root, names - {""})
        # The index holds the stored form too, so a staged text needs no conversion.
        tracked_paths = [entry.path for entry, _ in new_texts] if git_texts and not staged else []
        filter_names = find_filter_names(root, tracked_paths)
        for entry, text in new_texts:
            objects = entry.commit_object, entry.index_object
            if git_texts.get(entry.commit_object) is None and _is_missing(
                root, entry.commit_object
            ):
                yield UnloadedFile(entry.path, UncheckedError(_MISSING_BLOB_REASON))
            elif entry.path in filter_names:
                yield LoadedFile(entry, read_filtered_versions(root, entry.path, *objects), text)
            else:
                yield LoadedFile(entry, GitVersions(*map(git_texts.get, objects)), text)


def iterate_text_changes(
    targets: Targets, listing: ChangeListing, *, staged: bool = False
) -> Iterator[TextChange]:
    """Yield the change since the commit of each text file in `listing`, selected or not."""
    for file in load_changed_files(targets, list(listing.files.values()), None, staged=staged):
        if isinstance(file, LoadedFile):
            yield TextChange(file.entry.path, file.git_versions.head_text, file.text)


def _is_missing(root: str, object_name: str) -> bool:
    """Whether `object_name` is an id, and not `HEAD:PATH`, that the object database lacks."""
    return object_name.isalnum() and read_blobs(root, [object_name]) == [None]


def _read_work_tree_text(targets: Targets, entry: StatusEntry) -> str | None:
    is_implicit_new_file = not entry.commit_object and entry.path not in targets.files
    # A link has no text of its own, and its target is checked under the target's path.
    if is_implicit_new_file and os.path.islink(os.path.join(targets.root, entry.path)):
        return None
    return read_text(targets.root, entry.path)


def _find_nested_repository(root: str, path: str) -> str | None:
    for directory in list_parent_directories(path):
        if has_git_directory(f"{root}/{directory}") and get_relative_path(root, directory):
            return directory
    return None
