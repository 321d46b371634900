"""The documents that the editor has open."""

from dataclasses import dataclass

lazy from rapidfuzz.distance import Postfix, Prefix

from stet.errors import StetError
from stet.files import read_regular_file, read_stat_signature
from stet.lsp.buffer_text import is_same_content
from stet.lsp.line_index import LineIndex, Position, PositionEncoding
from stet.lsp.workspaces import WorkspaceFile
from stet.text import MAX_FILE_BYTES, decode_text

# A file, or the URI of a document that is not on this disk.
type DiagnosticTarget = WorkspaceFile | str


@dataclass(frozen=True)
class ContentChange:
    """One change of a document. If `is_full_sync`, the client sent the whole text, and this is
    the range that differs."""

    start: Position
    end: Position
    removed_text: str
    inserted_text: str
    is_full_sync: bool = False


class Document:
    """`file` is None for a document that is not on this disk, such as an untitled one."""

    def __init__(
        self,
        uri: str,
        file: WorkspaceFile | None,
        version: int,
        text: str,
        encoding: PositionEncoding,
    ) -> None:
        self.uri = uri
        self.file = file
        self.version = version
        self._line_index = LineIndex(text, encoding)
        # The last text that was both in the buffer and on disk, with the file's stat signature at
        # that time. A stale buffer without unsaved changes still equals it.
        self.saved_text: str | None = None
        self.saved_signature: int | None = None
        self._version_at_save = version
        self.detect_disk_sync()

    @property
    def text(self) -> str:
        return self._line_index.text

    @property
    def target(self) -> DiagnosticTarget:
        return self.file or self.uri

    def replace_range(self, start: Position, end: Position, text: str) -> ContentChange:
        start, end = sorted((start, end))
        return ContentChange(start, end, self._line_index.replace_range(start, end, text), text)

    def replace_text(self, text: str) -> ContentChange:
        old_index = self._line_index
        self._line_index = LineIndex(text, old_index.encoding)
        prefix_length = Prefix.similarity(old_index.text, text)
        suffix_length = Postfix.similarity(old_index.text[prefix_length:], text[prefix_length:])
        end_offset = len(old_index.text) - suffix_length
        return ContentChange(
            start=old_index.get_position(prefix_length),
            end=old_index.get_position(end_offset),
            removed_text=old_index.text[prefix_length:end_offset],
            inserted_text=text[prefix_length : len(text) - suffix_length],
            is_full_sync=True,
        )

    def is_save_of_edits(self) -> bool:
        """Before `mark_saved`, return whether the save wrote edits, not just a text read earlier.

        The server may receive didChange only after the save, and then takes it for a reload.
        """
        return self.version != self._version_at_save and (
            self.text != self.saved_text or self._read_signature() == self.saved_signature
        )

    def mark_saved(self) -> bool:
        """Return False if the file was not written: Neovim sends didSave for `:write OTHER`."""
        signature = self._read_signature()
        if signature is not None and signature == self.saved_signature and not self._is_on_disk():
            return False
        self.saved_text, self.saved_signature = self.text, signature
        self._version_at_save = self.version
        return True

    def detect_disk_sync(self) -> bool:
        """If the file was written since the last save and now has this text, mark the text as
        saved and return True."""
        signature = self._read_signature()
        if (
            signature == self.saved_signature
            or not self._is_on_disk()
            or signature != self._read_signature()
        ):
            return False
        self.saved_text, self.saved_signature = self.text, signature
        return True

    def is_disk_unchanged(self) -> bool:
        """Return whether the file has not been written since it had `saved_text`."""
        return self.saved_signature is not None and self.saved_signature == self._read_signature()

    def has_unsaved_changes(self) -> bool:
        return self.text != self.saved_text and not self.detect_disk_sync()

    def _is_on_disk(self) -> bool:
        if self.file is None:
            return False
        try:
            content = read_regular_file(self.file.absolute_path, MAX_FILE_BYTES)
        except OSError, StetError:
            return False
        return content is not None and is_same_content(self.text, decode_text(content))

    def _read_signature(self) -> int | None:
        return read_stat_signature(self.file.absolute_path) if self.file else None
