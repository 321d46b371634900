"""The settings file, event names and tool names of the agents that share Claude Code's layout."""

import os
from dataclasses import dataclass, replace

from stet.installer.config_files import resolve_project_path


@dataclass(frozen=True)
class AgentConfig:
    name: str
    title: str
    directory: str  # the user's configuration
    file_name: str
    tool_events: tuple[str, ...]  # the pre-call event, then the post-call events
    turn_events: tuple[str, ...]
    tool_matcher: str  # a regex; the tool that writes a whole file comes first
    hook_timeout: int
    read_tool: str = ""  # reported only after it has run
    optional_events: tuple[str, ...] = ()  # the agent is guarded without them
    accepts_comments: bool = False
    accepts_bom: bool = False
    project_root: str | None = None  # set for the hooks that a project commits

    @property
    def user_settings_path(self) -> str:
        return os.path.join(self.directory, self.file_name)

    @property
    def settings_path(self) -> str:
        if self.project_root is None:
            return self.user_settings_path
        return resolve_project_path(self.project_root, f".{self.name}/{self.file_name}")

    @property
    def events(self) -> tuple[str, ...]:
        return *self.tool_events, *self.turn_events, *self.optional_events


def get_agent_config(name: str, project_root: str | None = None) -> AgentConfig:
    home = os.path.expanduser("~")
    agents = (
        AgentConfig(
            "claude",
            "Claude Code",
            os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"),
            "settings.json",
            ("PreToolUse", "PostToolUse", "PostToolUseFailure"),
            ("UserPromptSubmit", "Stop"),
            "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|mcp__.*",
            hook_timeout=60,
            read_tool="Read",
            optional_events=("SessionEnd",),
            accepts_bom=True,
        ),
        AgentConfig(
            "gemini",
            "Gemini CLI",
            os.path.join(os.environ.get("GEMINI_CLI_HOME") or home, ".gemini"),
            "settings.json",
            ("BeforeTool", "AfterTool"),
            ("BeforeAgent", "AfterAgent"),
            "write_file|replace|run_shell_command|mcp_.*",
            hook_timeout=60_000,  # milliseconds
            read_tool="read_file",
            optional_events=("SessionEnd",),
            accepts_comments=True,
        ),
        AgentConfig(
            "codex",
            "Codex",
            os.environ.get("CODEX_HOME") or os.path.join(home, ".codex"),
            "hooks.json",
            ("PreToolUse", "PostToolUse"),
            ("UserPromptSubmit", "Stop"),
            "apply_patch|Bash|mcp__.*",
            hook_timeout=60,
        ),
    )
    return replace(next(agent for agent in agents if agent.name == name), project_root=project_root)
