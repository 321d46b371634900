from tests.hooks.conftest import agent, claude, codex, gemini, project

__all__ = ["agent", "claude", "codex", "gemini", "project"]
