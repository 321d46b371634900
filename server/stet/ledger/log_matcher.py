"""Decides whether a log shows the failure that an entry recorded."""

from functools import cached_property

lazy from stet.ledger.anchors import AnchorHasher
lazy from stet.ledger.fingerprint import LogFingerprint
lazy from stet.ledger.masking.service import load_masker
lazy from stet.ledger.models import JsonObject


class LogMatcher:
    """Compares the log of a command that ran in `directory` with many entries."""

    def __init__(self, hasher: AnchorHasher, directory: str, fingerprint: LogFingerprint) -> None:
        self._hasher = hasher
        self._directory = directory
        self._fingerprint = fingerprint

    def matches_entry(self, entry: JsonObject) -> bool:
        if not entry["fingerprint"] and not entry["excerpt"]:
            return False
        fingerprint = self._fingerprint
        private_digests = self._hasher.private_fingerprints.list_log_digests(entry["id"])
        digests = {entry["fingerprint"], *private_digests} - {None}
        if fingerprint.digest in digests:
            return True
        if entry["cwd"] is None:  # dsh-deadend wrote the entry, and hashes different lines
            excerpt = entry["excerpt"] or ""
            return fingerprint.dsh_digest in digests or fingerprint.contains_excerpt(excerpt)
        return fingerprint.digest is not None and self._masked_digest in digests

    @cached_property
    def _masked_digest(self) -> str | None:
        lines = self._fingerprint.significant_lines
        masker = load_masker(self._directory).add_marked_values(lines)
        return self._fingerprint.compute_masked_digest(masker)
