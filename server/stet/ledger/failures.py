"""The fields of an entry that describe a failed command and its log."""

import os
lazy from typing import Self

from stet.ledger.anchors import AnchorHasher
from stet.ledger.command_keys import compute_command_key
from stet.ledger.masking.masker import list_strings
from stet.ledger.models import MASK, JsonObject
from stet.paths import get_relative_path
from stet.shell.commands import list_commands
from stet.shell.comparison import get_command_family, get_primary_commands
from stet.shell.wrappers import normalize_command
lazy from stet.ledger.fingerprint import LogFingerprint
lazy from stet.ledger.masking.masker import Masker
lazy from stet.ledger.private_fingerprints import PrivateFingerprints


class Failure:
    """`command_key` and `log_digest` cover unmasked text, so only the private store has them."""

    def __init__(
        self,
        fields: JsonObject,
        command_key: str | None,
        log_digest: str | None,
        fingerprint: LogFingerprint | None = None,
    ) -> None:
        self.fields = fields
        self.command_key = command_key
        self.log_digest = log_digest
        self.fingerprint = fingerprint

    @classmethod
    def from_line(
        cls,
        root: str,
        directory: str,
        line: str | None,
        exit_code: int | None,
        fingerprint: LogFingerprint | None,
    ) -> Self:
        """Describe the shell `line`, which started in `directory` below the ledger's `root`."""
        directory = os.path.realpath(directory)
        fields: JsonObject = dict.fromkeys(("command", "normalized", "family"))
        fields |= {"cwd": get_relative_path(root, directory), "exitCode": exit_code}
        fields |= {"fingerprint": None, "excerpt": None}
        command_key = None
        if line and line.strip():
            hasher = AnchorHasher(root)
            commands = get_primary_commands(list_commands(line, directory))
            command_key = compute_command_key(hasher, commands, exit_code)
            fields |= {"command": line, "family": get_command_family(commands[0])}
            command_directory = hasher.resolve_path(commands[0].directory)
            if command_directory and len(commands) == 1:
                normalized = commands[0].get_recorded_form(exit_code)
                fields |= {"normalized": normalized, "cwd": command_directory}
            else:
                fields["normalized"] = normalize_command(line)
        return cls(fields, command_key, fingerprint.digest if fingerprint else None, fingerprint)

    def list_texts(self) -> list[str]:
        log_lines = self.fingerprint.significant_lines if self.fingerprint else []
        return [*list_strings(self.fields), *log_lines]

    def build_masked_fields(self, masker: Masker) -> JsonObject:
        fields = masker.mask_fields(self.fields)
        if self.fingerprint:
            fields["fingerprint"] = self.fingerprint.compute_masked_digest(masker)
            fields["excerpt"] = self.fingerprint.build_excerpt(masker)
        return fields

    def save_private_hashes(self, private: PrivateFingerprints, entry: JsonObject) -> None:
        """Store what identifies this failure, where the masked `entry` does not."""
        if self.command_key and MASK in (entry["normalized"] or ""):
            private.add_command_key(entry["id"], self.command_key)
        if self.log_digest and self.log_digest != entry["fingerprint"]:
            private.add_log_digest(entry["id"], self.log_digest)
