/** The status bar item, which counts the findings and opens a list of them. */

import {
  type Diagnostic,
  DiagnosticSeverity,
  Disposable,
  languages,
  Range,
  StatusBarAlignment,
  type StatusBarItem,
  ThemeColor,
  type Uri,
  window,
  workspace,
} from "vscode";
import { isFinding } from "./diagnostics";
import type { Server } from "./server";
import { formatCount, registerCommand } from "./ui";

export function registerStatusBar(server: Server): Disposable {
  const item = window.createStatusBarItem("findings", StatusBarAlignment.Left);
  item.name = "stet";
  item.show();
  const defaults = { command: "stet.editor.findings", backgroundColor: undefined };
  const updateItem = () => Object.assign(item, defaults, getItemProperties(server));
  return Disposable.from(
    item,
    server.stateChanged.event(updateItem),
    languages.onDidChangeDiagnostics(updateItem),
    registerCommand("findings", goToFinding),
  );
}

function listFindings(): { uri: Uri; finding: Diagnostic }[] {
  return languages
    .getDiagnostics()
    .flatMap(([uri, diagnostics]) =>
      diagnostics.filter(isFinding).map((finding) => ({ uri, finding })),
    );
}

function getItemProperties({ state }: Server): Partial<StatusBarItem> {
  if (state === "starting") return { text: "$(loading~spin) stet", tooltip: "Starting" };
  if (state === "stopped") {
    const tooltip = "stet is not running. Click to start it.";
    return { text: "$(circle-slash) stet: off", tooltip, command: "stet.editor.restart" };
  }
  const severities = listFindings().map(({ finding }) => finding.severity);
  if (!severities.length) return { text: "$(check) stet", tooltip: "No findings" };
  const tooltip = "Go to a finding";
  const findingCount = severities.filter((value) => value < DiagnosticSeverity.Information).length;
  if (!findingCount) {
    return { text: `$(info) stet: ${formatCount(severities.length, "notice")}`, tooltip };
  }
  const level = severities.includes(DiagnosticSeverity.Error) ? "error" : "warning";
  return {
    text: `$(${level}) stet: ${formatCount(findingCount, "finding")}`,
    tooltip,
    backgroundColor: new ThemeColor(`statusBarItem.${level}Background`),
  };
}

async function goToFinding(): Promise<void> {
  const items = listFindings()
    .toSorted((first, second) => first.finding.severity - second.finding.severity)
    .map(({ uri, finding: { range, message } }) => ({
      label: `${workspace.asRelativePath(uri)}:${range.start.line + 1}`,
      detail: message,
      uri,
      selection: new Range(range.start, range.start),
    }));
  if (!items.length) return void window.showInformationMessage("stet has no findings.");
  const item = await window.showQuickPick(items, {
    placeHolder: "Go to a finding",
    matchOnDetail: true,
  });
  if (item) await window.showTextDocument(item.uri, { selection: item.selection });
}
