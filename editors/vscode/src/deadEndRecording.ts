/** The prompts that record a dead end. Cancelling any of them records nothing. */

import { type QuickPickItem, RelativePattern, Uri, window, workspace } from "vscode";
import type { DeadEnd, DeadEndRecord } from "./protocol";
import type { Server } from "./server";
import { escapeLinks, pickRoot, resolveFile } from "./ui";

const MAX_LISTED_FILES = 20_000;
const EXCLUDED_FILES = "**/{.git,.deadend,node_modules,.venv,__pycache__}/**";

const FIELD_PROMPTS = {
  title: ["What does not work?", "sharp does not build"],
  command: ["Which command fails? Agents will be kept from running it. Optional.", "npm i sharp"],
  why: ["Why does it fail? Optional.", "there is no libvips here"],
  retry: ["What should be tried instead? Optional.", "use jimp"],
} as const;

/** Returns the existing entry if the new one is a duplicate. */
export async function recordDeadEnd(server: Server): Promise<DeadEnd | undefined> {
  const cwd = await pickRoot((workspace.workspaceFolders ?? []).map(({ uri }) => uri.toString()));
  const record = cwd && (await promptFields({ cwd }, ["title", "command", "why", "retry"]));
  return record ? submitRecord(server, record) : undefined;
}

/** Moves the observed entry `id` to the ledger. Returns the existing entry for a duplicate. */
export async function promoteObservedEntry(
  server: Server,
  cwd: string,
  id: string,
  title: string,
): Promise<DeadEnd | undefined> {
  const record = await promptFields({ cwd, from: id, title }, ["title", "why", "retry"]);
  return record && submitRecord(server, record);
}

async function submitRecord(server: Server, record: DeadEndRecord): Promise<DeadEnd | undefined> {
  // The server declines a record without anchors, and suggests some.
  let outcome = await server.executeCommand("stet.deadend.record", record);
  const suggestedPaths = (!outcome.ok && outcome.suggestions) || [];
  const suggestedFiles = suggestedPaths.map((path) => resolveFile(record.cwd, path));
  for (let isRetry = false; !outcome.ok; isRetry = true) {
    if (outcome.existing) return outcome.existing;
    const message = escapeLinks(`Not recorded: ${outcome.message}`);
    if (isRetry && !(await window.showErrorMessage(message, "Choose Other Files"))) break;
    const anchors = await promptAnchors(record.cwd, suggestedFiles);
    if (!anchors) break;
    outcome = await server.executeCommand("stet.deadend.record", {
      ...record,
      anchors: anchors.map(String),
      unanchored: !anchors.length,
    });
  }
  return undefined;
}

async function promptFields(
  defaults: DeadEndRecord,
  fields: (keyof typeof FIELD_PROMPTS)[],
): Promise<DeadEndRecord | undefined> {
  const record = { ...defaults };
  for (const [index, field] of fields.entries()) {
    const [prompt, example] = FIELD_PROMPTS[field];
    const value = await window.showInputBox({
      title: `Record a Dead End (${index + 1}/${fields.length})`,
      prompt,
      value: record[field],
      placeHolder: `For example: ${example}`,
      ignoreFocusOut: true,
      validateInput: (text) =>
        field === "title" && !text.trim() ? "A dead end needs a title." : null,
    });
    if (value === undefined) return undefined;
    if (value.trim()) record[field] = value;
  }
  return record;
}

async function promptAnchors(cwd: string, suggestedFiles: Uri[]): Promise<Uri[] | undefined> {
  const browseItem = { label: "$(folder-opened) Browse…", alwaysShow: true, uri: undefined };
  const selection = await window.showQuickPick<QuickPickItem & { uri?: Uri }>(
    listAnchorItems(cwd, suggestedFiles).then((items) => [...items, browseItem]),
    {
      title: "Record a Dead End: Anchors",
      placeHolder: "Which files does the failure depend on? Type to search.",
      canPickMany: true,
      ignoreFocusOut: true,
    },
  );
  if (!selection) return undefined;
  const anchors = selection.flatMap(({ uri }) => uri ?? []);
  if (selection.includes(browseItem)) {
    const files = await window.showOpenDialog({ defaultUri: Uri.parse(cwd), canSelectMany: true });
    return files ? [...anchors, ...files] : promptAnchors(cwd, suggestedFiles);
  }
  const isConfirmed = anchors.length || (await confirmUnanchored());
  return isConfirmed ? anchors : promptAnchors(cwd, suggestedFiles);
}

/** Lists the suggested files, then the open ones, then all others. */
async function listAnchorItems(cwd: string, suggestedFiles: Uri[]) {
  const pattern = new RelativePattern(Uri.parse(cwd), "**");
  const allFiles = await workspace.findFiles(pattern, EXCLUDED_FILES, MAX_LISTED_FILES);
  const openFiles = workspace.textDocuments
    .map(({ uri }) => uri)
    .filter((uri) => String(uri).startsWith(`${cwd}/`));
  const items = new Map<string, QuickPickItem & { uri: Uri }>();
  for (const [description, files] of [
    ["suggested", suggestedFiles],
    ["open", openFiles],
    ["", allFiles.toSorted((first, second) => first.path.localeCompare(second.path))],
  ] as const) {
    for (const uri of files) {
      const label = workspace.asRelativePath(uri, false);
      const picked = files === suggestedFiles;
      if (!items.has(label)) items.set(label, { label, description, picked, uri });
    }
  }
  return [...items.values()];
}

function confirmUnanchored(): Thenable<string | undefined> {
  const detail = "It will never expire, and will block until you mark it “Works Now”.";
  return window.showWarningMessage("Record it with no file?", { modal: true, detail }, "Record");
}
