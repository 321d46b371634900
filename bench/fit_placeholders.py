"""Fits the placeholder classifier, and writes grammars/placeholder-weights.json.

python -m bench.fit_placeholders --repos 'DIR/{owner}/{name}'

It is a logistic regression on each edit's best candidate, regularized towards
placeholder-prior.json. A weight keeps the sign of its prior, because the prefilter's upper bound
depends on the signs. Cross-validation, grouped by repository owner, selects the regularization.
"""

import argparse
import json
import math
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bench.accuracy import read_case_texts
from stet.analysis.placeholders.candidates import iterate_comment_lines
from stet.analysis.placeholders.context_evidence import generate_evidence
from stet.analysis.placeholders.detector import exclude_preexisting, score_lines
from stet.analysis.placeholders.scoring import COOCCURRENCE_BONUS, SCORE_THRESHOLD, VETO
from stet.analysis.placeholders.syntax_features import SyntaxFeatures
from stet.analysis.source import TextChange
from tests.analysis.wordings import generate_wording_cases
from tests.support import CHECKOUT

CASE_FILES = (
    "bench/cases/tuning.jsonl",
    "bench/cases/hard-negatives.jsonl",
    "tests/analysis/cases/edits.jsonl",
    "tests/analysis/cases/regressions.jsonl",
)
PRIOR = json.loads(Path(__file__).with_name("placeholder-prior.json").read_text())
REGULARIZATION_STRENGTHS = (3, 10, 30, 100)
FOLD_COUNT = 5
EPOCH_COUNT = 80
LEARNING_RATE = 0.3
LOGIT_SCALE = 1.5  # log-odds per unit of score
WRITTEN_CASE_COST = 5  # The cases in tests/analysis/cases/*.jsonl specify behavior.
MIN_PRIOR_SCORE = -2  # A candidate below it cannot affect the fit.


@dataclass
class Example:
    """The evidence of each candidate in an edit. `targets` are those that decide its outcome."""

    owner: str | None  # None for a written case, which is never validated on
    is_positive: bool
    candidates: list[list[tuple[str, float]]]
    targets: list[int]
    cost: float


def compute_score(weights, evidence):
    return sum([weights[name] * value for name, value in evidence])


def build_example(case, old_text, new_text, cost=1):
    change = TextChange(case["path"], old_text, new_text)
    syntax = SyntaxFeatures(change)
    is_positive = case["expect"] == "flag"
    example = Example(case.get("repo", "").partition("/")[0] or None, is_positive, [], [], cost)
    scored_candidates = list(score_lines(change, set(iterate_comment_lines(change)), {}))
    for candidate in exclude_preexisting(change, scored_candidates):
        block, hunk = candidate.block, candidate.hunk
        evidence = list(generate_evidence(block, hunk))
        if compute_score(PRIOR, evidence) < MIN_PRIOR_SCORE:
            continue
        if (context := syntax.classify_context(block, hunk)) == VETO:
            continue
        start, _ = syntax.get_placeholder_span(block, hunk)
        if not is_positive or change.new.get_line_index(start) + 1 in case["lines"]:
            example.targets.append(len(example.candidates))
        example.candidates.append([*evidence, (context, 1)])
    return example


def load_examples(repository_template):
    for file_name in CASE_FILES:
        for case in map(json.loads, (CHECKOUT / file_name).read_bytes().splitlines()):
            if case["expect"] in ("flag", "pass"):
                cost = 1 if "repo" in case else WRITTEN_CASE_COST
                yield build_example(case, *read_case_texts(case, repository_template), cost)
    for case in generate_wording_cases():
        yield build_example(case, case["old"], case["new"])


def find_best_target(weights, example):
    """Return the excess over the threshold, and the evidence, of the highest-scoring target."""
    scores = [compute_score(weights, evidence) for evidence in example.candidates]
    best_index = max(example.targets, key=scores.__getitem__)
    excess = scores[best_index] - SCORE_THRESHOLD
    if excess < 0 and max(scores) >= SCORE_THRESHOLD + COOCCURRENCE_BONUS:
        excess += COOCCURRENCE_BONUS
    return excess, example.candidates[best_index]


def compute_error_probability(example, excess):
    return 1 / (1 + math.exp(LOGIT_SCALE * (excess if example.is_positive else -excess)))


def fit_weights(examples, regularization):
    """Minimize the regularized log loss with AdaGrad."""
    weights, squared_gradients = dict(PRIOR), Counter()
    for _ in range(EPOCH_COUNT):
        gradient = {name: regularization * (weights[name] - PRIOR[name]) for name in weights}
        for example in examples:
            excess, evidence = find_best_target(weights, example)
            slope = LOGIT_SCALE * compute_error_probability(example, excess)
            slope *= -example.cost if example.is_positive else example.cost
            for name, value in evidence:
                gradient[name] += slope * value
        for name, slope in gradient.items():
            squared_gradients[name] += slope**2
            if slope and PRIOR[name]:
                weight = weights[name] - LEARNING_RATE * slope / squared_gradients[name] ** 0.5
                weights[name] = max(weight, 0) if PRIOR[name] > 0 else min(weight, 0)
    return {name: round(weight, 2) for name, weight in weights.items()}


def evaluate_weights(weights, examples):
    totals = Counter()
    for example in examples:
        excess, _ = find_best_target(weights, example)
        totals["log loss"] -= math.log1p(-compute_error_probability(example, excess))
        if (round(excess, 1) >= 0) != example.is_positive:
            totals["false negatives" if example.is_positive else "false positives"] += 1
    return totals


def cross_validate(examples, regularization):
    totals = Counter()
    for fold in range(FOLD_COUNT):
        training, validation = [], []
        for example in examples:
            is_in_fold = example.owner and zlib.crc32(example.owner.encode()) % FOLD_COUNT == fold
            (validation if is_in_fold else training).append(example)
        totals += evaluate_weights(fit_weights(training, regularization), validation)
    return totals


def format_totals(totals):
    return ", ".join(f"{name} {value:.0f}" for name, value in sorted(totals.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repos", required=True, help="path template of mirror clones")
    examples = [example for example in load_examples(parser.parse_args().repos) if example.targets]
    real_examples = [example for example in examples if example.owner]
    print(f"{len(real_examples)} real edits have a candidate")
    print(f"prior: {format_totals(evaluate_weights(PRIOR, real_examples))}")
    error_counts = {}
    for regularization in REGULARIZATION_STRENGTHS:
        totals = cross_validate(examples, regularization)
        error_counts[regularization] = totals["false negatives"] + totals["false positives"]
        print(f"regularization {regularization}: {format_totals(totals)}", flush=True)
    weights = fit_weights(examples, min(error_counts, key=error_counts.get))
    weights_path = CHECKOUT / "grammars/placeholder-weights.json"
    weights_path.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
