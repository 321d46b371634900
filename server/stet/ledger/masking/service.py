"""Builds the masker for a workspace and for the texts that are about to be stored."""

lazy from collections.abc import Sequence

from stet.ledger.masking.environment import list_environment_secrets
from stet.ledger.masking.masker import Masker
lazy from stet.ledger.masking.known_formats import find_formatted_secrets


def load_masker(directory: str) -> Masker:
    """Return a masker that knows the secrets of the environment and the workspace's env files."""
    return Masker(list_environment_secrets(directory))


def extend_for_storage(masker: Masker, texts: Sequence[str]) -> Masker:
    """Add the secrets that any of `texts` reveals, since another may repeat one without context."""
    formatted_secrets = (secret for text in texts for secret in find_formatted_secrets(text))
    return masker.add_marked_values(texts).add_secrets(formatted_secrets)
