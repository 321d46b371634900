"""The manual's links resolve, and its reference pages cover the interfaces."""

import importlib
import re
from contextlib import suppress

import pytest

from stet.cli.main import COMMAND_SUMMARIES
from stet.lsp.commands.dispatch import list_command_names
from stet.settings import RULE_NAMES, SETTING_SCHEMA
from tests.support import CHECKOUT

PAGE_GLOBS = ("*.md", "docs/*.md", "bench/**/*.md", "editors/*/*.md", "server/**/*.md")
PAGE_PATHS = [path for glob in PAGE_GLOBS for path in sorted(CHECKOUT.glob(glob))]
OPTION_PATTERN = re.compile(r"(?<![\w-])--[a-z][a-z-]+")


def read_prose(path):
    """Return the text of `path` without its fenced code blocks."""
    return re.sub(r"(?ms)^ *```\w*$.*?^ *```$", "", path.read_text(encoding="utf-8"))


def list_anchors(path):
    """Return the anchors that GitHub generates for the headings of `path`."""
    headings = re.findall(r"(?m)^#+ (.+)", read_prose(path))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_first_column_names(page_name):
    """Return the code spans in the first column of the tables of a page."""
    cells = re.findall(r"(?m)^\| (.*?) \|", read_prose(CHECKOUT / "docs" / page_name))
    return set(re.findall(r"`([^`]+)`", " ".join(cells)))


def read_help(capsys, command_name, *arguments):
    with suppress(SystemExit):
        importlib.import_module(f"stet.cli.{command_name}").run_command([*arguments, "--help"])
    help_text = capsys.readouterr().out
    assert f"stet {command_name}" in help_text
    return help_text


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: str(path.relative_to(CHECKOUT)))
def test_relative_links_resolve(page_path):
    broken_links = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", read_prose(page_path)):
        relative_path, _, anchor = link.partition("#")
        target_path = page_path.parent / (relative_path or page_path.name)
        if not target_path.exists() or (anchor and anchor not in list_anchors(target_path)):
            broken_links.append(link)
    assert broken_links == []


@pytest.mark.parametrize("command_name", COMMAND_SUMMARIES)
def test_command_reference_has_each_action_and_option(command_name, capsys):
    reference = read_prose(CHECKOUT / "docs/command-line.md")
    section = reference.partition(f"\n## `stet {command_name}`\n")[2].partition("\n## ")[0]
    assert section
    help_text = read_help(capsys, command_name)
    if command_name in ("turn", "deadend"):
        action_names = re.findall(r"(?m)^ +([a-z]+)  ", help_text)
        assert action_names
        for action_name in action_names:
            assert re.search(rf"\| `{action_name}\b", section)
            help_text += read_help(capsys, command_name, action_name)
    assert set(OPTION_PATTERN.findall(help_text)) <= {"--help", *OPTION_PATTERN.findall(section)}


def test_lsp_reference_has_exactly_the_commands_and_notifications():
    source_paths = (CHECKOUT / "server/stet/lsp").rglob("*.py")
    source = "".join(path.read_text(encoding="utf-8") for path in source_paths)
    expected_names = {*list_command_names(), *re.findall(r'"(stet/\w+)"', source)}
    names = list_first_column_names("language-server.md")
    assert {name for name in names if name.startswith(("stet.", "stet/"))} == expected_names


def test_settings_reference_has_exactly_the_settings():
    assert list_first_column_names("settings.md") - {"STET_HOME", "stet.toml"} == {*SETTING_SCHEMA}


def test_rules_page_has_a_section_for_each_rule():
    assert set(RULE_NAMES) <= set(list_anchors(CHECKOUT / "docs/rules.md"))
