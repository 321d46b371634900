"""Planning and executing one rewind or undo in one workspace."""

lazy from collections.abc import Callable

from stet.errors import StetError
from stet.filetree.errors import TreeTooLargeError
from stet.storage.database import StoreError, Transaction
from stet.storage.intervals import has_open_turn_interval
from stet.storage.rewinds import (
    insert_rewind,
    list_pending_rewinds,
)
from stet.storage.turn_queries import close_turn
from stet.turns.history import load_change
from stet.turns.rewind.executor import execute_operations
from stet.turns.rewind.report import RewindReport
from stet.turns.rewind_finalization import finalize_pending_rewinds
from stet.turns.snapshot import take_snapshot
from stet.workspace import Workspace

_MAX_ATTEMPTS = 5


def run_rewind(
    workspace: Workspace,
    build_plan: Callable[[Transaction], RewindReport],
    batch: int | None,
    *,
    include_contents: bool = False,
) -> RewindReport:
    """Execute the plan as a part of `batch`. If that is None, this is a dry run."""
    for _ in range(_MAX_ATTEMPTS):
        with workspace.database.open_transaction(write=True, durable=True) as transaction:
            update_journal(transaction)
            transaction.create_savepoint()  # A dry run keeps the snapshot, but not its plan.
            report = build_plan(transaction)
            if include_contents:  # Before a dry run rolls back the merged contents.
                report.content_changes = [
                    load_change(transaction, item.path, item.old_version, item.new_version)
                    for item in report.operations
                    if not item.is_directory
                ]
            if batch is None:
                transaction.roll_back_to_savepoint()
                report.is_dry_run = True
                return report
            if not report.is_undo:
                if not report.is_partial:
                    for turn_number in report.turn_numbers:
                        close_turn(transaction, turn_number)
                if not report.operations and (report.skipped_files or report.is_partial):
                    return report  # The next rewind stays on these turns.
            rewind_id = insert_rewind(
                transaction,
                report.operations,
                report.turn_numbers,
                report.undone_rewind_id,
                batch,
                is_partial=report.is_partial,
            )
        if _execute_rewind(workspace, rewind_id, report):
            return report
    raise StetError(
        f"concurrent stet processes cancelled the rewind {_MAX_ATTEMPTS} times; no file was changed"
    )


def update_journal(transaction: Transaction) -> None:
    try:
        take_snapshot(transaction)
    except TreeTooLargeError:
        # File tool calls can still be reverted, but not the changes that only a snapshot detects.
        if has_open_turn_interval(transaction):
            raise
        finalize_pending_rewinds(transaction)


def _execute_rewind(workspace: Workspace, rewind_id: int, report: RewindReport) -> bool:
    """Return False if another process found the rewind pending and cancelled it."""
    is_executed = False
    try:
        with workspace.database.open_transaction(write=True) as transaction:
            if any(rewind.id == rewind_id for rewind in list_pending_rewinds(transaction)):
                failures = execute_operations(transaction, rewind_id, report.operations)
                report.skip_files(failures)
                is_executed = True
                finalize_pending_rewinds(transaction, failures)
    except StoreError:
        # The report must show that the files have changed. The next run finalizes the rewind.
        if not is_executed:
            raise
    return is_executed
