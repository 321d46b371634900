"""Codex's patches."""

import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stet.policy.codex_patch import parse_patch


def apply_update(text, body):
    (section,) = parse_patch(f"*** Begin Patch\n*** Update File: a\n{body}*** End Patch")
    return section.apply_to_text(text)


@pytest.mark.parametrize(
    ("text", "body", "expected"),
    [
        ("a\nx\nb\nx\n", "@@ b\n-x\n+y\n", "a\nx\nb\ny\n"),
        ("x\na\nx\n", "@@\n-x\n+y\n*** End of File\n", "x\na\ny\n"),
        ("a\nb\n", " a\n+y\n", "a\ny\nb\n"),
        ("a\n", "@@\n+y\n", "a\ny\n"),
        ("a\n\nb\n", "@@\n a\n\n-b\n+y\n", "a\n\ny\n"),
        ("a\nb", "@@\n-b\n+y\n \n", "a\ny\n"),
        ("  x\nx\n", "@@\n-x\n+y\n", "  x\ny\n"),
        ("  a\n‘x’\n", "@@\n a\n-'x'\n+y\n", "  a\ny\n"),
        ("a\r\nb\r\n", "@@\n-b\n+y\n", "a\r\ny\r\n"),
        ("*** End Patch\nb\n", "@@\n *** End Patch\n-b\n+y\n", "*** End Patch\ny\n"),
        pytest.param(" x\n" * 300 + "x\n", "@@\n-x\n+y\n", " x\n" * 300 + "y\n", id="far"),
        ("a\n", "@@\n-z\n+y\n", None),
        ("a\n", "@@ z\n-a\n+y\n", None),
    ],
)
def test_update_section_produces_expected_text(text, body, expected):
    assert apply_update(text, body) == expected


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["keep", "keep", "keep", "drop", "add"]), min_size=1, max_size=40))
def test_update_section_from_unified_diff_produces_new_text(steps):
    old = ["first\n", *(f"line {n}\n" for n, step in enumerate(steps) if step != "add")]
    new = ["first\n", *(f"line {n}\n" for n, step in enumerate(steps) if step != "drop")]
    diff = list(difflib.unified_diff(old, new, n=1))[2:]
    body = "".join("@@\n" if line.startswith("@@") else line for line in diff)
    assert apply_update("".join(old), body) == "".join(new)
