"""Snapshots compared with the usual method: a shadow repository with `git add -A && git commit`."""

import itertools
import os
import shutil
import statistics
import time
from functools import partial

from bench.harness import STET, Row, measure_medians, measure_milliseconds, run
from bench.hooks import list_tracked_files, measure_call
from stet.storage.database import get_stores_directory
from stet.turns.rewind.service import rewind_conversation
from stet.turns.tool_calls import begin_write_call, end_write_call
from stet.workspace import Workspace
from tests.lsp.client import Client

SHADOW = "shadow git"
MONOREPO_FILE_COUNT = 80_000
GIT_OPTIONS = "-c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0".split()


class ShadowRepository:
    def __init__(self, inputs, tree):
        self.tree = tree
        self.git = ["git", f"--git-dir={inputs.create_directory()}", f"--work-tree={tree}"]
        self.git += GIT_OPTIONS
        run([*self.git, "init", "-q"])

    def commit_all(self):
        run([*self.git, "add", "-A"], cwd=self.tree)
        run([*self.git, "commit", "-q", "--allow-empty", "-m", "turn"], cwd=self.tree)


def run_benchmarks(inputs):
    yield from _measure_snapshots(inputs, inputs.large, targets=(0.25, 1, 1.5))
    if inputs.histories[0] != inputs.large:
        yield from _measure_snapshots(inputs, inputs.histories[0], targets=(None, None, None))
    yield _measure_shell_hooks(inputs)


def _measure_shell_hooks(inputs):
    """Time both hooks of a command in a repository of hard-linked copies of the large project."""
    source, root = inputs.create_checkout(), inputs.create_directory()
    copy_count = round(MONOREPO_FILE_COUNT / len(list_tracked_files(source)))
    ignore_git = shutil.ignore_patterns(".git")
    for index in range(copy_count):
        shutil.copytree(
            source,
            root / f"project{index}",
            symlinks=True,
            ignore=ignore_git,
            copy_function=os.link,
        )
    _flush_disk_writes()
    git = ["git", *GIT_OPTIONS]
    for arguments in (["init"], ["add", "-A"], ["commit", "-qm", "copies"]):
        run([*git, *arguments], root)

    def append_output():
        with open(root / "built.txt", "a") as file:
            file.write("built\n")

    run_git_status = partial(run, ["git", "status"], root)
    before_ms, after_ms, baseline_ms = measure_call(
        root, "Bash", {"command": "make"}, append_output, run_git_status
    )
    name = f"Both hooks of a shell call, {len(list_tracked_files(root)):,} files"
    return Row(name, before_ms + after_ms, baseline_ms, "`git status`", 2)


def _measure_snapshots(inputs, source, targets):
    tree = inputs.create_checkout(source)
    files = [tree / os.fsdecode(p) for p in run(["git", "ls-files", "-z"], tree).split(b"\0")[:-1]]
    files = [file for file in files if file.is_file()]
    size = f"{len(files):,} files, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB"
    _flush_disk_writes()

    def begin_turn():
        run([STET, "turn", "begin"], cwd=tree)

    stet_times, shadow_times = [], []
    for _ in range(3):
        shutil.rmtree(get_stores_directory(), ignore_errors=True)
        shadow = ShadowRepository(inputs, tree)
        for action, times in ((begin_turn, stet_times), (shadow.commit_all, shadow_times)):
            _flush_disk_writes()
            times.append(measure_milliseconds(action))
    first_medians = map(statistics.median, (stet_times, shadow_times))
    yield Row(f"First snapshot, {size}", *first_medians, SHADOW, targets[0])

    edited_files = itertools.cycle(files[:: len(files) // 50 + 1])

    def prepend_edit(action):
        def edit_and_run():
            with next(edited_files).open("ab") as file:
                file.write(b"\n")
            action()

        return edit_and_run

    client = Client(tree)
    try:
        actions = (lambda: client.execute_command("stet.turn.begin"), begin_turn, shadow.commit_all)
        server_time, process_time, shadow_time = measure_medians(*map(prepend_edit, actions))
    finally:
        client.stop()
    yield Row(
        f"Later snapshot through the server, {size}", server_time, shadow_time, SHADOW, targets[1]
    )
    yield Row(
        f"Later snapshot as a new process, {size}", process_time, shadow_time, SHADOW, targets[2]
    )

    workspace = Workspace(str(tree))

    def record_write_call():
        file = next(edited_files)
        content = file.read_bytes() + b"\n"
        begin_write_call(workspace, "bench", "call", {str(file): content})
        file.write_bytes(content)
        end_write_call(workspace, "bench", "call")

    run([STET, "turn", "end"], cwd=tree)
    yield Row(f"Recording a file tool's call, {size}", *measure_medians(record_write_call))
    yield Row(
        f"Rewinding that turn, {size}", measure_milliseconds(lambda: rewind_conversation(workspace))
    )
    workspace.close()


def _flush_disk_writes():
    if hasattr(os, "sync"):
        os.sync()
    time.sleep(1)
