"""The directories that docs/settings.md lists. Moving one would hide a user's stored data."""

import sys

import platformdirs
import pytest
from platformdirs.windows import Windows

from stet.directories import get_config_directory, get_state_directory


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in ("STET_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", "/home/user")


def get_directories():
    return get_state_directory(), get_config_directory()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_directories_on_linux_follow_xdg(monkeypatch):
    assert get_directories() == ("/home/user/.local/state/stet", "/home/user/.config/stet")
    monkeypatch.setenv("XDG_STATE_HOME", "/state")
    monkeypatch.setenv("XDG_CONFIG_HOME", "/config")
    assert get_directories() == ("/state/stet", "/config/stet")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX paths")
def test_directories_on_macos_ignore_xdg(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("XDG_STATE_HOME", "/state")
    assert get_directories() == ("/home/user/Library/Application Support/stet",) * 2


def test_directories_on_windows_are_in_app_data(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(platformdirs, "PlatformDirs", Windows)
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", "C:/AppData/Local")
    monkeypatch.setenv("WIN_PD_OVERRIDE_APPDATA", "C:/AppData/Roaming")
    directories = [directory.replace("\\", "/") for directory in get_directories()]
    assert directories == ["C:/AppData/Local/stet", "C:/AppData/Roaming/stet"]


def test_stet_home_replaces_both_directories(monkeypatch, tmp_path):
    monkeypatch.setenv("STET_HOME", str(tmp_path))
    assert get_directories() == (str(tmp_path),) * 2
