"""Evaluates the statements of a shell line: lists, pipelines, loops, functions and redirections."""

from dataclasses import replace
from itertools import batched, dropwhile
lazy from collections.abc import Iterable, Iterator, Sequence

from stet.shell.nodes import ShellNode, ShellNodeKind, Word
from stet.shell.parser import parse_line
from stet.simulation.content import (
    EMPTY,
    UNKNOWN,
    Content,
    SimulationLimitError,
    concatenate_contents,
)
from stet.simulation.expansion import assign_variable, expand_pattern, expand_text, expand_words
from stet.simulation.patterns import match_pattern
from stet.simulation.programs.registry import run_program
from stet.simulation.state import FAILURE, SUCCESS, InputStream, Invocation, Jump, Result, Shell

_MAX_DEPTH = 60
_DECLARATION_BUILTINS = frozenset({"export", "local", "declare", "readonly", "typeset"})


class Interpreter(Shell):
    def create_subshell(self) -> Shell:
        return replace(
            self,
            variables=dict(self.variables),
            functions=dict(self.functions),
            options=set(self.options),
            directory_stack=list(self.directory_stack),
            exit_trap="",
        )

    def run_process(self, nodes: Sequence[ShellNode], stdin: InputStream) -> Result:
        try:
            result = self.run_sequence(nodes, stdin)
        except Jump as jump:
            result = Result(jump.status, Content())
        if self.exit_trap:
            self.create_subshell().run_process(parse_line(self.exit_trap), stdin)
        return result

    def run_program(self, arguments: Sequence[str], stdin: InputStream) -> Result:
        if not arguments:
            return SUCCESS
        self.simulation.check_deadline()
        if self.depth >= _MAX_DEPTH:
            raise SimulationLimitError(f"commands are nested more than {_MAX_DEPTH} levels deep")
        self.depth += 1
        try:
            if function := self.functions.get(arguments[0]):
                return self._call_function(function, arguments[1:], stdin)
            return run_program(Invocation(self, arguments[0], arguments[1:], stdin))
        finally:
            self.depth -= 1

    def run_sequence(self, nodes: Sequence[ShellNode], stdin: InputStream) -> Result:
        status: bool | None = True
        outputs = []
        for operator, stages, next_operator in _split_pipelines(nodes):
            if operator in ("&&", "||"):
                status = self.simulation.resolve_status(status)
                if status != (operator == "&&"):
                    continue
            result = self._run_pipeline(stages, stdin, is_background=next_operator == "&")
            status = result.status
            outputs.append(result.output)
            is_checked = next_operator == ";" and stages[0].kind is ShellNodeKind.COMMAND
            if status is False and is_checked and "errexit" in self.options:
                raise Jump("exit", False)
        return Result(status, concatenate_contents(outputs))

    def _run_pipeline(
        self, stages: list[ShellNode], stdin: InputStream, *, is_background: bool
    ) -> Result:
        if len(stages) == 1 and not is_background:
            return self._run_redirected(stages[0], stdin)
        for stage in stages:
            result = self.create_subshell().run_process([stage], stdin)
            stdin = InputStream(result.output)
        return result

    def _run_redirected(self, node: ShellNode, stdin: InputStream) -> Result:
        """Expand a command's words, truncate its output files, and only then run it."""
        shell, arguments = self._expand_command(node)
        invocation = Invocation(self, "", (), stdin)
        output_path = None
        for redirection in node.redirections:
            operator, is_stdout = redirection.operator, redirection.descriptor in ("", "1")
            if not redirection.is_output:
                stdin = InputStream(self._read_redirected_input(operator, redirection.target))
            elif operator != "<>" and redirection.has_file_target:
                target = " ".join(expand_words(self, [redirection.target]))
                path = invocation.resolve_path(target, follow=True)
                is_protected = "noclobber" in self.options and operator != ">|"
                if not operator.endswith(">>"):
                    if is_protected and invocation.get_entry(target):
                        return FAILURE
                    if not invocation.write_file(target, EMPTY):
                        return FAILURE
                    # In `cat a | sort > a`, the truncation races with the read.
                    stdin.content = stdin.content.exclude_path(path or "")
                output_path = path or "" if is_stdout else output_path
            elif is_stdout:
                output_path = ""
        if node.kind is ShellNodeKind.COMMAND:
            # `$(< file)` reads the file.
            is_bare_input = (
                not node.words and node.redirections[0].operator == "<" and output_path is None
            )
            result = shell.run_program(["cat"] if is_bare_input else arguments, stdin)
        else:
            result = self._run_compound(node, stdin)
        if output_path is None:
            return result
        self._append_output(output_path, result.output)
        return Result(result.status)

    def _read_redirected_input(self, operator: str, target: Word) -> Content:
        text = expand_text(self, target)
        if operator in ("<<", "<<<"):
            return Content(f"{text}\n" if operator == "<<<" else text)
        return Invocation(self, "", (), InputStream()).read_inputs([text])[0]

    def _append_output(self, path: str, output: Content) -> None:
        if path:
            files = self.simulation.files
            entry = files.get_entry(path)
            captured = Content("", sources=self.simulation.captured_paths)
            contents = [entry.read_content() if entry else EMPTY, output]
            files.write_file(
                path,
                concatenate_contents([*contents, captured] if UNKNOWN in output.text else contents),
            )

    def _expand_command(self, node: ShellNode) -> tuple[Shell, list[str]]:
        """Return the shell that has the assignments of a simple command, and its arguments."""
        if node.kind is not ShellNodeKind.COMMAND or not node.words:
            return self, []
        if node.words[0].text in _DECLARATION_BUILTINS:
            for word in node.words[1:]:
                assign_variable(self, word)
            return self, []
        if "=" not in node.words[0].text:
            return self, expand_words(self, node.words)
        shell = self.create_subshell()
        words = list(dropwhile(lambda word: assign_variable(shell, word), node.words))
        if not words:
            self.variables = shell.variables
        elif words[0].text in ("read", "cd"):  # These change the shell itself.
            return self, expand_words(self, words)
        return shell, expand_words(self, words)

    def _run_compound(self, node: ShellNode, stdin: InputStream) -> Result:
        match node.kind:
            case ShellNodeKind.SUBSHELL:
                return self.create_subshell().run_process(node.children, stdin)
            case ShellNodeKind.NEGATION:
                status = self._run_condition(node, stdin)
                return Result(None if status is None else not status)
            case ShellNodeKind.FUNCTION:
                self.functions[node.name] = node
                return SUCCESS
            case ShellNodeKind.IF:
                return self.run_sequence(self._select_if_branch(node, stdin), stdin)
            case ShellNodeKind.CASE:
                return self.run_sequence(self._select_case_branch(node), stdin)
            case ShellNodeKind.FOR:
                return self._run_loop(self._iterate_for(node), node.children, stdin)
            case ShellNodeKind.WHILE:
                return self._run_loop(self._iterate_while(node, stdin), node.children[1:], stdin)
        return self.run_sequence(node.children, stdin)

    def _run_condition(self, node: ShellNode, stdin: InputStream) -> bool | None:
        """A failure in a condition does not trigger `set -e`."""
        suspended_options = self.options & {"errexit"}
        self.options -= suspended_options
        try:
            return self.run_sequence(node.children, stdin).status
        finally:
            self.options |= suspended_options

    def _select_if_branch(self, node: ShellNode, stdin: InputStream) -> list[ShellNode]:
        for *condition, body in batched(node.children, 2, strict=False):
            if not condition or self.simulation.resolve_status(
                self._run_condition(condition[0], stdin)
            ):
                return body.children
        return []

    def _select_case_branch(self, node: ShellNode) -> list[ShellNode]:
        subject = expand_text(self, node.words[0])
        for branch in node.children:
            patterns = [expand_pattern(self, word) for word in branch.words]
            is_match = any(match_pattern(subject, pattern) for pattern in patterns)
            if self.simulation.resolve_status(is_match or (None if UNKNOWN in subject else False)):
                return branch.children
        return []

    def _iterate_for(self, node: ShellNode) -> Iterator[None]:
        for value in expand_words(self, node.words):
            self.variables[node.name or "_"] = [value]
            yield

    def _iterate_while(self, node: ShellNode, stdin: InputStream) -> Iterator[None]:
        """A loop repeats only while it consumes input or parameters. Any other loop runs once."""
        previous_progress = None
        while self.simulation.resolve_status(self._run_condition(node.children[0], stdin)) == (
            node.name == "while"
        ):
            progress = stdin.read_count, len(self.variables.get("@", ()))
            if progress == previous_progress:
                return
            previous_progress = progress
            yield

    def _run_loop(
        self, iterations: Iterable[None], body: list[ShellNode], stdin: InputStream
    ) -> Result:
        results = [SUCCESS]
        for _ in iterations:
            self.simulation.check_deadline()
            try:
                results.append(self.run_sequence(body, stdin))
            except Jump as jump:
                if jump.keyword == "break":
                    break
                if jump.keyword != "continue":
                    raise
        return Result(results[-1].status, concatenate_contents(result.output for result in results))

    def _call_function(
        self, function: ShellNode, arguments: Sequence[str], stdin: InputStream
    ) -> Result:
        outer_arguments = self.variables.get("@", [])
        self.variables["@"] = list(arguments)
        try:
            return self.run_sequence(function.children, stdin)
        except Jump as jump:
            if jump.keyword != "return":
                raise
            return Result(jump.status, Content())
        finally:
            self.variables["@"] = outer_arguments


def _split_pipelines(nodes: Sequence[ShellNode]) -> Iterator[tuple[str, list[ShellNode], str]]:
    """Yield the stages of each pipeline, between the operators before and after it."""
    operator = ";"
    stages: list[ShellNode] = []
    for node in nodes:
        if not node.is_operator:
            stages.append(node)
        elif node.name != "|":
            yield operator, stages, node.name
            operator, stages = node.name, []
    if stages:
        yield operator, stages, ";"
