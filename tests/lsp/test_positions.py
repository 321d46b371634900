"""The server's copy of a text, in each position encoding."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stet.lsp.line_index import LineIndex, PositionEncoding
from tests.lsp.client import build_range

WIDTHS = {
    "utf-8": lambda text: len(text.encode()),
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "utf-32": len,
}
TEXTS = st.text("aé語😀\n\r\f\u2028", max_size=12)


@given(st.sampled_from(list(WIDTHS)), st.booleans(), TEXTS, st.data())
def test_line_index_edits_match_string_edits(encoding, breaks_at_cr, text, data):
    def compute_position(offset):
        rows = re.split(r"\r\n|\r|\n" if breaks_at_cr else r"\r?\n", text[:offset])
        return len(rows) - 1, WIDTHS[encoding](rows[-1])

    lines = LineIndex(text, PositionEncoding(encoding, breaks_at_cr=breaks_at_cr))
    for _ in range(3):
        offsets = [n for n in range(len(text) + 1) if not n or text[n - 1 : n + 1] != "\r\n"]
        start, end = sorted(data.draw(st.sampled_from(offsets)) for _ in range(2))
        inserted = data.draw(TEXTS)
        assert lines.get_position(start) == compute_position(start)
        assert (
            lines.replace_range(compute_position(start), compute_position(end), inserted)
            == text[start:end]
        )
        text = text[:start] + inserted + text[end:]
        assert lines.text == text


@pytest.mark.parametrize("encoding", WIDTHS)
def test_columns_use_negotiated_position_encoding(plain_project, start_server, encoding):
    editor = start_server(
        plain_project.root, capabilities={"general": {"positionEncodings": [encoding]}}
    )
    assert editor.capabilities["positionEncoding"] == encoding
    width, comment = WIDTHS[encoding], "/* ... existing code ... */"
    editor.open_document("a.js", "function é𝒳() { return compute(1, 2); }\n")
    head = "function é𝒳() { "
    editor.change_document(
        "a.js", comment, (0, width(head)), (0, width(head + "return compute(1, 2);"))
    )
    (diagnostic,) = editor.wait_for_diagnostics("a.js", "placeholder")
    assert diagnostic["range"] == build_range((0, width(head)), (0, width(head + comment)))
    editor.change_document("a.js", "𝒳", (0, 9))
    moved = build_range((0, width(head + "𝒳")), (0, width(head + "𝒳" + comment)))
    editor.wait_until(
        lambda: (
            len(editor.list_published("a.js")[-1])
            and editor.list_published("a.js")[-1] != [diagnostic]
        )
    )
    assert editor.list_published("a.js")[-1][0]["range"] == moved
