"""Parses the records of git's `--raw -z` diff format."""

from dataclasses import dataclass
lazy from collections.abc import Iterator


@dataclass(frozen=True)
class RawDiffRecord:
    """`old_path` differs from `new_path` for a rename or a copy."""

    old_mode: str
    new_mode: str
    old_blob_id: str
    new_blob_id: str
    old_path: str
    new_path: str


def parse_raw_diff_record(header: str, fields: Iterator[str]) -> RawDiffRecord:
    """Parse the record that starts with `header`, consuming its paths from `fields`."""
    old_mode, new_mode, old_blob_id, new_blob_id, status = header.lstrip().removeprefix(":").split()
    old_path = next(fields)
    new_path = next(fields) if status[0] in "RC" else old_path
    return RawDiffRecord(old_mode, new_mode, old_blob_id, new_blob_id, old_path, new_path)
