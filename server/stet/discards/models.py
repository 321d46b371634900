"""A piece of the user's work that a command discards."""

import zlib
from dataclasses import dataclass, field
from enum import StrEnum, auto
lazy from collections.abc import Sequence

from stet.history.versions import get_store_key
from stet.storage.database import compute_hash
from stet.text import format_count, is_binary, sanitize_for_display

RULE_NAME = "discarded-work"
_MAX_CHECKSUM_COUNT = 64
_MAX_NAME_LENGTH = 200


class DiscardKind(StrEnum):
    FILE = auto()
    STAGED_VERSION = auto()
    STASH = auto()
    BRANCH = auto()
    REPOSITORY = auto()


@dataclass(frozen=True)
class Discard:
    """`path` is absolute: the file, the `.git` directory, or the repository of the ref `ref_name`.

    `object_id` is the store's hash of a file's content, or the ref's commit id. `line_count` is 0
    if the loss has no lines of text. `line_checksums` identify some of the lines.
    """

    kind: DiscardKind
    path: str
    object_id: str = ""
    line_count: int = 0
    ref_name: str = ""
    line_checksums: Sequence[int] = ()
    # The files that only git holds, by absolute path. They are saved before the command runs.
    git_files: dict[str, bytes] = field(default_factory=dict, compare=False)

    def get_name(self, root: str) -> str:
        """Return the name of the ref, or the path as seen from the workspace `root`."""
        return self.ref_name or get_store_key(root, self.path)

    def format_description(self, root: str) -> str:
        name = sanitize_for_display(self.get_name(root), _MAX_NAME_LENGTH)
        lines = format_count(self.line_count, "line") if self.line_count else "changes"
        match self.kind:
            case DiscardKind.REPOSITORY:
                return f"{name} (the repository's history)"
            case DiscardKind.BRANCH:
                return f"branch {name} (unmerged {'commits, ' if self.line_count else ''}{lines})"
            case DiscardKind.STAGED_VERSION:
                return f"{name} (staged version, {lines})"
        return f"{name} ({lines})" if self.line_count else name


def build_file_discard(path: str, content: bytes, lost_lines: Sequence[bytes]) -> Discard:
    return Discard(
        DiscardKind.FILE,
        path,
        compute_hash(content),
        line_count=0 if is_binary(content) else len(lost_lines),
        line_checksums=sorted(set(map(zlib.crc32, lost_lines)))[:_MAX_CHECKSUM_COUNT],
    )
