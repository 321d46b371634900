import random

import pytest

from stet.diff.edits import TextEdit, apply_edits, drop_overlapping_edits, merge_edits


def test_apply_edits_with_disjoint_edits_replaces_each_range():
    edits = [TextEdit(0, 0, ">"), TextEdit(1, 3, "X"), TextEdit(3, 4, "")]
    assert apply_edits("abcdef", edits) == ">aXef"


def test_apply_edits_with_overlapping_edits_raises():
    with pytest.raises(ValueError, match="offset 2"):
        apply_edits("abcdef", [TextEdit(1, 3, ""), TextEdit(2, 4, "")])


def test_merge_edits_with_insertions_at_one_offset_keeps_their_order():
    assert merge_edits([TextEdit(2, 2, "z"), TextEdit(2, 2, "a")]) == [TextEdit(2, 2, "za")]


def test_merge_edits_with_random_deletions_deletes_their_union():
    rng, text = random.Random(0), "abcdefghijklmnop"
    for _ in range(200):
        edits = [TextEdit(*sorted(rng.choices(range(len(text)), k=2)), "") for _ in range(4)]
        deleted_text = "".join(text[start:end] for start, end, _ in edits)
        expected_text = "".join(character for character in text if character not in deleted_text)
        assert apply_edits(text, merge_edits(edits)) == expected_text


def test_drop_overlapping_edits_with_overlap_keeps_the_earlier_edit():
    first, overlapping, adjacent = TextEdit(0, 3, "a"), TextEdit(2, 5, "b"), TextEdit(3, 4, "c")
    assert drop_overlapping_edits({adjacent, overlapping, first}) == [first, adjacent]
