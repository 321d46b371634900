"""Hashes anchors, the paths that a failure depends on, and compares them with recorded hashes."""

import os
import sys
from enum import StrEnum
from functools import cached_property
lazy import hashlib
lazy from collections.abc import Iterable

from stet.errors import StetError
from stet.files import compute_stat_signature, open_regular_file
from stet.ledger.models import EntryState, JsonObject
from stet.paths import LEDGER_DIRECTORY, find_workspace_root, get_relative_path
lazy from stet.filetree.listing import list_files
lazy from stet.git.index import list_tracked_files
lazy from stet.ledger.private_fingerprints import PrivateFingerprints

# Starts a random stand-in for the hash of an env file. The private store has the real hash.
PRIVATE_HASH_PREFIX = "private:"
_MAX_TRACKED_FILE_COUNT = 5000  # dsh-deadend hashes no more files of a directory
_MAX_PATH_LENGTH = 4096
_READ_BLOCK_BYTES = 1 << 16
_ARCHITECTURE_ALIASES = {"amd64": "x86_64", "aarch64": "arm64"}


def get_current_system() -> str:
    """Return the operating system and architecture, such as `linux-x86_64` or `darwin-arm64`."""
    if sys.platform == "win32":
        architecture = os.environ.get("PROCESSOR_ARCHITECTURE", "").lower()
    else:
        architecture = os.uname().machine.lower()
    return f"{sys.platform}-{_ARCHITECTURE_ALIASES.get(architecture, architecture)}"


def is_within_anchor(path: str, anchor_path: str) -> bool:
    """Whether `path` is `anchor_path` or is below it. Both are relative to the ledger root."""
    return anchor_path in (".", path) or path.startswith(f"{anchor_path}/")


def is_ledger_path(path: str) -> bool:
    """Whether the relative `path` is in a ledger directory, which no anchor includes."""
    return LEDGER_DIRECTORY in path.split("/")


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


class AnchorHasher:
    """Hashes paths below a ledger root, each at most once.

    It reuses the digests of `previous_hasher` for files with an unchanged stat signature. That is
    accurate enough for display, but must not decide whether a command is blocked.
    """

    def __init__(self, root: str, previous_hasher: AnchorHasher | None = None) -> None:
        self.root = root
        self._resolved_paths: dict[str, str | None] = {}
        self._hash_fields: dict[str, JsonObject | None] = {}
        # (stat signature, digest) by path
        self._file_digests: dict[str, tuple[int, str]] = (
            previous_hasher._file_digests if previous_hasher else {}
        )

    @cached_property
    def private_fingerprints(self) -> PrivateFingerprints:
        return PrivateFingerprints(self.root)

    def compute_tracked_hash(self, directory: str) -> str | None:
        """Hash `directory` as dsh-deadend does. Returns None if git tracks no file in it."""
        if (resolved_path := self.resolve_path(directory)) is None:
            return None
        try:
            paths = [
                path
                for path in _sort_paths(list_tracked_files(self.root, resolved_path))
                if os.path.isfile(f"{self.root}/{path}")
            ]
            manifest_lines = self._build_manifest(paths[:_MAX_TRACKED_FILE_COUNT])
        except OSError, StetError:
            return None
        return _hash_manifest(manifest_lines) if manifest_lines else None

    def build_anchor(self, path: str) -> JsonObject | None:
        """Return the anchor for the current content of `path`, or None if stet may not read it."""
        if (resolved_path := self.resolve_path(path)) is None:
            return None
        if resolved_path not in self._hash_fields:
            try:
                self._hash_fields[resolved_path] = self._compute_hash_fields(resolved_path)
            except OSError, StetError:
                self._hash_fields[resolved_path] = None
        hash_fields = self._hash_fields[resolved_path]
        return hash_fields and {"path": path, **hash_fields}

    def resolve_path(self, path: str | None) -> str | None:
        """Return the real path relative to the root; None if it is outside or in the ledger."""
        if path is None or len(path) > _MAX_PATH_LENGTH:
            return None
        if path not in self._resolved_paths:
            try:
                resolved_path = get_relative_path(self.root, path)
            except ValueError:  # not a valid file name
                resolved_path = None
            is_usable = resolved_path is not None and not is_ledger_path(resolved_path)
            self._resolved_paths[path] = resolved_path if is_usable else None
        return self._resolved_paths[path]

    def _compute_hash_fields(self, path: str) -> JsonObject | None:
        if not os.path.isdir(os.path.join(self.root, path)):
            digest = self._hash_file(path)
            return {"hash": f"sha256:{digest}", "kind": "file"} if digest else None
        manifest_lines = self._build_manifest(self._list_directory(path))
        return {"hash": _hash_manifest(manifest_lines), "kind": "dir", "files": len(manifest_lines)}

    def _build_manifest(self, paths: list[str]) -> list[str]:
        return [
            f"{path} {digest}" for path in paths if (digest := self._hash_directory_member(path))
        ]

    def _list_directory(self, directory: str) -> list[str]:
        workspace_root = find_workspace_root(self.root)
        prefix_length = len(self.root) - len(workspace_root)
        workspace_directory = get_relative_path(workspace_root, f"{self.root}/{directory}") or "."
        paths = list_files(workspace_root, workspace_directory)
        return _sort_paths(path[prefix_length:] for path in paths)

    def _hash_directory_member(self, path: str) -> str | None:
        """A symbolic link that points to no file in the workspace is hashed as its target text."""
        absolute_path = f"{self.root}/{path}"
        if self.resolve_path(path.rpartition("/")[0] or ".") is None:
            return None
        if os.path.islink(absolute_path):
            target = self.resolve_path(path)
            return (target and self._hash_file(target)) or hash_text(os.readlink(absolute_path))
        return self._hash_file(path)

    def _hash_file(self, path: str) -> str | None:
        if (descriptor := open_regular_file(f"{self.root}/{path}")) is None:
            return None
        try:
            stat_signature = compute_stat_signature(os.fstat(descriptor))
            if path not in self._file_digests or self._file_digests[path][0] != stat_signature:
                digest = hashlib.sha256()
                while block := os.read(descriptor, _READ_BLOCK_BYTES):
                    digest.update(block)
                self._file_digests[path] = stat_signature, digest.hexdigest()
        finally:
            os.close(descriptor)
        return self._file_digests[path][1]


def _sort_paths(paths: Iterable[str]) -> list[str]:
    """dsh-deadend, which defines the format, is JavaScript and sorts by UTF-16 code units."""
    return sorted(
        {path for path in paths if not is_ledger_path(path)},
        key=lambda path: path.encode("utf-16-be", "surrogatepass"),
    )


def _hash_manifest(manifest_lines: list[str]) -> str:
    return "sha256:" + hash_text("\n".join(manifest_lines))


class AnchorState(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    MISSING = "missing"


class AnchorCheck:
    """The recorded and current hashes of one anchor. A hash is None if the path is absent."""

    __slots__ = ("current_hash", "path", "recorded_hash")

    def __init__(self, path: str, recorded_hash: str | None, current_hash: str | None) -> None:
        self.path = path
        self.recorded_hash = recorded_hash
        self.current_hash = current_hash

    @property
    def state(self) -> AnchorState:
        if self.current_hash == self.recorded_hash:
            return AnchorState.UNCHANGED
        return AnchorState.CHANGED if self.current_hash else AnchorState.MISSING

    def to_json(self) -> JsonObject:
        return {
            "path": self.path,
            "state": self.state.value,
            "was": self.recorded_hash,
            "now": self.current_hash,
        }


def _check_anchor(hasher: AnchorHasher, anchor: JsonObject, is_from_dsh: bool) -> AnchorCheck:
    path, recorded_hash = anchor["path"], anchor.get("fullHash") or anchor["hash"]
    if recorded_hash and recorded_hash.startswith(PRIVATE_HASH_PREFIX):
        recorded_hash = hasher.private_fingerprints.get_anchor_hash(recorded_hash)
    if (current_anchor := hasher.build_anchor(path)) is None:
        return AnchorCheck(path, recorded_hash, None)
    current_hash = current_anchor["hash"]
    if is_from_dsh and current_anchor["kind"] == "dir" and current_hash != recorded_hash:
        current_hash = hasher.compute_tracked_hash(path) or current_hash
    return AnchorCheck(path, recorded_hash, current_hash)


class EntryStatus:
    """An entry compared with the current files. It is suspect if it has `stale_reasons`."""

    __slots__ = ("anchor_checks", "entry", "stale_reasons")

    def __init__(self, hasher: AnchorHasher, entry: JsonObject) -> None:
        self.entry = entry
        is_from_dsh = not entry["systems"]  # stet writes the system with every set of anchors
        absent_anchors = [{"path": path, "hash": None} for path in entry["absent"]]
        self.anchor_checks = [
            _check_anchor(hasher, anchor, is_from_dsh)
            for anchor in entry["anchors"] + absent_anchors
        ]
        self.stale_reasons = [
            f"{check.path} {'is gone' if check.state is AnchorState.MISSING else 'changed'}"
            for check in self.anchor_checks
            if check.state is not AnchorState.UNCHANGED
        ]
        if entry["systems"] and (system := get_current_system()) not in entry["systems"]:
            self.stale_reasons.append(f"seen on {', '.join(entry['systems'])}, not on {system}")

    @property
    def anchor_paths(self) -> list[str]:
        return [check.path for check in self.anchor_checks]

    @property
    def state(self) -> EntryState:
        if self.entry["status"] == EntryState.RETIRED:
            return EntryState.RETIRED
        return EntryState.SUSPECT if self.stale_reasons else EntryState.ACTIVE

    def to_json(self) -> JsonObject:
        return {
            "id": self.entry["id"],
            "title": self.entry["title"],
            "status": self.state.value,
            "effectiveStatus": self.state.value,
            "decayed": bool(self.stale_reasons),
            "doubts": self.stale_reasons,
            "checks": [check.to_json() for check in self.anchor_checks],
            "entry": self.entry,
        }
