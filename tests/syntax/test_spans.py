import sys

import pytest

from stet.syntax.languages import load_languages
from stet.syntax.spans import scan_syntax
from stet.syntax.worker import ParserFailedError, run_in_worker

# For each grammar: a comment with NOTE, and a string with QUOTED after a comment delimiter.
C_LIKE = 'class A { String s = "// QUOTED"; } // NOTE\n'
SCRIPT = 'x = "# QUOTED" # NOTE\n'
PAGE = '<p title="<!-- QUOTED -->">é</p>\n<script>\n// NOTE\n</script>\n'
SAMPLES = {
    "bash": "cat <<END\n# QUOTED\nEND\n# NOTE\n",
    "c": 'char *s = "// QUOTED"; /* NOTE */\n',
    "cpp": 'auto s = R"(\n// QUOTED\n)"; // NOTE\n',
    "csharp": 'class A { string s = @"\n// QUOTED"; } // NOTE\n',
    "css": 'a { content: "/* QUOTED */"; } /* NOTE */\n',
    "elixir": SCRIPT,
    "go": "package a\nvar s = `\n// QUOTED\n` // NOTE\n",
    "haskell": 's = "-- QUOTED" -- NOTE\n',
    "hcl": "s = <<END\n# QUOTED\nEND\n# NOTE\n",
    "html": PAGE,
    "java": C_LIKE,
    "javascript": "s = `// QUOTED ${a /* NOTE */}`\n",
    "json": '{"s": "// QUOTED"} // NOTE\n',
    "julia": SCRIPT,
    "kotlin": 'val s = """\n// QUOTED\n""" // NOTE\n',
    "lua": "s = [[\n-- QUOTED\n]] -- NOTE\n",
    "make": "# NOTE\nall:\n\ttrue\n",
    "nix": "{ s = ''\n# QUOTED\n''; } # NOTE\n",
    "objc": 'NSString *s = @"// QUOTED"; // NOTE\n',
    "ocaml": 'let s = "(* QUOTED *)" (* NOTE *)\n',
    "php": "<?php $s = '// QUOTED'; ?>\n<style>/* NOTE */</style>\n",
    "powershell": "$s = '# QUOTED' # NOTE\n",
    "python": 'def f():\n    """\n    # QUOTED\n    """\n    # NOTE\n',
    "ruby": "s = <<~END\n# QUOTED\nEND\n# NOTE\n",
    "rust": 'const S: &str = r#"// QUOTED"#; // NOTE\n',
    "scala": 'object A { val s = "// QUOTED" } // NOTE\n',
    "solidity": 'contract A { string s = "// QUOTED"; } // NOTE\n',
    "sql": "SELECT '-- QUOTED'; -- NOTE\n",
    "svelte": PAGE,
    "swift": 'let s = "// QUOTED" // NOTE\n',
    "toml": SCRIPT,
    "tsx": 'const a = <p title="// QUOTED">{/* NOTE */}</p>\n',
    "typescript": 'const s: string = "// QUOTED" // NOTE\n',
    "vue": PAGE,
    "xml": '<a b="/* QUOTED */"><!-- NOTE --></a>\n',
    "yaml": "s: |\n  # QUOTED\n# NOTE\n",
    "zig": 'const s = "// QUOTED"; // NOTE\n',
}


def assert_region_kinds(path, text):
    spans = scan_syntax(path, text)
    assert spans.get_region(text.index("NOTE"))[2] == "comment"
    if "QUOTED" in text:
        assert spans.get_region(text.index("QUOTED"))[2] == "string"
    return spans


@pytest.mark.parametrize(
    "name", [name for name, language in load_languages().items() if language.parser]
)
def test_scan_syntax_each_grammar_distinguishes_comments_from_strings(name):
    spans = assert_region_kinds("sample" + load_languages()[name].file_patterns[0], SAMPLES[name])
    assert spans.is_parsed
    assert not spans.errors


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.dart", "var s = '''\n// QUOTED\n'''; // NOTE\n"),
        ("a.R", SCRIPT),
        ("a.clj", '(def s "\n; QUOTED") ; NOTE\n'),
        ("a.scss", '// NOTE\r\na { content: "// QUOTED"; }\r\n'),
        ("a.no-such-type", 'say "// QUOTED" // NOTE\n'),
        ("a.ts", "```ts\nconst s = '// QUOTED' // NOTE\n```\n"),
        ("a.py", "\ufeffé = '😀\udcff# QUOTED' # NOTE\n"),
        ("a.html", "<pre>\n// QUOTED\n</pre><!-- NOTE -->"),
    ],
)
def test_scan_syntax_lexers_and_unusual_files_distinguish_comments_from_strings(path, text):
    assert_region_kinds(path, text)


def test_scan_syntax_grammar_crash_uses_fallback():
    text = "".join(f"{' ' * depth}key:\n" for depth in range(600)) + "# NOTE\n"
    assert_region_kinds("deep.yaml", text)
    assert scan_syntax("next.yaml", "a: 1\n").is_parsed


@pytest.mark.parametrize(
    ("function", "arguments"),
    [("os.abort", ()), ("time.sleep", (60,)), ("math.factorial", (10**8,))],
)
def test_worker_crash_or_timeout_fails_only_that_call(function, arguments):
    with pytest.raises(ParserFailedError):
        run_in_worker(function, *arguments, timeout_seconds=0.2)
    assert run_in_worker("math.gcd", 12, 18, timeout_seconds=5) == 6


@pytest.mark.skipif(sys.platform == "win32", reason="needs a CPU timer")
def test_worker_timeout_excludes_time_without_cpu():
    assert run_in_worker("time.sleep", 0.6, timeout_seconds=0.5) is None
