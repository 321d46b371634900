"""The rule `dropped-content`, for statements and list items that belong to no dropped unit."""

import re
from collections.abc import Iterable

from stet.analysis.models import Finding, LostCode, Rule, RuleContext
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.rules.changed_lines import (
    build_loss_finding,
    list_added_indexes,
    list_removed_indexes,
)
from stet.analysis.source import SourceText
from stet.diff.lines import is_significant_line

_LIST_ITEM = r"[-*+] (?!\[[ xX]\])"  # An item of a task list is deleted when it is done.
_LOCK_FILE = r"[.-]lock(?:\.\w+)?$|go\.sum$"
_MIN_DELETED_LINES = 3
_MIN_DELETED_ITEMS = 2
_MIN_LOST_WORDS = 2
_MAX_SHARED_WORD_RATIO = 0.3  # of the deleted or the added words, whichever are fewer


def find_findings(context: RuleContext) -> list[Finding]:
    """Report the hunks that only delete, if the other hunks are smaller and unrelated to them."""
    change = context.change
    old, new = change.old, change.new
    deleted_indexes, edited_indexes = [], []
    for index in list_removed_indexes(change):
        new_range = change.get_old_hunk(index)[1]
        if any(new.stripped_lines[new_index] for new_index in new_range):
            edited_indexes.append(index)
        else:
            deleted_indexes.append(index)
    if not deleted_indexes or re.search(_LOCK_FILE, change.path):
        return []
    new_words = _collect_words(new, range(len(new.lines)))
    lost_words = _collect_words(old, deleted_indexes) - new_words
    # An edited line that loses one of these words was a use of the deleted code.
    if len(lost_words) < _MIN_LOST_WORDS or lost_words & _collect_words(old, edited_indexes):
        return []
    old_code = MaskedSource(old)
    if any(old_code.get_defined_name(index) in new_words for index in deleted_indexes):
        return []  # The definition moved, or else `dropped-definition` reports it.
    content_indexes = _select_content(old_code, deleted_indexes)
    if change.language.is_prose:
        lines = (old.stripped_lines[index] for index in content_indexes)
        is_notable = sum(1 for line in lines if re.match(_LIST_ITEM, line)) >= _MIN_DELETED_ITEMS
    else:
        is_notable = len(content_indexes) >= _MIN_DELETED_LINES
    if not is_notable or len(_select_content(old_code, edited_indexes)) > len(content_indexes):
        return []
    added_indexes = list_added_indexes(change)
    deleted_words = _collect_words(old, content_indexes)
    added_words = _collect_words(new, added_indexes)
    max_shared_count = _MAX_SHARED_WORD_RATIO * min(len(deleted_words), len(added_words))
    if len(deleted_words & added_words) > max_shared_count or not any(
        new.stripped_lines[index] + "," not in change.removed_lines
        for index in _select_content(MaskedSource(new), added_indexes)
    ):
        return []
    lost_code = LostCode(old, deleted_indexes)
    summary = f"The change also dropped {lost_code.description}."
    return [build_loss_finding(Rule.DROPPED_CONTENT, change, lost_code, summary)]


def _collect_words(source: SourceText, line_indexes: Iterable[int]) -> set[str]:
    text = "\n".join([source.lines[index] for index in line_indexes])
    return set(re.findall(r"[^\W\d]\w{2,}", text))


def _select_content(masked: MaskedSource, line_indexes: list[int]) -> list[int]:
    """Return those of `line_indexes` that have more than a comment or punctuation."""
    lines = masked.source.lines if masked.source.language.is_prose else masked.lines
    return [index for index in line_indexes if is_significant_line(lines[index].strip())]
