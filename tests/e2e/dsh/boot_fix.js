// dsh's wheel nests a package where its workspace controller cannot resolve it, so the page does
// not start. This plugin redirects that import, and then starts the controller.

import { registerHooks } from "node:module";

registerHooks({
  resolve(specifier, context, nextResolve) {
    const isAffected =
      specifier === "@deepseek-ai/dsh-host-directory-picker" &&
      context.parentURL?.includes("/dsh-api-workspace-controller/");
    if (!isAffected) return nextResolve(specifier, context);
    const parentURL = context.parentURL.replace(
      /dsh-web-app\/node_modules\/.*/,
      "dsh-host-directory-picker-browse/lib/index.js",
    );
    return nextResolve(specifier, { ...context, parentURL });
  },
});

export async function apply(ctx) {
  const entries = [...ctx.get("loader").entries()];
  const entry = entries.find(({ options }) => options.id === "workspace-controller");
  await entry._initTask;
  if (!entry.fiber) await entry.init();
}
