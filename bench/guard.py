"""Times the in-process analysis of ordinary commits against parsing both versions of each file."""

import statistics
from functools import partial

from bench.harness import Row, measure_milliseconds
from bench.histories import read_ordinary_edits
from stet.analysis.analyzer import analyze_change
from stet.analysis.source import TextChange
from stet.settings import Settings
from stet.syntax.languages import get_language
from stet.syntax.tree_sitter_backend import load_grammar
from stet.text import encode_text

EDITS_PER_HISTORY = 1500


def analyze_edit(edit, settings):
    return analyze_change(TextChange(*edit), settings)


def run_benchmarks(inputs):
    settings = Settings()
    analysis_times, parse_times = [], []
    for repository in inputs.histories:
        edits = read_ordinary_edits(repository, EDITS_PER_HISTORY)
        edits = [edit for edit in edits if get_language(edit[0]).parser]
        analysis_times += [
            measure_milliseconds(partial(analyze_edit, edit, settings)) for edit in edits
        ]
        for path, *texts in edits:
            parser, _ = load_grammar(get_language(path).name)
            contents = [encode_text(text or "") for text in texts]
            parse_times.append(
                sum(measure_milliseconds(partial(parser.parse, data)) for data in contents)
            )
    for name, aggregate, target in (
        (f"Analyze {len(analysis_times)} ordinary edits", sum, 1 / 4),
        ("Analyze the median edit", statistics.median, 1 / 25),
    ):
        baseline_time = aggregate(parse_times)
        yield Row(name, aggregate(analysis_times), baseline_time, "to parse both versions", target)
