"""`stet setup dsh` on patch files in the forms that users save. tests/e2e/dsh/ has the real dsh."""

import json
import os

import pytest
import yaml

from stet.errors import StetError
from stet.installer import dsh
from stet.settings import RULE_LEVELS, RULE_NAMES, SETTING_SCHEMA, Mode, Settings
from tests.support import CHECKOUT, STET

MINE = "- id: tool-web  # not at work\n  disabled: !!js process.env.AT_WORK\n"
FILES = {
    "empty": "",
    "comments": "# mine",
    "template": "# Your patch layer\n[]\n",
    "block": f"# mine\n{MINE}# the end\n",
    "windows": f"\ufeff{MINE}".replace("\n", "\r\n"),
    "document": f"---\n{MINE}...\n",
    "indented": "  - id: a\n    config: |\n      - insert\n",
    "latin-1": f"# caf\udce9\n{MINE}",
    "flow": "[{id: a}, {id: b}]",
    "json": '[\n\t{"id": "a"}\n]\n',
    "spaced": "--- [ ]  # none\n",
}


@pytest.fixture
def patch_file(tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    (tmp_path / "dsh").mkdir()
    return tmp_path / "dsh" / "cordis.patch.yml"


def load_patches(file):
    text = file.read_bytes().decode(errors="replace").replace("\t", " ")
    return yaml.load(text, yaml.BaseLoader) or []


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_setup_inserts_row_first_and_preserves_other_bytes(patch_file, text):
    original = text.encode(errors="surrogateescape")
    patch_file.write_bytes(original)
    others = load_patches(patch_file)
    dsh.install_integration()
    first_content = patch_file.read_bytes()
    stet_patch, *rest = load_patches(patch_file)
    assert os.path.isfile(stet_patch["insert"][0]["name"]) and rest == others
    dsh.install_integration()
    assert patch_file.read_bytes() == first_content
    dsh.remove_integration()
    assert patch_file.read_bytes() == original

    dsh.install_integration()
    patch_file.write_bytes(first_content + b"\n# since\n")
    dsh.remove_integration()
    assert load_patches(patch_file) == others and patch_file.read_bytes().endswith(b"# since\n")
    assert b"[" in patch_file.read_bytes() or others  # dsh does not start without a list


@pytest.mark.parametrize(
    "row",
    [
        "id: stet\n      name: /old.js\n      program:\n      - /old\n      config: {mode: ask}",
        "config:\n        mode: ask\n      id: stet\n      name: dsh-stet",
        "{id: stet, name: /old.js, config: {mode: ask}}",
    ],
)
def test_setup_updates_existing_row_and_keeps_its_settings(patch_file, row):
    before, after = "- insert:\n    - {id: a}\n", "    # b is mine\n    - id: b\n"
    patch_file.write_text(f"{before}    - {row}\n{after}")
    dsh.install_integration()
    _, stet_patch, _ = load_patches(patch_file)[0]["insert"]
    assert os.path.isfile(stet_patch["name"]) and os.path.isfile(stet_patch["program"][0])
    assert stet_patch["config"] == {"mode": "ask"}
    dsh.remove_integration()
    assert patch_file.read_text() == before + after


def test_setup_after_move_keeps_saved_form_values_and_remove_deletes_them(patch_file):
    (web_file := patch_file.parent / "profiles/web" / patch_file.name).parent.mkdir(parents=True)
    entry = "id: stet-web, name: 'file:///old/settings.js'"
    saved = "- id: stet-web\n  name: file:///old/settings.js\n  config:\n    mode: ask\n"
    web_file.write_text(f"- insert: [{{{entry}}}]\n{saved}{MINE}")
    dsh.install_integration()
    insert_patch, saved_patch, _ = load_patches(web_file)
    assert saved_patch["name"] == insert_patch["insert"][0]["name"] != "file:///old/settings.js"
    assert saved_patch["config"] == {"mode": "ask"}
    dsh.remove_integration()
    assert web_file.read_text() == MINE


def test_form_schema_agrees_with_server_settings():
    fields = json.loads((CHECKOUT / "editors/dsh/settings-schema.json").read_text())
    assert fields.keys() == SETTING_SCHEMA.keys()
    assert fields["mode"]["choices"] == list(Mode)
    assert fields["rules"]["keys"] == list(RULE_NAMES)
    assert fields["rules"]["choices"] == list(RULE_LEVELS)
    empty_values = {"list": [], "table": {}}
    for key, (attribute, _, is_valid) in SETTING_SCHEMA.items():
        default = fields[key].get("default", empty_values.get(fields[key]["type"]))
        assert is_valid(default), key
        assert (default or None) == (getattr(Settings, attribute) or None), key


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id: a\n", "list"),
        (b"- a: 1\n\tb: 2\n", "line 2.*tabs"),
        (MINE.encode("utf-16"), "UTF-16"),
    ],
)
def test_setup_with_invalid_patch_file_changes_nothing(patch_file, content, cause):
    patch_file.write_bytes(content)
    with pytest.raises(StetError, match=cause):
        dsh.install_integration()
    assert patch_file.read_bytes() == content


def test_setup_with_invalid_web_profile_changes_nothing(patch_file):
    (web := patch_file.parent / "profiles/web").mkdir(parents=True)
    (web / patch_file.name).write_text("id: a\n")
    with pytest.raises(StetError, match="list"):
        dsh.install_integration()
    assert not patch_file.exists()


def test_setup_without_dsh_installed_is_fully_removable(plain_project, tmp_path, monkeypatch):
    home = tmp_path / "home é"
    for name, value in (
        ("HOME", home),
        ("USERPROFILE", home),
        ("PATH", tmp_path),
        ("DSH_HOME", ""),
    ):
        monkeypatch.setenv(name, str(value))
    assert plain_project.run_stet("setup", "dsh").returncode == 0
    assert load_patches(home / ".dsh/cordis.patch.yml")[0]["insert"][0]["program"] == [STET]
    assert (
        "refused a bad edit, though `dsh` is not on the PATH"
        in plain_project.run_stet("doctor").stdout
    )
    assert plain_project.run_stet("setup", "dsh", "--remove").returncode == 0
    assert list(home.glob(".dsh/*")) == []
