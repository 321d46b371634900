/** Runs a rewind or its undo: the dry run, the confirmation and the result notification. */

import { isDeepStrictEqual } from "node:util";
import { window } from "vscode";
import { showChanges } from "./diffs";
import type { RewindPlan, RewindReport, RewindRequest } from "./protocol";
import type { Server } from "./server";
import { escapeLinks, formatCount, truncate } from "./ui";

const MAX_LISTED_FILES = 8;
const MAX_LISTED_TURNS = 4;
const SHOW_CHANGES = "Show Changes";
const CHOOSE_FILES = "Choose Files…";
const MERGE = "Try a Merge";
const FORCE = "Force…";

export async function runRewind(server: Server, request: RewindRequest): Promise<void> {
  const plan = await server.executeCommand("stet.previewRewind", request);
  // Without a number, a request with other options could select another turn.
  const pinnedRequest = { ...request, turn: plan.turns[0] };
  switch (await confirmPlan(request, plan)) {
    case undefined:
      return;
    case MERGE:
      return runRewind(server, { ...pinnedRequest, merge: true });
    case FORCE:
      return runRewind(server, { ...pinnedRequest, force: true });
    case CHOOSE_FILES: {
      const selection = await chooseFiles(plan);
      return selection && runRewind(server, { ...pinnedRequest, ...selection });
    }
    case SHOW_CHANGES:
      return showPlanChanges(server, request, plan);
    default:
      return executePlan(server, request, plan);
  }
}

function confirmPlan(request: RewindRequest, plan: RewindPlan): Thenable<string | undefined> {
  const sections = [
    ...formatSection("Restores", plan.restored),
    ...formatSection("Deletes", plan.deleted),
    ...formatSection("Skips", formatSkippedFiles(plan)),
  ];
  if (request.force)
    sections.push("Forced: later changes to these files go too. Undo returns them.");
  const options = { modal: true, detail: sections.join("\n\n") };
  const subject = `${request.undo ? "the rewind of " : ""}${formatTurns(plan)}`;
  const changedCount = plan.restored.length + plan.deleted.length;
  const alternatives = request.undo ? [] : listAlternatives(request, plan, changedCount);
  if (!changedCount) {
    const message = `Nothing of ${subject} can be reverted.`;
    return window.showInformationMessage(message, options, ...alternatives);
  }
  if (request.undo) return window.showInformationMessage(`Undo ${subject}?`, options, "Undo");
  const question = `Rewind ${request.paths ? `${formatCount(changedCount, "file")} of ` : ""}${subject}?`;
  return window.showInformationMessage(question, options, "Rewind", SHOW_CHANGES, ...alternatives);
}

/** The file picker can force files too, so FORCE appears only if there is nothing to choose. */
function listAlternatives(
  request: RewindRequest,
  plan: RewindPlan,
  changedCount: number,
): string[] {
  const alternatives = plan.worthMerging && !request.merge ? [MERGE] : [];
  const forcibleCount = plan.forcible?.length ?? 0;
  if (changedCount + forcibleCount > 1) alternatives.push(CHOOSE_FILES);
  else if (forcibleCount) alternatives.push(FORCE);
  return alternatives;
}

async function chooseFiles(plan: RewindPlan): Promise<Partial<RewindRequest> | undefined> {
  const items = [
    ...plan.restored.map((label) => ({ label, description: "restore", picked: true })),
    ...plan.deleted.map((label) => ({ label, description: "delete", picked: true })),
    ...plan.skipped
      .filter(({ path }) => plan.forcible?.includes(path))
      .map(({ path, reason }) => ({ label: path, description: `force: ${reason}`, picked: false })),
  ];
  const selection = await window.showQuickPick(items, {
    title: `Rewind ${formatTurns(plan)}`,
    placeHolder: "Select the files to revert",
    canPickMany: true,
    ignoreFocusOut: true,
  });
  if (!selection?.length) return undefined;
  const paths = selection.map(({ label }) => label);
  return paths.some((path) => plan.forcible?.includes(path)) ? { paths, force: true } : { paths };
}

async function showPlanChanges(server: Server, request: RewindRequest, plan: RewindPlan) {
  const { files } = await server.executeCommand("stet.previewRewind", { ...request, texts: true });
  await showChanges(`rewind of ${formatTurns(plan)}`, request.root, files);
  const message = `This is what a rewind of ${formatTurns(plan)} would change.`;
  if (await window.showInformationMessage(message, "Rewind…")) await runRewind(server, request);
}

async function executePlan(server: Server, request: RewindRequest, plan: RewindPlan) {
  // An agent may have changed files while the dialog was open.
  if (!isDeepStrictEqual(plan, await server.executeCommand("stet.previewRewind", request))) {
    return runRewind(server, request);
  }
  const report = await server.executeCommand("stet.rewind", request);
  const { root } = request;
  const canUndo = !request.undo && report.restored.length + report.deleted.length > 0;
  // The id ties the button to this rewind, since others may follow while the notification is open.
  const id =
    canUndo && (await server.executeCommand("stet.previewRewind", { root, undo: true })).id;
  const message = escapeLinks(formatResult(request, plan, report));
  if ((await window.showInformationMessage(message, ...(id ? ["Undo"] : []))) && id) {
    await runRewind(server, { root, undo: true, id });
  }
}

function formatResult({ undo }: RewindRequest, plan: RewindPlan, report: RewindReport): string {
  const action = `${undo ? "Undid the rewind of" : "Rewound"} ${formatTurns(plan)}`;
  const paths = [...report.restored, ...report.deleted];
  const changedFiles = paths.length === 1 ? paths[0] : formatCount(paths.length, "file");
  const skippedFiles = truncate(formatSkippedFiles(report).join(", "), 400);
  return `${action}: ${changedFiles} changed.${skippedFiles && ` Skipped: ${skippedFiles}.`}`;
}

function formatTurns({ turns }: RewindPlan): string {
  if (turns.length > MAX_LISTED_TURNS) return `${turns.length} turns, from turn ${turns[0]} on`;
  const numbers = new Intl.ListFormat("en-GB").format(turns.map(String));
  return `${turns.length > 1 ? "turns" : "turn"} ${numbers}`;
}

function formatSkippedFiles({ skipped }: RewindReport): string[] {
  return skipped.map(({ path, reason }) => `${path} (${reason})`);
}

function formatSection(heading: string, lines: string[]): string[] {
  if (!lines.length) return [];
  const omittedCount = lines.length - MAX_LISTED_FILES;
  const footer = omittedCount > 0 ? [`and ${omittedCount} more`] : [];
  return [[`${heading}:`, ...lines.slice(0, MAX_LISTED_FILES), ...footer].join("\n• ")];
}
