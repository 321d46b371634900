"""An integration that consists of one file of stet's own, in a directory that the agent scans."""

from abc import ABC, abstractmethod

from stet.installer.config_files import read_config, replace_config, resolve_project_path
from stet.installer.skill import install_skill, remove_skill


class OwnedFileIntegration(ABC):
    """`project_root` is None for the user's configuration, in `directory`."""

    title: str
    user_file: str  # relative to `directory`
    project_file: str  # relative to the project

    @property
    @abstractmethod
    def directory(self) -> str: ...

    @abstractmethod
    def build_text(self, *, is_portable: bool) -> str: ...

    @abstractmethod
    def verify_text(self, text: str, project_root: str | None) -> str:
        """Return what was verified, or raise StetError. A project's text must not be executed."""

    def get_path(self, project_root: str | None) -> str:
        if project_root is None:
            return f"{self.directory}/{self.user_file}"
        return resolve_project_path(project_root, self.project_file)

    def install_integration(self, project_root: str | None) -> str:
        path = self.get_path(project_root)
        replace_config(path, self.build_text(is_portable=project_root is not None))
        if project_root is None:
            install_skill(self.directory)
        return f"{self.title} is set up, from its next start: the hooks are in {path}."

    def remove_integration(self, project_root: str | None) -> str:
        path = self.get_path(project_root)
        is_set_up = read_config(path) is not None
        replace_config(path, None)
        if project_root is None:
            remove_skill(self.directory)
        return f"Removed {path}." if is_set_up else f"{self.title} was not set up."

    def verify_installation(self, project_root: str | None) -> str | None:
        text = read_config(self.get_path(project_root))
        return None if text is None else self.verify_text(text, project_root)
