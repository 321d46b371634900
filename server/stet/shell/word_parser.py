"""The lexical half of the Bash parser: quotes, escapes and expansions."""

lazy import re
lazy from collections.abc import Callable, Container

from stet.shell.nodes import (
    ArrayLiteral,
    Literal,
    Parameter,
    ShellNode,
    Substitution,
    Word,
    WordPart,
)

WORD_DELIMITERS = frozenset(" \t\n;&|<>()")
_MAX_NESTING_DEPTH = 40
_EXPANSION_CHARACTERS = frozenset("\\$`")
_SPECIAL_CHARACTERS = _EXPANSION_CHARACTERS | frozenset("'\"")
_PARAMETER_OPERATORS = (":-", ":=", ":?", ":+", "##", "%%", "//", "-", "=", "?", "+", "#", "%", "/")
_ESCAPE_PATTERN = r"(?s)\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|u([0-9a-fA-F]{4})|(.))"
_ESCAPED_CHARACTERS = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))


class ShellSyntaxError(Exception):
    """The text is not valid Bash, or is nested too deeply."""


def decode_escapes(text: str) -> str:
    """Interpret the backslash escapes of `$'...'`, `printf` and `echo -e`."""

    def decode_escape(match: re.Match[str]) -> str:
        hexadecimal, octal, code_point, character = match.groups()
        if character:
            return _ESCAPED_CHARACTERS.get(character, match[0])
        if code_point:
            return chr(int(code_point, 16))
        byte = int(hexadecimal, 16) if hexadecimal else int(octal, 8) & 0xFF
        return bytes([byte]).decode(errors="surrogateescape")

    return re.sub(_ESCAPE_PATTERN, decode_escape, text) if "\\" in text else text


class WordParser:
    """A cursor in `source`. The subclass parses the statements inside a substitution."""

    def __init__(self, source: str, depth: int = 0) -> None:
        self.source = source
        self.position = 0
        self.depth = depth

    def parse_sequence(self) -> list[ShellNode]:
        raise NotImplementedError

    def peek_character(self) -> str:
        return self.source[self.position : self.position + 1]

    def is_at(self, text: str | tuple[str, ...]) -> bool:
        return self.source.startswith(text, self.position)

    def accept_text(self, text: str) -> bool:
        if is_match := self.is_at(text):
            self.position += len(text)
        return is_match

    def expect_text(self, text: str) -> None:
        if not self.accept_text(text):
            raise ShellSyntaxError(f"expected {text!r} at offset {self.position}")

    def read_while(self, predicate: Callable[[str], bool]) -> str:
        source, start = self.source, self.position
        end = start
        while end < len(source) and predicate(source[end]):
            end += 1
        self.position = end
        return source[start:end]

    def skip_blanks(self) -> None:
        """Skip spaces, line continuations and a comment, but no line break."""
        while self.read_while(" \t".__contains__) or self.accept_text("\\\n"):
            pass
        if self.is_at("#"):
            self.read_while("\n".__ne__)

    def parse_nested[Result](self, parse: Callable[[], Result]) -> Result:
        if self.depth >= _MAX_NESTING_DEPTH:
            raise ShellSyntaxError(f"nested more than {_MAX_NESTING_DEPTH} levels deep")
        self.depth += 1
        result = parse()
        self.depth -= 1
        return result

    def parse_word(self) -> Word:
        start = self.position
        parts = self._parse_unquoted(WORD_DELIMITERS)
        while self.is_at(("<(", ">(")) or (parts and self.is_at("(")):
            previous_character = self.source[self.position - 1]
            if not self.accept_text("("):
                self.position += 2
                parts.append(Substitution(self._parse_parenthesized(), True, is_process=True))
            elif previous_character == "=":
                parts.append(self.parse_nested(self._parse_array))
            elif previous_character in "?*+@!" and not self.is_at(")"):  # an extended glob
                parts += [Literal("(", False), *self._parse_unquoted(")"), Literal(")", False)]
                self.expect_text(")")
            else:
                self.position -= 1
                break
            parts += self._parse_unquoted(WORD_DELIMITERS)
        if self.position == start:
            raise ShellSyntaxError(f"expected a word at offset {start}")
        return Word(self.source[start : self.position], parts)

    def parse_quoted(self, terminator: str) -> list[WordPart]:
        """Parse the inside of double quotes, or a here-document if `terminator` is empty."""
        parts: list[WordPart] = [Literal("", True)]
        stop_characters = _EXPANSION_CHARACTERS | {terminator}
        while (character := self.peek_character()) != terminator:
            if not character:
                raise ShellSyntaxError(f"expected {terminator!r} at the end")
            if character == "\\":
                escaped = self._read_escaped_character()
                is_removed = not escaped or escaped in stop_characters
                parts.append(Literal(escaped if is_removed else f"\\{escaped}", True))
            elif character in _EXPANSION_CHARACTERS:
                parts.append(self.parse_nested(lambda: self._parse_expansion(is_quoted=True)))
            else:
                parts.append(Literal(self._read_until(stop_characters), True))
        self.position += len(terminator)
        return parts

    def parse_arithmetic(self) -> Word | None:
        """Parse `((...))`. Return None for `((a) | b)`, which opens two subshells."""
        start = self.position
        if not self.accept_text("(("):
            return None
        parts: list[WordPart] = []
        open_count = 0
        while True:
            parts += self._parse_unquoted("()")
            if self.accept_text("("):
                open_count += 1
            elif open_count and self.accept_text(")"):
                open_count -= 1
            elif self.accept_text("))"):
                text = self.source[start : self.position]
                return Word(text, [Parameter("", True, operand=Word(text, parts))])
            elif "((" in self.source[start + 2 : self.position]:
                # Backtracking over nested ambiguities would take exponential time.
                raise ShellSyntaxError(f"ambiguous '((' at offset {start}")
            else:
                self.position = start
                return None

    def _read_until(self, characters: Container[str]) -> str:
        return self.read_while(lambda character: character not in characters)

    def _read_escaped_character(self) -> str:
        """Skip a backslash and return the next character, or "" for a line continuation."""
        self.position = min(self.position + 2, len(self.source))
        return self.source[self.position - 1].strip("\n")

    def _read_escaped_until(self, terminator: str) -> str:
        """Return the raw text before the next `terminator` that no backslash escapes."""
        start = self.position
        while self._read_until(("\\", terminator)) or self.is_at("\\"):
            if self.is_at("\\"):
                self._read_escaped_character()
        self.expect_text(terminator)
        return self.source[start : self.position - 1]

    def _parse_unquoted(self, delimiters: frozenset[str] | str) -> list[WordPart]:
        parts: list[WordPart] = []
        stop_characters = _SPECIAL_CHARACTERS.union(delimiters)
        while (character := self.peek_character()) and character not in delimiters:
            if character not in _SPECIAL_CHARACTERS:
                parts.append(Literal(self._read_until(stop_characters), False))
            elif character == "\\":
                escaped = self._read_escaped_character()
                parts.append(Literal(escaped, bool(escaped)))
            elif self.accept_text("'"):
                parts.append(Literal(self._read_until("'"), True))
                self.expect_text("'")
            elif self.accept_text("$'"):
                parts.append(Literal(decode_escapes(self._read_escaped_until("'")), True))
            elif self.accept_text('"') or self.accept_text('$"'):
                parts += self.parse_quoted('"')
            else:
                parts.append(self.parse_nested(lambda: self._parse_expansion(is_quoted=False)))
        return parts

    def _parse_expansion(self, *, is_quoted: bool) -> WordPart:
        if self.accept_text("`"):
            script = re.sub(r"\\([\\`$])", r"\1", self._read_escaped_until("`"))
            return Substitution(type(self)(script, self.depth).parse_sequence(), is_quoted)
        self.expect_text("$")
        if expression := self.parse_arithmetic():
            return expression.parts[0]
        if self.accept_text("("):
            return Substitution(self._parse_parenthesized(), is_quoted)
        if self.is_at(("{ ", "{\n", "{\t", "{|")):
            raise ShellSyntaxError(f"unsupported '${{ command; }}' at offset {self.position}")
        if self.accept_text("{"):
            return self._parse_braced_parameter(is_quoted)
        name = self._read_parameter_name(max_digit_count=1)
        return Parameter(name, is_quoted) if name else Literal("$", is_quoted)

    def _read_parameter_name(self, max_digit_count: int | None = None) -> str:
        start = self.position
        name = self.read_while(lambda item: item.isascii() and (item.isalnum() or item == "_"))
        if name[:1].isdigit():
            name = name[:max_digit_count]
        elif not name and self.is_at(tuple("@*#?$!-")):
            name = self.peek_character()
        self.position = start + len(name)
        return name

    def _parse_braced_parameter(self, is_quoted: bool) -> Parameter:
        name = self._read_parameter_name()
        if self.accept_text("[@]") or self.accept_text("[*]"):
            name += "[@]"
        operator = next(filter(self.accept_text, _PARAMETER_OPERATORS), "")
        start = self.position
        # Inside double quotes, an apostrophe in the operand is an ordinary character.
        parts = self._parse_unquoted("}'" if is_quoted else "}")
        while self.accept_text("'"):
            parts += [Literal("'", True), *self._parse_unquoted("}'")]
        operand = Word(self.source[start : self.position], parts)
        self.expect_text("}")
        return Parameter(name if operator or not parts else "", is_quoted, operator, operand)

    def _parse_parenthesized(self) -> list[ShellNode]:
        nodes = self.parse_sequence()
        self.expect_text(")")
        return nodes

    def _parse_array(self) -> ArrayLiteral:
        words: list[Word] = []
        while True:
            self.skip_blanks()
            if self.accept_text(")"):
                return ArrayLiteral(words)
            if not self.accept_text("\n"):
                words.append(self.parse_word())
