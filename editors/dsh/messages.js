// The user's messages in a session's event log: listing, forking before one, and resending one.

import { buildTextBlock, buildUserMessage } from "./host.js";

const MAX_TITLE_LENGTH = 60;

export const isSubagent = (agent) => agent.session.header.origin === "subagent";

export const splitContent = (content) => ({
  text: content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"),
  attachments: content.filter((block) => block.type !== "text"),
});

/** Return the number of `events` to keep in a fork without the message at index `seq`. */
export function getForkAnchor(events, seq = events.length) {
  let index = seq - 1;
  while (index >= 0 && !["turn/start", "step/end"].includes(events[index].type)) index--;
  if (events[index]?.type !== "turn/start") return index + 1;
  while (events[index - 1]?.type === "agent/inbox/spliced") index--;
  return index;
}

/**
 * Report the session's messages to the server, which lacks those that a fork inherited or that
 * were sent without the plugin. Return them, each with its `number` in the server's chat.
 */
export async function synchronizeMessages(host, agent) {
  if (isSubagent(agent)) throw new Error("a subagent's session has no chat of its own");
  const events = agent.session.snapshotEvents();
  const messages = [];
  let turn;
  for (const { type, seq, data } of events) {
    if (type === "turn/start") turn = data.turn;
    if (type !== "user/message" || data.source.kind !== "user") continue;
    messages.push({ ...splitContent(data.content), anchor: getForkAnchor(events, seq), seq, turn });
  }
  const numbers = await host.executeChatCommand("stet.chat.sync", agent, {
    parent: agent.session.header.parentSession,
    messages: messages.map(({ turn, ...message }) => message),
  });
  return messages.map((message, index) => ({
    ...message,
    number: numbers[index],
    // Messages of one step share an anchor, but a fork must keep the earlier ones.
    anchor: Math.max(message.anchor, (messages[index - 1]?.seq ?? -1) + 1),
  }));
}

/** Fork the session at `anchor`, and return the fork's agent. `text` becomes its title. */
export async function forkSession(ctx, { session }, { anchor, text }) {
  if (!Number.isInteger(anchor))
    throw new Error("that message was sent without the plugin, so it has no fork point");
  const { sessionId } = await ctx.sessionController.fork({
    sessionId: session.id,
    atSeq: anchor - 1,
  });
  const agent = ctx.get("agents").get(sessionId);
  agent.inbox.clear(); // A message that was queued at the fork point has already been sent.
  const title = [...text.trim()].slice(0, MAX_TITLE_LENGTH).join("");
  // If dsh rejects the title, the fork keeps its parent's.
  await ctx.sessionController.rename({ sessionId, title }).catch(() => {});
  return agent;
}

/** Send `text` to `targetAgent` in place of message `number` of `agent`, and return the report. */
export async function resendMessage(host, agent, targetAgent, message) {
  const { number, text, attachments, revert } = message;
  const fork = targetAgent === agent ? null : targetAgent.session.id;
  const report = await host.executeChatCommand("stet.chat.resend", agent, { number, revert, fork });
  targetAgent.followup(buildUserMessage([...(text ? [buildTextBlock(text)] : []), ...attachments]));
  return report;
}
