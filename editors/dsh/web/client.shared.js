// Requests to the routes of ../page.js, and the components that several features use.

window.__ModuleLoader__.load({
  id: "dsh-stet-web",
  chunk: "client.shared.js",
  factory(require) {
    const { createElement: h, useEffect, useState, useSyncExternalStore } = require("react");
    const { Button, Modal } = require("@deepseek-ai/dsh-client-ui-primitives");

    async function callRoute(name, body = {}) {
      const response = await fetch(`api/stet.${name}`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    }

    /** Return `{value}` or `{error}`, or `{}` at first. A new `revision` repeats the request. */
    function useRoute(name, body, revision) {
      const [result, setResult] = useState({});
      useEffect(() => {
        let isCurrent = true;
        callRoute(name, body)
          .then(
            (value) => ({ value }),
            (error) => ({ error }),
          )
          .then((newResult) => isCurrent && setResult(newResult));
        return () => {
          isCurrent = false;
        };
      }, [name, JSON.stringify(body), revision]);
      return result;
    }

    /** `run(action)` awaits `action`, and does nothing while an earlier one is pending. */
    function useAction() {
      const [state, setState] = useState({});
      async function run(action) {
        if (state.isPending) return;
        setState({ isPending: true });
        try {
          await action();
          setState({});
        } catch (error) {
          setState({ error });
        }
      }
      return { ...state, run };
    }

    /** Return a dry run of the rewind to message `seq`. It waits until the agent is idle. */
    function useRewindPreview({ sessionId, useSession }, seq) {
      const isRunning = useSession((session) => session.running);
      const { value, error } = useRoute("rewind", { sessionId, seq, dryRun: true }, isRunning);
      return isRunning
        ? { error: new Error("the agent is still running; stop it or wait"), isRunning }
        : { preview: value, error };
    }

    let rewindCount = 0;
    const rewindListeners = new Set();

    function notifyRewind() {
      rewindCount++;
      for (const listener of rewindListeners) listener();
    }

    function subscribeToRewinds(listener) {
      rewindListeners.add(listener);
      return () => rewindListeners.delete(listener);
    }

    const useRewindCount = () => useSyncExternalStore(subscribeToRewinds, () => rewindCount);

    const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

    const countRevertedFiles = (report) => report.restored.length + report.deleted.length;

    /** `buttons` lists the props of the footer's buttons. The last is the primary one. */
    function Dialog({ title, onClose, error, buttons, children }) {
      const footer = buttons.map((props, index) => {
        const variant = index === buttons.length - 1 ? "primary" : "outline";
        return h(Button, { key: props.children, variant, ...props });
      });
      return h(
        Modal,
        { open: true, title, closeLabel: "Close", className: "stet-dialog", onClose, footer },
        h("div", { className: "stet-stack" }, children, h(ErrorMessage, { error })),
      );
    }

    const ErrorMessage = ({ error }) =>
      error ? h("p", { className: "stet-error", role: "alert" }, `stet: ${error.message}`) : null;

    /** List the files of a rewind's `report`. The skipped files come first, each with its reason. */
    function FileList({ report, isPreview }) {
      const sections = [
        ["skip", "skipped", report.skipped.map(({ path, reason }) => `${path}: ${reason}`)],
        ["keep", "kept", report.kept?.map((path) => `${path}: git ignores it`) ?? []],
        ["restore", "restored", report.restored],
        ["delete", "deleted", report.deleted],
      ];
      const items = sections.flatMap(([previewLabel, resultLabel, texts]) =>
        texts.map((text) =>
          h(
            "li",
            { key: `${resultLabel} ${text}`, className: `stet-${resultLabel}` },
            h("span", null, isPreview ? previewLabel : resultLabel),
            text,
          ),
        ),
      );
      return items.length ? h("ul", { className: "stet-files" }, items) : null;
    }

    return {
      callRoute,
      countRevertedFiles,
      Dialog,
      ErrorMessage,
      FileList,
      formatCount,
      notifyRewind,
      useAction,
      useRewindCount,
      useRewindPreview,
      useRoute,
    };
  },
});
