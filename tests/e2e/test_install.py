"""stet as a user installs it: outside the checkout, and with no network afterwards."""

import json
import shutil
import subprocess
from functools import partial

import pytest

from tests.e2e import installing
from tests.lsp.client import Client
from tests.samples import DAMAGED, ORIGINAL
from tests.support import CHECKOUT, Project

NO_NETWORK = """
import os, sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        os._exit(99)
sys.addaudithook(refuse)
"""


@pytest.fixture
def source(tmp_path):
    """A git repository of the checkout's present files."""
    copy = Project(tmp_path / "source")
    for path in Project(CHECKOUT).run_git("ls-files", "-zco", "--exclude-standard").split("\0"):
        if (CHECKOUT / path).is_file():
            copy.write(path, (CHECKOUT / path).read_bytes())
    copy.run_git("init", "-q")
    copy.commit_all()
    return copy.root


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_check_and_serve_work_offline(repo, source, tmp_path, origin):
    uv = partial(installing.run_uv, tmp_path)
    if origin == "wheel":
        uv("build", source, "--out-dir", "dist")  # by way of the sdist, as a release is
        uv("tool", "install", next(tmp_path.glob("dist/*.whl")))
    else:
        uv("tool", "install", f"git+{source.as_uri()}")
    shutil.rmtree(source)
    (packages,) = tmp_path.glob("tools/stet-lsp/lib/python*/site-packages")
    (packages / "sitecustomize.py").write_text(NO_NETWORK)
    stet = tmp_path / "bin" / "stet"

    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    repo.write("app.py", DAMAGED)
    done = subprocess.run([stet, "check", "--format", "json"], cwd=repo.root, capture_output=True)
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["line"], finding["severity"]) == (1, 7, "error")

    client = Client(repo.root, command=[stet, "serve"])
    with client.process:
        client.open_document("app.py")
        assert (
            client.wait_for_diagnostics("app.py", "placeholder")[0]["range"]["start"]["line"] == 6
        )
        # Only a grammar can tell that this file is cut off, so the parsers are installed.
        cut = ORIGINAL[: ORIGINAL.index("row.kind == 'render'")]
        result = client.execute_command(
            "stet.checkEdit", path="app.py", oldText=ORIGINAL, newText=cut
        )
        assert [finding["rule"] for finding in result["findings"]] == ["cut-off"]
        client.send_request("shutdown")
        client.send_notification("exit", None)
