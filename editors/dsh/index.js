// The DeepSeek Harness plugin. It only converts events; all rules are in the server.

import { registerCommands } from "./commands.js";
import { Host } from "./host.js";
import { extendPage } from "./page.js";
import { hideDuplicateForm } from "./settings.js";
import { interceptToolCalls } from "./tools.js";
import { recordTurns } from "./turns.js";

export { Config } from "./settings.js";

export const name = "stet";

export function apply(ctx) {
  const host = new Host(ctx);
  interceptToolCalls(ctx, host);
  recordTurns(ctx, host);
  hideDuplicateForm(ctx);
  ctx.inject(["commands", "sessionController"], (webContext) => registerCommands(webContext, host));
  ctx.inject(["connection", "loader", "sessionController"], (webContext) =>
    extendPage(webContext, host),
  );
}
