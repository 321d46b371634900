"""Classifies log lines, and removes the parts of them that vary between runs."""

import re

from stet.text import normalize_unicode

# For `bytes.translate`: replaces every byte that is not part of a word with a space.
_WORD_BYTES_TABLE = bytes(
    byte if bytes([byte]).isalpha() or byte in b"_'/" else 32 for byte in range(256)
)
_FAILURE_WORDS = frozenset(
    b"abort aborted actual assert assertion can't cannot conflict couldn't denied err expected "
    b"fail failed failing fails failure fatal fault forbidden illegal incompatible invalid killed "
    b"missing not panic panicked received refused rejected timed timeout unable unauthorized "
    b"undefined unexpected unknown unmet unrecognized unresolved unsupported".split()
)
_ERROR_PATTERN = rb"(?<!/)(?<!-w)(?:error|exception)s?(?![\w/]|\.\w)"  # not -Werror or error.c
_FAILURE_PREFIXES = (b"E  ", *(symbol.encode() for symbol in "✗✘✕✖×●"))

# Words that any failure may use. The fingerprint omits a line that has no other word.
_BOILERPLATE_WORDS = frozenset(
    "a aborted aborting above all an and are at attempt be because been build but call "
    "child cmd code collect2 collected collection command compilation compile complete "
    "completed could deselected details did dir due during e elifecycle err error errored "
    "errors exception execution exit exited exiting fail failed failing failure failures "
    "fatal file files finished for found from generated gmake has have help in info is it "
    "item items job jobs last ld lifecycle log make more most n ninja non nonzero not "
    "note npm occurred of ok on one oops out output passed path please previous problem "
    "process recent remade result retrying returned run running script see skipped "
    "something status step stop stopped subcommand subprocess successfully suite suites "
    "summary target task terminated test tests the there this to total traceback try "
    "unexpected unfinished unknown waiting warning warnings was went were while with "
    "wrong xfailed yarn zero".split()
)
# Causes that are part of a fingerprint, but are too common to identify a failure alone.
_COMMON_CAUSE_WORDS = frozenset(
    "access assertionerror connection core denied dependency directory dumped eresolve "
    "fault internal interrupted killed memory no operation or permission refused resolve "
    "segmentation server signal such timed timeout tree unable".split()
)

_NOISE_PATTERN = (
    # Warnings, advice and progress.
    r"(?i)^\W*(?:npm |yarn |gyp )?(?:warn(?:ing)?|notice|deprecat\w+|hint|info|debug)\b"
    r"|: (?:\w*warning|note): |^\s*= (?:note|help): (?:for |this |run )"
    r"|^\s*note: (?:run|this|some)"
    r"|^\s*(?:compiling|checking|downloading|downloaded|collecting|installing|building|running"
    r"|fetching|updating|resolving|preparing|getting|processing|using|looking|locking|adding"
    r"|starting|loading|requirement already|added \d|finished)\b(?!.*(?:error:|failed:))"
    # Tests that did not fail, and counts of tests.
    r"|\.\.\. (?:ok|ignored)$|(?-i:\b(?:PASS(?:ED)?|SKIPPED)\b)|^\s*(?:ok |[✓✔])|\[ *\d+%\]$"
    r"|^test result:|^found \d+ errors?\b|^errors +files|^\s*[=_!-]{3,}|^[\s\d|^~.-]*$"
    # The environment, and references to further information.
    r"|^\s*(?:platform|rootdir|plugins|cachedir|configfile)\b|^node\.js v|(?:entering|leaving) dir"
    r"|complete log|full report|log files were|_logs[/\\]|for more (?:information|details)"
    r"|detailed explanations|^\s*(?:>|\$) \S+@\S|ignored the following"
    r"|^\s*throw |^node:|[\s(]node:[\w/]+:\d|^\s*duration\w*:|\.rcgu\.o"
    r"|^npm (?:err!|error) (?:gyp (?:info|err! (?:system|cwd|node|command|stack +at))"
    r"|a |syscall |errno |cwd |node |npm +v|\w* +at |while resolving|notsup actual)"
    # Text that package managers print for every failure.
    r"|not a problem with|likely additional logging|did not run successfully"
    r"|(?:lines|end) of output|metadata-generation-failed|generating package metadata"
    r"|^error: could not compile|to rerun pass"
)
_FILE_SUFFIX = r"(?:\.[A-Za-z]\w{0,9}|[Mm]akefile|Dockerfile|<\w+>|\bsh)"
_POSITION = r"(?::\[\d+,\d+\]|(?:: ?\d+(?=:)|:\d+)+|\(\d+(?:,\d+)?\))"
_PATH_ROOT = r"(?<![\w.@/\\:<*-])(?:file://|[A-Za-z]:|~)?[/\\](?![/\\ ])"
_ABSOLUTE_PATH = _PATH_ROOT + r"""[^\s:'"`()<>,;]*"""
# Directory names may contain spaces. So may the last component, if a quote ends it.
_PATH_WITH_SPACES = (
    _PATH_ROOT + r"""(?:(?:[\w-]+ ){0,2}[^\s/\\:'"]+[/\\])++(?:[\w -]{1,80}(?=['"`’]))?"""
)
_DIRECTORY_PREFIX = r"""(?i:\b(?:in|at|from|(?<!or )directory|path|location|cwd|dir):? ['"]?|\()"""
# (pattern, replacement), applied in this order.
_SUBSTITUTIONS = (
    (r"[‘’`]", "'"),
    (r"\\\\(?=\w)", r"\\"),
    (r"^npm (?:ERR!|error)", "npm error"),
    (r"^g?make(?:\[\d+\])?: (?:\*\*\* (?:\[.*\] )?)?", "make: "),
    (r"^(?:/usr/bin/)?[\w-]*ld(?:\.\w+)?: ", "ld: "),
    (r"^\s*\d+ +\|", "|"),
    (r" \(from versions: .*", ""),
    (r"(://[^\s?]*)\S*", r"\1"),
    (r"\d{4}[-/]\d\d[-/]\d\d(?:[T _]?\d\d[:_]\d\d[:_]\d\d(?:[._,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?", ""),
    (r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?\b", ""),
    (r"(?i)\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b(?:0x[\da-f]{5,}|[\da-f]{12,})\b", "N"),
    (r"\+0x[\da-f]+", ""),
    (r"\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,}\b", "N"),
    # Temporary names, as Python, mktemp, gcc, rustc and pip generate them.
    (r"\b(?:tmp\.?(?=[a-z]*[\dA-Z_]|[a-z]{8}\b)\w{6,10}|cc\w{6}(?=\.[os]\b)|rustc\w{6})\b", "tmp"),
    (r"\b(pip-[a-z-]+-)\w{8}\b", r"\1N"),
    # A source location keeps its file name, and loses its directories, line and column.
    (rf"""(?<![^\s("'])(?!\w+://)[^\s("']*[/\\]"""
     rf"""(?=[^\s/\\]*?{_FILE_SUFFIX}(?::|\(\d|", line))""", ""),
    (rf"({_FILE_SUFFIX}){_POSITION}(?: -(?= error))?:?", r"\1:"),
    (r"(?i)\b(line|row|col|column|position|char|pid|process|thread|node)[ :=#]{1,2}\d+\b", r"\1 N"),
    (r"(?<=') \(\d+\)|(?<=\w)\[\d+\](?=:)|==\d+==", ""),
    (r"(?i)\b\d+(?:\.\d+)? ?(?:[mµun]?s|secs?|seconds?|m|mins?|minutes?|[kmgt]i?b|bytes?)\b", "N"),
)  # fmt: skip


def is_failure_line(line: bytes) -> bool:
    """Whether `line` has a failure keyword. It must be fast: it runs on every line of a log."""
    lowercase_line = line.lower()
    if (b"error" in lowercase_line or b"exception" in lowercase_line) and re.search(
        _ERROR_PATTERN, lowercase_line
    ):
        return True
    return (
        b"no such" in lowercase_line
        or b"*** " in line
        or line.startswith(_FAILURE_PREFIXES)
        or not _FAILURE_WORDS.isdisjoint(lowercase_line.translate(_WORD_BYTES_TABLE).split())
    )


def is_warning(line: bytes) -> bool:
    return re.search(rb"^\s*warning(?:\[\w+\])?: |:\d+: \w*[Ww]arning: ", line) is not None


def is_library_frame(frame: bytes) -> bool:
    return re.search(rb'-packages|/lib/python|\\Lib\\|"<|setup\.py"', frame) is not None


def explains_exit_code(previous_line: bytes, line: bytes) -> bool:
    """Whether `line` reports an exit code, and `previous_line` is a message, not a command."""
    if not re.search(rb"(?i)(?:\] error|exit(?:ed with)? (?:code|status):?) \d+\.?$", line):
        return False
    return b" -" not in previous_line and is_statement(
        previous_line.decode(errors="ignore"), min_word_count=2
    )


def is_noise(line: str) -> bool:
    return re.search(_NOISE_PATTERN, line) is not None


def is_boilerplate(line: str) -> bool:
    return _BOILERPLATE_WORDS.issuperset(_extract_words(line))


def is_distinctive(line: str) -> bool:
    is_npm_heading = line.startswith(("npm error code", "npm error path", "npm error command"))
    return not is_npm_heading and not _COMMON_CAUSE_WORDS.issuperset(
        _extract_words(line) - _BOILERPLATE_WORDS
    )


def is_statement(line: str, min_word_count: int) -> bool:
    """Whether `line` is specific enough to describe a failure without a failure keyword."""
    reports_progress = re.search(r"(?i)\.\.\.$|\b(?:done|success\w*|succeeded|up to date)\b", line)
    return (
        not reports_progress
        and len(_extract_words(line) - _BOILERPLATE_WORDS - _COMMON_CAUSE_WORDS) >= min_word_count
    )


def normalize_log_line(line: str) -> str:
    """Remove the parts of `line` that differ between runs or machines for the same failure."""
    line = re.sub(
        _PATH_WITH_SPACES, lambda match: match[0].replace(" ", "_"), normalize_unicode(line)
    )
    for pattern, replacement in _SUBSTITUTIONS:
        line = re.sub(pattern, replacement, line)
    line = re.sub(rf"({_DIRECTORY_PREFIX}?)({_ABSOLUTE_PATH})", _shorten_path, line)
    # A long number is significant in a comparison. Elsewhere it is a process id, port or count.
    if not re.search(r"(?i)assert|expected|received|left|right|[=!]=|^\|", line):
        line = re.sub(r"(?<![\w.])\d{5,}(?!\.?\w)", "N", line)
    return " ".join(line.split())


def get_fuzzy_key(line: str) -> str:
    """Normalize `line` further, so that a dsh-deadend excerpt equals its original log line."""
    line = re.sub(r"""[^\s'"(]*[/\\](?=[^\s/\\])""", "", line[:500])
    line = re.sub(r":L(?::C)?\b|\b(?:TIME|UUID|ADDR|HASH|QTY|N)\b", "", normalize_log_line(line))
    return " ".join(re.findall(r"\b(?!\d{4})\w+", line.lower()))


def _shorten_path(match: re.Match[str]) -> str:
    """Reduce an absolute path to its last component, or to `DIR` for a working directory."""
    prefix, path = match[1], match[2].replace("\\", "/").rstrip("/.")
    directory, _, name = path.rpartition("/")
    is_dependency = "node_modules" in directory or directory.endswith("-packages")
    if (
        (prefix or path.startswith("file:"))
        and not is_dependency
        and not re.search(rf"{_FILE_SUFFIX}$", name)
    ):
        return f"{prefix}DIR"
    return prefix + re.sub(r"^python[\d.]*(?:\.exe)?$", "python", name)


def _extract_words(line: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", line.lower()))
