from stet.analysis.placeholders.detector import find_placeholders
from stet.analysis.source import TextChange
from stet.settings import Settings
from tests.analysis.wordings import generate_wording_cases

KNOWN_ERRORS = [
    # False negatives.
    "no edits in this region",
    "adding and removing items works the same, so I've skipped it",
    "mantenha o que já existe",
    "all of this is as you left it",
    "several more methods",
    "the existing implementation is fine",
    "do not modify the methods here",
    "current add and remove methods",
    "(hidden)",
    "beyond this point nothing changes",
    # False positives.
    "Other operations: see the admin module",
    "Plugins register extra methods here",
    "diğer metotlar üst sınıftan geliyor",
    "the previous methods leaked listeners",
    "the old code assumed a single tab",
]


def test_detector_labelled_wordings_has_only_known_errors():
    misclassified = []
    for case in generate_wording_cases():
        change = TextChange(case["path"], case["old"], case["new"])
        is_flagged = bool(find_placeholders(change, Settings(), trust_new_allow=True))
        if is_flagged != (case["expect"] == "flag"):
            misclassified.append(case["id"])
    assert misclassified == KNOWN_ERRORS
