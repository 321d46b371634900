"""Settings, in rising precedence: defaults, user's stet.toml, workspace's stet.toml, editor."""

import os
import re
from enum import StrEnum
from functools import lru_cache
lazy import tomllib
lazy from collections.abc import Callable, Mapping, Sequence

lazy import regex

from stet.directories import get_config_directory
from stet.errors import StetError
from stet.files import read_regular_file
from stet.paths import get_relative_path
from stet.text import MAX_FILE_BYTES, sanitize_for_display
lazy from stet.globs import GlobList

SETTINGS_FILE_NAME = "stet.toml"
RULE_NAMES = tuple(
    "placeholder shrink cut-off dropped-definition corrupt-text tool-artifact redacted-secret"
    " stale-overwrite broken-syntax weakened-test dropped-content discarded-work".split()
)
RULE_LEVELS = ("off", "notice", "error")
_MAX_SETTINGS_BYTES = 1 << 20
_MAX_REGEX_REPEATS = 100_000


class Mode(StrEnum):
    """The response to a tool call that violates a rule."""

    DENY = "deny"
    ASK = "ask"
    REPAIR = "repair"


class Settings:
    """The effective settings. `problems` describes each value that was rejected."""

    mode = Mode.DENY
    shrink_ratio = 0.5
    min_lines_for_shrink = 40
    allow_identical_retry = True
    extra_patterns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    max_file_bytes = MAX_FILE_BYTES
    store_budget_mb = 2048
    rule_levels: Mapping[str, str] = frozendict()  # A rule without an entry has its default level.

    def __init__(self) -> None:
        self.problems: list[str] = []

    def is_ignored(self, path: str) -> bool:
        """Whether `ignore` matches `path`, which is relative to the workspace root."""
        may_match = any(_may_match(glob, path) for glob in self.ignore)
        return may_match and bool(_compile_globs(tuple(self.ignore)).match_path(path))

    def apply_values(self, values: Mapping[str, object], source: str) -> None:
        """Apply the valid `values`, skipping None. `source` names their origin in `problems`."""
        for key, value in values.items():
            if value is None:
                continue
            if key not in SETTING_SCHEMA:
                known_keys = ", ".join(SETTING_SCHEMA)
                self._add_problem(source, key, f"is not a setting; the settings are {known_keys}")
                continue
            attribute, requirement, is_valid = SETTING_SCHEMA[key]
            if is_valid(value):
                setattr(self, attribute, self._convert_value(source, key, value))
            else:
                self._add_problem(source, key, f"must be {requirement}, not {value!r}")

    def disable_pattern(self, pattern: str) -> None:
        """Remove an extra pattern that timed out, so that it delays no further file."""
        self.extra_patterns = [other for other in self.extra_patterns if other != pattern]
        excerpt = sanitize_for_display(pattern, 80)
        reason = f"has a pattern that timed out and is disabled: {excerpt!r}"
        self._add_problem(SETTINGS_FILE_NAME, "extraPatterns", reason)

    def _convert_value(self, source: str, key: str, value: object) -> object:
        if isinstance(value, list):
            return [pattern for pattern in value if self._check_pattern(source, key, pattern)]
        if isinstance(value, dict):
            levels = {
                name: level
                for name, level in value.items()
                if self._check_rule_level(source, name, level)
            }
            return frozendict({**self.rule_levels, **levels})
        return Mode(str(value)) if key == "mode" else value

    def _check_rule_level(self, source: str, name: str, level: object) -> bool:
        if name not in RULE_NAMES:
            reason = f"is not a rule; the rules are {', '.join(RULE_NAMES)}"
        elif level not in RULE_LEVELS:
            reason = f'must be "off", "notice" or "error", not {level!r}'
        else:
            return True
        self._add_problem(source, f"rules.{name}", reason)
        return False

    def _check_pattern(self, source: str, key: str, pattern: str) -> bool:
        try:
            (_validate_regex if key == "extraPatterns" else _validate_glob)(pattern)
        except ValueError as error:
            excerpt = sanitize_for_display(pattern, 80)
            self._add_problem(source, key, f"has a bad pattern {excerpt!r}: {error}")
            return False
        return True

    def _add_problem(self, source: str, key: str, reason: str) -> None:
        self.problems.append(sanitize_for_display(f"{source}: {key} {reason}", 500))


def load_settings(root: str, overrides: Mapping[str, object] | None = None) -> Settings:
    """Read the settings of the workspace at `root`. `overrides` come from an editor or plugin."""
    settings = Settings()
    user_path = os.path.join(get_config_directory(), SETTINGS_FILE_NAME)
    workspace_path = os.path.join(root, SETTINGS_FILE_NAME)
    for path in dict.fromkeys((user_path, workspace_path)):
        try:
            is_workspace_link = path == workspace_path and os.path.islink(path)
            if is_workspace_link and get_relative_path(root, path) is None:
                raise StetError("it is a symbolic link to a path outside the workspace")
            if content := read_regular_file(path, _MAX_SETTINGS_BYTES):
                settings.apply_values(_parse_toml(content), path)
        except UnicodeError:
            settings.problems.append(sanitize_for_display(f"{path}: not read: save it as UTF-8"))
        except (OSError, ValueError, RecursionError, StetError) as error:
            settings.problems.append(sanitize_for_display(f"{path}: not read: {error}", 500))
    settings.apply_values(overrides or {}, "editor settings")
    return settings


@lru_cache(maxsize=16)
def _parse_toml(content: bytes) -> dict[str, object]:
    return tomllib.loads(content.decode("utf-8-sig"))


@lru_cache(maxsize=64)
def _compile_globs(lines: tuple[str, ...]) -> GlobList:
    return GlobList(lines)


def _is_plain_glob(glob: str) -> bool:
    """A plain glob cannot be malformed, so a hook can skip the slow import of `GlobList`."""
    return "[" not in glob and "\\" not in glob and glob.strip() != "!"


def _may_match(glob: str, path: str) -> bool:
    literal_parts = glob.translate(str.maketrans("*?/", "   ")).split()
    return not _is_plain_glob(glob) or all(part in path for part in literal_parts)


def _validate_glob(pattern: str) -> None:
    if not _is_plain_glob(pattern):
        _compile_globs((pattern,))


def _validate_regex(pattern: str) -> None:
    # Compilation unrolls counted repeats, and has no timeout.
    repeat_count = 1
    for count in re.findall(r"\{\s*(\d+)", pattern):
        repeat_count *= max(int(count), 1)
    if repeat_count > _MAX_REGEX_REPEATS:
        raise ValueError(f"its counted repeats multiply to more than {_MAX_REGEX_REPEATS}")
    try:
        if regex.compile(pattern).search("", timeout=0.05):
            raise ValueError("it matches every line")
    except (regex.error, RecursionError, TimeoutError, MemoryError) as error:
        raise ValueError(str(error)) from error


def _is_mode(value: object) -> bool:
    return value in tuple(Mode)


def _is_ratio(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def _is_boolean(value: object) -> bool:
    return isinstance(value, bool)


def _is_table(value: object) -> bool:
    return isinstance(value, dict)


def _is_string_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


# Public key -> (attribute of `Settings`, description of a valid value, validator).
SETTING_SCHEMA: dict[str, tuple[str, str, Callable[[object], bool]]] = {
    "mode": ("mode", " or ".join(f'"{mode}"' for mode in Mode), _is_mode),
    "shrinkRatio": ("shrink_ratio", "a number from 0 to 1", _is_ratio),
    "minLinesForShrink": ("min_lines_for_shrink", "a whole number", _is_count),
    "allowIdenticalRetry": ("allow_identical_retry", "true or false", _is_boolean),
    "extraPatterns": ("extra_patterns", "a list of regexes", _is_string_list),
    "ignore": ("ignore", "a list of globs", _is_string_list),
    "maxFileBytes": ("max_file_bytes", "a whole number", _is_count),
    "rules": ("rule_levels", "a table of rule names and levels", _is_table),
    "storeBudgetMb": ("store_budget_mb", "a whole number", _is_count),
}
