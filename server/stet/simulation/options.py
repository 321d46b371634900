"""Lenient getopt-style parsing. Any option is accepted, since each program has many."""

from dataclasses import dataclass, field
lazy from collections.abc import Sequence


@dataclass
class Options:
    """`values` maps each option's name, without dashes, to its values; "" for a flag.

    `separator_index` is the number of operands before `--`, if there is one.
    """

    values: dict[str, list[str]] = field(default_factory=dict)
    operands: list[str] = field(default_factory=list)
    separator_index: int | None = None

    def has_option(self, names: str) -> bool:
        """Whether any of the space-separated `names` is present."""
        return any(name in self.values for name in names.split())

    def list_values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.values.get(name, [])]

    def get_value(self, names: str, default: str = "") -> str:
        return [default, *self.list_values(names)][-1]


def parse_options(
    arguments: Sequence[str], value_options: str = "", *, stop_at_operand: bool = False
) -> Options:
    """`value_options` are the space-separated names of the options that take a value."""
    options, value_names = Options(), value_options.split()
    remaining_arguments = iter(arguments)
    for argument in remaining_arguments:
        if argument == "--":
            options.separator_index = len(options.operands)
            options.operands += remaining_arguments
        elif argument == "-" or not argument.startswith("-"):
            options.operands += [argument, *(remaining_arguments if stop_at_operand else ())]
        elif argument.startswith("--"):
            name, equals_sign, value = argument[2:].partition("=")
            if name in value_names and not equals_sign:
                value = next(remaining_arguments, "")
            options.values.setdefault(name, []).append(value)
        else:
            for end, name in enumerate(argument[1:], 2):
                has_value = name in value_names
                value = (argument[end:] or next(remaining_arguments, "")) if has_value else ""
                options.values.setdefault(name, []).append(value)
                if has_value:
                    break
    return options


def parse_count(text: str) -> int | None:
    """Return the value of a short decimal number, or None for any other `text`."""
    return int(text) if text.isdecimal() and len(text) < 19 else None
