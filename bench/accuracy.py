"""Scores the guard on labelled edits and on ordinary commits.

python -m bench.accuracy CASES.jsonl... [--repos 'DIR/{owner}/{name}'] [--history CLONE]...
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from bench.histories import open_blob_reader, read_ordinary_edits
from stet.analysis.analyzer import analyze_change
from stet.analysis.models import Rule
from stet.analysis.source import TextChange
from stet.settings import Settings

EDITS_PER_HISTORY = 1000


def read_case_texts(case, repository_template):
    """Return the old and new text, which `case` contains or references in a repository."""
    if "repo" not in case:
        return case["old"], case["new"]
    owner, name = case["repo"].split("/")
    with open_blob_reader(repository_template.format(owner=owner, name=name)) as read_blob:
        return case["before"] and read_blob(case["before"]), read_blob(case["after"])


def list_nonblank_lines(text):
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def score_cases(cases_path, repository_template):
    counts = Counter()
    for case in map(json.loads, cases_path.read_bytes().splitlines()):
        change = TextChange(case["path"], *read_case_texts(case, repository_template))
        result = analyze_change(change, Settings())
        flagged_lines = {f.line for f in result.findings if f.rule == Rule.PLACEHOLDER}
        counts[case["expect"]] += 1
        if case["expect"] == "flag" and not flagged_lines.isdisjoint(case["lines"]):
            counts["true positives"] += 1
        if case["expect"] == "pass" and flagged_lines:
            counts["false positives"] += 1
        if (expected_text := case.get("repaired")) is not None:
            counts["labelled repairs"] += 1
            if repair := result.build_repair():
                is_right = list_nonblank_lines(repair.text) == list_nonblank_lines(expected_text)
                counts["right" if is_right else "wrong"] += 1
    summary = (
        f"{counts['true positives']}/{counts['flag']} detected,"
        f" {counts['false positives']}/{counts['pass']} false positives"
    )
    if counts["labelled repairs"]:
        summary += (
            f", {counts['right']} right and {counts['wrong']} wrong verified repairs"
            f" of {counts['labelled repairs']}"
        )
    return summary


def score_histories(repositories):
    counts = Counter()
    for repository in repositories:
        for edit in read_ordinary_edits(repository, EDITS_PER_HISTORY):
            findings = analyze_change(TextChange(*edit), Settings()).findings
            counts.update(["edits", *{finding.rule for finding in findings}])
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("--repos", default="{owner}/{name}", help="path template of mirror clones")
    parser.add_argument("--history", action="append", default=[])
    options = parser.parse_args()
    for cases_path in options.cases:
        print(f"{cases_path}: {score_cases(cases_path, options.repos)}")
    if options.history:
        print(f"ordinary commits: {score_histories(options.history)}")


if __name__ == "__main__":
    main()
