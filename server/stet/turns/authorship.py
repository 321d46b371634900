"""Which content a conversation wrote, and which others did.

A line belongs to whoever's change first put it into the file. So the user's lines stay the user's
when an agent stashes and pops them, moves or copies their file, or revises them, as a formatter
or a renaming does.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
lazy from collections.abc import Iterable, Set

from stet.storage.attribution import JournalEntry, list_call_times
from stet.storage.blobs import load_blob
from stet.storage.database import StoreError, Transaction
from stet.storage.journal import FileVersion
from stet.storage.turn_queries import list_turn_records
from stet.storage.turns import resolve_conversation_id
from stet.storage.versions import get_first_paths
from stet.turns.attribution import list_own_entries
lazy from stet.workspace import Workspace


class LineReplacement(NamedTuple):
    """The lines that one change removed from a file, and the conversation's lines that it added."""

    removed_lines: set[bytes]
    added_lines: set[bytes]


@dataclass
class Authorship:
    """What a conversation contributed to one file. Lines are stripped, and never blank."""

    is_changed: bool = False
    is_created: bool = False
    own_lines: set[bytes] = field(default_factory=set)
    replacements: list[LineReplacement] = field(default_factory=list)

    def list_foreign_lines(
        self, content: bytes, held_lines: Set[bytes] = frozenset()
    ) -> list[bytes]:
        """Return the lines of `content` that others wrote, and that `held_lines` lacks.

        The conversation's revision of such a line counts as one too.
        """
        revised_lines: set[bytes] = set()

        def is_foreign(line: bytes) -> bool:
            return line not in held_lines and (line not in self.own_lines or line in revised_lines)

        for removed_lines, added_lines in self.replacements:
            new_lines = _select_revised_lines(filter(is_foreign, removed_lines), added_lines)
            if new_lines and new_lines <= held_lines:  # The revisions up to here were committed.
                revised_lines.clear()
            else:
                revised_lines |= new_lines
        return list(filter(is_foreign, split_significant_lines(content)))

    def is_own_content(self, content: bytes) -> bool:
        return not self.list_foreign_lines(content)


def read_authorship(
    workspace: Workspace, session_id: str, paths: Iterable[str]
) -> dict[str, Authorship]:
    """Map each of `paths` to the conversation's part in it, as of the last observation."""
    if not workspace.database.is_created:
        return {path: Authorship() for path in paths}
    with workspace.database.open_transaction() as transaction:
        reader = _AuthorshipReader(transaction, session_id)
        return {path: reader.read_path(path) for path in paths}


def list_call_periods(workspace: Workspace, session_id: str) -> list[tuple[float, float]]:
    """Return the start and end, in seconds, of each finished tool call of a conversation."""
    if not workspace.database.is_created:
        return []
    with workspace.database.open_transaction() as transaction:
        return list_call_times(transaction, resolve_conversation_id(transaction, session_id))


def list_paths_created_by_others(workspace: Workspace, session_id: str, since: float) -> set[str]:
    """Return the paths that other conversations created, in turns that ran at or after `since`."""
    if not workspace.database.is_created:
        return set()
    with workspace.database.open_transaction() as transaction:
        conversation_id = resolve_conversation_id(transaction, session_id)
        turn_numbers = [
            turn.number
            for turn in list_turn_records(transaction, None)
            if turn.conversation_id != conversation_id and (turn.ended_at or since) >= since
        ]
        entries = list_own_entries(transaction, turn_numbers)
    return {entry.path for entry in entries if entry.old_version.is_absent}


class _AuthorshipReader:
    def __init__(self, transaction: Transaction, session_id: str) -> None:
        self._transaction = transaction
        self._results: dict[str, Authorship] = {}
        self._entries_by_path: dict[str, list[JournalEntry]] = {}
        turns = list_turn_records(transaction, resolve_conversation_id(transaction, session_id))
        entries = list_own_entries(transaction, [turn.number for turn in turns])
        for entry in entries:
            self._entries_by_path.setdefault(entry.path, []).append(entry)
        blob_hashes = {entry.new_version.blob_hash or "" for entry in entries}
        self._first_paths = get_first_paths(transaction, blob_hashes) if entries else {}

    def read_path(self, path: str) -> Authorship:
        if path in self._results:
            return self._results[path]
        authorship = self._results[path] = Authorship()
        entries = self._entries_by_path.get(path, [])
        authorship.is_changed = bool(entries)
        authorship.is_created = bool(entries) and entries[0].old_version.is_absent
        known_lines: set[bytes] = set()
        previous_lines: set[bytes] = set()
        previous_version = None
        for entry in entries:
            if entry.old_version != previous_version:
                if (old_lines := self._load_lines(entry.old_version)) is None:
                    break  # Without the old content, no line is known to be new.
                known_lines |= old_lines
                previous_lines = old_lines
            if (new_lines := self._load_lines(entry.new_version)) is None:
                previous_version = entry.new_version
                continue
            added_lines = new_lines - known_lines
            source_path = self._first_paths.get(entry.new_version.blob_hash or "", path)
            if source_path != path:  # A move or a copy.
                source = self.read_path(source_path)
                added_lines &= source.own_lines
                authorship.replacements += source.replacements
                authorship.is_created &= added_lines == new_lines - known_lines
            authorship.own_lines |= added_lines
            authorship.replacements.append(
                LineReplacement(
                    previous_lines - new_lines, (new_lines - previous_lines) & authorship.own_lines
                )
            )
            known_lines |= new_lines
            previous_version, previous_lines = entry.new_version, new_lines
        return authorship

    def _load_lines(self, version: FileVersion) -> set[bytes] | None:
        """Return None if the content was never saved, or was deleted to meet the budget."""
        if version.is_absent:
            return set()
        try:
            return set(
                split_significant_lines(load_blob(self._transaction, version.blob_hash or ""))
            )
        except StoreError:
            return None


def _select_revised_lines(old_lines: Iterable[bytes], new_lines: set[bytes]) -> set[bytes]:
    """Return the `new_lines` that consist mainly of words of `old_lines`.

    There are none if `new_lines` lack most of those words: they replace `old_lines`.
    """
    old_words = _extract_words(b" ".join(old_lines))
    if not old_words or not _has_most_words(_extract_words(b" ".join(new_lines)), old_words):
        return set()
    return {line for line in new_lines if _has_most_words(old_words, _extract_words(line))}


def _extract_words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"[\w\x80-\xff]+", text))


def _has_most_words(words: set[bytes], expected_words: set[bytes]) -> bool:
    return 2 * len(words & expected_words) >= len(expected_words) > 0


def split_significant_lines(content: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, content.splitlines())))
