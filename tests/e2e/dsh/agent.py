"""The real DeepSeek Harness, with a scratch HOME and a scripted model."""

import json
import os
import re
import shutil
from pathlib import Path

from tests.e2e.agents import Agent
from tests.e2e.scripted_model import ScriptedModel, build_tool_call
from tests.support import CHECKOUT, STET, find_program

# The plugins that would access the network or request a session title from the model.
ONLINE_PLUGINS = """
    account-controller deepseek-account llm-deepseek-account plugin-package-inventory-deepseek
    session-log-deepseek session-title-llm tool-web ui-settings-account web-deepseek-api
    web-fetch-http web-search-deepseek
""".split()


class Dsh(Agent):
    name = "dsh"
    model_class = ScriptedModel
    options = ("--profile", "headless")

    def configure_agent(self):
        self.patch_file = Path(self.home, ".dsh", "cordis.patch.yml")
        directories = [
            os.path.dirname(self.program),
            os.path.dirname(STET),
            self.environment["PATH"],
        ]
        self.environment |= {
            "PATH": os.pathsep.join(directories),
            "DSH_HOME": str(self.patch_file.parent),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "dummy",
            "DEEPSEEK_BASE_URL": self.model.url,
        }
        self.patch_file.parent.mkdir(parents=True)
        for name in ONLINE_PLUGINS:
            self.add_patch(id=name, disabled=True)
        self.add_patch(id="ui-plugin-manager", config={"registryProbeEnabled": False})

    def build_acp_command(self):
        return [self.program, "--profile", "acp"]

    def continue_session(self, output):
        turn = self.list_turns()[0]
        self.options = (*self.options, "--session-id", turn["session"])

    def add_patch(self, **patch):
        with self.patch_file.open("a") as file:
            print("-", json.dumps(patch), file=file)

    def install_stet(self):
        result = self.run_stet("setup", "dsh")
        assert result.returncode == 0, result.stderr
        return self

    def install_package(self, profile):
        find_program("pnpm")
        package = shutil.copytree(CHECKOUT / "editors/dsh", self.home / "package")
        result = self.run(self.program, "plugin", "--profile", profile, "add", package, "--offline")
        assert result.returncode == 0, result.stdout + result.stderr
        return self

    def list_turns(self):
        return json.loads(self.run_stet("turn", "list", "--json").stdout)["turns"]

    def list_new_files(self):
        return self.project.run_git("ls-files", "--others").split()

    def list_fruits(self):
        """Return each X of the prompts "plant X" and answers "I like X" in the last request."""
        return re.findall(r"(?:\bplant|I like) (\w+)", self.model.get_received_text())

    def build_read(self, path):
        return build_tool_call("read", file_path=path)

    def build_write(self, path, text):
        return build_tool_call("write", file_path=path, content=text)

    def build_edit(self, path, old_text, new_text):
        return build_tool_call("edit", file_path=path, old_string=old_text, new_string=new_text)

    def build_shell(self, command, directory=None, **options):
        options |= {"workdir": directory} if directory else {}
        return build_tool_call("bash", command=command, description="Run it", **options)
