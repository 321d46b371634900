"""Replaces known secrets, values in a secret's position, and opaque tokens with `MASK`."""

import json
import re
import shlex
from urllib.parse import quote, quote_plus, unquote
lazy from collections.abc import Iterable, Iterator
lazy from typing import Any

from stet.ledger.masking.context import find_marked_spans
from stet.ledger.masking.opaque_tokens import Span, find_opaque_spans
from stet.ledger.models import MASK, JsonObject

_MIN_SECRET_LENGTH = 4
_MIN_EMBEDDED_LENGTH = 8  # a shorter secret is masked only as a whole word
_MAX_PASS_COUNT = 4
# A word starts after no letter or digit, or after a short option, a URL escape or `\n`.
_WORD_START_PATTERN = r"(?:(?<![^\W_])|(?<=[\\-][A-Za-z])|(?<=%[0-9A-F]{2}))"
# These fields are not free text, and masking would break references to them.
_IDENTIFIER_KEYS = frozenset(
    "id path hash fullHash fingerprint cwd absent systems event status "
    "decay kind outcome at createdAt updatedAt retiredAt".split()
)


class Masker:
    """Masks text. `secrets` are masked wherever they appear, also escaped for a URL or a string."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = {secret for secret in secrets if len(secret) >= _MIN_SECRET_LENGTH}
        self._spellings = {
            spelling
            for secret in self._secrets
            for spelling in _list_escaped_forms(secret)
            if len(spelling) >= _MIN_SECRET_LENGTH and MASK not in spelling
        }

    def add_secrets(self, secrets: Iterable[str]) -> Masker:
        """Return a new masker that also knows `secrets`."""
        return Masker([*self._secrets, *secrets])

    def add_marked_values(self, texts: Iterable[str]) -> Masker:
        """Return a new masker that also knows the values that `texts` mark as secrets."""
        return self.add_secrets(value for text in texts for value in list_marked_values(text))

    def mask_secrets(self, text: str) -> str:
        """Mask known secrets and marked values, but not opaque tokens."""
        return _replace_spans(text, self._find_secret_spans(text))

    def mask_text(self, text: str) -> str:
        """Mask all that is not plainly harmless. Masking the result again changes nothing."""
        for _ in range(_MAX_PASS_COUNT):  # a mask may change the context of its neighbors
            spans = [*self._find_secret_spans(text), *find_opaque_spans(text)]
            if not spans:
                break
            text = _replace_spans(text, spans)
        return text

    def mask_fields(self, fields: JsonObject) -> JsonObject:
        """Return an entry or an event with all its free text masked."""
        return {
            key: value if key in _IDENTIFIER_KEYS else self._mask_value(value)
            for key, value in fields.items()
        }

    def _mask_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self.mask_fields(value)
        if isinstance(value, list):
            return [self._mask_value(item) for item in value]
        return self.mask_text(value) if isinstance(value, str) else value

    def _find_secret_spans(self, text: str) -> Iterator[Span]:
        yield from find_marked_spans(text)
        for secret in filter(text.__contains__, self._spellings):
            pattern = re.escape(secret)
            if len(secret) < _MIN_EMBEDDED_LENGTH:
                pattern = rf"{_WORD_START_PATTERN}{pattern}(?![^\W_])"
            yield from (match.span() for match in re.finditer(pattern, text))


def list_marked_values(text: str) -> list[str]:
    return [text[start:end].strip("\"'") for start, end in find_marked_spans(text)]


def list_strings(value: object) -> list[str]:
    """Return every string in the JSON value `value`, except object keys."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in list_strings(item)]
    return [value] if isinstance(value, str) else []


def _list_escaped_forms(secret: str) -> set[str]:
    return {
        secret,
        unquote(secret),  # a client decodes the password of a URL before it uses or logs it
        quote(secret, safe="", errors="replace"),
        quote_plus(secret, errors="replace"),
        json.dumps(secret)[1:-1],
        repr(secret)[1:-1],
        shlex.quote(secret).removeprefix("'").removesuffix("'"),
        re.sub(r"([ !\"#$&'()*;<>?\\`|])", r"\\\1", secret),
    }


def _replace_spans(text: str, spans: Iterable[Span]) -> str:
    """Replace each run of overlapping or adjacent `spans` with one mask."""
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not parts:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]])
