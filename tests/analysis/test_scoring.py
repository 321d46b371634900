import json
import random
from pathlib import Path

import pytest

from stet.analysis.placeholders.candidates import compute_deletion_bounds
from stet.analysis.placeholders.detector import score_lines
from stet.analysis.placeholders.scoring import load_weights
from stet.analysis.placeholders.text_evidence import can_reach_score
from stet.analysis.source import TextChange
from tests.support import CHECKOUT

CASES_DIRECTORY = Path(__file__).parent / "cases"
WORDINGS = [
    wording
    for file_name in ("placeholders.txt", "deletion-notes.txt", "explanations.txt")
    for wording in (CASES_DIRECTORY / file_name).read_text("utf-8").splitlines()
]
CODE_LINES = ["const total = sum(items);", "audit(total);", "if (owner) notify(owner);", "retry();"]
TEMPLATES = ["// {}", "/* {} */", "# ... {}", "// ... {} ...", "// [{}]", "{}", "run(); // {}"]


def generate_change(rng):
    """Replace a range of lines, some of them duplicates, with one comment."""
    words = rng.choice(WORDINGS).split()
    if rng.random() < 0.3:
        words.insert(rng.randint(0, len(words)), rng.choice(["total", "owner", "for", "zebra"]))
    text = "..." if rng.random() < 0.1 else " ".join(words)
    old_lines = ["function run() {", *rng.choices(CODE_LINES, k=rng.randint(1, 14)), "}"]
    start = rng.randrange(len(old_lines))
    end = start + rng.choice([0, 1, 2, 3, 6, 99])
    new_lines = [*old_lines[:start], rng.choice(TEMPLATES).format(text), *old_lines[end:]]
    return TextChange("a.js", "\n".join(old_lines) + "\n", "\n".join(new_lines) + "\n")


def check_score_bounds(change):
    """Score every added comment, without the prefilter. Return the number of bounds checked."""
    max_deleted_count, may_replace_file = compute_deletion_bounds(change)
    if may_replace_file:
        return 0  # The prefilter applies no bound.
    candidates = list(score_lines(change, set(change.added_lines), {}))
    for candidate in candidates:
        min_score = candidate.score - 0.051  # The score is rounded to one decimal.
        features = candidate.block.features
        assert can_reach_score(features, max_deleted_count, min_score), (
            change.old.text,
            change.new.text,
        )
    return len(candidates)


@pytest.mark.parametrize("seed", range(4))
def test_score_bound_random_changes_is_never_below_score(seed):
    rng = random.Random(seed)
    assert sum(check_score_bounds(generate_change(rng)) for _ in range(500)) > 300


def test_score_bound_labelled_cases_is_never_below_score():
    cases = map(json.loads, (CASES_DIRECTORY / "edits.jsonl").read_bytes().splitlines())
    changes = (TextChange(case["path"], case["old"], case["new"]) for case in cases)
    assert sum(map(check_score_bounds, changes)) > 300


def test_weights_have_names_and_signs_of_prior():
    prior = json.loads((CHECKOUT / "bench/placeholder-prior.json").read_text())
    weights = load_weights()
    assert weights.keys() == prior.keys()
    assert [name for name in prior if weights[name] * prior[name] < 0] == []
