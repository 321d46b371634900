import pytest

from stet.shell.effects import is_read_only_line


@pytest.mark.parametrize(
    "line",
    [
        "git status",
        "for f in *; do cat $f; done",
        'wc -l "$(git ls-files)" < list',
        "cd src && ls -la; git diff | head -50",
        "grep -rn 'a|b; c > d' . 2>/dev/null | wc -l",
        'rg "def \\w+\\(" src 2>&1',
        "nl -ba app.py | sed -n '10,40p'",
        "find . -name '*.py'",
        r"find . \( -name a -o -name b \) &>/dev/null",
        "[[ -f a ]] && cat src/{a,b}.py; echo $? ${HOME}",
        "(cd src && grep -n 'a\nb' c)",
    ],
)
def test_is_read_only_line_for_reading_commands_is_true(line):
    assert is_read_only_line(line)


@pytest.mark.parametrize(
    "line",
    [
        "cat a > b",
        "cat a >/dev/null.py",
        "cat a | tee b",
        "ls\nmake",
        "ls & make",
        'echo "$(make)"',
        'echo "`make`"',
        'echo "it\'s"; make; echo "it\'s"',
        "echo \\'; make; echo \\'",
        "ls # it's\nmake\nls # it's",
        "A='x cat ;cat ' make",
        "sed -n 1p -i a",
        "sed -n '1w b' a",
        "find . -name '*.py' '-delete'",
        "git diff '--output=a' | cat",
        "env A=1 make",
        "",
        "(ls; make)",
        "(ls) > a",
        "ls &>a",
        "{ ls; make; }",
        "ls() { make; }; ls",
        "echo ${ make; }",
        r"echo $'\''; make; echo \'",
        'bash -c "ls $ARGUMENTS"',
        "scripts/find a",
        "for f in $(make); do cat $f; done",
        "cat <<E\n$(make)\nE",
        "echo $(( $(make) + 1 )) ${a:-$(make)}",
        "cat <(make)",
        "cat a | sort | uniq\nmake",
    ],
)
def test_is_read_only_line_for_possible_write_is_false(line):
    assert not is_read_only_line(line)
