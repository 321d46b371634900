"""stet's hook file for Copilot CLI. VS Code's agent reads it too."""

import json
import os

from stet.errors import StetError
from stet.installer import hook_commands
from stet.installer.owned_file import OwnedFileIntegration
from stet.installer.sample_edit import DAMAGED_TEXT, require_hook_refusal
from stet.installer.trust import is_trusted_by_copilot, read_json_object

# An MCP tool is named `server-tool`.
_TOOL_MATCHER = "create|edit|str_replace_editor|apply_patch|bash|powershell|.+-.+"
_MATCHERS_BY_EVENT = {
    "userPromptSubmitted": None,
    "preToolUse": _TOOL_MATCHER,
    "postToolUse": f"{_TOOL_MATCHER}|view",
    "postToolUseFailure": _TOOL_MATCHER,
    "agentStop": None,
    "sessionEnd": None,
}


class CopilotIntegration(OwnedFileIntegration):
    title = "Copilot CLI"
    user_file = "hooks/stet.json"
    project_file = ".github/hooks/stet.json"

    @property
    def directory(self) -> str:
        return os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")

    def build_text(self, *, is_portable: bool) -> str:
        commands = {
            "bash": hook_commands.build_posix_command("copilot"),
            "powershell": hook_commands.build_powershell_command("copilot"),
        }
        if is_portable:
            commands = dict.fromkeys(commands, hook_commands.build_portable_command("copilot"))
        hook = {"type": "command", **commands, "timeoutSec": 60}
        hooks = {
            event: [{"matcher": matcher, **hook} if matcher else hook]
            for event, matcher in _MATCHERS_BY_EVENT.items()
        }
        return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"

    def verify_text(self, text: str, project_root: str | None) -> str:
        path, shell = self.get_path(project_root), "powershell" if os.name == "nt" else "bash"
        try:
            hooks = json.loads(text)["hooks"]
            commands = {event: str(hooks[event][0][shell]) for event in _MATCHERS_BY_EVENT}
        except (ValueError, LookupError, TypeError) as error:
            raise StetError(f"{path} is incomplete; run `stet setup copilot` again") from error
        for name in ("settings.json", "config.json"):
            if read_json_object(os.path.join(self.directory, name)).get("disableAllHooks"):
                raise StetError(f"disableAllHooks is set in {os.path.join(self.directory, name)}")
        summary = require_hook_refusal(
            "copilot",
            None if project_root else hook_commands.build_shell_arguments(commands["preToolUse"]),
            lambda file: {
                "sessionId": "doctor",
                "toolName": "create",
                "toolArgs": {"path": file, "file_text": DAMAGED_TEXT},
            },
        )
        if project_root and not is_trusted_by_copilot(self.directory, project_root):
            raise StetError(
                "Copilot CLI skips the project's hooks as untrusted: start `copilot` here, and let"
                " it remember that you trust the directory"
            )
        return summary
