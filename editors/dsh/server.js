// A client for one long-lived `stet serve`, which is restarted after it exits or times out.

import { spawn } from "node:child_process";

const REQUEST_TIMEOUT_MS = 60_000;

class ServerExitedError extends Error {}

export class ServerClient {
  #command;
  #connection;

  constructor(command) {
    this.#command = command;
  }

  connect() {
    if (!this.#connection?.isOpen) this.#connection = new Connection(this.#command);
    return this.#connection;
  }

  disconnect() {
    this.#connection?.close(new Error("the plugin was unloaded"));
  }

  /** If `isRetryable` is true and the server exits during the command, retry once. */
  async executeCommand(command, argument, { isRetryable = false } = {}) {
    const connection = this.connect();
    try {
      await connection.ready;
      return await connection.sendRequest("workspace/executeCommand", {
        command,
        arguments: [argument],
      });
    } catch (error) {
      if (isRetryable && error instanceof ServerExitedError)
        return this.executeCommand(command, argument);
      throw error;
    }
  }
}

class Connection {
  isOpen = true;
  #child;
  #pendingRequests = new Map();
  #lastRequestId = 0;
  #buffer = Buffer.alloc(0);

  constructor([program, ...programArguments]) {
    const child = spawn(program, [...programArguments, "serve"], {
      stdio: ["pipe", "pipe", "inherit"],
      windowsHide: true,
    });
    this.#child = child;
    child.on("error", (error) =>
      this.close(new Error(`cannot start ${program}: ${error.message}`)),
    );
    child.on("exit", (code, signal) =>
      this.close(new ServerExitedError(`the server exited (${signal ?? code})`)),
    );
    child.stdin.on("error", () => {}); // The child's "exit" or "error" event reports it.
    child.stdout.on("data", (chunk) => this.#handleChunk(chunk));
    // An idle server must not keep dsh running. It exits when its stdin closes.
    for (const handle of [child, child.stdin, child.stdout]) handle?.unref();

    this.ready = this.sendRequest("initialize", {
      processId: process.pid,
      capabilities: {},
      initializationOptions: { watch: false },
    }).then(() => this.#sendMessage({ method: "initialized", params: {} }));
    this.ready.catch(() => {}); // The first command reports the error.
  }

  sendRequest(method, params) {
    if (!this.isOpen) return Promise.reject(new ServerExitedError("the server exited"));
    const id = ++this.#lastRequestId;
    const timer = setTimeout(
      () => this.close(new Error("the request to the server timed out")),
      REQUEST_TIMEOUT_MS,
    );
    const response = new Promise((resolve, reject) =>
      this.#pendingRequests.set(id, { resolve, reject }),
    );
    this.#sendMessage({ id, method, params });
    return response.finally(() => {
      clearTimeout(timer);
      this.#pendingRequests.delete(id);
    });
  }

  close(error) {
    this.isOpen = false;
    this.#child.kill("SIGKILL");
    for (const { reject } of this.#pendingRequests.values()) reject(error);
  }

  #sendMessage(message) {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    this.#child.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  #handleChunk(chunk) {
    this.#buffer = Buffer.concat([this.#buffer, chunk]);
    try {
      while (this.#buffer.includes("\r\n\r\n")) {
        const headerEnd = this.#buffer.indexOf("\r\n\r\n");
        const [, length] = /Content-Length: (\d+)/i.exec(
          this.#buffer.toString("latin1", 0, headerEnd),
        );
        const bodyEnd = headerEnd + 4 + Number(length);
        if (this.#buffer.length < bodyEnd) return;
        this.#handleMessage(JSON.parse(this.#buffer.toString("utf8", headerEnd + 4, bodyEnd)));
        this.#buffer = this.#buffer.subarray(bodyEnd);
      }
    } catch {
      this.close(new Error("the server sent an invalid LSP message"));
    }
  }

  #handleMessage({ id, method, result, error }) {
    const pendingRequest = method ? undefined : this.#pendingRequests.get(id);
    if (error) pendingRequest?.reject(new Error(error.message));
    else pendingRequest?.resolve(result);
  }
}
