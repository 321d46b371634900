// Replaces the active document with .git/agent-edit.txt, as an agent inside the editor would.

const { commands, Range, Uri, window, workspace, WorkspaceEdit } = require("vscode");

exports.activate = () => {
  commands.registerCommand("agent.applyEdit", async () => {
    const source = Uri.joinPath(workspace.workspaceFolders[0].uri, ".git", "agent-edit.txt");
    const text = new TextDecoder().decode(await workspace.fs.readFile(source));
    const { uri, lineCount } = window.activeTextEditor.document;
    const edit = new WorkspaceEdit();
    edit.replace(uri, new Range(0, 0, lineCount, 0), text);
    await workspace.applyEdit(edit);
  });
};
