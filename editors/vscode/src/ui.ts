/** Commands, text formatting and prompts that several features share. */

import { posix } from "node:path";
import { commands, type Disposable, Uri, window, workspace } from "vscode";

/** Ids have their own prefix, since LanguageClient registers the server's command ids. */
export function registerCommand<Arguments extends unknown[]>(
  name: string,
  handler: (...values: Arguments) => unknown,
): Disposable {
  return commands.registerCommand(`stet.editor.${name}`, async (...values: Arguments) => {
    try {
      await handler(...values);
    } catch (error) {
      void window.showErrorMessage(escapeLinks(getErrorMessage(error)));
    }
  });
}

export function getErrorMessage(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.startsWith("stet") ? message : message.charAt(0).toUpperCase() + message.slice(1);
}

/** A notification renders `[a](command:b)` in a file name or a title as a link. */
export function escapeLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function formatLabel(text: string): string {
  return truncate(text.trim().replace(/\s+/g, " "), 200);
}

export function truncate(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}

export function formatCount(count: number, noun: string, pluralNoun = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : pluralNoun}`;
}

/** Returns a function that schedules `callback`. A later call does not postpone it. */
export function throttle(delayMs: number, callback: () => void): () => void {
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    setTimeout(() => {
      isScheduled = false;
      callback();
    }, delayMs);
  };
}

/** Omits the date if `timestamp` is today. */
export function formatTime(timestamp: string): string {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, {
    ...(isToday ? { second: "2-digit" } : { month: "short", day: "numeric" }),
    hour: "numeric",
    minute: "2-digit",
  });
}

/** `path` is relative to the URI `root`, or absolute for a file outside the workspace. */
export function resolveFile(root: string, path: string): Uri {
  return /^(\/|[a-z]:[\\/])/i.test(path) ? Uri.file(path) : Uri.joinPath(Uri.parse(root), path);
}

export function getBaseName(uri: Uri): string {
  return posix.basename(uri.path);
}

/** Prompts only if there are several `roots`. */
export async function pickRoot(roots: string[]): Promise<string | undefined> {
  if (!workspace.workspaceFolders?.length) throw new Error("Open a folder first.");
  if (roots.length === 1) return roots[0];
  const items = roots.map((root) => ({
    label: getBaseName(Uri.parse(root)),
    description: Uri.parse(root).fsPath,
    root,
  }));
  return (await window.showQuickPick(items, { placeHolder: "Select a workspace folder" }))?.root;
}
