// The channel to `stet acp`, when dsh runs behind that proxy.
//
// It shares dsh's ACP stream. The proxy sends notifications, which dsh ignores, and the plugin
// writes nothing until it has received one.

import { randomUUID } from "node:crypto";

const MESSAGE_PREFIX = '{"jsonrpc":"2.0","method":"_stet/';
const MAX_LINE_LENGTH = 4096;

export class ProxyChannel {
  #ctx;
  #isConnected = false;
  #partialLine = "";

  constructor(ctx) {
    this.#ctx = ctx;
    const listener = (chunk) => this.#handleChunk(chunk.toString("latin1"));
    // Unlike `on`, this does not resume the stream, and it runs before dsh handles a later line.
    process.stdin.prependListener("data", listener);
    ctx.effect(() => () => process.stdin.off("data", listener));
  }

  /** Return false if no proxy is connected. */
  sendNotification(method, params) {
    if (this.#isConnected) this.#sendMessage({ method, params });
    return this.#isConnected;
  }

  #sendMessage(message) {
    process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #handleChunk(text) {
    const lines = (this.#partialLine + text).split("\n");
    this.#partialLine = lines.pop().slice(0, MAX_LINE_LENGTH);
    for (const line of lines) {
      if (line.startsWith(MESSAGE_PREFIX))
        this.#handleLine(line).catch((error) => console.error(`stet: ${error}`));
    }
  }

  async #handleLine(line) {
    const { method, params } = JSON.parse(line);
    this.#isConnected = true;
    try {
      this.#sendMessage({
        id: params.id,
        result: method === "_stet/fork" ? await this.#forkSession(params) : {},
      });
    } catch (error) {
      this.#sendMessage({ id: params.id, error: { code: -32603, message: error.message } });
    }
  }

  /** Store the first `anchor` events of a session as a new one, for `session/resume` to open. */
  async #forkSession({ sessionId, anchor }) {
    const agents = this.#ctx.get("agents");
    const { session, options } = agents.get(sessionId);
    const fork = await agents.create({
      sessionId: randomUUID(),
      seed: session.snapshotEvents(0, anchor),
      inheritedEventCount: anchor,
      // dsh does not resume a session that has a parent.
      meta: { cwd: session.header.cwd, isSeeded: true },
      agentOptions: options,
    });
    try {
      fork.agent.inbox.clear();
      await this.#ctx.get("sessions").flush(fork.agent.session);
      return { sessionId: fork.agent.session.id };
    } finally {
      await fork.dispose();
    }
  }
}
