"""Dead ends in the editor: a code lens on each anchor, and a diagnostic for suspect entries."""

import os
import threading
from collections.abc import Collection

from lsprotocol import types

from stet.ledger.file import find_ledger_root
from stet.lsp.diagnostics.conversion import build_code_description
from stet.lsp.session import ServerSession
from stet.lsp.workspaces import EditorWorkspace, WorkspaceFile
from stet.paths import LEDGER_PATH
from stet.text import format_count
lazy from stet.ledger.anchors import EntryStatus
lazy from stet.ledger.formatting import format_code_span
lazy from stet.ledger.models import EntryState
lazy from stet.ledger.status_cache import EntryStatusCache

_LEDGER_CHANGED_METHOD = "stet/deadendsChanged"
_DIAGNOSTIC_CODE = "dead-end"
_MAX_LISTED_ENTRIES = 5
_FILE_START = types.Range(types.Position(0, 0), types.Position(0, 0))


class LedgerFeatures:
    """Tracks what has been published for each ledger. Its methods are thread-safe."""

    def __init__(self, session: ServerSession) -> None:
        self._session = session
        self._caches_by_root: dict[str, EntryStatusCache] = {}
        self._published_messages: dict[str, dict[str, str]] = {}  # By ledger root, then by path.
        self._lock = threading.RLock()

    def refresh_ledger(
        self, root: str, changed_paths: Collection[str] = ()
    ) -> EntryStatusCache | None:
        """Reload the ledger at `root` and publish changes. `changed_paths` are relative to it."""
        with self._lock:
            if root not in self._caches_by_root:
                if not os.path.exists(os.path.join(root, LEDGER_PATH)):
                    return None
                self._caches_by_root[root] = EntryStatusCache(root)
            cache = self._caches_by_root[root]
            has_changed = cache.refresh_statuses(changed_paths)
            if has_changed or changed_paths:
                self._publish_diagnostics(cache)
            if has_changed:
                self._session.send_notification(_LEDGER_CHANGED_METHOD, {"root": root})
                self._session.refresh_code_lenses()
            return cache

    def find_anchored_entries(self, file: WorkspaceFile | None) -> list[EntryStatus]:
        if file is None:
            return []
        with self._lock:
            cache = self.refresh_ledger(find_ledger_root(os.path.dirname(file.absolute_path)))
            if cache is None:
                return []
            return cache.find_anchored_entries(_strip_root(cache.root, file.absolute_path))

    def show_entries(self, statuses: list[EntryStatus]) -> None:
        lines = [_format_summary(status) for status in statuses[:_MAX_LISTED_ENTRIES]]
        if len(statuses) > _MAX_LISTED_ENTRIES:
            lines.append(f"and {len(statuses) - _MAX_LISTED_ENTRIES} more: see `stet deadend list`")
        self._session.show_message("\n".join(lines) or "No dead end depends on this file.")

    def list_code_lenses(
        self, file: WorkspaceFile | None, params: types.CodeLensParams
    ) -> list[types.CodeLens]:
        if not (statuses := self.find_anchored_entries(file)):
            return []
        title = format_count(len(statuses), "dead end")
        if suspect_statuses := _filter_suspect(statuses):
            title += f" ({len(suspect_statuses)} suspect)"
        arguments = [{"uri": params.text_document.uri}]
        command = types.Command(title, "stet.deadend.showFile", arguments=arguments)
        return [types.CodeLens(_FILE_START, command)]

    def list_code_actions(
        self, file: WorkspaceFile | None, params: types.CodeActionParams
    ) -> list[types.CodeAction]:
        diagnostics = [
            diagnostic
            for diagnostic in params.context.diagnostics
            if diagnostic.code == _DIAGNOSTIC_CODE
        ]
        if file is None or (params.range.start.line > 0 and not diagnostics):
            return []
        directory = os.path.dirname(file.absolute_path)
        actions = []
        for status in _filter_suspect(self.find_anchored_entries(file))[:_MAX_LISTED_ENTRIES]:
            for label, outcome_key in (("still fails", "stillFails"), ("works now", "nowWorks")):
                title = f"Dead end {format_code_span(status.entry['title'], 60)} {label}"
                arguments = [{"id": status.entry["id"], outcome_key: True, "cwd": directory}]
                command = types.Command(title, "stet.deadend.verify", arguments=arguments)
                kind = types.CodeActionKind.QuickFix
                actions.append(types.CodeAction(title, kind, diagnostics, command=command))
        return actions

    def handle_file_changes(self, workspace: EditorWorkspace, paths: set[str]) -> None:
        absolute_paths = [WorkspaceFile(workspace, path).absolute_path for path in paths]
        roots = set(map(find_ledger_root, set(map(os.path.dirname, absolute_paths))))
        for root in roots | {workspace.root, *list(self._caches_by_root)}:
            prefix = os.path.join(root, "")
            changed_paths = [
                _strip_root(root, path) for path in absolute_paths if path.startswith(prefix)
            ]
            if changed_paths:
                self.refresh_ledger(root, changed_paths)

    def _publish_diagnostics(self, cache: EntryStatusCache) -> None:
        old_messages = self._published_messages.get(cache.root, {})
        new_messages = self._published_messages[cache.root] = {
            path: _format_diagnostic_message(statuses)
            for path, statuses in cache.group_suspect_entries().items()
        }
        for path in {path for path, _ in old_messages.items() ^ new_messages.items()}:
            if file := self._session.workspaces.locate_file(os.path.join(cache.root, path)):
                message = new_messages.get(path)
                diagnostics = [_build_diagnostic(message)] if message else []
                self._session.publish_diagnostics(_DIAGNOSTIC_CODE, file, diagnostics)


def _filter_suspect(statuses: list[EntryStatus]) -> list[EntryStatus]:
    return [status for status in statuses if status.state == EntryState.SUSPECT]


def _strip_root(root: str, absolute_path: str) -> str:
    return absolute_path[len(os.path.join(root, "")) :].replace(os.sep, "/")


def _build_diagnostic(message: str) -> types.Diagnostic:
    severity = types.DiagnosticSeverity.Information
    return types.Diagnostic(
        _FILE_START,
        message,
        severity,
        code=_DIAGNOSTIC_CODE,
        code_description=build_code_description(_DIAGNOSTIC_CODE),
        source="stet",
    )


def _format_diagnostic_message(statuses: list[EntryStatus]) -> str:
    titles = ", ".join(
        format_code_span(status.entry["title"], 80) for status in statuses[:_MAX_LISTED_ENTRIES]
    )
    suffix = ", …" if len(statuses) > _MAX_LISTED_ENTRIES else ""
    count = format_count(len(statuses), "dead end")
    return f"This file changed, which makes {count} suspect and worth a retest: {titles}{suffix}"


def _format_summary(status: EntryStatus) -> str:
    entry = status.entry
    labels = {"command": "Command", "why": "Why", "retry": "Try instead"}
    fields = [
        f"{label}: {format_code_span(entry[key], 200)}"
        for key, label in labels.items()
        if entry[key]
    ]
    return ". ".join([f"{format_code_span(entry['title'], 120)} ({status.state})", *fields])
