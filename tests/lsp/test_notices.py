"""Notices as diagnostics, and the links from diagnostics to the manual."""

from pathlib import Path

import pytest

from stet.analysis.models import Rule
from stet.lsp.diagnostics.conversion import build_code_description
from tests.lsp.samples import DAMAGED, ORIGINAL, apply_preferred_fix, build_function

BROKEN = ORIGINAL.replace("def second(data):", "def second(data:")
PARENTHESIS_POSITION = (6, len("def second(data"))


@pytest.fixture
def editor(plain_project, attach_project):
    plain_project.write_settled("a.py", ORIGINAL)
    client = attach_project(plain_project)
    client.open_document("a.py")
    client.wait_for_diagnostics("a.py")
    return client


def write_and_reload(editor, project, text):
    project.write_settled("a.py", text)
    editor.change_document("a.py", text)


def test_notice_comes_from_a_write_and_never_from_typing(editor, plain_project):
    write_and_reload(editor, plain_project, BROKEN)
    (diagnostic,) = editor.wait_for_diagnostics("a.py", "broken-syntax")
    assert diagnostic["severity"] == 3
    editor.change_document("a.py", "x = 1\n", (10_000, 0))
    assert editor.get_diagnostic_codes("a.py") == ["broken-syntax"]
    editor.change_document("a.py", ")", PARENTHESIS_POSITION)
    assert editor.get_diagnostic_codes("a.py") == []
    editor.change_document("a.py", "(", (0, 0))
    assert editor.get_diagnostic_codes("a.py") == []
    editor.save_document("a.py", f"({ORIGINAL}x = 1\n")
    assert editor.get_diagnostic_codes("a.py") == []


def test_notice_persists_when_the_file_is_read_again(editor, plain_project):
    plain_project.write_settled("closed.py", ORIGINAL)
    assert editor.get_diagnostic_codes("closed.py") == []
    plain_project.write_settled("closed.py", BROKEN)
    for _ in range(2):
        assert editor.get_diagnostic_codes("closed.py") == ["broken-syntax"]


def test_text_with_only_a_notice_is_the_baseline_of_the_next_write(editor, plain_project):
    text = ORIGINAL.replace("def third", build_function("fresh") + "def third")
    write_and_reload(editor, plain_project, text + "print(\n")
    editor.wait_for_diagnostics("a.py", "broken-syntax")
    write_and_reload(editor, plain_project, DAMAGED)
    assert apply_preferred_fix(editor, "a.py", DAMAGED) == text


@pytest.mark.parametrize("code", [*Rule, "unchecked", "dead-end"])
def test_diagnostic_link_names_a_heading_of_the_manual(code):
    uri, _, fragment = build_code_description(code).href.partition("#")
    lines = Path.from_uri(uri).read_text(encoding="utf-8").splitlines()
    headings = [line.strip("# `").lower().replace(" ", "-") for line in lines if line[:1] == "#"]
    assert fragment in headings
