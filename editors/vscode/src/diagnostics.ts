/** The server's diagnostics, and their links to the manual. */

import { commands, type Diagnostic, type Disposable, Uri } from "vscode";
import { registerCommand } from "./ui";

const NON_FINDING_CODES: unknown[] = ["dead-end", "unchecked"];

/** Notices count as findings. */
export function isFinding({ source, code }: Diagnostic): boolean {
  const codeValue = typeof code === "object" ? code.value : code;
  return source === "stet" && !NON_FINDING_CODES.includes(codeValue);
}

/** A file URI would open the Markdown source at its first line, and ignore the fragment. */
export function linkToManual(diagnostic: Diagnostic): Diagnostic {
  if (typeof diagnostic.code === "object") {
    const query = encodeURIComponent(JSON.stringify([diagnostic.code.target.toString()]));
    diagnostic.code.target = Uri.from({ scheme: "command", path: "stet.editor.showManual", query });
  }
  return diagnostic;
}

export function registerDiagnosticLinks(): Disposable {
  return registerCommand("showManual", (uri: string) =>
    commands.executeCommand("markdown.showPreview", Uri.parse(uri)),
  );
}
