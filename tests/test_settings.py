import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stet.globs import GlobList
from stet.settings import Settings
from tests.samples import DAMAGED, ORIGINAL, SHRUNK


@pytest.fixture
def project(repo):
    """One file has shrunk, and another has lost code."""
    for texts in ((ORIGINAL, ORIGINAL), (SHRUNK, DAMAGED)):
        repo.commit_all()
        repo.write("short.py", texts[0])
        repo.write("docs/lost.py", texts[1])
    return repo


def run_check(project, settings):
    project.write("stet.toml", settings)
    result = project.run_stet("check", "--format", "json")
    return [finding["path"] for finding in json.loads(result.stdout)["findings"]], result.stderr


def test_workspace_settings_override_user_settings(project, stet_home):
    (stet_home / "stet.toml").write_text('shrinkRatio = 0\nignore = ["docs/"]\n')
    assert run_check(project, "") == ([], "")
    assert run_check(project, "shrinkRatio = 0.5") == (["short.py"], "")


@pytest.mark.parametrize(
    ("levels", "expected_severities", "expected_codes"),
    [
        ({"placeholder": "off"}, ["warning"], [0, 1]),
        ({"placeholder": "off", "shrink": "off"}, [], [0, 0]),
        ({"placeholder": "notice", "shrink": "notice"}, ["info", "info"], [0, 1]),
        ({"placeholder": "off", "shrink": "error"}, ["error"], [1, 1]),
    ],
)
def test_rule_levels_set_severity_and_exit_code(
    project, levels, expected_severities, expected_codes
):
    project.write(
        "stet.toml", "".join(f"rules.{name} = {level!r}\n" for name, level in levels.items())
    )
    result = project.run_stet("check", "--format", "json")
    assert [
        item["severity"] for item in json.loads(result.stdout)["findings"]
    ] == expected_severities
    assert [result.returncode, project.run_stet("check", "--strict").returncode] == expected_codes


def test_rule_levels_merge_by_key_and_invalid_entries_are_reported(project, stet_home):
    (stet_home / "stet.toml").write_text('[rules]\nshrink = "off"\nplaceholder = "off"\n')
    paths, stderr = run_check(project, '[rules]\nplaceholder = "error"\nshrink = 1\nshrunk = "off"')
    assert paths == ["docs/lost.py"]
    assert "rules.shrink must be" in stderr and "rules.shrunk is not a rule" in stderr


def test_settings_with_bom_and_crlf_are_read(project):
    assert run_check(project, "\ufeff# mine\r\nminLinesForShrink = 100\r\n") == (
        ["docs/lost.py"],
        "",
    )


@given(
    st.lists(st.text("ab*?/! #[]\\", max_size=4), max_size=3),
    st.lists(st.sampled_from(["a", "b", "ab", "!a"]), min_size=1, max_size=3).map("/".join),
)
def test_plain_glob_shortcut_matches_glob_list(globs, path):
    settings = Settings()
    settings.apply_values({"ignore": globs}, "test")
    assert settings.is_ignored(path) == bool(GlobList(settings.ignore).match_path(path))


def test_extra_patterns_mark_placeholders(project):
    project.write("short.py", ORIGINAL + "# ZZTOP\n")
    assert run_check(project, "extraPatterns = ['ZZT.P']\nignore = ['lost.*']") == (
        ["short.py"],
        "",
    )


def test_invalid_settings_are_reported_and_valid_ones_apply(project):
    bad = "mode = 'warn'\nshrinkRatio = 2\nshrink_ratio = 0\nextraPatterns = ['(', '.*']\n"
    paths, stderr = run_check(project, bad + "ignore = ['docs/', '[z-a]']")
    assert paths == ["short.py"]
    keys = [line.split("stet.toml: ")[1].split()[0] for line in stderr.splitlines()]
    assert keys == ["mode", "shrinkRatio", "shrink_ratio", *["extraPatterns"] * 2, "ignore"]


def test_invalid_toml_is_reported_with_line_and_defaults_apply(project):
    paths, stderr = run_check(project, "mode = 'ask'\nignore = docs\n")
    assert paths == ["docs/lost.py", "short.py"]
    assert "stet.toml" in stderr and "line 2" in stderr


def test_pattern_timeout_hides_no_finding(project):
    project.write("docs/lost.py", DAMAGED + f"# {'a' * 60}!\n")
    project.write("short.py", f"# {'a' * 60}!\n")
    paths, stderr = run_check(project, "extraPatterns = ['(a|aa)+$']")
    assert "docs/lost.py" in paths and stderr.count("timed out") == 1


def test_settings_in_utf_16_are_reported(project):
    assert "save it as UTF-8" in run_check(project, "shrinkRatio = 0".encode("utf-16"))[1]
