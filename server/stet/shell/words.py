"""Splits the text of one command into words with the Bash parser, and expands nothing."""

lazy from collections.abc import Iterator

from stet.shell.nodes import Literal, Word
from stet.shell.parser import StatementParser
from stet.shell.word_parser import ShellSyntaxError

_MAX_PARSED_LENGTH = 100_000
_WHITESPACE = " \t\r\n"


class ExpansionText(Literal):
    """The source text of a parameter or a substitution."""


class _WordSplitter(StatementParser):
    def iterate_words(self) -> Iterator[Word]:
        while self.read_while(_WHITESPACE.__contains__) or self.peek_character():
            start = self.position
            parts = self._parse_unquoted(_WHITESPACE)
            if (text := self.source[start : self.position]).replace("\\\n", ""):
                yield Word(text, parts)

    def _parse_expansion(self, *, is_quoted: bool) -> ExpansionText:
        start = self.position
        super()._parse_expansion(is_quoted=is_quoted)
        return ExpansionText(self.source[start : self.position], is_quoted)


def parse_words(text: str) -> list[Word]:
    """Only whitespace separates words. If `text` is invalid or too long, no quote has an effect."""
    if len(text) <= _MAX_PARSED_LENGTH:
        try:
            return list(_WordSplitter(text).iterate_words())
        except ShellSyntaxError:
            pass
    return [Word(word, [Literal(word, False)]) for word in text.split()]


def list_literals(word: Word) -> list[Literal]:
    """Return the parts of a `word` from `parse_words`, which are all literals."""
    return [part for part in word.parts if isinstance(part, Literal)]


def remove_quotes(word: Word) -> str:
    return "".join(literal.text for literal in list_literals(word))
