"""Verifies both ends of an expansion. Next to a changed line, its extent is only inferred."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from itertools import islice, takewhile

from stet.analysis.outline.bindings import WORD_PATTERN, count_words, get_declared_names
from stet.analysis.outline.line_patterns import capture_group, get_line_pattern, is_exit_statement
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.placeholders.comments import ELLIPSIS
from stet.analysis.repair.expansion import Expansion, Strategy, list_outermost_nodes
from stet.analysis.repair.folded_branches import find_lost_branch
from stet.analysis.repair.matching import OutlineMatching
from stet.analysis.repair.placeholder_group import PlaceholderGroup
from stet.analysis.repair.reasons import Ambiguity, AmbiguityKind
from stet.analysis.repair.similarity import compute_text_similarity
from stet.analysis.source import TextChange
from stet.diff.lines import is_significant_line

_MIN_EDIT_SIMILARITY = 0.8
_MIN_RELATED_SIMILARITY = 0.55
# Next to an expansion, an edit removes at most this many characters of code per added one.
_MAX_REMOVAL_RATIO = 2
_MAX_SCANNED_LINES = 60
_MAX_COMPARED_LINES = 8


class BoundaryVerifier:
    """`restored_indexes` are the old lines that the repairs of all placeholders restore."""

    def __init__(
        self, change: TextChange, matching: OutlineMatching, restored_indexes: Set[int]
    ) -> None:
        self._change = change
        self._old, self._new = matching.old, matching.new
        self._restored_indexes = restored_indexes

    def verify_expansion(
        self, group: PlaceholderGroup, placeholder: Node, expansion: Expansion
    ) -> Expansion:
        """Return `expansion` with an ambiguity for each end that has another plausible reading."""
        nodes = list_outermost_nodes(self._old, expansion.line_indexes)
        removed_lines = self._change.removed_lines
        if nodes and (branch := find_lost_branch(nodes[0], self._restored_indexes, removed_lines)):
            expansion = expansion.add_ambiguity(AmbiguityKind.LOST_BRANCH, branch.line_index)
        if not nodes or expansion.strategy == Strategy.INLINE:
            return expansion
        ambiguities = list(expansion.ambiguities)
        if self._may_be_heading(group, nodes[-1]):
            ambiguities.append(Ambiguity(AmbiguityKind.MAY_BE_REWORDED, nodes[-1].line_index))
        for step in (-1, 1):
            inward_nodes = nodes[::-step]
            ambiguities += self._check_added_neighbors(
                group, placeholder, expansion, inward_nodes, step
            )
            ambiguities += self._check_lost_neighbors(placeholder, expansion, step)
            ambiguities += self._check_adjacent_lines(group, placeholder, expansion, step)
        return replace(expansion, ambiguities=ambiguities)

    def _may_be_heading(self, group: PlaceholderGroup, last_old_node: Node) -> bool:
        """Whether the placeholder, like `last_old_node`, may describe the code right below it."""
        next_line = "".join(self._new.masked.lines[group.line_range.stop :][:1]).strip()
        return (
            last_old_node.kind == NodeKind.COMMENT
            and is_significant_line(next_line)
            and not re.search(ELLIPSIS, group.text)
        )

    def _check_added_neighbors(
        self,
        group: PlaceholderGroup,
        placeholder: Node,
        expansion: Expansion,
        inward_nodes: list[Node],
        step: int,
    ) -> Iterator[Ambiguity]:
        """New code above (`step` -1) or below (1) may replace the outermost restored node."""
        if not (unmatched := expansion.unmatched):
            return
        index = unmatched.new_nodes.index(placeholder)
        side_nodes = unmatched.new_nodes[index + 1 :] if step > 0 else unmatched.new_nodes[:index]
        added_nodes = [
            node
            for node in takewhile(lambda n: n.kind != NodeKind.PLACEHOLDER, side_nodes[::step])
            if node not in expansion.stubs and not node.matched_node
        ]
        if added_nodes and not any(node.kind == NodeKind.CONTINUATION for node in inward_nodes):
            # Code in a new branch replaces nothing in the restored branch.
            added_nodes = [node for node in added_nodes if _is_in_same_branch(placeholder, node)]
        added_code = [node for node in added_nodes if not node.is_trivia]
        edge = next((node for node in inward_nodes if not node.is_trivia), inward_nodes[0])
        if step > 0 and added_code and _is_unreachable(edge, added_code[0]):
            yield Ambiguity(AmbiguityKind.UNREACHABLE, edge.line_index)
        elif added_code and (
            unmatched.is_ambiguous or not self._is_addition(group, edge, added_code)
        ):
            yield Ambiguity(AmbiguityKind.MAY_BE_REPLACED, edge.line_index)
        elif added_nodes and _is_reworded_comment(inward_nodes[0], added_nodes[0], group):
            yield Ambiguity(AmbiguityKind.MAY_BE_REPLACED, inward_nodes[0].line_index)
        neighbor = unmatched.next_node if step > 0 else unmatched.previous_node
        is_adjacent = all(node.kind != NodeKind.PLACEHOLDER for node in side_nodes)
        if is_adjacent and neighbor and (old_neighbor := neighbor.matched_node):
            is_ambiguous = unmatched.is_ambiguous and neighbor.code != old_neighbor.code
            if _is_absorbed(edge, neighbor) and neighbor.code != old_neighbor.code:
                yield Ambiguity(AmbiguityKind.MAY_BE_REPLACED, edge.line_index)
            if is_ambiguous or not _is_same_or_clear_edit(old_neighbor, neighbor, inward_nodes):
                yield Ambiguity(AmbiguityKind.MAY_BE_ELIDED, old_neighbor.line_index)

    def _is_addition(self, group: PlaceholderGroup, edge: Node, added_nodes: list[Node]) -> bool:
        """Whether there is evidence that `added_nodes` do not replace the old node `edge`."""
        if edge.kind == NodeKind.COMMENT or any(_is_absorbed(edge, node) for node in added_nodes):
            return False
        if self._is_referenced(group, edge):
            return True
        if is_named_block(edge) and all(map(is_named_block, added_nodes)):
            return True
        return _mentions_entries(group)

    def _is_referenced(self, group: PlaceholderGroup, old: Node) -> bool:
        """Whether the repaired text or the placeholder uses a name that `old` declares."""
        names = get_declared_names(old)
        return any(self._word_counts[name] > 1 or name in group.mentioned_names for name in names)

    def _check_lost_neighbors(
        self, placeholder: Node, expansion: Expansion, step: int
    ) -> Iterator[Ambiguity]:
        """Lost lines that adjoin the expansion must be explained by an edit of similar size."""
        old, new = self._change.old, self._change.new
        old_range, new_range = _get_outward_ranges(self._change, placeholder, expansion, step)
        old_indexes = _list_code_lines(self._old.masked.lines, old_range)
        new_indexes = _list_code_lines(self._new.masked.lines, new_range)
        old_lines = [old.stripped_lines[index] for index in old_indexes]
        new_lines = [new.stripped_lines[index] for index in new_indexes]
        if old_lines[:1] == new_lines[:1]:
            return
        lost_size = _measure_leading_lines(old_lines, self._lost_counts)
        added_size = _measure_leading_lines(new_lines, self._change.added_lines)
        if lost_size > _MAX_REMOVAL_RATIO * added_size:
            index = next(i for i in old_indexes if is_significant_line(old.stripped_lines[i]))
            if index not in self._restored_indexes:
                yield Ambiguity(AmbiguityKind.MAY_BE_ELIDED, index)

    def _check_adjacent_lines(
        self, group: PlaceholderGroup, placeholder: Node, expansion: Expansion, step: int
    ) -> Iterator[Ambiguity]:
        """Compare the lines on both sides of one end as text, so comments and decorators count."""
        old, new = self._change.old.stripped_lines, self._change.new.stripped_lines
        old_range, new_range = _get_outward_ranges(self._change, placeholder, expansion, step)
        old_indexes = _list_lines_until(old, old_range, self._restored_indexes)
        new_indexes = _list_lines_until(new, new_range, self._new.placeholder_nodes)
        pairs = zip(old_indexes, new_indexes, strict=False)
        anchors = [old[i] for i, _ in takewhile(lambda pair: old[pair[0]] == new[pair[1]], pairs)]
        lost_indexes = _list_leading_changes(old, old_indexes[len(anchors) :], self._lost_counts)
        added_indexes = _list_leading_changes(
            new, new_indexes[len(anchors) :], self._change.added_lines
        )

        def compute_best_similarity(old_index: int) -> float:
            scores = (compute_text_similarity(old[old_index], new[i]) for i in added_indexes)
            return max(scores, default=0)

        if anchors:
            # A common line like `}` may be new or a later one, so it does not fix the end.
            is_common = all(self._old_line_counts[line] > 1 for line in anchors)
            scores = map(compute_best_similarity, lost_indexes)
            if is_common and len(lost_indexes) > 1 and min(scores) < _MIN_RELATED_SIMILARITY:
                yield Ambiguity(AmbiguityKind.MAY_BE_ELIDED, lost_indexes[0])
        elif len(added_indexes) > len(lost_indexes) and not _mentions_entries(group):
            inward_indexes = (
                i for i in expansion.line_indexes[::-step] if is_significant_line(old[i])
            )
            if not (edge_indexes := list(islice(inward_indexes, 2))):
                return
            edge = self._old.nodes_by_line[edge_indexes[0]]
            threshold = _MIN_RELATED_SIMILARITY if edge.is_decorator else _MIN_EDIT_SIMILARITY
            if len(edge_indexes) > 1:  # A new entry is as similar as the old entries are.
                threshold = max(threshold, compute_text_similarity(*(old[i] for i in edge_indexes)))
            is_similar = compute_best_similarity(edge.line_index) > threshold
            if is_similar and not self._is_referenced(group, edge):
                yield Ambiguity(AmbiguityKind.MAY_BE_REPLACED, edge.line_index)

    @cached_property
    def _old_line_counts(self) -> Counter[str]:
        return Counter(self._change.old.stripped_lines)

    @cached_property
    def _lost_counts(self) -> Counter[str]:
        """The old lines that the repaired text lacks."""
        lines = self._change.old.stripped_lines
        restored_counts = Counter(lines[index] for index in self._restored_indexes)
        return Counter(self._change.removed_lines) - restored_counts

    @cached_property
    def _word_counts(self) -> Counter[str]:
        """For each word, the number of code lines of the repaired text that have it."""
        restored_lines = (self._old.masked.lines[index] for index in self._restored_indexes)
        return count_words([*self._new.masked.lines, *restored_lines])


def _get_outward_ranges(
    change: TextChange, placeholder: Node, expansion: Expansion, step: int
) -> tuple[range, range]:
    """Return the old and the new line indexes that lead away from one end of `expansion`."""
    nodes = (placeholder, *expansion.stubs)
    if step > 0:
        return (
            range(expansion.line_indexes[-1] + 1, len(change.old.lines)),
            range(max(node.end_index for node in nodes), len(change.new.lines)),
        )
    return (
        range(expansion.line_indexes[0] - 1, -1, -1),
        range(min(node.line_index for node in nodes) - 1, -1, -1),
    )


def _list_lines_until(
    lines: list[str], line_range: range, stop_indexes: Container[int]
) -> list[int]:
    indexes = takewhile(lambda index: index not in stop_indexes, line_range[:_MAX_SCANNED_LINES])
    return list(filter(lines.__getitem__, indexes))


def _list_leading_changes(
    lines: list[str], line_indexes: list[int], changed_lines: Container[str]
) -> list[int]:
    """Return the significant lines up to the first one that is not in `changed_lines`."""
    indexes = (index for index in line_indexes if is_significant_line(lines[index]))
    return list(takewhile(lambda index: lines[index] in changed_lines, indexes))[
        :_MAX_COMPARED_LINES
    ]


def _mentions_entries(group: PlaceholderGroup) -> bool:
    return bool(get_line_pattern("entries").search(group.text))


def _list_code_lines(masked_lines: list[str], line_range: range) -> list[int]:
    return [index for index in line_range[:_MAX_SCANNED_LINES] if masked_lines[index].strip()]


def _measure_leading_lines(lines: Sequence[str], changed_lines: dict[str, int]) -> int:
    """Return the length of the significant lines up to the first one not in `changed_lines`."""
    return sum(map(len, takewhile(changed_lines.__contains__, filter(is_significant_line, lines))))


def _is_in_same_branch(placeholder: Node, node: Node) -> bool:
    first_index, last_index = sorted((placeholder.line_index, node.line_index))
    return not any(
        sibling.kind == NodeKind.CONTINUATION and first_index <= sibling.line_index <= last_index
        for sibling in placeholder.parent.children
    )


def is_named_block(node: Node) -> bool:
    """Whether `node` is a definition, a test, a route or a CSS rule, and not a step of a body."""
    if node.name or capture_group("title", node.code):
        return True
    return bool(node.children) and node.parent.is_root and not capture_group("control", node.code)


def _is_absorbed(old: Node, new: Node) -> bool:
    """Whether `new` starts with all words of `old`, as if it extends or joins it."""
    old_words = set(WORD_PATTERN.findall(" ".join(old.stripped_lines)))
    new_lines = new.stripped_lines[: len(old.line_range) + 1]
    return len(old_words) > 2 and old_words <= set(WORD_PATTERN.findall(" ".join(new_lines)))


def _is_unreachable(last_node: Node, added_node: Node) -> bool:
    return (
        is_exit_statement(last_node.code)
        and added_node.kind == NodeKind.STATEMENT
        and not (added_node.name and added_node.children)
        and not get_line_pattern("label").match(added_node.code)
    )


def _is_reworded_comment(old: Node, new: Node, group: PlaceholderGroup) -> bool:
    is_adjacent = new.end_index == group.line_range.start or new.line_index == group.line_range.stop
    return is_adjacent and old.kind == new.kind == NodeKind.COMMENT


def _is_extended(old_code: str, new_code: str) -> bool:
    """Whether `new_code` starts like `old_code` and has all of its words."""
    old_words, new_words = WORD_PATTERN.findall(old_code), WORD_PATTERN.findall(new_code)
    return len(old_words) > 1 and old_words[0] in new_words[:1] and {*old_words} <= {*new_words}


def _is_same_or_clear_edit(old: Node, new: Node, restored_nodes: list[Node]) -> bool:
    """Whether the match of `old` and `new` rests on more than a moderate similarity."""
    if old.normalized_code == new.normalized_code or new.kind == NodeKind.CONTINUATION:
        return True
    if old.code.startswith(('"""', "'''")) or _is_extended(old.code, new.code):
        return True
    if new.contains_target:
        return True
    if old.identity and old.identity == new.identity:
        return all(node.identity != old.identity for node in restored_nodes)
    if get_declared_names(old) != get_declared_names(new):
        return False
    return compute_text_similarity(old.code, new.code) >= _MIN_EDIT_SIMILARITY
