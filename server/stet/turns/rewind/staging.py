"""Finding the reverted changes that remain in git's index. A rewind never changes `.git`."""

lazy from collections.abc import Mapping, Sequence

from stet.git.errors import GitError
from stet.git.objects import read_blobs
from stet.paths import has_git_directory
from stet.storage.blobs import compute_hash
lazy from stet.storage.rewinds import FileOperation
lazy from stet.turns.attribution import AttributedEntry


def find_staged_paths(
    root: str, operations: Sequence[FileOperation], changes: Mapping[str, list[AttributedEntry]]
) -> list[str]:
    """Return the paths of `operations` whose staged content is a result of their `changes`."""
    operations = [operation for operation in operations if not operation.is_directory]
    if not has_git_directory(root):
        return []
    names = [f"{revision}:{item.path}" for item in operations for revision in ("HEAD", ":0")]
    try:
        blobs = read_blobs(root, names)
    except GitError:
        return []
    staged_paths = []
    for operation, head_blob, index_blob in zip(operations, blobs[::2], blobs[1::2], strict=True):
        written_hashes = {entry.new_version.blob_hash for entry, _ in changes[operation.path]}
        written_hashes.discard(operation.new_version.blob_hash)
        if index_blob != head_blob and not written_hashes.isdisjoint(_list_hashes(index_blob)):
            staged_paths.append(operation.path)
    return staged_paths


def _list_hashes(blob: bytes | None) -> list[str | None]:
    """Return the hashes that a checkout of `blob` can have, with either line ending."""
    if blob is None:
        return [None]
    return [compute_hash(blob), compute_hash(blob.replace(b"\n", b"\r\n"))]
