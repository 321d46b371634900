// Converts dsh's tool calls to the `stet.gate.*` commands, and applies the decisions.

import { resolve } from "node:path";
import { buildTextBlock } from "./host.js";

const MAX_OUTPUT_LENGTH = 200_000;

const buildEditAction = (path, oldText, newText, replaceAll) => ({
  kind: "edit",
  path,
  oldText,
  newText,
  replaceAll,
});

const ACTION_BUILDERS = new Map(
  Object.entries({
    read: (args) => ({ kind: "read", path: args.file_path }),
    write: (args) => ({ kind: "write", path: args.file_path, content: args.content }),
    edit: (args) =>
      buildEditAction(args.file_path, args.old_string, args.new_string, args.replace_all ?? false),
    bash: (args) => ({ kind: "shell", command: args.command }),
    pwsh: (args) => ({ kind: "shell", command: args.command, powershell: true }),
    str_replace_editor: ({ command, path, file_text, old_str, new_str, insert_line }) =>
      new Map([
        ["view", { kind: "read", path }],
        ["create", { kind: "write", path, content: file_text }],
        ["str_replace", buildEditAction(path, old_str, new_str ?? "", false)],
        ["insert", { kind: "insert", path, afterLine: insert_line, text: new_str }],
      ]).get(command),
  }),
);

const REPAIRED_ARGUMENT_NAMES = {
  write: { content: "content" },
  edit: { newText: "new_string" },
  str_replace_editor: { content: "file_text", newText: "new_str" },
};

// dsh rejects a call whose arguments have other types, and reports that to the model.
const FIELD_TYPES = { replaceAll: "boolean", powershell: "boolean", afterLine: "number" };
const hasValidTypes = (action) =>
  Object.entries(action).every(([key, value]) => typeof value === (FIELD_TYPES[key] ?? "string"));

// These tools have no input to analyze, but files may change while they run.
const OPAQUE_TOOL_PATTERN = /^(mcp__|job_output$|run_code$)/;

// Only the error message identifies a call that the user declined. Changes made during such a
// call are attributed to the user.
const DECLINED_PATTERN = /^(the user rejected |approval for .* was cancelled$)/;

export function interceptToolCalls(ctx, host) {
  const runningCalls = new WeakMap();
  const callsByJobId = new Map(); // Commands that continue in the background.
  const responseIds = new WeakMap(); // Identical calls in one model response are not a retry.

  ctx.on("agent/pre-step", ({ agent, turn, step }, next) => {
    responseIds.set(agent, `${turn}:${step}`);
    return next();
  });

  /** A background job's exit status arrives with the later call that reads its output. */
  function listFinishedJobCalls({ job, text }) {
    const call = callsByJobId.get(job?.id);
    const [, exitCode] = /^exit code: (\d+)$/.exec(job?.detail) ?? [];
    if (!call || !exitCode) return [];
    callsByJobId.delete(job.id);
    return [{ ...call, exitCode: Number(exitCode), output: text.slice(-MAX_OUTPUT_LENGTH) }];
  }

  ctx.on("tools/pre-execute", async (exec, next) => {
    const call = convertToolCall(ctx, exec);
    if (!call) return next();
    if (call.action.kind === "read") {
      runningCalls.set(exec, { call, beforeResponse: {} }); // A read is only reported afterwards.
      return next();
    }
    call.responseId = responseIds.get(exec.agent);
    const conversation = { ...host.buildConversation(exec.agent), canRewriteInput: true };
    const beforeResponse = await host.reportEvent("stet.gate.before", exec.agent, {
      ...call,
      conversation,
    });
    if (beforeResponse.decision === "deny") return { kind: "deny", reason: beforeResponse.reason };
    if (beforeResponse.repairedAction) applyRepair(exec, call, beforeResponse.repairedAction);
    runningCalls.set(exec, { call, beforeResponse });
    const nextDecision = await next();
    if (beforeResponse.decision !== "ask" || nextDecision.kind !== "allow") return nextDecision;
    if (!beforeResponse.note) host.showNote(exec.agent, beforeResponse.reason);
    return {
      kind: "ask",
      reason: beforeResponse.reason,
      displayReason: { en: beforeResponse.note || beforeResponse.reason },
    };
  });

  ctx.on("tools/post-execute", async (exec, result, next) => {
    if (!runningCalls.has(exec)) return next();
    const { call, beforeResponse } = runningCalls.get(exec);
    if (result.value?.jobId) callsByJobId.set(result.value.jobId, call);
    const afterResponses = [];
    for (const finishedCall of [
      { ...call, ...convertOutcome(call, result) },
      ...listFinishedJobCalls(result.value ?? {}),
    ]) {
      afterResponses.push(await host.reportEvent("stet.gate.after", exec.agent, finishedCall));
    }
    // dsh does not give the model the reason for an "ask", and its page shows only a call's result.
    const messages = [
      beforeResponse.decision === "ask" && !result.isError ? "" : beforeResponse.reason,
      ...afterResponses.map(({ reason }) => reason),
      [beforeResponse, ...afterResponses].find(({ hasFailed }) => hasFailed)?.note,
    ].filter(Boolean);
    const decision = await next();
    if (!messages.length || decision.kind !== "accept" || "value" in decision) return decision;
    const content = [
      ...(decision.content ?? result.content),
      buildTextBlock(`\n\n${messages.join("\n\n")}`),
    ];
    return { ...decision, content };
  });
}

/** dsh has no interface for rewriting a call, but runs it with the `arguments` that it has then. */
function applyRepair(exec, call, repairedAction) {
  const [[field, text]] = Object.entries(repairedAction);
  exec.arguments = { ...exec.arguments, [REPAIRED_ARGUMENT_NAMES[exec.name][field]]: text };
  call.action = { ...call.action, ...repairedAction };
}

function convertToolCall(ctx, { name, agent, callId, arguments: args }) {
  const action = OPAQUE_TOOL_PATTERN.test(name)
    ? { kind: "other" }
    : ACTION_BUILDERS.get(name)?.(args ?? {});
  if (!action || !agent || !hasValidTypes(action)) return undefined;
  const baseDirectory =
    ctx.get("workingDirectory")?.get(agent.session) ?? agent.session.header.cwd ?? ".";
  const workdir = action.kind === "shell" && typeof args?.workdir === "string" ? args.workdir : ".";
  return { action, id: callId, cwd: resolve(baseDirectory, workdir) };
}

/** A command that timed out, was aborted or was denied by the sandbox has no usable outcome. */
function convertOutcome({ action }, { value, isError, error }) {
  if (DECLINED_PATTERN.test(error?.message)) return { declined: true };
  if (action.path) return isError ? { exitCode: 1 } : {};
  if (value?.kind !== "foreground" || value.timedOut || value.aborted || value.sandbox?.denied)
    return {};
  const output = [value.stdout, value.stderr]
    .map(({ text }) => text.slice(-MAX_OUTPUT_LENGTH))
    .join("\n");
  return { exitCode: value.exitCode, output };
}
