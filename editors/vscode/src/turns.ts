/** The Turns view. */

import { Disposable, Range, ThemeIcon, window, workspace } from "vscode";
import { showChanges } from "./diffs";
import type { RewindRequest, Severity, Turn, TurnFile, TurnReport } from "./protocol";
import { runRewind } from "./rewind";
import type { Server } from "./server";
import { buildErrorNodes, createIcon, loadNodesByRoot, Tree, type TreeNode } from "./tree";
import { formatCount, formatLabel, pickRoot, registerCommand, resolveFile, truncate } from "./ui";

// A report checks the turn's files again. Older turns load theirs only when they are expanded.
const EAGER_REPORT_COUNT = 10;
const EMPTY_REPORT: TurnReport = { discarded: [], findings: [] };
const SEVERITY_ICONS: Record<Severity, ThemeIcon> = {
  error: createIcon("error", "problemsErrorIcon.foreground"),
  warning: createIcon("warning", "problemsWarningIcon.foreground"),
  info: createIcon("info", "problemsInfoIcon.foreground"),
};

type LoadedReport = TurnReport & { errorNodes?: TreeNode[] };

interface TurnTarget {
  root: string;
  turn: number;
  path?: string;
}

interface TurnNode extends TreeNode {
  target: TurnTarget;
}

export function registerTurns(server: Server): Disposable {
  async function showTurnChanges({ target }: TurnNode): Promise<void> {
    const { files } = await server.executeCommand("stet.turn.diff", target);
    if (files.length) await showChanges(`turn ${target.turn}`, target.root, files);
    else void window.showInformationMessage(`Turn ${target.turn} has no changes to show.`);
  }

  function rewindNode({ target: { root, turn, path } }: TurnNode): Promise<void> {
    return runRewind(server, { root, turn, paths: path === undefined ? undefined : [path] });
  }

  async function rewindInPickedRoot(options: Omit<RewindRequest, "root">): Promise<void> {
    const root = await pickRoot(await server.listRoots("workspaces"));
    if (root) await runRewind(server, { root, ...options });
  }

  // A save or an acceptance may resolve a turn's findings.
  const { turnsChanged, acceptancesChanged } = server;
  const events = [turnsChanged.event, acceptancesChanged.event, workspace.onDidSaveTextDocument];
  return Disposable.from(
    new Tree("stet.turns", server, events, () =>
      loadNodesByRoot(server, "workspaces", (root) => loadTurnNodes(server, root)),
    ),
    registerCommand("showTurn", showTurnChanges),
    registerCommand("rewind", rewindNode),
    registerCommand("rewindFile", rewindNode),
    registerCommand("rewindLast", () => rewindInPickedRoot({})),
    registerCommand("undoRewind", () => rewindInPickedRoot({ undo: true })),
  );
}

async function loadTurnNodes(server: Server, root: string): Promise<TreeNode[]> {
  const { turns } = await server.executeCommand("stet.turn.list", { root });
  return Promise.all(
    turns.toReversed().map(async (turn, index) => {
      const target = { root, turn: turn.number };
      const loadReport = () => loadTurnReport(server, target, turn);
      const buildChildren = (report: LoadedReport) => [
        ...(report.errorNodes ?? buildReportNodes(root, report)),
        ...turn.files.map((file) => buildFileNode(target, file)),
      ];
      const report = index < EAGER_REPORT_COUNT ? await loadReport() : undefined;
      const loadChildren = turn.files.length ? () => loadReport().then(buildChildren) : [];
      return {
        ...buildTurnNode(target, turn, report ?? EMPTY_REPORT),
        children: report ? buildChildren(report) : loadChildren,
        isInitiallyExpanded: index === 0,
      };
    }),
  );
}

/** A failure must not hide the turn, which can still be rewound. */
async function loadTurnReport(
  server: Server,
  target: TurnTarget,
  turn: Turn,
): Promise<LoadedReport> {
  try {
    return turn.ended ? await server.executeCommand("stet.turn.summary", target) : EMPTY_REPORT;
  } catch (error) {
    return { ...EMPTY_REPORT, errorNodes: buildErrorNodes(error) };
  }
}

function buildTurnNode(target: TurnTarget, turn: Turn, report: TurnReport): TurnNode {
  const noticeCount = report.findings.filter(({ severity }) => severity === "info").length;
  const lossCount = report.discarded.length + report.findings.length - noticeCount;
  const rewoundCount = turn.files.filter((file) => file.rewound).length;
  const isPartlyRewound = rewoundCount > 0 && rewoundCount < turn.files.length;
  const isRewound = !isPartlyRewound && (turn.rewound || rewoundCount > 0);
  const states = [
    !turn.ended && "running",
    isRewound && "rewound",
    isPartlyRewound && `${rewoundCount} of ${turn.files.length} rewound`,
    lossCount && formatCount(lossCount, "loss", "losses"),
    noticeCount && formatCount(noticeCount, "notice"),
  ].filter(Boolean);
  const prompt = formatLabel(turn.prompt) || "(no message)";
  const fileCount = formatCount(turn.files.length, "file");
  const details = [`Turn ${turn.number}`, new Date(turn.began).toLocaleString(), fileCount];
  if (turn.session) details.push(`session ${turn.session}`);
  let iconPath = createIcon(turn.ended ? "comment" : "ellipsis");
  if (isRewound) iconPath = createIcon("history", "disabledForeground");
  if (lossCount || noticeCount) iconPath = SEVERITY_ICONS[lossCount ? "error" : "info"];
  return {
    // A turn begins without files, and a node is expanded initially only under a new id.
    id: `${target.root} ${turn.number} ${turn.files.length > 0}`,
    // The state precedes the prompt, since the side bar truncates the end of a row.
    label: [`#${turn.number}`, ...states, prompt].join(" · "),
    description: fileCount,
    tooltip: `${truncate(turn.prompt, 1000)}\n\n${[...details, ...states].join(" · ")}`.trim(),
    iconPath,
    contextValue: "stet.turn",
    target,
  };
}

function buildReportNodes(root: string, { discarded, findings }: TurnReport): TreeNode[] {
  const discardedNodes = discarded.map(({ name, lines, command }) => ({
    label: `Discarded ${formatCount(lines, "line")}`,
    description: name,
    tooltip: `The turn discarded uncommitted work in ${name}.\n${command ?? ""}`.trim(),
    iconPath: SEVERITY_ICONS.error,
    command: {
      title: "Show File History",
      command: "stet.editor.showHistory",
      arguments: [resolveFile(root, name)],
    },
  }));
  const findingNodes = findings.map(({ path, line, severity, message }) => ({
    label: `${path}:${line}`,
    description: message,
    tooltip: message,
    iconPath: SEVERITY_ICONS[severity],
    command: {
      title: "Open",
      command: "vscode.open",
      arguments: [resolveFile(root, path), { selection: new Range(line - 1, 0, line - 1, 0) }],
    },
  }));
  return [...discardedNodes, ...findingNodes];
}

function buildFileNode(turnTarget: TurnTarget, file: TurnFile): TurnNode {
  const { path, change, doubt, rewound } = file;
  const target = { ...turnTarget, path };
  return {
    label: path,
    description: [change, rewound && "rewound", doubt && "uncertain"].filter(Boolean).join(", "),
    tooltip: doubt ? `${path}: ${doubt}` : path,
    resourceUri: resolveFile(target.root, path),
    iconPath: ThemeIcon.File,
    contextValue: rewound ? "stet.rewoundFile" : "stet.turnFile",
    command: { title: "Show Changes", command: "stet.editor.showTurn", arguments: [{ target }] },
    target,
  };
}
