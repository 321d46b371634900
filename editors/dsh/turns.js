// Each user message begins a turn, and the end of the agent's response ends it.

import { buildTextBlock, buildUserMessage } from "./host.js";
import { getForkAnchor, isSubagent, splitContent } from "./messages.js";

export function recordTurns(ctx, host) {
  ctx.on("agent/pre-step", async ({ agent, messages }, next) => {
    const decision = await next();
    if (decision.kind === "reject" || isSubagent(agent)) return decision;
    await host.pendingStops.get(agent);
    const notices = [];
    for (const { source, content } of messages) {
      if (source.kind !== "user") continue;
      const anchor = getForkAnchor(agent.session.snapshotEvents());
      const { reason } = await reportMessage(host, agent, content, anchor);
      if (reason) notices.push(buildUserMessage([buildTextBlock(reason)], "stet"));
    }
    return { ...decision, messages: [...notices, ...decision.messages] };
  });

  ctx.on("agent/turn-stopping", async ({ agent }) => {
    if (!isSubagent(agent)) await host.reportEvent("stet.gate.stop", agent);
  });

  // A cancelled or failed turn ends without "agent/turn-stopping".
  ctx.on("session/event", (session, { type, data }) => {
    if (type !== "turn/end" || data.reason.kind === "completed") return;
    const agent = ctx.get("agents").get(session.id);
    if (agent && !isSubagent(agent))
      host.pendingStops.set(agent, host.reportEvent("stet.gate.stop", agent));
  });
}

function reportMessage(host, agent, content, anchor) {
  const { text, attachments } = splitContent(content);
  // Behind `stet acp`, the proxy records the chat and runs its commands.
  if (host.proxy.sendNotification("_stet/anchor", { sessionId: agent.session.id, anchor })) {
    return host.reportEvent("stet.gate.prompt", agent, { text });
  }
  return host.reportEvent("stet.chat.send", agent, { text, attachments, anchor });
}
