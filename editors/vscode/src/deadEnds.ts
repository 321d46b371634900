/** The Dead Ends view. */

import { Disposable, ThemeIcon, window } from "vscode";
import { promoteObservedEntry, recordDeadEnd } from "./deadEndRecording";
import type { Anchor, DeadEnd } from "./protocol";
import type { Server } from "./server";
import { createIcon, loadNodesByRoot, Tree, type TreeNode } from "./tree";
import { escapeLinks, formatLabel, registerCommand, resolveFile, truncate } from "./ui";

const MAX_TOOLTIP_LENGTH = 1000;

interface DeadEndNode extends TreeNode {
  target: { cwd: string; id: string };
  title: string;
}

const STATUS_GROUPS = [
  {
    status: "active",
    label: "Blocking",
    tooltip: "The anchors of these failures are unchanged, so agents may not repeat them.",
    iconPath: createIcon("circle-slash", "list.errorForeground"),
  },
  {
    status: "suspect",
    label: "Suspect",
    tooltip: "An anchor of these failures has changed. Run them again, and report the result.",
    iconPath: createIcon("question", "list.warningForeground"),
  },
  {
    status: "observed",
    label: "Observed",
    tooltip: "These failed repeatedly on this machine. Agents are reminded, but not blocked.",
    iconPath: createIcon("eye"),
  },
  {
    status: "retired",
    label: "Retired",
    tooltip: "These work now.",
    iconPath: createIcon("archive"),
  },
];

const DETAIL_FIELDS = [
  ["command", "Command", "terminal"],
  ["excerpt", "Output", "output"],
  ["why", "Why", "info"],
  ["retry", "Try instead", "lightbulb"],
  ["id", "Id", "tag"],
] as const;

export function registerDeadEnds(server: Server): Disposable {
  async function loadNodes(cwd: string): Promise<TreeNode[]> {
    const lists = await Promise.all([
      server.executeCommand("stet.deadend.list", { cwd, all: true }),
      server.executeCommand("stet.deadend.list", { cwd, observed: true }),
    ]);
    return buildGroupNodes(cwd, lists.flat());
  }

  async function reportRetest({ target }: DeadEndNode, nowWorks: boolean): Promise<void> {
    const argument = { ...target, nowWorks, stillFails: !nowWorks };
    const outcome = await server.executeCommand("stet.deadend.verify", argument);
    if (!outcome.ok) throw new Error(outcome.message);
  }

  function revealEntries(entries: { id: string }[]): Promise<boolean> {
    return tree.revealNodes((node) => entries.some(({ id }) => node.id?.endsWith(` ${id}`)));
  }

  async function showFileEntries(file: { uri: string }): Promise<void> {
    const entries = await server.executeCommand("stet.deadend.showFile", { ...file, quiet: true });
    // The view omits a ledger in a subdirectory of the workspace folder.
    if (!(await revealEntries(entries))) await server.executeCommand("stet.deadend.showFile", file);
  }

  async function showDuplicate(entry: DeadEnd | undefined): Promise<void> {
    if (!entry) return;
    const message = `This dead end is already recorded as “${formatLabel(entry.title)}”.`;
    void window.showInformationMessage(escapeLinks(message));
    await revealEntries([entry]);
  }

  // Hooks record observed entries during a turn, and the server has no notification for them.
  const refreshEvents = [server.deadEndsChanged.event, server.turnsChanged.event];
  const tree = new Tree("stet.deadEnds", server, refreshEvents, () =>
    loadNodesByRoot(server, "ledgers", loadNodes),
  );
  return Disposable.from(
    tree,
    registerCommand("showDeadEnds", showFileEntries),
    registerCommand("record", async () => showDuplicate(await recordDeadEnd(server))),
    registerCommand("promote", async ({ target, title }: DeadEndNode) =>
      showDuplicate(await promoteObservedEntry(server, target.cwd, target.id, title)),
    ),
    registerCommand("stillFails", (node: DeadEndNode) => reportRetest(node, false)),
    registerCommand("worksNow", (node: DeadEndNode) => reportRetest(node, true)),
  );
}

function buildGroupNodes(root: string, entries: DeadEnd[]): TreeNode[] {
  return STATUS_GROUPS.flatMap(({ status, label, tooltip, iconPath }) => {
    const children = entries
      .filter((entry) => entry.status === status)
      .map((entry) => ({ ...buildEntryNode(root, entry), iconPath }));
    if (!children.length) return [];
    return {
      id: `${root} ${status}`,
      label,
      description: String(children.length),
      tooltip,
      children,
      isInitiallyExpanded: status !== "retired",
    };
  });
}

function buildEntryNode(root: string, entry: DeadEnd): DeadEndNode {
  const detailNodes = DETAIL_FIELDS.flatMap(([field, name, iconName]) => {
    const text = entry[field];
    if (!text) return [];
    const tooltip = `${name}: ${truncate(text, MAX_TOOLTIP_LENGTH)}`;
    return { label: formatLabel(text), tooltip, iconPath: createIcon(iconName) };
  });
  const staleReasons = entry.status === "suspect" ? entry.doubts.join("; ") : "";
  const tooltipLines = [
    truncate(entry.title, MAX_TOOLTIP_LENGTH),
    ...detailNodes.map((node) => node.tooltip),
  ];
  if (staleReasons) tooltipLines.push(`Suspect: ${staleReasons}`);
  if (!entry.anchors.length) tooltipLines.push("It has no anchor, so it never expires.");
  return {
    id: `${root} ${entry.status} ${entry.id}`,
    label: formatLabel(entry.title),
    description: entry.failureCount ? `failed ${entry.failureCount} times` : staleReasons,
    tooltip: tooltipLines.join("\n"),
    contextValue: `stet.${entry.status}`,
    children: [...detailNodes, ...entry.anchors.map((anchor) => buildAnchorNode(root, anchor))],
    target: { cwd: root, id: entry.id },
    title: entry.title,
  };
}

function buildAnchorNode(root: string, { path, kind, state }: Anchor): TreeNode {
  // An anchor that resolves outside the workspace is also "missing".
  if (state === "missing")
    return { label: path, description: state, iconPath: createIcon("close") };
  const file = resolveFile(root, path);
  const command = kind === "dir" ? "revealInExplorer" : "vscode.open";
  return {
    label: path,
    description: state,
    resourceUri: file,
    iconPath: kind === "dir" ? createIcon("folder") : ThemeIcon.File,
    command: { title: "Open", command, arguments: [file] },
  };
}
