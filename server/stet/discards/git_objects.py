"""Discarded work that only git holds: stash entries, branches, staged versions, repositories."""

import os
from dataclasses import replace
from itertools import batched
lazy from collections.abc import Iterator, Mapping

from stet.discards.models import Discard, DiscardKind
from stet.discards.ownership import Ownership, list_replaced_lines
from stet.git import revisions
from stet.git.errors import GitError
from stet.git.objects import read_blobs
from stet.simulation.prediction import Prediction
from stet.simulation.repository import BRANCH_PREFIX, Repository
from stet.storage.database import compute_hash
from stet.text import is_binary

_MAX_COMPARED_FILES = 500

# The old and the new blob id of each file, by its path in the repository.
type _BlobChanges = Mapping[str, tuple[str | None, str]]


def is_repository_unique(ownership: Ownership, git_directory: str) -> bool:
    """False for the conversation's own repository, and for another whose remotes have it all."""
    root = os.path.dirname(git_directory)
    if ownership.is_created_in_own_call(git_directory):
        return False
    try:
        refs = revisions.list_refs(root)
        remote_ids = [
            object_id for name, object_id in refs.items() if name.startswith("refs/remotes/")
        ]
        branch_ids = [
            object_id for name, object_id in refs.items() if name.startswith("refs/heads/")
        ]
        local_ids, _ = revisions.find_unique_commits(
            root, [*branch_ids, *revisions.list_stashes(root)], remote_ids
        )
    except GitError:
        return True
    return bool(local_ids) or root == ownership.workspace.root


def iterate_object_discards(
    prediction: Prediction, ownership: Ownership, repository: Repository
) -> Iterator[Discard]:
    root = repository.root

    def assess_object(template: Discard, changes: _BlobChanges) -> Iterator[Discard]:
        lines_by_file = _find_user_changes(
            prediction, ownership, repository, template.object_id, changes
        )
        if lines_by_file:
            line_count = sum(
                len(lines) for content, lines in lines_by_file.values() if not is_binary(content)
            )
            git_files = {path: content for path, (content, _) in lines_by_file.items()}
            yield replace(template, line_count=line_count, git_files=git_files)

    for commit_id in repository.list_dropped_stash_ids():
        if not prediction.survivors.has_copy(commit_id):
            name = f"stash@{{{repository.initial_stash_ids.index(commit_id)}}}"
            template = Discard(DiscardKind.STASH, root, commit_id, ref_name=name)
            yield from assess_object(template, revisions.list_stash_files(root, commit_id))
    for ref, commit_id in repository.displaced_refs.items():
        unique_ids, base_id = revisions.find_unique_commits(
            root, [commit_id], repository.list_kept_commit_ids()
        )
        if unique_ids:
            template = Discard(
                DiscardKind.BRANCH, root, commit_id, ref_name=ref.removeprefix(BRANCH_PREFIX)
            )
            yield from assess_object(template, revisions.compare_trees(root, base_id, commit_id))
    for path, blob_id in repository.discarded_blobs.items():
        template = Discard(DiscardKind.STAGED_VERSION, repository.get_absolute_path(path), blob_id)
        changes = {path: (repository.inventory.statuses[path].head_id, blob_id)}
        for discard in assess_object(template, changes):
            yield replace(discard, object_id=compute_hash(discard.git_files[discard.path]))


def _find_user_changes(
    prediction: Prediction,
    ownership: Ownership,
    repository: Repository,
    object_id: str,
    changes: _BlobChanges,
) -> dict[str, tuple[bytes, list[bytes]]]:
    """Map each file in which the user's work would be lost to its content and the lost lines."""
    root = repository.root
    held_ids = revisions.find_reachable_blobs(
        root, {new_id for _, new_id in changes.values()}, repository.list_kept_commit_ids
    )
    paths = [path for path, (_, new_id) in changes.items() if new_id not in held_ids][
        :_MAX_COMPARED_FILES
    ]
    head_id = repository.resolve_commit("HEAD") or "HEAD"
    blobs = read_blobs(
        root,
        [
            name
            for path in paths
            for name in (changes[path][1], changes[path][0] or "", f"{head_id}:{path}")
        ],
    )
    # One call can write, commit and switch away, so that no snapshot sees what it wrote.
    object_path = revisions.find_git_path(root, f"objects/{object_id[:2]}/{object_id[2:]}")
    is_own_object = ownership.is_created_in_own_call(object_path)
    user_changes = {}
    for relative_path, (content, *held_contents) in zip(
        paths, batched(blobs, 3, strict=True), strict=True
    ):
        path = repository.get_absolute_path(relative_path)
        if content is None:
            continue
        user_lines = ownership.list_user_lines(path, content, held_contents)
        if is_own_object:
            user_lines = ownership.select_observed_lines(path, user_lines)
        if repository.is_outdated_on_disk(relative_path):
            file_content = held_contents[1] or b""
        else:
            file_content = prediction.survivors.read_replacement(path)
        lost_lines = list_replaced_lines(user_lines, content, file_content)
        is_own_change = is_own_object or ownership.get_authorship(path).is_changed
        adds_no_line = not ownership.list_user_lines(path, content, held_contents[:1])
        if lost_lines or (adds_no_line and not is_own_change and content != file_content):
            user_changes[path] = content, lost_lines
    return user_changes
