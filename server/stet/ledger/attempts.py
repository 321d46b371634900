"""Determines what a shell line attempted and whether that failed, also if the line hides it."""

import re
from itertools import takewhile

from stet.shell.commands import SimpleCommand
from stet.shell.effects import is_read_only_command
lazy from stet.ledger.fingerprint import LogFingerprint

_FILTER_PROGRAMS = frozenset("awk column fold sed sort tee uniq".split())
# These print the errors of other runs.
_LOG_VIEWER_WORDS = frozenset("dmesg journalctl log logs --log --log-failed".split())
_WAITING_PROGRAMS = frozenset("sleep wait watch".split())
# These report the state of a service or a job, so a repeated call is polling whatever it prints.
_STATUS_QUERY_PATTERN = (
    r"(?:gh (?:pr checks|run (?:view|watch))|glab ci status|kubectl (?:get|wait|rollout status)"
    r"|docker inspect|systemctl (?:status|is-active)|pg_isready|ping|nc -\w*z\w*) "
)
# These pass on the end of their input, which is where a failure is reported.
_PASSTHROUGH_PROGRAMS = frozenset("cat tail tee".split())
_MAX_SEARCHED_LENGTH = 20_000
_FINAL_LINE_COUNT = 3
# Stricter than the lines of a fingerprint, since no exit code confirms the failure.
_FAILURE_REPORT_PATTERN = (
    r"(?m)^[^\w\n]{0,20}(?:(?i:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?[:\]]"
    r"|ERROR |E: |FAIL(?:ED|URE)?\b"
    r"|Traceback \(most|npm (?:ERR!|error)|ERR_PNPM|[\w.]*(?:Error|Exception)(?: \[\w+\])?: "
    r"|not ok \d|error Command failed|CMake Error)"
    r"|: (?:fatal )?error(?: [A-Z]+\d+)?:|: \*\*\* |: (?:command )?not found$|' panicked at "
    r"|: (?:No such file or directory|Permission denied)$|\bBUILD FAIL"
    r"|\b[1-9]\d* (?:failed|failing|failures?|errors?)\b"
)
_SUCCESS_REPORT_PATTERN = r"(?i)\b(?:success\w*|succeeded|passed|passing|0 failures)\b|^ok\b"
# A state that changes by itself.
_TRANSIENT_PATTERN = (
    r"(?i)connection (?:refused|reset)|econn(?:refused|reset)"
    r"|(?:n't|not|failed to|unable to) connect"
    r"|timed out|etimedout|not (?:yet )?(?:ready|up|healthy)\b|\bnot \w+ yet\b|\bpending\b"
    r"|in.progress|still (?:running|starting|waiting|building)|starting up|try again (?:later|in)"
    r"|temporar(?:ily|y (?:failure|error))|\brate.limit|service unavailable"
    r"|bad gateway|no response|waiting for|(?:error|status|http\S*|code):? (?:429|50[234])\b"
)
_TEST_FAILURE_PATTERN = (
    r"(?m)(?i:assert)|^\W*FAIL(?:ED)?\b|^not ok |[✗✘✕✖●]"
    r"|\b[1-9]\d* (?:tests? )?(?:failed|failing)\b"
    r"|(?i:\bexpected\b.*\b(?:got|but|received|actual)\b|\btests?\b.{0,40}\bfailed\b)"
)
_TIMEOUT_EXIT_CODE = 124


class Attempt:
    """The `commands` that do a line's work: not its `cd`, its filters or its `echo $?`."""

    def __init__(self, line_commands: list[SimpleCommand]) -> None:
        self._line_commands = line_commands
        self.commands = _select_working_commands(line_commands)

    @property
    def hides_exit_code(self) -> bool:
        """Whether the line neither exits with the last command's exit code nor prints it."""
        return not self.commands[-1].determines_exit_code and not self._prints_own_exit_code()

    def resolve_outcome(self, exit_code: int, output: str) -> tuple[int | None, str]:
        """Return the exit code and output of `commands`, given those of the line.

        The exit code is None if only the output shows the failure.
        """
        if exit_code != 0 or all(command.determines_exit_code for command in self.commands):
            return exit_code, output
        if self._prints_exit_code():
            earlier_output, _, last_line = output.rstrip().rpartition("\n")
            if numbers := re.findall(r"(?<!\d)\d{1,3}(?!\d)", last_line[-200:]):
                if int(numbers[0]) != 0:
                    return int(numbers[0]), earlier_output
                if self._prints_own_exit_code():
                    return 0, earlier_output
        return None if self._has_failure_report(output) else 0, output

    def confirms_success(self, line: str, output: str) -> bool:
        """False if `line` may have dropped the error, and `output` reports no success."""
        if not self.hides_exit_code:
            return True
        command = self.commands[-1]
        later_commands = self._line_commands[self._line_commands.index(command) + 1 :]
        is_redirected = bool(command.output_paths) or re.search(r"> ?/dev/null", line) is not None
        is_output_complete = not is_redirected and all(
            later_command.program in _PASSTHROUGH_PROGRAMS
            for later_command in takewhile(lambda item: item.operator == "|", later_commands)
        )
        final_text = "\n".join(output.strip().splitlines()[-_FINAL_LINE_COUNT:])
        return is_output_complete or re.search(_SUCCESS_REPORT_PATTERN, final_text) is not None

    def is_polling(self, exit_code: int | None, output: str, fingerprint: LogFingerprint) -> bool:
        """Whether the line waits for a state that changes without any edit."""
        lines = fingerprint.significant_lines or output.strip().splitlines()[-_FINAL_LINE_COUNT:]
        return (
            exit_code == _TIMEOUT_EXIT_CODE
            or any(command.program in _WAITING_PROGRAMS for command in self._line_commands)
            or all(map(_is_status_query, self.commands))
            or re.search(_TRANSIENT_PATTERN, "\n".join(lines)[:_MAX_SEARCHED_LENGTH]) is not None
        )

    def _prints_exit_code(self) -> bool:
        command = self._line_commands[-1]
        text = command.layers[0]
        return command.only_prints and ("$?" in text or "PIPESTATUS" in text)

    def _prints_own_exit_code(self) -> bool:
        return self._prints_exit_code() and self.commands == self._line_commands[-2:-1]

    def _has_failure_report(self, output: str) -> bool:
        if all(
            is_read_only_command(command) or not _LOG_VIEWER_WORDS.isdisjoint(command.words)
            for command in self.commands
        ):
            return False
        text = re.sub(r"\x1b\[[\d;]*m|\r", "", output[-_MAX_SEARCHED_LENGTH:])
        for line in reversed(text.strip().split("\n")[-_FINAL_LINE_COUNT:]):
            if re.search(_FAILURE_REPORT_PATTERN, line):
                return True
            if re.search(_SUCCESS_REPORT_PATTERN, line) and not re.search(r"\bnot\b", line):
                # A summary that counts failures may precede the one that counts successes.
                return re.search(r"\b[1-9]\d* (?:failed|failing)\b", text) is not None
        return re.search(_FAILURE_REPORT_PATTERN, text) is not None


def is_test_failure(fingerprint: LogFingerprint) -> bool:
    """Whether the log reports failed tests, which depend on more files than it names."""
    return any(re.search(_TEST_FAILURE_PATTERN, line) for line in fingerprint.candidate_lines)


def _is_status_query(command: SimpleCommand) -> bool:
    return re.match(_STATUS_QUERY_PATTERN, " ".join([*command.words, ""])) is not None


def _select_working_commands(commands: list[SimpleCommand]) -> list[SimpleCommand]:
    """Keep each command that may have an effect, and the commands that pipe their output to it."""
    selected_commands: list[SimpleCommand] = []
    is_input = False
    for command in reversed(commands):
        is_filter = command.operator == "|" and command.program in _FILTER_PROGRAMS
        writes_file = command.only_prints and bool(command.output_paths)
        is_selected = is_input or writes_file or not (is_filter or is_read_only_command(command))
        if is_selected:
            selected_commands.append(command)
        is_input = is_selected and command.operator == "|"
    return selected_commands[::-1] or commands
