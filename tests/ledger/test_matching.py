import pytest

from stet.ledger.matching import query_ledger
from stet.shell.effects import is_read_only_line
from tests.ledger.cli_runner import (
    BLOCKED,
    CLEAR,
    SUSPECT,
    check_command,
    record_entry,
    run_deadend,
)

LINES_BY_EXIT_CODE = {
    BLOCKED: [
        "cd web && npm i sharp 2>&1 | tail",
        "cd web; sudo npm  i 'sharp' > /tmp/log </dev/null",
        "cd ./web/\nnpm i \\\n sharp # again",
        "(cd web && npm i sharp)",
        "(cd api); cd web || exit 1; npm i sharp &",
        "cd api && cd ../web && time npm i sharp || true",
        "pushd api; popd; cd web; npm i >log sharp",
        "cd web && ls && git status && echo hi > notes.txt && npm i sharp",
        "cd web && npm i sharp && rm package.json",
        "cd web && yes | npm i sharp",
        "cd web; if test -f x; then npm i sharp; fi",
        "cd web; for i in 1 2; do npm i sharp; done",
        'cd web; echo "$(npm i sharp)"',
        "cd web; out=$(npm i sharp 2>&1)",
        "bash -lc 'cd web && npm i sharp'",
        "bash -c 'cd web\nnpm i sharp'",
        "cd web; cat <<EOF && npm i sharp\nhello\nEOF",
        "cd ROOT/web && npm i sharp",
        "cd web && timeout 5 npm i sharp",
        "cd web && timeout -k 2 --signal=INT 1.5m nice -n 10 stdbuf -oL npm i sharp | tail",
        "cd web; timeout 5 ls; /usr/bin/time -v env npm i sharp",
        "timeout 60 bash -c 'cd web && exec npm i sharp'",
    ],
    SUSPECT: [
        "cd web && sed -i s/a/b/ package.json && npm i sharp",
        "echo {} > web/package.json; cd web; npm i sharp",
        "cd web; cat > package.json <<EOF\n{}\nEOF\nnpm i sharp",
        "cd web; { echo a; echo b; } >> package.json; npm i sharp",
        "cd web; { echo a > package.json; } && npm i sharp",
        "cd web; > package.json; npm i sharp",
        "cd web; echo a > $FILE; npm i sharp",
        "cd web; echo a | tee package.json; npm i sharp",
        "cd web; echo $(./fix); npm i sharp",
        "git pull && cd web && npm i sharp",
        "cd web; ./fix & npm i sharp",
        "cd web; scripts/test; npm i sharp",
        "cd web; A=1 env ./fix; npm i sharp",
    ],
    CLEAR: [
        "npm i sharp",
        "cd api && npm i sharp",
        "(cd web); npm i sharp",
        "cd web | cat; npm i sharp",
        "cd web || npm i sharp",
        "cd api || cd web; npm i sharp",
        "if test -f x; then cd web; fi; npm i sharp",
        "cd $SOMEWHERE && npm i sharp",
        'cd web && echo "npm i sharp"',
        "cd web && echo npm i sharp",
        "cd web && echo '$(npm i sharp)'",
        "cd web # && npm i sharp",
        "cd web; cat <<EOF\nnpm i sharp\nEOF",
        "cd web; later() { npm i sharp; }",
        "cd web && npm i sharp --force",
        "cd web && CI=1 npm i sharp",
        "cd web && CI=1 bash -c 'npm i sharp'",
        "cd web && timeout 5 env CI=1 npm i sharp",
        "cd web && env -i npm i sharp",
        "cd web && sudo -u me npm i sharp",
        "cd web && timeout 5 echo npm i sharp",
        "cd web && npm i sharp < answers",
    ],
}


@pytest.mark.parametrize("expected", LINES_BY_EXIT_CODE)
def test_check_of_compound_line_gives_expected_verdict(repo, expected):
    repo.write("api/package.json", "{}")
    record_entry(repo, "npm i sharp", cwd="web")
    exit_codes = {
        line: check_command(repo, line.replace("ROOT", repo.root.as_posix()))
        for line in LINES_BY_EXIT_CODE[expected]
    }
    assert exit_codes == dict.fromkeys(exit_codes, expected)


def test_match_determines_exit_code_only_if_nothing_can_mask_a_failure(repo):
    record_entry(repo, "make")
    decisive_lines = [
        "make",
        "make;",
        "cd . && make >log 2>&1",
        "ls; make",
        "make && ls",
        "(make)",
        "ls | make",
        "timeout 5 make",
        "exec make",
    ]
    other_lines = [
        *("make | tail", "make 2>&1 | tail", "make; ls", "make || true", "ls || make", "make &"),
        *("! make", "echo $(make)", "if make; then ls; fi", "(make) | cat", "ls && exit; make"),
        *("{ make; ls; }", "make && ls || ls", "make\nls", "ls || ls | make"),
        *("timeout 5 make | tail", "timeout --preserve-status 5 make", "exec ls; make"),
    ]
    actual = {
        line: query_ledger(str(repo.root), line).matches[0].determines_exit_code
        for line in decisive_lines + other_lines
    }
    assert actual == dict.fromkeys(decisive_lines, True) | dict.fromkeys(other_lines, False)


def test_record_of_line_with_cd_and_pager_stores_primary_command(repo):
    repo.write("web/x", "")
    record_entry(repo, "cd web && npm test 2>&1 | tail -5")
    assert check_command(repo, "npm test", cwd="web") == BLOCKED
    assert check_command(repo, "npm test") == CLEAR


@pytest.mark.parametrize(
    ("failed_line", "exit_code", "same_line", "other_line"),
    [
        ("timeout 5 make", 2, "timeout 60 make", "make all"),
        ("timeout 5 make", 124, "nice timeout 5 make", "timeout 60 make"),
        ("timeout 5 make", None, "timeout 5 make", "make"),
        ("timeout 5 sh -c 'make'", 124, "timeout 5 sh -c 'make'", "make"),
        ("ls && timeout 5 make", 124, "ls && timeout 5 make | tail", "ls && make"),
        ("ls && timeout 5 make", 2, "ls && make", "make"),
        ("timeout 5 make || exit 1", 1, "timeout 5 make || exit 1", "timeout 60 make || exit 1"),
        ("timeout 5 make | tail", 1, "timeout 5 make", "make"),
        ("stdbuf -oL make", 127, "stdbuf -oL make", "make"),
        ("nice make", None, "make", "make all"),
        ("A='b  c' make", 2, "A='b  c' timeout 5 make", "A='b c' timeout 5 make"),
    ],
)
def test_record_keeps_wrapper_only_if_it_may_have_failed(
    repo, failed_line, exit_code, same_line, other_line
):
    record_entry(repo, failed_line, *(("--exit", exit_code) if exit_code else ()))
    assert (check_command(repo, same_line), check_command(repo, other_line)) == (BLOCKED, CLEAR)


@pytest.mark.parametrize("redirection", ["> {}", "| tee {}", "| sudo tee {}"])
def test_record_of_printing_command_includes_its_output_file(repo, redirection):
    record_entry(repo, failed_line := f"echo a {redirection.format('/etc/a')}")
    lines = (f"cd . && {failed_line}", f"echo a {redirection.format('b')}", "echo a")
    assert [check_command(repo, line) for line in lines] == [BLOCKED, CLEAR, CLEAR]


def test_unanchored_entry_after_variable_change_is_suspect(repo):
    run_deadend(repo, "record", "-t", "no pip", "--cmd", "pip install a", "--unanchored")
    assert check_command(repo, "touch b && pip install a") == BLOCKED
    assert check_command(repo, "source .venv/bin/activate && pip install a") == SUSPECT


def test_unicode_normalization_forms_match_unless_only_one_names_a_file(repo):
    composed, decomposed = "caf\u00e9", "cafe\u0301"
    record_entry(repo, f"python {composed}.py")
    record_entry(repo, f"./{decomposed} && ./check {decomposed}")
    assert check_command(repo, f"python '{decomposed}.py'") == BLOCKED
    assert check_command(repo, f"./{composed} && ./check {composed}") == BLOCKED
    repo.write(f"{decomposed}.py", "")
    is_one_file = (repo.root / f"{composed}.py").exists()
    assert check_command(repo, f"python {decomposed}.py") == (BLOCKED if is_one_file else CLEAR)


@pytest.mark.parametrize("line", ["python - <<E\nif a:\n{}b\nE", "python -c 'if a:\n{}b'"])
def test_inline_script_with_different_indentation_does_not_match(repo, line):
    record_entry(repo, line.format(""))
    assert check_command(repo, "cd .\n  " + line.format("")) == BLOCKED
    assert check_command(repo, line.format("  ")) == CLEAR


def test_entry_with_several_commands_matches_only_the_sequence(repo):
    repo.write("web/x", "")
    record_entry(repo, "./configure && make", cwd="web")
    assert check_command(repo, "./configure  &&  make", cwd="web") == BLOCKED
    assert check_command(repo, "cd web && ./configure && make 2>&1 | tail") == BLOCKED
    assert check_command(repo, "make", cwd="web") == CLEAR
    assert check_command(repo, "./configure || make", cwd="web") == CLEAR
    assert check_command(repo, "./configure && make") == CLEAR


def test_heredoc_with_different_body_does_not_match(repo):
    record_entry(repo, "python - <<EOF\nimport a\nEOF")
    assert check_command(repo, "python - <<END\nimport a\nEND") == BLOCKED
    assert check_command(repo, "python - <<EOF\nimport b\nEOF") == CLEAR


@pytest.mark.parametrize(
    ("failed_line", "same_line", "fixed_line"),
    [
        ("pip install a[x]", "pip 'install' a[x]", "pip install 'a[x]'"),
        ("find -name '*.c'", 'find -name "*.c"', "find -name *.c"),
        ("cat $FILE", '"cat" $FILE', 'cat "$FILE"'),
        ("cat '$FILE'", "cat \\$FILE", 'cat "$FILE"'),
    ],
)
def test_quoting_matters_only_if_it_prevents_an_expansion(repo, failed_line, same_line, fixed_line):
    record_entry(repo, failed_line)
    assert (check_command(repo, same_line), check_command(repo, fixed_line)) == (BLOCKED, CLEAR)


def test_powershell_line_is_matched_as_a_whole(repo):
    record_entry(repo, ".\\build.ps1 -Fast")
    assert check_command(repo, ".\\build.ps1 -Fast", "--shell", "powershell") == BLOCKED
    line = "Get-ChildItem .\\src | ForEach-Object { tsc $_ }"
    record_entry(repo, line)
    record_entry(repo, "npm i sharp")
    assert check_command(repo, line, "--shell", "powershell") == BLOCKED
    assert check_command(repo, "npm i sharp", "--shell", "powershell") == BLOCKED
    assert check_command(repo, "ls; npm i sharp", "--shell", "powershell") == CLEAR
    record_entry(repo, "cd web; npm test")
    assert check_command(repo, "cd web; npm test", "--shell", "powershell") == BLOCKED


def test_same_failure_in_another_directory_does_not_block(repo):
    log = ("--symptom", 'npm error Missing script: "test"')
    record_entry(repo, "npm test", *log, cwd="web")
    assert check_command(repo, "npm test", *log) == CLEAR
    assert check_command(repo, "npm run test", *log, cwd="web") == BLOCKED


@pytest.mark.parametrize(
    "line",
    [
        "make " + "$(" * 10_000 + ")" * 10_000,
        "make " + "<<A " * 500,
        "make '" + "x" * 2_000_000 + ";",
        "make \0 \ud800 ; cd \0; cd \ud800; make",
        "make x && " * 5000 + "make x",
        "make" + "x" * 100_000 + ">y",
    ],
    ids=["nested", "heredocs", "huge", "invalid text", "long", "one word"],
)
def test_check_of_pathological_line_gives_a_verdict(repo, line):
    record_entry(repo, "make")
    assert check_command(repo, line) == CLEAR
    assert check_command(repo, "ls; make") == BLOCKED


@pytest.mark.parametrize(
    ("earlier_command", "expected"),
    [
        ("cat a.py", BLOCKED),
        ("sed -n 1p a.py", BLOCKED),
        ("nl -ba a.py | sed -n '10,$p'", BLOCKED),
        ("find . -name '*.py'", BLOCKED),
        ("sed -n 1p a.py > package.json", SUSPECT),
        ("sed -n 1p -i package.json", SUSPECT),
        ("sed -n '1w package.json' a.py", SUSPECT),
        ("find . -name '*.json' -delete", SUSPECT),
        ("find . `echo -delete`", SUSPECT),
        ("scripts/find a", SUSPECT),
    ],
)
def test_check_and_snapshots_agree_on_read_only_commands(repo, earlier_command, expected):
    record_entry(repo, "npm i sharp")
    assert check_command(repo, f"{earlier_command} && npm i sharp") == expected
    assert is_read_only_line(earlier_command) == (expected == BLOCKED)


@pytest.mark.parametrize(
    ("failed_line", "same_line", "other_line"),
    [
        ("pip install a", "python3 -m pip install -q a", "pip install -U a"),
        ("python -m pip install --quiet -r a", "pip3 install --requirement a", "uv pip install a"),
        ("npm install -D a", "npm --silent i --save-dev a", "npm i a"),
        ("npm run test", "npm t", "npm test -- -s"),
        ("CI=1 pytest -q", "CI=1 python3 -m pytest", "pytest"),
        ("cargo b && make -s", "cargo build -q && make", "cargo check && make"),
        ("grep -q a b", "grep  -q a b", "grep a b"),
    ],
)
def test_spellings_of_one_command_match(repo, failed_line, same_line, other_line):
    record_entry(repo, failed_line)
    assert (check_command(repo, same_line), check_command(repo, other_line)) == (BLOCKED, CLEAR)


@pytest.mark.parametrize(
    ("failed_line", "evidence", "fixed_line"),
    [
        ("pip install a", ("--exit", 127), "pip3 install a"),
        ("python a.py", ("--symptom", "bash: python: command not found"), "python3 a.py"),
        ("pytest", ("--symptom", "ModuleNotFoundError: No module named 'a'"), "python -m pytest"),
    ],
)
def test_spelling_that_may_be_the_fix_does_not_match(repo, failed_line, evidence, fixed_line):
    record_entry(repo, failed_line, *evidence)
    assert (check_command(repo, failed_line), check_command(repo, fixed_line)) == (BLOCKED, CLEAR)
