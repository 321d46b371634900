"""Finding out whether git's history holds a content."""

import hashlib
lazy from collections.abc import Iterable

from stet.git.command import run_git
from stet.git.errors import GitError
from stet.git.revisions import find_reachable_blobs, list_tip_ids
from stet.paths import has_git_directory


def find_stored_contents(root: str, contents: Iterable[bytes]) -> set[bytes]:
    """Return the `contents` that a commit or a stash entry holds, as they are or with LF endings.

    An unreachable blob, as after `git stash pop`, does not count: nothing names it.
    """
    unique_contents = set(contents)
    if not unique_contents or not has_git_directory(root):
        return set()
    try:
        algorithm = run_git(root, "rev-parse", "--show-object-format").decode().strip()
        ids_by_content = {
            content: {
                compute_blob_id(form, algorithm)
                for form in {content, content.replace(b"\r\n", b"\n")}
            }
            for content in unique_contents
        }
        held_ids = find_reachable_blobs(
            root, set().union(*ids_by_content.values()), lambda: list_tip_ids(root)
        )
    except GitError:
        return set()
    return {content for content, ids in ids_by_content.items() if not held_ids.isdisjoint(ids)}


def compute_blob_id(content: bytes, algorithm: str) -> str:
    """`algorithm` is the repository's object format: "sha1" or "sha256"."""
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()
