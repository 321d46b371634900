"""Findings that were accepted as intended."""

import os
from dataclasses import dataclass
lazy from collections.abc import Iterable

from stet.text import decode_text, encode_text
lazy from stet.storage.database import Transaction

_COLUMNS = (
    "path, accepted_ns, rule, line, summary, finding_text, line_above, line_below, lost_lines,"
    " missing_lines"
)


@dataclass(frozen=True)
class Acceptance:
    """An accepted finding. `id` is 0 until it is stored.

    `line` and `summary` are for display; an acceptance from store version 1 has no `line`.
    `finding_text` is empty if the finding is identified by its `lost_lines` alone.
    `missing_lines` are those of the finding's lost lines that the accepted text lacked entirely.
    """

    path: str
    accepted_ns: int
    rule: str
    line: int | None
    summary: str
    finding_text: str
    line_above: str
    line_below: str
    lost_lines: frozenset[str]
    missing_lines: frozenset[str]
    id: int = 0


def insert_acceptance(transaction: Transaction, acceptance: Acceptance) -> int:
    """Return the id of the new row."""
    texts = (
        acceptance.summary,
        acceptance.finding_text,
        acceptance.line_above,
        acceptance.line_below,
        "\n".join(sorted(acceptance.lost_lines)),
        "\n".join(sorted(acceptance.missing_lines)),
    )
    cursor = transaction.connection.execute(
        f"INSERT INTO accepted_finding ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            os.fsencode(acceptance.path),
            acceptance.accepted_ns,
            str(acceptance.rule),
            acceptance.line,
            *map(encode_text, texts),
        ),
    )
    return cursor.lastrowid or 0


def read_acceptances(transaction: Transaction, path: str | None) -> list[Acceptance]:
    """Return the acceptances of `path`, or of all files if it is None, by path and line."""
    condition, parameters = ("", ()) if path is None else ("WHERE path = ?", (os.fsencode(path),))
    rows = transaction.connection.execute(
        f"SELECT id, {_COLUMNS} FROM accepted_finding {condition} ORDER BY path, line, id",
        parameters,
    )
    acceptances = []
    for row_id, encoded_path, accepted_ns, rule, line, *blobs in rows:
        summary, finding_text, line_above, line_below, *line_lists = map(decode_text, blobs)
        lost_lines, missing_lines = (frozenset(lines.split("\n")) - {""} for lines in line_lists)
        acceptances.append(
            Acceptance(
                os.fsdecode(encoded_path),
                accepted_ns,
                rule,
                line,
                summary,
                finding_text,
                line_above,
                line_below,
                lost_lines,
                missing_lines,
                row_id,
            )
        )
    return acceptances


def delete_acceptances(transaction: Transaction, acceptance_ids: Iterable[int]) -> None:
    transaction.connection.executemany(
        "DELETE FROM accepted_finding WHERE id = ?", [(row_id,) for row_id in acceptance_ids]
    )
