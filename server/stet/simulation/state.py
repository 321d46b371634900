"""The state of one simulated run, and the interface between the interpreter and the programs."""

import os
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
lazy from collections.abc import Callable, Sequence

from stet.shell.nodes import ShellNode
from stet.simulation.content import EMPTY, UNKNOWN, Content, SimulationLimitError
from stet.simulation.disposable import DisposablePaths
from stet.simulation.file_system import Entry, FileSystem
from stet.simulation.repository import Repository, RepositoryCache


class Simulation:
    """What all shells of one run share.

    `assumptions` are the outcomes to assume, in order, for the conditions that cannot be
    evaluated. Once they are used up, such a condition succeeds.
    """

    def __init__(
        self,
        cache: RepositoryCache,
        disposable_paths: DisposablePaths,
        deadline: float,
        assumptions: Sequence[bool],
    ) -> None:
        self.deadline = deadline
        self.is_disposable = disposable_paths.is_disposable
        self.files = FileSystem(self.check_deadline)
        self.repositories: dict[str, Repository] = {}
        self.assumption_count = 0
        self.has_run_unknown_program = False
        # Unknown text may be an edit of a file that a substitution has read.
        self.captured_paths: frozenset[str] = frozenset()
        # A file that appears at run time may be an edit of one that an unknown program has read.
        self.program_input_paths: frozenset[str] = frozenset()
        self._cache = cache
        self._assumptions = assumptions

    def check_deadline(self) -> None:
        if time.monotonic() > self.deadline:
            raise SimulationLimitError("the analysis timed out")

    def resolve_status(self, status: bool | None) -> bool:
        if status is not None:
            return status
        self.assumption_count += 1
        return all(self._assumptions[self.assumption_count - 1 : self.assumption_count])

    def add_temporary_entry(self, entry: Entry | None) -> str:
        """Give `entry` an unused path, and return that."""
        path = os.path.abspath(f"{os.sep}stet-temporary-{len(self.files.changed_paths)}")
        self.files.set_entry(path, entry)
        return path

    def find_repository(self, directory: str) -> Repository | None:
        """Return the innermost repository whose working tree contains `directory`."""
        if not (inventory := self._cache.find_inventory(directory)):
            return None
        if inventory.root not in self.repositories:
            self.repositories[inventory.root] = Repository(inventory, self.files)
        return self.repositories[inventory.root]


@dataclass(frozen=True)
class Result:
    """`status` tells whether the command succeeded, and is None if that is unknown."""

    status: bool | None = True
    output: Content = EMPTY


SUCCESS = Result()
FAILURE = Result(False)
UNKNOWN_RESULT = Result(None, Content())


@dataclass
class InputStream:
    """Standard input. `read` consumes it line by line."""

    content: Content = EMPTY
    read_count: int = 0


class Jump(Exception):
    """Raised by `exit`, `return`, `break` or `continue`, which is its `keyword`."""

    def __init__(self, keyword: str, status: bool | None = True) -> None:
        self.keyword = keyword
        self.status = status


@dataclass
class Shell(ABC):
    """A shell process. A variable is a list of values, and `@` holds the positional parameters."""

    simulation: Simulation
    directory: str
    variables: dict[str, list[str]]
    functions: dict[str, ShellNode] = field(default_factory=dict)
    options: set[str] = field(default_factory=set)
    directory_stack: list[str] = field(default_factory=list)
    exit_trap: str = ""
    depth: int = 0

    @abstractmethod
    def create_subshell(self) -> Shell: ...

    @abstractmethod
    def run_sequence(self, nodes: Sequence[ShellNode], stdin: InputStream) -> Result: ...

    @abstractmethod
    def run_process(self, nodes: Sequence[ShellNode], stdin: InputStream) -> Result:
        """Run `nodes` as the whole life of this shell, including its exit trap."""

    @abstractmethod
    def run_program(self, arguments: Sequence[str], stdin: InputStream) -> Result: ...

    def run_child(self, arguments: Sequence[str], stdin: InputStream) -> Result:
        """Run a program in this subshell, which `exit` cannot leave."""
        try:
            return self.run_program(arguments, stdin)
        except Jump as jump:
            return Result(jump.status)

    def get_variable(self, name: str) -> str:
        return (
            self.directory if name == "PWD" else " ".join(self.variables.get(name, [UNKNOWN])[:1])
        )


@dataclass(frozen=True)
class Invocation:
    """A program's name, its expanded arguments and its input."""

    shell: Shell
    name: str
    arguments: Sequence[str]
    stdin: InputStream

    @property
    def files(self) -> FileSystem:
        return self.shell.simulation.files

    def resolve_path(self, operand: str, *, follow: bool = False) -> str | None:
        return self.files.resolve_path(self.shell.directory, operand, follow=follow)

    def get_entry(self, operand: str, *, follow: bool = True) -> Entry | None:
        return self.files.get_entry(self.resolve_path(operand, follow=follow))

    def is_directory(self, operand: str) -> bool:
        entry = self.get_entry(operand)
        return entry is not None and entry.is_directory

    def may_exist_at_run_time(self, operand: str) -> bool:
        """Whether `operand`, which the simulation does not find, may exist nevertheless."""
        path = os.path.join(self.shell.directory, operand)
        return UNKNOWN in path or self.shell.simulation.has_run_unknown_program

    def read_inputs(self, operands: Sequence[str]) -> list[Content]:
        """Return the content of each operand, or of standard input if there is none."""
        return [self._read_input(operand) for operand in operands or ["-"]]

    def write_file(self, operand: str, content: Content) -> bool:
        path = self.resolve_path(operand, follow=True)
        is_written = path is not None and self.files.write_file(path, content)
        return is_written or self.may_exist_at_run_time(operand)

    def _read_input(self, operand: str) -> Content:
        if operand in ("-", "/dev/stdin"):
            return self.stdin.content
        if operand == "/dev/null":
            return EMPTY
        entry = self.get_entry(operand)
        return entry.read_content() if entry else Content()


type Program = Callable[[Invocation], Result]
