from tests.turns.conftest import claude, project

__all__ = ["claude", "project"]
