"""A recursive descent parser for Bash.

It runs in the hook's process. tree-sitter-bash would need the parser worker, rejects valid
here-documents, and sometimes joins the line after a pipeline to the pipeline's last command.
"""

from stet.shell.nodes import Literal, Redirection, ShellNode, ShellNodeKind, Word
from stet.shell.word_parser import WORD_DELIMITERS, ShellSyntaxError, WordParser

MAX_LINE_LENGTH = 1 << 20
_METACHARACTERS = frozenset(";&|<>()`\\#!\n")
_CLOSING_KEYWORDS = frozenset({"then", "elif", "else", "fi", "do", "done", "esac", "}"})
_CASE_TERMINATORS = (";;&", ";;", ";&")
_REDIRECTION_OPERATORS = ("<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">")


def parse_line(line: str) -> list[ShellNode]:
    """Return the top-level sequence of `line`, or an empty list if it cannot be parsed."""
    nodes, is_complete = parse_script(line)
    return nodes if is_complete else []


def parse_script(script: str) -> tuple[list[ShellNode], bool]:
    """Return the lines that Bash runs before any syntax error, and whether there is none."""
    nodes: list[ShellNode] = []
    if len(script) > MAX_LINE_LENGTH:
        return nodes, False
    parser = StatementParser(script.replace("\r\n", "\n"))
    try:
        while line_nodes := parser.parse_line():
            _extend_sequence(nodes, line_nodes)
    except ShellSyntaxError:
        return nodes, False
    return nodes, not parser.peek_character()


def is_single_command(line: str) -> bool:
    """Whether `line` has no metacharacter, quoted or not, and so is at most one command."""
    return _METACHARACTERS.isdisjoint(line)


def _extend_sequence(sequence: list[ShellNode], nodes: list[ShellNode]) -> None:
    if sequence and not sequence[-1].is_operator:
        sequence.append(ShellNode(ShellNodeKind.OPERATOR, ";"))
    sequence += nodes


class StatementParser(WordParser):
    def __init__(self, source: str, depth: int = 0) -> None:
        super().__init__(source, depth)
        # Here-documents whose body starts after the next line break, and whether tabs are removed.
        self._pending_documents: list[tuple[Redirection, bool]] = []

    def parse_sequence(self) -> list[ShellNode]:
        """Parse statements up to a closing keyword or parenthesis, or the end."""
        nodes: list[ShellNode] = []
        while line_nodes := self.parse_nested(self.parse_line):
            _extend_sequence(nodes, line_nodes)
        return nodes

    def parse_line(self) -> list[ShellNode]:
        """Parse the statements up to the next line break that no operator precedes."""
        nodes: list[ShellNode] = []
        self._skip_line_breaks()
        while not self._is_at_sequence_end() and not self.is_at("\n"):
            _extend_sequence(nodes, self._parse_and_or_list())
            if self.accept_text("&"):
                nodes.append(ShellNode(ShellNodeKind.OPERATOR, "&"))
            elif not (self._is_at_sequence_end() or self.is_at("\n")):
                self.expect_text(";")
            self.skip_blanks()
        return nodes

    def _is_at_sequence_end(self) -> bool:
        is_at_terminator = not self.peek_character() or self.is_at((")", *_CASE_TERMINATORS))
        return is_at_terminator or self._peek_keyword() in _CLOSING_KEYWORDS

    def _peek_keyword(self) -> str:
        start = self.position
        keyword = self.read_while(lambda character: character not in WORD_DELIMITERS)
        self.position = start
        return keyword

    def _accept_keyword(self, keyword: str) -> bool:
        self.skip_blanks()
        return self._peek_keyword() == keyword and self.accept_text(keyword)

    def _skip_line_breaks(self) -> None:
        self.skip_blanks()
        while self.accept_text("\n"):
            documents, self._pending_documents = self._pending_documents, []
            for redirection, should_strip_tabs in documents:
                redirection.target = self._read_document(redirection.target, should_strip_tabs)
            self.skip_blanks()

    def _read_document(self, delimiter: Word, should_strip_tabs: bool) -> Word:
        delimiter_text = "".join(
            character for character in delimiter.text if character not in "'\"\\"
        )
        lines = []
        while self.position < len(self.source):
            end = self.source.find("\n", self.position) + 1 or len(self.source)
            line = self.source[self.position : end].lstrip("\t" if should_strip_tabs else "")
            if line.startswith(f"{delimiter_text})") and self.depth:  # `EOF)` ends a substitution.
                self.position = self.source.index(")", self.position)
                break
            self.position = end
            if line.removesuffix("\n") == delimiter_text:
                break
            lines.append(line)
        body = "".join(lines)
        if delimiter_text == delimiter.text:
            return Word(body, StatementParser(body, self.depth).parse_quoted(""))
        return Word(body, [Literal(body, True)])

    def _parse_and_or_list(self) -> list[ShellNode]:
        nodes = self._parse_pipeline()
        while operator := next(filter(self.accept_text, ("&&", "||")), ""):
            self._skip_line_breaks()
            nodes += [ShellNode(ShellNodeKind.OPERATOR, operator), *self._parse_pipeline()]
        return nodes

    def _parse_pipeline(self) -> list[ShellNode]:
        if self._accept_keyword("!"):
            pipeline = self.parse_nested(self._parse_pipeline)
            return [ShellNode(ShellNodeKind.NEGATION, children=pipeline)]
        nodes = [self._parse_statement()]
        while not self.is_at("||") and (self.accept_text("|&") or self.accept_text("|")):
            self._skip_line_breaks()
            nodes += [ShellNode(ShellNodeKind.OPERATOR, "|"), self._parse_statement()]
        return nodes

    def _parse_statement(self) -> ShellNode:
        start = self.position
        is_timed = self._accept_keyword("time")
        if not (node := self._parse_compound_statement()):
            self.position = start if is_timed else self.position
            return self._parse_simple_command()
        while self._parse_redirection(node):
            pass
        return node

    def _parse_compound_statement(self) -> ShellNode | None:
        self.skip_blanks()
        if expression := self.parse_arithmetic():
            return ShellNode(ShellNodeKind.COMMAND, words=[expression])
        if self.accept_text("("):
            node = ShellNode(ShellNodeKind.SUBSHELL, children=self.parse_sequence())
            self.expect_text(")")
            return node
        if self._accept_keyword("{"):
            return self._parse_group("}")
        if self._accept_keyword("if"):
            return self._parse_if()
        if keyword := next(filter(self._accept_keyword, ("while", "until")), ""):
            groups = [self._parse_group("do"), self._parse_group("done")]
            return ShellNode(ShellNodeKind.WHILE, keyword, groups)
        if self._accept_keyword("for") or self._accept_keyword("select"):
            return self._parse_for()
        if self._accept_keyword("case"):
            return self._parse_case()
        if self._accept_keyword("function"):
            self.skip_blanks()
            return self._parse_function(self.parse_word().text)
        return self._parse_test() if self._peek_keyword() == "[[" else None

    def _parse_group(self, closing_keyword: str = "") -> ShellNode:
        group = ShellNode(ShellNodeKind.GROUP, children=self.parse_sequence())
        if closing_keyword:
            self._expect_keyword(closing_keyword)
        return group

    def _expect_keyword(self, keyword: str) -> None:
        if not self._accept_keyword(keyword):
            raise ShellSyntaxError(f"expected {keyword!r} at offset {self.position}")

    def _parse_if(self) -> ShellNode:
        groups = [self._parse_group("then"), self._parse_group()]
        while self._accept_keyword("elif"):
            groups += [self._parse_group("then"), self._parse_group()]
        if self._accept_keyword("else"):
            groups.append(self._parse_group())
        self._expect_keyword("fi")
        return ShellNode(ShellNodeKind.IF, children=groups)

    def _parse_for(self) -> ShellNode:
        self.skip_blanks()
        if expression := self.parse_arithmetic():
            name, words = "", [expression]
        else:
            name = self.parse_word().text
            self._skip_line_breaks()
            has_list = self._accept_keyword("in")
            words = self._parse_words() if has_list else [WordParser('"$@"').parse_word()]
        self.skip_blanks()
        self.accept_text(";")
        self._skip_line_breaks()
        self._expect_keyword("do")
        return ShellNode(ShellNodeKind.FOR, name, self._parse_group("done").children, words)

    def _parse_case(self) -> ShellNode:
        self.skip_blanks()
        node = ShellNode(ShellNodeKind.CASE, words=[self.parse_word()])
        self._skip_line_breaks()
        self._expect_keyword("in")
        self._skip_line_breaks()
        while not self._accept_keyword("esac"):
            self.accept_text("(")
            patterns = self._parse_words()
            while self.accept_text("|"):
                patterns += self._parse_words()
            self.expect_text(")")
            node.children.append(
                ShellNode(ShellNodeKind.GROUP, "", self.parse_sequence(), patterns)
            )
            any(map(self.accept_text, _CASE_TERMINATORS))
            self._skip_line_breaks()
        return node

    def _parse_function(self, name: str) -> ShellNode:
        self.skip_blanks()
        if self.accept_text("("):
            self.skip_blanks()
            self.expect_text(")")
        self._skip_line_breaks()
        return ShellNode(ShellNodeKind.FUNCTION, name, [self.parse_nested(self._parse_statement)])

    def _parse_test(self) -> ShellNode:
        """Between `[[` and `]]`, operators and parentheses are words."""
        words: list[Word] = []
        while not words or words[-1].text != "]]":
            self._skip_line_breaks()
            symbol = self.read_while("&|<>();".__contains__)
            words.append(Word(symbol, [Literal(symbol, True)]) if symbol else self.parse_word())
        return ShellNode(ShellNodeKind.COMMAND, words=words)

    def _is_at_word(self) -> bool:
        self.skip_blanks()
        character = self.peek_character()
        return bool(character) and (character not in WORD_DELIMITERS or self.is_at(("<(", ">(")))

    def _parse_words(self) -> list[Word]:
        words = []
        while self._is_at_word():
            words.append(self.parse_word())
        return words

    def _parse_simple_command(self) -> ShellNode:
        node = ShellNode(ShellNodeKind.COMMAND)
        while True:
            if self._parse_redirection(node):
                continue
            if not self._is_at_word():
                break
            node.words.append(self.parse_word())
        if len(node.words) == 1 and self.is_at("("):
            return self._parse_function(node.words[0].text)
        if not node.words and not node.redirections:
            raise ShellSyntaxError(f"expected a command at offset {self.position}")
        return node

    def _parse_redirection(self, node: ShellNode) -> bool:
        """Append the redirection at the cursor to `node`, if there is one."""
        self.skip_blanks()
        start = self.position
        descriptor = self.read_while(str.isdecimal)
        is_process_substitution = self.is_at(("<(", ">("))
        if is_process_substitution or not self.is_at(
            ("<", ">") if descriptor else ("<", ">", "&>")
        ):
            self.position = start
            return False
        operator = next(filter(self.accept_text, _REDIRECTION_OPERATORS))
        self.skip_blanks()
        redirection = Redirection(descriptor, operator.removesuffix("-"), self.parse_word())
        if redirection.operator == "<<":
            self._pending_documents.append((redirection, operator == "<<-"))
        node.redirections.append(redirection)
        return True
