/** Read-only snapshots of a file's texts, shown in the diff editor. */

import { posix } from "node:path";
import { commands, Disposable, TabInputText, Uri, window, workspace } from "vscode";
import type { FileTexts } from "./protocol";
import { getBaseName, resolveFile } from "./ui";

const SNAPSHOT_SCHEME = "stet-snapshot";

/** By the query of a snapshot's URI. */
const snapshots = new Map<string, string>();
// Not 0, so that a tab restored after a window reload never shows another snapshot.
let nextSnapshotId = Date.now();
let redirectedSnapshot: string | undefined;

export function registerDiffs(): Disposable {
  return Disposable.from(
    workspace.registerTextDocumentContentProvider(SNAPSHOT_SCHEME, {
      provideTextDocumentContent: (uri) => snapshots.get(uri.query) ?? "This snapshot has expired.",
    }),
    workspace.onDidCloseTextDocument(({ uri }) => snapshots.delete(uri.query)),
    window.onDidChangeActiveTextEditor(redirectSnapshotTab),
    window.tabGroups.onDidChangeTabs(redirectSnapshotTab),
  );
}

/** The name has `label`, so that it is not mistaken for `file`, and the same extension. */
export function createSnapshot(file: Uri, label: string, text: string): Uri {
  const query = String(new URLSearchParams({ id: String(nextSnapshotId++), file: String(file) }));
  snapshots.set(query, text.replace(/^\ufeff/, ""));
  const { dir, name, ext } = posix.parse(file.path);
  const path = posix.format({ dir, name: `${name} (${label})`, ext });
  return file.with({ scheme: SNAPSHOT_SCHEME, path, query });
}

/** Returns the file of a snapshot's URI, and any other URI unchanged. */
export function getSourceFile(uri: Uri): Uri {
  const file = uri.scheme === SNAPSHOT_SCHEME && new URLSearchParams(uri.query).get("file");
  return file ? Uri.parse(file) : uri;
}

/** The right side is the document itself, so it can be edited and can take single hunks. */
export async function compareWithFile(file: Uri, label: string, text: string): Promise<Uri> {
  const snapshot = createSnapshot(file, label, text);
  const isPresent = await canOpenFile(file);
  const title = `${getBaseName(file)} (${label} ↔ ${isPresent ? "current" : "deleted"})`;
  await showDiff(title, snapshot, isPresent ? file : createSnapshot(file, "deleted", ""));
  return snapshot;
}

export async function showChanges(label: string, root: string, files: FileTexts[]): Promise<void> {
  const resources = files.map(({ path, oldText, newText }) => {
    const file = resolveFile(root, path);
    const hasText = oldText !== null || newText !== null;
    const absentText = hasText ? "" : "This file is binary, or stet has not saved it.";
    const original = createSnapshot(file, label, oldText ?? "");
    return [file, original, createSnapshot(file, label, newText ?? absentText)] as const;
  });
  const [first, second] = resources;
  if (second) await commands.executeCommand("vscode.changes", label, resources);
  else if (first) await showDiff(`${getBaseName(first[0])} (${label})`, first[1], first[2]);
}

async function showDiff(title: string, original: Uri, modified: Uri): Promise<void> {
  await commands.executeCommand("vscode.diff", original, modified, title, { preview: true });
}

/** The diff editor's Open File action opens a side of the diff. Open the file in its place. */
async function redirectSnapshotTab(): Promise<void> {
  const input = window.tabGroups.activeTabGroup.activeTab?.input;
  if (!(input instanceof TabInputText) || input.uri.scheme !== SNAPSHOT_SCHEME) return;
  // Several events report one tab, and a second redirect would take the focus again.
  if (redirectedSnapshot === String(input.uri)) return;
  redirectedSnapshot = String(input.uri);
  const file = getSourceFile(input.uri);
  if (!(await canOpenFile(file))) return;
  await window.showTextDocument(file, { preview: false });
  // Tab objects are replaced when the tab model changes, so look the snapshot's tab up again.
  const tabs = window.tabGroups.activeTabGroup.tabs.filter(
    (tab) => tab.input instanceof TabInputText && String(tab.input.uri) === String(input.uri),
  );
  await window.tabGroups.close(tabs, true);
  redirectedSnapshot = undefined;
}

async function canOpenFile(file: Uri): Promise<boolean> {
  if (file.scheme === "untitled") return true;
  return workspace.fs.stat(file).then(
    () => true,
    () => false,
  );
}
