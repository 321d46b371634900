"""Times every feature beside its baseline: python -m bench --large CLONE [--history CLONE]..."""

import argparse
import compileall
import importlib
import os
import platform
import tempfile
from pathlib import Path

from bench.harness import Inputs

TOPICS = [
    "guard",
    "repair",
    "check",
    "server",
    "ledger",
    "turns",
    "history",
    "hooks",
    "commands",
    "dsh",
    "acp",
    "soak",
]


def format_row(row):
    unit = f" {row.unit}" if row.baseline is None else "×"
    baseline = "" if row.baseline is None else f"{row.baseline:.4g} {row.unit} {row.baseline_name}"
    ratio = "" if row.baseline is None else f"{row.score:.3g}×"
    target = ""
    if row.target is not None:
        target = f"{row.target:g}{unit} {'met' if row.score <= row.target else '**missed**'}"
    return f"| {row.name} | {row.value:.4g} {row.unit} | {baseline} | {ratio} | {target} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=TOPICS, help=" ".join(TOPICS))
    parser.add_argument("--large", type=Path, required=True, help="a project of about 8,000 files")
    parser.add_argument("--history", type=Path, action="append", help="a project's commits")
    options = parser.parse_args()
    # An installed stet has bytecode, even under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(Path(__file__).parent.parent / "server", quiet=1)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Path | stet | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    for topic in options.topics:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["STET_HOME"] = os.path.join(scratch, "stet-home")
            histories = [path.resolve() for path in options.history or [options.large]]
            inputs = Inputs(options.large.resolve(), histories, Path(scratch))
            for row in importlib.import_module(f"bench.{topic}").run_benchmarks(inputs):
                print(format_row(row), flush=True)


main()
