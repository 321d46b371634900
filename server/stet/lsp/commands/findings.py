"""The commands on a file's findings: `stet.previewRepair`, `stet.restore` and `stet.accept`."""

import os

import msgspec
from lsprotocol import types

from stet.analysis.models import Finding
from stet.check.acceptances import accept_findings
from stet.errors import StetError, UsageError
from stet.lsp.buffer_text import replace_surrogates
from stet.lsp.commands.arguments import CommandArguments
from stet.lsp.commands.context import CommandContext
from stet.lsp.diagnostics.scheduler import DiagnosticScheduler
from stet.lsp.fixes import (
    AnalyzedDocument,
    ContentChangedError,
    Fix,
    FixKind,
    build_workspace_edit,
    run_with_findings,
)

_NO_REPAIR_MESSAGE = (
    "There is no verified repair. Review the file against its previous text, or try `stet restore`."
)


class FindingArguments(CommandArguments, frozen=True):
    """`line` (one-based) and `rule` select among the file's findings. The default is all."""

    uri: str
    line: int | None = None
    rule: str | None = None


class AcceptArguments(FindingArguments, frozen=True):
    content_hash: str | None = msgspec.field(default=None, name="stamp")


class RestoreArguments(AcceptArguments, frozen=True):
    proposed: bool = False
    removed: bool = False
    previous: bool = False
    unreported: bool = False

    @property
    def fix_kind(self) -> FixKind:
        kinds = [kind for kind in FixKind if getattr(self, kind, False)]
        if len(kinds) > 1:
            raise UsageError("only one of proposed, removed, previous and unreported may be true")
        return kinds[0] if kinds else FixKind.VERIFIED


async def preview_repair(
    context: CommandContext, arguments: FindingArguments
) -> dict[str, object] | None:
    def build_preview(document: AnalyzedDocument) -> dict[str, object]:
        findings = _select_findings(document, arguments)
        fix = document.build_fix(FixKind.PROPOSED, _omit_notices(findings))
        fixed_text = replace_surrogates(fix.text) if fix else None
        is_verified = fix is not None and fix.is_verified
        return {
            "findings": [finding.to_json() for finding in findings],
            "title": fix and fix.title,
            "text": replace_surrogates(document.text),
            "repairedText": fixed_text if is_verified else None,
            "proposedText": None if is_verified else fixed_text,
            "previousText": replace_surrogates(document.result.change.old.original),
            "notes": fix.notes if fix else [],
            "stamp": document.content_hash,
        }

    scheduler = _get_scheduler(context, arguments.uri)
    return await run_with_findings(context.session, scheduler, build_preview)


async def restore_lost_code(
    context: CommandContext, arguments: RestoreArguments
) -> dict[str, object]:
    session, fix_kind = context.session, arguments.fix_kind

    def build_edit(document: AnalyzedDocument) -> tuple[Fix, types.WorkspaceEdit] | None:
        findings = _select_findings(document, arguments, arguments.content_hash)
        if not (findings or arguments.unreported):
            return None
        if arguments.unreported and arguments.line is not None:
            fix = document.build_unreported_loss_fix(range(arguments.line - 1, arguments.line))
        else:
            fix = document.build_fix(fix_kind, _omit_notices(findings))
        if fix is None:
            raise StetError(_NO_REPAIR_MESSAGE)
        return fix, build_workspace_edit(session, document, fix)

    scheduler = _get_scheduler(context, arguments.uri)
    plan = await run_with_findings(
        session, scheduler, build_edit, include_unreported=arguments.unreported
    )
    if plan is None:
        if arguments.content_hash is not None:
            raise ContentChangedError
        return {"applied": False, "notes": [], "edit": None}
    fix, edit = plan
    response = None
    if session.get_client_capability("workspace.apply_edit"):
        params = types.ApplyWorkspaceEditParams(edit=edit, label=fix.title)
        response = await session.send_request(types.WORKSPACE_APPLY_EDIT, params)
    is_applied = isinstance(response, dict) and response.get("applied") is True
    return {"applied": is_applied, "notes": fix.notes, "edit": edit}


async def accept_change(context: CommandContext, arguments: AcceptArguments) -> dict[str, object]:
    scheduler = _get_scheduler(context, arguments.uri)

    def save_acceptances(document: AnalyzedDocument) -> list[int]:
        findings = _select_findings(document, arguments, arguments.content_hash)
        return accept_findings(scheduler.workspace, document.result, findings) if findings else []

    acceptance_ids = await run_with_findings(context.session, scheduler, save_acceptances) or []
    if acceptance_ids:
        sync, workspace = context.diagnostics.acceptances, scheduler.workspace
        await sync.apply_changes(workspace)
        context.session.start_task(sync.offer_undo(workspace, scheduler.state.path, acceptance_ids))
    return {"accepted": len(acceptance_ids)}


def _select_findings(
    document: AnalyzedDocument, arguments: FindingArguments, expected_hash: str | None = None
) -> list[Finding]:
    if expected_hash is not None and expected_hash != document.content_hash:
        raise ContentChangedError
    return [
        finding
        for finding in document.result.all_findings
        if arguments.line in (None, finding.line) and arguments.rule in (None, finding.rule)
    ]


def _omit_notices(findings: list[Finding]) -> list[Finding]:
    """A notice without a repair must not prevent the repair of the other findings."""
    return [finding for finding in findings if not finding.is_notice] or findings


def _get_scheduler(context: CommandContext, uri: str) -> DiagnosticScheduler:
    session = context.session
    if document := session.documents.get(uri):
        return context.diagnostics.get_scheduler(document.target)
    file = session.workspaces.locate_file(uri)
    if file is None or not (os.path.isfile(file.absolute_path) or session.find_document(file)):
        raise UsageError("uri must name a file or an open document")
    return context.diagnostics.get_scheduler(file)
