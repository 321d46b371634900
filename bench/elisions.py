"""Replaces spans of real files with placeholders, and counts the exact and wrong repairs.

python -m bench.elisions [--rounds N] FILE...     random spans, near an unrelated edit
python -m bench.elisions --history CLONE...       the code that each commit left unchanged
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from bench.accuracy import list_nonblank_lines
from bench.histories import read_ordinary_edits
from stet.analysis.analyzer import analyze_change
from stet.analysis.models import Rule
from stet.analysis.source import TextChange
from stet.diff.lines import compute_hunks
from stet.settings import Settings
from stet.syntax.languages import get_language
from stet.syntax.tree_sitter_backend import load_grammar
from stet.text import decode_text, encode_text

_COMMENT_TEMPLATES = {
    language: template
    for template, languages in {
        "# {}": "python ruby bash yaml toml elixir julia make nix hcl powershell",
        "-- {}": "lua haskell sql",
        "/* {} */": "css",
        "<!-- {} -->": "html xml vue svelte",
    }.items()
    for language in languages.split()
}
_PLACEHOLDER_TEXTS = (
    "... existing code ...",
    "... (rest of the code unchanged)",
    "... same as before ...",
)
_MIN_CHANGE_DISTANCE = 2  # In non-blank lines.
_CROSS_BLOCK_PROBABILITY = 0.15
_MAX_CROSS_BLOCK_LINES = 40
_MIN_SPAN_LINES = 4
_MAX_SPAN_COUNT = 3
_SPAN_PROBABILITY = 0.8
_MAX_TEXT_LENGTH = 25_000


def build_placeholder(path, first_line, rng):
    """Return a random placeholder comment with the indentation of `first_line`."""
    template = _COMMENT_TEMPLATES.get(get_language(path).name, "// {}")
    return re.match(r"\s*", first_line)[0] + template.format(rng.choice(_PLACEHOLDER_TEXTS))


def list_sibling_runs(path, text):
    """Yield each run of sibling syntax nodes that share no line with other code, as line ranges."""
    content = encode_text(text)
    lines = content.split(b"\n")
    parser, _ = load_grammar(get_language(path).name)
    stack = [parser.parse(content).root_node]
    while stack:
        siblings = []
        for node in stack.pop().named_children:
            (first_index, start), (last_index, end) = node.start_point, node.end_point
            if last_index > first_index and not re.search(
                "string|comment|heredoc|scalar", node.type
            ):
                stack.append(node)
            if lines[first_index][:start].strip() or (
                end and lines[last_index][end:].strip(b" \t\r,;")
            ):
                if siblings:
                    yield siblings
                siblings = []
            elif lines[first_index].strip():
                stop = last_index + 1 if end else last_index
                siblings.append(range(first_index, max(stop, first_index + 1)))
        if siblings:
            yield siblings


def elide_random_spans(path, text, sibling_runs, rng):
    """Return (text with placeholders, expected repair), or None if the sample is unusable."""
    lines = text.split("\n")
    nonblank_indexes = [index for index, line in enumerate(lines) if line.strip()]
    available_indexes = set(nonblank_indexes)
    new_lines, expected_lines = list(lines), list(lines)
    weights = list(map(len, sibling_runs))
    for siblings in rng.choices(sibling_runs, weights, k=rng.choice((1, 1, 2, 3))):
        first = rng.randrange(len(siblings))
        start, stop = siblings[first].start, siblings[rng.randrange(first, len(siblings))].stop
        if rng.random() < _CROSS_BLOCK_PROBABILITY:
            stop = max(
                rng.randrange(start, min(start + _MAX_CROSS_BLOCK_LINES, len(lines))), start + 1
            )
        indexes = [index for index in range(start, stop) if lines[index].strip()]
        if len(indexes) > 1 and available_indexes.issuperset(indexes):
            new_lines[start : indexes[-1] + 1] = [None] * (indexes[-1] + 1 - start)
            new_lines[start] = build_placeholder(path, lines[start], rng)
            low = nonblank_indexes.index(start) - _MIN_CHANGE_DISTANCE
            high = nonblank_indexes.index(indexes[-1]) + _MIN_CHANGE_DISTANCE
            available_indexes -= set(nonblank_indexes[max(low, 0) : high + 1])
    editable_indexes = [
        line_range[0]
        for siblings in sibling_runs
        for line_range in siblings
        if len(line_range) == 1 and line_range[0] in available_indexes
    ]
    if None not in new_lines or not editable_indexes:
        return None
    elided_index = new_lines.index(None)
    candidates = rng.choices(editable_indexes, k=rng.choice((1, 30)))
    index = min(candidates, key=lambda candidate: abs(candidate - elided_index))
    edited_line = re.sub(r"[A-Za-z_]\w+(?=\W*$)", "fresh_name", lines[index], count=1)
    replacement = rng.choice((edited_line, f"{lines[index]}\n{edited_line}"))
    new_lines[index] = expected_lines[index] = replacement
    return "\n".join(line for line in new_lines if line is not None), "\n".join(expected_lines)


def elide_adjacent_siblings(path, old_text, new_text, rng):
    """Return `new_text` with unchanged siblings next to a hunk elided, or None if none exist."""
    lines = new_text.split("\n")
    hunks = compute_hunks(old_text.split("\n"), lines)
    changed_indexes = {
        index
        for _, new_range in hunks
        for index in new_range or (new_range.start - 1, new_range.start)
    }
    # Deletions are excluded: a line deleted next to a placeholder looks like an elided line.
    hunk_boundaries = {
        index
        for old_range, new_range in hunks
        if len(old_range) <= len(new_range)
        for index in (new_range.start, new_range.stop)
    }
    spans = [
        range(nodes[0].start, nodes[-1].stop)
        for siblings in list_sibling_runs(path, new_text)
        for is_unchanged, (*nodes,) in groupby(siblings, changed_indexes.isdisjoint)
        if is_unchanged and len(nodes) > 1
    ]
    spans = [
        span
        for span in spans
        if changed_indexes.isdisjoint(span) and {span.start, span.stop} & hunk_boundaries
    ]
    if not spans:
        return None
    span = rng.choice(spans)
    lines[span.start : span.stop] = [build_placeholder(path, lines[span.start], rng)]
    return "\n".join(lines)


def elide_unchanged_spans(path, old_text, new_text, rng, context_count):
    """Return `new_text` with its unchanged spans elided, or None if all are too short.

    `context_count` non-blank lines stay next to each hunk. Spans ignore block boundaries.
    """
    lines = new_text.split("\n")
    hunks = compute_hunks(old_text.split("\n"), lines)
    starts = [0, *(new_range.stop for _, new_range in hunks)]
    stops = [*(new_range.start for _, new_range in hunks), len(lines)]
    for start, stop in reversed(list(zip(starts, stops, strict=True))):
        indexes = [index for index in range(start, stop) if lines[index].strip()]
        indexes = indexes[context_count if start else 0 :]
        if context_count and stop != stops[-1]:
            indexes = indexes[:-context_count]
        if len(indexes) >= _MIN_SPAN_LINES and rng.random() < _SPAN_PROBABILITY:
            lines[indexes[0] : indexes[-1] + 1] = [build_placeholder(path, lines[indexes[0]], rng)]
    elided_text = "\n".join(lines)
    return elided_text if hunks and elided_text != new_text else None


def elide_unchanged_siblings(path, old_text, new_text, rng, context_count):
    """Like `elide_unchanged_spans`, but each span is a run of whole sibling syntax nodes."""
    lines = new_text.split("\n")
    hunks = compute_hunks(old_text.split("\n"), lines)
    # A deletion is between two lines, so positions are in half lines.
    positions = {2 * index for _, new_range in hunks for index in new_range}
    positions |= {2 * new_range.start - 1 for _, new_range in hunks if not new_range}

    def is_unchanged(span):
        return positions.isdisjoint(range(2 * span.start, 2 * span.stop - 1))

    spans = []
    for siblings in list_sibling_runs(path, new_text):
        for is_selected, (*nodes,) in groupby(siblings, is_unchanged):
            if not is_selected or not is_unchanged(range(nodes[0].start, nodes[-1].stop)):
                continue
            nodes = nodes[context_count : len(nodes) - context_count]
            span = range(nodes[0].start, nodes[-1].stop) if nodes else range(0)
            if len(span) >= _MIN_SPAN_LINES:
                spans.append(span)
    elided_spans = []
    for span in sorted(spans, key=len, reverse=True):
        if all(span.stop < other.start or other.stop < span.start for other in elided_spans):
            elided_spans.append(span)
    elided_spans = rng.sample(elided_spans, min(len(elided_spans), _MAX_SPAN_COUNT))
    for span in sorted(elided_spans, key=lambda span: -span.start):
        lines[span.start : span.stop] = [build_placeholder(path, lines[span.start], rng)]
    return "\n".join(lines) if hunks and elided_spans else None


HISTORY_GENERATORS = {
    "spans, a line of context": partial(elide_unchanged_spans, context_count=1),
    "spans, no context": partial(elide_unchanged_spans, context_count=0),
    "siblings, one of context": partial(elide_unchanged_siblings, context_count=1),
    "siblings, no context": partial(elide_unchanged_siblings, context_count=0),
    "siblings next to a changed line": elide_adjacent_siblings,
}


def classify_repair(path, old_text, new_text, expected_text):
    """Return "declined", or the level ("verified", "proposed") with "exact" or "wrong".

    Blank lines are ignored. Returns None if a placeholder was not detected.
    """
    result = analyze_change(TextChange(path, old_text, new_text), Settings())
    findings = [finding for finding in result.findings if finding.rule == Rule.PLACEHOLDER]
    added_count = sum(
        new_text.count(text) - expected_text.count(text) for text in _PLACEHOLDER_TEXTS
    )
    if len(findings) != added_count:
        return None
    if not (repair := result.propose_repair()):
        return "declined"
    is_exact = list_nonblank_lines(repair.text) == list_nonblank_lines(expected_text)
    return f"{'verified' if repair.is_verified else 'proposed'} {'exact' if is_exact else 'wrong'}"


def generate_file_cases(path, text, round_count):
    """Yield (generator name, (path, old text, new text, expected repair)) for spans of `text`."""
    sibling_runs, rng = list(list_sibling_runs(path, text)), random.Random(0)
    for _ in range(round_count if sibling_runs else 0):
        if sample := elide_random_spans(path, text, sibling_runs, rng):
            yield "random spans", (path, text, *sample)


def generate_history_cases(repository, edit_count):
    """Yield the same pairs as `generate_file_cases`, for the commits of `repository`."""
    rng = random.Random(0)
    for path, old_text, new_text in read_ordinary_edits(repository, edit_count):
        if old_text and len(new_text) < _MAX_TEXT_LENGTH and get_language(path).parser:
            for name, elide_text in HISTORY_GENERATORS.items():
                if elided_text := elide_text(path, old_text, new_text, rng):
                    yield name, (path, old_text, elided_text, new_text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rounds", type=int, default=10, help="samples per file")
    parser.add_argument("--history", nargs="+", default=[], metavar="CLONE")
    parser.add_argument("--edits", type=int, default=400, help="edits per history")
    options = parser.parse_args()
    generators = [
        generate_file_cases(path.name, decode_text(path.read_bytes()), options.rounds)
        for path in options.files
    ]
    generators += (generate_history_cases(clone, options.edits) for clone in options.history)
    counts_by_name = defaultdict(Counter)
    for name, case in chain.from_iterable(generators):
        if outcome := classify_repair(*case):
            counts_by_name[name][outcome] += 1
    for name, counts in sorted(counts_by_name.items()):
        summary = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
        print(f"{name}, {counts.total()} cases: {summary}")


if __name__ == "__main__":
    main()
