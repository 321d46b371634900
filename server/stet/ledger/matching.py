"""Looks up a shell line, a log or a title in the ledger. A lookup writes nothing."""

import os
import re

from stet.errors import UsageError
from stet.ledger.anchors import AnchorHasher, EntryStatus
from stet.ledger.file import find_ledger_root, load_ledger
from stet.ledger.line_matcher import LineMatcher, Occurrence
from stet.ledger.models import EntryState, JsonObject
lazy from stet.ledger.command_keys import compute_command_key
lazy from stet.ledger.fingerprint import LogFingerprint
lazy from stet.ledger.log_matcher import LogMatcher

# The values of `strength` in the JSON result.
_RELATED, _SAME_COMMAND, _SAME_FAILURE = 1, 2, 3
_UNCONFIRMED_REASON = "its masked values are unknown on this machine until it is recorded here"
_SHELLS = ("bash", "powershell")


class EntryMatch(EntryStatus):
    """An entry that matches a query.

    `determines_exit_code` is true if the line exits with 0 only when the entry's command ran and
    did. `may_change_before` and `may_change_after` are true if another command of the line could
    change an anchor before or after the entry's command. `unconfirmed_key` is set if the line
    matches a masked command whose real values are unknown, and is the key of the line's values.
    """

    __slots__ = (
        "determines_exit_code",
        "may_change_after",
        "may_change_before",
        "reasons",
        "strength",
        "unconfirmed_key",
    )

    def __init__(
        self, hasher: AnchorHasher, entry: JsonObject, strength: int, reasons: list[str]
    ) -> None:
        super().__init__(hasher, entry)
        self.strength = strength
        self.reasons = reasons
        self.determines_exit_code = self.may_change_before = self.may_change_after = False
        self.unconfirmed_key: str | None = None

    def apply_line_context(self, matcher: LineMatcher, occurrences: list[Occurrence]) -> None:
        """Set the fields that depend on the other commands of the line."""
        anchor_paths = self.anchor_paths
        self.determines_exit_code = all(command.determines_exit_code for command in occurrences[-1])
        self.may_change_after = matcher.has_later_change(occurrences[0][-1], anchor_paths)
        if earlier_command := matcher.find_earlier_change(occurrences[0][0], anchor_paths):
            self.may_change_before = True
            program = earlier_command.program or "a command"
            target = "an anchor" if anchor_paths else "its variables"
            self.stale_reasons.append(f"{program} runs first, and could change {target}")

    def to_json(self) -> JsonObject:
        return super().to_json() | {
            "strength": self.strength,
            "reasons": self.reasons,
            "blocking": self.strength > _RELATED,
        }


class LookupResult:
    """`matches` decide the verdict, and the blocking ones are first. `related` is informational."""

    __slots__ = ("errors", "matches", "related")

    def __init__(
        self, matches: list[EntryMatch], related: list[EntryMatch], errors: list[str]
    ) -> None:
        self.matches = matches
        self.related = related
        self.errors = errors

    @property
    def verdict(self) -> str:
        """`clear`, `blocked` or `suspect`."""
        if not self.matches:
            return "clear"
        return "suspect" if self.matches[0].stale_reasons else "blocked"

    def to_json(self) -> JsonObject:
        return {
            "verdict": self.verdict,
            "matches": [match.to_json() for match in self.matches],
            "related": [match.to_json() for match in self.related],
            "errors": self.errors,
        }


def query_ledger(
    directory: str,
    command: str | None = None,
    *,
    shell: str = "bash",
    fingerprint: LogFingerprint | None = None,
    title: str | None = None,
    max_related_count: int = 10,
) -> LookupResult:
    """Look up `command`, `fingerprint` and `title` in the ledger that `directory` belongs to."""
    if shell not in _SHELLS:
        raise UsageError(f"shell must be {' or '.join(_SHELLS)}, not {shell!r}")
    ledger = load_ledger(find_ledger_root(directory))
    hasher = AnchorHasher(ledger.root)
    matcher = LineMatcher(hasher, os.path.realpath(directory), command, shell) if command else None
    log_matcher = LogMatcher(hasher, directory, fingerprint) if fingerprint else None
    matches: list[EntryMatch] = []
    related: list[EntryMatch] = []
    for entry in reversed(ledger.entries.values()):
        if entry["status"] == EntryState.RETIRED:
            continue
        occurrences = matcher.find_occurrences(entry) if matcher else []
        is_same_failure = log_matcher is not None and log_matcher.matches_entry(entry)
        if occurrences or (
            is_same_failure and (not matcher or matcher.runs_in_entry_directory(entry))
        ):
            if is_same_failure:
                match = EntryMatch(hasher, entry, _SAME_FAILURE, ["same failure"])
            else:
                match = EntryMatch(hasher, entry, _SAME_COMMAND, [])
            if matcher and occurrences:
                match.reasons.append("same command")
                match.apply_line_context(matcher, occurrences)
                if not is_same_failure and matcher.is_unconfirmed(entry):
                    key = compute_command_key(hasher, occurrences[0], entry["exitCode"])
                    match.unconfirmed_key = key
                    match.stale_reasons.append(_UNCONFIRMED_REASON)
            matches.append(match)
        elif len(related) < max_related_count and (
            reason := _describe_relation(entry, is_same_failure, matcher, title)
        ):
            related.append(EntryMatch(hasher, entry, _RELATED, [reason]))
    matches.sort(key=lambda match: (bool(match.stale_reasons), -match.strength, match.entry["id"]))
    return LookupResult(matches, related, ledger.errors)


def _describe_relation(
    entry: JsonObject, is_same_failure: bool, matcher: LineMatcher | None, title: str | None
) -> str | None:
    if is_same_failure:
        return "same failure in another directory"
    if matcher and matcher.has_same_family(entry):
        return "same tool"
    if title and _is_similar_title(title, entry["title"]):
        return "similar title"
    return None


def _is_similar_title(first_title: str, second_title: str) -> bool:
    """Whether the Dice coefficient of the two word sets is at least 0.5."""
    first_words = set(re.findall(r"\w+", first_title.lower()))
    second_words = set(re.findall(r"\w+", second_title.lower()))
    shared_count = len(first_words & second_words)
    return shared_count > 0 and 4 * shared_count >= len(first_words) + len(second_words)
