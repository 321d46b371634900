/** The editable diff of a document against its repair or its previous text. */

import {
  type CodeAction,
  CodeActionKind,
  commands,
  Disposable,
  languages,
  TabInputTextDiff,
  type Uri,
  window,
} from "vscode";
import { isFinding } from "./diagnostics";
import { compareWithFile } from "./diffs";
import type { RepairPreview } from "./protocol";
import { DOCUMENT_SELECTOR, type Server } from "./server";
import { escapeLinks, getBaseName, registerCommand } from "./ui";

type ReviewKind = "repaired" | "proposed" | "previous";

/** `text` is the left side of the diff. */
interface Review {
  file: Uri;
  kind: ReviewKind;
  text: string;
}

const REVERT_WARNING = "This is not a repair: it also drops the intended change, and your edits.";
const HUNK_HINT = "Restore single hunks with the arrows in the diff's gutter.";

/** By the URI of the diff's left side. */
const reviews = new Map<string, Review>();

export function registerReview(server: Server): Disposable {
  const getActiveFile = () => window.activeTextEditor?.document.uri;
  return Disposable.from(
    languages.registerCodeActionsProvider(
      DOCUMENT_SELECTOR,
      {
        provideCodeActions: ({ uri }, _range, { diagnostics }) =>
          diagnostics.some(isFinding) ? buildCodeActions(uri) : [],
      },
      { providedCodeActionKinds: [CodeActionKind.QuickFix] },
    ),
    window.tabGroups.onDidChangeTabs(updateContextKey),
    window.tabGroups.onDidChangeTabGroups(updateContextKey),
    registerCommand("previewRepair", (file = getActiveFile()) => showReview(server, file as Uri)),
    registerCommand("comparePrevious", (file = getActiveFile()) =>
      showReview(server, file as Uri, "previous"),
    ),
    registerCommand("applyRepair", () => applyReview(server)),
    registerCommand("revertFile", () => applyReview(server)),
  );
}

function buildCodeActions(file: Uri): CodeAction[] {
  return [
    { title: "Preview the repair of this file", command: "stet.editor.previewRepair" },
    { title: "Compare with the previous text", command: "stet.editor.comparePrevious" },
  ].map(({ title, command }) => ({
    title,
    kind: CodeActionKind.QuickFix,
    command: { title, command, arguments: [file] },
  }));
}

/** Without `requestedKind`, shows the best text that the server has. */
async function showReview(server: Server, file?: Uri, requestedKind?: ReviewKind): Promise<void> {
  const isSynced = file && DOCUMENT_SELECTOR.some(({ scheme }) => scheme === file.scheme);
  const preview = isSynced && (await fetchPreview(server, file));
  if (!preview) {
    const message = "stet has no findings in this file. File History has its earlier versions.";
    return void window.showInformationMessage(message);
  }
  const repairKinds = ["repaired", "proposed"] as const;
  const repairKind = repairKinds.find((candidate) => preview[`${candidate}Text`] !== null);
  const kind = requestedKind ?? repairKind ?? "previous";
  const text = preview[`${kind}Text`] ?? "";
  const snapshot = await compareWithFile(file, kind, text);
  reviews.set(snapshot.toString(), { file, kind, text });
  updateContextKey();
  if (requestedKind) return;
  const notes = repairKind ? preview.notes : ["There is no repair; this is the previous text."];
  if (notes.length) void window.showWarningMessage(escapeLinks([...notes, HUNK_HINT].join(" ")));
}

async function applyReview(server: Server): Promise<void> {
  const review = getActiveReview();
  if (!review) throw new Error("This preview has expired. Open it again.");
  const { file, kind, text } = review;
  if (kind === "previous" && !(await confirmRevert(file))) return;
  // The document is editable, so the result may no longer be the text that the diff shows.
  const preview = await fetchPreview(server, file);
  if (!preview) throw new Error("The file has no findings left. Restore single hunks instead.");
  if (preview[`${kind}Text`] !== text) {
    await showReview(server, file, kind === "previous" ? kind : undefined);
    throw new Error("The file has changed since this preview. Review the updated one.");
  }
  const { applied } = await server.executeCommand("stet.restore", {
    uri: file.toString(),
    stamp: preview.stamp,
    proposed: kind === "proposed",
    previous: kind === "previous",
  });
  if (!applied) throw new Error("The editor did not apply the edit.");
  // With the document open in a tab of its own, closing the diff does not prompt to save.
  await window.showTextDocument(file, { preview: false });
  // Tab objects are replaced when the tab model changes, so look the diff's tab up now.
  const diffTab = window.tabGroups.activeTabGroup.tabs.find(
    (candidate) => findReview(candidate.input) === review,
  );
  if (diffTab) await window.tabGroups.close(diffTab);
}

function confirmRevert(file: Uri): Thenable<string | undefined> {
  const question = `Revert ${getBaseName(file)} to its previous text?`;
  return window.showWarningMessage(question, { modal: true, detail: REVERT_WARNING }, "Revert");
}

function fetchPreview(server: Server, file: Uri): Promise<RepairPreview | null> {
  return server.executeCommand("stet.previewRepair", { uri: file.toString() });
}

function findReview(tabInput: unknown): Review | undefined {
  return tabInput instanceof TabInputTextDiff ? reviews.get(String(tabInput.original)) : undefined;
}

function getActiveReview(): Review | undefined {
  return findReview(window.tabGroups.activeTabGroup.activeTab?.input);
}

/** Selects the button in the editor's title bar. */
function updateContextKey(): void {
  void commands.executeCommand("setContext", "stet.review", getActiveReview()?.kind);
}
