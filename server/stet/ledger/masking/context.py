"""Finds the values that their context marks as secrets: `--password x`, `DB_PASSWORD=x`."""

import re
lazy from collections.abc import Iterator

from stet.ledger.masking.context_patterns import (
    NON_SECRET_NAME_PATTERN,
    SECRET_NAME_PATTERN,
    SECRET_PATTERNS,
    SECRET_VARIABLE_PATTERN,
    VALUE_PATTERN,
)
from stet.ledger.models import MASK
lazy from stet.ledger.masking.opaque_tokens import Span

# Empty, a boolean, a port mapping, or the name of a file that holds a secret.
_HARMLESS_VALUE_PATTERN = (
    r"|true|false|\d{2,5}:\d{2,5}|[\w./~-]+\.(?:pem|key|crt|p12|pfx|jks|json|ya?ml|txt)"
)


def find_marked_spans(text: str) -> Iterator[Span]:
    """Yield the positions of the values in `text` that follow a secret's name or option."""
    lowercase_text = text.lower()
    for keywords, pattern in SECRET_PATTERNS:
        if any(map(lowercase_text.__contains__, keywords.split(" "))):
            position = 0
            for match in re.finditer(pattern, text):
                if match.start() >= position and (secret_match := _extract_secret(match)):
                    yield secret_match.span("secret")
                    position = secret_match.end("secret")


def is_secret_name(name: str) -> bool:
    """Whether an option, variable or key called `name` holds a secret."""
    snake_case_name = name.strip("-").lower().replace("-", "_").replace(".", "_")
    has_secret_word = (
        name.lstrip("-") in ("Pwd", "pwd", "pw")
        or (name.isupper() and re.search(SECRET_VARIABLE_PATTERN, name))
        or re.search(SECRET_NAME_PATTERN, snake_case_name)
    )
    return bool(has_secret_word) and not re.search(NON_SECRET_NAME_PATTERN, snake_case_name)


def _extract_secret(match: re.Match[str]) -> re.Match[str] | None:
    """Return a match whose group `secret` is the secret, or None for a false positive."""
    groups = match.groupdict()
    if groups.get("mention") is not None:
        return None
    if "name" in groups and not is_secret_name(groups["name"]):
        return None
    secret_match = (
        match if "secret" in groups else re.compile(VALUE_PATTERN).match(match.string, match.end())
    )
    if secret_match is None or _is_variable_reference(secret_match["secret"]):
        return None
    value = secret_match["secret"].strip("\"'")
    is_masked = value.rstrip("\"',.:)]}…") == MASK
    if is_masked or re.fullmatch(_HARMLESS_VALUE_PATTERN, value):
        return None
    has_digit = len(value) >= 6 and any(map(str.isdigit, value))
    if "prose" in groups and _is_prose(match) and not has_digit:
        return None
    return secret_match


def _is_prose(match: re.Match[str]) -> bool:
    """True for `unexpected token: }`; false for `password: x` and `{token: "x"}`."""
    follows_word = match.string[max(0, match.start() - 2) : match.start()].strip().isalpha()
    return follows_word and match["name"].lower() in ("token", "auth", "pass", "signature")


def _is_variable_reference(word: str) -> bool:
    """True for `$TOKEN`, which reveals nothing. `$abc` or `$ecret1` may be a literal password."""
    value = word.strip("\"'")
    if word.startswith("'") and not value.isupper():
        return False
    if re.fullmatch(r"\$(?:\{[A-Z_a-z]\w*\}|\(.*|env:\w+|[A-Z]+(?:_[A-Z\d]+)+|KEY|PWD)", value):
        return True
    return re.fullmatch(r"\$(?:[A-Z]+|(?:[a-z]+_)+[a-z]+|token)", value) is not None and (
        is_secret_name(value[1:])
    )
