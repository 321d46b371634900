"""Scores each candidate line in context, and returns the placeholders that a change adds."""

import re
from collections import Counter
lazy from collections.abc import Container, Iterator

from stet.analysis.models import Placeholder
from stet.analysis.placeholders.candidates import (
    REUSED_PLACEHOLDER_MIN_LINES,
    find_candidate_lines,
    match_extra_patterns,
)
lazy from stet.analysis.placeholders.comment_block import ALLOW_DIRECTIVE, CommentBlock
lazy from stet.analysis.placeholders.comments import MAX_COMMENT_LENGTH, CommentSpan, find_comments
lazy from stet.analysis.placeholders.context_evidence import generate_evidence
lazy from stet.analysis.placeholders.hunk_features import HunkFeatures
lazy from stet.analysis.placeholders.scoring import (
    COOCCURRENCE_BONUS,
    MIN_CANDIDATE_SCORE,
    SCORE_THRESHOLD,
    compute_score,
)
lazy from stet.analysis.placeholders.syntax_features import SyntaxFeatures
lazy from stet.analysis.source import SourceText, TextChange
lazy from stet.settings import Settings
lazy from stet.syntax.spans import RegionKind

_REUSED_PLACEHOLDER_MIN_RATIO = 0.8
MAX_PLACEHOLDER_COUNT = 2000  # Scoring stops after this many.


class ScoredCandidate:
    def __init__(self, block: CommentBlock, hunk: HunkFeatures, score: float) -> None:
        self.block = block
        self.hunk = hunk
        self.score = score


def find_placeholders(
    change: TextChange, settings: Settings, trust_new_allow: bool
) -> list[Placeholder]:
    """Return the placeholders that `change` adds, ordered and disjoint."""
    candidate_lines = find_candidate_lines(change)
    match_columns = match_extra_patterns(change, settings)
    if not candidate_lines and not match_columns:
        return []
    scored = score_lines(change, candidate_lines, match_columns)
    candidates = exclude_preexisting(change, list(_select_plausible(change, scored)))
    has_clear_placeholder = any(c.score >= SCORE_THRESHOLD + COOCCURRENCE_BONUS for c in candidates)
    threshold = MIN_CANDIDATE_SCORE if has_clear_placeholder else SCORE_THRESHOLD
    syntax = SyntaxFeatures(change)
    placeholders: list[Placeholder] = []
    for candidate in candidates:
        if candidate.score < threshold:
            continue
        block, hunk = candidate.block, candidate.hunk
        start, end = syntax.get_placeholder_span(block, hunk)
        is_allowed = trust_new_allow and re.search(ALLOW_DIRECTIVE, change.new.text[start:end])
        if is_allowed or (placeholders and start < placeholders[-1].end):
            continue
        placeholders.append(
            Placeholder(
                start,
                end,
                block.text,
                removed_line_indexes=hunk.removed_line_indexes if hunk.deleted_count else [],
                has_instruction=block.features.has_instruction,
                line_index=block.line_index,
            )
        )
    return placeholders


def score_lines(
    change: TextChange, candidate_lines: Container[str], match_columns: dict[str, int]
) -> Iterator[ScoredCandidate]:
    """Score the comments on the changed lines that are in `candidate_lines`, in order.

    `match_columns` has the lines that `extraPatterns` match, which score exactly the threshold.
    """
    source = change.new
    syntax = SyntaxFeatures(change)
    last_scored_index = -1
    for line_ranges in change.hunks:
        hunk = None
        for line_index in line_ranges[1]:
            line = source.stripped_lines[line_index]
            is_selected = line in candidate_lines or line in match_columns
            if line_index <= last_scored_index or not is_selected:
                continue
            hunk = hunk or HunkFeatures(change, line_ranges)
            if line in match_columns and (
                block := _find_matched_block(source, line_index, match_columns[line], hunk)
            ):
                yield ScoredCandidate(block, hunk, SCORE_THRESHOLD)
                continue
            for comment in find_comments(source.lines[line_index]):
                if len(comment.body) < MAX_COMMENT_LENGTH:
                    block = CommentBlock(source, line_index, comment)
                    last_scored_index = block.last_index
                    yield ScoredCandidate(block, hunk, _score_block(block, hunk, syntax))


def _select_plausible(
    change: TextChange, candidates: Iterator[ScoredCandidate]
) -> Iterator[ScoredCandidate]:
    """Yield the `candidates` that may be placeholders, up to `MAX_PLACEHOLDER_COUNT` added ones."""
    placeholder_count = 0
    for candidate in candidates:
        if candidate.score >= MIN_CANDIDATE_SCORE:
            yield candidate
        line = change.new.stripped_lines[candidate.block.line_index]
        placeholder_count += candidate.score >= SCORE_THRESHOLD and line in change.added_lines
        if placeholder_count == MAX_PLACEHOLDER_COUNT:
            return


def _score_block(block: CommentBlock, hunk: HunkFeatures, syntax: SyntaxFeatures) -> float:
    score = compute_score(generate_evidence(block, hunk))
    # Parse only if the syntactic context can change the outcome.
    if score >= MIN_CANDIDATE_SCORE or syntax.may_be_syntax_error(block):
        score += compute_score([(syntax.classify_context(block, hunk), 1)])
    return round(score, 1)


def _find_matched_block(
    source: SourceText, line_index: int, stripped_column: int, hunk: HunkFeatures
) -> CommentBlock | None:
    """Return the comment that a pattern matched. A match in a string or text needs a deletion."""
    line, stripped_line = source.lines[line_index], source.stripped_lines[line_index]
    indentation = line.find(stripped_line)
    column = indentation + stripped_column
    kind = source.syntax.get_region(source.line_offsets[line_index] + column)[2]
    if kind in (RegionKind.STRING, RegionKind.TEXT) and not hunk.is_mostly_deletion:
        return None
    comment = next((c for c in find_comments(line) if c.start <= column < c.end), None)
    if comment is None:
        end = indentation + len(stripped_line)
        comment = CommentSpan(line, indentation, end, "", stripped_line[:MAX_COMMENT_LENGTH])
    return CommentBlock(source, line_index, comment)


def exclude_preexisting(
    change: TextChange, candidates: list[ScoredCandidate]
) -> list[ScoredCandidate]:
    """Exclude the comments that only moved, were re-indented, or are beside code that changed.

    If only some copies of a comment are new, those with the strongest evidence are kept.
    """
    if not candidates:
        return []
    added_counts = Counter(change.added_lines)
    old_comment_counts = Counter(
        _remove_whitespace(comment.body)
        for line in Counter(change.removed_lines).elements()
        for comment in find_comments(line)
    )
    new_candidates = []
    for candidate in sorted(candidates, key=lambda c: (-c.hunk.deletion_ratio, -c.score)):
        comment, hunk = candidate.block.comment, candidate.hunk
        line = change.new.stripped_lines[candidate.block.line_index]
        body = _remove_whitespace(comment.body)  # A formatter may have changed the spacing.
        if not comment.code_after or comment.is_main_content:
            added_counts[line] -= 1
        old_comment_counts[body] -= 1
        is_new = added_counts[line] >= 0 and old_comment_counts[body] < 0
        is_reused = (
            not (comment.code_before and not comment.code_after)
            and hunk.deletion_ratio > _REUSED_PLACEHOLDER_MIN_RATIO
            and hunk.deleted_count >= REUSED_PLACEHOLDER_MIN_LINES
        )
        if is_new or is_reused:
            new_candidates.append(candidate)
    return sorted(new_candidates, key=lambda candidate: candidate.block.start)


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())
