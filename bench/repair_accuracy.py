"""Counts the right and wrong repairs of real losses, against bench/cases/repair-labels.jsonl.

python -m bench.repair_accuracy --repos 'DIR/{owner}/{name}'
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from bench.accuracy import read_case_texts
from stet.analysis.analyzer import analyze_change
from stet.analysis.models import Rule
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.source import SourceText, TextChange
from stet.settings import Settings

CASES_DIRECTORY = Path(__file__).parent / "cases"


def select_lines(lines, ranges):
    """`ranges` are pairs of the first and the last one-based line number."""
    return [line for first, last in ranges for line in lines[first - 1 : last]]


def build_expected_text(label, old_text, new_text):
    old_lines, lines = old_text.split("\n"), new_text.split("\n")
    for expansion in sorted(label["expansions"], key=lambda item: item["new"], reverse=True):
        first, last = expansion["new"]
        lines[first - 1 : last] = select_lines(old_lines, expansion["old"])
    return "\n".join(lines)


def extract_code(path, text, ignored_lines):
    """Return `text` without comments, whitespace and `ignored_lines`."""
    masked = MaskedSource(SourceText(path, text))
    lines = (
        line[: len(masked_line.rstrip())]
        for line, masked_line in zip(masked.source.lines, masked.lines, strict=True)
        if line.strip() not in ignored_lines
    )
    code_lines = ("".join(line.split()) for line in lines)
    return "".join(line for line in code_lines if not line.startswith(("{/*", "//")))


def matches_label(label, change, repaired_text):
    """No repair matches a label that has no single answer."""
    if label["expansions"] is None:
        return False
    ignored_lines = set(select_lines(change.old.stripped_lines, label.get("optional", ())))
    # An import outside the labelled lines is a dependency, which the labels do not list.
    labelled_ranges = [old_range for item in label["expansions"] for old_range in item["old"]]
    labelled_lines = set(select_lines(change.old.stripped_lines, labelled_ranges))
    ignored_lines |= {
        line
        for line in change.removed_lines.keys() - labelled_lines
        if line.startswith(("import ", "from "))
    }
    expected_text = build_expected_text(label, change.old.original, change.new.original)
    return extract_code(change.path, repaired_text, ignored_lines) == extract_code(
        change.path, expected_text, ignored_lines
    )


def classify_repair(label, change):
    """Return "declined", or the level ("verified", "proposed") with "right" or "wrong"."""
    result = analyze_change(change, Settings())
    has_placeholder = any(finding.rule == Rule.PLACEHOLDER for finding in result.findings)
    if not has_placeholder or not (repair := result.propose_repair()):
        return "declined"
    level = "verified" if repair.is_verified else "proposed"
    return f"{level} {'right' if matches_label(label, change, repair.text) else 'wrong'}"


def read_records(file_name):
    return map(json.loads, (CASES_DIRECTORY / file_name).read_bytes().splitlines())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repos", default="{owner}/{name}", help="path template of mirror clones")
    options = parser.parse_args()
    cases_by_id = {case["id"]: case for case in read_records("tuning.jsonl")}
    counts_by_split = defaultdict(Counter)
    for label in read_records("repair-labels.jsonl"):
        case = cases_by_id[label["id"]]
        change = TextChange(case["path"], *read_case_texts(case, options.repos))
        answer_kind = "no single answer" if label["expansions"] is None else "one answer"
        counts_by_split[label["split"], answer_kind][classify_repair(label, change)] += 1
    for (split, answer_kind), counts in sorted(counts_by_split.items()):
        summary = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
        print(f"{split}, {counts.total()} with {answer_kind}: {summary}")


if __name__ == "__main__":
    main()
