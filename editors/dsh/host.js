// State that the plugin's modules share: the server connection and the proxy channel.

import { randomUUID } from "node:crypto";
import { ProxyChannel } from "./proxy.js";
import { ServerClient } from "./server.js";
import { getSettings } from "./settings.js";

export class Host {
  #ctx;
  #isLoaded = true;
  /** For each agent, the request that ends its cancelled or failed turn. */
  pendingStops = new WeakMap();

  constructor(ctx) {
    this.#ctx = ctx;
    // `program` is outside the loader entry's `config`, because an override replaces `config`.
    this.server = new ServerClient([ctx.fiber.entry?.options.program ?? "stet"].flat());
    this.proxy = new ProxyChannel(ctx);
    this.server.connect();
    ctx.effect(() => () => {
      this.#isLoaded = false;
      this.server.disconnect();
    });
  }

  /** Return the `conversation` argument for `agent`. A subagent uses its root agent's session. */
  buildConversation(agent) {
    let { header } = agent.session;
    while (header.origin === "subagent") {
      header = this.#ctx.get("sessions").get(header.parentSession)?.header ?? {
        id: header.parentSession,
        cwd: header.cwd,
      };
    }
    return {
      door: "dsh",
      session: header.id,
      folder: header.cwd ?? process.cwd(),
      agent: header.id === agent.session.id ? "" : agent.session.id,
      canAsk: this.#ctx.get("approval") !== undefined,
      settings: getSettings(this.#ctx),
    };
  }

  /** Execute a `stet.chat.*` command for the conversation of `agent`. */
  executeChatCommand(command, agent, details) {
    const conversation = this.buildConversation(agent);
    return this.server.executeCommand(command, { conversation, ...details });
  }

  /** Send an event and return the policy's response. If stet fails, return a pass with a note. */
  async reportEvent(command, agent, details = {}) {
    let response;
    try {
      const argument = { conversation: this.buildConversation(agent), ...details };
      response = await this.server.executeCommand(command, argument, { isRetryable: true });
    } catch (error) {
      const note = `stet failed, so dsh goes on unguarded: ${error.message}`;
      response = { decision: "pass", reason: "", note, hasFailed: true };
    }
    // After the plugin is unloaded its context is disposed, and an exception here would crash dsh.
    if (response.note && this.#isLoaded) this.showNote(agent, response.note);
    return response;
  }

  showNote(agent, text) {
    const sessionId = this.buildConversation(agent).session;
    if (!this.proxy.sendNotification("_stet/note", { sessionId, text })) console.error(text);
  }
}

export const buildTextBlock = (text) => ({ type: "text", text });

export const buildUserMessage = (content, kind = "user") => ({
  id: randomUUID(),
  role: "user",
  content,
  source: { kind },
});
