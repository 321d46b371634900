"""Scores how likely a new node is an edit of an old node, as opposed to an added sibling."""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from stet.analysis.outline.bindings import get_imported_names
from stet.analysis.outline.line_patterns import capture_group
from stet.analysis.outline.tree import Node, NodeKind

_WORD = re.compile(r"[^\W_]+")
_STRING_LITERAL = re.compile(r"""\"[^"]*"|'[^']*'|`[^`]*`""")
_TOKEN = re.compile(r"\w+")

_MAX_SHORT_BLOCK_LINES = (
    6  # Up to this size, the first line identifies a block better than its body.
)
_MIN_DISTINCTIVE_WORDS = 6
_MAX_LINES = 200
_MAX_LINE_LENGTH = 500
_MAX_TEXT_LENGTH = 200

_SAME_OPENING_SCORE = 0.9
_STRONG_MISMATCH_FACTOR = 0.6
_WEAK_MISMATCH_FACTOR = 0.8
_NUMBER_WEIGHT = 0.4
# An edit mostly adds or removes words, whereas an added entry substitutes them.
_SMALLER_DIFFERENCE_WEIGHT = 0.75
_LARGER_DIFFERENCE_WEIGHT = 0.25


class _NodeFeatures(NamedTuple):
    identity: str
    header_words: set[str]  # Of the first line.
    words: set[str]  # Of the subtree.


class SimilarityScorer:
    """Compares sets of words, weighted by inverse frequency among `old_siblings`."""

    def __init__(self, old_siblings: list[Node]) -> None:
        self._old_siblings = old_siblings
        self._features_by_node: dict[Node, _NodeFeatures] = {}

    def compute_similarity(self, old: Node, new: Node) -> float:
        """Return a score from 0 (unrelated) to 1 (the same node)."""
        exclusive_kinds = (NodeKind.CONTINUATION, NodeKind.COMMENT)
        if old.kind != new.kind and (old.kind in exclusive_kinds or new.kind in exclusive_kinds):
            return 0
        if is_distinct_entity(old, new):
            return 0
        old_identity, old_header, old_words = self._get_features(old)
        new_identity, new_header, new_words = self._get_features(new)
        is_folded = new.contains_target and new.opening_code != new.normalized_code
        if is_folded and old.normalized_code.startswith(new.opening_code):
            return _SAME_OPENING_SCORE
        if _has_only_added_lines(old, new):
            return 1
        if new.contains_target:  # Most of it is elided, so only its remaining words count.
            score = self._compute_overlap(old_header, new_header) if new_header or old_header else 1
            if new_words != new_header:
                precision = self._sum_weights(new_words & old_words) / self._sum_weights(new_words)
                score = (score + precision) / 2
        elif new_words or old_words:
            score = self._compute_overlap(old_words, new_words)
            if old.children and new.children and len(new_header) > 1:
                score = max(score, (score + self._compute_overlap(old_header, new_header)) / 2)
        else:
            score = 1 if old.normalized_code == new.normalized_code else 0
        if old_header - new_header and new_header - old_header and not _has_same_body(old, new):
            is_short_block = 1 < len(new.line_range) <= _MAX_SHORT_BLOCK_LINES
            if not new_identity and _has_different_label(old, new):
                score *= _STRONG_MISMATCH_FACTOR
            elif is_short_block or _find_first(_TOKEN, old) != _find_first(_TOKEN, new):
                score *= _WEAK_MISMATCH_FACTOR
        if new_identity and new_identity == old_identity:
            return (1 + score) / 2
        if new_identity and old_identity:
            return 0 if new_identity.startswith("import ") else score * _STRONG_MISMATCH_FACTOR
        has_same_shape = bool(old.children) == bool(new.children) or new.contains_target
        return score if has_same_shape else score * _WEAK_MISMATCH_FACTOR

    def compute_retained_ratio(self, old: Node, new: Node) -> float:
        """Return the fraction of the words unique to `old` among its siblings that `new` has."""
        old_words, new_words = self._get_features(old).words, self._get_features(new).words
        unique_words = {word for word in old_words if self._word_counts[word] == 1}
        return len(unique_words & new_words) / max(len(unique_words), _MIN_DISTINCTIVE_WORDS)

    def _compute_overlap(self, old_words: set[str], new_words: set[str]) -> float:
        """Return the symmetric Tversky index of the weighted word sets."""
        common_weight = self._sum_weights(old_words & new_words)
        if not common_weight:
            return 0
        removed_weight = self._sum_weights(old_words - new_words)
        added_weight = self._sum_weights(new_words - old_words)
        return common_weight / (
            common_weight
            + _SMALLER_DIFFERENCE_WEIGHT * min(removed_weight, added_weight)
            + _LARGER_DIFFERENCE_WEIGHT * max(removed_weight, added_weight)
        )

    def _sum_weights(self, words: set[str]) -> float:
        counts = self._word_counts
        return sum(
            (_NUMBER_WEIGHT if word.isdigit() else 1) / counts.get(word, 1) for word in words
        )

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(word for node in self._old_siblings for word in _extract_words(node))

    def _get_features(self, node: Node) -> _NodeFeatures:
        if node not in self._features_by_node:
            features = _NodeFeatures(node.identity, _extract_words(node, 1), _extract_words(node))
            self._features_by_node[node] = features
        return self._features_by_node[node]


def compute_text_similarity(first_text: str, second_text: str) -> float:
    """Return the fraction of characters that the two texts have in common."""
    first_text, second_text = first_text[:_MAX_TEXT_LENGTH], second_text[:_MAX_TEXT_LENGTH]
    return SequenceMatcher(None, first_text, second_text, autojunk=False).ratio()


def is_distinct_entity(old: Node, new: Node) -> bool:
    """Whether the nodes denote different things, regardless of their similarity."""
    return (
        _is_in_different_section(old, new)
        or _is_overload(old, new)
        or _is_additional_import(old, new)
    )


def has_different_subject(old: Node, new: Node) -> bool:
    """Whether two similar lines refer to different things, like two entries of a list."""
    return (
        _find_first(_TOKEN, old).lower() != _find_first(_TOKEN, new).lower()
        or old.identity != new.identity
        or _has_different_label(old, new)
        or is_distinct_entity(old, new)
    )


def may_be_copy(old: Node, new: Node) -> bool:
    """Whether a test, route or step has another title and body, as if adapted from `old`."""
    old_title, new_title = capture_group("title", old.code), capture_group("title", new.code)
    return bool(old_title and new_title) and old_title != new_title and not _has_same_body(old, new)


def _is_additional_import(old: Node, new: Node) -> bool:
    """Whether `new` imports other names than `old`, which therefore may still be needed."""
    if old.normalized_code == new.normalized_code or not (old.is_import and new.is_import):
        return False
    old_names, new_names = get_imported_names(old), get_imported_names(new)
    if old_names and new_names:
        return old_names.isdisjoint(new_names)
    names, new_tokens = old.bound_names, _TOKEN.findall(" ".join(new.stripped_lines))
    return bool(names) and names <= new.outline.masked.words and names.isdisjoint(new_tokens)


def _is_in_different_section(old: Node, new: Node) -> bool:
    """A placeholder between a key and the preceding header may replace the key's real header."""
    if old.section == new.section:
        return False
    outline = new.outline
    header_indexes = outline.section_header_indexes
    headers = (outline.nodes_by_line[index].normalized_code for index in header_indexes)
    if not old.section or old.section in headers:
        return True
    header_index = max((index for index in header_indexes if index < new.line_index), default=-1)
    return not any(header_index < index < new.line_index for index in outline.placeholder_nodes)


def _is_overload(old: Node, new: Node) -> bool:
    """Whether `new` has the name of the function `old` and calls it, so that both must exist."""
    if old.normalized_code == new.normalized_code or not new.name or new.name != old.name:
        return False
    call_pattern = re.compile(rf"(?:(?<![\w.>:])|this\.){re.escape(new.name)}\(")
    old_body, new_body = (
        "\n".join(node.outline.masked.lines[node.line_index + 1 : node.end_index])
        for node in (old, new)
    )
    return bool(call_pattern.search(new_body)) and not call_pattern.search(old_body)


def _has_only_added_lines(old: Node, new: Node) -> bool:
    """Whether the block `new` has all lines of `old`, and more."""
    if not 2 < len(old.line_range) < min(len(new.line_range), _MAX_LINES):
        return False
    if old.normalized_code != new.normalized_code:
        return False
    return set(old.stripped_lines) <= set(new.stripped_lines)


def _has_same_body(old: Node, new: Node) -> bool:
    """A body that contains a placeholder counts as the same."""
    old_body, new_body = old.stripped_lines[1:], new.stripped_lines[1:]
    return bool(new_body) and (new.contains_target or old_body == new_body)


def _has_different_label(old: Node, new: Node) -> bool:
    """Entries of a list or a routing table differ mainly in their first string literal."""
    old_label, new_label = _find_first(_STRING_LITERAL, old), _find_first(_STRING_LITERAL, new)
    if not old_label or not new_label:
        return False
    return set(_WORD.findall(old_label)).isdisjoint(_WORD.findall(new_label))


def _find_first(pattern: re.Pattern[str], node: Node) -> str:
    match = pattern.search(node.code, 0, _MAX_LINE_LENGTH)
    return match[0] if match else ""


def _extract_words(node: Node, max_lines: int = _MAX_LINES) -> set[str]:
    """Return the words of a subtree, without placeholders and without comments after code."""
    masked, is_comment = node.outline.masked, node.kind == NodeKind.COMMENT
    lines = []
    for line_index in node.line_range[:max_lines]:
        length = _MAX_LINE_LENGTH if is_comment else len(masked.lines[line_index].rstrip())
        lines.append(masked.visible_lines[line_index][:length])
    return set(_WORD.findall(" ".join(lines)[: _MAX_LINES * _MAX_LINE_LENGTH]))
