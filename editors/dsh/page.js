// Loads the browser module in web/, and serves the HTTP routes that it calls.

import { readFile } from "node:fs/promises";
import { forkSession, resendMessage, synchronizeMessages } from "./messages.js";
import { describeForm } from "./settings.js";

export async function extendPage(ctx, host) {
  const registerRoute = (name, method, fetch) =>
    ctx.connection.fetch.register({
      path: `/api/stet.${name}`,
      methods: [method],
      requestBody: "buffered",
      fetch,
    });
  registerRoute("css", "GET", async () => {
    const stylesheet = await readFile(new URL("web/style.css", import.meta.url));
    return new Response(stylesheet, { headers: { "content-type": "text/css" } });
  });
  for (const [name, handler] of Object.entries(ROUTE_HANDLERS)) {
    registerRoute(name, "POST", async (request) => {
      try {
        return Response.json(await handler(ctx, host, await request.json()));
      } catch (error) {
        return new Response(error.message, { status: 422 });
      }
    });
  }
  // dsh does not start if two loader entries share a manifest that declares a browser module, and
  // index.js and settings.js are two entries. So web/ is a package with an entry of its own.
  await ctx.effect(async () => {
    const { loader } = ctx;
    const entryId = await loader.create({ name: import.meta.resolve("./web/index.js") });
    return () => loader.store[entryId] && loader.remove(entryId);
  });
}

const ROUTE_HANDLERS = {
  describeForm,

  checkSettings: (_ctx, host, { settings }) =>
    host.server.executeCommand("stet.settings.check", { settings }, { isRetryable: true }),

  /** Summarize dsh's turn number `turn`. Each of its messages began one of stet's turns. */
  async summarizeTurn(ctx, host, { sessionId, turn }) {
    const { agent } = await ctx.sessionController.resolveAgent(sessionId);
    if (!agent) return null;
    await host.pendingStops.get(agent);
    const allMessages = await synchronizeMessages(host, agent);
    const messages = allMessages.filter((message) => message.turn === turn);
    if (!messages.length) return null;
    const numbers = messages.map(({ number }) => number);
    const summary = await host.executeChatCommand("stet.chat.summary", agent, { numbers });
    return { ...summary, seq: messages[0].seq };
  },

  async rewind(ctx, host, { sessionId, seq, dryRun, undoId }) {
    const { agent, message } = await findMessage(ctx, host, sessionId, seq);
    const { number } = message;
    return host.executeChatCommand("stet.chat.rewind", agent, { number, dryRun, undoId });
  },

  async editMessage(ctx, host, { sessionId, seq, text, branch, revert }) {
    const { agent, message } = await findMessage(ctx, host, sessionId, seq);
    if (!text.trim() && !message.attachments.length) throw new Error("the message is empty");
    const newMessage = { ...message, text };
    // The fork comes first, so that no file changes if it fails.
    const targetAgent = branch ? await forkSession(ctx, agent, newMessage) : agent;
    const report = revert
      ? await host.executeChatCommand("stet.chat.rewind", agent, { number: message.number })
      : null;
    await resendMessage(host, agent, targetAgent, newMessage);
    return { sessionId: targetAgent.session.id, report };
  },
};

/** Return the message whose event is `seq`, and the session's agent, which must be idle. */
async function findMessage(ctx, host, sessionId, seq) {
  const { agent, error } = await ctx.sessionController.resolveAgent(sessionId);
  if (error) throw error;
  await host.pendingStops.get(agent);
  const message = (await synchronizeMessages(host, agent)).find((message) => message.seq === seq);
  if (!message) throw new Error(`event ${seq} of the session is not a user message`);
  if (agent.status !== "idle") throw new Error("the agent is still running; stop it or wait");
  return { agent, message };
}
