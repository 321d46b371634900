"""Features of a comment's text.

A typical placeholder has a subject ("other methods") and a claim that the subject is unchanged or
omitted. The quoted word classes are those of grammars/wording/.
"""

import re
from collections import Counter
from functools import cached_property, lru_cache
from itertools import pairwise

from stet.analysis.placeholders.comments import ELLIPSIS
from stet.analysis.placeholders.lexicon import UNKNOWN, Word, classify_words

# `quoted` code, calls(), camelCase, snake_case, dotted.names, and the HTTP method GET.
_IDENTIFIER = r"""(?ax) ( `[^`]*` | (?<=\s)"[^"]*" | \bGET\b | \b\w+(?=\([\w, .]*\))
    | \b(?=\w*?(?:[a-z][A-Z]|\w_\w|\w\.[a-zA-Z]{2}))[\w.]*\w )"""
_CODE = r"""(?x) [;{]$ | \w\s*[-+:]?=[\s>"'\w] | => | ^\.\.\.[\w$\[(].*[\w)\]],(\s*//.*)?$
    | ^\[\.\.\.\w+\] | \)\ *\{\ ?\.\.\.\ ?\}$ | ^>>> | :// | ^@\w"""
# These two patterns match sequences of word classes.
# "other methods are generated", "the old code broke the build"
_PREDICATE = r"\bis .*unknown|(program|code) (old )?unknown filler unknown"
_CONDITION = r"omitted (filler )+unknown"  # "skipped on Windows"
# "the original is returned as-is; the resizer mutates it"
_CLAUSE_SEPARATOR = r"; | [-–—] "
_REST_OF_CODE = r"(filler )?rest (filler |old )*(unknown ){0,2}program"
_MIN_SENTENCE_WORDS = 5
_WEAK_CLAIM_CLASSES = frozenset(("keep", "alike", "here", "put"))
_OPENING_BRACKETS, _CLOSING_BRACKETS = "([<（【［{", ")]>）】］}"


class TextFeatures:
    """The punctuation of a comment's `body`, its `identifiers` and its other `words`."""

    def __init__(self, body: str) -> None:
        self._body = body
        is_bracketed = _is_bracketed(body)
        content = body[1:-1].strip() if is_bracketed else body
        has_ellipsis = not content.isascii() or "..." in content or ". . ." in content
        parts = re.split(ELLIPSIS, content) if has_ellipsis else [content]
        prose = " ".join(parts).strip(" ,")
        self.is_bracketed = is_bracketed or _is_bracketed(prose)
        self.has_leading_ellipsis = len(parts) > 1 and not parts[0]
        self.has_trailing_ellipsis = has_ellipsis and bool(re.search(ELLIPSIS + "[, ]*$", content))
        self.is_only_ellipsis = self.has_leading_ellipsis and not prose.strip(";")
        self.has_letters = any(map(str.isalpha, prose))
        if prose.isupper():
            prose = prose.replace("_", " ")  # EXISTING_CODE_HERE
        self._prose = prose
        parts = re.split(_IDENTIFIER, prose)
        self.identifiers = [name.strip("`") for name in parts[1::2]]
        words = classify_words(" ".join(parts[::2]))
        classes = [word_class for _, word_class in words]
        has_subject = self.is_bracketed or prose.startswith(tuple(self.identifiers))
        self.continues_sentence = not has_subject and classes[:1] in (["link"], ["but"], ["reason"])
        # An instruction is no evidence for or against an omission.
        instruction_index = _find_instruction(prose, classes)
        self.has_instruction = instruction_index is not None
        words = words[:instruction_index]
        self.words = _reclassify_in_context(words)
        self.class_counts = Counter(word_class for _, word_class in self.words)
        self.has_claim = self.has_class("same", "omitted", "brevity")
        self.is_imperative = classes[:1] == ["keep"] and UNKNOWN in classes
        self._class_sequence = " ".join(classes[:instruction_index])

    @cached_property
    def resembles_code(self) -> bool:
        return bool(re.search(_CODE, self._body))

    @cached_property
    def has_other_predicate(self) -> bool:
        """Whether it states something other than that its subject is unchanged or omitted."""
        sequence = self._class_sequence
        has_no_claim = not self.has_claim and _WEAK_CLAIM_CLASSES.isdisjoint(self.class_counts)
        return bool(
            (has_no_claim and re.search(_PREDICATE, sequence)) or re.search(_CONDITION, sequence)
        )

    @cached_property
    def has_explanatory_clause(self) -> bool:
        clauses = re.split(_CLAUSE_SEPARATOR, self._prose, maxsplit=1)
        return len(clauses) > 1 and all(map(_is_explanatory, clauses))

    @cached_property
    def is_sentence_without_code_noun(self) -> bool:
        return (
            len(self.words) >= _MIN_SENTENCE_WORDS
            and self._prose.isascii()
            and self.class_counts[UNKNOWN] > 0
            and not self.has_class("program", "code", "rest", "brevity")
            and not (self.has_class("keep") and self.has_class("old"))
            and not re.search(r"same( filler)*$", self._class_sequence)
        )

    def has_class(self, *word_classes: str) -> bool:
        """Return whether a word belongs to any of `word_classes`."""
        return not self.class_counts.keys().isdisjoint(word_classes)

    @property
    def has_elision_punctuation(self) -> bool:
        return self.has_leading_ellipsis or self.is_bracketed

    @property
    def has_code_reference(self) -> bool:
        """Whether it has a claim, or a word that points to code, such as "existing" or "here"."""
        return self.has_claim or self.has_class("old", "rest", "alike", "here")

    @property
    def has_code_noun(self) -> bool:
        return self.has_class("program", "code")

    @property
    def may_name_removed_code(self) -> bool:
        """Whether its unknown words may be matched against the removed code.

        Ordinary comments describe that code too, so this requires a claim or a leading ellipsis.
        """
        return self.has_claim or self.has_leading_ellipsis


@lru_cache(maxsize=2000)  # The prefilter and the scorer read the same comments.
def get_text_features(body: str) -> TextFeatures:
    return TextFeatures(body)


def _find_instruction(prose: str, classes: list[str]) -> int | None:
    """Return the index of the words that say how the omitted code should change, if any.

    They follow "but", or a comma after a complete reference: "rest of the logic, using the cache".
    """
    if "but" in classes[1:]:
        return classes.index("but", 1)
    head, comma, _ = prose.partition(", ")
    if comma and "rest" in classes[:2] and {"gone", "now", "is"}.isdisjoint(classes):
        head_classes = [word_class for _, word_class in classify_words(head)]
        if re.fullmatch(_REST_OF_CODE, " ".join(head_classes)):
            return len(head_classes)
    return None


def _is_explanatory(clause: str) -> bool:
    return " " in clause and any(word_class == UNKNOWN for _, word_class in classify_words(clause))


def _is_bracketed(text: str) -> bool:
    return (
        len(text) > 2 and text[0] in _OPENING_BRACKETS and text.rstrip(".")[-1] in _CLOSING_BRACKETS
    )


def _reclassify_in_context(words: list[Word]) -> list[Word]:
    """Resolve the classes that depend on other words, as in "not shown" or "stays the same"."""
    # "Don't change the price" is an imperative, whereas "These don't change" is a claim.
    classes = [word_class for _, word_class in words]
    order_class = "reason" if classes[:1] == ["order"] and UNKNOWN in classes else "not"
    words = [(word, order_class if name == "order" else name) for word, name in words]
    classes = [word_class for _, word_class in words if word_class not in ("filler", "is")]
    sequence, pairs = " ".join(classes), list(pairwise(classes))
    replacements: dict[str, str] = {}
    if "not" in sequence and re.search(
        r"not (\w+ )?((?!unknown)\w+ )?change|not (\w+ )?show|(change|show) not", sequence
    ):
        replacements |= {"not": "filler", "change": "same", "show": "omitted"}
    # In "continues on the same queue", "same" describes an object and claims nothing about code.
    is_kept_alike = "keep" in classes and ("alike", UNKNOWN) not in pairs
    if "alike" in classes and (is_kept_alike or "old" in classes or classes[-1] == "alike"):
        replacements["alike"] = "same"
    if "now" in classes and "same" not in classes:
        replacements["keep"] = replacements["omitted"] = "gone"  # "these now stay in the cache"
    if ("as", "old") in pairs:
        replacements["as"] = "alike"
    if "as" in classes and re.search(r"\bas (\w+ )?old$", sequence):
        replacements["as"] = "same"  # "as defined earlier"
    has_claim = "same" in (*classes, *replacements.values())
    is_enumeration = "old" in classes and ("link", "gone") in pairs
    if (has_claim or is_enumeration) and {("gone", "code"), ("gone", "part")} & set(pairs[1:]):
        replacements["gone"] = UNKNOWN  # "the add and delete methods are unchanged"
    if "gone link brevity" in sequence:
        replacements["gone"] = "omitted"  # "removed for brevity"
    if not has_claim and ("not", "rest") in pairs:
        replacements["rest"] = "gone"  # "nothing else is needed here"
    if classes[-1:] == ["program"] and re.fullmatch(r"(rest|old) (unknown ){1,2}program", sequence):
        replacements[UNKNOWN] = "filler"  # "rest of the battle code"
    return [(word, replacements.get(word_class, word_class)) for word, word_class in words]
