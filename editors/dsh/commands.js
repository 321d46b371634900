// Registers stet's chat commands in the web profile.

import { forkSession, resendMessage, synchronizeMessages } from "./messages.js";

export async function registerCommands(ctx, host) {
  let commands;
  try {
    commands = await host.server.executeCommand("stet.chat.commands", {}, { isRetryable: true });
  } catch (error) {
    return console.error(`stet failed, so its commands are missing: ${error.message}`);
  }
  for (const { name, description, hint } of commands) {
    const handler = (invocation) =>
      runCommand(ctx, host, name, invocation).then(
        (text) => ({ kind: "success", text }),
        (error) => ({ kind: "error", text: `stet: ${error.message}` }),
      );
    const definition = { description, handler, ...(hint && { input: { hint } }) };
    try {
      ctx.commands.register({ name, ...definition });
    } catch {
      ctx.commands.register({ name: `stet-${name}`, ...definition });
    }
  }
}

async function runCommand(ctx, host, name, { agent, rawInput, signal }) {
  await synchronizeMessages(host, agent);
  const { text, resend } = await host.executeChatCommand("stet.chat.run", agent, {
    name,
    argument: rawInput,
    busy: agent.status !== "idle",
  });
  if (!resend) return text;

  const revert = resend.question ? await confirmRevert(ctx, agent, resend.question, signal) : false;
  const targetAgent = name === "branch" ? await forkSession(ctx, agent, resend) : agent;
  signal.throwIfAborted();
  return resendMessage(host, agent, targetAgent, { ...resend, revert });
}

async function confirmRevert(ctx, agent, { title, detail, revert, keep }, signal) {
  const options = [{ label: revert }, { label: keep }];
  const questions = [{ id: "revert", header: "stet", question: title, detail, options }];
  const { answers } = await ctx.get("userQuestions").ask({ questions, agent, signal });
  const [choice] = answers[0]?.selected ?? [];
  if (!choice) throw new Error("no option was selected, so the command was cancelled");
  return choice === revert;
}
