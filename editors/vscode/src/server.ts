/** The language server of a window. One server handles all workspace folders. */

import { commands, EventEmitter, Uri, window, workspace } from "vscode";
import { ExecuteCommandRequest, LanguageClient, State } from "vscode-languageclient/node";
import { linkToManual } from "./diagnostics";
import { findExecutable, SPAWN_OPTIONS } from "./executable";
import type { Commands, RootKind } from "./protocol";

export const DOCUMENT_SELECTOR = [{ scheme: "file" }, { scheme: "untitled" }];

const STATE_NAMES = {
  [State.Starting]: "starting",
  [State.Running]: "running",
  [State.StartFailed]: "stopped",
  [State.Stopped]: "stopped",
} as const;

export class Server {
  state: (typeof STATE_NAMES)[State] = "starting";
  readonly stateChanged = new EventEmitter<void>();
  readonly deadEndsChanged = new EventEmitter<void>();
  readonly turnsChanged = new EventEmitter<void>();
  readonly acceptancesChanged = new EventEmitter<void>();
  private readonly log = window.createOutputChannel("stet", { log: true });
  private client: LanguageClient | undefined;
  private pendingRestart = Promise.resolve();

  /** Restarts are serialized, since two clients would register the same commands. */
  restart(): Promise<void> {
    this.pendingRestart = this.pendingRestart.then(() => this.start());
    return this.pendingRestart;
  }

  async stop(): Promise<void> {
    await this.client?.dispose().catch((error) => this.log.error(error));
    this.client = undefined;
  }

  async executeCommand<Name extends keyof Commands>(
    command: Name,
    argument: Commands[Name][0],
  ): Promise<Commands[Name][1]> {
    await this.pendingRestart;
    if (!this.client?.isRunning())
      throw new Error("stet is not running. Run “stet: Restart Server”.");
    return this.client.sendRequest(ExecuteCommandRequest.type, { command, arguments: [argument] });
  }

  async listRoots(kind: RootKind): Promise<string[]> {
    return (await this.executeCommand("stet.roots", {}))[kind];
  }

  private async start(): Promise<void> {
    this.setState(State.Starting);
    // Before `stop`, so that the old client can finish sending didChangeConfiguration.
    const command = await findExecutable();
    await this.stop();
    if (!command) return this.setState(State.Stopped);
    this.client = new LanguageClient(
      "stet",
      { command, args: ["serve"], options: SPAWN_OPTIONS },
      {
        documentSelector: DOCUMENT_SELECTOR,
        outputChannel: this.log,
        middleware: {
          // The server responds to the code lens with a message; the view has more detail.
          executeCommand: (name, values, next) =>
            name === "stet.deadend.showFile"
              ? commands.executeCommand("stet.editor.showDeadEnds", ...values)
              : next(name, values),
          handleDiagnostics: (uri, diagnostics, next) => next(uri, diagnostics.map(linkToManual)),
          workspace: {
            configuration: ({ items }) => items.map((item) => getExplicitSettings(item.scopeUri)),
          },
        },
      },
    );
    this.client.onDidChangeState(({ newState }) => this.setState(newState));
    this.client.onNotification("stet/deadendsChanged", () => this.deadEndsChanged.fire());
    this.client.onNotification("stet/turnsChanged", () => this.turnsChanged.fire());
    this.client.onNotification("stet/acceptancesChanged", () => this.acceptancesChanged.fire());
    // LanguageClient shows the reason for a failed start.
    await this.client.start().catch(() => this.setState(State.Stopped));
  }

  private setState(state: State): void {
    this.state = STATE_NAMES[state];
    void commands.executeCommand("setContext", "stet.state", this.state);
    this.stateChanged.fire();
  }
}

/** Omits default values, which would override stet.toml. */
function getExplicitSettings(scopeUri: string | undefined): Record<string, unknown> {
  const settings = workspace.getConfiguration(undefined, scopeUri ? Uri.parse(scopeUri) : null);
  const keys = Object.keys(settings.inspect<object>("stet")?.defaultValue ?? {});
  const getValue = (key: string) => {
    const scopes = settings.inspect(`stet.${key}`);
    const values = [scopes?.globalValue, scopes?.workspaceValue, scopes?.workspaceFolderValue];
    const value = values.findLast((candidate) => candidate !== undefined);
    // Tables merge key by key, as in stet.toml.
    return key === "rules" && value ? Object.assign({}, ...values) : value;
  };
  return Object.fromEntries(
    keys.filter((key) => key !== "path").map((key) => [key, getValue(key)]),
  );
}
