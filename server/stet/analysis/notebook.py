"""Analyzes a Jupyter notebook cell by cell, and locates the findings in its JSON text."""

import json
import re
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain

from stet.analysis.analyzer import AnalysisResult, analyze_change
from stet.analysis.models import ALL_RULES, Finding, LostCode, ProjectView, Rule
from stet.analysis.rules.changed_lines import get_content_span
from stet.analysis.source import SourceText, TextChange
from stet.diff.edits import TextEdit
from stet.diff.lines import get_significant_lines
from stet.settings import Settings

# Cells share their names, and code moves between them, so these rules see all cells together.
_WHOLE_NOTEBOOK_RULES = frozenset(
    {Rule.SHRINK, Rule.DROPPED_DEFINITION, Rule.DROPPED_CONTENT, Rule.WEAKENED_TEST}
)
_EXTENSIONS_BY_KERNEL = frozendict(julia=".jl", r=".r", R=".r", scala=".scala")


@dataclass(frozen=True)
class Cell:
    """`segments` are the strings of its `source`, which has the offsets `span` in the JSON text."""

    cell_id: str
    file_extension: str  # Selects the cell's language.
    segments: Sequence[str]
    span: tuple[int, int]

    @property
    def source(self) -> str:
        return "".join(self.segments)


@dataclass(frozen=True)
class Notebook:
    code_extension: str
    cells: list[Cell]


def parse_notebook(text: str) -> Notebook | None:
    """Return None if `text` is not a notebook. A cell without an id gets "cell-INDEX"."""
    try:
        document = json.loads(text)
        metadata = document.get("metadata", {})
        kernel_extension = _EXTENSIONS_BY_KERNEL.get(
            metadata.get("kernelspec", {}).get("language"), ".py"
        )
        extension = str(metadata.get("language_info", {}).get("file_extension", kernel_extension))
        sources = _iterate_source_values(text)
        cells = []
        for index, cell in enumerate(document["cells"]):
            source = cell["source"]
            span = next(span for span, value in sources if value == source)
            segments = (
                [source] if isinstance(source, str) else [str.__str__(item) for item in source]
            )
            cell_extension = extension if cell.get("cell_type", "code") == "code" else ".md"
            cells.append(Cell(str(cell.get("id", f"cell-{index}")), cell_extension, segments, span))
    except ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError:
        return None
    return Notebook(extension, cells)


def analyze_notebook(
    change: TextChange,
    settings: Settings,
    rules: Set[Rule] = ALL_RULES,
    *,
    trust_new_allow: bool = True,
    project: ProjectView | None = None,
    seen_text: str | None = None,
) -> AnalysisResult:
    """Like `analyze_change`. A text that is not a valid notebook is analyzed as JSON."""

    def analyze_part(
        part: TextChange, part_rules: Set[Rule], seen_text: str | None = None
    ) -> AnalysisResult:
        return analyze_change(
            part, settings, part_rules, trust_new_allow=trust_new_allow, seen_text=seen_text
        )

    old, new = parse_notebook(change.old.text) or Notebook("", []), parse_notebook(change.new.text)
    if new is None:
        return analyze_part(change, rules, seen_text)

    def analyze_cells(
        old_cells: list[Cell],
        cells: list[Cell],
        part_rules: Set[Rule],
        seen_text: str | None = None,
    ) -> AnalysisResult:
        extension = cells[0].file_extension if cells else new.code_extension
        part = TextChange(change.path + extension, _join_sources(old_cells), _join_sources(cells))
        return _locate_result(analyze_part(part, part_rules, seen_text), change, old_cells, cells)

    results = []
    for old_cell, cell in _pair_changed_cells(old.cells, new.cells):
        if (
            old_cell
            and Rule.CORRUPT_TEXT in rules
            and settings.rule_levels.get(Rule.CORRUPT_TEXT) != "off"
            and (finding := _find_joined_lines(change, old_cell, cell))
        ):
            results.append(AnalysisResult(change, [finding]))
            continue
        cell_rules = rules - _WHOLE_NOTEBOOK_RULES
        if re.search(r"(?m)^\s*[%!]|\?$", cell.source):
            cell_rules -= {Rule.BROKEN_SYNTAX}  # IPython's syntax.
        results.append(analyze_cells([old_cell] if old_cell else [], [cell], cell_rules))
    if not any(result.findings for result in results):
        seen = parse_notebook(seen_text or "")
        seen_source = _join_sources(_list_code_cells(seen)) if seen else None
        whole_rules = rules & (_WHOLE_NOTEBOOK_RULES | {Rule.STALE_OVERWRITE})
        results.append(
            analyze_cells(_list_code_cells(old), _list_code_cells(new), whole_rules, seen_source)
        )
    return AnalysisResult(
        change,
        chain.from_iterable(result.findings for result in results),
        lambda: chain.from_iterable(result.notices for result in results),
    )


def _iterate_source_values(text: str) -> Iterator[tuple[tuple[int, int], object]]:
    decoder = json.JSONDecoder()
    for match in re.finditer(r'(?<!\\)"source"\s*:\s*', text):
        value, end = decoder.raw_decode(text, match.end())
        yield (match.end(), end), value


def _list_code_cells(notebook: Notebook) -> list[Cell]:
    return [cell for cell in notebook.cells if cell.file_extension != ".md"]


def _join_sources(cells: list[Cell]) -> str:
    return "\n".join(cell.source for cell in cells)


def _pair_changed_cells(
    old_cells: list[Cell], cells: list[Cell]
) -> Iterator[tuple[Cell | None, Cell]]:
    """Pair each changed cell with the old cell that shares most lines, or else has its id."""
    old_sources, sources = ({cell.source for cell in items} for items in (old_cells, cells))
    candidates = {index: cell for index, cell in enumerate(old_cells) if cell.source not in sources}
    for cell in cells:
        if cell.source in old_sources:
            continue
        lines = get_significant_lines(cell.source)
        scores = {
            index: (len(lines & get_significant_lines(other.source)), other.cell_id == cell.cell_id)
            for index, other in candidates.items()
            if other.file_extension == cell.file_extension
        }
        index = max(scores, key=scores.__getitem__, default=None)
        yield (candidates.pop(index) if index is not None and any(scores[index]) else None), cell


def _find_joined_lines(change: TextChange, old_cell: Cell, cell: Cell) -> Finding | None:
    """Find segments that lost their line feeds, which joins the lines of the cell."""

    def is_joined(item: Cell) -> bool:
        return len(item.segments) > 1 and not any("\n" in segment for segment in item.segments)

    if not is_joined(cell) or is_joined(old_cell):
        return None
    return Finding(
        Rule.CORRUPT_TEXT,
        change.new,
        *get_content_span(change.new, _map_lines(change.new, [cell])[0]),
        summary="The lines of this cell lost their line feeds.",
        edits=[_build_source_edit(change.new, cell, "\n".join(cell.segments))],
    )


def _locate_result(
    result: AnalysisResult, change: TextChange, old_cells: list[Cell], cells: list[Cell]
) -> AnalysisResult:
    """Convert the result for the sources of `cells` to the offsets of the notebook's `change`."""

    def locate_findings(
        findings: Sequence[Finding], build_repair: Callable[[], str | None]
    ) -> Iterator[Finding]:
        if not findings:
            return
        old_indexes, new_indexes = _map_lines(change.old, old_cells), _map_lines(change.new, cells)
        source = build_repair()
        # The first finding has the repair of the whole cell, because edits must not overlap.
        edits = None if source is None else [_build_source_edit(change.new, cells[0], source)]
        for finding in findings:
            lost_indexes = sorted({old_indexes[index] for index in finding.lost_line_indexes})
            yield Finding(
                finding.rule,
                change.new,
                *get_content_span(change.new, new_indexes[finding.line - 1] if cells else 0),
                summary=finding.summary,
                lost_code=LostCode(change.old, lost_indexes, finding.lost_names, finding.lost_lines)
                if lost_indexes
                else None,
                edits=edits,
            ).copy_with_severity(finding.severity)
            edits = edits and []

    def build_repair() -> str | None:
        repair = result.build_repair() if len(cells) == 1 else None
        return repair.text if repair else None

    return AnalysisResult(
        change,
        locate_findings(result.findings, build_repair),
        lambda: locate_findings(result.notices, lambda: None),
    )


def _map_lines(notebook: SourceText, cells: list[Cell]) -> list[int]:
    """Return the index of the JSON line for each line of the joined sources of `cells`."""
    line_indexes = []
    for cell in cells:
        first_index, last_index = map(notebook.get_line_index, cell.span)
        line_count = cell.source.count("\n") + 1
        line_indexes += [
            max(min(first_index + 1 + index, last_index - 1), first_index)
            for index in range(line_count)
        ]
    return line_indexes


def _build_source_edit(notebook: SourceText, cell: Cell, source: str) -> TextEdit:
    """Replace the cell's `source` value, in the layout that it has."""
    text = notebook.text[slice(*cell.span)]
    value = re.findall(r".*\n|.+", source) if text.startswith("[") else source
    match = re.fullmatch(r"(?s)\[(\r?\n\s*).*?(\r?\n\s*)\]", text)
    if not match:
        return TextEdit(*cell.span, json.dumps(value, ensure_ascii=False))
    items = f",{match[1]}".join(json.dumps(line, ensure_ascii=False) for line in value)
    return TextEdit(*cell.span, f"[{match[1]}{items}{match[2]}]")
