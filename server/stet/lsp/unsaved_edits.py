"""Applies the repair of a file on disk to a buffer that has unsaved edits."""

from stet.analysis.models import Repair
from stet.diff.lines import compute_line_edits
from stet.errors import StetError
from stet.git.merge import merge_contents
from stet.lsp.buffer_text import convert_representation
from stet.lsp.diagnostics.file_state import DocumentSnapshot

_SAVE_NOTE = "Then save over the file on disk."
_CONFLICT_AMBIGUITY = "Where your edits and the change on disk overlap, both versions are kept."


def merge_unsaved_edits(repair: Repair, disk_baseline: str, document: DocumentSnapshot) -> Repair:
    """Return a repair of `document.text` with the changes of `repair` and of the write on disk."""
    saved_text = document.saved_text or ""
    repaired_text = convert_representation(repair.text, disk_baseline, saved_text)
    # Differing line endings would make every line a conflict.
    contents = [
        text.replace("\r\n", "\n").encode(errors="surrogatepass")
        for text in (document.text, saved_text, repaired_text)
    ]
    ambiguities, content = repair.ambiguities, merge_contents(*contents)
    if content is None:
        ambiguities, content = (
            [*ambiguities, _CONFLICT_AMBIGUITY],
            merge_contents(*contents, union=True),
        )
    if content is None:
        raise StetError("git cannot merge the unsaved edits with the file on disk")
    text = content.decode(errors="surrogatepass")
    if "\r\n" in document.text:
        text = text.replace("\n", "\r\n")
    edits = compute_line_edits(document.text, text)
    return Repair(edits, text, [*repair.notes, _SAVE_NOTE], ambiguities)
