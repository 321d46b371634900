"""stet's plugin for OpenCode: a copy of `opencode-plugin.js` that names the stet command."""

import json
import os
import re
from pathlib import Path

from stet.errors import StetError
from stet.executable import get_stet_command
from stet.installer.owned_file import OwnedFileIntegration
from stet.installer.sample_edit import DAMAGED_TEXT, require_hook_refusal

_COMMAND_PATTERN = r'(?m)^const STET_COMMAND = (\[".*"\]);'


class OpenCodeIntegration(OwnedFileIntegration):
    title = "OpenCode"
    user_file = "plugins/stet.js"
    project_file = ".opencode/plugins/stet.js"

    @property
    def directory(self) -> str:
        base_directory = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        return os.path.join(base_directory, "opencode")

    def build_text(self, *, is_portable: bool) -> str:
        text = Path(__file__).with_name("opencode-plugin.js").read_text(encoding="utf-8")
        return text if is_portable else text.replace('["stet"]', json.dumps(get_stet_command()), 1)

    def verify_text(self, text: str, project_root: str | None) -> str:
        try:
            command = json.loads(re.findall(_COMMAND_PATTERN, text)[0])
        except (ValueError, IndexError) as error:
            path = self.get_path(project_root)
            raise StetError(f"{path} is incomplete; run `stet setup opencode` again") from error
        return require_hook_refusal(
            "opencode",
            None if project_root else [*command, "hook", "opencode"],
            lambda file: {
                "event": "before",
                "session": "doctor",
                "tool": "write",
                "args": {"filePath": file, "content": DAMAGED_TEXT},
            },
        )
