"""The secrets in the workspace's env files and in this process's environment."""

import os
import re
from io import StringIO
from itertools import islice
lazy from collections.abc import Iterator

lazy from dotenv.parser import parse_stream

from stet.files import FileTooLargeError, read_regular_file
from stet.ledger.masking.context import is_secret_name
from stet.ledger.masking.masker import list_marked_values
from stet.paths import find_workspace_root
from stet.text import decode_text

_MAX_ENV_FILE_BYTES = 1 << 20
_MAX_DIRECTORY_COUNT = 2000
_SKIPPED_DIRECTORIES = frozenset(
    ".git .hg .venv venv node_modules site-packages vendor target dist build __pycache__".split()
)
_ENV_FILE_PATTERN = r"\.env(?:[._-].*|rc)?|.+\.env|\.flaskenv|\.dev\.vars|\.secrets"
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist", ".example.env")
# In an env file, a value is a secret unless its name ends with one of these words.
_SETTING_WORDS = frozenset(
    "account address adapter app backend branch bucket channel client cmd command connection "
    "database db debug dialect dir directory domain driver email enabled endpoint engine env "
    "environment file flags format from home host hostname hosts image lang language level locale "
    "mode model module name namespace options opts origin origins path platform port prefix "
    "profile project protocol provider pythonpath queue region root schema server service stage "
    "table tag target theme timeout timezone title type tz uri url user username version "
    "zone".split()
)
_HARMLESS_VALUE_PATTERN = r"(?i:true|false|none|null|yes|enabled|disabled)|\$[{(].*[})]|\$[A-Z_]+"
# A port or a limit, a version or an IP address, a URL, a path, or the name of a mode.
_SETTING_VALUE_PATTERN = (
    r"(?i)\d{1,5}|(?=.*[.,:])[\d.,:]{1,15}|\w+://.*|\.{0,2}/.*"
    r"|(?:dev|development|prod|production|staging|test|local|localhost|default|debug|info|auto)"
)


def is_env_file(path: str) -> bool:
    """Whether `path` names a file of real variables, and not a template for one."""
    name = os.path.basename(path)
    return bool(re.fullmatch(_ENV_FILE_PATTERN, name)) and not name.endswith(_TEMPLATE_SUFFIXES)


def list_environment_secrets(directory: str) -> Iterator[str]:
    """Yield the secrets that a command in `directory` may have read."""
    for name, value in os.environ.items():
        if is_secret_name(name) and not os.path.exists(value):
            yield from _list_value_lines(value)
        elif "://" in value:
            yield from list_marked_values(value)
    for path in _find_env_files(directory):
        for name, value in _read_variables(path):
            if is_secret_name(name) or name.endswith("_PIN") or not _is_setting(name, value):
                yield from _list_value_lines(value)
            yield from list_marked_values(value)


def _list_value_lines(value: str) -> list[str]:
    """A log is masked line by line, so each line of a secret is one too."""
    return [] if re.fullmatch(_HARMLESS_VALUE_PATTERN, value) else value.strip().splitlines()


def _is_setting(name: str, value: str) -> bool:
    last_word = name.lower().rpartition("_")[2]
    return last_word in _SETTING_WORDS or bool(re.fullmatch(_SETTING_VALUE_PATTERN, value))


def _find_env_files(directory: str) -> set[str]:
    """Search the ancestors of `directory`, then the workspace breadth-first, up to a limit."""
    root = find_workspace_root(directory)
    directories = [os.path.realpath(directory)]
    while len(directories[-1]) > len(root):
        directories.append(os.path.dirname(directories[-1]))
    paths: set[str] = set()
    for current_directory in islice(directories, _MAX_DIRECTORY_COUNT):
        try:
            entries = list(os.scandir(current_directory))
        except OSError:
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                if is_env_file(entry.name):
                    paths.add(entry.path)
            elif entry.name not in _SKIPPED_DIRECTORIES:
                directories.append(entry.path)
    return paths


def _read_variables(path: str) -> Iterator[tuple[str, str]]:
    """Yield each assignment, including overridden ones and those that are commented out."""
    try:
        content = read_regular_file(path, _MAX_ENV_FILE_BYTES) or b""
    except OSError, FileTooLargeError:
        return
    # Windows PowerShell writes UTF-16, whose ASCII text is intact without the NUL bytes.
    text = decode_text(content.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b""))
    text = re.sub(r"(?m)^#[ \t]*(?=[A-Z_][A-Z\d_]*=)", "", text)
    for binding in parse_stream(StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
            for default_value in re.findall(r"\$\{\w+:?[-=]([^${}]+)\}", binding.value):
                yield binding.key, default_value
