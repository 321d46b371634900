"""Sample source files, intact and damaged."""

PLACEHOLDER = "# ... existing code ...\n"


def build_function(name):
    return (
        f"def {name}(rows):\n"
        f"    {name}_found = [row for row in rows if row.kind == {name!r}]\n"
        f"    report({name!r}, len({name}_found))\n"
        f"    return sorted({name}_found)\n"
    )


def build_module(*parts):
    """Join a function for each name. A part that ends in a newline is used verbatim."""
    return "\n\n".join(part if part.endswith("\n") else build_function(part) for part in parts)


NAMES = ("load", "parse", "clean", "merge", "rank", "render", "save", "close")
ORIGINAL = build_module(*NAMES)
DAMAGED = build_module("load", PLACEHOLDER, *NAMES[3:])  # parse and clean are lost, at line 7
SHRUNK = build_module("load", "close")
