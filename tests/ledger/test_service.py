"""Pins the JSON of the service, which is the result of `--json` and of the LSP commands."""

from io import BytesIO

import pytest

from stet.errors import UsageError
from stet.ledger import service

LOG = "/home/a/app/main.c:3:10: error: 'count' undeclared"
VIEW_KEYS = {"id", "title", "status", "effectiveStatus", "decayed", "doubts", "checks", "entry"}


@pytest.fixture
def directory(plain_project):
    plain_project.write("Makefile", "all:\n")
    return str(plain_project.root)


def record_make_failure(directory, **arguments):
    return service.record_dead_end(
        directory, title="make fails", command="make", anchors=["Makefile"], **arguments
    )


def test_record_computes_id_and_fingerprint_of_ledger_version_1(directory):
    entry = record_make_failure(directory, symptom=LOG)["entry"]
    assert entry["id"] == "dd_bdd6e774979d"
    assert entry["fingerprint"] == (
        "sha256:df8a4b66e89d225bea402bb7a17b3a6f1327ffe35a33d332865908047377f563"
    )


def test_results_have_documented_keys(directory):
    result = record_make_failure(directory)
    assert result.keys() == {"ok", "id", "recurrence", "entry"}
    view, errors = service.show_dead_end(directory, result["id"])
    assert (view.keys(), errors) == (VIEW_KEYS, [])
    anchor_hash = result["entry"]["anchors"][0]["hash"]
    assert view["checks"] == [
        {"path": "Makefile", "state": "unchanged", "was": anchor_hash, "now": anchor_hash}
    ]
    match = view | {"strength": 2, "reasons": ["same command"], "blocking": True}
    assert service.check_attempt(directory, command="make") == {
        "verdict": "blocked",
        "matches": [match],
        "related": [],
        "errors": [],
    }
    (row,), _ = service.list_dead_ends(directory)
    assert (row["status"], row["doubts"], row["anchors"][0]["state"]) == ("active", [], "unchanged")
    assert service.summarize_ledger(directory).keys() == {
        *("root", "ledger", "total", "active", "suspect", "retired", "undecayable"),
        *("oldest", "newest", "attention", "errors"),
    }


def test_log_as_path_stream_or_text_gives_same_verdict(plain_project, directory):
    record_make_failure(directory, log=str(plain_project.write("build.log", LOG)))
    for arguments in ({"symptom": LOG}, {"log": BytesIO(LOG.encode()), "symptom": "ignored"}):
        assert service.check_attempt(directory, **arguments)["verdict"] == "blocked"


def test_declined_request_is_a_result(plain_project, directory):
    entry_id = record_make_failure(directory)["id"]
    duplicate = record_make_failure(directory)
    assert (duplicate["ok"], duplicate["reason"]) == (False, "duplicate")
    (plain_project.root / "Makefile").unlink()
    retest = service.verify_dead_end(directory, entry_id, still_fails=True, now_works=False)
    assert (retest["ok"], retest["reason"]) == (False, "missing-anchors")


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (service.check_attempt, {"log": "absent.log"}, "cannot read absent.log"),
        (service.check_attempt, {"command": "make", "shell": "fish"}, "not 'fish'"),
        (service.record_dead_end, {"title": " "}, "title"),
        (service.record_dead_end, {"title": "a", "why": "x" * 100_001, "unanchored": True}, "why"),
        (service.verify_dead_end, {"entry_id": "a", "still_fails": True, "now_works": True}, "one"),
        (service.list_dead_ends, {"status": "stale"}, "not 'stale'"),
        (service.merge_ledgers, {"sources": {}}, "at least one"),
    ],
)
def test_invalid_argument_raises_usage_error(directory, function, arguments, message):
    with pytest.raises(UsageError, match=message):
        function(directory, **arguments)
