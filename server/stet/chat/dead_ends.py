"""`/deadends`: lists and shows entries, and promotes an observed one."""

from stet.ledger.formatting import format_entry_details, format_entry_list, format_ledger_errors
from stet.ledger.service import list_dead_ends, record_dead_end, show_dead_end
from stet.text import sanitize_for_display


def run_deadends(directory: str, words: list[str]) -> str | None:
    """Return the command's output, or None if `words` are not a valid argument."""
    errors: list[str] = []
    match words[1:] if words[:1] == ["list"] else words:
        case [] | ["--all"] | ["--observed"]:
            rows, errors = list_dead_ends(
                directory, include_retired="--all" in words, observed="--observed" in words
            )
            lines = format_entry_list(rows)
            if rows and "--observed" in words:
                lines.append("`/deadends record ID [TITLE]` adds one to the committed ledger.")
        case ["--status", status]:
            rows, errors = list_dead_ends(directory, status=status)
            lines = format_entry_list(rows)
        case ["show", entry_id]:
            details, errors = show_dead_end(directory, entry_id)
            lines = format_entry_details(details)
        case ["record", "--from", entry_id, *title_words] | ["record", entry_id, *title_words]:
            lines = [_promote_entry(directory, entry_id, " ".join(title_words))]
        case _:
            return None
    return "\n".join([*format_ledger_errors(errors), *lines])


def _promote_entry(directory: str, observed_id: str, title: str) -> str:
    result = record_dead_end(directory, observed_id=observed_id, title=title)
    if result["ok"]:
        return sanitize_for_display(f"Recorded {result['id']}: {result['entry']['title']}")
    return sanitize_for_display(f"stet: not recorded: {result['message']}")
