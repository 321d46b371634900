"""The second stage: decides which old lines each placeholder replaced, and how surely."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from stet.analysis.outline.line_patterns import get_line_pattern, is_filler
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.placeholders.comments import is_code_line
from stet.analysis.repair.anchor_expansion import AnchorExpander
from stet.analysis.repair.boundaries import BoundaryVerifier
from stet.analysis.repair.displaced_code import DisplacedCodeFinder
from stet.analysis.repair.expansion import (
    Declined,
    Expansion,
    Resolution,
    Strategy,
    collect_line_indexes,
)
from stet.analysis.repair.inline_expansion import expand_inline, fill_enclosing_ellipses
from stet.analysis.repair.line_alignment import align_placeholders
from stet.analysis.repair.matching import OutlineMatching
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.repair.reasons import AmbiguityKind, DeclineReason
from stet.analysis.repair.rendering import EditRenderer
from stet.analysis.repair.sibling_expansion import expand_between_siblings
from stet.analysis.repair.stubs import find_redundant_closing_brackets
from stet.analysis.repair.superseded_code import SupersededCodeFilter
from stet.analysis.source import SourceText, TextChange

type Resolutions = dict[PlaceholderGroup, Resolution]

_MAX_TRUNCATION_CANDIDATES = 50
_MAX_REDUNDANT_REMOVAL_RATIO = 3  # Of removed to added code, in a redundant placeholder's hunk.
_NEXT_WORD = re.compile(r"\W*\b\w")


def resolve_expansions(
    change: TextChange,
    matching: OutlineMatching,
    groups: Sequence[PlaceholderGroup],
    renderer: EditRenderer,
) -> Resolutions:
    """Return an expansion, or the reason why there is none, for each of `groups`."""
    placeholders = {
        group: node
        for group in groups
        if (node := matching.new.placeholder_nodes.get(group.line_range.start))
    }
    resolutions = _apply_strategies(change, matching, placeholders, renderer)
    assigned_indexes = _collect_lost_indexes(resolutions)
    finder = DisplacedCodeFinder(change, matching, assigned_indexes)
    expansions = {
        group: finder.add_used_imports(
            placeholders[group], finder.add_mentioned_definitions(group, resolution)
        )
        for group, resolution in resolutions.items()
        if isinstance(resolution, Expansion)
    }
    resolutions |= expansions
    resolutions |= _resolve_unexplained(change, placeholders, resolutions)
    for group, node in placeholders.items():
        resolutions[group] = _check_position(group, node, resolutions[group], matching.old.masked)
    filled_nodes = {placeholders[g] for g, item in resolutions.items() if item.lost_indexes}
    for group, placeholder in placeholders.items():
        if placeholder not in filled_nodes and _fills_body(group, placeholder, filled_nodes):
            resolutions[group] = Declined(DeclineReason.EMPTY_BODY)
    resolutions = _refine_expansions(change, matching, placeholders, resolutions)
    for group, edits in fill_enclosing_ellipses(placeholders, renderer).items():
        if isinstance(expansion := resolutions[group], Expansion):
            resolutions[group] = replace(expansion, direct_edits=(*expansion.direct_edits, *edits))
    return {g: resolutions.get(g, Declined(DeclineReason.NO_MATCHING_BLOCK)) for g in groups}


def _apply_strategies(
    change: TextChange,
    matching: OutlineMatching,
    placeholders: dict[PlaceholderGroup, Node],
    renderer: EditRenderer,
) -> Resolutions:
    """The order of precedence is inline, anchors, siblings, unique neighbor. All may fail."""
    resolutions: Resolutions = {}
    for group in placeholders:
        line_node = matching.new.nodes_by_line[group.line_range.start]
        if resolution := expand_inline(group, line_node, renderer):
            resolutions[group] = resolution
    groups_by_node = {node: g for g, node in placeholders.items() if g not in resolutions}
    sibling_expansions: dict[Node, Expansion] = {}
    for unmatched in matching.unmatched_ranges:
        sibling_expansions |= expand_between_siblings(change, unmatched, groups_by_node)
    assigned_indexes = _collect_lost_indexes(resolutions)
    assigned_indexes.update(*(expansion.line_indexes for expansion in sibling_expansions.values()))
    extents = align_placeholders(change, matching.new.masked, list(placeholders))
    anchor_expander = AnchorExpander(change, matching, extents, assigned_indexes)
    for node, group in groups_by_node.items():
        sibling_expansion = sibling_expansions.get(node)
        if expansion := (
            anchor_expander.expand_between_anchors(group, node, sibling_expansion)
            or sibling_expansion
            or anchor_expander.expand_from_neighbor(node)
        ):
            resolutions[group] = expansion
    return resolutions


def _resolve_unexplained(
    change: TextChange, groups: Iterable[PlaceholderGroup], resolutions: Resolutions
) -> Resolutions:
    """A placeholder without lost lines is redundant only if its hunk removed little code."""
    assigned_indexes = _collect_lost_indexes(resolutions)
    empty_groups = [g for g in groups if g not in resolutions or not resolutions[g].lost_indexes]
    results: Resolutions = {}
    for (old_range, new_range), (*members,) in groupby(
        empty_groups, lambda group: change.get_hunk(group.line_range.start)
    ):
        removed_indexes = members[0].placeholders[0].removed_line_indexes
        line_indexes = tuple(index for index in removed_indexes if index not in assigned_indexes)
        removed_size = _count_code_characters(change.old, line_indexes)
        added_size = _count_code_characters(change.new, new_range)
        has_removed_lines = bool(line_indexes) or any(
            change.old.stripped_lines[index] and index not in assigned_indexes
            for index in old_range
        )
        for group in members:
            if removed_size > _MAX_REDUNDANT_REMOVAL_RATIO * added_size:
                results[group] = Declined(DeclineReason.AMBIGUOUS_LOSS, line_indexes)
            elif group not in resolutions and has_removed_lines:
                results[group] = Declined(DeclineReason.NO_MATCHING_BLOCK, line_indexes)
            elif group not in resolutions:
                results[group] = Expansion(Strategy.REDUNDANT)
    return results


def _check_position(
    group: PlaceholderGroup, placeholder: Node, resolution: Resolution, old: MaskedSource
) -> Resolution:
    """Decline an expansion that cannot be written where the placeholder is."""
    if isinstance(resolution, Declined) or resolution.strategy == Strategy.INLINE:
        return resolution
    line_indexes = resolution.line_indexes
    if not line_indexes or _is_single_comment(line_indexes, old):
        if (line_index := _find_truncated_line(group, old)) is not None:
            return Declined(DeclineReason.PARTIAL_LINE, [line_index])
        return replace(resolution, line_indexes=(), stubs=())
    if group.is_enclosed and not group.replaces_line:
        return Declined(DeclineReason.PARTIAL_LINE, line_indexes)
    if line_indexes[0] == 0 and get_line_pattern("fileStart").match(old.source.stripped_lines[0]):
        first_node = placeholder.outline.root.children[0]
        if first_node.kind == NodeKind.STATEMENT:
            return Declined(DeclineReason.FILE_START, line_indexes)
    brackets = find_redundant_closing_brackets(placeholder, line_indexes, old)
    return replace(resolution, stubs=(*resolution.stubs, *brackets))


def _refine_expansions(
    change: TextChange,
    matching: OutlineMatching,
    placeholders: dict[PlaceholderGroup, Node],
    resolutions: Resolutions,
) -> Resolutions:
    """Remove superseded code, verify the boundaries, and add dependencies."""
    expansions = {g: item for g, item in resolutions.items() if isinstance(item, Expansion)}
    lost_indexes = _collect_lost_indexes(resolutions)
    code_filter = SupersededCodeFilter(change, matching, lost_indexes)
    verifier = BoundaryVerifier(change, matching, lost_indexes)
    use_counts = Counter(index for item in expansions.values() for index in item.line_indexes)
    for group, expansion in expansions.items():
        if shared_indexes := [index for index in expansion.line_indexes if use_counts[index] > 1]:
            expansion = expansion.add_ambiguity(AmbiguityKind.AMBIGUOUS_POSITION, shared_indexes[0])
        if expansion.strategy != Strategy.INLINE:
            expansion = code_filter.filter_expansion(group, expansion)
        expansions[group] = verifier.verify_expansion(group, placeholders[group], expansion)
    finder = DisplacedCodeFinder(change, matching, _collect_lost_indexes(resolutions | expansions))
    return resolutions | {g: finder.add_dependencies(item) for g, item in expansions.items()}


def _collect_lost_indexes(resolutions: Resolutions) -> set[int]:
    return collect_line_indexes([resolution.lost_indexes for resolution in resolutions.values()])


def _fills_body(group: PlaceholderGroup, placeholder: Node, filled_nodes: set[Node]) -> bool:
    """Whether removing `placeholder` leaves a branch or a pair of brackets with no code."""
    if not group.replaces_line:
        code = placeholder.outline.masked.lines[placeholder.line_index]
        column = group.start - placeholder.outline.source.line_offsets[placeholder.line_index]
        if code[:column].rstrip()[-1:] + code[column:].lstrip()[:1] in ("{}", "[]", "()"):
            return True
    block = placeholder.parent
    if not group.replaces_line and block.line_index != placeholder.line_index:
        return False
    index = block.children.index(placeholder)
    previous = block.children[max(index - 1, 0)]
    if previous.kind == NodeKind.STATEMENT and not previous.children and previous.code[-1] == ":":
        return True  # A YAML list needs no deeper indentation than its key.
    if block.is_root:
        return False
    for nodes in (block.children[index::-1], block.children[index:]):
        for node in nodes:
            if node.kind == NodeKind.CONTINUATION:
                break
            if node in filled_nodes or (
                node.kind == NodeKind.STATEMENT and not is_filler(node.code)
            ):
                return False
    return True


def _find_truncated_line(group: PlaceholderGroup, old: MaskedSource) -> int | None:
    """Return the index of the old line that starts with the code before `group` and continues."""
    if group.prefix:
        for line_index in group.placeholders[0].removed_line_indexes[:_MAX_TRUNCATION_CANDIDATES]:
            code = old.lines[line_index].strip()
            if code.startswith(group.prefix) and _NEXT_WORD.match(code, len(group.prefix)):
                return line_index
    return None


def _count_code_characters(source: SourceText, line_indexes: Sequence[int]) -> int:
    lines = (source.stripped_lines[index] for index in line_indexes)
    return sum(len(line) for line in lines if is_code_line(line))


def _is_single_comment(line_indexes: Sequence[int], old: MaskedSource) -> bool:
    """Whether `line_indexes` is exactly one line with only a comment, which may be in JSX."""
    if len(line_indexes) != 1:
        return False
    code = old.lines[line_indexes[0]].replace(" ", "").strip()
    return code in ("", "{}") and code != old.source.stripped_lines[line_indexes[0]]
