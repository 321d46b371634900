"""Parses PowerShell's commands, pipelines and simple blocks into the Bash syntax tree.

Cmdlets get their full lowercase name. An expression that is not modeled has an unknown value.
"""

import re
lazy from collections.abc import Iterator

from stet.shell.nodes import (
    ArrayLiteral,
    Literal,
    Parameter,
    Redirection,
    ShellNode,
    ShellNodeKind,
    Substitution,
    Word,
    WordPart,
)

_MAX_NESTING_DEPTH = 40
_TOKEN_PATTERN = r"""(?sx) \#[^\n]* | `\n | (
    @'\n.*?(?:\n'@|\Z) | @"\n.*?(?:\n"@|\Z) | && | \|\| | [\d*]?>&\d | [\d*]?>>?
    | [@$]?\( | [;|,(){}\n]
    | (?: '[^']*+' | "(?:`.|[^"`])*+" | `. | [^\s;|,(){}<>'"`&] )++ )"""
_PIECE_PATTERN = r"""(?s)'([^']*)'|`(.)|\$((?:env:)?\w+)(\.\w+)?|(")|([^'`$"]+|.)"""
_ALIASES = {
    "remove-item": "rm ri del erase rd rmdir",
    "move-item": "mv mi move",
    "copy-item": "cp cpi copy",
    "get-childitem": "ls dir gci",
    "get-content": "cat gc type",
    "get-item": "gi",
    "set-content": "sc",
    "add-content": "ac",
    "clear-content": "clc",
    "new-item": "ni",
    "set-location": "cd sl chdir",
    "echo": "write-output write",
    "rename-item": "ren rni",
    "foreach-object": "% foreach",
    "where-object": "? where",
}
_COMMAND_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
_CONSTANTS = frozendict({"null": "", "true": "true", "false": "false"})
_VARIABLE_NAMES = frozendict({"USERPROFILE": "HOME", "TEMP": "TMPDIR", "TMP": "TMPDIR"})
_OPERATORS = frozendict({";": ";", "\n": ";", "|": "|", "&&": "&&", "||": "||"})


def parse_powershell(line: str) -> list[ShellNode]:
    tokens = filter(None, re.findall(_TOKEN_PATTERN, line.replace("\r\n", "\n")))
    # The output of a command is a list of lines, whatever spaces they contain.
    assignment = ShellNode(ShellNodeKind.COMMAND, words=[Word("=", [Literal("IFS=\n", False)])])
    return [assignment, ShellNode(ShellNodeKind.OPERATOR, ";"), *_parse_sequence(tokens, depth=0)]


def _parse_sequence(tokens: Iterator[str], depth: int) -> list[ShellNode]:
    """Parse up to the closing bracket."""
    nodes: list[ShellNode] = []
    command = ShellNode(ShellNodeKind.COMMAND)
    for token in tokens:
        if token in (")", "}"):
            break
        if token in _OPERATORS:
            if command.words or command.children:
                nodes += [
                    _convert_command(command),
                    ShellNode(ShellNodeKind.OPERATOR, _OPERATORS[token]),
                ]
            command = ShellNode(ShellNodeKind.COMMAND)
        elif token in ("(", "$(", "@(", "{"):
            inner_nodes = _parse_sequence(tokens, depth + 1) if depth < _MAX_NESTING_DEPTH else []
            if token == "{":
                command.children.append(ShellNode(ShellNodeKind.GROUP, children=inner_nodes))
            else:
                command.words.append(Word("()", [Substitution(inner_nodes, is_quoted=False)]))
        elif token.endswith(">"):
            target = next(tokens, "$null")
            word = _parse_word(
                "/dev/null" if target.lower() == "$null" else target.replace("\\", "/")
            )
            operator = token.lstrip("0123456789*")
            command.redirections.append(Redirection(token.rstrip(">").strip("*"), operator, word))
        elif ">&" not in token or token[0] in "'\"@":
            command.words.append(_parse_word(token))
    return [*nodes, _convert_command(command)] if command.words or command.children else nodes[:-1]


def _convert_command(node: ShellNode) -> ShellNode:
    """`node.children` are the script blocks among its words."""
    texts = [word.text.lower() for word in node.words]
    name = _COMMAND_NAMES.get(first_text := "".join(texts[:1]), first_text)
    if node.children and (statement := _convert_block_statement(name, node)):
        return statement
    if name in ("-not", "!") and len(texts) == 2:
        return ShellNode(ShellNodeKind.NEGATION, children=_get_inner_nodes(node.words[1]))
    if name.startswith("$") and texts[1:2] in (["="], ["in"]):
        assignment = Literal(f"{_get_variable_name(name[1:])}=", False)
        node.words = [Word("=", [assignment, ArrayLiteral(_convert_value(node.words[2:]))])]
    elif name.startswith(("$", "'", '"', "@", "(")):  # An expression writes its value.
        values = [word for word in node.words if word.text != ","]
        has_operator = any(word.text.startswith(("-", "+", ".")) for word in values)
        program = ["expression"] if has_operator else ["printf", "'%s\\n'"]
        node.words = [*map(_parse_word, program), *values]
    elif name:
        node.words[0] = _parse_word(name)
    return node


def _convert_block_statement(name: str, node: ShellNode) -> ShellNode | None:
    block, header = node.children[0], _get_inner_nodes(node.words[1]) if node.words[1:] else []
    match name, header:
        case "if", _:
            condition = ShellNode(ShellNodeKind.GROUP, children=header)
            return ShellNode(ShellNodeKind.IF, children=[condition, *node.children[:2]])
        case "foreach-object", [
            ShellNode(words=[Word(parts=[Literal(text=text), ArrayLiteral(words=words)])])
        ]:
            return ShellNode(ShellNodeKind.FOR, text.removesuffix("="), [block], words)
        case "foreach-object", _:
            read_command = ShellNode(
                ShellNodeKind.COMMAND, words=[_parse_word("read"), _parse_word("_")]
            )
            condition = ShellNode(ShellNodeKind.GROUP, children=[read_command])
            return ShellNode(ShellNodeKind.WHILE, "while", [condition, block])
        case "where-object", _ if len(block.children) == 1:
            # The comparison's words become arguments, with `$_.Name` as `Name`.
            texts = [word.text.removeprefix("$_.") for word in block.children[0].words[1:]]
            return ShellNode(ShellNodeKind.COMMAND, words=[*map(_parse_word, [name, *texts])])
        case "try" | "", _:
            return block
    return None


def _convert_value(words: list[Word]) -> list[Word]:
    """Return the items of a list, or the output of a command."""
    if words and words[0].text[0].isalpha():
        command = _convert_command(ShellNode(ShellNodeKind.COMMAND, words=words))
        return [Word("()", [Substitution([command], is_quoted=False)])]
    return [word for word in words if word.text != ","]


def _get_inner_nodes(word: Word) -> list[ShellNode]:
    return [*substitution.nodes for substitution in word.iterate_substitutions()]


def _get_variable_name(name: str) -> str:
    name = name.upper().removeprefix("ENV:")
    return _VARIABLE_NAMES.get(name, name)


def _parse_word(token: str) -> Word:
    if token.startswith(("@'\n", '@"\n')):
        return Word(token, [Literal(token[3:-3], True)])
    parts: list[WordPart] = [Literal("", True)]
    if token[0] == "~":
        parts.append(Parameter("HOME", True))
    is_in_quotes = False
    for match in re.finditer(_PIECE_PATTERN, token.removeprefix("~")):
        single_quoted, escaped, variable, member, double_quote, plain_text = match.groups()
        if double_quote:
            is_in_quotes = not is_in_quotes
        elif variable and variable.lower() in _CONSTANTS:
            parts.append(Literal(_CONSTANTS[variable.lower()], True))
        elif variable:
            is_path = is_in_quotes or not member or member.lower() in (".fullname", ".path")
            parts.append(Parameter(f"{_get_variable_name(variable)}[@]" if is_path else "", True))
            parts += [Literal(member, True)] if member and is_in_quotes else []
        elif single_quoted is not None:
            parts.append(Literal(match[0] if is_in_quotes else single_quoted, True))
        else:
            parts.append(Literal("\n" if escaped == "n" else escaped or plain_text, True))
    return Word(token, parts)
