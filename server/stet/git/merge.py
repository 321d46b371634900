"""Three-way merging of file contents."""

import os
import tempfile

from stet.git.command import run_git
from stet.git.errors import GitError
from stet.text import is_binary


def merge_contents(ours: bytes, base: bytes, theirs: bytes, *, union: bool = False) -> bytes | None:
    """Apply the edit from `base` to `theirs` to `ours`.

    Returns None for binary content, and on a conflict unless `union` keeps the lines of both sides.
    Raises GitError if git cannot be started.
    """
    contents = {"ours": ours, "base": base, "theirs": theirs}
    if any(map(is_binary, contents.values())):
        return None
    with tempfile.TemporaryDirectory() as directory:
        for name, content in contents.items():
            with open(os.path.join(directory, name), "wb") as file:
                file.write(content)
        try:
            options = ["--union"] if union else []
            return run_git(directory, "merge-file", "--stdout", *options, *contents)
        except GitError as error:
            if isinstance(error.__cause__, OSError):
                raise GitError(f"merging needs git: {error}") from error
            return None
