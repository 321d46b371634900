// Loaded with the plugin by `stet doctor`: executes one write, prints its result, and exits dsh.

import { randomUUID } from "node:crypto";

export const inject = ["agents", "loader", "tools"];

export function apply(ctx, writeArguments) {
  runProbe(ctx, writeArguments)
    .then(console.log, console.error)
    .finally(() => process.exit());
}

async function runProbe(ctx, writeArguments) {
  await ctx.loader.await();
  const { agent } = await ctx.agents.create({
    sessionId: randomUUID(),
    meta: { cwd: process.cwd() },
  });
  // The outermost listener denies the call in any case, so that "ask" prompts no user.
  const denyCall = async (_, next) => ({
    kind: "deny",
    reason: (await next()).reason ?? "the plugin is off, or let it pass",
  });
  ctx.on("tools/pre-execute", denyCall, { prepend: true });
  const { signal } = new AbortController();
  const { content } = await ctx.tools.execute({
    name: "write",
    arguments: writeArguments,
    callId: "probe",
    agent,
    signal,
  });
  return content[0].text;
}
