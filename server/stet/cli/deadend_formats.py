"""Formats the results of `stet deadend` as lines of text. The caller sanitizes each line."""

lazy import shlex
lazy from collections.abc import Iterator

from stet.ledger.formatting import format_anchor_field, format_entry_summary, format_field
from stet.ledger.models import MASK, JsonObject
from stet.text import format_count

_HEADINGS_BY_VERDICT = frozendict(
    clear="clear: no recorded dead end applies",
    blocked="blocked: this failed before, and nothing that it depends on has changed",
    suspect="suspect: this failed before, but the evidence has changed, so try it again",
)


def format_check_result(result: JsonObject) -> Iterator[str]:
    yield _HEADINGS_BY_VERDICT[result["verdict"]]
    for match in result["matches"]:
        yield ""
        yield from format_entry_summary(match)
        yield format_field("matched by", match["reasons"])
    if result["verdict"] == "suspect":
        yield ""
        yield "Afterwards: stet deadend verify ID --still-fails (or --now-works)"
    if result["related"]:
        yield ""
        yield "Related:"
        for match in result["related"]:
            yield f"  {match['id']}  {match['title']} ({match['reasons'][0]})"


def format_status_result(result: JsonObject) -> Iterator[str]:
    counts = ", ".join(f"{result[state]} {state}" for state in ("active", "suspect", "retired"))
    yield f"{result['ledger']}: {counts}"
    for item in result["attention"]:
        yield f"  {item['id']}  {item['title']}"
        yield f"    {item['why']}"


def format_record_result(result: JsonObject) -> Iterator[str]:
    entry = result["entry"]
    yield f"Recorded {entry['id']}{' again' if result['recurrence'] else ''}: {entry['title']}"
    yield format_anchor_field([anchor["path"] for anchor in entry["anchors"]])
    if entry["excerpt"]:
        yield format_field("output", entry["excerpt"])


def format_declined_result(result: JsonObject) -> Iterator[str]:
    yield f"stet: not recorded: {result['message']}"
    if result["reason"] == "duplicate":
        yield "After a retest use `stet deadend verify`; to replace it, --force."
    elif result["reason"] == "no-anchors":
        options = [f"--anchor {shlex.quote(path)}" for path in result["suggestions"]]
        yield f"Try: {' '.join(options) or '--anchor PATH'}"
        yield "If it depends on no file, --unanchored records an entry that never expires."


def format_verify_result(result: JsonObject) -> Iterator[str]:
    is_retired = result["outcome"] == "now-works"
    yield f"{result['id']} {'is retired' if is_retired else 'blocks until an anchor changes'}"
    if not is_retired and MASK in (result["entry"]["normalized"] or ""):
        yield "Its command is masked, so it blocks only on a machine where it was recorded."


def format_init_result(result: JsonObject) -> Iterator[str]:
    yield f"{'Set up' if result['created'] else 'Already set up:'} {result['path']}"
    yield "Commit .deadend/ to share what failed."


def format_merge_result(result: JsonObject) -> Iterator[str]:
    yield ", ".join(f"{result[key]} {key}" for key in ("added", "updated", "unchanged", "total"))


def format_gc_result(result: JsonObject) -> Iterator[str]:
    kept_entries = format_count(result["entriesAfter"], "dead end")
    keep_verb, drop_verb = ("Would keep", "drop") if result["dryRun"] else ("Kept", "dropped")
    sizes = f"{result['bytesBefore']:,} bytes to {result['bytesAfter']:,}"
    yield f"{keep_verb} {kept_entries} and {drop_verb} {result['dropped']} ({sizes})"
    if result["masked"]:
        masked_entries = format_count(result["masked"], "dead end")
        yield f"{'Would mask' if result['dryRun'] else 'Masked'} text in {masked_entries}."
        yield "git's history keeps what was committed: replace any real secret that was in it."
