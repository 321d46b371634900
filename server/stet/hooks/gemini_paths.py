"""The corrections that Gemini CLI applies to a file tool's path, after its hooks have seen it."""

import os
import re

lazy from stet.filetree.errors import TreeTooLargeError
lazy from stet.filetree.listing import list_files
lazy from stet.paths import find_workspace_root, get_relative_path


def strip_mention(cwd: str, path: str) -> str:
    """Remove the `@` with which a user mentions a file, unless it is part of a name."""
    path = path.replace("\0", "")
    if not path.startswith("@") or not (stripped_path := path[1:].lstrip("/\\")):
        return path
    first_name = re.split(r"[/\\]", path)[0]
    literal_path = path if first_name == "@" else first_name
    return path if os.path.exists(os.path.join(cwd, literal_path)) else stripped_path


def find_existing_file(cwd: str, path: str) -> str | None:
    """Return the file that `replace` edits, or None if it is not below `cwd`.

    For a relative `path` that does not exist, Gemini CLI searches breadth-first for a file with
    that ending. If it finds several, the call fails, so the first one is a safe prediction.
    """
    if os.path.isabs(path) or os.path.exists(os.path.join(cwd, path)):
        return path
    root, suffix = find_workspace_root(cwd), path.replace("\\", "/")
    try:
        paths = list_files(root, get_relative_path(root, cwd) or ".")
    except TreeTooLargeError:
        return None
    matches = [
        candidate
        for candidate in paths
        if candidate.endswith(suffix) and os.path.basename(candidate) == os.path.basename(suffix)
    ]
    return os.path.join(root, min(matches, key=lambda match: match.count("/"))) if matches else None
