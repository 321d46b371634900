"""Types that the ledger modules share. The enum values are stored or appear in JSON results."""

from enum import StrEnum
lazy from typing import Any

from stet.errors import StetError

# Events and entries stay parsed JSON, so that a rewrite keeps fields that stet does not know.
type JsonObject = dict[str, Any]

MASK = "***"  # replaces a secret, or a token that may be one
OBSERVED_ID_PREFIX = "ob_"


class EntryState(StrEnum):
    """`SUSPECT` is derived from the current files. `OBSERVED` is only in the private store."""

    ACTIVE = "active"
    SUSPECT = "suspect"
    RETIRED = "retired"
    OBSERVED = "observed"


LEDGER_STATES = (EntryState.ACTIVE, EntryState.SUSPECT, EntryState.RETIRED)


class RetestOutcome(StrEnum):
    STILL_FAILS = "still-fails"
    NOW_WORKS = "now-works"


class DeclinedError(StetError):
    """The ledger declines to store an event. `reason` is a stable code for programs."""

    def __init__(self, reason: str, message: str, **details: object) -> None:
        super().__init__(message)
        self.reason = reason
        self.details = details

    def to_json(self) -> JsonObject:
        return {"ok": False, "reason": self.reason, "message": str(self), **self.details}
