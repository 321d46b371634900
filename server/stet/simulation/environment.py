"""The environment of the simulated shell."""

import os


def read_environment() -> dict[str, str]:
    """Return the variables that the agent's shell is assumed to start with."""
    environment = {
        "HOME": os.path.expanduser("~"),
        "TMPDIR": os.environ.get("TEMP", "/tmp"),
        **os.environ,
    }
    return {
        name: value for name, value in environment.items() if name not in ("IFS", "OLDPWD", "_")
    }
