"""The first parameter of every command handler."""

from dataclasses import dataclass

from stet.lsp.diagnostics.manager import DiagnosticManager
from stet.lsp.ledger_features import LedgerFeatures
from stet.lsp.session import ServerSession
from stet.lsp.workspaces import EditorWorkspace


@dataclass(frozen=True)
class CommandContext:
    """`workspace` is the one that the command's `root`, or a path argument, selects."""

    session: ServerSession
    workspace: EditorWorkspace
    diagnostics: DiagnosticManager
    ledger_features: LedgerFeatures
