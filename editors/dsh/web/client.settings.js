// The settings form on the Plugins page. Its fields come from ../settings-schema.json.

window.__ModuleLoader__.load({
  id: "dsh-stet-web",
  chunk: "client.settings.js",
  factory: (require) => (shared) => {
    const { createElement: h, useState, useSyncExternalStore } = require("react");
    const ui = require("@deepseek-ai/dsh-client-ui-primitives");

    const SLOT_NAME = "plugins.item";
    const SUMMARY = "Refuses edits that lose code, remembers dead ends, and rewinds turns.";
    const FORM_LABELS = {
      unavailable: "stet's settings are not loaded. Run `stet doctor`.",
      readOnly: "This deployment stores settings read-only.",
      save: "Save",
      saving: "Saving…",
    };

    function apply(ctx) {
      function SettingsPage() {
        const { value, error } = shared.useRoute("describeForm");
        if (!value) return h(shared.ErrorMessage, { error });
        return h(SettingsForm, { schema: value.schema, store: ctx.configForms.get(value.entryId) });
      }
      const options = { name: SLOT_NAME, id: "stet", order: 100, label: () => "stet" };
      ctx.slots.inject(SLOT_NAME, () =>
        ctx.slots.register(options, ({ view }) => (view === "summary" ? SUMMARY : h(SettingsPage))),
      );
    }

    /** `store` holds the loader entry's config. A draft is an unsaved value; undefined unsets. */
    function SettingsForm({ schema, store }) {
      const snapshot = useSyncExternalStore(
        (listener) => store.subscribe(listener),
        () => store.getSnapshot(),
      );
      const [drafts, setDrafts] = useState({});
      const [problems, setProblems] = useState({});
      const action = shared.useAction();
      // `value` lacks the invalid values, which `user` has.
      const values = { ...snapshot.value, ...snapshot.user, ...drafts };

      async function saveDrafts() {
        const entries = Object.keys(drafts).map((key) => {
          const parseDraft = DRAFT_PARSERS[schema[key].type];
          return [key, parseDraft ? parseDraft(drafts[key]) : drafts[key]];
        });
        const settings = Object.fromEntries(entries);
        const newProblems = await shared.callRoute("checkSettings", { settings });
        setProblems(newProblems);
        const invalidKeys = Object.keys(newProblems);
        if (invalidKeys.length) throw new Error(`correct ${invalidKeys.join(", ")}`);
        const operations = entries.map(([key, value]) =>
          value === undefined ? { op: "unset", path: [key] } : { op: "set", path: [key], value },
        );
        if (!(await store.mutate(operations))) throw new Error("dsh rejected the change");
        setDrafts({});
      }

      const state = {
        available: snapshot.status === "ready",
        writable: snapshot.writable,
        dirty: Object.keys(drafts).length > 0,
        saving: action.isPending,
        failed: Boolean(action.error),
      };
      const fields = Object.entries(schema).map(([name, field]) =>
        h(Field, {
          key: name,
          name,
          field,
          value: values[name],
          problem: problems[name],
          disabled: !state.writable || state.saving,
          onChange: (draft) => {
            setDrafts({ ...drafts, [name]: draft });
            setProblems({ ...problems, [name]: undefined });
          },
        }),
      );
      return h(
        ui.SettingsForm,
        {
          labels: { ...FORM_LABELS, saveFailed: `Nothing was saved: ${action.error?.message}.` },
          state,
          onSave: () => action.run(saveDrafts),
          onDiscard: () => setDrafts({}),
        },
        h("p", { className: "stet-hint" }, "A value set here overrides stet.toml."),
        fields,
      );
    }

    const DRAFT_PARSERS = {
      // Text that is not a number goes to the server as it is, which states what it expects.
      number: (text) => {
        if (!text.trim()) return undefined;
        return Number.isFinite(Number(text)) ? Number(text) : text;
      },
      list: (text) => {
        const lines = text.split("\n").filter((line) => line.trim());
        return lines.length ? lines : undefined;
      },
      table: (table) => {
        const entries = Object.entries(table).filter(([, value]) => value !== undefined);
        return entries.length ? Object.fromEntries(entries) : undefined;
      },
    };

    function Field({ problem, ...props }) {
      const { name, field } = props;
      const defaultText = "default" in field ? ` Default: ${field.default}.` : "";
      return h(
        "div",
        { className: "stet-field" },
        h("label", { htmlFor: `stet-${name}` }, name),
        h("p", { className: "stet-hint" }, field.description + defaultText),
        h(CONTROLS[field.type], { ...props, id: `stet-${name}` }),
        problem && h("p", { className: "stet-error", role: "alert" }, problem),
      );
    }

    const buildTextProps = ({ id, value, disabled, onChange }) => ({
      id,
      disabled,
      value: [value ?? ""].flat().join("\n"),
      placeholder: "Not set",
      spellCheck: false,
      onChange: (event) => onChange(event.target.value),
    });

    function ChoiceControl({ id, name, field, value, disabled, onChange }) {
      const choices = [undefined, ...field.choices];
      return h(ui.SegmentedControl, {
        id,
        label: name,
        disabled,
        options: choices.map((choice, index) => ({
          value: index,
          label: `${choice ?? "Not set"}`,
        })),
        value: Math.max(choices.indexOf(value), 0),
        onChange: (index) => onChange(choices[index]),
      });
    }

    function TableControl({ id, value: table, onChange, ...props }) {
      return props.field.keys.map((key) =>
        h(
          "div",
          { key, className: "stet-row" },
          key,
          h(ChoiceControl, {
            ...props,
            id: `${id}-${key}`,
            name: key,
            value: table?.[key],
            onChange: (value) => onChange({ ...table, [key]: value }),
          }),
        ),
      );
    }

    const CONTROLS = {
      choice: ChoiceControl,
      number: (props) => h(ui.Input, { ...buildTextProps(props), inputMode: "decimal" }),
      list: (props) => h("textarea", { ...buildTextProps(props), rows: 3 }),
      table: TableControl,
    };

    return { inject: ["slots", "configForms"], apply };
  },
});
