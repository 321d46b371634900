"""Finding a workspace root, and resolving paths against it."""

import os

LEDGER_DIRECTORY = ".deadend"
LEDGER_PATH = f"{LEDGER_DIRECTORY}/ledger.jsonl"


def find_workspace_root(directory: str, default: str | None = None) -> str:
    """Return the real path of the workspace that contains `directory`.

    If no ancestor has a root marker, return `default`, or else `directory` itself.
    """
    start = os.path.realpath(directory)
    ancestors = list_ancestors(start)
    for markers in ((".git",), ("stet.toml", LEDGER_DIRECTORY)):
        for ancestor in ancestors:
            if any(os.path.exists(os.path.join(ancestor, marker)) for marker in markers):
                return ancestor
    return default or start


def list_ancestors(absolute_path: str) -> list[str]:
    """Return `absolute_path` and the directories above it, innermost first."""
    ancestors = [absolute_path]
    while (parent := os.path.dirname(ancestors[-1])) != ancestors[-1]:
        ancestors.append(parent)
    return ancestors


def resolve_parent_directory(directory: str, path: str) -> str:
    """Return `path`, which may start at `directory`, with all but its last component resolved."""
    parent, name = os.path.split(os.path.join(directory, path).rstrip("/" + os.sep))
    return os.path.normpath(os.path.join(os.path.realpath(parent or os.sep), name))


def has_git_directory(root: str) -> bool:
    return os.path.exists(os.path.join(root, ".git"))


def get_relative_path(root: str, path: str) -> str | None:
    """Resolve symbolic links in `path`, and return it relative to `root` with `/` separators.

    A relative `path` starts at `root`. Returns "." for `root`, and None for a path outside it.
    """
    real_path = os.path.realpath(os.path.join(root, path))
    if os.path.normcase(real_path) == os.path.normcase(root):
        return "."
    prefix = os.path.join(root, "")
    if not os.path.normcase(real_path).startswith(os.path.normcase(prefix)):
        return None
    return real_path[len(prefix) :].replace(os.sep, "/")


def list_parent_directories(path: str) -> list[str]:
    """Return the ancestors of the root-relative `path`, outermost first, excluding the root."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
