"""Checks many files in batches, on all cores."""

import os
from contextlib import contextmanager
from itertools import batched
lazy import multiprocessing
lazy import signal
lazy from collections.abc import Callable, Iterator, Mapping, Sequence
lazy from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
lazy from threading import Thread

from stet.errors import StetError
from stet.workspace import Workspace
lazy from stet.check.report import CheckReport

_BATCH_SIZE = 100  # files per task
_MIN_PARALLEL_BATCHES = 3

type BatchChecker = Callable[[Sequence[str]], CheckReport]
# Receives the number of checked files and the total.
type ProgressCallback = Callable[[int, int], None]

_worker_checker: BatchChecker  # Set once in each worker process.


@contextmanager
def start_batches(
    workspace: Workspace,
    create_checker: Callable[[Workspace], BatchChecker],
    paths: Sequence[str],
    report_progress: ProgressCallback | None = None,
) -> Iterator[Iterator[CheckReport]]:
    """Yield an iterator over the report of each batch of `paths`, in order.

    `create_checker` must be picklable, and is called once in each process. Workers start
    immediately, so they run while the caller does other work.
    """
    batches = list(batched(paths, _BATCH_SIZE, strict=False))

    def track_progress(reports: Iterator[CheckReport]) -> Iterator[CheckReport]:
        for batch_count, report in enumerate(reports, 1):
            if report_progress:
                report_progress(min(batch_count * _BATCH_SIZE, len(paths)), len(paths))
            yield report

    if len(batches) < _MIN_PARALLEL_BATCHES or os.process_cpu_count() == 1:
        yield track_progress(map(create_checker(workspace), batches))
        return
    # The default, a fork server, would start one more interpreter and hide the workers' CPU time.
    executor = ProcessPoolExecutor(
        mp_context=multiprocessing.get_context("spawn"),
        initializer=_initialize_worker,
        initargs=(workspace.root, workspace.overrides, create_checker),
    )
    try:
        yield track_progress(executor.map(_check_batch_in_worker, batches))
    except BrokenExecutor as error:
        raise StetError("a worker process was killed, possibly for lack of memory") from error
    finally:
        executor.shutdown(cancel_futures=True)


def _initialize_worker(
    root: str,
    overrides: Mapping[str, object] | None,
    create_checker: Callable[[Workspace], BatchChecker],
) -> None:
    """Leave SIGINT to the parent process, and exit when the parent does."""
    global _worker_checker

    def exit_after_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=exit_after_parent, daemon=True).start()
    _worker_checker = create_checker(Workspace(root, overrides))


def _check_batch_in_worker(paths: Sequence[str]) -> CheckReport:
    return _worker_checker(paths)
