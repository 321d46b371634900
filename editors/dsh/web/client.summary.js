// The summary under each turn, with its Rewind action.

window.__ModuleLoader__.load({
  id: "dsh-stet-web",
  chunk: "client.summary.js",
  factory: (require) => (shared) => {
    const { createElement: h, useState } = require("react");
    const { Button } = require("@deepseek-ai/dsh-client-ui-primitives");
    const { Dialog, FileList, formatCount } = shared;

    const SLOT_NAME = "conversation.chat.turnTail";

    function apply(ctx) {
      // `/rewind`, `/restore`, `/edit` and `/branch` can all change a turn's summary.
      ctx.on("command/executed", shared.notifyRewind);
      ctx.slots.inject(SLOT_NAME, () =>
        ctx.slots.register({ name: SLOT_NAME, id: "stet", order: 100 }, TurnSummary),
      );
    }

    function TurnSummary(props) {
      const [isDialogOpen, setIsDialogOpen] = useState(false);
      const body = { sessionId: props.sessionId, turn: props.turn.turn };
      const rewindCount = shared.useRewindCount();
      const { value: summary, error } = shared.useRoute("summarizeTurn", body, rewindCount);
      if (!summary?.text && !summary?.fileCount) return h(shared.ErrorMessage, { error });
      const { text, fileCount, rewound, seq } = summary;
      const onClick = () => setIsDialogOpen(true);
      return h(
        "section",
        { className: "stet-summary", "aria-label": "stet's turn summary" },
        text && h("pre", null, text),
        h(
          "div",
          { className: "stet-row" },
          `${formatCount(fileCount, "file")} changed${rewound ? ", then rewound" : ""}`,
          fileCount > 0 &&
            !rewound &&
            h(Button, { variant: "outline", size: "sm", onClick }, "Rewind"),
        ),
        isDialogOpen && h(RewindDialog, { ...props, seq, onClose: () => setIsDialogOpen(false) }),
      );
    }

    function RewindDialog({ seq, onClose, ...props }) {
      const [report, setReport] = useState();
      const { preview, error } = shared.useRewindPreview(props, seq);
      const action = shared.useAction();

      const buildButton = (label, undoId) => ({
        children: label,
        disabled: action.isPending || !preview || !shared.countRevertedFiles(report ?? preview),
        onClick: () =>
          action.run(async () => {
            const body = { sessionId: props.sessionId, seq, undoId };
            setReport({ ...(await shared.callRoute("rewind", body)), isUndo: Boolean(undoId) });
            shared.notifyRewind();
          }),
      });

      if (report) {
        const doneButton = { children: "Done", onClick: onClose };
        const buttons = report.undoId
          ? [buildButton("Undo", report.undoId), doneButton]
          : [doneButton];
        const title = report.isUndo ? "Rewind undone" : "Rewound";
        return h(Dialog, { title, onClose, buttons, error: action.error }, h(FileList, { report }));
      }
      const buttons = [{ children: "Cancel", onClick: onClose }, buildButton("Rewind")];
      return h(
        Dialog,
        { title: "Rewind", onClose, buttons, error: action.error ?? error },
        preview && h("p", null, describePreview(preview)),
        preview && h(FileList, { report: preview, isPreview: true }),
      );
    }

    function describePreview(preview) {
      const fileCount = shared.countRevertedFiles(preview);
      if (!fileCount) return "No file can be reverted.";
      const files = formatCount(fileCount, "file");
      return `Revert ${files} changed in this turn or later? The chat stays as it is.`;
    }

    return { inject: ["slots"], apply };
  },
});
