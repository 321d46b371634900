"""`find` with its expressions and actions, and `fd`."""

import math
import os
import re
import time
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, takewhile
lazy from collections.abc import Callable

from stet.shell.word_parser import decode_escapes
from stet.simulation.content import Content, concatenate_contents
from stet.simulation.file_system import Entry
from stet.simulation.options import parse_count, parse_options
from stet.simulation.patterns import match_pattern, search_regex
from stet.simulation.programs.files import remove_paths
from stet.simulation.programs.launchers import run_commands
from stet.simulation.state import Invocation, Result

_SIZE_UNITS = frozendict({"c": 1, "": 512, "b": 512, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30})
# Each of these takes one argument, and is assumed to match.
_UNMODELED_TESTS = (
    "-user -group -perm -links -inum -regextype -lname -uid -gid -samefile -fstype -newer"
)


@dataclass
class _Candidate:
    """`path` is spelled as `find` prints it."""

    path: str
    entry: Entry
    is_pruned: bool = False

    @property
    def name(self) -> str:
        return os.path.basename(self.path.rstrip("/"))


type _Predicate = Callable[[_Candidate], bool]


class _Search:
    """Compiles the expression in `tokens`, and collects the output of its actions."""

    def __init__(self, invocation: Invocation, tokens: list[str]) -> None:
        self.outputs: list[Content] = []
        # The command and the collected paths of each `-exec ... +`.
        self.batches: list[tuple[list[str], list[str]]] = []
        self._invocation = invocation
        self._tokens = tokens[::-1]
        self._depth_limits = {"-mindepth": 0, "-maxdepth": 1000}
        self._has_action = False
        self._predicate = self._parse_disjunction()

    def evaluate_tree(self, candidate: _Candidate, depth: int = 0) -> None:
        simulation = self._invocation.shell.simulation
        simulation.check_deadline()
        if (
            depth >= self._depth_limits["-mindepth"]
            and self._predicate(candidate)
            and not self._has_action
        ):
            self.outputs.append(Content(f"{candidate.path}\n"))
        entry = candidate.entry
        if (
            not entry.is_directory
            or depth >= self._depth_limits["-maxdepth"]
            or candidate.is_pruned
        ):
            return
        # Dependencies hold most files of a project, and nothing that can be lost.
        if (
            depth
            and entry.disk_path
            and simulation.is_disposable(entry.disk_path, is_directory=True)
        ):
            return
        for name in entry.list_names():
            if child := entry.get_child(name):
                self.evaluate_tree(_Candidate(os.path.join(candidate.path, name), child), depth + 1)

    def _pop_token(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def _accept_token(self, *tokens: str) -> bool:
        return bool(self._tokens) and self._tokens[-1] in tokens and bool(self._tokens.pop())

    def _parse_disjunction(self) -> _Predicate:
        operands = [self._parse_conjunction()]
        while self._accept_token("-o", "-or"):
            operands.append(self._parse_conjunction())
        return lambda candidate: any(operand(candidate) for operand in operands)

    def _parse_conjunction(self) -> _Predicate:
        operands = []
        while self._tokens and self._tokens[-1] not in ("-o", "-or", ")"):
            operands.append(self._parse_primary())
        return lambda candidate: all(operand(candidate) for operand in operands)

    def _parse_primary(self) -> _Predicate:
        match token := self._pop_token():
            case "(":
                group = self._parse_disjunction()
                self._accept_token(")")
                return group
            case "!" | "-not":
                operand = self._parse_primary()
                return lambda candidate: not operand(candidate)
            case "-mindepth" | "-maxdepth":
                self._depth_limits[token] = parse_count(self._pop_token()) or 0
                return lambda _: True
            case "-prune":
                return _prune_candidate
            case (
                "-delete" | "-exec" | "-execdir" | "-ok" | "-print" | "-print0" | "-printf" | "-ls"
            ):
                self._has_action = True
                return self._parse_action(token)
        return self._parse_test(token)

    def _parse_test(self, token: str) -> _Predicate:
        match token:
            case "-name" | "-iname" | "-path" | "-ipath" | "-wholename":
                fold_case = str.lower if token.startswith("-i") else str
                pattern, is_name = fold_case(self._pop_token()), token in ("-name", "-iname")
                return lambda item: match_pattern(
                    fold_case(item.name if is_name else item.path), pattern
                )
            case "-regex" | "-iregex":
                expression = re.sub(r"\\([(|)])", r"\1", self._pop_token())
                flags = "(?i)" if token == "-iregex" else ""
                return lambda item: bool(search_regex(f"{flags}^(?:{expression})$", item.path))
            case "-type":
                types = self._pop_token()
                return lambda item: (
                    ("d" if item.entry.is_directory else "l" if item.entry.is_symlink else "f")
                    in types
                )
            case "-empty":
                return lambda item: _is_empty(item.entry)
            case "-size" | "-mtime" | "-mmin" | "-ctime" | "-cmin" | "-atime" | "-amin":
                return _build_numeric_test(token, self._pop_token())
            case "-newer" if entry := self._invocation.get_entry("".join(self._tokens[-1:])):
                self._pop_token()
                return lambda item: _get_mtime(item.entry) > _get_mtime(entry)
            case "-false":
                return lambda _: False
        if token.startswith(tuple(_UNMODELED_TESTS.split())):
            self._pop_token()
        return lambda _: True

    def _parse_action(self, token: str) -> _Predicate:
        invocation = self._invocation
        if token == "-delete":
            return lambda item: remove_paths(invocation, [item.path], is_recursive=False)
        if token not in ("-exec", "-execdir", "-ok"):
            template = (
                self._pop_token()
                if token == "-printf"
                else "%p\0"
                if token == "-print0"
                else "%p\n"
            )
            return lambda item: self._print_candidate(item, template)
        command: list[str] = []
        while (
            self._tokens
            and self._tokens[-1] != ";"
            and [*command[-1:], self._tokens[-1]] != ["{}", "+"]
        ):
            command.append(self._pop_token())
        if token == "-ok":  # It prompts, and has no input.
            return lambda _: False
        if self._pop_token() == "+" and token == "-exec":
            paths: list[str] = []
            self.batches.append((command[:-1], paths))
            return partial(_collect_path, paths)
        return lambda item: self._run_command(command, item, is_in_directory=token == "-execdir")

    def _print_candidate(self, candidate: _Candidate, template: str) -> bool:
        text = decode_escapes(template).replace("%p", candidate.path).replace("%f", candidate.name)
        self.outputs.append(Content(text))
        return True

    def _run_command(
        self, command: list[str], candidate: _Candidate, *, is_in_directory: bool
    ) -> bool:
        path, directory = candidate.path, None
        if is_in_directory:
            path = f"./{candidate.name}"
            directory = self._invocation.resolve_path(os.path.dirname(candidate.path), follow=True)
        result = run_commands(
            self._invocation, [[word.replace("{}", path) for word in command]], directory
        )
        self.outputs.append(result.output)
        return result.status is not False


def _collect_path(paths: list[str], candidate: _Candidate) -> bool:
    paths.append(candidate.path)
    return True


def _prune_candidate(candidate: _Candidate) -> bool:
    candidate.is_pruned = True
    return True


def _is_empty(entry: Entry) -> bool:
    if entry.is_directory:
        return not entry.list_names()
    return status.st_size == 0 if (status := entry.read_status()) else not entry.content.text


def _get_mtime(entry: Entry) -> float:
    return status.st_mtime if (status := entry.read_status()) else time.time()


def _build_numeric_test(test_name: str, argument: str) -> _Predicate:
    if not (match := re.fullmatch(r"([+-]?)(\d{1,12})([cbkMG]?)", argument)):
        return lambda _: False
    sign, limit, unit = match[1], int(match[2]), match[3]

    def test_candidate(candidate: _Candidate) -> bool:
        if test_name == "-size":
            status = candidate.entry.read_status()
            value = math.ceil((status.st_size if status else 0) / _SIZE_UNITS[unit])
        else:
            age_seconds = time.time() - _get_mtime(candidate.entry)
            value = int(age_seconds // (60 if test_name.endswith("min") else 24 * 3600))
        return {"+": value > limit, "-": value < limit, "": value == limit}[sign]

    return test_candidate


def run_find(invocation: Invocation) -> Result:
    arguments = list(dropwhile(("-H", "-L", "-P", "-E", "-x").__contains__, invocation.arguments))
    starts = list(takewhile(lambda word: not word.startswith("-") and word not in "(!", arguments))
    search = _Search(invocation, arguments[len(starts) :])
    for start in starts or ["."]:
        if entry := invocation.get_entry(start, follow=False):
            search.evaluate_tree(_Candidate(start, entry))
    result = run_commands(
        invocation, [command + paths for command, paths in search.batches if paths]
    )
    return Result(output=concatenate_contents([*search.outputs, result.output]))


def run_fd(invocation: Invocation) -> Result:
    """Translate to `find`. It reads no ignore file, so it may match more than `fd` does."""
    exec_options = ("-x", "-X", "--exec", "--exec-batch")
    arguments = list(takewhile(lambda word: word not in exec_options, invocation.arguments))
    command = list(invocation.arguments[len(arguments) + 1 :])
    options = parse_options(arguments, "e t d E extension type max-depth exclude")
    pattern, *starts = options.operands or [""]
    tokens = ["-mindepth", "1", "-maxdepth", options.get_value("d max-depth", "1000")]
    for name in (
        ".git" if options.has_option("H hidden u") else ".*",
        *options.list_values("E exclude"),
    ):
        tokens += ["-name", name, "-prune", "-o"]
    if options.has_option("g glob"):
        tokens += ["-name", pattern]
    else:
        start, end = "" if pattern.startswith("^") else "[^/]*", "[^/]*"
        tokens += ["-iregex", f".*/{start}(?:{pattern.removeprefix('^')}){end}"]
    extensions = [
        word
        for name in options.list_values("e extension")
        for word in ("-o", "-iname", f"*.{name}")
    ]
    tokens += ["(", *extensions[1:], ")", "-type", options.get_value("t type")[:1] or "dfl"]
    if command:
        tokens += ["-exec", *command, *([] if "{}" in command else ["{}"]), ";"]
    else:
        tokens.append("-print0" if options.has_option("0 print0") else "-print")
    return run_find(Invocation(invocation.shell, "find", [*starts, *tokens], invocation.stdin))
