"""The PowerShell cmdlets and `cmd` commands that change files, translated to their POSIX forms."""

import os
from dataclasses import dataclass
lazy from collections.abc import Callable

from stet.shell.powershell import parse_powershell
from stet.simulation.content import UNKNOWN, Content, join_lines, split_lines
from stet.simulation.expansion import expand_glob
from stet.simulation.options import Options
from stet.simulation.patterns import is_pattern, match_pattern, search_regex
from stet.simulation.state import SUCCESS, UNKNOWN_RESULT, InputStream, Invocation, Program, Result

_VALUE_PARAMETERS = (
    "path literalpath filepath destination value filter include exclude itemtype name newname "
    "encoding erroraction depth inputobject command"
).split()
_SWITCHES = ("recurse", "force", "file", "directory", "whatif", "append", "noclobber", "confirm")


def _parse_parameters(invocation: Invocation, positional_names: str) -> Options:
    """A name may be abbreviated and in any case. A value may be a list, joined by `,` words."""
    options, names = Options(), positional_names.split()
    name, is_continued = "", False
    for word in invocation.arguments:
        prefix, _, inline_value = word[1:].lower().partition(":")
        if word == ",":
            is_continued = True
        elif word.startswith("-") and prefix and not is_continued:
            candidates = (
                item for item in (*_SWITCHES, *_VALUE_PARAMETERS) if item.startswith(prefix)
            )
            name = next(candidates, {"ea": "erroraction"}.get(prefix, prefix))
            name = "path" if name in ("literalpath", "filepath") else name
            is_continued = name in _VALUE_PARAMETERS and not inline_value
            if inline_value not in ("false", "$false"):
                options.values.setdefault(name, [word.partition(":")[2]] if inline_value else [])
        else:
            if not is_continued:
                # The items of an expanded list follow each other without commas.
                name = next((item for item in names if item not in options.values), names[-1])
            options.values.setdefault(name, []).append(
                word if name == "value" else word.replace("\\", "/")
            )
            is_continued = False
    return options


def _list_paths(invocation: Invocation, options: Options) -> list[str]:
    """Return the `-Path` values with their wildcards expanded, or else the piped paths."""
    shell = invocation.shell.create_subshell()
    shell.options.add("dotglob")
    patterns = options.list_values("path") or split_lines(invocation.stdin.content.text)
    return [
        path
        for pattern in patterns
        for path in (expand_glob(shell, pattern) if "*" in pattern or "?" in pattern else [pattern])
    ]


def _build_name_tests(options: Options) -> list[str]:
    includes = [
        word for name in options.list_values("filter include") for word in ("-o", "-iname", name)
    ]
    excludes = [word for name in options.list_values("exclude") for word in ("!", "-iname", name)]
    return ["(", *includes[1:], ")", *excludes]


def _translate_remove(options: Options, paths: list[str]) -> list[str]:
    if options.has_option("filter include exclude"):
        depth = (
            []
            if options.has_option("recurse") and not options.has_option("exclude")
            else ["-maxdepth", "0"]
        )
        return [
            "find",
            *paths,
            *depth,
            *_build_name_tests(options),
            "-exec",
            "rm",
            "-rf",
            "{}",
            "+",
        ]
    return ["rm", "-rf" if options.has_option("recurse") else "-f", "--", *paths]


def _translate_listing(options: Options, paths: list[str]) -> list[str]:
    depth = [] if options.has_option("recurse") else ["-maxdepth", "1"]
    kind = "f" if options.has_option("file") else "d" if options.has_option("directory") else "dfl"
    hidden = [] if options.has_option("force") else ["-name", ".git", "-prune", "-o"]
    return [
        "find",
        *paths,
        "-mindepth",
        "1",
        *depth,
        *hidden,
        "-type",
        kind,
        *_build_name_tests(options),
        "-print",
    ]


def _translate_new_item(options: Options, paths: list[str]) -> list[str]:
    if options.get_value("itemtype").lower().startswith("d"):
        return ["mkdir", "-p", *paths]
    return ["tee" if options.has_option("force") else "touch", *paths]


def _translate_write(options: Options, paths: list[str]) -> list[str]:
    return ["sponge", *(["-a"] if options.has_option("append noclobber") else []), "--", *paths]


@dataclass(frozen=True)
class _Cmdlet:
    translate: Callable[[Options, list[str]], list[str]]
    positional_names: str = "path"


_CMDLETS = frozendict(
    {
        "add-content": _Cmdlet(lambda _, paths: ["tee", "-a", *paths], "path value"),
        "clear-content": _Cmdlet(lambda _, paths: ["truncate", "-s0", *paths]),
        "copy-item": _Cmdlet(
            lambda options, paths: [
                "cp",
                "-r" if options.has_option("recurse") else "-f",
                *paths,
                options.get_value("destination", "."),
            ],
            "path destination",
        ),
        "get-childitem": _Cmdlet(_translate_listing, "path filter"),
        "get-content": _Cmdlet(lambda _, paths: ["cat", *paths]),
        "get-item": _Cmdlet(lambda _, paths: ["ls", "-d", *paths]),
        "move-item": _Cmdlet(
            lambda options, paths: [
                "mv",
                "-f" if options.has_option("force") else "-n",
                *paths,
                options.get_value("destination", "."),
            ],
            "path destination",
        ),
        "new-item": _Cmdlet(_translate_new_item),
        "out-file": _Cmdlet(_translate_write),
        "pop-location": _Cmdlet(lambda *_: ["popd"]),
        "push-location": _Cmdlet(lambda _, paths: ["pushd", *paths]),
        "remove-item": _Cmdlet(_translate_remove),
        "rename-item": _Cmdlet(
            lambda options, paths: [
                "mv",
                "-nT",
                paths[0],
                os.path.join(os.path.dirname(paths[0]), options.get_value("newname")),
            ],
            "path newname",
        ),
        "set-content": _Cmdlet(_translate_write, "path value"),
        "set-location": _Cmdlet(lambda _, paths: ["cd", *paths]),
        "test-path": _Cmdlet(lambda _, paths: ["test", "-e", *paths]),
    }
)


def _run_cmdlet(invocation: Invocation) -> Result:
    cmdlet = _CMDLETS[invocation.name]
    options = _parse_parameters(invocation, cmdlet.positional_names)
    if options.has_option("whatif confirm"):
        return SUCCESS
    paths = _list_paths(invocation, options)
    if invocation.name == "get-childitem":
        # `Get-ChildItem src\*.md` filters by name, also with `-Recurse`.
        directory, name = os.path.split(options.get_value("path", "."))
        if is_pattern(name):
            paths = [directory or "."]
            options.values.setdefault("filter", [name] if not options.has_option("include") else [])
    elif not paths and invocation.name != "pop-location":
        return SUCCESS
    values = options.list_values("value inputobject")
    stdin = (
        InputStream(
            Content(
                "\n".join(values),
                sources=invocation.shell.simulation.captured_paths
                if UNKNOWN in "".join(values)
                else frozenset(),
            )
        )
        if values
        else invocation.stdin
    )
    return invocation.shell.run_program(cmdlet.translate(options, paths), stdin)


def _run_where(invocation: Invocation) -> Result:
    """Only a comparison of the name is evaluated. Any other condition may hold."""
    paths = split_lines(invocation.stdin.content.text)
    match [argument.lower() for argument in invocation.arguments]:
        case ["name" | "extension" | "fullname" as member, operator, pattern] if operator.endswith(
            ("eq", "ne", "like", "match")
        ):
            pattern = f"*{pattern}" if member == "extension" else pattern

            def is_selected(path: str) -> bool:
                text = (path if member == "fullname" else os.path.basename(path)).lower()
                is_match = (
                    search_regex(pattern, text)
                    if "match" in operator
                    else match_pattern(text, pattern)
                )
                return bool(is_match) != operator.startswith("-n")

            paths = list(filter(is_selected, paths))
    return Result(output=invocation.stdin.content.derive_output(join_lines(paths)))


def _run_powershell(invocation: Invocation) -> Result:
    arguments = list(invocation.arguments)
    for index, argument in enumerate(arguments):
        if len(argument) > 1 and "-command".startswith(argument.lower()):
            nodes = parse_powershell(" ".join(arguments[index + 1 :]))
            return invocation.shell.create_subshell().run_process(nodes, invocation.stdin)
    return UNKNOWN_RESULT


def _run_cmd(invocation: Invocation) -> Result:
    words = [word.strip('"') for word in " ".join(invocation.arguments[1:]).split()]
    name, *arguments = words or [""]
    paths = [word.replace("\\", "/") for word in arguments if not word.startswith("/")]
    is_recursive = "/s" in map(str.lower, arguments)
    if name.lower() not in ("del", "erase", "rd", "rmdir"):
        return invocation.shell.create_subshell().run_child(words, invocation.stdin)
    command = ["remove-item", *(word for path in paths for word in (path, ","))][:-1]
    return invocation.shell.run_program(
        [*command, *(["-recurse"] if is_recursive else [])], InputStream()
    )


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_CMDLETS, _run_cmdlet),
    **dict.fromkeys(("pwsh", "powershell"), _run_powershell),
    "cmd": _run_cmd,
    "join-path": lambda invocation: Result(output=Content("/".join(invocation.arguments))),
    "where-object": _run_where,
}
