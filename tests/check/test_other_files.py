"""Findings that depend on other files, and notices in the output of `stet check`."""

import json

import pytest

PYTHON_MODULE = "def keep():\n    return 1\n\n\ndef parse(text):\n    return text.split()\n"
SCRIPT_MODULE = "export const keep = 1;\nexport function parse(text) {\n  return text.split();\n}\n"
RUST_MODULE = "pub fn keep() {}\npub fn parse(text: &str) {\n    drop(text);\n}\n"


def list_findings(project):
    findings = json.loads(project.run_stet("check", "--format", "json").stdout)["findings"]
    return [(item["path"], item["rule"], item["severity"]) for item in findings]


def drop_parse(text):
    return "".join(line for line in text.splitlines(True) if "keep" in line or "return 1" in line)


def test_dropped_export_is_found_only_if_its_own_module_is_imported(repo):
    modules = {
        "a/text.py": (PYTHON_MODULE, "a/main.py", "from text import (\n    parse,\n)\n"),
        "b/text.py": (PYTHON_MODULE, "b/sub/main.py", "from ..text import parse as read\n"),
        "c/text.py": (PYTHON_MODULE, "main.py", "import c.text as words\nwords.parse('')\n"),
        "d/index.ts": (SCRIPT_MODULE, "main.tsx", 'import { parse } from "./d";\n'),
        "e/src/text.js": (SCRIPT_MODULE, "e/src/ui/a.js", 'import { parse } from "@/text";\n'),
        "f/src/text.rs": (RUST_MODULE, "f/src/main.rs", "use crate::text::{keep, parse};\n"),
        "other/text.py": (PYTHON_MODULE, "other/main.py", "from words import parse\n"),
        "quoted/text.py": (PYTHON_MODULE, "quoted/main.py", "# from text import parse\n"),
    }
    for path, (text, importer_path, importer_text) in modules.items():
        repo.write(path, text)
        repo.write(importer_path, importer_text)
    repo.commit_all()
    for path, (text, *_) in modules.items():
        repo.write(path, drop_parse(text))
    assert list_findings(repo) == [
        (path, "dropped-definition", "error") for path in list(modules)[:6]
    ]


def test_dropped_export_passes_once_importer_is_updated_and_is_restored_otherwise(repo):
    repo.write("text.py", PYTHON_MODULE)
    repo.write("main.py", "from text import parse\n")
    repo.commit_all()
    repo.write("text.py", drop_parse(PYTHON_MODULE))
    repo.run_stet("restore")
    assert (repo.root / "text.py").read_text() == PYTHON_MODULE
    repo.write("text.py", drop_parse(PYTHON_MODULE))
    repo.write("main.py", "from text import keep\n")
    assert list_findings(repo) == []


def test_removed_duplicate_passes_if_sibling_defines_it(repo):
    caller = "package a\n\nfunc Run() int {\n\treturn double(2)\n}\n"
    for directory in ("a", "b"):
        repo.write(
            f"{directory}/run.go", caller + "\nfunc double(n int) int {\n\treturn n * 2\n}\n"
        )
    repo.write(
        "a/math.go", "package a\n\nfunc double(value int) int {\n\treturn value + value\n}\n"
    )
    repo.commit_all()
    for directory in ("a", "b"):
        repo.write(f"{directory}/run.go", caller)
    assert list_findings(repo) == [("b/run.go", "dropped-definition", "error")]


@pytest.fixture
def deleted_test(repo):
    tests = [f"def test_{name}():\n    assert run({name!r})\n" for name in ("first", "second")]
    repo.write("test_a.py", "".join(tests))
    repo.commit_all()
    repo.write("test_a.py", tests[0])
    return tests[1]


def test_notice_fails_only_strict_check_and_has_each_format_level(repo, deleted_test):
    assert list_findings(repo) == [("test_a.py", "weakened-test", "info")]
    assert [repo.run_stet("check", *options).returncode for options in ([], ["--strict"])] == [0, 1]
    assert repo.run_stet("check", "--format", "github").stdout.startswith("::notice ")
    sarif = json.loads(repo.run_stet("check", "--format", "sarif").stdout)
    assert sarif["runs"][0]["results"][0]["level"] == "note"


def test_moved_test_has_no_notice(repo, deleted_test):
    repo.write("test_b.py", deleted_test)
    assert list_findings(repo) == []


def test_restore_removes_fence_and_unmasks_secret_without_printing_it(repo):
    texts = {"a.py": "LIMIT = 1\n", "app.toml": 'token = "k8Jq2mZx91"\n'}
    for path, text in texts.items():
        repo.write(path, text)
    repo.commit_all()
    repo.write("a.py", "```python\nLIMIT = 1\n```\n")
    repo.write("app.toml", 'token = "***"\n')
    output = repo.run_stet("check").stdout + repo.run_stet("restore").stdout
    assert {path: (repo.root / path).read_text() for path in texts} == texts
    assert "k8Jq" not in output and "placeholder" not in output
