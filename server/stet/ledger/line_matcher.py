"""Finds where a shell line runs an entry's command, and what else in it may change the anchors."""

import os
import time
from functools import cached_property
from itertools import product

from stet.ledger.anchors import AnchorHasher, is_within_anchor
from stet.ledger.models import MASK, JsonObject
from stet.shell.commands import SimpleCommand, list_commands
from stet.shell.comparison import (
    get_command_family,
    get_primary_commands,
    has_irregular_whitespace,
    is_same_command,
    list_significant_whitespace,
    matches_command_pattern,
    strip_quotes,
)
from stet.shell.effects import is_read_only_command, may_set_variables
from stet.shell.parser import is_single_command
from stet.shell.spellings import list_alternative_words
from stet.shell.wrappers import normalize_command
from stet.text import normalize_unicode
lazy from stet.ledger.command_keys import find_key_occurrences

# The consecutive commands of a line that repeat an entry's command or commands.
type Occurrence = list[SimpleCommand]

_PARSE_BUDGET_SECONDS = 3.0  # for all recorded lines together, since a ledger is untrusted input
# The program or its module did not start.
_LAUNCH_EXIT_CODES = (126, 127, 9009)
_LAUNCH_ERROR_PHRASES = (
    *("command not found", ": not found", "is not recognized", "bad interpreter"),
    "no module named",
)


def has_failed_spelling(entry: JsonObject, command: SimpleCommand) -> bool:
    """False if another spelling may be the fix, as `python3` is when `python` is not found."""
    recorded_program = (entry["family"] or "").partition(" ")[0]
    if normalize_unicode(recorded_program) == normalize_unicode(command.program):
        return True
    text = " ".join(entry[key] or "" for key in ("title", "excerpt", "why")).lower()
    return entry["exitCode"] not in _LAUNCH_EXIT_CODES and not any(
        phrase in text for phrase in _LAUNCH_ERROR_PHRASES
    )


class LineMatcher:
    """Compares one shell line with many entries. The line is parsed only if one could match."""

    def __init__(self, hasher: AnchorHasher, directory: str, line: str, shell: str) -> None:
        self._hasher = hasher
        self._directory = directory
        self._line = line
        self._shell = shell
        self._normalized_line = normalize_command(line)
        self._searchable_text = " ".join([strip_quotes(line), *list_alternative_words(line)])
        self._remaining_parse_seconds = _PARSE_BUDGET_SECONDS

    @cached_property
    def _commands(self) -> list[SimpleCommand]:
        return list_commands(self._line, self._directory, self._shell)

    @cached_property
    def _families(self) -> set[str]:
        return set(map(get_command_family, self._commands))

    def has_same_family(self, entry: JsonObject) -> bool:
        return self._mentions_program(entry) and entry["family"] in self._families

    def runs_in_entry_directory(self, entry: JsonObject) -> bool:
        return any(
            self._is_same_directory(entry["cwd"], command.directory)
            for command in get_primary_commands(self._commands)
        )

    def find_occurrences(self, entry: JsonObject) -> list[Occurrence]:
        """Return every occurrence of the entry's command in the line.

        A masked command is matched by its private keys. Without one, a mask matches any value.
        """
        if not entry["normalized"] or not self._mentions_program(entry):
            return []
        if MASK in entry["normalized"] and not self.is_unconfirmed(entry):
            occurrences = self._find_confirmed_occurrences(entry)
        else:
            occurrences = [
                occurrence
                for occurrence in self._find_candidate_occurrences(entry)
                if self._has_same_whitespace(entry, occurrence)
            ]
        return [
            occurrence
            for occurrence in occurrences
            if self._shell != "bash" or has_failed_spelling(entry, occurrence[0])
        ]

    def is_unconfirmed(self, entry: JsonObject) -> bool:
        """Whether the entry's command is masked, and this machine does not know the real one."""
        return MASK in entry["normalized"] and not self._list_command_keys(entry)

    def find_earlier_change(
        self, command: SimpleCommand, anchor_paths: list[str]
    ) -> SimpleCommand | None:
        """Return a command before `command` that may change an anchor.

        If there are no `anchor_paths`, return one that may set a variable.
        """
        earlier_commands = self._commands[: self._commands.index(command)]
        if not anchor_paths:
            return next(filter(may_set_variables, earlier_commands), None)
        for earlier_command in earlier_commands:
            if not is_read_only_command(earlier_command) or self._may_redirect_to_anchor(
                earlier_command, anchor_paths
            ):
                return earlier_command
        return None

    def has_later_change(self, command: SimpleCommand, anchor_paths: list[str]) -> bool:
        """Whether a command after `command` may change an anchor.

        The later stages of a pipeline are assumed only to process output.
        """
        return any(
            (later_command.operator != "|" and not is_read_only_command(later_command))
            or self._may_redirect_to_anchor(later_command, anchor_paths)
            for later_command in self._commands[self._commands.index(command) + 1 :]
        )

    def _list_command_keys(self, entry: JsonObject) -> list[str]:
        return self._hasher.private_fingerprints.list_command_keys(entry["id"])

    def _find_confirmed_occurrences(self, entry: JsonObject) -> list[Occurrence]:
        keys = self._list_command_keys(entry)
        if self._shell == "bash":
            commands = get_primary_commands(self._commands)
            return [
                occurrence
                for key in keys
                for occurrence in find_key_occurrences(self._hasher, commands, key)
            ]
        # Recording parses every line as Bash, and any other line is matched whole.
        commands = get_primary_commands(list_commands(self._line, self._directory))
        is_match = any(
            commands in find_key_occurrences(self._hasher, commands, key) for key in keys
        )
        return [self._commands] if is_match else []

    def _mentions_program(self, entry: JsonObject) -> bool:
        """A prefilter that needs no parsing."""
        program = (entry["family"] or "").partition(" ")[0].partition(MASK)[0]
        return normalize_unicode(program) in self._searchable_text or program == "cd"

    def _contains_words(self, text: str) -> bool:
        """A prefilter that needs no parsing."""
        words = strip_quotes(text).replace(MASK, " ").split()
        return all(map(self._searchable_text.__contains__, words))

    def _find_candidate_occurrences(self, entry: JsonObject) -> list[Occurrence]:
        recorded_line = entry["command"] or ""
        expected_text = entry["normalized"]
        if expected_text.startswith("-"):  # dsh-deadend stores `sudo -u me make` as `-u me make`
            expected_text = normalize_command(recorded_line)
        if (
            is_single_command(expected_text)
            and "\n" not in recorded_line
            and not self._contains_words(expected_text)
        ):
            return []
        occurrences = [
            [command]
            for command in self._commands
            if self._matches_command(expected_text, command)
            and self._is_same_directory(entry["cwd"], command.directory)
        ]
        if occurrences or is_single_command(recorded_line or expected_text):
            return occurrences
        if self._matches_line(expected_text) and self._is_same_directory(
            entry["cwd"], self._directory
        ):
            return [get_primary_commands(self._commands)]
        if self._shell == "bash":
            return self._find_sequence_occurrences(entry)
        # Recording parses every line as Bash, so `cwd` may be the target of the line's own `cd`.
        if self._matches_line(normalize_command(recorded_line)):
            bash_commands = get_primary_commands(list_commands(self._line, self._directory))
            if self._is_same_directory(entry["cwd"], bash_commands[0].directory):
                return [self._commands]
        return []

    def _find_sequence_occurrences(self, entry: JsonObject) -> list[Occurrence]:
        """Find the occurrences of an entry with several commands, such as `make clean && make`."""
        commands = get_primary_commands(self._commands)
        recorded_commands = self._parse_recorded_line(entry)
        matches_any_directory = entry["cwd"] is None and not any(
            command.changes_directory for command in recorded_commands
        )
        expected_commands = get_primary_commands(recorded_commands)

        def is_repetition(expected: SimpleCommand, actual: SimpleCommand) -> bool:
            # No directory resolves to "..", so an unknown directory matches nothing.
            directory = self._hasher.resolve_path(expected.directory) or ".."
            return (
                (expected is expected_commands[0] or expected.operator == actual.operator)
                and self._matches_command(expected.get_recorded_form(entry["exitCode"]), actual)
                and self._is_same_directory(
                    None if matches_any_directory else directory, actual.directory
                )
            )

        length = len(expected_commands)
        windows = (commands[index : index + length] for index in range(len(commands) - length + 1))
        return [
            window
            for window in windows
            if window and all(map(is_repetition, expected_commands, window, strict=True))
        ]

    def _parse_recorded_line(self, entry: JsonObject) -> list[SimpleCommand]:
        """Return the commands of the entry's line, or none once the parse budget is exhausted."""
        if self._remaining_parse_seconds < 0:
            return []
        directory = os.path.join(self._hasher.root, entry["cwd"] or ".")
        start_time = time.monotonic()
        commands = list_commands(entry["command"] or entry["normalized"], directory, self._shell)
        self._remaining_parse_seconds -= time.monotonic() - start_time
        return commands

    def _has_same_whitespace(self, entry: JsonObject, occurrence: Occurrence) -> bool:
        """Compare what `normalized` omits, because indenting an inline script may be the fix."""
        recorded_line = entry["command"] or ""
        actual_texts = [command.layers[0] for command in occurrence]
        expected_texts = []
        if has_irregular_whitespace(recorded_line):
            recorded_commands = get_primary_commands(self._parse_recorded_line(entry))
            expected_texts = [command.layers[0] for command in recorded_commands]
        return _collect_whitespace(actual_texts) == _collect_whitespace(expected_texts)

    def _matches_line(self, stored_text: str) -> bool:
        return self._matches_text(stored_text, self._normalized_line, self._directory)

    def _matches_command(self, stored_text: str, command: SimpleCommand) -> bool:
        return any(
            self._matches_text(stored_text, normalize_command(layer), command.directory)
            for layer in command.layers
        )

    def _matches_text(self, stored_text: str, text: str, directory: str | None) -> bool:
        if MASK in stored_text:
            return matches_command_pattern(stored_text, text, MASK)
        return is_same_command(stored_text, text, directory)

    def _is_same_directory(self, entry_directory: str | None, directory: str | None) -> bool:
        """An entry with no directory matches in every directory of the workspace."""
        resolved_directory = self._hasher.resolve_path(directory)
        if entry_directory:
            return resolved_directory == entry_directory
        return resolved_directory is not None or directory is None

    def _may_redirect_to_anchor(self, command: SimpleCommand, anchor_paths: list[str]) -> bool:
        output_paths = filter(None, map(self._hasher.resolve_path, command.output_paths))
        resolved_anchor_paths = filter(None, map(self._hasher.resolve_path, anchor_paths))
        return None in command.output_paths or any(
            is_within_anchor(output_path, anchor_path)
            for output_path, anchor_path in product(output_paths, resolved_anchor_paths)
        )


def _collect_whitespace(texts: list[str]) -> list[str]:
    return [whitespace for text in texts for whitespace in list_significant_whitespace(text)]
