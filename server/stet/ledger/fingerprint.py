"""The fingerprint of a log: a hash of the normalized lines that identify its failure."""

import re
from collections import deque
from functools import cached_property
from io import BytesIO
from itertools import chain, islice
lazy from collections.abc import Iterable, Iterator
lazy from typing import IO

from stet.ledger.anchors import hash_text
from stet.ledger.log_normalization import (
    explains_exit_code,
    get_fuzzy_key,
    is_boilerplate,
    is_distinctive,
    is_failure_line,
    is_library_frame,
    is_noise,
    is_statement,
    is_warning,
    normalize_log_line,
)
from stet.text import sanitize_for_display
lazy from stet.ledger.dsh_fingerprint import compute_dsh_digest
lazy from stet.ledger.masking.masker import Masker

_READ_BLOCK_BYTES = 1 << 18
_MAX_LINE_BYTES = 2000
_MAX_LINES_PER_END = 1000  # failure lines kept from the start of a log, and from its end
_MAX_NUMERIC_VARIANTS = 50  # lines kept of those that differ only in their digits
_MAX_DETAIL_LINES = 8
_HEAD_LINE_COUNT = 500
_TAIL_LINE_COUNT = 40
_FINAL_STATEMENT_COUNT = 3
_LINE_DIGEST_LENGTH = 12
_EXCERPT_LINE_COUNT = 3
_MAX_EXCERPT_LENGTH = 240
_ANSI_ESCAPE_PATTERN = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)"


class LogFingerprint:
    """`digest` is None if the log has no distinctive line.

    `candidate_lines` are its failure lines and final statements, and `significant_lines` are those
    that `digest` covers. Nothing here is masked, so no hash of it may reach the ledger file.
    `sampled_lines` are the start of the log, its failure lines and its end.
    """

    def __init__(
        self, failure_lines: list[str], final_statements: list[str], sampled_lines: list[bytes]
    ) -> None:
        self.candidate_lines = failure_lines + final_statements
        lines_by_key = _select_significant(failure_lines) or _select_significant(final_statements)
        self.significant_lines = list(lines_by_key.values())
        self.digest = _hash_lines(lines_by_key)
        self._line_keys = list(lines_by_key)
        self._sampled_lines = sampled_lines

    @cached_property
    def line_digests(self) -> list[str]:
        """A short hash of each significant line, for comparing a log with a part of it."""
        return [hash_text(key)[:_LINE_DIGEST_LENGTH] for key in self._line_keys]

    @cached_property
    def dsh_digest(self) -> str | None:
        """The fingerprint that dsh-deadend gives the same log."""
        return compute_dsh_digest(map(_decode_line, self._sampled_lines))

    def compute_masked_digest(self, masker: Masker) -> str | None:
        """Return the digest to commit. It equals `digest` if nothing is masked."""
        return _hash_lines(_mask_line(line, masker).lower() for line in self.significant_lines)

    def build_excerpt(self, masker: Masker) -> str | None:
        lines = [_mask_line(line, masker) for line in self.significant_lines[:_EXCERPT_LINE_COUNT]]
        excerpt = sanitize_for_display(" | ".join(lines), _MAX_EXCERPT_LENGTH)
        return masker.mask_text(excerpt) or None

    def contains_excerpt(self, excerpt: str) -> bool:
        """Whether `excerpt` is distinctive and the log contains each of its lines."""
        lines = [line for line in excerpt[:_MAX_LINE_BYTES].split(" | ") if not is_noise(line)]
        truncation_by_key = {get_fuzzy_key(line): line.endswith("…") for line in lines}
        return any(map(is_distinctive, truncation_by_key)) and all(
            self._contains_key(key, is_truncated)
            for key, is_truncated in truncation_by_key.items()
            if not is_boilerplate(key)
        )

    @cached_property
    def _fuzzy_keys(self) -> set[str]:
        return set(map(get_fuzzy_key, self.candidate_lines))

    def _contains_key(self, key: str, is_truncated: bool) -> bool:
        if not is_truncated:
            return key in self._fuzzy_keys
        prefix = key.rpartition(" ")[0]  # the last word may be incomplete
        return any(log_key.startswith(prefix) for log_key in self._fuzzy_keys)


def fingerprint_text(log: str) -> LogFingerprint:
    return fingerprint_stream(BytesIO(log.encode("utf-8", "replace")))


def fingerprint_stream(log: IO[bytes]) -> LogFingerprint:
    """Fingerprint a log of any size in bounded memory."""
    first_lines: list[bytes] = []
    last_lines: deque[bytes] = deque(maxlen=_MAX_LINES_PER_END)
    tail_lines: deque[bytes] = deque(maxlen=_TAIL_LINE_COUNT)
    variants_by_template: dict[bytes, set[bytes]] = {}
    lines = _read_lines(log)
    head_lines = list(islice(lines, _HEAD_LINE_COUNT))
    for line in _extract_failure_lines(chain(head_lines, lines), tail_lines):
        if len(variants_by_template) > 4 * _MAX_LINES_PER_END:
            variants_by_template.clear()
        variants = variants_by_template.setdefault(line.translate(None, b"0123456789"), set())
        if len(variants) < _MAX_NUMERIC_VARIANTS and line not in variants:
            variants.add(line)
            (first_lines if len(first_lines) < _MAX_LINES_PER_END else last_lines).append(line)
    statements = [
        line
        for line in map(_decode_line, tail_lines)
        if not is_noise(line) and is_statement(normalize_log_line(line), min_word_count=3)
    ]
    failure_lines = [_decode_line(line) for line in (*first_lines, *last_lines)]
    is_truncated = len(head_lines) == _HEAD_LINE_COUNT
    sampled_lines = [*head_lines, *first_lines, *tail_lines] if is_truncated else head_lines
    return LogFingerprint(failure_lines, statements[-_FINAL_STATEMENT_COUNT:], sampled_lines)


def _hash_lines(lines: Iterable[str]) -> str | None:
    distinct_lines = sorted(set(lines))
    return "sha256:" + hash_text("\n".join(distinct_lines)) if distinct_lines else None


def _mask_line(line: str, masker: Masker) -> str:
    """Normalization may alter a known secret, and removes most opaque tokens that vary by run."""
    return masker.mask_text(normalize_log_line(masker.mask_secrets(line)))


def _select_significant(lines: list[str]) -> dict[str, str]:
    """Return the lines to hash, keyed by normalized form; none unless one is distinctive."""
    is_pytest_report = any(line.startswith("E  ") for line in lines)
    lines_by_key: dict[str, str] = {}
    for line in lines:
        if is_pytest_report and line.startswith(("FAILED ", "ERROR ")):
            line = line.partition(" - ")[0]  # pytest truncates the rest to the terminal width
        elif is_pytest_report and re.match(r" |\w+ = ", line):
            continue  # source code or a local variable
        if not is_noise(line):
            key = normalize_log_line(line).lower()
            if not is_boilerplate(key):
                lines_by_key.setdefault(key, line)
    return lines_by_key if any(map(is_distinctive, lines_by_key)) else {}


def _extract_failure_lines(lines: Iterable[bytes], tail_lines: deque[bytes]) -> Iterator[bytes]:
    """Yield each line that reports a failure, with its details and its innermost stack frame.

    Also appends every line outside warnings and Python tracebacks to `tail_lines`.
    """
    remaining_detail_count = 0
    follows_colon = False
    skipped_line = b""
    for line, frame_lines in _collapse_tracebacks(_remove_warnings(lines)):
        tail_lines.append(line)
        stripped_line = line.lstrip()
        is_indented = len(stripped_line) < len(line)
        previous_line, skipped_line = skipped_line, b""
        if is_indented and stripped_line.startswith(b"at "):  # a JavaScript or Java stack frame
            if remaining_detail_count and b"node:" not in line and b"java.base/" not in line:
                remaining_detail_count = 0
                yield line
        elif frame_lines or is_failure_line(stripped_line):
            # Just before it exits, a script may describe the failure with no failure keyword.
            if previous_line and explains_exit_code(previous_line, stripped_line):
                yield previous_line
            yield from frame_lines
            yield line
            remaining_detail_count, follows_colon = _MAX_DETAIL_LINES, line.endswith(b":")
        elif remaining_detail_count and (
            is_indented or follows_colon or _is_source_excerpt(stripped_line)
        ):
            remaining_detail_count, follows_colon = remaining_detail_count - 1, False
            yield line
        else:
            remaining_detail_count, skipped_line = 0, line


def _remove_warnings(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Remove warnings and their continuation lines, which vary with caches and versions."""
    warning_indentation: int | None = None
    may_wrap = False
    for line in lines:
        if b"arning" in line and is_warning(line):
            warning_indentation, may_wrap = _measure_indentation(line), b"Warning: " in line
        elif warning_indentation is None:
            yield line
        elif (
            _measure_indentation(line) > warning_indentation
            or _is_source_excerpt(line)
            or (may_wrap and len(line) > 200)
        ):
            may_wrap = False
        else:
            warning_indentation = None
            yield line


def _collapse_tracebacks(lines: Iterable[bytes]) -> Iterator[tuple[bytes, list[bytes]]]:
    """Yield (line, frame lines) for each line outside the frames of a Python traceback.

    The line after a traceback comes with the innermost project frame, or with one empty line if
    all frames are in libraries. Other lines have no frame lines.
    """
    frame_lines: list[bytes] = []
    frame_indentation: int | None = None
    expects_project_source = False
    for line in lines:
        if b'File "' in line and line.lstrip().startswith(b'File "'):
            frame_indentation = _measure_indentation(line)
            expects_project_source = not is_library_frame(line)
            frame_lines = [line] if expects_project_source else frame_lines or [b""]
        elif frame_indentation is None:
            yield line, []
        elif _measure_indentation(line) > frame_indentation:
            if expects_project_source:
                frame_lines.append(line)
            expects_project_source = False
        else:
            yield line, frame_lines
            frame_lines, frame_indentation = [], None


def _measure_indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _is_source_excerpt(line: bytes) -> bool:
    """Whether `line` is source code as compilers quote it: `12 | return n;`."""
    return line[:1].isdigit() and line.lstrip(b"0123456789 ").startswith(b"|")


def _read_lines(log: IO[bytes]) -> Iterator[bytes]:
    """Yield the non-blank lines, truncated and without ANSI escape sequences."""
    escape_pattern = re.compile(_ANSI_ESCAPE_PATTERN)
    partial_line = b""
    block = log.read(_READ_BLOCK_BYTES).lstrip(b"\xef\xbb\xbf\xff\xfe")  # a byte order mark
    while True:
        lines = (partial_line + block.replace(b"\0", b"")).replace(b"\r", b"\n").split(b"\n")
        partial_line = lines.pop()[:_MAX_LINE_BYTES] if block else b""
        for line in lines:
            line = line[:_MAX_LINE_BYTES]
            if line := (escape_pattern.sub(b"", line) if 0x1B in line else line).rstrip():
                yield line
        if not block:
            return
        block = log.read(_READ_BLOCK_BYTES)


def _decode_line(line: bytes) -> str:
    return line.decode(errors="ignore")
