"""The base class of command arguments, and their conversion from JSON."""

from functools import cache

import msgspec

from stet.errors import UsageError
from stet.text import sanitize_for_display

_MAX_ERROR_LENGTH = 300


class CommandArguments(msgspec.Struct, rename="camel", forbid_unknown_fields=True, frozen=True):
    """The field `old_text` has the JSON key `oldText`. A null value counts as omitted."""


class NoArguments(CommandArguments, frozen=True):
    pass


def convert_arguments[T: CommandArguments](values: dict[str, object], arguments_type: type[T]) -> T:
    try:
        return msgspec.convert(_remove_nulls(values, arguments_type), arguments_type)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        message = sanitize_for_display(str(error), _MAX_ERROR_LENGTH)
        raise UsageError(f"invalid arguments: {message}") from error


def _remove_nulls(values: dict[str, object], arguments_type: type) -> dict[str, object]:
    """Also removes the nulls of nested structs. Opaque JSON values stay unchanged."""
    struct_keys = _list_struct_keys(arguments_type)
    return {
        key: {name: item for name, item in value.items() if item is not None}
        if key in struct_keys and isinstance(value, dict)
        else value
        for key, value in values.items()
        if value is not None
    }


@cache
def _list_struct_keys(arguments_type: type) -> frozenset[str]:
    """Return the JSON keys of the fields whose type is a struct, or a union with one."""
    type_info = msgspec.inspect.type_info(arguments_type)
    assert isinstance(type_info, msgspec.inspect.StructType)
    return frozenset(
        field.encode_name
        for field in type_info.fields
        for member in getattr(field.type, "types", [field.type])
        if isinstance(member, msgspec.inspect.StructType)
    )
