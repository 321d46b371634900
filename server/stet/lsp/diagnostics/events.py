"""The events that change a `FileState`. They are immutable, so they can cross threads.

A `saved_text` is the last text that the buffer and the disk shared. A `stat_signature` is that of
the file when it had the document's text.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from stet.lsp.diagnostics.edit_classifier import EditKind
from stet.storage.acceptances import Acceptance


@dataclass(frozen=True)
class DocumentOpened:
    text: str


@dataclass(frozen=True)
class DocumentChanged:
    """The user, or a tool in the editor, changed the buffer."""

    old_text: str
    new_text: str
    kind: EditKind


@dataclass(frozen=True)
class DocumentReloaded:
    """After `change`, the buffer equals the file on disk. `saved_text` is from before `change`."""

    change: DocumentChanged
    saved_text: str | None
    stat_signature: int | None


@dataclass(frozen=True)
class DocumentSaved:
    text: str
    stat_signature: int | None


@dataclass(frozen=True)
class DocumentClosed:
    text: str
    saved_text: str | None


@dataclass(frozen=True)
class DiskChanged:
    """The file may have changed. `is_observed_write` is True if a watcher reported it."""

    is_observed_write: bool = False


@dataclass(frozen=True)
class SettingsChanged:
    """The workspace's `settings` may be another object."""


@dataclass(frozen=True)
class FiltersChanged:
    """A dropped definition may have moved to another file."""


@dataclass(frozen=True)
class AcceptancesChanged:
    """A finding was accepted, or the acceptances in `revoked` were deleted."""

    revoked: Sequence[Acceptance] = ()


type FileEvent = (
    DocumentOpened
    | DocumentChanged
    | DocumentReloaded
    | DocumentSaved
    | DocumentClosed
    | DiskChanged
    | SettingsChanged
    | FiltersChanged
    | AcceptancesChanged
)
