"""The features of a comment's text, and the upper bound on its score."""

lazy from collections.abc import Iterator

from stet.analysis.placeholders.lexicon import UNKNOWN, Word, is_unspaced_script
from stet.analysis.placeholders.scoring import Feature, load_weights
from stet.analysis.placeholders.text_features import TextFeatures

_LARGE_DELETION_MIN_LINES = 3
_QUALIFIER_CLASSES = ("reason", "intent", "invite", "now", "not", "change")
_MAX_QUALIFIERS = 2
_MAX_UNKNOWN_WORDS = 10
_WORDS_PER_UNSPACED_CHARACTER = 0.5
# The number of unknown words that are not counted.
_FREE_WORDS = 0.5
_FREE_WORDS_WITH_REFERENCE = 0.5
_FREE_WORDS_WITH_DELETION = 0.4
_FREE_WORDS_WITH_DELETION_AND_CLAIM = 1.0
# How much the signs of an ordinary comment count, for each combination of punctuation features.
_PENALTY_FACTORS: frozendict[tuple[str, ...], float] = frozendict(
    {
        (): 1.0,
        ("brackets",): 0.72,
        ("trailing_ellipsis",): 0.72,
        ("trailing_ellipsis", "brackets"): 0.44,
        ("leading_ellipsis",): 0.19,
    }
)
_MIN_PENALTY_FACTOR = 0.12


def can_reach_score(features: TextFeatures, max_deleted_count: int, min_score: float) -> bool:
    """Return False if a comment scores below `min_score`. The prefilter uses it to avoid the diff.

    That holds in any hunk that deletes at most `max_deleted_count` lines, unless that hunk
    replaces the whole file. It assumes every context feature that has a positive weight.
    """
    weights, score = load_weights(), 0.0
    for name, value in _generate_best_case_evidence(features, max_deleted_count):
        score += weights[name] * value
        if weights[name] < 0 and score < min_score:
            return False  # Only penalties follow, and they are slow to compute.
    return score >= min_score


def generate_deletion_evidence(
    deletion_ratio: float, deleted_count: int, is_whole_file: bool = False
) -> Iterator[Feature]:
    yield "deletion", deletion_ratio
    if deleted_count >= _LARGE_DELETION_MIN_LINES:
        yield "large_deletion", deletion_ratio
    if is_whole_file:
        yield "whole_file_deletion", deletion_ratio


def generate_text_evidence(
    features: TextFeatures, words: list[Word], deletion_ratio: float
) -> Iterator[Feature]:
    """`words` are `features.words` less those that occur in the removed code."""
    for name in _list_punctuation_features(features):
        yield name, 1
    for name in _generate_cue_features(features):
        yield name, 1
    penalty_factor = get_penalty_factor(features)
    for name, value in _generate_explanation_evidence(features, words, deletion_ratio):
        yield name, value * penalty_factor
    refers_to_old_code = features.has_claim or features.has_class("old")
    # A note about removed or moved code is no placeholder, whatever its punctuation.
    if any(word_class == "gone" for _, word_class in words):
        yield "removal_note", penalty_factor if refers_to_old_code else 1
    # "... add more as needed" asks for new code, unless the hunk deleted some.
    if features.has_class("invite") and not refers_to_old_code:
        yield "invitation", 1 - deletion_ratio


def get_penalty_factor(features: TextFeatures) -> float:
    """Return the factor for penalties, which is lower the more the punctuation shows an elision."""
    return _PENALTY_FACTORS.get(_list_punctuation_features(features), _MIN_PENALTY_FACTOR)


def is_pure_reference(features: TextFeatures, words: list[Word]) -> bool:
    """Return whether `words` refer to code and explain nothing, such as "locking as before"."""
    classes = [word_class for _, word_class in words]
    # In a label, one unknown word can only be the subject. In a clause, it says when or where.
    is_label = len(classes) <= 3 and {"filler", "is"}.isdisjoint(classes)
    max_unknown_count = 1 if is_label and features.has_code_reference else 0
    is_explanation = (
        features.resembles_code
        or classes[-1:] == ["link"]
        or classes.count(UNKNOWN) > max_unknown_count
    )
    has_subject = features.has_code_reference or not {"program", "code", "part"}.isdisjoint(classes)
    return has_subject and not is_explanation and {"gone", *_QUALIFIER_CLASSES}.isdisjoint(classes)


def is_old_code_label(features: TextFeatures) -> bool:
    """Return whether the text is a label such as "existing routes", which describes no new code."""
    is_label = features.has_claim or (features.has_code_noun and not features.has_class(UNKNOWN))
    return features.has_class("old") and is_label and is_pure_reference(features, features.words)


def _generate_best_case_evidence(
    features: TextFeatures, max_deleted_count: int
) -> Iterator[Feature]:
    """Yield the penalties last."""
    has_deletion = max_deleted_count > 0
    if has_deletion:
        yield from generate_deletion_evidence(1, max_deleted_count)
    if features.is_only_ellipsis:
        yield "only_ellipsis", 1
        yield "ellipsis_between_statements", 1
        yield "inline_ellipsis", 1
        yield "ellipsis_syntax_error", 1
        return
    words = features.words
    if has_deletion and features.may_name_removed_code:
        words = [word for word in words if word[1] != UNKNOWN]
    yield "end_of_block", 1
    if has_deletion:
        if is_old_code_label(features):
            yield "label_above_new_code", 1
        if features.identifiers or words != features.words:
            yield "names_removed_code", 1
        # The scorer drops only some unknown words, so one may remain as a preposition's object.
        last_unknown_word = [word for word in features.words[-1:] if word[1] == UNKNOWN]
        if is_pure_reference(features, words) or is_pure_reference(
            features, words + last_unknown_word
        ):
            yield "pure_reference", 1
    yield from generate_text_evidence(features, words, 1 if has_deletion else 0)


def _generate_explanation_evidence(
    features: TextFeatures, words: list[Word], deletion_ratio: float
) -> Iterator[Feature]:
    """Yield the signs of an ordinary comment."""
    unknown_count = sum(
        _WORDS_PER_UNSPACED_CHARACTER if is_unspaced_script(word) else 1
        for word, word_class in words
        if word_class == UNKNOWN
    )
    free_count = _FREE_WORDS + deletion_ratio * (
        _FREE_WORDS_WITH_DELETION_AND_CLAIM if features.has_claim else _FREE_WORDS_WITH_DELETION
    )
    # The subject may be an unknown word: "other tabs remain the same".
    if features.has_claim and features.has_class("old", "rest"):
        free_count += _FREE_WORDS_WITH_REFERENCE
    yield "unknown_words", min(max(0.0, unknown_count - free_count), _MAX_UNKNOWN_WORDS)
    qualifier_count = len([word for word, word_class in words if word_class in _QUALIFIER_CLASSES])
    if features.has_class("omitted") and features.has_class("same", "brevity", "hint"):
        qualifier_count -= 1  # "left out because it has not changed"
    yield "qualifiers", min(max(0, qualifier_count), _MAX_QUALIFIERS)
    if features.has_other_predicate:
        yield "other_predicate", 1
    if features.resembles_code and not features.has_claim:
        yield "resembles_code", 1
    if features.has_class("intent") and not features.has_class("brevity"):
        yield "states_intent", 1  # "intentionally omitted"
    if features.has_explanatory_clause:
        yield "explanatory_clause", 1
    if features.is_sentence_without_code_noun:
        yield "sentence_without_code_noun", 1
    if features.is_imperative and not features.has_claim and not features.has_class("old"):
        yield "imperative", 1


def _list_punctuation_features(features: TextFeatures) -> tuple[str, ...]:
    """The ellipsis in "... and then" only continues a sentence."""
    has_trailing = features.has_trailing_ellipsis
    if not has_trailing and not features.has_elision_punctuation:
        return ()
    is_code = features.resembles_code and not features.has_claim and not has_trailing
    if is_code or not features.has_letters:
        return ()
    if not features.has_leading_ellipsis or features.continues_sentence:
        trailing = ("trailing_ellipsis",) if has_trailing else ()
        return (*trailing, "brackets") if features.is_bracketed else trailing
    if features.is_bracketed:
        names = "leading_ellipsis", "brackets_after_ellipsis"
        return (*names, "second_ellipsis_with_brackets") if has_trailing else names
    return ("leading_ellipsis", "second_ellipsis") if has_trailing else ("leading_ellipsis",)


def _generate_cue_features(features: TextFeatures) -> Iterator[str]:
    """Yield the claim, the reference to existing code, the subject and the location."""
    has_class, has_claim = features.has_class, features.has_claim
    has_reference, has_code_noun = has_class("old", "rest"), features.has_code_noun
    has_leading = features.has_leading_ellipsis and not features.continues_sentence
    has_trailing = features.has_trailing_ellipsis
    has_any_claim = has_claim or has_class("alike", "keep")
    if not (has_any_claim or has_reference or has_leading or has_class("hint", "here")):
        return
    if has_any_claim:
        yield "claim" if has_claim else "weak_claim"  # "unchanged"; "identical"
    if has_reference:
        yield "double_reference" if has_class("old") and has_class("rest") else "reference"
    elif has_class("hint"):
        yield "weak_reference"  # "whole"
    has_subject = has_code_noun or has_class("part") or bool(features.identifiers)
    if has_subject:
        yield "code_subject" if has_code_noun else "weak_subject"  # "methods"; "fields"
    has_only_cues = not has_class(UNKNOWN, "gone", *_QUALIFIER_CLASSES)
    replaces_subject = (
        has_any_claim
        or has_class("here")
        or has_trailing
        or (has_only_cues and has_class("program"))
    )
    is_trailing_reference = (
        has_only_cues and has_trailing and has_subject and (has_reference or has_claim)
    )
    is_complete_phrase = has_reference and (
        has_leading or has_claim or is_trailing_reference or (has_code_noun and replaces_subject)
    )
    is_insertion_point = has_class("here") and has_code_noun and has_trailing
    if is_complete_phrase or is_insertion_point:
        yield "complete_phrase"  # "rest of the code unchanged"
    if has_only_cues and has_subject:
        yield "only_cue_words"
    if is_trailing_reference:
        yield "trailing_reference"  # "existing code..."
    if has_class("keep") and has_claim:
        yield "keep_with_claim"
    yield from filter(has_class, ("here", "put", "brevity"))
