"""Suggests the files that a failure probably depends on, from its command and its log."""

import os
import re

from stet.files import FileTooLargeError, read_regular_file
from stet.paths import LEDGER_DIRECTORY, get_relative_path
from stet.text import decode_text
lazy from stet.ledger.fingerprint import LogFingerprint

_MAX_SUGGESTION_COUNT = 12
# For each group of programs, the manifests and lock files that they read.
_MANIFESTS_BY_PROGRAMS = {
    "npm npx yarn pnpm bun node tsc jest vitest vite eslint webpack next": (
        "package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb .nvmrc"
    ),
    "tsc": "tsconfig.json",
    "deno": "deno.json deno.lock",
    "python pip pytest uv poetry pipenv tox mypy ruff": (
        "pyproject.toml requirements.txt setup.py setup.cfg uv.lock poetry.lock Pipfile.lock"
    ),
    "pytest": "pytest.ini conftest.py",
    "cargo rustc": "Cargo.toml Cargo.lock rust-toolchain.toml",
    "go": "go.mod go.sum",
    "make gmake cmake ninja": "Makefile GNUmakefile CMakeLists.txt",
    "mvn mvnw": "pom.xml",
    "gradle gradlew": "build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
    "docker podman": "Dockerfile compose.yaml docker-compose.yml",
    "ruby bundle gem rake": "Gemfile Gemfile.lock",
    "php composer": "composer.json composer.lock",
    "swift": "Package.swift Package.resolved",
    "dart flutter": "pubspec.yaml pubspec.lock",
    "mix": "mix.exs mix.lock",
    "terraform tofu": "main.tf .terraform.lock.hcl",
}
_EXCLUDED_DIRECTORIES = {LEDGER_DIRECTORY, ".git", "node_modules", "site-packages"}
# These files name the other files that a command runs or reads.
_SCRIPT_SUFFIXES = (".sh", ".bash", "Makefile", "package.json")
_MAX_SCRIPT_BYTES = 1 << 16
_PATH_PATTERN = r"(?:\b\w:)?[\w./\\@+-]+"
_MISSING_FILE_PATTERN = (
    r"(?i)no such file|not found|not exist|missing|(?:not|n't) (?:find|open|read)"
)
_VARIABLE_PATTERN = r"\b[A-Z]+_[A-Z_]+\b|\benv"


def suggest_anchors(
    root: str, directory: str, command: str, fingerprint: LogFingerprint | None
) -> list[str]:
    """Return paths relative to `root`.

    First come the nearest manifests at or above `directory`, then files that `command` or the log
    mentions.
    """
    command_words = set(re.findall(r"[a-z]+", command))
    manifest_names = [
        name
        for programs, names in _MANIFESTS_BY_PROGRAMS.items()
        if not command_words.isdisjoint(programs.split())
        for name in names.split()
    ]
    ancestors = [os.path.realpath(directory)]
    while len(ancestors[-1]) > len(root):
        ancestors.append(os.path.dirname(ancestors[-1]))
    text = "\n".join([command, *(fingerprint.candidate_lines if fingerprint else [])])
    file_paths = [_find_file(name, ancestors) for name in manifest_names]
    file_paths += [_find_file(path, [directory, root]) for path in _list_path_words(text)]
    relative_paths = dict.fromkeys(get_relative_path(root, path) for path in file_paths if path)
    return [
        path
        for path in relative_paths
        if path and _EXCLUDED_DIRECTORIES.isdisjoint(path.split("/"))
    ][:_MAX_SUGGESTION_COUNT]


def infer_anchors(
    root: str, directory: str, command: str, fingerprint: LogFingerprint
) -> tuple[list[str], list[str]]:
    """Return the files that a failure may depend on, and the absent ones that its log asks for.

    A needless anchor only makes an observed entry expire early, so this is generous.
    """
    paths = suggest_anchors(root, directory, command, fingerprint)
    for script_path in [path for path in paths if path.endswith(_SCRIPT_SUFFIXES)]:
        try:
            script = read_regular_file(os.path.join(root, script_path), _MAX_SCRIPT_BYTES) or b""
        except OSError, FileTooLargeError:
            continue
        paths += suggest_anchors(root, directory, decode_text(script), None)
    expected_names = [
        word
        for line in fingerprint.significant_lines
        if re.search(_MISSING_FILE_PATTERN, line)
        for word in _list_path_words(line)
        if re.search(r"\.[A-Za-z]\w*$", word)
    ]
    if any(re.search(_VARIABLE_PATTERN, line) for line in fingerprint.significant_lines):
        expected_names.append(".env")
    absent_paths = []
    for name in expected_names[-_MAX_SUGGESTION_COUNT:]:
        if path := get_relative_path(root, os.path.join(directory, name)):
            if os.path.isfile(os.path.join(root, path)):
                paths.append(path)
            elif not os.path.lexists(os.path.join(root, path)):
                absent_paths.append(path)
    return list(dict.fromkeys(paths)), list(dict.fromkeys(absent_paths))


def _list_path_words(text: str) -> list[str]:
    return list(dict.fromkeys(word.rstrip(".") for word in re.findall(_PATH_PATTERN, text)))


def _find_file(path: str, search_directories: list[str]) -> str | None:
    candidates = (os.path.join(directory, path) for directory in search_directories)
    return next(filter(os.path.isfile, candidates), None)
