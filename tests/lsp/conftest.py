import os
import sys
from contextlib import contextmanager
from unittest import mock

import pytest

from tests.lsp.client import Client

# These delays never expire, so a test need not race them.
LONG_DELAY_SERVER_SCRIPT = """
from stet.cli.serve import run_command
from stet.lsp.diagnostics.delays import Delays

run_command([], Delays(typing=3600, close=3600, empty_write=3600, partial_write=3600))
"""


@contextmanager
def run_shared_server(tmp_path_factory, command=None):
    home = tmp_path_factory.mktemp("shared-home")
    environment = {"STET_HOME": str(home), "GIT_CONFIG_GLOBAL": os.devnull}
    with mock.patch.dict(os.environ, environment, GIT_CONFIG_NOSYSTEM="1"):
        client = Client(command=command)
    yield client, home
    client.stop()


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with run_shared_server(tmp_path_factory) as server:
        yield server


@pytest.fixture(scope="session")
def long_delay_server(tmp_path_factory):
    command = [sys.executable, "-c", LONG_DELAY_SERVER_SCRIPT]
    with run_shared_server(tmp_path_factory, command) as server:
        yield server


@pytest.fixture
def attach_project(request, monkeypatch):
    """Opens a project in a shared server, which is much faster than `start_server`.

    A test that must act within one of the server's delays also requests `long_delay_server`.
    """
    has_long_delays = "long_delay_server" in request.fixturenames
    client, home = request.getfixturevalue(
        "long_delay_server" if has_long_delays else "shared_server"
    )
    monkeypatch.setenv("STET_HOME", str(home))
    workspace_folders = []

    def change_workspace_folders(added=(), removed=()):
        event = {"added": added, "removed": removed}
        client.send_notification("workspace/didChangeWorkspaceFolders", {"event": event})

    def open_project(project):
        client.root = project.root
        client.received.clear()
        workspace_folders.append({"uri": project.root.as_uri(), "name": project.root.name})
        change_workspace_folders(added=workspace_folders[-1:])
        return client

    yield open_project
    for uri in list(client.versions):
        client.close_document(uri)
    change_workspace_folders(removed=workspace_folders)
    client.send_notification("workspace/didChangeConfiguration", {"settings": {}})
