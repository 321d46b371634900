"""Validates a text with its format's own parser, which is stricter than a tree-sitter grammar.

Runs only in the worker process.
"""

lazy import ast
lazy import json
lazy import tomllib
lazy import warnings
lazy from xml.parsers import expat

lazy import yaml


def find_syntax_error(language_name: str, text: str) -> tuple[int, str] | None:
    """Return the line number and description of the first error in `text`, if there is one."""
    return _VALIDATORS[language_name](text)


def _validate_python(text: str) -> tuple[int, str] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        return error.lineno or 1, error.msg
    return None


def _validate_json(text: str) -> tuple[int, str] | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _validate_toml(text: str) -> tuple[int, str] | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        return error.lineno, error.msg
    return None


def _validate_yaml(text: str) -> tuple[int, str] | None:
    try:
        list(yaml.compose_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 1 if error.problem_mark else 1, error.problem or ""
    return None


def _validate_xml(text: str) -> tuple[int, str] | None:
    try:
        expat.ParserCreate().Parse(text, True)
    except expat.ExpatError as error:
        return error.lineno, expat.ErrorString(error.code)
    return None


_VALIDATORS = frozendict(
    python=_validate_python,
    json=_validate_json,
    toml=_validate_toml,
    yaml=_validate_yaml,
    xml=_validate_xml,
)
VALIDATED_LANGUAGES = frozenset(_VALIDATORS)
