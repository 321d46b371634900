"""The placeholder classifier: a linear model over named features.

A candidate's evidence comes from its text (`text_evidence.py`), its hunk and position
(`context_evidence.py`) and its syntactic context (`syntax_features.py`). The weights are in
grammars/placeholder-weights.json, which `python -m bench.fit_placeholders` writes.
"""

import json
from functools import cache
lazy from collections.abc import Iterable

from stet.directories import get_bundled_path

SCORE_THRESHOLD = 5.0
# Lowers the threshold if another placeholder in the change exceeds it by this much.
COOCCURRENCE_BONUS = 1.0
MIN_CANDIDATE_SCORE = SCORE_THRESHOLD - COOCCURRENCE_BONUS

# A change replaces the whole file if it deletes at least, and leaves at most, this many lines.
WHOLE_FILE_MIN_DELETED_LINES = 10
WHOLE_FILE_MAX_NEW_LINES = 5

# The feature that rules a candidate out. Its weight is not fitted.
VETO = "veto"

type Feature = tuple[str, float]  # The name, and a value that is never negative.


@cache
def load_weights() -> dict[str, float]:
    with open(get_bundled_path("grammars", "placeholder-weights.json"), "rb") as file:
        weights: dict[str, float] = json.load(file)
    return weights


def compute_score(evidence: Iterable[Feature]) -> float:
    weights = load_weights()
    return sum([weights[name] * value for name, value in evidence])
