import tempfile
from pathlib import Path

import pytest

from tests.e2e.dsh.agent import Dsh
from tests.e2e.installing import run_uv
from tests.e2e.scripted_model import ScriptedModel
from tests.samples import ORIGINAL
from tests.support import CHECKOUT


@pytest.fixture
def dsh(repo, tmp_path):
    """dsh without stet, in a repository that contains app.py."""
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    with ScriptedModel() as model:
        yield Dsh(model, tmp_path / "home", repo)


@pytest.fixture
def sandbox_stet(dsh):
    """The sandbox has a private /tmp, so stet and its store must be outside /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        dsh.environment["STET_HOME"] = f"{directory}/home"
        if CHECKOUT.is_relative_to("/tmp"):
            run_uv(Path(directory), "tool", "install", CHECKOUT)
            dsh.environment["PATH"] = f"{directory}/bin:{dsh.environment['PATH']}"
        yield
