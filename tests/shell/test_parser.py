import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stet.shell.commands import list_commands
from stet.shell.parser import parse_line, parse_script
from stet.shell.quoting import quote_argument

TOKENS = "a|cd b|&&|;|(|)|{|}|$(|'|\"|<<E|E|>|2>&1|<|&|!|if|then|fi|\n|\\|#|bash -c".split("|")


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*TOKENS, "|", "||"]), max_size=10).map(" ".join))
def test_list_commands_for_any_line_returns_a_command(line):
    assert list_commands(line, "/")


@pytest.mark.parametrize(
    ("line", "expected_programs"),
    [
        ("a | b | c\nd e\nf", "a b c d f"),
        ("a 2>&1 | b -x | c > log\nd", "a b c d"),
        ("a <<E <<'F' | b\n$(c)\nE\n$(not)\nF\nd", "c a b d"),
        ("a <<-E\n\ttext\n\tE\nb", "a b"),
        ("a \"$(b <<'E'\nit's )\nE\n)\" && c", "b a c"),
        ("a `b \\`c\\``", "c b a"),
        ("if a; then b; elif c; then d; else e; fi > log", "a b c d e"),
        ("for x in $(a); do b; done; until c; do d; done", "a b c d"),
        ("for ((i = 0; i < 2; i++)); do a; done", "a"),
        ("case $(a) in (x|y) b;; *) c; esac", "a b c"),
        ("f() { a; }; function g { b; }; c", "c"),
        ("[[ a =~ ^(b|c)$ && -f d ]] || e", "[[ e"),
        ("((a) | b) & ! c", "a b c"),
        ("time (a); time b", "a b"),
        ("a !(b|c) <(d) # ; e", "d a"),
        ("a \\\n b &&\n c", "a c"),
    ],
)
def test_list_commands_for_compound_syntax_finds_each_command(line, expected_programs):
    assert [command.program for command in list_commands(line, "/")] == expected_programs.split()


def test_parse_script_with_syntax_error_returns_earlier_lines():
    nodes, is_complete = parse_script("a; b\nc; 'd")
    assert ([node.text for node in nodes], is_complete) == (["a", ";", "b"], False)


@pytest.mark.parametrize("unit", ["(", "$(", "${a:-", '"$((', "{ ", "! ", "a=(", "f() ", "$((a) "])
def test_parse_line_for_deep_nesting_returns_no_nodes(unit):
    assert parse_line(unit * 5000) == []


@settings(max_examples=20)
@given(st.lists(st.binary(max_size=8).map(lambda name: name.replace(b"\0", b"")), min_size=1))
def test_quote_argument_for_any_bytes_round_trips_through_bash(names):
    words = " ".join(quote_argument(os.fsdecode(name)) for name in names)
    assert words.isprintable()
    output = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {words}"])
    assert output.split(b"\0")[:-1] == names
