"""Creates .venv for the other scripts, unless it is up to date.

Run directly, it installs the development dependencies too.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
VENV = CHECKOUT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / ("python.exe" if os.name == "nt" else "python")

# These run in .venv, since the Python that starts a script may be too old for tomllib.
REQUIREMENTS = """
import sys, tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
extras = [project["optional-dependencies"][name] for name in sys.argv[1:]]
print(*sum(extras, project["dependencies"]), sep="\\n")
"""
IS_THIS_CHECKOUT = "import os, stet; assert os.path.samefile(stet.__path__[0], 'server/stet')"
IS_RECENT = "import sys; assert sys.version_info >= (3, 15)"


def set_up_environment(*extras):
    """Make sure that .venv has this checkout installed, with `extras` of pyproject.toml."""
    if not is_successful(PYTHON, "-c", IS_RECENT):
        print(f"Creating {VENV}", file=sys.stderr)
        run(find_python(), "-m", "venv", "--clear", "--without-pip", VENV)
    install = [*get_pip_command(), "install", "--quiet", "--disable-pip-version-check"]
    requirements = subprocess.check_output(
        [PYTHON, "-c", REQUIREMENTS, *extras], cwd=CHECKOUT, text=True
    )
    if is_successful(PYTHON, "-c", IS_THIS_CHECKOUT) and is_successful(
        *install, "--dry-run", "--no-index", *requirements.splitlines()
    ):
        return
    print(f"Installing stet and its libraries in {VENV}; this happens once", file=sys.stderr)
    run(*install, "--editable", f".[{','.join(extras)}]" if extras else ".")


def find_python():
    names = [f"python3.{minor}" for minor in range(15, 20)]
    for python in filter(None, [sys.executable, *map(shutil.which, names)]):
        if is_successful(python, "-c", IS_RECENT):
            return python
    sys.exit("stet needs Python 3.15 or later, and none is on PATH")


def get_pip_command():
    if is_successful(PYTHON, "-c", "import pip") or is_successful(PYTHON, "-m", "ensurepip"):
        return [PYTHON, "-m", "pip"]
    # Debian and Ubuntu ship ensurepip apart from Python.
    if is_successful(sys.executable, "-c", "import pip"):
        return [sys.executable, "-m", "pip", "--python", PYTHON]
    sys.exit("This Python has no pip. On Debian or Ubuntu: sudo apt install python3-venv")


def is_successful(*command):
    try:
        return subprocess.run(command, cwd=CHECKOUT, capture_output=True).returncode == 0
    except OSError:
        return False


def run(*command, directory="."):
    if subprocess.run(command, cwd=CHECKOUT / directory).returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}")


if __name__ == "__main__":
    set_up_environment("dev")
