"""The allowlist: a token is kept only if it is short, a small number, or made of words.

A token is made of words if a model of English and identifiers encodes it in fewer bits than a
uniform choice from its alphabet does. A random token saves N bits with a probability below 2**-N.
"""

import json
import math
import re
from functools import cache
from itertools import pairwise
lazy from collections.abc import Iterator

from stet.directories import get_bundled_path

type Span = tuple[int, int]

_MIN_OPAQUE_LENGTH = 8
# Below this length, random letters cannot be distinguished from a name such as `gnueabihf`.
_MIN_OPAQUE_WORD_LENGTH = 14
# The bits per character that a token must save. Abbreviations in one case save none.
_MIXED_CASE_THRESHOLD_BITS = 0.3
_SINGLE_CASE_THRESHOLD_BITS = -0.3
_NUMBER_BITS = 4.0  # in addition to its digits
_ACRONYM_BITS = 3.0  # in addition to its letters, if the token also has lowercase letters
_SEPARATOR_BITS = 1.0  # a separator predicts the end of a word
_TOKEN_PATTERN = r"[A-Za-z0-9]+(?:[_+-]+[A-Za-z0-9]+)*"
# Tokens joined by the symbols of base64 and of generated passwords. A path component that is a
# lowercase word or a version is not part of one. A symbol may come first or last, except the `-`
# of an option.
_COMPOUND_PATTERN = (
    r"(?<![A-Za-z0-9])(?![a-z]{3,}/|v[0-9]/)(?:[_+]|(?<=[/=:])-)?[A-Za-z0-9]++"
    r"(?:(?:[_+!#$%^&*@~?-]|/(?![a-z]{4,}\b))++[A-Za-z0-9]++)*+[_+-]{0,2}"
)
_SEGMENT_PATTERN = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_DATE_PATTERN = r"20[0-3][0-9][01][0-9][0-3][0-9](?:T?[0-2][0-9][0-5][0-9][0-5][0-9]Z?)?"
# The word model underrates these, since digits are cheap. A prefix such as `-k` may precede one.
_LONG_NUMBER_PATTERN = r"^[0-9A-Fa-f]+$|^0x|[0-9A-Fa-f]{12}|[0-9]{8}"
# Words as people alter them for a password: `Tr0ub4dor`, `Summer2024`.
_ALTERED_WORD_PATTERN = r"(?=.*[A-Z]).*[A-Za-z][0-9]+[a-z]{2}.*|[A-Z]?[a-z]{5,}[0-9]{3,}"
_NAME_PATTERN = r"[A-Z]+|[A-Z]?[a-z]+|[a-z]{3,}[0-9]{1,2}[a-z]{0,4}"
# The number of a CI run or an issue, which is what an entry's evidence points to.
_REFERENCE_PREFIXES = ("/runs/", "/job/", "/jobs/", "/builds/", "/pipelines/", "issuecomment-")


def find_opaque_spans(text: str) -> Iterator[Span]:
    """Yield the positions of the tokens in `text` that are not plainly harmless."""
    for token in re.finditer(_TOKEN_PATTERN, text):
        if _is_opaque_token(token[0]) and not _is_reference_number(token):
            yield token.span()
    for compound in re.finditer(_COMPOUND_PATTERN, text):
        if _is_generated_compound(compound[0]):
            yield compound.span()


def _is_reference_number(token: re.Match[str]) -> bool:
    prefix = token[0].rstrip("0123456789")
    return token.string.endswith(_REFERENCE_PREFIXES, 0, token.start() + len(prefix))


def _is_generated_compound(compound: str) -> bool:
    """Whether symbols split one random value into tokens that may each look harmless."""
    if len(compound) < _MIN_OPAQUE_LENGTH or compound.isalnum() or not _is_mixed_case(compound):
        return False
    parts = re.findall(r"[A-Za-z0-9]+", compound)
    if re.search(r"[!$%^&*@]", compound) and re.search(r"[A-Za-z][0-9][A-Za-z]", compound):
        return True
    has_mixed_case_part = any(_is_mixed_case(part[1:]) for part in parts)
    return ("/" not in compound or has_mixed_case_part) and _is_random(parts)


def _is_opaque_token(token: str) -> bool:
    if len(token) < _MIN_OPAQUE_LENGTH:
        return False
    parts = [part for part in re.split(r"[_+-]+", token) if not re.fullmatch(_DATE_PATTERN, part)]
    return any(map(_is_opaque_part, parts)) or _is_grouped_key(parts)


def _is_opaque_part(part: str) -> bool:
    if len(part) < _MIN_OPAQUE_LENGTH:
        return False
    if re.search(_LONG_NUMBER_PATTERN, part) or re.fullmatch(_ALTERED_WORD_PATTERN, part[:200]):
        return True
    if len(part) < _MIN_OPAQUE_WORD_LENGTH and re.fullmatch(_NAME_PATTERN, part):
        return False
    return _is_random([part])


def _is_grouped_key(parts: list[str]) -> bool:
    """Whether `parts` are random together, like the groups of a license key or a card number."""
    text = "".join(parts)
    if len(text) < _MIN_OPAQUE_WORD_LENGTH or len(parts) < 2 or len(set(map(len, parts))) > 1:
        return False
    return text.isdigit() or _is_random(parts)


def _is_mixed_case(text: str) -> bool:
    return text not in (text.lower(), text.upper())


def _is_random(parts: list[str]) -> bool:
    """Compare the size of `parts` as random characters with their size as words and numbers."""
    text = "".join(parts)
    is_mixed_case = _is_mixed_case(text)
    alphabet_size = 62 if is_mixed_case else 26 if text.isalpha() else 36
    threshold_bits = _MIXED_CASE_THRESHOLD_BITS if is_mixed_case else _SINGLE_CASE_THRESHOLD_BITS
    segments = [segment for part in parts for segment in re.findall(_SEGMENT_PATTERN, part)]
    word_bits = sum(map(_measure_segment_bits, segments)) - _SEPARATOR_BITS * (len(parts) - 1)
    if is_mixed_case:
        word_bits += sum(_ACRONYM_BITS for segment in segments if segment.isupper())
    return word_bits > len(text) * (math.log2(alphabet_size) - threshold_bits)


def _measure_segment_bits(segment: str) -> float:
    if segment.isdigit():
        return _NUMBER_BITS + len(segment) * math.log2(10)
    letter_costs = _load_letter_costs()
    return sum(letter_costs[first][second] for first, second in pairwise(f" {segment.lower()} "))


@cache
def _load_letter_costs() -> dict[str, dict[str, float]]:
    """Return the bits of each letter, by the previous letter. A space is a word boundary."""
    with open(get_bundled_path("grammars", "letter_costs.json"), "rb") as file:
        rows = json.load(file)
    return {letter: dict(zip(rows, row, strict=True)) for letter, row in rows.items()}
