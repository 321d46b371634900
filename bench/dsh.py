"""The real dsh with and without the plugin. The scripted model responds without delay."""

import itertools
import statistics
import time
from contextlib import ExitStack
from functools import partial

from bench.acp_peers import MinimalEditor
from bench.harness import Row, measure_medians
from bench.hooks import read_sample, select_sample_files
from tests.e2e.dsh.agent import Dsh
from tests.e2e.scripted_model import ScriptedModel
from tests.support import Project

BASELINE_LABEL = "without the plugin"
_counter = itertools.count()


def run_benchmarks(inputs):
    with ScriptedModel() as model, ExitStack() as editors:
        guarded, unguarded = (
            Dsh(model, inputs.create_directory(), Project(inputs.create_checkout()))
            for _ in range(2)
        )
        guarded.install_stet()

        def start_editor(dsh):
            editor = MinimalEditor(
                [dsh.program, "--profile", "acp"], dsh.project.root, dsh.environment
            )
            dsh.editor = editors.enter_context(editor)

        def compare_timings(action, rounds):
            return measure_medians(
                partial(action, guarded), partial(action, unguarded), rounds=rounds
            )

        yield Row(
            "dsh starts, until a session is open", *compare_timings(start_editor, 3), BASELINE_LABEL
        )
        guarded.editor.send_prompt("the first message saves every file")
        turn_timings = compare_timings(lambda dsh: dsh.editor.send_prompt("go on"), 7)
        yield Row("dsh answers a message, in the large project", *turn_timings, BASELINE_LABEL)

        steps = {
            "runs a command that only reads": lambda: guarded.build_shell("git log -1"),
            "runs a command that writes": lambda: guarded.build_shell(
                f"echo {next(_counter)} > built"
            ),
        }
        for file in select_sample_files(guarded.project.root):
            text, line = read_sample(file)
            path = str(file.relative_to(guarded.project.root))
            for dsh in (guarded, unguarded):
                model.add_steps(dsh.build_read(path))
                dsh.editor.send_prompt("read it")
            name = f"makes a clean edit, {len(text.splitlines()):,} lines"
            steps[name] = partial(build_clean_edit, guarded, path, line)
        for name, step in steps.items():
            rounds = [[measure_step(dsh, step) for dsh in (guarded, unguarded)] for _ in range(5)]
            yield Row(
                f"dsh {name}", *map(statistics.median, zip(*rounds, strict=True)), BASELINE_LABEL
            )


def build_clean_edit(dsh, path, line):
    return dsh.build_edit(path, line, f"{line}\nlimit = {next(_counter)};")


def measure_step(dsh, step):
    """Return the median time in ms from a tool call to the model's next request."""
    timestamps = []

    def run_timed_step():
        timestamps.append(time.perf_counter())
        return step()

    dsh.model.add_steps(*[run_timed_step] * 6)
    dsh.editor.send_prompt("go on")
    assert not dsh.model.list_tool_results()[-1].startswith("Error"), dsh.model.list_tool_results()[
        -1
    ]
    return statistics.median(end - begin for begin, end in itertools.pairwise(timestamps)) * 1000
