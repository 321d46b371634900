"""Adding the user's saves to the file history."""

from contextlib import suppress

from stet.errors import StetError
from stet.files import read_regular_file
from stet.lsp.buffer_text import is_same_content
from stet.lsp.workspaces import WorkspaceFile
from stet.text import MAX_FILE_BYTES, decode_text
from stet.turns.editor_saves import record_editor_save


def record_save(file: WorkspaceFile, text: str) -> None:
    """Record that the editor saved `text` to `file`. Raises StoreError."""
    if ".git" in file.path.split("/"):
        return
    replaced_content = None
    with suppress(OSError, StetError):
        content = read_regular_file(file.absolute_path, MAX_FILE_BYTES)
        if content is None or not is_same_content(text, decode_text(content)):
            replaced_content = text.encode(errors="replace")
    record_editor_save(file.workspace, file.path, replaced_content)
