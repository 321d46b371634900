// The Edit action on each sent message.

window.__ModuleLoader__.load({
  id: "dsh-stet-web",
  chunk: "client.edit.js",
  factory: (require) => (shared) => {
    const { createElement: h, useId, useState } = require("react");
    const ui = require("@deepseek-ai/dsh-client-ui-primitives");
    const { Dialog, FileList, formatCount } = shared;

    const SLOT_NAME = "conversation.chat.node";
    const DESTINATIONS = [
      { value: "chat", label: "Same chat" },
      { value: "branch", label: "New branch" },
    ];
    const DESTINATION_HINTS = {
      chat: "The model keeps the whole chat, and is told that this text replaces the message.",
      branch: "A new chat starts from before the message. This chat stays as it is.",
    };

    // No slot adds an action to a user's message, so this wraps the renderer that it overrides.
    // If the wrapper throws, dsh falls back to that renderer.
    function apply(ctx) {
      const openSession = (sessionId) => ctx.uiWorkspace.openSession(sessionId);
      for (const key of ["user", "steering"]) {
        const Wrapper = (props) => {
          const { component } = ctx.slots
            .entries(SLOT_NAME)
            .find((entry) => entry.options.key === key && entry.component !== Wrapper);
          return h(EditableMessage, { ...props, openSession }, h(component, props));
        };
        ctx.slots.inject(SLOT_NAME, () =>
          ctx.slots.register({ name: SLOT_NAME, key, priority: -1, locale: "chat" }, Wrapper),
        );
      }
    }

    function EditableMessage({ children, ...props }) {
      const [isOpen, setIsOpen] = useState(false);
      // The draft outlives the dialog, which a click outside it closes.
      const [draft, setDraft] = useState();
      if (props.useSession((session) => Boolean(session.subagent))) return children;
      const button = h(
        "button",
        {
          type: "button",
          className: "stet-edit",
          "aria-label": "Edit message",
          onClick: () => setIsOpen(true),
        },
        h(ui.IconEditOutlineRegular),
      );
      return h(
        "div",
        { className: "stet-message" },
        children,
        h(ui.Tooltip, { label: "Edit", side: "bottom" }, button),
        isOpen && h(EditDialog, { ...props, draft, setDraft, onClose: () => setIsOpen(false) }),
      );
    }

    function EditDialog({ node, draft, setDraft, openSession, onClose, ...props }) {
      const { seq, content } = node.data;
      const textBlocks = content.filter((block) => block.type === "text");
      const attachmentCount = content.length - textBlocks.length;
      const text = draft ?? textBlocks.map((block) => block.text).join("\n");
      const [destination, setDestination] = useState("chat");
      const [isRevertChecked, setIsRevertChecked] = useState(false);
      const [result, setResult] = useState();
      const { preview, error, isRunning } = shared.useRewindPreview(props, seq);
      const revert = Boolean(isRevertChecked && preview && shared.countRevertedFiles(preview));
      const action = shared.useAction();
      const id = useId();
      const canSend = !isRunning && !action.isPending && Boolean(text.trim() || attachmentCount);

      function discardDraft() {
        setDraft(undefined);
        onClose();
      }

      function openResult({ sessionId }) {
        discardDraft();
        if (sessionId !== props.sessionId) openSession(sessionId);
      }

      async function sendMessage() {
        const { sessionId } = props;
        const branch = destination === "branch";
        const body = { sessionId, seq, text, branch, revert };
        const newResult = await shared.callRoute("editMessage", body);
        if (revert) shared.notifyRewind();
        const isAnnounced = ({ path }) => preview.skipped.some((file) => file.path === path);
        if (!revert || newResult.report.skipped.every(isAnnounced)) openResult(newResult);
        else setResult(newResult);
      }

      if (result) {
        const onClick = () => openResult(result);
        const title = "Sent, but some files were not reverted";
        return h(
          Dialog,
          { title, onClose: onClick, buttons: [{ children: "Continue", onClick }] },
          h(FileList, { report: result.report }),
        );
      }
      const onSend = () => canSend && action.run(sendMessage);
      const buttons = [
        { children: "Cancel", onClick: discardDraft },
        { children: "Send", disabled: !canSend, onClick: onSend },
      ];
      return h(
        Dialog,
        { title: "Edit message", onClose, buttons, error: action.error ?? error },
        h(ui.InlineEditor, {
          label: "Message",
          className: "stet-editor",
          value: text,
          onChange: setDraft,
          onSave: onSend,
          onCancel: onClose,
        }),
        attachmentCount > 0 &&
          h("p", { className: "stet-hint" }, `With ${formatCount(attachmentCount, "attachment")}.`),
        h(ui.SegmentedControl, {
          id,
          label: "Destination",
          options: DESTINATIONS,
          value: destination,
          onChange: setDestination,
        }),
        h("p", { className: "stet-hint" }, DESTINATION_HINTS[destination]),
        preview && h(RevertOption, { preview, checked: revert, onChange: setIsRevertChecked }),
      );
    }

    function RevertOption({ preview, ...checkboxProps }) {
      const fileCount = shared.countRevertedFiles(preview);
      if (!fileCount && !preview.skipped.length) return null;
      const label = `Also revert ${formatCount(fileCount, "file")} changed since this message`;
      return h(
        "div",
        { className: "stet-stack" },
        fileCount
          ? h(ui.Checkbox, { label, ...checkboxProps })
          : h("p", null, "The files changed since this message cannot be reverted."),
        h(FileList, { report: preview, isPreview: true }),
      );
    }

    return { inject: ["slots", "uiWorkspace"], apply };
  },
});
