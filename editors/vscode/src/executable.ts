/** Locates the `stet` executable, and reports why it cannot run. */

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { promisify } from "node:util";
import { commands, env, window, workspace } from "vscode";
import { escapeLinks } from "./ui";

const INSTALL_COMMAND = "uv tool install .";
const PROBE_TIMEOUT_MS = 60_000;

// Not the workspace: Windows searches the working directory before PATH.
export const SPAWN_OPTIONS = { cwd: homedir() };

export async function findExecutable(): Promise<string | undefined> {
  const executable = getConfiguredPath();
  try {
    const options = { ...SPAWN_OPTIONS, timeout: PROBE_TIMEOUT_MS };
    await promisify(execFile)(executable, ["serve", "--help"], options);
    return executable;
  } catch (error) {
    void showSpawnError(executable, error as NodeJS.ErrnoException);
    return undefined;
  }
}

function getConfiguredPath(): string {
  const path = String(workspace.getConfiguration("stet").get("path") ?? "").trim() || "stet";
  if (path === basename(path)) return path;
  const baseDirectory = workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  return resolve(
    baseDirectory,
    path.replace(/^~(?=[/\\])/, homedir).replace(/^\$\{workspaceFolder\}/, "."),
  );
}

async function showSpawnError(executable: string, error: NodeJS.ErrnoException): Promise<void> {
  const notFoundMessage =
    executable === basename(executable)
      ? `“${executable}” is not on PATH`
      : `There is no ${executable}`;
  const cause =
    error.code === "ENOENT"
      ? notFoundMessage
      : `${executable} does not run (${error.message.trim()})`;
  const choice = await window.showErrorMessage(
    escapeLinks(`${cause}. Run “${INSTALL_COMMAND}” in a clone of stet, or set stet.path.`),
    "Copy Command",
    "Set Path",
    "Try Again",
  );
  if (choice === "Copy Command") await env.clipboard.writeText(INSTALL_COMMAND);
  if (choice === "Set Path") {
    // In a remote window, machine-scoped settings are on a separate page.
    const page = env.remoteName ? "openRemoteSettings" : "openSettings";
    await commands.executeCommand(`workbench.action.${page}`, { query: "@id:stet.path" });
  }
  if (choice === "Try Again") await commands.executeCommand("stet.editor.restart");
}
