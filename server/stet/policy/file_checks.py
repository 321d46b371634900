"""The check before a file tool: would the predicted text lose code?"""

lazy from collections.abc import Iterator, Sequence
lazy from contextlib import suppress

from stet.analysis.models import Rule
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.check.related_changes import RelatedChanges, find_related_changes
from stet.check.scope import UncheckedError, is_in_scope
from stet.policy.cache import compute_key, set_cached_value
from stet.policy.models import CellAction, Decision, ReplaceAction
from stet.text import decode_file_text, encode_text, sanitize_for_display, strip_bom
lazy from stet.analysis.analyzer import AnalysisResult
lazy from stet.analysis.messages import format_message, summarize_finding
lazy from stet.analysis.notebook import parse_notebook
lazy from stet.git.objects import read_git_versions
lazy from stet.history.versions import load_last_content
lazy from stet.policy.context import CallContext, RequestContext
lazy from stet.policy.decisions import Violation
lazy from stet.policy.edit_simulation import FilePreview
lazy from stet.policy.seen_files import load_deleted_text, load_seen_text
lazy from stet.storage.database import StoreError
lazy from stet.turns.authorship import read_authorship
lazy from stet.workspace import Workspace

_MAX_CELL_ID_LENGTH = 64


def check_file_changes(context: CallContext) -> Iterator[Decision | Violation]:
    """Yield one violation for all files with findings, and a note for each unchecked file."""
    related_changes_by_root = group_related_changes(context, context.file_previews)
    results_by_file = {}
    for file in context.file_previews:
        try:
            result = _check_preview(context, file, related_changes_by_root[file.root])
        except UncheckedError as error:
            yield report_unchecked(file.path, str(error))
            continue
        if result is not None and result.findings:
            results_by_file[file] = result
    if results_by_file:
        yield _build_violation(context, results_by_file)


def save_inexact_edit(context: CallContext) -> None:
    """Some agents apply an edit whose `old_text` does not match, by guessing its position."""
    if isinstance(context.call.action, ReplaceAction):
        (file,) = context.file_previews
        if file.old_text and file.new_text is None:
            set_cached_value(context.workspace, context.call_key, file.old_text)


def group_related_changes(
    context: RequestContext, files: Sequence[FilePreview]
) -> dict[str, RelatedChanges]:
    """Group the files of one call by workspace root, so that code moved between them is found."""
    texts_by_root: dict[str, dict[str, tuple[str | None, str | None]]] = {}
    for file in files:
        texts_by_root.setdefault(file.root, {})[file.path] = file.old_text, file.new_text
    return {
        root: find_related_changes(context.get_workspace(root), list(texts), texts)
        for root, texts in texts_by_root.items()
    }


def report_unchecked(subject: str, reason: str) -> Decision:
    return Decision(note=f"stet did not check {sanitize_for_display(subject)}: {reason}.")


def _check_preview(
    context: CallContext, file: FilePreview, related_changes: RelatedChanges
) -> AnalysisResult | None:
    """Return None if there is no new text to check. Raises UncheckedError."""
    workspace, action = context.get_workspace(file.root), context.call.action
    if not is_in_scope(file.path, workspace.settings):
        return None
    if file.unchecked_reason:
        raise UncheckedError(file.unchecked_reason)
    if isinstance(action, CellAction):
        return _check_cell(workspace, file, action)
    if file.new_text is None:
        return None
    old_text, seen_text = file.old_text, None
    if old_text is None:
        old_text = load_deleted_text(context, file.real_path)
    elif file.is_full_write:
        seen_text = load_seen_text(context, file.real_path)
    is_overwrite = old_text is not None and (file.is_full_write or file.old_text is None)
    if is_overwrite and len(encode_text(old_text or "")) > workspace.settings.max_file_bytes:
        return check_file(workspace, file.path, None, file.new_text, ChangeOrigin.PARTIAL_EDIT)
    origin = ChangeOrigin.FULL_WRITE if is_overwrite else ChangeOrigin.PARTIAL_EDIT
    result = check_file(
        workspace,
        file.path,
        old_text,
        file.new_text,
        origin,
        related_changes=related_changes,
        seen_text=seen_text,
    )
    # A placeholder in a new file may stand for the code of a file that was deleted earlier.
    if any(finding.is_in_new_file for finding in result.findings) and (
        old_text := _load_former_text(workspace, file.path)
    ):
        return check_file(workspace, file.path, old_text, file.new_text, origin)
    return remove_scratch_findings(context, result, workspace)


def remove_scratch_findings(
    context: RequestContext, result: AnalysisResult, workspace: Workspace
) -> AnalysisResult:
    """Remove `shrink` for notes and command output that only this conversation has written."""
    change = result.change
    is_code = change.language.name not in ("json", "prose", "unknown", "xml")
    if is_code or all(finding.rule != Rule.SHRINK for finding in result.findings):
        return result
    try:
        authorship = read_authorship(workspace, context.conversation.session_id, [change.path])[
            change.path
        ]
    except StoreError:
        return result
    if authorship.is_created and authorship.is_own_content(encode_text(change.old.original)):
        return result.filter_findings(lambda finding: finding.rule != Rule.SHRINK)
    return result


def _load_former_text(workspace: Workspace, path: str) -> str | None:
    """Return the last text of the deleted file `path`, from its history or else from git."""
    with suppress(StoreError):
        if content := load_last_content(workspace, path):
            return decode_file_text(content)
    return next(iter(read_git_versions(workspace.root, path).texts), None)


def _check_cell(
    workspace: Workspace, file: FilePreview, action: CellAction
) -> AnalysisResult | None:
    """Return None if the cell is deleted, or if the agent's tool will report an error."""
    notebook = parse_notebook(strip_bom(file.old_text or ""))
    if action.mode == "delete" or notebook is None:
        return None
    cells_by_id = {f"cell-{index}": cell for index, cell in enumerate(notebook.cells)}
    cells_by_id |= {cell.cell_id: cell for cell in notebook.cells}
    cell = cells_by_id.get(action.cell_id) if action.mode == "replace" else None
    if action.mode == "replace" and cell is None:
        return None
    extension = cell.file_extension if cell else notebook.code_extension
    if action.cell_type:
        extension = notebook.code_extension if action.cell_type == "code" else ".md"
    old_text = cell.source if cell else None
    return check_file(
        workspace, file.path + extension, old_text, action.source, ChangeOrigin.PARTIAL_EDIT
    )


def _build_violation(
    context: CallContext, results_by_file: dict[FilePreview, AnalysisResult]
) -> Violation:
    action = context.call.action
    messages = []
    for file, result in results_by_file.items():
        message = format_message(result.change, result.findings, is_secret=file.is_secret)
        if isinstance(action, CellAction):
            cell_id = sanitize_for_display(action.cell_id, _MAX_CELL_ID_LENGTH)
            message = message.replace(result.change.path, f"{file.path} (cell {cell_id})")
        messages.append(message)
    first_file, first_result = next(iter(results_by_file.items()))
    summary = summarize_finding(first_result.findings[0], first_file.is_secret)
    return Violation(
        reason="\n".join(messages),
        summary=f"{sanitize_for_display(first_file.path)}: {summary}",
        retry_key=compute_key(
            # Other actions are identified by their result, however an interceptor encodes them.
            action if isinstance(action, CellAction | ReplaceAction) else type(action).__name__,
            *(
                compute_key(file.real_path, file.old_text, file.new_text)
                for file in context.file_previews
            ),
        ),
        effect_keys=[file.effect_key for file in results_by_file],
        settings=context.get_workspace(first_file.root).settings,
        results=results_by_file,
    )
