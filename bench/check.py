"""Compares `stet check` with `git status`, and `stet check --all` with `grep`.

A change to thousands of files is compared with the CPU time of the first release.
"""

import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from bench.harness import STET, Row, measure_cpu_milliseconds, measure_medians, run

CHANGED_FILE_COUNT = 10
BULK_FILE_COUNT = 4000
RELEASED_COMMIT = "dc5543d"
SOURCE_EXTENSIONS = (".py", ".js", ".ts", ".php", ".go", ".rs", ".c", ".java", ".rb")
GREP = ["grep", "-rc", "--exclude-dir=.git", "existing code", "."]
STATUS = ["git", "status"]


def run_benchmarks(inputs):
    # On a small project both baselines take less time than Python needs to start.
    if inputs.histories[0] != inputs.large:
        yield from _measure_checks(inputs.create_checkout(inputs.histories[0]), None, None)
    yield from _measure_checks(inputs.create_checkout(), 10, 3)
    yield from _measure_scaling(inputs.create_checkout())
    yield from _measure_bulk_changes(inputs)


def _measure_checks(root, target_for_all, target_for_changed):
    def compare_commands(name, command, baseline, target, rounds):
        times = measure_medians(
            lambda: run(command, root, allowed=(0, 1)),
            lambda: run(baseline, root, allowed=(0, 1)),
            rounds=rounds,
        )
        return Row(name, *times, f"`{' '.join(baseline[:2])}`", target)

    paths = run(["git", "ls-files", "-z"], root).decode().split("\0")[:-1]
    megabytes = sum((root / path).lstat().st_size for path in paths) / 1e6
    name = f"`stet check --all`, {megabytes:.0f} MB"
    yield compare_commands(name, [STET, "check", "--all"], GREP, target_for_all, 3)

    changed_count = _revert_latest_edits(root, set(paths))
    name = f"`stet check`, {changed_count} changed files among {len(paths):,}"
    yield compare_commands(name, [STET, "check"], STATUS, target_for_changed, 15)
    run([STET, "turn", "begin"], root)
    yield compare_commands(
        f"{name}, with snapshots", [STET, "check"], STATUS, target_for_changed, 15
    )


def _measure_bulk_changes(inputs):
    released_directory = inputs.create_directory()
    archive = run(["git", "archive", RELEASED_COMMIT], Path(__file__).parent.parent)
    run(["tar", "-x"], released_directory, archive)
    released_stet = ["env", f"PYTHONPATH={released_directory}/server", sys.executable, "-m", "stet"]
    run([sys.executable, "-m", "compileall", "-q", released_directory / "server"])
    root = inputs.create_checkout()
    paths = run(["git", "ls-files", "-z"], root).decode().split("\0")
    files = [root / path for path in paths if path.endswith(SOURCE_EXTENSIONS)]
    contents = {file: file.read_bytes() for file in files[:BULK_FILE_COUNT]}
    for description, edit_content in (
        ("a new header", _add_header),
        ("a rename", _rename_identifier),
    ):
        for file, content in contents.items():
            file.write_bytes(edit_content(file, content))
        times = [
            measure_cpu_milliseconds(partial(run, [*command, "check"], root, allowed=(0, 1)))
            for command in ([STET], released_stet)
        ]
        name = f"`stet check`, CPU time, {description} in {len(contents):,} files"
        yield Row(name, *times, RELEASED_COMMIT, 0.25)


def _add_header(file, content):
    delimiter = b"#" if file.suffix in (".py", ".rb") else b"//"
    return delimiter + b" SPDX-License-Identifier: MIT\n" + content


def _rename_identifier(file, content):
    """Rename the most frequent compound name. A file without one gets a header."""
    names = Counter(re.findall(rb"\b[a-z]+[_A-Z]\w+", content))
    for name, _ in names.most_common(1):
        return re.sub(rb"\b%s\b" % name, name + b"2", content)
    return _add_header(file, content)


def _measure_scaling(root):
    """Time each command on N and on 10 N damaged files, each without its second half."""
    paths = run(["git", "ls-files", "-z"], root).decode().split("\0")
    files = [root / path for path in paths if path.endswith(SOURCE_EXTENSIONS)]
    files = [file for file in files if 2_000 < file.lstat().st_size < 20_000][
        : 10 * CHANGED_FILE_COUNT
    ]
    for file in files:
        lines = file.read_bytes().splitlines(keepends=True)
        file.write_bytes(b"".join([*lines[: len(lines) // 2], b"// ... existing code ...\n"]))
    sample_files = files[::10]
    for command in (["check"], ["restore", "--diff"]):
        times = measure_medians(
            *(
                partial(run, [STET, *command, *selected_files], root, allowed=(0, 1))
                for selected_files in (files, sample_files)
            ),
            rounds=3,
        )
        name = f"`stet {' '.join(command)}`, {len(files)} damaged files"
        yield Row(name, *times, f"for {len(sample_files)}", 10)


def _revert_latest_edits(root, tracked_paths):
    """Create real edits by reverting the most recently changed source files."""
    log = ["git", "log", "-200", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=M"]
    previous_blob_ids = {}
    for line in run([*log, "--format="], root).decode().splitlines():
        header, _, path = line.partition("\t")
        if (
            path.endswith(SOURCE_EXTENSIONS)
            and path in tracked_paths
            and len(previous_blob_ids) < CHANGED_FILE_COUNT
        ):
            previous_blob_ids.setdefault(path, header.split()[2])
    for path, blob_id in previous_blob_ids.items():
        (root / path).write_bytes(run(["git", "cat-file", "blob", blob_id], root))
    return len(previous_blob_ids) or _delete_middle_lines(root, tracked_paths)


def _delete_middle_lines(root, tracked_paths):
    """For a clone without history: delete the middle line of evenly spaced source files."""
    paths = sorted(path for path in tracked_paths if path.endswith(SOURCE_EXTENSIONS))
    selected_paths = paths[:: max(1, len(paths) // CHANGED_FILE_COUNT)][:CHANGED_FILE_COUNT]
    for path in selected_paths:
        lines = (root / path).read_bytes().splitlines(keepends=True)
        del lines[len(lines) // 2 : len(lines) // 2 + 1]
        (root / path).write_bytes(b"".join(lines))
    return len(selected_paths)
