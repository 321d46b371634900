"""Finds the test cases of a file, and classifies their assertions."""

import re
from dataclasses import dataclass
from functools import cached_property

from stet.analysis.outline.line_patterns import is_stub
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.parser import parse_outline
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.outline.trivia import get_leading_trivia
from stet.analysis.source import SourceText

_TITLED_TEST = re.compile(
    r"""(?:[xf]?it|x?test|specify|scenario|@test|It|t\.Run|Deno\.test)(?:\.\w+)*"""
    r"""[( ]\s*(["'`])(.+?)\1"""
    r"|TEST(?:_[FP]|_CASE)?(\()(.+?)\)"
)
_TEST_DECORATOR = re.compile(
    r"(?:@|#?\[)(?:[\w:]+::)?(?:\w*Test|test|rstest|Fact|Theory|TestMethod|TestCase)\b"
)
_ASSERTION = re.compile(
    r"(?i:assert|\bexpect|\brefute|\bverify|\bshould|must_)|\b(?:require|t|tb)\.(?:[A-Z]\w*)\((?<!Run\()(?<!Log\()"
    r"(?<!Logf\()(?<!Skip\()(?<!Helper\()(?<!Parallel\()(?<!Dir\()|\b(?:raises|warns|fail|REQUIRE|CHECK)\b|\bt\.[a-z]\w*\("
)
_TRIVIAL_ASSERTION = re.compile(
    r"""(?:assert|[aA]ssert\.?\w*!?\(|XCTAssert\w*\(|expect\() ?(?:t, )?"""
    r"""(?:(?i:true)|1)(?:\)|;|$|, ["'])"""
    r"""|(?:assert |[aA]ssert\.?\w*[eE]q\w*!?\((?:t, )?|expect\()([\w.]+)"""
    r"""(?: == |, |\)\.to\w*(?: \w+)?[( ])\1\)?;?$"""
    r"|(?: or True|\|\| true)\b"
)
_WEAK_ASSERTION = re.compile(
    r"toBe(?:Defined|Truthy)\(|not\.toBe(?:Null|Undefined)|is not None$|(?i:not_?(?:null|none|nil))"
    r"|not_to be_nil|be_truthy|^assert (?:\w+$|isinstance)|\) >= 0$|is_some\(\)\);"
)
_HANDLER = re.compile(r"\}? ?(?:except|catch|rescue)\b")
_RETHROW = re.compile(r"(?i)\b(?:raise|throw|fail|assert|expect|reject|done)")


@dataclass(frozen=True)
class TestCase:
    name: str
    node: Node

    @cached_property
    def statements(self) -> list[Node]:
        return [node for node in self.node.walk_subtree() if node.kind == NodeKind.STATEMENT][1:]

    @cached_property
    def assertions(self) -> list[Node]:
        """The assertions that can fail the test."""
        masked_lines = self.node.outline.masked.lines
        return [
            node
            for node in self.statements
            if _ASSERTION.search(masked_lines[node.line_index])
            and not _TRIVIAL_ASSERTION.search(node.code)
            and not self._is_failure_ignored(node)
        ]

    @property
    def is_trivial(self) -> bool:
        """Whether the body is empty, or consists of stubs and assertions that cannot fail."""
        return all(
            is_stub(node.code) or _TRIVIAL_ASSERTION.search(node.code) for node in self.statements
        )

    @property
    def strong_assertion_count(self) -> int:
        """The number of assertions that check more than the existence of a value."""
        return sum(1 for node in self.assertions if not _WEAK_ASSERTION.search(node.code))

    def _is_failure_ignored(self, node: Node) -> bool:
        """Return whether an exception handler ignores the failure of the assertion at `node`."""
        while (node := node.parent) is not self.node:
            if "suppress(" in node.code:
                return True
            if not re.match(r"try\b|begin$", node.code):
                continue
            for handler in node.children:
                if handler.kind == NodeKind.CONTINUATION and _HANDLER.match(handler.code):
                    body = "\n".join(
                        node.outline.masked.lines[handler.line_index + 1 : node.end_index]
                    )
                    is_broad = re.search(
                        r"Assert|\b(?:Exception|Throwable)\b|^\W*\w+ ?(?:\(\w+\))?\W*$",
                        handler.code,
                    )
                    if is_broad and not _RETHROW.search(body):
                        return True
        return False


class TestOutline:
    """`cases` are the tests of a source text, in order."""

    def __init__(self, source: SourceText) -> None:
        self.outline = parse_outline(MaskedSource(source))
        self.cases = [
            TestCase(name, node)
            for block in self.outline.root.walk_subtree()
            for index, node in enumerate(block.children)
            if (name := _get_test_name(block.children, index))
        ]


def _get_test_name(siblings: list[Node], index: int) -> str:
    node = siblings[index]
    if node.kind != NodeKind.STATEMENT:
        return ""
    if match := _TITLED_TEST.match(node.code):
        return match[2] or match[4]
    if not (name := node.name):
        return ""
    if re.match(
        r"Test[A-Z_]" if node.outline.source.language.name == "go" else r"test|Test[A-Z_]", name
    ) and not re.search(r"\b(?:class|struct|type|mod)\b", node.code):
        return name
    decorators = (node, *get_leading_trivia(siblings, index))
    return name if any(_TEST_DECORATOR.match(item.code) for item in decorators) else ""
