"""The rule `dropped-definition`: a function or class was removed, and the file still uses it."""

from collections.abc import Sequence

from stet.analysis.models import Finding, LostCode, Rule, RuleContext, format_name_list
from stet.analysis.prefilters import find_dropped_name_candidates
from stet.analysis.source import TextChange
from stet.text import format_count
lazy from stet.analysis.outline.masking import MaskedSource, list_definitions
lazy from stet.analysis.repair.displaced_code import DisplacedCodeFinder
lazy from stet.analysis.repair.expansion import Expansion, Strategy, collect_line_indexes
lazy from stet.analysis.repair.matching import OutlineMatching
lazy from stet.analysis.repair.reinsertion import build_reinsertion_edits
lazy from stet.analysis.repair.rendering import EditRenderer
lazy from stet.analysis.rules.name_resolution import (
    Definition,
    find_identifiers,
    find_unresolved_uses,
)


def find_findings(context: RuleContext) -> list[Finding]:
    """Return a finding for each dropped definition that no earlier finding reports as lost."""
    change = context.change
    candidate_names = find_dropped_name_candidates(change)
    if not candidate_names:
        return []
    locations = _locate_removed_definitions(change, candidate_names, context.earlier_findings)
    if candidate_names.isdisjoint(locations):
        return []
    old, new = MaskedSource(change.old), MaskedSource(change.new)
    target_indexes = [line_index for line_index, _ in locations.values()]
    matching = OutlineMatching(old, new, old_target_indexes=target_indexes)
    removed_definitions = {
        name: Definition(name, kind, node)
        for name, (line_index, kind) in locations.items()
        if (node := matching.old.nodes_by_line[line_index]).parent.matched_node
    }
    use_offsets = find_unresolved_uses(matching, removed_definitions)
    unused_definitions = {
        name: definition
        for name, definition in removed_definitions.items()
        if name not in use_offsets
    }
    renderer = EditRenderer(old, change.new)
    definitions_by_name = {
        name: _collect_dependencies(removed_definitions[name], unused_definitions, old)
        for name in use_offsets
    }
    restored_indexes = context.explained_indexes.union(
        *(item.line_indexes for items in definitions_by_name.values() for item in items)
    )
    finder = DisplacedCodeFinder(change, matching, restored_indexes)
    findings = []
    for name, offset in use_offsets.items():
        definitions = definitions_by_name[name]
        line_indexes = {index for definition in definitions for index in definition.line_indexes}
        names = [definition.name for definition in definitions]
        nodes = [definition.node for definition in definitions]
        expansion = finder.add_dependencies(
            Expansion(Strategy.USED_DEFINITION, displaced_nodes=nodes)
        )
        edits = build_reinsertion_edits(matching, list(expansion.displaced_nodes), renderer)
        finding = Finding(
            Rule.DROPPED_DEFINITION,
            change.new,
            offset,
            offset + len(name),
            summary=f"{format_name_list([name])} is used here, but its definition is gone"
            f" ({format_count(len(line_indexes), 'line')}).",
            lost_code=LostCode(
                change.old, sorted({*line_indexes, *expansion.restored_indexes}), names
            ),
            edits=edits and [*expansion.direct_edits, *edits],
            ambiguities=[
                item.format_sentence(change.old) for item in expansion.ambiguities if edits
            ],
        )
        findings.append(finding)
    return findings


def _locate_removed_definitions(
    change: TextChange, candidate_names: set[str], earlier_findings: Sequence[Finding]
) -> dict[str, tuple[int, str]]:
    """Map each function or class that the new text lacks to its old line index and its kind."""
    old, new = change.old, change.new
    defined_names = {new.text[start:end] for start, end, _ in list_definitions(new)}
    if not new.syntax.is_parsed or candidate_names <= defined_names:
        return {}
    lost_indexes = collect_line_indexes(finding.lost_line_indexes for finding in earlier_findings)
    return {
        name: (line_index, kind)
        for start, end, kind in sorted(list_definitions(old), reverse=True)
        if kind != "other"
        and (name := old.text[start:end]) not in defined_names
        and (line_index := old.get_line_index(start)) not in lost_indexes
        and old.stripped_lines[line_index] in change.removed_lines
    }


def _collect_dependencies(
    root: Definition, candidates: dict[str, Definition], old: MaskedSource
) -> list[Definition]:
    """Return `root` and the `candidates` that it uses transitively, and pop those candidates."""
    definitions = [root]
    for definition in definitions:
        text = "\n".join(old.lines[definition.node.line_index : definition.node.end_index])
        definitions += [
            candidates.pop(name) for name in find_identifiers(text) if name in candidates
        ]
    return definitions
