import subprocess
import sys

from tests.support import CHECKOUT

# The tests' environment is already installed.
RUN_DEMO = """
import runpy, environment
environment.set_up_environment = lambda: None
runpy.run_path("demo")
"""


def test_demo_refuses_recovers_and_repairs():
    command = [sys.executable, "-c", RUN_DEMO]
    result = subprocess.run(command, cwd=CHECKOUT / "scripts", capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for expected in ("stet refused", "restored the deleted file", "restored 21 lines"):
        assert expected in result.stdout
