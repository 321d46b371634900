"""Extracts comments from raw lines: comments in any syntax, bracketed prose and bare ellipses.

It reads raw lines because a placeholder may use the wrong comment syntax or break the parse.
"""

import re

lazy from stet.analysis.source import SourceText
lazy from stet.diff.lines import is_significant_line

MAX_COMMENT_LENGTH = 600  # Longer comments are not scored.
ELLIPSIS = r"(?:(?<!\.)\.{3,6}(?!\.)|\. \. \.|[…⋯⋮]+|。{3}|・{3}|·{3})"

_CLOSING_DELIMITERS = frozendict(
    {
        "{/*": "*/}",
        "/*": "*/",
        "<!--": "-->",
        "--[[": "]]",
        "<#": "#>",
        "{{--": "--}}",
        "{{!--": "--}}",
        "{{!": "}}",
        "{{/*": "*/}}",
        "<%--": "--%>",
        "<%#": "%>",
        "{#": "#}",
        "{-": "-}",
        "#|": "|#",
        "(*": "*)",
        "@*": "*@",
        '"""': '"""',
        "'''": "'''",
    }
)
_DELIMITER_OR_STRING = r"""(?x) (?: (?=[-"';%!*:@{/<\#(]) | ^ ) (?:  # Skip other characters fast.
    (?P<delimiter>
        ^(?: \"\"\" | \'\'\' | [;%!]+ | \*+(?=[\s/]|$) | '(?=[\s.]) | (?:REM|rem|::)\s | @\# )
        | \{{0,2}/\* | <!-- | --\[\[ | <\# | \#\| | \{\{(?:!--|--|!) | <%(?:--|\#)
        | (?:\{[\#-]|[(@]\*)(?=\s|\.\.)
        | (?<![^\s;,{}()\]]) (?: //[/!]* | \#++(?![\w-].{0,200}\{\s*/\*) | --++(?![\w>]) )
        | (?<=\s) (?: [;%]+(?=\s*[.…]) | ;;+ ) )
    | (?<!\\)"(?:[^"\\]|\\.)*+" | (?<![\w\\])'(?:[^'\\]|\\.)*+' )  # Consume string literals.
"""
_COMMENT_START = r"//|#(?![\w\[])|/\*|\*(?!\w)|<!--|\{/\*|\{\{--|\{# |--[ \[]|;|% "
_DECORATION = " \t\r*#/=-_~+|─━═—–•·!;%"

# A statement that replaces a body so that the code still compiles.
_STUB = r"""(?x) (?: pass | \.\.\. | : | -(?:\s\.\.\.)? | true | break | nil
    | return (?:\s+\S{1,9}(?:,\s\S{1,5})?)?
    | (?:todo!|unimplemented!|TODO)\(\) | (?:raise|throw|panic|fatalError)\b.{0,60}
    | .*;\s*end | .*=\s*(?:undefined|\?\?\?|\.\.\.,?|\[\.\.\.\]|\{\.\.\.\}|\(\.\.\.\))
    | .*[^=\s]\s*\{\s*(?:(?:\.\.\.|:;)\s*)?\},? | .*:\s*(?:\.\.\.|pass) ) ;?"""
_ENCLOSED_ELLIPSIS = rf"""(?x) \{{\s*({ELLIPSIS});?\s*\}} | [\w"]>\s*({ELLIPSIS})\s*</
    | [^\s\[(] \s* [\[(]\s*({ELLIPSIS})\s*[\])]+[,;]?\s*$
    | ^\s* (?: \(def .*\s )? ({ELLIPSIS})\s*\)+\s*$"""
_SPREAD = r"\.\.\.(?:[\w$]+|(?:[\w$][!-~]*|[\[({].*)(?<!\.\.\.))"
_CODE_PUNCTUATION = r"[={};\"`]|[a-zA-Z]\(|[:(\[]$|</|\w\.[a-zA-Z]"


class CommentSpan:
    """Columns `start` to `end` of a line. `delimiter` is empty for prose or a bare ellipsis.

    `code_before` and `code_after` are the rest of the line, truncated for a minified line.
    """

    __slots__ = ("body", "code_after", "code_before", "delimiter", "end", "start")

    def __init__(self, line: str, start: int, end: int, delimiter: str, body: str) -> None:
        self.start = start
        self.end = end
        self.delimiter = delimiter
        self.body = body.strip(_DECORATION)
        self.code_before = line[max(0, start - MAX_COMMENT_LENGTH) : start].strip()
        self.code_after = line[end : end + MAX_COMMENT_LENGTH].strip()

    @property
    def is_alone(self) -> bool:
        return not self.code_before and not self.code_after

    @property
    def is_main_content(self) -> bool:
        """Whether the rest of the line is at most a stub, or a construct with this as its body."""
        if self.code_after:
            return self.code_before.endswith(("{", "[", "(", ">", ",", ")", "]", ";"))
        return not self.code_before or is_stub(self.code_before)


def find_comments(line: str) -> list[CommentSpan]:
    """Return the comments of `line`, else an enclosed ellipsis, else the line if it is prose."""
    stripped_line = line.strip()
    indentation = len(line) - len(line.lstrip())
    comments = _find_delimited_comments(line, stripped_line, indentation)
    if comments or not 0 < len(stripped_line) < MAX_COMMENT_LENGTH:
        return comments
    if match := re.search(_ENCLOSED_ELLIPSIS, line):
        start, end = match.span(match.lastindex or 0)
        return [CommentSpan(line, start, end, "", line[start:end])]
    body = re.sub(r"(\*/\}?|-->|,)$", "", stripped_line)
    is_code = re.search(_CODE_PUNCTUATION, body) and not re.match(ELLIPSIS + r"(\s|$)", body)
    if is_code or re.fullmatch(_SPREAD, body):
        return []
    return [CommentSpan(line, indentation, indentation + len(stripped_line), "", body)]


def find_full_line_comment(source: SourceText, line_index: int) -> CommentSpan | None:
    """Return the comment that is the whole line at `line_index`, which may be out of range."""
    if not 0 <= line_index < len(source.lines):
        return None
    comments = find_comments(source.lines[line_index])
    return comments[0] if comments and comments[0].delimiter and comments[0].is_alone else None


def is_stub(code: str) -> bool:
    return len(code) < MAX_COMMENT_LENGTH and bool(re.fullmatch(_STUB, code))


def is_comment_line(stripped_line: str) -> bool:
    return bool(re.match(_COMMENT_START, stripped_line))


def is_code_line(stripped_line: str) -> bool:
    return is_significant_line(stripped_line) and not is_comment_line(stripped_line)


def _find_delimited_comments(line: str, stripped_line: str, indentation: int) -> list[CommentSpan]:
    comments = []
    pattern = re.compile(_DELIMITER_OR_STRING)
    is_jsx_excluded = "*/" in stripped_line and "*/}" not in stripped_line
    position = 0
    while match := pattern.search(stripped_line, position):
        position = body_start = match.end()
        if not (delimiter := match["delimiter"]):
            continue
        if delimiter.endswith("{/*") and is_jsx_excluded:
            delimiter = "/*"  # The brace opens a block, not a JSX expression.
        closing_delimiter = _CLOSING_DELIMITERS.get(delimiter, "")
        body_end = stripped_line.find(closing_delimiter, body_start) if closing_delimiter else -1
        if body_end < 0:
            position = body_end = len(stripped_line)
        else:
            position = body_end + len(closing_delimiter)
        start, end = indentation + body_start - len(delimiter), indentation + position
        body = stripped_line[body_start:body_end]
        comments.append(CommentSpan(line, start, end, delimiter.strip(), body))
    return comments
