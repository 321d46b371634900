"""The events that a turn's summary reports."""

import json
from enum import StrEnum, auto
lazy from collections.abc import Iterable
lazy from typing import Any

lazy from stet.storage.database import Transaction


class TurnEventKind(StrEnum):
    DISCARD = auto()
    # A discard that was declined, failed or was undone before its turn ended.
    RESOLVED_DISCARD = auto()
    CONFIRMED_RETRY = auto()


def add_turn_events(
    transaction: Transaction, turn_number: int, kind: TurnEventKind, values: Iterable[object]
) -> None:
    """Add the `values` that the turn does not have yet."""
    rows = [(turn_number, kind.value, json.dumps(value)) for value in values]
    transaction.connection.executemany("INSERT OR IGNORE INTO turn_event VALUES (?, ?, ?)", rows)


def delete_turn_events(transaction: Transaction, turn_number: int, kind: TurnEventKind) -> None:
    query = "DELETE FROM turn_event WHERE turn = ? AND kind = ?"
    transaction.connection.execute(query, (turn_number, kind.value))


def list_turn_events(
    transaction: Transaction, turn_number: int | None, kind: TurnEventKind
) -> list[Any]:
    """Return the values, oldest first. A `turn_number` of None selects all turns."""
    query = "SELECT data FROM turn_event WHERE turn = coalesce(?, turn) AND kind = ? ORDER BY rowid"
    return [
        json.loads(data)
        for (data,) in transaction.connection.execute(query, (turn_number, kind.value))
    ]
