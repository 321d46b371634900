/** The Accepted Findings view. */

import { Disposable, Range } from "vscode";
import type { Acceptance } from "./protocol";
import type { Server } from "./server";
import { createIcon, loadNodesByRoot, Tree, type TreeNode } from "./tree";
import { formatTime, registerCommand, resolveFile } from "./ui";

interface AcceptanceNode extends TreeNode {
  target: { uri: string; id: number };
}

export function registerAcceptances(server: Server): Disposable {
  const loadNodes = async (root: string) => {
    const { acceptances } = await server.executeCommand("stet.acceptance.list", { root });
    return acceptances.map((acceptance) => buildNode(root, acceptance));
  };
  return Disposable.from(
    new Tree("stet.acceptances", server, [server.acceptancesChanged.event], () =>
      loadNodesByRoot(server, "workspaces", loadNodes),
    ),
    registerCommand("revokeAcceptance", ({ target }: AcceptanceNode) =>
      server.executeCommand("stet.acceptance.revoke", target),
    ),
  );
}

function buildNode(root: string, acceptance: Acceptance): AcceptanceNode {
  const { id, path, line, rule, summary, time } = acceptance;
  const file = resolveFile(root, path);
  const lineIndex = (line ?? 1) - 1;
  const selection = new Range(lineIndex, 0, lineIndex, 0);
  return {
    id: `${root} ${id}`,
    label: line ? `${path}:${line}` : path,
    description: summary,
    tooltip: `${summary}\n${rule}, accepted ${formatTime(time)}`,
    iconPath: createIcon("check"),
    contextValue: "stet.acceptance",
    command: { title: "Open", command: "vscode.open", arguments: [file, { selection }] },
    target: { uri: file.toString(), id },
  };
}
