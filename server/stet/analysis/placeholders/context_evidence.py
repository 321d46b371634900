"""The features of a comment's text, of its position, and of the code that its hunk deleted."""

import re
lazy from collections.abc import Iterator

from stet.analysis.placeholders.comment_block import CommentBlock
from stet.analysis.placeholders.comments import is_stub
from stet.analysis.placeholders.hunk_features import HunkFeatures, extract_code_words
from stet.analysis.placeholders.lexicon import UNKNOWN, normalize_text
from stet.analysis.placeholders.scoring import Feature
from stet.analysis.placeholders.text_evidence import (
    generate_deletion_evidence,
    generate_text_evidence,
    get_penalty_factor,
    is_old_code_label,
    is_pure_reference,
)
from stet.analysis.placeholders.text_features import TextFeatures, get_text_features

_DOC_COMMENT_DELIMITERS = ("///", "//!", "*")
_MARKUP_DELIMITERS = ("<!--", "{/*", "{{--", "{#")
_MAX_ADJACENT_PROSE_LINES = 3
# Factors for the deletion ratio. A comment that is attached to code may describe that code.
_ONE_LINE_DELETION_FACTOR = 0.85
_ATTACHED_FACTOR = 0.4
_ATTACHED_WITH_ELLIPSIS_FACTOR = 0.7
# How much a deletion reduces the value of a feature.
_ABOVE_STATEMENT_DISCOUNT = 0.6
_ADJACENT_COMMENT_DISCOUNT = 0.5


def generate_evidence(block: CommentBlock, hunk: HunkFeatures) -> Iterator[Feature]:
    """Yield the features of `block`, but not those of its syntax, which need a parse."""
    deletion_ratio = _compute_attributed_deletion_ratio(block, hunk)
    if block.features.is_only_ellipsis:
        yield from _generate_bare_ellipsis_evidence(block, hunk, deletion_ratio)
    else:
        yield from _generate_wording_evidence(block, hunk, deletion_ratio)
        penalty_factor = get_penalty_factor(block.features)
        for name, value in _generate_position_evidence(block, hunk, deletion_ratio):
            yield name, value * penalty_factor
    is_all_new = block.first_index in hunk.new_range and block.last_index in hunk.new_range
    if block.is_nested or not (is_all_new or block.comment.body.startswith("...")):
        yield "part_of_other_comment", 1
    else:
        for name, value in _generate_adjacent_comment_evidence(block):
            yield name, value * (1 - _ADJACENT_COMMENT_DISCOUNT * deletion_ratio)


def _generate_wording_evidence(
    block: CommentBlock, hunk: HunkFeatures, deletion_ratio: float
) -> Iterator[Feature]:
    features, words = block.features, block.features.words
    if features.may_name_removed_code:
        words = [w for w in words if w[1] != UNKNOWN or not hunk.has_removed_word(w[0])]
    yield from generate_text_evidence(features, words, deletion_ratio)
    yield from generate_deletion_evidence(deletion_ratio, hunk.deleted_count, hunk.is_whole_file)
    if len(words) < len(features.words) or any(
        hunk.has_removed_word(normalize_text(identifier).rpartition(".")[2])
        for identifier in features.identifiers
    ):
        yield "names_removed_code", deletion_ratio
    is_heading = block.text.endswith(":")
    if is_pure_reference(features, words) and not _is_relocation_note(block) and not is_heading:
        yield "pure_reference", deletion_ratio**2
    if block.next_statement in hunk.added_lines and is_old_code_label(features):
        yield "label_above_new_code", deletion_ratio
    if block.resumes_earlier_comment:
        is_elision = features.has_code_reference or features.has_trailing_ellipsis
        yield ("resumed_elision", 1 - deletion_ratio) if is_elision else ("resumed_comment", 1)


def _generate_bare_ellipsis_evidence(
    block: CommentBlock, hunk: HunkFeatures, deletion_ratio: float
) -> Iterator[Feature]:
    comment = block.comment
    yield "only_ellipsis", 1
    if comment.code_after and hunk.has_removed_body(comment.code_before):
        yield "deletion", 1
    else:
        yield from generate_deletion_evidence(
            deletion_ratio, hunk.deleted_count, hunk.is_whole_file
        )
    if hunk.has_old_text:
        # An ellipsis that is a whole block often marks that block as intentionally empty.
        is_own_statement = comment.is_alone and comment.delimiter
        if is_own_statement and not (block.is_whole_block or block.adjacent_comments):
            yield "ellipsis_between_statements", 1
        if comment.code_after:
            yield "inline_ellipsis", 1
    if _is_beside_code(block, hunk):
        yield "ellipsis_beside_code", 1


def _compute_attributed_deletion_ratio(block: CommentBlock, hunk: HunkFeatures) -> float:
    """Return the hunk's deletion ratio, reduced if `block` may have another purpose."""
    ratio = hunk.deletion_ratio
    if hunk.deleted_count == 1:
        ratio *= _ONE_LINE_DELETION_FACTOR
    if block.features.has_leading_ellipsis:
        return ratio
    if _is_unrelated_to_deletion(block, hunk):
        return 0
    if _is_beside_code(block, hunk) or _is_about_next_statement(block, hunk):
        if block.features.has_trailing_ellipsis:
            return ratio * _ATTACHED_WITH_ELLIPSIS_FACTOR
        return ratio * _ATTACHED_FACTOR
    return ratio


def _generate_position_evidence(
    block: CommentBlock, hunk: HunkFeatures, deletion_ratio: float
) -> Iterator[Feature]:
    features = block.features
    if _is_beside_code(block, hunk):
        yield "beside_code", 1
    if block.next_statement:
        value = 1 - _ABOVE_STATEMENT_DISCOUNT * deletion_ratio
        if block.comment.delimiter in _MARKUP_DELIMITERS and features.has_claim:
            yield "above_markup", value  # Markup processes no data, so the claim is about code.
        else:
            yield "above_statement", value
            # "The other fields stay the same" may describe the data that the next line processes.
            if not (
                hunk.deleted_count or features.has_elision_punctuation or features.has_code_noun
            ):
                yield "describes_data", value
    if block.is_at_block_end or (deletion_ratio == 1 and not block.next_statement):
        yield "end_of_block", 1
    if features.has_instruction:
        yield "instruction", 1 - deletion_ratio
    if block.is_annotated_title:
        yield "annotated_title", 1 - deletion_ratio
        yield "annotated_title_after_deletion", deletion_ratio
    if _is_relocation_note(block):
        yield "names_other_file", 1


def _generate_adjacent_comment_evidence(block: CommentBlock) -> Iterator[Feature]:
    """Yield the signs that `block` is one sentence of a longer comment."""
    prose_lines = list(filter(_is_prose, block.adjacent_comments))
    if not prose_lines:
        return
    if block.comment.delimiter in _DOC_COMMENT_DELIMITERS:
        yield "doc_comment", 1
    if any(re.search(r"[;{}]$|^```|\w\(.*\)$", body) for body in prose_lines):
        yield "adjacent_code_sample", 1
    if block.is_list_item:
        yield "list_item", 1
    if not block.features.has_leading_ellipsis:
        yield "adjacent_prose_lines", min(len(prose_lines), _MAX_ADJACENT_PROSE_LINES)
        if _has_removal_note(prose_lines):
            yield "adjacent_removal_note", 1
    elif len(prose_lines) > _MAX_ADJACENT_PROSE_LINES:
        yield "long_comment", 1
    elif not block.features.has_code_reference and block.is_inside_longer_comment:
        yield "inside_longer_comment", 1


def _is_prose(body: str) -> bool:
    """Return whether the comment `body` has none of a placeholder's forms."""
    features = get_text_features(body)
    is_elision = features.has_leading_ellipsis and not features.resembles_code
    is_claim = features.has_claim and features.has_class("old", "rest", "program", "code")
    return not (is_elision or is_claim)


def _is_beside_code(block: CommentBlock, hunk: HunkFeatures) -> bool:
    """Return whether `block` shares its line with code that is not a stub."""
    comment = block.comment
    # `return old` looks like a stub, but is one only if code was deleted.
    is_jump = comment.code_before.startswith(("return", "break"))
    if is_jump and not (hunk.is_mostly_deletion or comment.code_after):
        return True
    return not (comment.is_main_content or _is_on_emptied_header(block, hunk))


def _is_on_emptied_header(block: CommentBlock, hunk: HunkFeatures) -> bool:
    """Return whether the line is all that remains of a block, as in `env:  # unchanged`."""
    comment, features = block.comment, block.features
    if not (hunk.is_mostly_deletion and hunk.deleted_count > 1 and features.has_claim):
        return False
    is_header = hunk.has_removed_header(comment.code_before) or is_stub(comment.code_after)
    return is_header and is_pure_reference(features, features.words)


def _is_unrelated_to_deletion(block: CommentBlock, hunk: HunkFeatures) -> bool:
    """Return whether `block` is a reworded comment, a title, part of a removal note, or code."""
    features = block.features
    if block.next_statement and hunk.is_reworded_comment(block.text):
        return True
    if block.is_annotated_title:
        names = _get_possible_names(features)
        if names & extract_code_words(block.next_statement):
            return True
        return hunk.inserted_count > 0 and not any(map(hunk.has_removed_word, names))
    if features.has_claim or features.is_bracketed or features.has_trailing_ellipsis:
        return False
    is_title = block.is_banner and not (features.has_code_reference or features.has_class("keep"))
    return is_title or _has_removal_note(block.adjacent_comments) or features.resembles_code


def _is_about_next_statement(block: CommentBlock, hunk: HunkFeatures) -> bool:
    """Return whether the next statement is new, has `block` as doc comment, or is named in it."""
    if not block.next_statement:
        return False
    features = block.features
    common_names = extract_code_words(block.next_statement) & _get_possible_names(features)
    return (
        (block.next_statement in hunk.added_lines and not is_old_code_label(features))
        or block.comment.delimiter in _DOC_COMMENT_DELIMITERS
        or not all(map(hunk.has_removed_word, common_names))
    )


def _is_relocation_note(block: CommentBlock) -> bool:
    return block.names_other_file and not block.features.has_claim


def _has_removal_note(bodies: list[str]) -> bool:
    return any(get_text_features(body).has_class("gone") for body in bodies)


def _get_possible_names(features: TextFeatures) -> set[str]:
    """Return the normalized words that may be names in the code."""
    names = {word for word, word_class in features.words if word_class == UNKNOWN and len(word) > 2}
    return names.union(map(normalize_text, features.identifiers))
