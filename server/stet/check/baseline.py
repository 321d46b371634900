"""Selects a file's baseline: the text that it had before it was damaged.

The versions of a file are ordered in time: HEAD first, then the index and the file's history
in the order in which the file had them. The newest version wins, because it contains the
most uncommitted work. A version that is itself damaged counts as its repaired text.
"""

from dataclasses import dataclass

from stet.analysis.models import Rule
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.errors import StetError
from stet.text import decode_text, encode_text
lazy from stet.analysis.analyzer import AnalysisResult
lazy from stet.check.changed_files import LoadedFile, list_target_changes, load_changed_files
lazy from stet.check.related_changes import RelatedChanges
lazy from stet.check.renames import RenameDetector
lazy from stet.check.targets import Targets
lazy from stet.git.history import read_text_before_commit
lazy from stet.git.objects import GitVersions, decode_blob, read_git_versions, read_index_mtime_ns
lazy from stet.storage.blobs import load_blob, save_blob
lazy from stet.storage.database import StoreError
lazy from stet.storage.versions import get_baseline_hash, list_baseline_candidates, mark_baseline
lazy from stet.turns.retention import enforce_store_budget
lazy from stet.workspace import Workspace

_MAX_VERSIONS = 100
_PREFILTER_VERSIONS = 3  # if these and git's versions yield no finding, older ones are not loaded


@dataclass(frozen=True)
class TextVersion:
    """A text of a file, and the last time at which the file is known to have had it."""

    seen_ns: int
    text: str


def save_baseline(workspace: Workspace, path: str, text: str) -> None:
    """Store `text`, which `path` has or just had, for other processes. Raises StoreError."""
    with workspace.database.open_transaction(write=True) as transaction:
        mark_baseline(transaction, path, save_blob(transaction, encode_text(text)))
        enforce_store_budget(transaction, workspace.settings.store_budget_mb)


def load_saved_baseline(workspace: Workspace, path: str) -> str | None:
    """Return the last text passed to `save_baseline`, or None if none can be read."""
    if not workspace.database.is_created:
        return None
    try:
        with workspace.database.open_transaction() as transaction:
            blob_hash = get_baseline_hash(transaction, path)
            return decode_text(load_blob(transaction, blob_hash)) if blob_hash else None
    except StetError:
        return None


def list_saved_versions(
    workspace: Workspace, path: str, former_path: str = "", max_count: int = _MAX_VERSIONS
) -> list[TextVersion]:
    """Return the texts in the history of `path` and `former_path`, newest first."""
    if not workspace.database.is_created:
        return []
    versions = []
    try:
        with workspace.database.open_transaction() as transaction:
            for stored_path in {path, former_path} - {""}:
                candidates = list_baseline_candidates(transaction, stored_path, max_count)
                for seen_ns, blob_hash in candidates:
                    if text := decode_blob(load_blob(transaction, blob_hash)):
                        versions.append(TextVersion(seen_ns, text))
    except StoreError:
        pass  # the versions read so far, and git's versions, are still usable
    return _sort_newest_first(versions)[:max_count]


def list_versions(
    workspace: Workspace, path: str, new_text: str, git_versions: GitVersions, former_path: str = ""
) -> list[str]:
    """Return the texts other than `new_text` that `path` has had since HEAD, newest first."""
    head_text, index_text = git_versions.head_text, git_versions.index_text
    versions = list_saved_versions(workspace, path, former_path)
    is_staged = index_text is not None and index_text != head_text
    # The index records when the file last had git's text: after a commit, switch, stash or reset.
    indexed_ns = 0
    if versions and index_text is not None:
        indexed_ns = read_index_mtime_ns(workspace.root, path)
    if indexed_ns and not is_staged:
        versions = [version for version in versions if version.seen_ns > indexed_ns]
    elif head_text is not None:
        versions = [
            version
            for version in versions
            if (indexed_ns and version.seen_ns > indexed_ns)
            or not _is_derived_from_head(new_text, head_text, version.text)
        ]
    if index_text is not None and is_staged:
        versions = _sort_newest_first([*versions, TextVersion(indexed_ns, index_text)])
    return [version.text for version in versions if not _is_same_text(version.text, new_text)]


def select_baseline(
    workspace: Workspace,
    path: str,
    new_text: str,
    git_versions: GitVersions,
    *,
    former_path: str = "",
    related_changes: RelatedChanges | None = None,
) -> AnalysisResult:
    """Check `new_text` against the best baseline, which is `change.old` of the result.

    If that baseline yields no finding, the result is that of the comparison with HEAD.
    """

    def check_against(
        old_text: str | None, origin: ChangeOrigin = ChangeOrigin.STORED_FILE
    ) -> AnalysisResult:
        return check_file(
            workspace,
            path,
            old_text,
            new_text,
            origin,
            related_changes=related_changes,
            former_path=former_path,
        )

    head_text = git_versions.head_text
    head_result = check_against(head_text)
    if head_text is not None and _is_same_text(head_text, new_text):
        return head_result
    if not head_result.findings:
        recent_versions = list_saved_versions(workspace, path, former_path, _PREFILTER_VERSIONS)
        recent_texts = {*(version.text for version in recent_versions), *git_versions.texts}
        if not any(check_against(text).findings for text in recent_texts - {head_text, new_text}):
            return head_result
    later_texts = list_versions(workspace, path, new_text, git_versions, former_path)
    if not later_texts:
        return head_result
    baseline_text = head_text
    for text in reversed(later_texts):
        step_result = check_file(workspace, path, baseline_text, text, ChangeOrigin.SAVED_VERSION)
        baseline_text = advance_baseline(baseline_text, text, step_result, allow_incomplete=True)
    if baseline_text == head_text:
        return head_result
    # A shrink is reported only if the file is also that much shorter than in HEAD.
    has_shrunk = any(finding.rule == Rule.SHRINK for finding in head_result.findings)
    origin = ChangeOrigin.STORED_FILE if has_shrunk else ChangeOrigin.SAVED_VERSION
    result = check_against(baseline_text, origin)
    return result if result.findings else head_result


def advance_baseline(
    baseline_text: str | None, text: str, result: AnalysisResult, *, allow_incomplete: bool = False
) -> str | None:
    """Return the baseline that follows `baseline_text` once the version `text` is superseded.

    `result` is the check of `text` against `baseline_text`. A damaged version counts as its
    repaired text. If it has no repair, the baseline does not change.

    A repair with notes is incomplete. It replaces an existing baseline only if `allow_incomplete`
    is true, which suits a baseline that is recomputed from stored versions and discards none.
    """
    if not result.findings:
        return text
    repair = result.build_repair(
        [finding for finding in result.findings if finding.rule != Rule.SHRINK]
    )
    if repair and (allow_incomplete or not repair.notes or baseline_text is None):
        return repair.text
    return text if baseline_text is None else baseline_text


def check_changed_file(
    workspace: Workspace,
    file: LoadedFile,
    *,
    use_saved_versions: bool = True,
    related_changes: RelatedChanges | None = None,
) -> AnalysisResult:
    """Check `file` against its best baseline, or without `use_saved_versions` its commit."""
    entry = file.entry
    if use_saved_versions and not entry.is_split_part:
        return select_baseline(
            workspace,
            entry.path,
            file.text,
            file.git_versions,
            former_path=entry.former_path,
            related_changes=related_changes,
        )
    return check_file(
        workspace,
        entry.path,
        file.git_versions.head_text,
        file.text,
        ChangeOrigin.PLACEHOLDER_SCAN if entry.is_split_part else ChangeOrigin.STORED_FILE,
        related_changes=related_changes,
        former_path=entry.former_path,
    )


def find_baseline_text(workspace: Workspace, path: str, new_text: str) -> str | None:
    """Return the text to compare `new_text` with, or None if `path` is a new file."""
    git_versions = read_git_versions(workspace.root, path)
    head_text = git_versions.head_text
    # A text that git has is its own baseline, whatever was saved earlier.
    if any(_is_same_text(text, new_text) for text in git_versions.texts):
        clean_baseline: str | None = new_text
    else:
        later_texts = list_versions(workspace, path, new_text, git_versions)
        if all(text == head_text for text in later_texts):
            return head_text or None  # the only candidate needs no analysis
        clean_baseline = later_texts[0]
    result = select_baseline(workspace, path, new_text, git_versions)
    return (result.change.old.original or None) if result.findings else clean_baseline


def find_renamed_baseline(workspace: Workspace, path: str) -> str | None:
    """Return the baseline of the damaged file `path`, following an uncommitted rename."""
    targets = Targets(workspace.root, [path])
    try:
        listing = list_target_changes(targets)
        entries = [listing.files[path]] if path in listing.files else []
        rename_detector = RenameDetector(workspace.root, listing.deleted_files)
        for file in load_changed_files(targets, entries, rename_detector):
            if isinstance(file, LoadedFile):
                result = check_changed_file(workspace, file)
                return result.change.old.original if result.findings else None
    except StetError:
        pass
    return None


def find_text_before_commit(workspace: Workspace, path: str, modified_seconds: float) -> str | None:
    """Return the baseline of a file that was written at `modified_seconds` and then committed."""
    return read_text_before_commit(workspace.root, path, modified_seconds)


def _sort_newest_first(versions: list[TextVersion]) -> list[TextVersion]:
    return sorted(versions, key=lambda version: -version.seen_ns)


def _is_derived_from_head(new_text: str, head_text: str, saved_text: str) -> bool:
    """Return whether `new_text` has more lines unique to `head_text` than to `saved_text`."""
    new_lines, head_lines, saved_lines = (
        set(map(str.strip, text.split("\n"))) for text in (new_text, head_text, saved_text)
    )
    return len(new_lines & (head_lines - saved_lines)) > len(new_lines & (saved_lines - head_lines))


def _is_same_text(first: str, second: str) -> bool:
    """Compare two texts, ignoring the difference between CRLF and LF."""
    return first == second or first.replace("\r\n", "\n") == second.replace("\r\n", "\n")
