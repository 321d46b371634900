"""The syntax tree of a shell line. Hooks load this module, so its records are plain classes."""

from enum import StrEnum
lazy from collections.abc import Iterator, Sequence


class ShellNodeKind(StrEnum):
    """A sequence alternates statements and operators. Unless noted, `children` is a sequence."""

    COMMAND = "command"  # `words` include the assignments
    OPERATOR = "operator"  # `name` is `;`, `&`, `&&`, `||` or `|`
    GROUP = "group"
    SUBSHELL = "subshell"
    SUBSTITUTION = "substitution"
    NEGATION = "negation"
    IF = "if"  # `children` are groups: condition, body, condition, body, ..., else
    WHILE = "while"  # `children` are the condition and the body; `name` is `while` or `until`
    FOR = "for"  # the variable `name` takes each of `words`
    CASE = "case"  # `words` has the subject; `children` are groups whose `words` are patterns
    FUNCTION = "function"


class Literal:
    __slots__ = ("is_quoted", "text")

    def __init__(self, text: str, is_quoted: bool) -> None:
        self.text = text
        self.is_quoted = is_quoted


class Parameter:
    """`${name operator operand}`. `name` is empty for an arithmetic or other computed value."""

    __slots__ = ("is_quoted", "name", "operand", "operator")

    def __init__(
        self, name: str, is_quoted: bool, operator: str = "", operand: Word | None = None
    ) -> None:
        self.name = name
        self.is_quoted = is_quoted
        self.operator = operator
        self.operand = operand


class Substitution:
    """`$(nodes)`, or if `is_process`, `<(nodes)` or `>(nodes)`."""

    __slots__ = ("is_process", "is_quoted", "nodes")

    def __init__(self, nodes: list[ShellNode], is_quoted: bool, is_process: bool = False) -> None:
        self.nodes = nodes
        self.is_quoted = is_quoted
        self.is_process = is_process


class ArrayLiteral:
    """The value in `name=(words)`."""

    __slots__ = ("words",)

    def __init__(self, words: list[Word]) -> None:
        self.words = words


type WordPart = Literal | Parameter | Substitution | ArrayLiteral


class Word:
    """`text` is the source text, with its quotes."""

    __slots__ = ("parts", "text")

    def __init__(self, text: str, parts: list[WordPart]) -> None:
        self.text = text
        self.parts = parts

    def iterate_substitutions(self) -> Iterator[Substitution]:
        for part in self.parts:
            if isinstance(part, Substitution):
                yield part
            elif isinstance(part, Parameter) and part.operand:
                yield from part.operand.iterate_substitutions()
            elif isinstance(part, ArrayLiteral):
                for word in part.words:
                    yield from word.iterate_substitutions()


class Redirection:
    """`descriptor` is empty if it is implicit. The `target` of `<<` is the document's body."""

    __slots__ = ("descriptor", "operator", "target")

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target

    @property
    def has_file_target(self) -> bool:
        """False for `2>&1`, `>&-` and `/dev/null`."""
        text = self.target.text
        is_duplication = self.operator in (">&", "<&") and (text.isdigit() or text.endswith("-"))
        return not is_duplication and text != "/dev/null"

    @property
    def is_output(self) -> bool:
        return ">" in self.operator


class ShellNode:
    __slots__ = ("children", "kind", "name", "redirections", "words")

    def __init__(
        self,
        kind: ShellNodeKind,
        name: str = "",
        children: Sequence[ShellNode] = (),
        words: Sequence[Word] = (),
    ) -> None:
        self.kind = kind
        self.name = name
        self.children = list(children)
        self.words = list(words)
        self.redirections: list[Redirection] = []

    @property
    def is_operator(self) -> bool:
        return self.kind is ShellNodeKind.OPERATOR

    @property
    def text(self) -> str:
        """The words of a command with its input redirections, or else the node's `name`."""
        if self.kind is not ShellNodeKind.COMMAND:
            return self.name
        inputs = [
            f"{redirection.operator} {redirection.target.text}"
            for redirection in self.redirections
            if not redirection.is_output and redirection.has_file_target
        ]
        return " ".join([*([word.text for word in self.words] or [":"]), *inputs])

    @property
    def output_targets(self) -> list[str]:
        """The words that name the files to which output is redirected."""
        return [
            redirection.target.text
            for redirection in self.redirections
            if redirection.is_output and redirection.has_file_target
        ]

    def list_substitutions(self) -> list[ShellNode]:
        """Return the substitutions in the node's own words and redirections."""
        return [
            ShellNode(ShellNodeKind.SUBSTITUTION, children=substitution.nodes)
            for word in [*self.words, *(redirection.target for redirection in self.redirections)]
            for substitution in word.iterate_substitutions()
        ]
