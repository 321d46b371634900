/** The File History view, and the Deleted and Discarded view. */

import { commands, Disposable, EventEmitter, ThemeIcon, type Uri, window, workspace } from "vscode";
import { compareWithFile, getSourceFile } from "./diffs";
import type { FileVersion, Loss } from "./protocol";
import type { Server } from "./server";
import { createIcon, loadNodesByRoot, Tree, type TreeNode } from "./tree";
import {
  escapeLinks,
  formatCount,
  formatTime,
  getBaseName,
  registerCommand,
  resolveFile,
  throttle,
} from "./ui";

// The server records a save, or a write on disk, shortly after VS Code reports it.
const RECORDING_DELAY_MS = 1000;

/** Without `version`, the target is the last version of a deleted file or directory. */
interface VersionTarget {
  file: Uri;
  version?: string;
  time: string;
}

interface VersionNode extends TreeNode {
  target: VersionTarget;
}

export function registerHistory(server: Server): Disposable {
  let historyFile: Uri | undefined;
  const fileSelected = new EventEmitter<void>();
  const filesChanged = new EventEmitter<void>();

  function selectFile(uri: Uri | undefined): void {
    const file = uri && getSourceFile(uri);
    // Focusing the output panel, or closing the last editor, keeps the previous file.
    if (file?.scheme !== "file" || String(file) === String(historyFile)) return;
    historyFile = file;
    versionTree.view.description = getBaseName(file);
    fileSelected.fire();
  }

  async function loadVersions(): Promise<TreeNode[]> {
    const file = historyFile;
    if (!file) return [];
    const { versions } = await server.executeCommand("stet.history.list", { uri: String(file) });
    return versions.map((version) => buildVersionNode(file, version));
  }

  async function loadLosses(root: string): Promise<TreeNode[]> {
    const { losses } = await server.executeCommand("stet.history.losses", { root });
    return losses.map((loss) => buildLossNode(root, loss));
  }

  const reportFileChange = throttle(RECORDING_DELAY_MS, () => filesChanged.fire());
  const refreshEvents = [server.turnsChanged.event, filesChanged.event];
  const versionEvents = [...refreshEvents, fileSelected.event];
  const versionTree = new Tree("stet.history", server, versionEvents, loadVersions);
  const watcher = workspace.createFileSystemWatcher("**");
  selectFile(window.activeTextEditor?.document.uri);
  return Disposable.from(
    versionTree,
    new Tree("stet.losses", server, refreshEvents, () =>
      loadNodesByRoot(server, "workspaces", loadLosses),
    ),
    watcher,
    watcher.onDidCreate(reportFileChange),
    watcher.onDidChange(reportFileChange),
    watcher.onDidDelete(reportFileChange),
    window.onDidChangeActiveTextEditor((editor) => selectFile(editor?.document.uri)),
    registerCommand("showHistory", (file?: Uri) => {
      selectFile(file);
      return commands.executeCommand("stet.history.focus");
    }),
    registerCommand("compareVersion", ({ target }: VersionNode) => compareVersion(server, target)),
    registerCommand("restoreVersion", async ({ target }: VersionNode) => {
      await restoreVersion(server, target);
      filesChanged.fire();
    }),
  );
}

async function compareVersion(server: Server, target: VersionTarget): Promise<void> {
  const uri = String(target.file);
  const version =
    target.version ?? (await server.executeCommand("stet.history.list", { uri })).versions[0]?.id;
  if (!version) throw new Error("A directory has no text to compare. It can be restored.");
  const { text } = await server.executeCommand("stet.history.show", { uri, version });
  if (text === null) throw new Error("This version is binary. It can be restored.");
  await compareWithFile(target.file, formatTime(target.time), text);
}

async function restoreVersion(server: Server, target: VersionTarget): Promise<void> {
  const { file, version, time } = target;
  const { restored, skipped } = await server.executeCommand("stet.history.restore", {
    uri: String(file),
    version,
  });
  if (skipped[0]) throw new Error(`Not restored: ${skipped[0].path} (${skipped[0].reason}).`);
  const name = getBaseName(file);
  const message = restored.length
    ? `Restored ${name} as of ${formatTime(time)}. Any text that it replaced is in File History.`
    : `${name} already has this text.`;
  void window.showInformationMessage(escapeLinks(message));
}

function buildVersionNode(file: Uri, { id, time, source, turn, size }: FileVersion): VersionNode {
  const origin = turn === null ? source : `${source}, turn ${turn}`;
  return {
    ...buildComparableNode({ file, version: id, time }),
    label: formatTime(time),
    description: `${origin} · ${formatCount(size, "byte")}`,
    tooltip: `Version ${id} · ${new Date(time).toLocaleString()} · ${origin}`,
    iconPath: createIcon("git-commit"),
  };
}

function buildLossNode(root: string, { path, kind, version, time, command }: Loss): VersionNode {
  const file = resolveFile(root, path);
  return {
    ...buildComparableNode({ file, version: version ?? undefined, time }),
    label: getBaseName(file),
    description: `${kind} ${formatTime(time)}`,
    tooltip: `${path}, ${kind} ${new Date(time).toLocaleString()}\n${command}`,
    resourceUri: file,
    iconPath: ThemeIcon.File,
  };
}

function buildComparableNode(target: VersionTarget): VersionNode {
  return {
    contextValue: "stet.version",
    command: { title: "Compare", command: "stet.editor.compareVersion", arguments: [{ target }] },
    target,
  };
}
