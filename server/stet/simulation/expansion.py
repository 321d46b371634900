"""Word expansion: braces, tilde, parameters, substitutions, field splitting and globs."""

import re
from dataclasses import dataclass
lazy from collections.abc import Iterator, Sequence

from stet.shell.nodes import ArrayLiteral, Literal, Parameter, Substitution, Word, WordPart
from stet.simulation.content import MAX_TEXT_LENGTH, UNKNOWN, SimulationLimitError
from stet.simulation.file_system import Entry
from stet.simulation.patterns import (
    MAX_FIELD_COUNT,
    escape_pattern,
    expand_braces,
    is_pattern,
    match_pattern,
)
from stet.simulation.state import InputStream, Shell

# While braces are expanded, this encloses the index of a part that is not plain text.
_PART_MARKER = "\udc01"
_MAX_TRIMMED_LENGTH = 4096


@dataclass
class _Field:
    """`pattern` is `text` with its quoted characters escaped."""

    text: str = ""
    pattern: str = ""
    is_quoted: bool = False
    has_glob: bool = False

    def append_text(self, text: str, is_quoted: bool) -> None:
        if len(self.text) + len(text) > MAX_TEXT_LENGTH:
            text = UNKNOWN
        self.text += text
        self.pattern += escape_pattern(text) if is_quoted else text
        self.is_quoted |= is_quoted
        self.has_glob |= not is_quoted and is_pattern(text)


def expand_words(shell: Shell, words: Sequence[Word]) -> list[str]:
    """Return the arguments that `words` become."""
    arguments: list[str] = []
    for word in words:
        for parts in _expand_braces(word):
            for field in _expand_parts(shell, parts, should_split=True):
                matches = expand_glob(shell, field.pattern) if field.has_glob else []
                if field.is_quoted or field.text:
                    is_dropped = field.has_glob and "nullglob" in shell.options
                    arguments += matches if matches or is_dropped else [field.text]
            if len(arguments) > 10 * MAX_FIELD_COUNT:
                raise SimulationLimitError("a command has too many arguments")
    return arguments


def expand_text(shell: Shell, word: Word) -> str:
    """Expand `word` without splitting or globbing, as in an assignment."""
    return " ".join(field.text for field in _expand_parts(shell, word.parts, should_split=False))


def expand_pattern(shell: Shell, word: Word) -> str:
    return " ".join(field.pattern for field in _expand_parts(shell, word.parts, should_split=False))


def assign_variable(shell: Shell, word: Word) -> bool:
    """Perform the assignment `word`. Return False if it is none."""
    first_part, *other_parts = word.parts
    if not isinstance(first_part, Literal) or first_part.is_quoted:
        return False
    if not (match := re.match(r"([A-Za-z_]\w*)(\+?)=", first_part.text)):
        return False
    name, is_append = match[1], bool(match[2])
    if other_parts and isinstance(other_parts[0], ArrayLiteral):
        previous_values = shell.variables.get(name, []) if is_append else []
        shell.variables[name] = previous_values + expand_words(shell, other_parts[0].words)
    else:
        value_parts = [Literal(first_part.text[match.end() :], False), *other_parts]
        prefix: list[WordPart] = [Parameter(name, True)] if is_append else []
        shell.variables[name] = [expand_text(shell, Word("", prefix + value_parts))]
    return True


def expand_glob(shell: Shell, pattern: str) -> list[str]:
    """Return the paths that match `pattern`, spelled as in `pattern`."""
    prefixes = [""]
    *directory_patterns, name_pattern = pattern.split("/")
    for component in directory_patterns:
        if component == "**" and "globstar" in shell.options:
            prefixes = [
                path for prefix in prefixes for path in _iterate_subdirectories(shell, prefix)
            ]
        else:
            prefixes = [f"{path}/" for path in _match_component(shell, prefixes, component)]
    files = shell.simulation.files
    return [
        path
        for path in _match_component(shell, prefixes, name_pattern)
        if (entry := files.get_entry(files.resolve_path(shell.directory, path)))
        and (name_pattern or entry.is_directory)
    ]


def _match_component(shell: Shell, prefixes: list[str], pattern: str) -> list[str]:
    if not is_pattern(pattern):
        return [prefix + pattern for prefix in prefixes]
    files = shell.simulation.files
    matches_hidden = pattern.startswith(".") or "dotglob" in shell.options
    return [
        prefix + name
        for prefix in prefixes
        if (directory := files.get_entry(files.resolve_path(shell.directory, prefix or ".")))
        for name in directory.list_names()
        if (matches_hidden or not name.startswith(".")) and match_pattern(name, pattern)
    ]


def _iterate_subdirectories(shell: Shell, prefix: str) -> Iterator[str]:
    yield prefix
    files = shell.simulation.files
    for path in _match_component(shell, [prefix], "*"):
        entry = files.get_entry(files.resolve_path(shell.directory, path))
        if entry and entry.is_directory:
            yield from _iterate_subdirectories(shell, f"{path}/")


def _expand_braces(word: Word) -> Iterator[Sequence[WordPart]]:
    if "{" not in word.text or _PART_MARKER in word.text:
        yield word.parts
        return
    template = "".join(
        part.text
        if isinstance(part, Literal) and not part.is_quoted
        else f"{_PART_MARKER}{index}{_PART_MARKER}"
        for index, part in enumerate(word.parts)
    )
    for text in expand_braces(template):
        yield [
            word.parts[int(piece)] if index % 2 else Literal(piece, False)
            for index, piece in enumerate(text.split(_PART_MARKER))
        ]


def _expand_parts(shell: Shell, parts: Sequence[WordPart], *, should_split: bool) -> list[_Field]:
    fields, has_empty_list = [_Field()], False
    match parts:
        case [Literal(text=text, is_quoted=False), *others] if text.partition("/")[0] == "~":
            parts = [Parameter("HOME", True), Literal(text[1:], False), *others]
    for part in parts:
        if isinstance(part, ArrayLiteral):
            fields[-1].append_text(UNKNOWN, is_quoted=True)
            continue
        if isinstance(part, Literal):
            values = [part.text]
        else:
            values = (
                _expand_parameter(shell, part)
                if isinstance(part, Parameter)
                else [_run_substitution(shell, part)]
            )
            if should_split and not part.is_quoted:
                values = _split_fields(shell, " ".join(values))
        for index, value in enumerate(values):
            fields += [_Field()] if index else []
            fields[-1].append_text(value, part.is_quoted)
        has_empty_list |= not values
    # `"$@"` without parameters is no word at all.
    return [] if has_empty_list and not fields[0].text and len(fields) == 1 else fields


def _split_fields(shell: Shell, text: str) -> list[str]:
    separators = shell.variables.get("IFS", [" \t\n"])
    return re.split(f"[{re.escape(separators[0])}]+", text) if any(separators[:1]) else [text]


def _run_substitution(shell: Shell, substitution: Substitution) -> str:
    simulation = shell.simulation
    output = shell.create_subshell().run_process(substitution.nodes, InputStream()).output
    simulation.captured_paths |= output.copies | output.sources
    if not substitution.is_process:
        return output.text.rstrip("\n")
    return simulation.add_temporary_entry(Entry(content=output))


def _expand_parameter(shell: Shell, parameter: Parameter) -> list[str]:
    name, operator = parameter.name, parameter.operator
    if name in ("@", "*") or name.endswith("[@]"):
        name = name.removesuffix("[@]").replace("*", "@")
        values = [shell.directory] if name == "PWD" else shell.variables.get(name, [UNKNOWN])
    elif name.isdecimal() and name.strip("0"):
        values = shell.variables.get("@", [UNKNOWN] * 9)[int(name[:3]) - 1 :][:1] or [""]
    else:
        values = [shell.get_variable(name)]
    if not operator or not parameter.operand or operator.endswith("?"):
        return values
    # A variable that neither the line nor the hook's environment defines counts as unset here.
    is_defined = name in shell.variables or not name.isidentifier() or name == "PWD"
    is_set = is_defined and (any(values) if operator.startswith(":") else bool(values))
    if operator.endswith(("-", "=")):
        return values if is_set else [expand_text(shell, parameter.operand)]
    if operator.endswith("+"):
        return [expand_text(shell, parameter.operand) if is_set else ""]
    pattern = expand_pattern(shell, parameter.operand)
    return [_edit_value(value, operator, pattern) for value in values]


def _edit_value(value: str, operator: str, pattern: str) -> str:
    """Apply `#`, `##`, `%`, `%%`, or `/` and `//` with a plain string."""
    if UNKNOWN in value + pattern or len(value) > _MAX_TRIMMED_LENGTH:
        return UNKNOWN
    if operator.startswith("/"):
        old_text, _, new_text = pattern.partition("/")
        if is_pattern(pattern) or old_text[:1] in "#%" or len(new_text) > _MAX_TRIMMED_LENGTH:
            return UNKNOWN
        return value.replace(old_text, new_text, 1 if operator == "/" else -1)
    indexes = range(len(value) + 1)
    for index in indexes if operator in ("#", "%%") else reversed(indexes):
        head, tail = value[:index], value[index:]
        removed_text, remaining_text = (head, tail) if "#" in operator else (tail, head)
        if match_pattern(removed_text, pattern):
            return remaining_text
    return value
