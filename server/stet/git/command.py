"""Running git in read-only mode: offline, and without any program that the repository names."""

import errno
import os
from stat import S_ISFIFO
lazy import subprocess
lazy from collections.abc import Callable

from stet.executable import find_program
from stet.git.errors import GitError, GitTimeoutError
from stet.text import decode_text
lazy from stet.git.repository_programs import build_config_overrides

# No locks, no index refresh, and no pathspec magic.
_READ_ONLY_OPTIONS = ("--no-optional-locks", "--literal-pathspecs")
_CONFIG_OVERRIDES = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "log.showSignature": "false",
}
# A partial clone would fetch missing objects. Old versions of git know only the second variable.
_OFFLINE_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# These commands convert no file content unless given one of the options, so they run no driver,
# and the repository's configuration need not be read first.
_DRIVERLESS_COMMANDS = frozenset(
    "cat-file check-attr check-ignore config diff-tree for-each-ref log ls-files ls-tree"
    " merge-base merge-file reflog rev-list rev-parse".split()
)
_DRIVER_OPTIONS = frozenset("--filters --textconv --modified -m --patch -p".split())
# These commands run `git status` in each submodule, which has a configuration of its own.
_RECURSIVE_COMMANDS = ("status", "diff", "diff-index", "diff-files")
_LISTING_TIMEOUT_SECONDS = 60


def run_git(
    root: str,
    *arguments: str,
    stdin: bytes = b"",
    while_running: Callable[[], object] | None = None,
    timeout_seconds: float | None = None,
    success_codes: tuple[int, ...] = (0,),
    index_path: str = "",
) -> bytes:
    """Run git in `root` and return its stdout. `while_running` is called once git has started.

    `index_path` is a private index file to use instead of the repository's.
    """
    git_arguments, environment = _build_invocation(root, arguments)
    if index_path:
        git_arguments = ["-c", "core.splitIndex=false", *git_arguments]  # It writes to `.git`.
        environment = {**environment, "GIT_INDEX_FILE": index_path}
    pipe = subprocess.PIPE
    try:
        if (executable := find_program("git")) is None:
            raise FileNotFoundError(errno.ENOENT, "it is not on the PATH")
        command = [executable, *_READ_ONLY_OPTIONS, "-C", root, *git_arguments]
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}") from error
    with process:
        try:
            if while_running:
                while_running()
            stdout, stderr = process.communicate(stdin, timeout_seconds)
        except subprocess.TimeoutExpired:
            raise GitTimeoutError(f"git timed out in {root} after {timeout_seconds} s") from None
        finally:
            process.kill()
    if process.returncode not in success_codes:
        raise GitError(f"git {arguments[0]} in {root}: {decode_text(stderr).strip()}")
    return stdout


def run_git_listing(
    root: str,
    *arguments: str,
    stdin: bytes = b"",
    while_running: Callable[[], object] | None = None,
) -> list[str]:
    """Run a git command that reads .gitignore files, and return its NUL-separated fields."""
    gitignore_path = os.path.join(root, ".gitignore")
    # git would block for ever on a FIFO.
    if os.path.lexists(gitignore_path) and S_ISFIFO(os.lstat(gitignore_path).st_mode):
        raise GitError(f"git cannot read {gitignore_path}, which is a FIFO")
    output = run_git(
        root,
        *arguments,
        stdin=stdin,
        while_running=while_running,
        timeout_seconds=_LISTING_TIMEOUT_SECONDS,
        success_codes=(0, 1) if "check-ignore" in arguments else (0,),
    )
    return split_nul_fields(output)


def split_nul_fields(output: bytes) -> list[str]:
    """Split the output of a git command that was given `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def read_config_overrides(root: str) -> dict[str, str]:
    """Return the values that disable the programs which the repository's configuration names."""
    arguments = "config", "--list", "--show-scope", "-z"
    output = run_git(root, *arguments, timeout_seconds=_LISTING_TIMEOUT_SECONDS)
    return build_config_overrides(split_nul_fields(output))


def _build_invocation(root: str, arguments: tuple[str, ...]) -> tuple[list[str], dict[str, str]]:
    """Return the final arguments and the environment for a git command."""
    git_arguments = list(arguments)
    name_index = next(
        index
        for index, argument in enumerate(arguments)
        if not argument.startswith("-") and "=" not in argument
    )
    if arguments[name_index] in _RECURSIVE_COMMANDS:
        git_arguments.insert(name_index + 1, "--ignore-submodules=dirty")
    overrides = _CONFIG_OVERRIDES
    if arguments[name_index] not in _DRIVERLESS_COMMANDS or _DRIVER_OPTIONS.intersection(arguments):
        overrides = overrides | read_config_overrides(root)
    environment = os.environ | _OFFLINE_ENVIRONMENT
    environment["LANGUAGE"] = "en"  # The output of `git clean --dry-run` is translated.
    # Without a ceiling, git would use an enclosing repository when this one is corrupt.
    environment["GIT_CEILING_DIRECTORIES"] = os.path.dirname(os.path.normpath(root))
    environment.pop("GIT_CONFIG", None)  # It would hide the repository's keys from `git config`.
    # Unlike `-c`, these variables can carry a key that contains "=".
    inherited_count = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate(overrides.items(), inherited_count):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    environment["GIT_CONFIG_COUNT"] = str(inherited_count + len(overrides))
    return git_arguments, environment
