"""The hover that shows the lost code of a finding."""

import re

from lsprotocol import types

from stet.analysis.models import Rule
from stet.lsp.buffer_text import replace_surrogates
from stet.lsp.diagnostics.scheduler import DiagnosticScheduler
from stet.lsp.line_index import Position, build_range
from stet.lsp.session import ServerSession
from stet.syntax.languages import get_language
from stet.text import format_count

_MAX_LINES = 200
_MAX_CHARACTERS = 20_000


async def build_hover(
    session: ServerSession, scheduler: DiagnosticScheduler, position: Position
) -> types.Hover | None:
    if scheduler.is_outdated:
        await scheduler.flush_events()
    findings = [
        finding
        for finding in scheduler.findings
        if finding.summary.lost_text and finding.has_common_line(position, position)
    ]
    if not findings:
        return None
    # The other rules name the lost code more precisely than `shrink`.
    finding = min(findings, key=lambda finding: finding.summary.code == Rule.SHRINK)
    formats = session.get_client_capability("text_document.hover.content_format") or ()
    markdown = types.MarkupKind.Markdown
    markup_kind = markdown if markdown in formats else types.MarkupKind.PlainText
    text = _format_lost_code(finding.summary.lost_text, scheduler.state.path, markup_kind)
    contents = types.MarkupContent(kind=markup_kind, value=text)
    return types.Hover(contents=contents, range=build_range(finding.start, finding.end))


def _format_lost_code(lost_text: str, path: str, markup_kind: types.MarkupKind) -> str:
    lines = lost_text[:_MAX_CHARACTERS].split("\n")[:_MAX_LINES]
    code = replace_surrogates("\n".join(lines))
    if markup_kind is types.MarkupKind.Markdown:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
        code = f"{fence}{get_language(path).name}\n{code}\n{fence}"
    omitted_count = lost_text.count("\n") + 1 - len(lines)
    footer = f"\n\nAnd {format_count(omitted_count, 'more line')}." if omitted_count else ""
    return f"stet: the lost code\n\n{code}{footer}"
