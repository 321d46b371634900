"""Scores all rules on labelled damage, and on commits with an agent's trailer.

python -m bench.rules CASES.jsonl... [--repos 'DIR/{owner}/{name}'] [--history CLONE]...
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from bench.accuracy import list_nonblank_lines
from bench.harness import run
from bench.histories import read_agent_edits
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.text import decode_text
from stet.workspace import Workspace


def check_edit(workspace, path, old_text, new_text):
    """Check as `stet.checkEdit` does in an empty workspace, where no other file explains a loss."""
    return check_file(workspace, path, old_text, new_text, ChangeOrigin.STORED_FILE)


def read_damaged_texts(case, repository_template):
    """Return the old and new text. A damaged text may have NUL bytes, so none counts as binary."""
    if "repo" not in case:
        return case["old"], case["new"]
    owner, name = case["repo"].split("/")
    command = ["git", "-C", repository_template.format(owner=owner, name=name), "cat-file", "blob"]
    return [
        blob_id and decode_text(run([*command, blob_id]))
        for blob_id in (case["before"], case["after"])
    ]


def score_cases(workspace, cases_path, repository_template):
    counts = Counter()
    for case in map(json.loads, cases_path.read_bytes().splitlines()):
        result = check_edit(workspace, case["path"], *read_damaged_texts(case, repository_template))
        action = "refused" if result.findings else "noticed" if result.notices else "passed"
        counts[" ".join(filter(None, (case.get("split"), case["expect"], action)))] += 1
        if "repaired" in case and (repair := result.build_repair()):
            is_right = list_nonblank_lines(repair.text) == list_nonblank_lines(
                case["repaired"] or ""
            )
            counts["right repairs" if is_right else "wrong repairs"] += 1
    return counts


def score_history(workspace, repository, limit):
    counts = Counter()
    for edit in read_agent_edits(repository, limit):
        result = check_edit(workspace, *edit)
        counts.update({"edits", *(f"refused by {finding.rule}" for finding in result.findings)})
        counts.update({f"noticed by {finding.rule}" for finding in result.notices})
        counts.update(["with a notice"] if result.notices else [])
    return counts


def print_counts(name, counts):
    print(
        f"{name}: {', '.join(f'{count} {label}' for label, count in sorted(counts.items()))}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("--repos", default="{owner}/{name}", help="path template of mirror clones")
    parser.add_argument("--history", action="append", default=[], metavar="CLONE")
    parser.add_argument("--limit", type=int, default=3000, help="edits per history")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, Workspace(root) as workspace:
        for cases_path in options.cases:
            print_counts(cases_path, score_cases(workspace, cases_path, options.repos))
        for repository in options.history:
            print_counts(repository, score_history(workspace, repository, options.limit))


if __name__ == "__main__":
    main()
