"""Assigns each word of a comment to one of the word classes in grammars/wording/."""

import os
import re
from functools import cache, lru_cache
from itertools import pairwise
lazy import unicodedata

from stet.directories import get_bundled_path

UNKNOWN = "unknown"  # The class of a word that no lexicon contains.

# A placeholder without an ellipsis contains a word of one of these classes.
_CUE_CLASSES = frozenset(
    ("same", "alike", "omitted", "brevity", "keep", "old", "rest", "here", "change", "show")
)
_MIN_STEM_LENGTH = 3
_MAX_STEM_LENGTH = 16
_MAX_HEADING_TOKENS = 3
_TOKEN_CACHE_SIZE = 50_000
# Scripts from this code point on do not separate words with spaces, or attach particles to them.
_FIRST_UNSPACED_CHARACTER = "\u2e80"
_FIRST_NON_LATIN_CHARACTER = "\u0370"
_NON_LETTERS_TO_SPACES = bytes(
    code if chr(code).isalpha() or chr(code) == "_" else ord(" ") for code in range(256)
)

type Word = tuple[str, str]  # The normalized spelling and the word class.


class Lexicon:
    """`classes` maps each entry to its class. An entry is a word, a `stem*` or a phrase."""

    def __init__(self, classes: dict[str, str]) -> None:
        self.classes = classes
        # The token count of the longest phrase that starts with each pair of tokens.
        self.max_phrase_lengths: dict[tuple[str, ...], int] = {}
        for phrase in [entry.split(" ") for entry in classes if " " in entry]:
            pair = phrase[0], phrase[1]
            self.max_phrase_lengths[pair] = max(len(phrase), self.max_phrase_lengths.get(pair, 0))
        self.phrase_first_tokens = {token for token, _ in self.max_phrase_lengths}
        self.match_token = lru_cache(maxsize=_TOKEN_CACHE_SIZE)(self._match_token)

    def match_entry(self, tokens: list[str], index: int) -> tuple[int, str] | None:
        """Return the token count and class of the longest entry that starts at `tokens[index]`."""
        if tokens[index] in self.phrase_first_tokens:
            max_length = self.max_phrase_lengths.get(tuple(tokens[index : index + 2]), 0)
            for length in range(min(max_length, len(tokens) - index), 1, -1):
                if word_class := self.classes.get(" ".join(tokens[index : index + length])):
                    return length, word_class
        return self.match_token(tokens[index])

    def _match_token(self, token: str) -> tuple[int, str] | None:
        if word_class := self.classes.get(token):
            return 1, word_class
        for length in range(min(len(token), _MAX_STEM_LENGTH), _MIN_STEM_LENGTH - 1, -1):
            if word_class := self.classes.get(token[:length] + "*"):
                return 1, word_class
        return None


def normalize_text(text: str) -> str:
    """Convert `text` to lower case and remove accents, which writers often omit."""
    text = text.lower()
    if text.isascii():
        return text
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", unaccented).replace("ı", "i").replace("đ", "d")


def tokenize_text(text: str) -> list[str]:
    """Split `text` into normalized words, and into single characters for unspaced scripts."""
    text = normalize_text(text)
    if text.isascii():
        return text.encode().translate(_NON_LETTERS_TO_SPACES).decode().split()
    spaced_text = "".join(f" {c} " if c >= _FIRST_UNSPACED_CHARACTER else c for c in text)
    return re.findall(r"[^\W\d]\w*", spaced_text)


def is_unspaced_script(word: str) -> bool:
    return word >= _FIRST_UNSPACED_CHARACTER


def has_cue(text: str) -> bool:
    """Return whether `text` has a cue word of any language. This quickly rejects most comments."""
    tokens = tokenize_text(text.replace("_", " ") if text.isupper() else text)
    cues = _load_cue_lexicon(text.isascii())
    if any(map(cues.match_token, tokens)):
        return True
    phrase_starts = cues.max_phrase_lengths.keys()
    return not phrase_starts.isdisjoint(pairwise(tokens)) and any(
        cues.match_entry(tokens, index)
        for index, pair in enumerate(pairwise(tokens))
        if pair in phrase_starts
    )


def is_heading(text: str) -> bool:
    """Return whether `text` only names a category of code, such as "getters and setters"."""
    tokens = tokenize_text(text)
    if len(tokens) > _MAX_HEADING_TOKENS or "()" in text:
        return False
    classes = {word_class for _, word_class in _classify_tokens(tokens, [load_lexicon("en")])}
    return "code" in classes and classes <= {"code", "part", "link"}


def classify_words(text: str) -> list[Word]:
    """Classify `text` in the language that leaves the fewest unknown words, mixed with English."""
    tokens = tokenize_text(text)
    english = load_lexicon("en")
    best_words = _classify_tokens(tokens, [english])
    best_count = english_count = _count_unknown_words(best_words)
    unknown_words = [word for word, word_class in best_words if word_class == UNKNOWN]
    for language in {name for word in unknown_words for name in _find_languages_with_token(word)}:
        words = _classify_tokens(tokens, [load_lexicon(language), english])
        count = _count_unknown_words(words)
        # A single match may be a coincidence: "alt" and "sin" also occur in English comments.
        is_plausible = (
            english_count - count > 1 or len(tokens) <= 3 or not text.isascii() or not count
        )
        if is_plausible and (count, words) < (best_count, best_words):
            best_words, best_count = words, count
    return best_words


@cache
def load_lexicon(language: str) -> Lexicon:
    return Lexicon(_parse_entries(_load_sections()[language]))


@cache
def _load_sections() -> dict[str, dict[str, str]]:
    """Return the file of each language, split at its `[class]` headings."""
    sections_by_language = {}
    for file_name in sorted(os.listdir(get_bundled_path("grammars", "wording"))):
        with open(get_bundled_path("grammars", "wording", file_name), "rb") as file:
            sections = [part.partition("]") for part in file.read().decode().split("[")[1:]]
        language = file_name.removesuffix(".txt")
        sections_by_language[language] = {word_class: text for word_class, _, text in sections}
    return sections_by_language


def _parse_entries(sections: dict[str, str]) -> dict[str, str]:
    classes: dict[str, str] = {}
    for word_class, text in sections.items():
        entries = ", ".join(normalize_text(text).strip().splitlines()).split(", ")
        if is_unspaced_script(entries[0]):
            entries = [" ".join(entry.replace(" ", "")) for entry in entries]
        classes.update(dict.fromkeys(entries, word_class))
    return classes


@cache
def _list_languages(is_ascii: bool) -> list[str]:
    """ASCII text needs only the languages in Latin script, which saves load time in a hook."""
    return [
        language
        for language, sections in _load_sections().items()
        if not is_ascii or sections["same"].lstrip() < _FIRST_NON_LATIN_CHARACTER
    ]


@cache
def _load_cue_lexicon(is_ascii: bool) -> Lexicon:
    classes: dict[str, str] = {}
    for language in _list_languages(is_ascii):
        sections = _load_sections()[language]
        text = "\n".join(sections[name].strip() for name in _CUE_CLASSES & sections.keys())
        classes |= _parse_entries({"cue": text})
    return Lexicon(classes)


@lru_cache(maxsize=_TOKEN_CACHE_SIZE)
def _find_languages_with_token(token: str) -> list[str]:
    """Return the languages that have an entry starting with `token`."""
    return [
        language
        for language in _list_languages(token.isascii())
        if token in (lexicon := load_lexicon(language)).phrase_first_tokens
        or lexicon.match_token(token)
    ]


def _classify_tokens(tokens: list[str], lexicons: list[Lexicon]) -> list[Word]:
    words = []
    index = 0
    while index < len(tokens):
        for lexicon in lexicons:
            if match := lexicon.match_entry(tokens, index):
                break
        length, word_class = match or (1, UNKNOWN)
        words.append((" ".join(tokens[index : index + length]), word_class))
        index += length
    return words


def _count_unknown_words(words: list[Word]) -> int:
    return [word_class for _, word_class in words].count(UNKNOWN)
