"""Other files and their changes, which distinguish code that moved from code that was lost."""

import os
from functools import cached_property
lazy from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
lazy from contextlib import suppress

from stet.analysis.models import Finding, ProjectView
from stet.errors import StetError
lazy from stet.analysis.outline.masking import list_definitions
lazy from stet.analysis.source import SourceText, TextChange
lazy from stet.check.changed_files import iterate_text_changes, list_target_changes
lazy from stet.check.scope import UncheckedError, is_in_scope, read_text
lazy from stet.check.targets import Targets
lazy from stet.diff.lines import get_significant_lines
lazy from stet.filetree.listing import scan_tree
lazy from stet.git.search import list_files_with_words
lazy from stet.paths import has_git_directory
lazy from stet.workspace import Workspace

_MOVED_LINE_RATIO = 0.8  # of the lost lines, which other files must have gained

# The (old text, new text) of each file that one tool call writes, by path.
type CallTexts = Mapping[str, tuple[str | None, str | None]]


class RelatedChanges(ProjectView):
    """The changes in `call_texts`, and those that `load_changes` yields for other paths.

    `load_changes` is called at most once, and only if code was lost.
    """

    def __init__(
        self,
        workspace: Workspace,
        load_changes: Callable[[], Iterable[TextChange]],
        call_texts: CallTexts | None = None,
        *,
        is_complete: bool = False,
    ) -> None:
        self.is_complete = is_complete
        self._workspace = workspace
        self._load_changes = load_changes
        self._call_texts = call_texts or {}

    def search_files(
        self, words: Sequence[str], extensions: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        root = self._workspace.root
        try:
            paths = (
                list_files_with_words(root, words, extensions)
                if has_git_directory(root)
                else list(scan_tree(root).files)
            )
        except StetError:
            paths = []
        for path in dict.fromkeys([*self._call_texts, *paths]):
            if path.endswith(tuple(extensions)) and is_in_scope(path, self._workspace.settings):
                with suppress(UncheckedError):
                    text = (
                        self._call_texts[path][1]
                        if path in self._call_texts
                        else read_text(root, path)
                    )
                    if text and any(word in text for word in words):
                        yield path, text

    def is_defined_elsewhere(self, path: str, finding: Finding) -> bool:
        """Return whether a dropped definition moved to another file, or a sibling file has it."""
        name, lost_lines = finding.lost_names[0], get_significant_lines(finding.lost_text)
        directory, extension = os.path.dirname(path), os.path.splitext(path)[1]
        return any(
            change.path != path
            and 2 * len(lost_lines & change.added_lines.keys()) > len(lost_lines)
            for change in self._changes
            if name in change.new.text
        ) or any(
            _is_defined(name, lost_lines, SourceText(other_path, text))
            for other_path, text in self.search_files([name], [extension])
            if other_path != path and os.path.dirname(other_path) == directory
        )

    def is_text_moved(self, change: TextChange, finding: Finding) -> bool:
        """Return whether other files gained nearly all lines that `finding` reports as lost.

        Only files of the same kind count, so that a backup such as `app.py.bak` does not.
        """
        remaining_lines = get_significant_lines(change.new.original)
        lost_lines = get_significant_lines(finding.lost_text) - remaining_lines
        moved_lines = {
            line
            for other in self._changes
            if other.path != change.path and _is_same_kind(change, other)
            for line in lost_lines & other.added_lines.keys()
        }
        return bool(remaining_lines) and len(moved_lines) > len(lost_lines) * _MOVED_LINE_RATIO

    @cached_property
    def _changes(self) -> list[TextChange]:
        return [
            *(
                TextChange(path, old_text, new_text or "")
                for path, (old_text, new_text) in self._call_texts.items()
            ),
            *(change for change in self._load_changes() if change.path not in self._call_texts),
        ]


def _is_same_kind(change: TextChange, other: TextChange) -> bool:
    has_same_extension = os.path.splitext(change.path)[1] == os.path.splitext(other.path)[1]
    return has_same_extension or bool(change.language.parser and other.language.parser)


def _is_defined(name: str, lost_lines: set[str], source: SourceText) -> bool:
    """Return whether `source` has `lost_lines`, or defines `name` outside a class."""
    return lost_lines <= set(source.stripped_lines) or any(
        source.text[start:end] == name
        and not source.lines[source.get_line_index(start)][0].isspace()
        for start, end, _ in list_definitions(source)
    )


def find_related_changes(
    workspace: Workspace, paths: Iterable[str], call_texts: CallTexts | None = None
) -> RelatedChanges:
    """Combine `call_texts` with the uncommitted changes of the workspace.

    Without git, the files in the directories of `paths` take the place of uncommitted changes.
    """
    directories = list({os.path.dirname(path) or "." for path in paths})

    def load_changes() -> Iterator[TextChange]:
        try:
            targets = Targets(workspace.root, directories)
            yield from iterate_text_changes(targets, list_target_changes(targets))
        except StetError:
            return  # without further changes, a moved definition is reported as dropped

    return RelatedChanges(workspace, load_changes, call_texts)
