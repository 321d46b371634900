import random
from collections import Counter

import pytest

from stet.analysis.source import TextChange


def generate_edited_pair(seed):
    rng = random.Random(seed)
    distinct_count = rng.choice([3, 40, 5000])

    def generate_lines(max_count):
        return [
            " " * rng.randrange(3) + f"call({rng.randrange(distinct_count)})"
            for _ in range(rng.randrange(max_count))
        ]

    old = generate_lines(600)
    new = list(old)
    for _ in range(rng.randrange(6)):
        index = rng.randrange(len(new) + 1)
        new[index : index + rng.randrange(5)] = generate_lines(5)
    return "\n".join(old) + rng.choice(["", "\n"]), "\n".join(new) + rng.choice(["", "\n"])


@pytest.mark.parametrize("seed", range(0, 600, 100))
def test_text_change_random_edit_matches_naive_line_counts(seed):
    for old, new in map(generate_edited_pair, range(seed, seed + 100)):
        change = TextChange("a.py", old, new)
        old_counts, new_counts = Counter(old.split()), Counter(new.split())
        assert change.added_lines == new_counts - old_counts
        assert change.removed_lines == old_counts - new_counts


def test_hunks_applied_to_old_lines_produce_new_lines():
    for old, new in map(generate_edited_pair, range(200)):
        change = TextChange("a.py", old, new)
        lines, new_lines = list(change.old.stripped_lines), change.new.stripped_lines
        for old_range, new_range in reversed(change.hunks):
            lines[old_range.start : old_range.stop] = new_lines[new_range.start : new_range.stop]
        assert lines == new_lines
