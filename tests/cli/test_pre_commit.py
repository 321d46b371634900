"""The hook of `.pre-commit-hooks.yaml`, run by the real pre-commit."""

import os
import subprocess
import sys

import pytest
import yaml

from tests.samples import DAMAGED, ORIGINAL
from tests.support import CHECKOUT, STET


@pytest.fixture
def run_pre_commit(repo, tmp_path):
    (hook,) = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    hook |= {"language": "system", "exclude": "^fixtures/"}
    repo.write(
        ".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": "local", "hooks": [hook]}]})
    )
    for path in ("app.py", "fixtures/sample.py"):
        repo.write(path, ORIGINAL)
    repo.commit_all()
    environment = os.environ | {
        "PATH": f"{os.path.dirname(STET)}{os.pathsep}{os.environ['PATH']}",
        "PRE_COMMIT_HOME": str(tmp_path / "pre-commit"),
    }

    def run(*arguments):
        command = [sys.executable, "-m", "pre_commit", "run", *arguments]
        return subprocess.run(
            command, cwd=repo.root, env=environment, capture_output=True, text=True
        )

    return run


def test_pre_commit_skips_excluded_file_and_follows_rename(repo, run_pre_commit):
    repo.write("fixtures/sample.py", DAMAGED)
    repo.run_git("mv", "app.py", "main.py")
    repo.write("main.py", DAMAGED)
    repo.run_git("add", "-A")
    result = run_pre_commit()
    assert result.returncode == 1 and "replaced 10 lines" in result.stdout
    assert "sample.py" not in result.stdout


@pytest.mark.parametrize("options", ["--from-ref HEAD~ --to-ref HEAD", "--all-files"])
def test_pre_commit_finds_committed_placeholder(repo, run_pre_commit, options):
    repo.write("app.py", DAMAGED)
    repo.commit_all()
    result = run_pre_commit(*options.split())
    assert result.returncode == 1 and "app.py:7" in result.stdout
