"""Reinsertion of removed lines by line diff."""

import random

import pytest

from stet.analysis.removed_lines import reinsert_removed_lines
from stet.analysis.source import TextChange
from tests.samples import NAMES, ORIGINAL, build_function, build_module

FORMATS = {
    "lf": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
}


def reinsert_lines(old_text, new_text):
    return reinsert_removed_lines(TextChange("a.py", old_text, new_text), ())


@pytest.mark.parametrize("convert_text", FORMATS.values(), ids=FORMATS)
def test_reinsertion_after_random_deletions_gives_the_old_text(convert_text):
    rng = random.Random(1)
    for _ in range(40):
        names = sorted(rng.sample(NAMES, rng.randint(1, len(NAMES) - 1)), key=NAMES.index)
        result = reinsert_lines(convert_text(ORIGINAL), convert_text(build_module(*names)))
        assert result.text == convert_text(ORIGINAL)
        assert result.restored_code.names == [name for name in NAMES if name not in names]


@pytest.mark.parametrize(
    ("old_line", "new_line"),
    [
        ("return sorted(load_found)", "return sorted(load_found, reverse=True)"),
        ("def merge(rows):", "def merge(rows, key):"),
        ("return sorted(close_found)", "raise NotImplementedError"),
    ],
)
def test_reinsertion_keeps_an_edited_line_without_its_old_form(old_line, new_line):
    new_text = build_module("load", *NAMES[3:]).replace(old_line, new_line)
    assert reinsert_lines(ORIGINAL, new_text).text == ORIGINAL.replace(old_line, new_line)


def test_reinsertion_keeps_a_similar_new_function_at_the_same_position():
    text = reinsert_lines(ORIGINAL, build_module("load", "parsed", *NAMES[3:])).text
    assert all(text.count(build_function(name)) == 1 for name in [*NAMES, "parsed"])


@pytest.mark.parametrize(
    "new_text",
    [build_module(*reversed(NAMES)), ORIGINAL.replace("def rank(", "def order("), ORIGINAL + "x\n"],
    ids=["move", "rename", "addition"],
)
def test_change_without_a_removal_has_no_reinsertion(new_text):
    assert reinsert_lines(ORIGINAL, new_text) is None
