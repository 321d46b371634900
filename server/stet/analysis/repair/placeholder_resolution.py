"""Runs the first three stages of a repair: match outlines, resolve expansions, render edits.

`builder` runs the fourth, validation, on the edits of the findings that the caller selects.
"""

from collections.abc import Sequence
from typing import NamedTuple

from stet.analysis.models import LostCode, Placeholder
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.repair.expansion import Declined
from stet.analysis.repair.loss import build_lost_code
from stet.analysis.repair.matching import OutlineMatching
from stet.analysis.repair.placeholder_edits import render_edits
from stet.analysis.repair.placeholder_group import PlaceholderGroup, group_placeholders
from stet.analysis.repair.rendering import EditRenderer
from stet.analysis.repair.resolution import resolve_expansions
from stet.analysis.source import TextChange
from stet.diff.edits import TextEdit


class PlaceholderRepair(NamedTuple):
    """The fields of a finding. If `edits` is None, `ambiguities` has the reason for declining."""

    group: PlaceholderGroup
    lost_code: LostCode | None
    edits: list[TextEdit] | None
    ambiguities: list[str]


def resolve_placeholders(
    change: TextChange, placeholders: Sequence[Placeholder]
) -> list[PlaceholderRepair]:
    """Return one result for each line on which `placeholders` start, in source order."""
    groups = group_placeholders(change.new, placeholders)
    old = MaskedSource(change.old)
    new = MaskedSource(change.new, [span for group in groups for span in group.masked_spans])
    matching = OutlineMatching(old, new, [group.line_range for group in groups])
    renderer = EditRenderer(old, change.new)
    lost_codes: dict[tuple[int, ...], LostCode | None] = {(): None}
    repairs = []
    for group, resolution in resolve_expansions(change, matching, groups, renderer).items():
        if (lost_indexes := tuple(resolution.lost_indexes)) not in lost_codes:
            lost_codes[lost_indexes] = build_lost_code(matching.old, lost_indexes)
        if isinstance(resolution, Declined):
            edits, ambiguities = None, [resolution.reason.value]
        else:
            edits = render_edits(group, resolution, matching, renderer)
            ambiguities = [
                ambiguity.format_sentence(change.old) for ambiguity in resolution.ambiguities
            ]
        repairs.append(PlaceholderRepair(group, lost_codes[lost_indexes], edits, ambiguities))
    return repairs
