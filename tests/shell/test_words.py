import pytest

from stet.shell.commands import split_words
from stet.shell.wrappers import strip_assignments


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [
        ("a 'b c' d\\ e \"\"", ["a", "b c", "d e", ""]),
        ("a \"\\$b\" $'c\\td' \\\n e", ["a", "$b", "c\td", "e"]),
        ('a $(b "c d") "${e:-"f g"}"', ["a", '$(b "c d")', '${e:-"f g"}']),
        ("a 'b c", ["a", "'b", "c"]),
    ],
)
def test_split_words_applies_bash_quoting(text, expected_words):
    assert split_words(text) == expected_words


def test_strip_assignments_skips_quoted_and_computed_values():
    assert strip_assignments("A='b c' D=$(e f) make G=1") == "make G=1"
