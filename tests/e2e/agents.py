"""The real agents, each with a scratch HOME and a scripted model."""

import json
import os
import subprocess

from stet.installer.codex_trust import list_hooks
from tests.e2e.other_models import GeminiModel, ResponsesModel
from tests.e2e.scripted_model import ScriptedModel, build_tool_call
from tests.support import CHECKOUT, STET, find_program


class Agent:
    """Each subclass starts its program, and builds the same steps with its own tools."""

    def __init__(self, model, home, project):
        self.model = model
        self.home = home
        self.project = project
        self.program = find_program(self.name)
        programs = self.program, find_program("node")
        self.environment = {
            "HOME": str(home),
            "PATH": ":".join([*map(os.path.dirname, programs), "/usr/bin", "/bin"]),
            "STET_HOME": os.environ["STET_HOME"],
        }
        self.configure_agent()

    def run(self, *command):
        return subprocess.run(
            command,
            cwd=self.project.root,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )

    def run_stet(self, *arguments):
        return self.run(STET, *arguments)

    def install_stet(self):
        assert self.run_stet("setup", self.name).returncode == 0

    def trust_project(self):
        """Do what the user must do before the agent runs a project's hooks."""

    def run_conversation(self, prompt, *steps):
        self.model.add_steps(*steps)
        result = self.run(self.program, *self.options, prompt)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def continue_session(self, output):
        """Make the next `run_conversation` continue the one that printed `output`."""
        self.options = (*self.options[:-1], "--continue", self.options[-1])

    def write_config(self, path, text):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text)

    def get_absolute_path(self, path):
        return str(self.project.root / path)


class Claude(Agent):
    name = "claude"
    model_class = ScriptedModel
    # Only the JSON stream includes a hook's message to the user.
    options = (
        *("--output-format", "stream-json", "--verbose"),
        *("--permission-mode", "acceptEdits", "--allowedTools", "Bash", "-p"),
    )

    def build_acp_command(self):
        self.environment["CLAUDE_CODE_EXECUTABLE"] = self.program
        return [find_program("claude-agent-acp")]

    def configure_agent(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def build_read(self, path):
        return build_tool_call("Read", file_path=self.get_absolute_path(path))

    def build_write(self, path, text):
        return build_tool_call("Write", file_path=self.get_absolute_path(path), content=text)

    def build_edit(self, path, old, new):
        return build_tool_call(
            "Edit", file_path=self.get_absolute_path(path), old_string=old, new_string=new
        )

    def build_shell(self, command, directory=None):
        return build_tool_call(
            "Bash", command=f"(cd {directory} && {command})" if directory else command
        )


class Gemini(Agent):
    name = "gemini"
    model_class = GeminiModel
    options = ("--approval-mode", "yolo", "--model", "gemini-2.5-pro", "-p")

    def build_acp_command(self):
        return [self.program, "--acp", "--model", "gemini-2.5-pro"]

    def continue_session(self, output):
        self.options = ("--resume", "latest", *self.options)

    def configure_agent(self):
        self.environment |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        self.write_config(".gemini/settings.json", json.dumps(settings))

    def build_read(self, path):
        return build_tool_call("read_file", file_path=path)

    def build_write(self, path, text):
        return build_tool_call("write_file", file_path=path, content=text)

    def build_edit(self, path, old, new):
        return build_tool_call(
            "replace", file_path=path, old_string=old, new_string=new, instruction="edit"
        )

    def build_shell(self, command, directory="."):
        return build_tool_call("run_shell_command", command=command, dir_path=directory)


class Codex(Agent):
    name = "codex"
    model_class = ResponsesModel
    options = ("exec", "--sandbox", "danger-full-access")

    def build_acp_command(self):
        self.environment["CODEX_PATH"] = self.program
        return [find_program("codex-acp")]

    def continue_session(self, output):
        self.options = (*self.options, "resume", "--last")

    def configure_agent(self):
        self.environment["SCRIPTED_KEY"] = "dummy"
        self.write_config(
            ".codex/config.toml",
            f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ plugins = false, apps = false, daemon_auto_start = false }}

            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.model.url}/v1"
            env_key = "SCRIPTED_KEY"
            """,
        )

    def install_stet(self):
        """Trusts the hooks too, as a user does with /hooks."""
        super().install_stet()
        self._trust_hooks()

    def trust_project(self):
        with open(self.home / ".codex/config.toml", "a") as config:
            config.write(f'[projects."{self.project.root}"]\ntrust_level = "trusted"\n')
        self._trust_hooks()

    def _trust_hooks(self):
        with open(self.home / ".codex/config.toml", "a") as config:
            for hook in list_hooks(self.program, self.environment, str(self.project.root)):
                config.write(f"[hooks.state.{json.dumps(hook['key'])}]\n")
                config.write(f"trusted_hash = {json.dumps(hook['currentHash'])}\n")

    def build_read(self, path):
        return self.build_shell(f"cat {path}")

    def build_write(self, path, text):
        return self.build_patch_call(f"*** Add File: {path}\n{_prefix_lines('+', text)}")

    def build_edit(self, path, old, new):
        return self.build_patch_call(
            f"*** Update File: {path}\n@@\n{_prefix_lines('-', old)}{_prefix_lines('+', new)}"
        )

    def build_shell(self, command, directory="."):
        # By default, Codex goes on without a command that has taken ten seconds.
        directory = self.get_absolute_path(directory)
        return build_tool_call("exec_command", cmd=command, workdir=directory, yield_time_ms=30_000)

    def build_patch_call(self, body):
        return build_tool_call("apply_patch", input=f"*** Begin Patch\n{body}*** End Patch\n")


class OpenCode(Agent):
    name = "opencode"
    model_class = ScriptedModel
    options = ("run",)

    def build_acp_command(self):
        return [self.program, "acp"]

    def continue_session(self, output):
        self.options = ("run", "--continue")

    def configure_agent(self):
        features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        self.environment |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in features}
        self.environment["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"scripted": {}, "gpt-5.5": {}},
        }
        settings = {"model": "local/scripted", "provider": {"local": provider}, "snapshot": False}
        self.write_config(".config/opencode/opencode.json", json.dumps(settings))

    def build_read(self, path):
        return build_tool_call("read", filePath=path)

    def build_write(self, path, text):
        return build_tool_call("write", filePath=path, content=text)

    def build_edit(self, path, old, new):
        return build_tool_call("edit", filePath=path, oldString=old, newString=new)

    def build_shell(self, command, directory="."):
        return build_tool_call("bash", command=command, workdir=directory, description="run")


class Copilot(Agent):
    name = "copilot"
    model_class = ScriptedModel
    options = ("--allow-all-tools", "-p")

    def build_acp_command(self):
        return [self.program, "--acp"]

    def trust_project(self):
        settings = {"trustedFolders": [str(self.project.root)]}
        self.write_config(".copilot/config.json", json.dumps(settings))

    def configure_agent(self):
        self.environment |= {
            "COPILOT_OFFLINE": "true",
            # It unpacks itself at its first start, which takes seconds.
            "XDG_CACHE_HOME": str(CHECKOUT / ".tools/copilot/cache"),
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
        }

    def build_read(self, path):
        return build_tool_call("view", path=self.get_absolute_path(path))

    def build_write(self, path, text):
        """`create` rejects an existing file, so that is replaced with an edit."""
        if (self.project.root / path).exists():
            return self.build_edit(path, self.project.read(path), text)
        return build_tool_call("create", path=self.get_absolute_path(path), file_text=text)

    def build_edit(self, path, old, new):
        return build_tool_call("edit", path=self.get_absolute_path(path), old_str=old, new_str=new)

    def build_shell(self, command, directory=None):
        command = f"(cd {directory} && {command})" if directory else command
        return build_tool_call("bash", command=command, description="run")


def _prefix_lines(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())
