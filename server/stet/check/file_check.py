"""The check pipeline: scope test, analysis, filters. A clean change loads neither store nor git."""

lazy from collections.abc import Sequence

from stet.analysis.analyzer import AnalysisResult, analyze_change
from stet.analysis.source import TextChange
from stet.check.filters import ORIGIN_PROFILES, ChangeOrigin, FilterContext, FindingKey
from stet.check.scope import check_file_size, is_binary_file, is_in_scope
from stet.text import is_generated
lazy from stet.analysis.models import Finding
lazy from stet.analysis.notebook import analyze_notebook
lazy from stet.check.related_changes import RelatedChanges
lazy from stet.workspace import Workspace


def check_file(
    workspace: Workspace,
    path: str,
    old_text: str | None,
    new_text: str,
    origin: ChangeOrigin,
    *,
    related_changes: RelatedChanges | None = None,
    active_keys: frozenset[FindingKey] = frozenset(),
    former_path: str = "",
    seen_text: str | None = None,
) -> AnalysisResult:
    """Return the findings to report for a change to `path`. `old_text` is None for a new file.

    `origin` selects the rules and filters. Code that moved to one of `related_changes` is not
    reported. `active_keys` are the findings that stay visible during `ChangeOrigin.TYPING`.
    Acceptances recorded under `former_path` apply too. `seen_text` is the text that the author of
    the change last read or wrote.

    The result is empty for a file that is out of scope, binary or generated. Raises
    UncheckedError if `new_text` is too large.
    """
    settings = workspace.settings
    # The old text decides whether the file is generated, so adding the header hides nothing.
    if (
        not is_in_scope(path, settings)
        or is_binary_file(path, old_text, new_text)
        or is_generated(old_text or new_text)
    ):
        return AnalysisResult(TextChange(path, "", ""))
    check_file_size(len(new_text))
    change = TextChange(path, old_text, new_text)
    profile = ORIGIN_PROFILES[origin]
    context = FilterContext(workspace, change, related_changes, active_keys, former_path)
    rules = profile.select_rules(context)
    analyze = analyze_notebook if path.endswith(".ipynb") else analyze_change
    result = analyze(
        change,
        settings,
        rules,
        trust_new_allow=profile.trust_new_allow,
        project=related_changes,
        seen_text=seen_text,
    )

    def apply_filters(findings: Sequence[Finding]) -> Sequence[Finding]:
        for apply_filter in profile.filters:
            if findings:
                findings = apply_filter(findings, context)
        return findings

    return result.select_findings(apply_filters)
