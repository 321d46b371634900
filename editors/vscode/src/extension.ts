import { type ExtensionContext, workspace } from "vscode";
import { registerAcceptances } from "./acceptances";
import { registerDeadEnds } from "./deadEnds";
import { registerDiagnosticLinks } from "./diagnostics";
import { registerDiffs } from "./diffs";
import { registerHistory } from "./history";
import { registerReview } from "./review";
import { Server } from "./server";
import { registerStatusBar } from "./statusBar";
import { registerTurns } from "./turns";
import { registerCommand } from "./ui";

const server = new Server();

export function activate(context: ExtensionContext): Promise<void> {
  context.subscriptions.push(
    registerDiffs(),
    registerDiagnosticLinks(),
    registerStatusBar(server),
    registerReview(server),
    registerTurns(server),
    registerHistory(server),
    registerDeadEnds(server),
    registerAcceptances(server),
    registerCommand("refresh", () => server.stateChanged.fire()),
    registerCommand("restart", () => server.restart()),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("stet.path")) void server.restart();
    }),
  );
  return server.restart();
}

export function deactivate(): Promise<void> {
  return server.stop();
}
