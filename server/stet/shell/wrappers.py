"""Wrapper programs such as `timeout` and `nice`, which run a command and return its exit code."""

import re

lazy from stet.shell.words import parse_words

# The ledger format drops these from the start of a command if no option follows them.
_NORMALIZED_WRAPPERS = ("sudo", "time", "command", "nohup", "env")
# For each wrapper, the arguments that do not affect the command: not `env -i` or `sudo -u`.
_ARGUMENT_PATTERNS = {
    "timeout": (
        r"(?: -[ks]\s*\w+| --(?:kill-after|signal)(?:=| )\w+| -v| --verbose| --foreground"
        r"| --preserve-status)*(?: --)? (?:[\d.]+|\"?\$\{?\w+\}?\"?)[smhd]?"
    ),
    "nice": r"(?: -n\s*-?\d+| --?\d+| --adjustment=-?\d+)?",
    "ionice": r"(?: -[cn]\s*\w+| -t)*",
    "stdbuf": r"(?: -[oe]\s*\w+| --(?:output|error)=\w+)+",
    "caffeinate": r"(?: -[dimsu]+)*",
    "time": r"(?: -[pvl])*",
    **dict.fromkeys(("sudo", "command", "nohup", "env", "exec"), ""),
}
_ARGUMENT_PATTERNS["gtimeout"] = _ARGUMENT_PATTERNS["timeout"]
_MAX_LAYER_COUNT = 8
# These do not show that the wrapped command failed. From 124 on they report a timeout, a signal,
# or a command that could not be started.
_WRAPPER_EXIT_CODES = frozenset({0, 124, 125, 126, 127, 130, 137, 143})


def normalize_command(command: str) -> str:
    """Return the ledger's `normalized` form: whitespace collapsed, and no leading `sudo` etc."""
    words = command.split()
    index = 0
    while (
        index + 1 < len(words)
        and words[index] in _NORMALIZED_WRAPPERS
        and not words[index + 1].startswith("-")
    ):
        index += 1
    return " ".join(words[index:])


def strip_wrappers(command: str) -> list[str]:
    """Return the layers of `command`: its text, then the text after each wrapper is removed.

    Every layer keeps the variable assignments.
    """
    layers = [command.strip()]
    while len(layers) < _MAX_LAYER_COUNT and (inner_layer := _strip_outer_wrapper(layers[-1])):
        layers.append(inner_layer)
    return layers


def select_failed_layer(layers: list[str], exit_code: object) -> str:
    """Return the layer that `exit_code` is evidence about. A timeout implicates the wrapper."""
    if exit_code is None:
        has_timeout = layers[0].count("timeout") > layers[-1].count("timeout")
        return layers[0 if has_timeout else -1]
    return layers[0 if exit_code in _WRAPPER_EXIT_CODES else -1]


def is_exit_code_reliable(layers: list[str]) -> bool:
    """False under `timeout --preserve-status`, where an interrupted command may exit with 0."""
    return layers[0].count("--preserve-status") == layers[-1].count("--preserve-status")


def strip_assignments(command: str) -> str:
    """Remove the leading variable assignments of `command`."""
    if "=" not in command.partition(" ")[0]:
        return command
    for word in parse_words(command)[:-1]:
        name, equals_sign, _ = word.text.partition("=")
        if not equals_sign or not name.isidentifier():
            break
        command = command.removeprefix(word.text).lstrip()
    return command


def _strip_outer_wrapper(command: str) -> str | None:
    invocation = strip_assignments(command)
    program = "".join(invocation.split(maxsplit=1)[:1])
    argument_pattern = _ARGUMENT_PATTERNS.get(program.removeprefix("/usr").removeprefix("/bin/"))
    if argument_pattern is None:
        return None
    match = re.match(rf"\S+{argument_pattern}(?: --)? (?=[^\s-])".replace(" ", r"\s+"), invocation)
    return match and command.removesuffix(invocation) + invocation[match.end() :]
