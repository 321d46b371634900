// Written by `stet setup opencode`. Forwards OpenCode's events to `stet hook opencode`, and does
// nothing where stet is not installed.
import { execFile } from "node:child_process";
import { homedir } from "node:os";

const STET_COMMAND = ["stet"];
const TIMEOUT_MS = 60_000;
const TOAST_DURATION_MS = 30_000;
// Built-in tools that write no file themselves. Any other tool may.
const IGNORED_TOOLS = new Set(
  "codesearch glob grep invalid list lsp question skill task todoread todowrite webfetch websearch".split(
    " ",
  ),
);

function runHook(event) {
  const [program, ...commandArguments] = [...STET_COMMAND, "hook", "opencode"];
  // Windows looks for a program in `cwd` first, so that must not be the project.
  const options = { cwd: homedir(), timeout: TIMEOUT_MS, maxBuffer: Infinity, windowsHide: true };
  return new Promise((resolve) => {
    const child = execFile(program, commandArguments, options, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout));
      } catch (syntaxError) {
        const cause = error ?? syntaxError;
        resolve(cause.code === "ENOENT" ? {} : { systemMessage: `stet failed: ${cause.message}` });
      }
    });
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify(event));
  });
}

export const StetPlugin = async ({ client, directory }) => {
  const sessions = new Map();
  const activeCalls = new Map();
  // OpenCode does not wait for `event` handlers, so their hooks are queued.
  let eventQueue = Promise.resolve();

  async function getSession(sessionID) {
    if (!sessions.has(sessionID)) {
      const { data } = await client.session.get({ path: { id: sessionID } }).catch(() => ({}));
      const rootID = data?.parentID ? (await getSession(data.parentID)).rootID : sessionID;
      sessions.set(sessionID, sessions.get(sessionID) ?? { rootID, responseID: "", advice: [] });
    }
    return sessions.get(sessionID);
  }

  function showToUser(message) {
    if (process.argv[2] === "run") {
      console.error(message);
    } else {
      const body = { message, variant: "warning", duration: TOAST_DURATION_MS };
      client.tui.showToast({ body }).catch(() => {});
    }
  }

  async function sendEvent(event, { sessionID, ...fields }) {
    const { rootID, responseID } = await getSession(sessionID);
    const subagent = rootID === sessionID ? "" : sessionID;
    const origin = { event, cwd: directory, session: rootID, subagent, responseID };
    const response = await runHook({ ...origin, ...fields });
    if (response.systemMessage) showToUser(response.systemMessage);
    return response;
  }

  // The model reads advice at the end of the next tool result.
  async function queueAdvice(sessionID, { reason }) {
    if (reason) (await getSession(sessionID)).advice.push(reason);
  }

  return {
    async "chat.message"({ sessionID }, { parts }) {
      await eventQueue;
      const texts = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = texts.map((part) => part.text).join("\n");
      const { reason } = await sendEvent("prompt", { sessionID, prompt });
      if (reason && parts.length > 0) {
        const { id, messageID } = parts.at(-1);
        const identity = { id: `${id}stet`, sessionID, messageID };
        parts.push({ ...identity, type: "text", text: reason, synthetic: true });
      }
    },

    // Runs before each model request. The request for a title names another agent.
    async "chat.params"({ sessionID, agent, message }) {
      if (agent !== message.agent) return;
      const session = await getSession(sessionID);
      session.requestCount = (session.requestCount ?? 0) + 1;
      session.responseID = `${message.id} ${session.requestCount}`;
    },

    async "tool.execute.before"(call, { args }) {
      if (IGNORED_TOOLS.has(call.tool) || call.tool === "read") return;
      await eventQueue;
      const response = await sendEvent("before", { ...call, args });
      if (response.decision === "deny") throw new Error(response.reason);
      Object.assign(args, response.args);
      activeCalls.set(call.callID, { ...call, args });
      await queueAdvice(call.sessionID, response);
    },

    async "tool.execute.after"(call, result) {
      activeCalls.delete(call.callID);
      if (!IGNORED_TOOLS.has(call.tool)) {
        const outcome = { output: result?.output, exitCode: result?.metadata?.exit };
        await queueAdvice(call.sessionID, await sendEvent("after", { ...call, ...outcome }));
      }
      for (const text of (await getSession(call.sessionID)).advice.splice(0)) {
        if (Array.isArray(result?.content)) result.content.push({ type: "text", text });
        else if (result) result.output += `\n\n${text}`;
      }
    },

    async event({ event: { type, properties } }) {
      const { part, sessionID } = properties ?? {};
      if (type === "session.idle") {
        eventQueue = eventQueue.then(() => sendEvent("stop", { sessionID }));
      } else if (part?.state?.status === "error" && activeCalls.has(part.callID)) {
        // A call that fails has no `tool.execute.after`.
        const call = { ...activeCalls.get(part.callID), error: part.state.error };
        activeCalls.delete(part.callID);
        eventQueue = eventQueue.then(async () =>
          queueAdvice(call.sessionID, await sendEvent("after", call)),
        );
      }
    },

    dispose: () => eventQueue,
  };
};
