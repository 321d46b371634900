"""`stet history PATH` after many turns, compared with starting Python."""

from bench.harness import BARE_PYTHON, STET, Row, measure_medians, run
from stet.storage.turns import Reporter
from stet.turns.lifecycle import begin_turn
from stet.turns.tool_calls import begin_write_call, end_write_call
from stet.workspace import Workspace

TURN_COUNT = 2000


def run_benchmarks(inputs):
    root = inputs.create_directory()
    with Workspace(str(root)) as workspace:
        for number in range(TURN_COUNT):
            begin_turn(workspace, "bench", f"message {number}", Reporter.AGENT)
            files = [root / "every_turn.py", root / f"module_{number % 20}.py"]
            content = f"VALUE = {number}\n".encode() * 200
            begin_write_call(workspace, "bench", "call", {str(file): content for file in files})
            for file in files:
                file.write_bytes(content)
            end_write_call(workspace, "bench", "call")
    for path, version_count in (("module_0.py", TURN_COUNT // 20), ("every_turn.py", TURN_COUNT)):
        medians = measure_medians(
            lambda path=path: run([STET, "history", path], cwd=root), lambda: run(BARE_PYTHON)
        )
        name = f"`stet history PATH`, {TURN_COUNT:,} turns, {version_count:,} versions"
        yield Row(name, *medians, "python -c 'import json'", 2.5)
