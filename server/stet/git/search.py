"""Searching the work tree with `git grep`."""

lazy from collections.abc import Sequence

from stet.git.command import run_git, split_nul_fields

_TIMEOUT_SECONDS = 10


def list_files_with_words(root: str, words: Sequence[str], extensions: Sequence[str]) -> list[str]:
    """Return the text files with one of `extensions` that contain one of `words`.

    Ignored files are not searched. Raises GitError.
    """
    options = "-l -z -I -w -F --untracked --no-color --no-recurse-submodules -f -".split()
    patterns = "\n".join(words).encode(errors="surrogateescape")
    output = run_git(
        root,
        "--no-literal-pathspecs",
        "grep",
        *options,
        "--",
        *(f"*{extension}" for extension in extensions),
        stdin=patterns,
        timeout_seconds=_TIMEOUT_SECONDS,
        success_codes=(0, 1),
    )
    return split_nul_fields(output)
