// The settings schema. `stet setup dsh` also adds this module to the web profile as its own loader
// entry, because dsh's Plugins page cannot edit an entry in the patch file that all profiles share.

import { createRequire } from "node:module";
import schema from "./settings-schema.json" with { type: "json" };

// Use dsh's copy of schemastery, because a plugin that is loaded by path has no node_modules.
// npm starts dsh through a symlink, which `resolve` follows.
const dshScriptPath = createRequire(import.meta.url).resolve(process.argv[1]);
const z = createRequire(dshScriptPath)("@deepseek-ai/schemastery");

const TYPE_BUILDERS = {
  choice: ({ choices }) => z.union(choices),
  number: () => z.number(),
  list: () => z.array(z.string()),
  table: () => z.dict(z.string()),
};

// Without a default, an unset field does not override stet.toml.
// Without `loose`, an invalid value would prevent loading. The server reports it instead.
const defineSetting = (field) =>
  TYPE_BUILDERS[field.type](field)
    .default(undefined)
    .loose()
    .description(field.description)
    .volatile();

export const Config = z.object(
  Object.fromEntries(Object.entries(schema).map(([key, field]) => [key, defineSetting(field)])),
);

export function apply() {}

const findWebEntry = (ctx) =>
  [...ctx.get("loader").entries()].find((entry) => entry.options.id === "stet-web");

/** Return the schema for the page's form, and the id of the loader entry that the form edits. */
export const describeForm = (ctx) => ({
  schema,
  entryId: (findWebEntry(ctx) ?? ctx.fiber.entry).options.id,
});

/** If both loader entries exist, make the Plugins page show only the one that it can edit. */
export function hideDuplicateForm(ctx) {
  ctx.inject(["settings"], (webContext) => {
    if (findWebEntry(ctx))
      webContext.effect(() => webContext.settings.configure({ auto: false }, ctx.fiber));
  });
}

const isTable = (value) => value?.constructor === Object;

/** Return the settings, including invalid values that dsh discarded: the server reports them. */
export function getSettings(ctx) {
  const settings = {};
  for (const entry of [ctx.fiber.entry, findWebEntry(ctx)]) {
    for (const [key, rawValue] of Object.entries(entry?.options.config ?? {})) {
      const value = entry.fiber?.config?.[key]?.get?.() ?? rawValue;
      const areTables = isTable(settings[key]) && isTable(value);
      settings[key] = areTables ? { ...settings[key], ...value } : value;
    }
  }
  return settings;
}
