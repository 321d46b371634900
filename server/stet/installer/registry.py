"""The agents that `stet setup` and `stet doctor` support."""

import os
from dataclasses import dataclass
from typing import Protocol

from stet.errors import UsageError
from stet.executable import find_program
from stet.installer import dsh, hook_verification, hooks
from stet.installer.agent_configs import get_agent_config
from stet.installer.copilot import CopilotIntegration
from stet.installer.opencode import OpenCodeIntegration


class Integration(Protocol):
    """Each method returns text for the user, or raises StetError.

    `project_root` selects the hooks that a project commits, and None the user's own.
    """

    @property
    def directory(self) -> str:
        """The directory of the user's configuration of the agent."""

    def install_integration(self, project_root: str | None) -> str:
        """Idempotent, and works before the agent is installed."""

    def remove_integration(self, project_root: str | None) -> str: ...

    def verify_installation(self, project_root: str | None) -> str | None:
        """Send a damaging edit through the integration. Returns None if it is not set up."""


@dataclass(frozen=True)
class _HookIntegration:
    agent_name: str

    @property
    def directory(self) -> str:
        return get_agent_config(self.agent_name).directory

    def install_integration(self, project_root: str | None) -> str:
        return hooks.install_hooks(get_agent_config(self.agent_name, project_root))

    def remove_integration(self, project_root: str | None) -> str:
        return hooks.remove_hooks(get_agent_config(self.agent_name, project_root))

    def verify_installation(self, project_root: str | None) -> str | None:
        return hook_verification.verify_hooks(get_agent_config(self.agent_name, project_root))


class _DshIntegration:
    @property
    def directory(self) -> str:
        return dsh.get_dsh_home()

    def install_integration(self, project_root: str | None) -> str:
        self._reject_project(project_root)
        return dsh.install_integration()

    def remove_integration(self, project_root: str | None) -> str:
        self._reject_project(project_root)
        return dsh.remove_integration()

    def verify_installation(self, project_root: str | None) -> str | None:
        return None if project_root else dsh.verify_installation()

    def _reject_project(self, project_root: str | None) -> None:
        if project_root:
            raise UsageError("dsh loads no plugin from a project; run `stet setup dsh`")


PROJECT_INTEGRATIONS: dict[str, Integration] = {
    "claude": _HookIntegration("claude"),
    "gemini": _HookIntegration("gemini"),
    "codex": _HookIntegration("codex"),
    "opencode": OpenCodeIntegration(),
    "copilot": CopilotIntegration(),
}
INTEGRATIONS: dict[str, Integration] = PROJECT_INTEGRATIONS | {"dsh": _DshIntegration()}


def is_agent_installed(name: str) -> bool:
    """An editor's extension may bundle the program, so the agent's configuration counts too.

    The empty directories that `stet setup --remove` leaves do not.
    """
    directory_entries = os.walk(INTEGRATIONS[name].directory)
    return bool(find_program(name)) or any(file_names for _, _, file_names in directory_entries)


def is_home_directory(root: str) -> bool:
    """There, the paths of a project's hooks are those of the user's."""
    return root == os.path.realpath(os.path.expanduser("~"))
