"""Builds anchors in the form that the ledger file has."""

import os
lazy from collections.abc import Sequence

from stet.errors import UsageError
from stet.ledger.anchors import PRIVATE_HASH_PREFIX, AnchorHasher, is_ledger_path
from stet.ledger.masking.environment import is_env_file
from stet.ledger.models import DeclinedError, JsonObject
from stet.paths import get_relative_path


def build_stored_anchor(hasher: AnchorHasher, path: str) -> JsonObject | None:
    """Return the anchor for `path`, which is relative to the root, or None if it is unusable.

    For dsh-deadend, a directory's `hash` covers only its tracked files. `fullHash` covers all.
    """
    if (anchor := hasher.build_anchor(path)) is None:
        return None
    tracked_hash = hasher.compute_tracked_hash(path) if anchor["kind"] == "dir" else None
    if tracked_hash and tracked_hash != anchor["hash"]:
        return anchor | {"hash": tracked_hash, "fullHash": anchor["hash"]}
    return conceal_anchor(hasher, anchor)


def is_revealing_anchor(anchor: JsonObject) -> bool:
    """Whether `anchor` has the hash of an env file, which allows guessing a weak password."""
    is_file = anchor.get("kind") != "dir"
    is_concealed = anchor["hash"].startswith(PRIVATE_HASH_PREFIX)
    return is_file and is_env_file(anchor["path"]) and not is_concealed


def conceal_anchor(hasher: AnchorHasher, anchor: JsonObject) -> JsonObject:
    if not is_revealing_anchor(anchor):
        return anchor
    private = hasher.private_fingerprints
    return anchor | {"hash": private.conceal_anchor_hash(anchor["hash"], PRIVATE_HASH_PREFIX)}


def build_anchors(hasher: AnchorHasher, directory: str, paths: Sequence[str]) -> list[JsonObject]:
    """Anchor `paths`, which start at `directory`. Raises DeclinedError if one is unusable."""
    root = hasher.root
    anchors_by_path: dict[str, JsonObject] = {}
    for path in paths:
        if not path or "\0" in path:
            raise UsageError(f"anchor {path!r} is not a valid path")
        absolute_path = os.path.normpath(os.path.join(directory, path))
        anchor_path = _get_anchor_path(root, absolute_path)
        anchor = build_stored_anchor(hasher, anchor_path) if anchor_path else None
        if anchor is None:
            message = f"{path} {_describe_unusable_path(root, absolute_path)}"
            raise DeclinedError("missing-anchors", message, missing=[path])
        if anchor.get("files") == 0:
            message = f"{path} is empty or contains only files that git ignores"
            raise DeclinedError("empty-anchors", message, paths=[path])
        anchors_by_path[anchor["path"]] = anchor
    return list(anchors_by_path.values())


def _get_anchor_path(root: str, absolute_path: str) -> str | None:
    """Return the path to store. A symbolic link is not resolved, so retargeting it is a change."""
    if absolute_path.startswith(os.path.join(root, "")) and absolute_path != root:
        return absolute_path[len(root) :].replace(os.sep, "/").lstrip("/")
    return get_relative_path(root, absolute_path)


def _describe_unusable_path(root: str, absolute_path: str) -> str:
    relative_path = get_relative_path(root, absolute_path)
    if relative_path is None:
        return "is outside the workspace"
    if is_ledger_path(relative_path):
        return "is part of the ledger"
    if os.path.exists(absolute_path):
        return "is not a readable file or directory"
    return "does not exist"
