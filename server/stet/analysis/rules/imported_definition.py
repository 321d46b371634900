"""The rule `dropped-definition`, for a definition that another file imports."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from stet.analysis.models import Finding, LostCode, Rule, RuleContext, format_name_list
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.outline.parser import parse_outline
from stet.analysis.prefilters import find_removed_names
from stet.analysis.rules.changed_lines import (
    build_lines_edit,
    build_loss_finding,
    list_removed_indexes,
    list_words,
)
from stet.analysis.source import SourceText
from stet.text import sanitize_for_display

_SCRIPT_EXTENSIONS = (
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".ts",
    ".tsx",
    ".mts",
    ".cts",
    ".vue",
    ".svelte",
)
_IMPORTER_EXTENSIONS = frozendict(
    python=(".py",),
    rust=(".rs",),
    javascript=_SCRIPT_EXTENSIONS,
    typescript=_SCRIPT_EXTENSIONS,
    tsx=_SCRIPT_EXTENSIONS,
)
# Such a module may export any name.
_DYNAMIC_EXPORT = (
    r"(?m)^(?:from \S+ import \*|def __getattr__|export \* from|pub use .*\*;)|\bglobals\(\)"
)
_PACKAGE_FILES = ("__init__", "index", "mod")


class _Import(NamedTuple):
    """`specifier` is the module as a path. An import has a `name_list` or binds a `module_name`."""

    offset: int
    specifier: str
    name_list: str
    module_name: str = ""


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    extensions = _IMPORTER_EXTENSIONS.get(change.language.name)
    if not extensions or re.search(_DYNAMIC_EXPORT, change.new.text):
        return []
    names = find_removed_names(change)
    explained_indexes = context.explained_indexes
    outline = parse_outline(MaskedSource(change.old))
    nodes = {
        name: node
        for index in list_removed_indexes(change)
        if index not in explained_indexes
        and (node := outline.nodes_by_line.get(index))
        and node.parent.is_root
        and not node.is_import
        for name in node.bound_names & names
    }
    importers: dict[str, str] = {}
    for path, text in context.project.search_files(list(nodes), extensions) if nodes else ():
        if path != change.path:
            for name in _iterate_imported_names(SourceText(path, text), change.path):
                importers.setdefault(name, path)
    findings = []
    for name, node in nodes.items():
        if name in importers:
            importer = sanitize_for_display(importers[name])
            summary = f"{format_name_list([name])} is gone, but {importer} imports it."
            old_range, new_range = change.get_old_hunk(node.line_index)
            old_lines = change.old.lines[old_range.start : old_range.stop]
            is_only_loss = not new_range and sum(1 for line in old_lines if line.strip()) <= len(
                node.line_range
            )
            edits = [build_lines_edit(change.new, new_range, old_lines)] if is_only_loss else None
            lost_code = LostCode(change.old, node.line_range, [name])
            findings.append(
                build_loss_finding(Rule.DROPPED_DEFINITION, change, lost_code, summary, edits)
            )
    return findings


def _iterate_imported_names(importer: SourceText, path: str) -> Iterator[str]:
    """Yield the names that `importer` takes from the module at `path`."""
    imports = [
        item
        for item in _iterate_imports(importer)
        if _is_module(item.specifier, importer.path, path)
    ]
    masked_text = MaskedSource(importer).text if imports else ""
    for offset, _, name_list, module_name in imports:
        if masked_text[offset] != importer.text[offset]:
            continue
        if module_name:
            yield from re.findall(rf"(?<![\w.]){re.escape(module_name)}\.(\w+)", masked_text)
        else:
            yield from list_words(re.sub(r"\bas +\w+|:\s*\w+|(?:#|//).*", "", name_list))


def _iterate_imports(importer: SourceText) -> Iterator[_Import]:
    text = importer.text
    if importer.language.name == "python":
        for match in re.finditer(r"\bfrom +(\.*)([\w.]*) +import +(\([^)]*|.*)", text):
            prefix = "./" + "../" * (len(match[1]) - 1) if match[1] else ""
            yield _Import(match.start(), prefix + match[2].replace(".", "/"), match[3])
        for match in re.finditer(r"(?m)^import +([\w.]+)(?: +as +(\w+))?", text):
            yield _Import(match.start(), match[1].replace(".", "/"), "", match[2] or match[1])
    elif importer.language.name == "rust":
        for match in re.finditer(r"\buse +crate::((?:\w+::)+)([^;]*)", text):
            yield _Import(match.start(), match[1].replace("::", "/"), match[2])
    else:
        pattern = (
            r"\b(?:import|export|const)\b[\w ,]*\{([^{}]*)\}\s*"
            r"""(?:from\s*|=\s*require\()["']([.@~$][^"']*)"""
        )
        for match in re.finditer(pattern, text):
            specifier = re.sub(r"^[@~]/|^\$|\.[cm]?[jt]sx?$", "", match[2])
            yield _Import(match.start(), specifier, match[1])


def _is_module(specifier: str, importer_path: str, path: str) -> bool:
    """Return whether `specifier`, in the file at `importer_path`, refers to the file at `path`."""
    module = posixpath.splitext(path)[0]
    if posixpath.basename(module) in _PACKAGE_FILES:
        module = posixpath.dirname(module)
    if specifier.startswith("."):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(importer_path), specifier))
        return target in (module, posixpath.splitext(path)[0])
    specifier = specifier.rstrip("/")
    if not f"/{module}".endswith(f"/{specifier}"):
        return False
    # The import root must be an ancestor of the importer, or a source directory of one.
    root = re.sub(r"(?<![^/])(?:src|lib|server)/$", "", module.removesuffix(specifier))
    return importer_path.startswith(root)
